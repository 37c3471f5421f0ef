"""Settings that change over a run's budget."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, TypeVar

from uttt_zero.base.errors import InputError
from uttt_zero.base.settings import naming_bad_keys
from uttt_zero.training.config import TrainConfig

Value = TypeVar("Value")


def by_dotted_key(schedules: Any, prefix: str = "") -> Any:
    """Flatten nested schedules into dotted keys, down to the keys that are shares of the budget."""
    if not isinstance(schedules, Mapping):
        return schedules
    joined: dict[str, Any] = {}
    for key, points in schedules.items():
        if isinstance(points, Mapping) and points and not any(map(_is_number, points)):
            joined |= by_dotted_key(points, f"{prefix}{key}.")
        else:
            joined[f"{prefix}{key}"] = points
    return joined


def _is_number(key: Any) -> bool:
    with suppress(ValueError):
        return float(key) is not None
    return False


def stages(config: TrainConfig) -> dict[float, TrainConfig]:
    """Return each stage's config, keyed by the share of the budget where it starts, in order."""
    schedules, found = {key: own for key, own in config.schedules.items() if own}, {}
    settings = config.model_dump()
    for share in sorted({0.0, *(share for points in schedules.values() for share in points)}):
        for key, points in schedules.items():
            if share in points:
                _set(settings, key, points[share])
        with naming_bad_keys(within=f"schedules, from {share:g} of the budget on"):
            found[share] = TrainConfig.model_validate(settings)
    return found


def _set(settings: Any, key: str, value: Any) -> None:
    *groups, name = key.split(".")
    for group in groups:
        if not isinstance(settings := settings.setdefault(group, {}), dict):
            raise InputError(f"schedules.{key}: no such key")
    settings[name] = value


def stage_at(stages: Mapping[float, Value], share: float) -> Value:
    return stages[max(start for start in stages if start <= share)]
