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
CONTEXTS, TERMS = 9, 7

_Row = Annotated[
    list[Annotated[float, Field(ge=-100, le=100)]], Field(min_length=1, max_length=TERMS)
]


class Forecast(Settings):
    """Dirichlet calibration (Kull et al., 2019), with more terms, which vary with a context."""

    # The strong players searched with this many simulations. More visits count as this many.
    simulations: Annotated[Simulations, Field(ge=2)]
    weights: Annotated[list[_Row], Field(min_length=1, max_length=CONTEXTS)]

    def matrix(self) -> Array:
        """Return the weights as [context, term]. A weight that is left out is 0."""
        matrix = np.zeros((CONTEXTS, TERMS))
        for row, weights in zip(matrix, self.weights, strict=False):
            row[: len(weights)] = weights
        return matrix

    def chances(self, wdl: Array, empty_cells: Any, visits: Any) -> Array:
        """Return the mover's forecast [..., 3], from the `wdl` of a search with `visits` visits.

        One visit means the net alone.
        """
        logits = inputs_of(wdl, empty_cells, visits, self.simulations) @ self.matrix().ravel()
        odds = np.exp(logits - logits.max(-1, keepdims=True))
        return odds / odds.sum(-1, keepdims=True)


def inputs_of(wdl: Array, empty_cells: Any, visits: Any, simulations: int) -> Array:
    """Return the regression's features, as [..., outcome, weight].

    A loss is modelled as the other side's win, and a draw's logit is 0.
    """
    room = np.asarray(empty_cells) / 81
    depth = np.log(np.clip(visits, 1, simulations)) / np.log(simulations)
    context = np.stack([room**i * by for by in (1, depth, depth > 0) for i in range(3)], -1)
    win, loss = _terms(wdl, turn=1), _terms(wdl[..., ::-1], turn=-1)
    terms = np.stack([win, 0 * win, loss], -2)
    return (context[..., None, :, None] * terms[..., None, :]).reshape(*wdl.shape, -1)


def _terms(wdl: Array, turn: int) -> Array:
    """Return the terms of one side's win logit. `turn` is there as estimates flatter the mover."""
    ones = np.ones_like(wdl[..., :1])
    return np.concatenate([np.log(wdl + FLOOR), ones, wdl[..., ::2], turn * ones], -1)
