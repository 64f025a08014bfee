"""One name in kernels for several functions, chosen when the caller is compiled."""

from collections.abc import Callable, Mapping
from typing import Any

from numba.extending import overload


def by_type(functions: Mapping[type, Any]) -> Callable[..., Any]:
    """Return a function for kernels that is the `@inline` one listed for its first argument.

    That argument is a `NamedTuple`. Only the function that a caller needs gets compiled.
    """

    def chosen(*arguments: Any) -> Any:
        raise TypeError("only kernels can call this")

    def choose(*kinds: Any) -> Any:
        return functions[kinds[0].instance_class].py_func

    options = {"_nrt": False, "error_model": "numpy", "forceinline": True}
    overload(chosen, jit_options=options, strict=False)(choose)
    return chosen
