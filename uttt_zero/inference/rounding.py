"""Decide whether a net can run in bfloat16."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from uttt_zero.base.arrays import Array, head_columns
from uttt_zero.base.own.code import TARGET
from uttt_zero.compiler.native import CAN_ROUND
from uttt_zero.game.encoding import encode_all
from uttt_zero.game.random_play import whole_games
from uttt_zero.game.rules import legal_masks
from uttt_zero.inference.compiled_backend import CompiledBackend
from uttt_zero.model.checkpoint import Checkpoint

_MOST_ERROR = 0.03  # of an output's spread, so that an untrained net's small outputs count too


def may_round(net: Checkpoint, heads: Sequence[str] = ()) -> bool:
    """Return whether a net's large products should be those of bfloat16.

    A user's net is tried first, since its layers may work on numbers that must stay exact.
    """
    if not (CAN_ROUND and TARGET in net.model):
        return CAN_ROUND
    rng, states = np.random.default_rng(0), whole_games(net.rules).states
    # A layer of zeros would hide the errors of those before it.
    zeros = {name: one for name, one in net.weights.items() if one.ndim > 1 and not one.any()}
    noise = {name: rng.normal(0, 0.1, one.shape).astype(one.dtype) for name, one in zeros.items()}

    def outputs(rounds: bool) -> list[Array]:
        backend = CompiledBackend(replace(net, weights=net.weights | noise), heads, rounds)
        logits, wdl = backend.channel(len(states))(encode_all(states))
        policy, *others = np.split(logits, [*head_columns(backend.heads).values()], axis=1)
        return [policy[legal_masks(states)], wdl, *others]

    pairs = zip(outputs(True), outputs(False), strict=True)
    with np.errstate(invalid="ignore"):  # an output that is not finite fails
        return all(
            np.mean((ours - exact) ** 2) <= _MOST_ERROR**2 * exact.var() for ours, exact in pairs
        )
