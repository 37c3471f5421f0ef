"""Make each position's value target from its game's searches and result."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from uttt_zero.base.arrays import Array
from uttt_zero.base.errors import RunError
from uttt_zero.base.kernels.jit import kernel
from uttt_zero.base.own.code import function, name_of
from uttt_zero.game.rules import DRAWN, X_WON
from uttt_zero.training.config import ReplayConfig
from uttt_zero.training.replay.games import Games


class Searches(NamedTuple):
    """The searched moves of one or more games, a row for each, from its mover's side."""

    search_wdl: Array  # float32 [n, 3]
    result: Array  # int64 [n]: 1 won, 0 drawn, -1 lost
    ply: Array  # int64 [n]
    moves_left: Array  # int64 [n]: 1 for a game's last move


ValueTarget = Callable[[Searches], Array]


def value_target(config: ReplayConfig) -> ValueTarget:
    if config.value_target == "td":
        return partial(td_lambda, decay=config.td_lambda)
    return game_by_game(function(config.value_target, {}), name_of(config.value_target))


def searches_of(games: Games) -> tuple[Searches, Array]:
    """Return the searched moves, and their places among all the moves."""
    game = np.repeat(np.arange(games.size), games.lengths)
    ply = np.arange(len(game)) - games.starts[game]
    places = np.flatnonzero(ply >= games.opening_lengths[game])
    game, ply, wdl = game[places], ply[places], games.wdls[places].astype(np.float32)
    # Quantization leaves the sum slightly off 255.
    wdl /= np.maximum(wdl @ np.ones(3, np.float32), 1)[:, None]
    for_x = np.select([games.results == X_WON, games.results == DRAWN], [1, 0], -1)
    return Searches(wdl, for_x[game] * (1 - 2 * (ply & 1)), ply, games.lengths[game] - ply), places


def td_lambda(games: Searches, decay: float) -> Array:
    """Return TD(lambda) targets: each search's estimate, blended with the next move's target."""
    _blend(games, decay, targets := np.empty_like(games.search_wdl))
    return targets


@kernel
def _blend(games: Searches, decay: float, targets: Array) -> None:
    win = draw = loss = 0.0
    for i in range(len(targets) - 1, -1, -1):
        result, search = games.result[i], games.search_wdl[i]
        if games.moves_left[i] == 1:  # start from the game's result, seen from the other side
            win, draw, loss = 1.0 * (result == -1), 1.0 * (result == 0), 1.0 * (result == 1)
        win, draw, loss = (
            (1 - decay) * search[0] + decay * loss,
            (1 - decay) * search[1] + decay * draw,
            (1 - decay) * search[2] + decay * win,
        )
        targets[i, 0], targets[i, 1], targets[i, 2] = win, draw, loss


def game_by_game(own: ValueTarget, name: str) -> ValueTarget:
    """Wrap a user's value target, to give it one game at a time and to check its answers."""

    def targets_of(games: Searches) -> Array:
        targets = np.empty_like(games.search_wdl)
        for start, stop in pairwise([0, *np.flatnonzero(games.moves_left == 1) + 1]):
            answer = np.asarray(own(Searches(*(array[start:stop] for array in games))), np.float32)
            if answer.shape != (stop - start, 3):
                raise RunError(
                    f"replay.value_target: {name} should return [{stop - start}, 3] for a game of "
                    f"{stop - start} searched moves, not {list(answer.shape)}"
                )
            targets[start:stop] = answer
        if not ((targets > -1e-6).all() and np.allclose(targets.sum(1), 1, atol=0.02)):
            raise RunError(f"replay.value_target: {name} should return chances that sum to 1")
        return targets

    return targets_of
