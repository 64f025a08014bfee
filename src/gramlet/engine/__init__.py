"""What every model's inner loops are made of. Nothing here knows about words or models.

A kernel is a Python function that is compiled to machine code when the package is built. Start with
`kernels`, which marks them, and `arrays` and `texts`, the flat data that they take. `simd` and
`random` are called from inside kernels, and `runner` and `threads` call kernels on all cores.
With `phases`, threads keep in step inside a kernel. `machine_code` finds what `compiler/` built.
`spill` and `budget` hold data that outgrows memory.
"""
