"""Hash all that a compiled function can reach: its code, its callees' code and its constants.

Numba's own cache looks only at the kernel's file, so it serves stale code after a change to a
callee elsewhere. This hash follows names instead of files. Comments, docstrings and code that
the kernel never calls do not change it.
"""

import hashlib
import sys
from collections.abc import Iterator
from pathlib import Path
from types import BuiltinMethodType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from uttt_zero.base.kernels.numba_hooks import definition_of_intrinsic, is_compiled, is_lazy

_LIBRARIES = {"numpy", "numba", "llvmlite", *sys.stdlib_module_names}
_TOLD_BY_REPR = (type(None), type(...), int, float, complex, str, bytes, range, slice)
_TOLD_BY_STR = (np.dtype, types.Type, ir.Type)


class UnhashableError(Exception):
    """The code reaches something whose effect on the machine code cannot be told."""


class Reach:
    """A hash of all the code and constants that are reachable from `roots`.

    A plain Python function among the roots is hashed as if it were compiled unchanged.
    """

    def __init__(self, *roots: Any) -> None:
        self._seen: dict[int, int] = {}
        self.compiled: list[Any] = []  # lazily compiled functions, callees first
        digest = hashlib.sha256()
        for root in roots:
            for part in self._function(root) if type(root) is FunctionType else self._parts(root):
                digest.update(part if isinstance(part, bytes) else f"{part}\0".encode())
        self.digest = digest.hexdigest()[:20]

    def _parts(self, thing: Any, names: tuple[str, ...] = ()) -> Iterator[object]:
        """Yield the values to hash for `thing`.

        `names` are the attributes that the referring code may read, if `thing` is a module.
        """
        yield type(thing).__name__
        if isinstance(thing, np.ndarray | np.generic):
            yield from (thing.dtype, thing.shape, thing.tobytes())
        elif isinstance(thing, _TOLD_BY_REPR + _TOLD_BY_STR):
            yield repr(thing) if isinstance(thing, _TOLD_BY_REPR) else thing
        elif isinstance(thing, tuple | list | dict | frozenset):
            yield from (len(thing), getattr(thing, "_fields", ()))
            items = sorted(thing, key=repr) if isinstance(thing, frozenset) else thing
            for item in thing.items() if isinstance(thing, dict) else items:
                yield from self._parts(item)
        elif isinstance(thing, BuiltinMethodType) and isinstance(thing.__self__, dict):
            yield from self._parts(thing.__self__)
        elif isinstance(thing, ModuleType):
            yield thing.__name__
            for name in () if _is_library(thing.__name__) else names:
                if name in vars(thing):
                    rest = tuple(other for other in names if other != name)
                    yield from self._parts(vars(thing)[name], rest)
        elif id(thing) in self._seen:
            yield self._seen[id(thing)]
        else:
            self._seen[id(thing)] = len(self._seen)
            yield from self._definition(thing)

    def _definition(self, thing: Any) -> Iterator[object]:
        home = getattr(thing, "__module__", None) or type(thing).__module__
        is_ours = home.startswith("uttt_zero.")
        yield getattr(thing, "__name__", "")
        if is_compiled(thing):
            yield from (sorted(thing.targetoptions.items()), thing.locals)
            yield from self._function(thing.py_func)
            if is_lazy(thing):
                self.compiled.append(thing)
            else:  # it was declared with its signatures
                yield thing.nopython_signatures
        elif _is_library(home) and hasattr(thing, "__name__"):
            yield home
        elif is_ours and (definition := definition_of_intrinsic(thing)):
            # Hash the whole file: it may overload operators, which are not reached by name.
            yield Path(str(sys.modules[home].__file__)).read_bytes()
            yield from self._function(definition)
        elif isinstance(thing, type) and (is_ours or issubclass(thing, tuple | Exception)):
            yield getattr(thing, "_fields", ())
            yield from self._parts(getattr(thing, "_field_defaults", {}))
            for member in vars(thing).values() if is_ours else ():
                if type(member) is FunctionType and member.__module__ == home:
                    yield from self._function(member)
        elif home == "uttt_zero.base.kernels.jit":  # that module's whole source is in every key
            yield from self._parts(getattr(thing, "choose", None))
        elif is_ours and callable(thing):
            yield from self._function(thing if type(thing) is FunctionType else thing.__wrapped__)
        else:  # such as a function that Numba was taught through `overload`
            raise UnhashableError(getattr(thing, "__name__", type(thing).__name__))

    def _function(self, function: Any) -> Iterator[object]:
        names: dict[str, None] = {}
        for code in _with_inner_code(function.__code__):
            names |= dict.fromkeys(code.co_names)
            yield from (code.co_code, code.co_exceptiontable, code.co_names, code.co_varnames)
            constants = [c for c in code.co_consts if not isinstance(c, CodeType)]
            if function.__doc__ is not None and code is function.__code__:
                constants = constants[1:]
            yield from self._parts(constants)
        yield from self._parts((function.__defaults__, function.__kwdefaults__))
        values = [function.__globals__[name] for name in names if name in function.__globals__]
        for value in (*values, *(cell.cell_contents for cell in function.__closure__ or ())):
            yield from self._parts(value, tuple(names))


def field_names(kind: types.Type) -> list[object]:
    """Return the field names within an argument's type, which its own name leaves out."""
    members = kind.types if isinstance(kind, types.BaseTuple) else ()
    return [getattr(kind, "fields", ()) if members else (), *map(field_names, members)]


def _with_inner_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_inner_code(constant)


def _is_library(module: str) -> bool:
    return module.partition(".")[0] in _LIBRARIES
