"""List a net's loose state: the values that its code can reach, and that `state_dict` lacks."""

import sys
from collections import deque
from collections.abc import Iterable, Mapping
from types import FunctionType, SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from uttt_zero.base.own.mistakes import is_own

_TORCHS_OWN = vars(nn.Module()).keys()


def loose_values(net: nn.Module) -> dict[str, Any]:
    """Return the loose arrays, numbers and other simple values, by the shortest path to each."""
    seen = {id(one): one for one in net.state_dict(keep_vars=True).values()}
    found, todo = {}, deque[tuple[str, Any]]([("self", net)])
    while todo:
        name, value = todo.popleft()
        if isinstance(value, int | float | str | None):
            found[name] = value
        elif id(value) not in seen:
            seen[id(value)] = value
            if (parts := _parts(name, value)) is None:
                found[name] = value
            todo.extend(parts or ())
    return found


def snapshot(net: nn.Module) -> dict[str, bytes | str]:
    """Return the loose values in a form that can be compared, and that later calls leave alone."""

    def content(value: Any) -> bytes | str:
        if isinstance(value, Tensor):
            value = value.to_dense().to(torch.complex128).numpy(force=True)
        return value.tobytes() if isinstance(value, np.ndarray) else repr(value)

    return {name: content(value) for name, value in loose_values(net).items()}


def _parts(name: str, value: Any) -> Iterable[tuple[str, Any]] | None:
    """Return the named values inside a container or the user's code, or None for anything else."""
    if isinstance(value, Mapping | list | tuple | deque):
        items = value.items() if isinstance(value, Mapping) else enumerate(value)
        return [(f"{name}[{key!r}]", item) for key, item in items]
    if isinstance(value, FunctionType):
        if not is_own(value.__module__ or "", (code := value.__code__).co_filename):
            return []
        cells = zip(code.co_freevars, value.__closure__ or (), strict=True)
        read = [(key, value.__globals__[key]) for key in code.co_names if key in value.__globals__]
        return read + [(key, cell.cell_contents) for key, cell in cells if _is_filled(cell)]
    if isinstance(value, type):
        own = (kind for kind in value.__mro__ if _is_own_class(kind))
        return [(f"{kind.__name__}.{key}", item) for kind in own for key, item in _fields(kind)]
    if isinstance(value, nn.Module | SimpleNamespace) or _is_own_class(type(value)):
        return [("", type(value)), *((f"{name}.{key}", item) for key, item in _fields(value))]
    return None


def _fields(value: Any) -> list[tuple[str, Any]]:
    fields = dict(getattr(value, "__dict__", {}))
    if isinstance(value, nn.Module):
        fields |= value._parameters | value._buffers | value._modules
    skipped = (*_TORCHS_OWN, "__slotnames__", "__annotations__")  # Python adds these at any time
    return [(key, item) for key, item in fields.items() if key not in skipped]


def _is_own_class(kind: type) -> bool:
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    return is_own(kind.__module__, file or "<none>")


def _is_filled(cell: Any) -> bool:
    return cell != type(cell)()
