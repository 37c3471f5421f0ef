"""Which settings a run that is resumed may change."""

from typing import Any

from uttt_zero.errors import InputError
from uttt_zero.settings import flatten

# A key, or a group of keys, and why it is fixed. Every other change is applied.
_FIXED = {
    "model": "its weights have that shape",
    "rules": "a run never mixes games of both",
    "seed": "another seed is another run",
    "init": "it has its weights already",
    "offline.run": "it has chosen its games already",
    "offline.games": "it has chosen its games already",
    "learner.optimizer": "it has that optimizer's state",
    "replay.hold_out_every": "held-out games would be learned from",
    "evaluator.simulations": "its ratings would not compare",
    "evaluator.opening_plies": "its ratings would not compare",
    "rating.anchors": "its ratings would not compare",
}
_NOT_SETTINGS = ("run.dir", "format")


def changed_settings(stored: dict[str, Any], wanted: dict[str, Any]) -> list[str]:
    """Each change in words. One that cannot be applied is an InputError."""
    old, new = dict(flatten(stored)), dict(flatten(wanted))
    changes, refusals = [], []
    for key in {**old, **new}:
        if old.get(key) != new.get(key) and key not in _NOT_SETTINGS:
            change = f"{key} from {_text(old.get(key))} to {_text(new.get(key))}"
            fixed = next((name for name in _FIXED if f"{key}.".startswith(f"{name}.")), None)
            if fixed:
                refusals.append(f"{change} ({_FIXED[fixed]})")
            changes.append(change)
    if refusals:
        raise InputError(
            f"run.dir={wanted['run']['dir']} holds a run that cannot change {'; '.join(refusals)}. "
            "Leave these and experiment= out to go on with it, or name a new folder."
        )
    return changes


def _text(value: object) -> str:
    return "null" if value is None else str(value)
