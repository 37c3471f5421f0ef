"""The decorators that compile kernels.

Kernels release the GIL and never allocate. That lets them run without Numba's reference counting,
which would otherwise dominate code that passes tuples of arrays around.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numba
from numba.extending import overload

from uttt_zero.base.kernels.cache import KernelFiles
from uttt_zero.base.kernels.numba_hooks import Callee, CalleeCompiler, Foreign, Kernel

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
INLINED = {"_nrt": False, "forceinline": True, "pipeline_class": CalleeCompiler}  # for `overload`

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and cache it on disk."""
    return Kernel(function, _OPTIONS, KernelFiles)


def inline(function: Function) -> Function:
    """Compile a small function that is folded into the kernels that call it."""
    return Callee(function, _OPTIONS | {"forceinline": True})


def helper(function: Function) -> Function:
    """Compile a larger function that only kernels call. Folding it in would slow the compile."""
    return Callee(function, _OPTIONS)


def macro(function: Function) -> Function:
    """Compile a function that Numba inlines itself, so that it can return records in a tuple.

    A real call cannot return those, which rules out `inline`.
    """
    return numba.njit(**_OPTIONS, inline="always")(function)


def foreign(function: Function) -> Function:
    """Compile a user's function for kernels to call. It may allocate, and has bounds checks."""
    options = {"nogil": True, "error_model": "numpy", "_nrt": True, "boundscheck": True}
    return Foreign(function, {}, options | {"nopython": True})


def by_class(choose: Callable[[Any], Callable[..., Any]]) -> Callable[..., Any]:
    """Return a function for kernels that dispatches on the class of its first argument.

    That argument is a NamedTuple, and `choose` maps its class to the implementation. Numba chooses
    as it compiles the caller, so the dispatch costs nothing at run time.
    """

    def call(first: Any, *others: Any) -> None: ...

    @overload(call, strict=False, jit_options=INLINED)
    def implement(first: Any, *others: Any) -> Any:
        chosen = choose(first.instance_class)
        return lambda first, *others: chosen(first, *others)

    vars(call)["choose"] = choose  # so that the kernel cache's key covers `choose`
    return call
