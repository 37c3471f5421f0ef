"""Search many positions at once, with one call of the net for a leaf from each."""

from collections.abc import Callable, Generator
from typing import TypeAlias

import numpy as np

from uttt_zero.arrays import Array, Prediction
from uttt_zero.errors import RunError
from uttt_zero.search import simulation
from uttt_zero.search.config import SearchConfig
from uttt_zero.search.forest import Parameters, SearchResult, new_forest, new_result

# From encoded positions, int16 [n, 10].
Evaluate: TypeAlias = Callable[[Array], Prediction]


class BatchedSearch:
    """Searches up to `capacity` positions together, in memory that it reuses."""

    def __init__(self, config: SearchConfig, capacity: int, rng: np.random.Generator) -> None:
        self.config = config
        self.capacity = capacity
        self.forest = new_forest(capacity, config.simulations)
        self._rng = rng

    def run(self, states: Array, evaluate: Evaluate) -> SearchResult:
        """Search each of `states`, which are `rules.STATE` [n] and not over."""
        steps = self.steps(states)
        batch = next(steps)
        while True:
            prediction = evaluate(batch)
            try:
                batch = steps.send(prediction)
            except StopIteration as finished:
                return finished.value

    def steps(
        self, states: Array, fast: bool = False
    ) -> Generator[Array, Prediction, SearchResult]:
        """The same search inside out: it yields each batch and is sent the net's answer.

        That lets a caller work on other trees while a GPU is busy. A `fast` search is the small
        one of playout-cap randomisation, and has no noise.
        """
        forest, count, parameters = self.forest, len(states), self._parameters(fast)
        if not 0 < count <= self.capacity:
            raise ValueError(f"{count} positions for a search of 1 to {self.capacity}")
        simulation.plant(forest, states)
        logits, wdl = yield forest.batch[:count]
        top_nodes = _finite(simulation.open_roots(forest, logits, wdl))
        waiting = simulation.start(forest, count, self._noise(top_nodes, fast), parameters)
        while waiting:
            logits, wdl = yield forest.batch[:waiting]
            waiting = _finite(simulation.advance(forest, logits, wdl, parameters))
        result = new_result(count)
        simulation.conclude(forest, result, parameters)
        if self.config.root == "puct" and self.config.temperature > 0:
            self._sample_moves(result, states["ply"] < self.config.temperature_plies)
        return result

    def _parameters(self, fast: bool) -> Parameters:
        config = self.config
        return Parameters(
            gumbel=config.root == "gumbel",
            simulations=config.fast_simulations if fast else config.simulations,
            exploration=np.float32(config.exploration),
            first_play_reduction=np.float32(config.first_play_reduction),
            considered_moves=config.considered_moves,
            value_scale=np.float32(config.value_scale),
            dirichlet_share=np.float32(0.0 if fast else config.dirichlet_share),
        )

    def _noise(self, nodes: int, fast: bool) -> Array:
        if self.config.root == "gumbel":
            noise = self._rng.gumbel(scale=0.0 if fast else self.config.gumbel_noise, size=nodes)
        else:  # the floor keeps a tiny alpha from rounding a whole root's noise to zero
            noise = np.maximum(self._rng.gamma(self.config.dirichlet_alpha, size=nodes), 1e-30)
        return noise.astype(np.float32)

    def _sample_moves(self, result: SearchResult, rows: Array) -> None:
        """Draw moves in proportion to visits^(1 / temperature), by the Gumbel-max trick."""
        with np.errstate(divide="ignore"):
            logits = np.log(result.policy[rows])
        noise = self._rng.gumbel(scale=self.config.temperature, size=logits.shape)
        result.moves[rows] = np.argmax(logits + noise, axis=1)


def _finite(count: int) -> int:
    if count == simulation.NOT_FINITE:
        raise RunError("the net gave the search a value that is not finite")
    return count
