"""The limits and constants of the search in play, which are independent of those in training."""

import math
import time
from typing import Annotated, NamedTuple

from pydantic import Field

from uttt_zero.base.settings import RULE_SETS, Settings

LONGEST_SECONDS = 3600
_Weight = Annotated[float, Field(ge=0, le=100)]


class Budget(NamedTuple):
    """The limits of a search, which ends at the first one. `effort` is simulations, or plies."""

    effort: float = math.inf
    seconds: float = math.inf

    def within(self, seconds: float | None) -> "Budget":
        return self if seconds is None else self._replace(seconds=min(self.seconds, seconds))

    def deadline(self) -> float:
        """Return the `time.perf_counter` time at which a search that starts now must end."""
        return time.perf_counter() + self.seconds


def is_past(deadline: float) -> bool:
    return time.perf_counter() >= deadline


class PlaySettings(Settings):
    """The constants of the search in play. `docs/tuning.md` explains each one."""

    exploration: Annotated[float, Field(ge=0.01, le=100)]
    exploration_growth: _Weight
    deep_exploration: _Weight = 1.0
    first_play_reduction: _Weight
    # Below this, a prior could round to zero.
    policy_temperature: Annotated[float, Field(ge=0.5, le=10)]
    caution: _Weight


# Each set is tuned with a shipped net. The other rule sets take CodinGame's.
_STANDARD = PlaySettings(
    exploration=0.64,
    exploration_growth=0.072,
    first_play_reduction=0.23,
    policy_temperature=1.38,
    caution=0.48,
)
_CODINGAME = PlaySettings(
    exploration=0.53,
    exploration_growth=0.134,
    first_play_reduction=0.19,
    policy_temperature=1.48,
    caution=0.44,
)
PLAYING = {rules: _STANDARD if rules == "standard" else _CODINGAME for rules in RULE_SETS}
