"""A net's forecast: how games between strong players end, from its own or a search's chances.

Cheap self-play blunders more than strong play, and a net learns the results that it sees. Those
guide a search better than the true ones, so the forecast is an output that no search reads.
"""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from uttt_zero.base.arrays import Array
from uttt_zero.base.settings import Settings, Simulations

FLOOR = 0.002  # added to each chance, so that it has a logarithm
CONTEXTS, TERMS = 6, 4

_Row = Annotated[
    list[Annotated[float, Field(ge=-100, le=100)]], Field(min_length=TERMS, max_length=TERMS)
]


class Forecast(Settings):
    """Dirichlet calibration (Kull et al., 2019), with weights that vary with a context."""

    simulations: Annotated[Simulations, Field(ge=2)]  # of the players, and the most that count
    weights: Annotated[list[_Row], Field(min_length=CONTEXTS, max_length=CONTEXTS)]

    def chances(self, wdl: Array, empty_cells: Any, visits: Any) -> Array:
        """Win, draw and loss [..., 3], from those of a search of `visits`: 1 is the net alone."""
        logits = inputs_of(wdl, empty_cells, visits, self.simulations) @ np.ravel(self.weights)
        odds = np.exp(logits - logits.max(-1, keepdims=True))
        return odds / odds.sum(-1, keepdims=True)


def inputs_of(wdl: Array, empty_cells: Any, visits: Any, simulations: int) -> Array:
    """[..., outcome, weight]. A loss is the other side's win, and a draw's logit is 0."""
    room = np.asarray(empty_cells) / 81
    depth = np.log(np.clip(visits, 1, simulations)) / np.log(simulations)
    context = np.stack([room**i * depth**j for j in range(2) for i in range(3)], -1)
    logs, ones = np.log(wdl + FLOOR), np.ones_like(wdl[..., :1])
    win, loss = (np.concatenate([side, ones], -1) for side in (logs, logs[..., ::-1]))
    terms = np.stack([win, 0 * win, loss], -2)
    return (context[..., None, :, None] * terms[..., None, :]).reshape(*wdl.shape, -1)
