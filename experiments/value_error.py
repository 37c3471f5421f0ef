"""Split a net's value error into its causes: `python experiments/value_error.py NET [POSITIONS]`.

The net's value V is trained towards a noisy target, whose mean is T. A deep search gives D. The
squared error (V - D)² is the failure to fit (V - T)², plus the target's bias (T - D)², plus a cross
term. Two independent games from each position give an unbiased estimate of each part.
"""

import sys

import numpy as np
from frozen_set import positions_played

from uttt_zero.arena.openings import suite
from uttt_zero.arena.statistics import Z_95
from uttt_zero.base.arrays import Array
from uttt_zero.base.config.compose import compose_job
from uttt_zero.base.files import find_checkpoint
from uttt_zero.game.encoding import encode_all
from uttt_zero.game.position import position_of
from uttt_zero.game.rules import DRAWN, RUNNING, X_WON, play_all, set_dead_draws
from uttt_zero.inference.loading import create_backend
from uttt_zero.measuring.labelling import label_positions
from uttt_zero.model.checkpoint import Checkpoint
from uttt_zero.players.batched_net import BatchedNet
from uttt_zero.search.config import SearchConfig

DEEP_SIMULATIONS = 10_000


def targets(player: BatchedNet, positions: Array, decay: float) -> Array:
    """Play each position to the end, and return its TD(lambda) value target for its mover."""
    states, total, weight = positions.copy(), np.zeros(len(positions)), np.ones(len(positions))
    while (running := states["result"] == RUNNING).any():
        found = player.search(playing := states[running])
        total[running] += weight[running] * (1 - decay) * (found.wdl[:, 0] - found.wdl[:, 2])
        weight[running] *= -decay  # the sign changes with the mover
        play_all(playing, found.moves)
        states[running] = playing
    for_x = np.select([states["result"] == X_WON, states["result"] == DRAWN], [1, 0], -1)
    return total + weight * for_x * np.where(states["ply"] % 2, -1, 1)


def main(net: str, size: str = "4000") -> None:
    checkpoint = Checkpoint.load(find_checkpoint(net))
    recipe = compose_job("train", ["experiment=cpu"]).settings
    backend, rules = create_backend(checkpoint, "cpu"), checkpoint.rules
    player = BatchedNet(backend, SearchConfig(**recipe["search"]), np.random.default_rng(0))
    set_dead_draws(starts := suite(rules).states.copy(), True)
    played = positions_played(player, starts)
    states = np.random.default_rng(0).choice(played, int(size), replace=False)

    wdl = backend.channel(len(states))(encode_all(states)).wdl
    value = wdl[:, 0] - wdl[:, 2]
    one, other = (targets(player, states, recipe["replay"]["td_lambda"]) for _ in range(2))
    positions = [position_of(states[i : i + 1], None) for i in range(len(states))]
    labels = label_positions(positions, f"{net}@{DEEP_SIMULATIONS}")
    deep = np.array([label.wdl[0] - label.wdl[2] for label in labels])

    error, fit, bias = (
        (value - deep) ** 2,
        (value - one) * (value - other),
        (one - deep) * (other - deep),
    )
    parts = {"Squared error": error, "Failure to fit": fit, "Bias of the target": bias}
    parts |= {"Cross term": error - fit - bias, "Variance of the target": (one - other) ** 2 / 2}
    for name, part in parts.items():
        print(f"{name}: {part.mean():.3f} ± {Z_95 * part.std() / np.sqrt(len(part)):.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:3])
