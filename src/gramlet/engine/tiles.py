"""Tiles: one or two SIMD vectors that a loop works on at once, as many as the registers hold.

A loop is written once, over tiles, and its caller passes `wide` as a constant. When that is false
the second vector is never loaded or stored, so the compiler drops all the work on it.
"""

from typing import TypeAlias

from gramlet.engine.arrays import Floats, Number
from gramlet.engine.kernels import inline
from gramlet.engine.machine_code import level
from gramlet.engine.simd import LANES, Vector, load, multiply_add, splat, store

Tile: TypeAlias = tuple[Vector, Vector]

WIDE = 2 * LANES


def has_wide_tiles() -> bool:
    """Return whether the registers hold six wide tiles. AVX2's and NEON's hold 8 vectors in all."""
    return level() == "v4"


@inline
def zero_tile() -> Tile:
    return splat(0), splat(0)


@inline
def load_tile(array: Floats, at: Number, wide: bool) -> Tile:
    return load(array, at), load(array, at + LANES) if wide else splat(0)


@inline
def store_tile(array: Floats, at: Number, tile: Tile, wide: bool) -> None:
    store(array, at, tile[0])
    if wide:
        store(array, at + LANES, tile[1])


@inline
def scaled_sum(factor: Vector, tile: Tile, addend: Tile) -> Tile:
    """Return `factor * tile + addend`."""
    return multiply_add(factor, tile[0], addend[0]), multiply_add(factor, tile[1], addend[1])
