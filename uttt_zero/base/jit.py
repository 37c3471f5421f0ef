"""The decorators that compile kernels.

Kernels release the GIL and never allocate. That lets them run without Numba's reference counting,
which would otherwise dominate code that passes tuples of arrays around.
"""

import itertools
import time
from collections.abc import Callable
from typing import Any, TypeVar

import numba
from numba.core.bytecode import FunctionIdentity
from numba.core.registry import CPUDispatcher
from numba.extending import overload

from uttt_zero.base.callees import Callee, CalleeCompiler
from uttt_zero.base.kernel_cache import KernelCache
from uttt_zero.base.mistakes import uncompilable

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
INLINED = {"_nrt": False, "forceinline": True, "pipeline_class": CalleeCompiler}  # for `overload`
# Numba tells functions of one name apart by a number, which it would start anew in each process.
# A cached function could then be called in place of the edited one that has just been compiled.
FunctionIdentity._unique_ids = itertools.count(time.time_ns())

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and cache it on disk."""
    return _Kernel(function)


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
    return _Foreign(function, {}, options | {"nopython": True})


def llvm_code(function: Any, kinds: tuple[Any, ...]) -> tuple[str, str]:
    """Return the LLVM code of a compiled function and its callees, and the function's symbol.

    The code has not yet been fitted to this machine, so it can be compiled for another.
    """
    callee = getattr(function, "_as_callee", function)
    callee.compile(kinds)
    compiled = callee.overloads[kinds]
    return str(compiled.library._get_module_for_linking()), compiled.fndesc.mangled_name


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


class _Foreign(CPUDispatcher):
    def compile(self, signature: Any) -> Any:
        """Raise an error that passes through Numba, which would wrap its own at each caller."""
        try:
            return super().compile(signature)
        except Exception as error:
            raise uncompilable(error, self.py_func) from None


class _Kernel(CPUDispatcher):
    def __init__(self, function: Any) -> None:
        super().__init__(function, {}, _OPTIONS | {"nopython": True})
        self._cache, self._as_callee = KernelCache(self), helper(function)

    def compile(self, signature: Any) -> Any:
        with self._cache.turn_to_compile(signature):
            return super().compile(signature)

    @property
    def _numba_type_(self) -> Any:
        """Return what another kernel sees when it calls this one."""
        return self._as_callee._numba_type_
