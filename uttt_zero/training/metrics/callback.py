"""How anything hears of a run: its charts and its live view are callbacks too."""

import inspect
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import yaml

from uttt_zero.base.own_code import Part, blaming, factory, name_of

if TYPE_CHECKING:
    from uttt_zero.training.plan import Plan
    from uttt_zero.training.store.state import Counters


class RunStart(NamedTuple):
    dir: Path
    config: Mapping[str, Any]  # read-only
    changes: list[str]  # to the config of a run that is resumed, in words
    plan: "Plan"
    number: int  # of earlier starts
    counters: "Counters"
    is_rewound: bool  # lines were dropped from `metrics.jsonl`, as their work was not saved


class _ReadOnly(dict[str, Any]):
    """It is a dict, so that loggers and JSON take it. A copy of it is an ordinary one."""

    def _refuse(self, *_: Any, **__: Any) -> Any:
        raise TypeError("start.config is read-only: to change a key during a run, use schedules")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


yaml.SafeDumper.add_representer(_ReadOnly, yaml.SafeDumper.represent_dict)


def read_only(settings: Any) -> Any:
    if isinstance(settings, dict):
        return _ReadOnly({key: read_only(value) for key, value in settings.items()})
    return settings


class Callback:
    """The driver calls these in its own process, and waits for them."""

    def on_start(self, start: RunStart) -> None:
        """The run's folder exists, and no work has begun."""

    def on_tick(self, share: float, seconds: float) -> None:
        """Several times a second: how much of the budget is spent."""

    def on_metrics(self, line: Mapping[str, Any]) -> None:
        """A line of `metrics.jsonl`. A name with a `/` is a scalar to chart."""

    def on_champion(self, path: Path) -> None:
        """The checkpoint of a net that has just been promoted."""

    def on_end(self) -> None:
        """The run has been saved, however it ended."""


def configured_callbacks(parts: Mapping[str, Part | None]) -> Iterator[Callback]:
    for name, part in parts.items():
        if part is not None:
            with blaming(f"callbacks.{name}", name_of(part)):
                check_hooks(callback := factory(part)())
            yield callback


def check_hooks(callback: object) -> None:
    """A misspelt hook would never be called, and a wrong one would fail an hour into a run."""
    if not isinstance(callback, Callback):
        raise TypeError("it should be an instance of a subclass of uttt_zero.Callback")
    hooks = [name for name in vars(Callback) if name.startswith("on_")]
    for name in dir(type(callback)):
        if name.startswith("on_") and name not in hooks and callable(getattr(callback, name)):
            raise TypeError(f"{name} is not one of {', '.join(hooks)}")
    for name in hooks:
        wanted = list(inspect.signature(getattr(Callback, name)).parameters)
        try:
            inspect.signature(getattr(callback, name)).bind(*wanted[1:])
        except TypeError:
            raise TypeError(f"{name} should take ({', '.join(wanted)})") from None
