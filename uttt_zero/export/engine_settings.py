"""What the JavaScript engine takes from Python, wherever it runs."""

import math
from typing import Any

from pydantic.alias_generators import to_camel

from uttt_zero.analysis.review import MARKS
from uttt_zero.base.settings import Rules
from uttt_zero.model.calibration import DrawCalibration, calibration_of
from uttt_zero.model.checkpoint import Checkpoint
from uttt_zero.model.forecast import Forecast
from uttt_zero.players.levels import Level, levels
from uttt_zero.players.spec import net_budget
from uttt_zero.search.play_settings import PLAYING


def engine_settings(checkpoint: Checkpoint) -> dict[str, Any]:
    """`Settings`, in `web/engine/site.js`."""
    calibration = calibration_of(checkpoint.origin)
    is_forecast = isinstance(calibration, Forecast)
    return {
        "rules": checkpoint.rules,
        "weights": sum(weight.size for weight in checkpoint.weights.values()),
        "origin": checkpoint.origin,
        "search": search_settings(checkpoint.rules),
        "drawCalibration": (DrawCalibration() if is_forecast else calibration).model_dump(),
        "forecast": calibration.model_dump() if is_forecast else None,
        "levels": [_level(name, level) for name, level in levels().items()],
        "marks": [{"name": name, "cost": cost} for name, cost in MARKS.items()],
    }


def search_settings(rules: Rules) -> dict[str, float]:
    return {to_camel(key): value for key, value in PLAYING[rules]}


def _level(name: str, level: Level) -> dict[str, Any]:
    if level.player == "random":
        return {"name": name, "kind": "random"}
    budget = net_budget(level.player)
    if budget.effort == 0:
        return {"name": name, "kind": "policy", "temperature": level.temperature}
    limits = {"simulations": budget.effort, "seconds": budget.seconds}
    finite = {unit: limit for unit, limit in limits.items() if math.isfinite(limit)}
    return {"name": name, "kind": "search", "budget": finite}
