"""The settings of a search. `configs/search/` explains each one."""

import warnings
from collections.abc import Collection
from typing import Annotated

from pydantic import Field

from uttt_zero.base.own.code import Part, name_of, part_or
from uttt_zero.base.settings import Count, PositiveScale, Scale, Settings, Share, Simulations

# The keys that only one root rule reads.
RULE_KEYS = {
    "gumbel": ("considered_moves", "value_scale", "gumbel_noise"),
    "puct": ("dirichlet_share", "dirichlet_alpha", "temperature", "temperature_plies"),
}


class SearchConfig(Settings):
    """The settings of a batched search. The defaults suit play: PUCT, no noise, the best move."""

    root: Annotated[Part | str, part_or(*RULE_KEYS)] = "puct"
    select: Annotated[Part | str, part_or("puct", "gumbel")] = "puct"
    simulations: Simulations
    exploration: PositiveScale = 0.7
    first_play_reduction: Scale = 0.15

    considered_moves: Annotated[Count, Field(ge=1)] = 16
    value_scale: PositiveScale = 0.25
    gumbel_noise: Scale = 0.0

    dirichlet_share: Share = 0.0
    dirichlet_alpha: PositiveScale = 1.0
    temperature: Scale = 0.0
    temperature_plies: Annotated[Count, Field(ge=0)] = 0

    fast_share: Annotated[float, Field(ge=0, lt=1)] = 0.0
    fast_simulations: Simulations = 1

    def check(self) -> None:
        if self.fast_share > 0 and self.fast_simulations > self.simulations:
            raise ValueError("search.fast_simulations should be at most search.simulations")


def warn_of_ignored_keys(config: SearchConfig, given: Collection[str]) -> None:
    for rule, keys in RULE_KEYS.items():
        for key in keys:
            is_default = getattr(config, key) == SearchConfig.model_fields[key].default
            is_read = rule == config.root or (key, config.select) == ("value_scale", "gumbel")
            if not is_read and key in given and not is_default:
                warnings.warn(
                    f"search.{key} is ignored: it belongs to the root rule {rule}, "
                    f"and this one is {name_of(config.root)}"
                )
