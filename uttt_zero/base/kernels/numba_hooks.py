"""Every use of Numba's private code, which is why its version is bounded."""

import io
import itertools
import pickle
import time
from collections.abc import Callable
from typing import Any, NoReturn

from numba import types
from numba.cloudpickle import Pickler
from numba.core.bytecode import FunctionIdentity
from numba.core.caching import NullCache
from numba.core.codegen import JITCodeLibrary, get_host_cpu_features
from numba.core.compiler import Compiler, CompileResult
from numba.core.dispatcher import Dispatcher
from numba.core.environment import Environment
from numba.core.extending import _Intrinsic
from numba.core.registry import CPUDispatcher
from numba.core.sigutils import normalize_signature

from uttt_zero.base.own.mistakes import uncompilable

# Numba tells functions of one name apart by a number, which it would start anew in each process.
# A cached function could then be called in place of the edited one that has just been compiled.
FunctionIdentity._unique_ids = itertools.count(time.time_ns())


def host_features() -> str:
    return get_host_cpu_features()


def is_compiled(thing: Any) -> bool:
    return isinstance(thing, Dispatcher)


def is_lazy(compiled: Any) -> bool:
    """Return whether a function compiles for any arguments, and has no declared signatures."""
    return compiled._can_compile


def definition_of_intrinsic(thing: Any) -> Any:
    return thing._defn if isinstance(thing, _Intrinsic) else None


def llvm_code(function: Any, kinds: tuple[Any, ...]) -> tuple[str, str]:
    """Return the LLVM code of a kernel or callee with all that it calls, and its symbol.

    The code has not yet been fitted to this machine, so it can be compiled for another.
    """
    callee = getattr(function, "_as_callee", function)
    callee.compile(kinds)
    compiled = callee.overloads[kinds]
    return str(compiled.library._get_module_for_linking()), compiled.fndesc.mangled_name


class Foreign(CPUDispatcher):
    def compile(self, signature: Any) -> Any:
        """Raise an error that passes through Numba, which would wrap its own at each caller."""
        try:
            return super().compile(signature)
        except Exception as error:
            raise uncompilable(error, self.py_func) from None


class Kernel(CPUDispatcher):
    """A function with a cache of our own, which `files_of` makes for it."""

    def __init__(
        self, function: Any, options: dict[str, Any], files_of: Callable[..., Any]
    ) -> None:
        super().__init__(function, {}, options | {"nopython": True})
        self._files, self._as_callee = files_of(self), Callee(function, options)
        self._cache = _Cache(self._files)

    def compile(self, signature: Any) -> Any:
        with self._files.turn_to_compile(normalize_signature(signature)[0]):
            return super().compile(signature)

    @property
    def _numba_type_(self) -> Any:
        """Return what another kernel sees when it calls this one."""
        return self._as_callee._numba_type_


class _Cache(NullCache):
    def __init__(self, files: Any) -> None:
        self._files = files

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            parts = pickle.loads(content := self._files.read(normalize_signature(signature)[0]))
        except (OSError, EOFError, pickle.UnpicklingError):  # a miss, so Numba compiles it
            return None
        # `refresh` loads all of Numba, which takes 0.4 s. Only code that allocates needs it.
        if b"NRT_" in content:
            context.refresh()
        return CompileResult._rebuild(context, *parts)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if not compiled.library.has_dynamic_globals:  # whose addresses hold in this process only
            _Pickler(content := io.BytesIO()).dump(compiled._reduce())
            self._files.write(normalize_signature(signature)[0], content.getvalue())


class _Pickler(Pickler):
    def reducer_override(self, thing: Any) -> Any:
        """Pickle each Numba environment as if it belonged to this module.

        Otherwise loading would import each function's module, and an actor may lack a user's file.
        """
        if isinstance(thing, Environment):
            rebuild, (_, *rest) = thing.__reduce__()
            return rebuild, (__name__, *rest)
        return super().reducer_override(thing)


class Callee(CPUDispatcher):
    """A function that only kernels call, compiled in less than half of Numba's usual time.

    Numba optimises each function and makes machine code of it, and then does both again within
    every caller. It also compiles it anew for each constant that it is called with. A callee is
    compiled once for its arguments' types, and only as far as the LLVM code that kernels link in.
    """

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
