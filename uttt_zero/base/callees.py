"""Compile a function that only kernels call, in less than half of the time that Numba would take.

Numba optimises each function and makes machine code of it, and then does both again within every
caller. It also compiles it anew for each constant that it is called with. Here a callee is
compiled once for its arguments' types, and only as far as the LLVM code that kernels link in.
"""

from typing import Any, NoReturn

from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher


class Callee(CPUDispatcher):
    def __init__(self, function: Any, options: dict[str, Any]) -> None:
        options = options | {"nopython": True, "no_cpython_wrapper": True}
        super().__init__(function, {}, options, CalleeCompiler)

    def __call__(self, *arguments: Any, **keywords: Any) -> NoReturn:
        """Refuse a call from Python, which would crash: a callee has no machine code of its own."""
        raise TypeError(f"{self.py_func.__name__} can be called only from a kernel")

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        return super().get_call_template(tuple(map(types.unliteral, arguments)), keywords)


class CalleeCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Library(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


class _Library(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        self._shared_module = self._final_module.clone()  # the copy that callers link in
        both = self._shared_module.functions, self._final_module.functions
        for shared, own in zip(*both, strict=True):
            if not own.is_declaration:
                if shared.linkage.name == "external":
                    shared.linkage = "linkonce_odr"
                own.linkage = "available_externally"  # LLVM then emits no machine code for it
