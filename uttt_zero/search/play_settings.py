"""The constants of the search in play, which owe nothing to those of training."""

from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from uttt_zero.base.settings import Rules, Settings

_Weight = Annotated[float, Field(ge=0, le=100)]


class PlaySettings(Settings):
    """`docs/tuning.md` explains each one."""

    exploration: Annotated[float, Field(ge=0.01, le=100)]
    exploration_growth: _Weight
    deep_exploration: _Weight = 1.0
    first_play_reduction: _Weight
    # Below this, a prior could round to zero.
    policy_temperature: Annotated[float, Field(ge=0.5, le=10)]
    caution: _Weight


class Constants(NamedTuple):
    """`PlaySettings`, for kernels."""

    exploration: np.float32
    exploration_growth: np.float32
    deep_exploration: np.float32
    first_play_reduction: np.float32
    policy_temperature: np.float32

    @classmethod
    def of(cls, settings: PlaySettings) -> "Constants":
        return cls(*(np.float32(getattr(settings, key)) for key in cls._fields))


# Most standard games are drawn, so their values lie closer together.
PLAYING: dict[Rules, PlaySettings] = {
    "standard": PlaySettings(
        exploration=0.5,
        exploration_growth=0.04,
        first_play_reduction=0.08,
        policy_temperature=1.4,
        caution=0.5,
    ),
    "codingame": PlaySettings(
        exploration=0.7,
        exploration_growth=0.08,
        first_play_reduction=0.12,
        policy_temperature=1.5,
        caution=0.8,
    ),
}
