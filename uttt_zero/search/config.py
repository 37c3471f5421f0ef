"""The settings of a search. `configs/search/` explains each one."""

from typing import Literal

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from uttt_zero.settings import Settings, Share, Simulations


class SearchConfig(Settings):
    """The defaults are for playing: PUCT, no noise, always the best move."""

    root: Literal["gumbel", "puct"] = "puct"
    simulations: Simulations
    exploration: PositiveFloat = 1.25
    first_play_reduction: NonNegativeFloat = 0.15

    considered_moves: PositiveInt = 16
    value_scale: PositiveFloat = 0.25
    gumbel_noise: NonNegativeFloat = 0.0

    dirichlet_share: Share = 0.0
    dirichlet_alpha: PositiveFloat = 1.0
    temperature: NonNegativeFloat = 0.0
    temperature_plies: NonNegativeInt = 0

    fast_share: Share = 0.0
    fast_simulations: Simulations = 1
