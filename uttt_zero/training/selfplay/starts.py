"""Where self-play's games begin."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from uttt_zero.arena.openings import opening_of, openings_of, read_openings
from uttt_zero.base.errors import InputError, RunError
from uttt_zero.base.own.code import function, name_of
from uttt_zero.game.position import Position
from uttt_zero.game.random_play import Openings, random_games
from uttt_zero.training.config import TrainConfig

Starts = Callable[[np.random.Generator, int], Openings]
# Finding moves that lead to a set-up position is slow.
_found_once = lru_cache(maxsize=100_000)(opening_of)


def file_of_starts(config: TrainConfig) -> Openings | None:
    """Read the file that `selfplay.starts` names, if any. Only the driver is sure to have it."""
    name = config.selfplay.starts
    return read_openings(name, config.rules) if isinstance(name, str) else None


def starts_for(config: TrainConfig, from_file: Openings | None) -> Starts:
    if isinstance(part := config.selfplay.starts, dict):
        return _checked(function(part, {}), name_of(part), config)
    if from_file is not None:
        return lambda rng, count: from_file.take(rng.integers(len(from_file.states), size=count))

    def random_plies(rng: np.random.Generator, count: int) -> Openings:
        plies = rng.integers(config.selfplay.opening_plies + 1, size=count)
        return random_games(plies, config.rules, rng)

    return random_plies


def _checked(own: Callable[..., list[Position]], name: str, config: TrainConfig) -> Starts:
    def openings(rng: np.random.Generator, count: int) -> Openings:
        positions = list(own(rng, count)) if count else []
        if len(positions) != count or not all(isinstance(one, Position) for one in positions):
            kinds = ", ".join({type(one).__name__ for one in positions})
            raise RunError(
                f"selfplay.starts: {name} should return {count} Positions, not {len(positions)} "
                f"of type {kinds}"
            )
        try:
            lists = [(_found_once if p.moves is None else opening_of)(p) for p in positions]
        except InputError as error:
            raise RunError(
                f"selfplay.starts: {name} gave a position that cannot be used: {error}"
            ) from None
        return openings_of(lists, config.rules)

    return openings
