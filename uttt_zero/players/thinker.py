"""The native host of the search in play: it runs the net and reads the clock for its engines."""

import math
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache
from threading import Event
from typing import NamedTuple

import numpy as np

from uttt_zero.base.arrays import Array, Prediction, Record
from uttt_zero.base.errors import RunError
from uttt_zero.base.kernels.intrinsics import acquire, release
from uttt_zero.base.kernels.jit import kernel
from uttt_zero.game.encoding import CODE_LENGTH
from uttt_zero.game.position import Position, states_of
from uttt_zero.inference.backend import Backend, empty_prediction
from uttt_zero.inference.compiled_backend import CompiledBackend, Workspace, predict
from uttt_zero.search import choice
from uttt_zero.search.engine import (
    BLANK,
    GROWING,
    MOST_LEAVES,
    NOT_FINITE,
    Engines,
    new_engines,
    pool_nodes,
)
from uttt_zero.search.play_settings import Budget, PlaySettings
from uttt_zero.search.thinking import begin_all, resume_all

_BATCHES_BETWEEN_LOOKS = 4  # at the clock
_VISITS_PER_THREAD = 512  # in a smaller tree, the threads' virtual losses would crowd the search


class Batch(NamedTuple):
    """One thread's positions for the net, with room for the answers."""

    codes: Array
    answers: Prediction


class Thinker:
    """Engines that share a net's batches. Each has a seat, and keeps its tree from move to move."""

    def __init__(
        self, backend: Backend, budget: Budget, dead_draws: bool, settings: PlaySettings
    ) -> None:
        self.backend, self.budget, self.settings, self.threads = backend, budget, settings, 1
        self._dead_draws, self._lock = dead_draws, np.zeros(1, np.int32)
        self._channel = cache(backend.channel)
        self._work = backend.workspace() if isinstance(backend, CompiledBackend) else None
        self.release()

    def release(self) -> None:
        """Give back the engines' memory, until they are next needed."""
        self._allocate(0, self.budget)

    def forget(self, seats: int = 1) -> None:
        """Start new games on this many seats, with the thinker's own settings."""
        if seats > len(self.engines.controls):
            self._allocate(seats, self.budget)
        self.engines.controls["phase"] = BLANK
        self.adjust(slice(None), self.settings)

    def adjust(self, seats: int | slice, settings: PlaySettings) -> None:
        for name, value in settings:
            self.engines.controls[name][seats] = value

    def make_room(self, budget: Budget) -> None:
        """Have the memory for a search of this budget. If there was less, the trees are lost."""
        seats, capacity = self.engines.nodes.shape
        if not seats or pool_nodes(budget) > capacity:
            self._allocate(max(seats, 1), max(budget, self.budget, key=pool_nodes))
            self.forget()

    def think(
        self,
        positions: Sequence[Position],
        budget: Budget | None = None,
        seats: Sequence[int] | None = None,
        studies: bool = False,
    ) -> None:
        """Search running games in step, by default on the first seats. A proof ends a search."""
        began, budget = time.perf_counter(), budget or self.budget
        self.make_room(budget)
        engines, controls = self.engines, self.engines.controls
        taken = np.arange(len(positions)) if seats is None else np.array(seats)
        controls["simulations"], controls["seconds"], controls["studies"] = *budget, studies
        # Most of a compiled batch's cost is fixed, which against a clock outweighs virtual loss.
        controls["fewest_leaves"] = MOST_LEAVES if self._work and math.isinf(budget.effort) else 1
        begin_all(engines, taken, states_of(*positions, dead_draws=self._dead_draws))
        if self.threads > 1 and len(taken) == 1:
            self._run_on_threads(taken, began)
        else:
            while self._step(taken, time.perf_counter() - began):
                pass
        if NOT_FINITE in controls["phase"][taken]:
            raise RunError("the net gave the search a value that is not finite")

    def root(self, seat: int = 0) -> Record:
        return self.engines.nodes[seat, 0]

    def ranking(self, seat: int = 0) -> Array:
        """Return the nodes of the root's moves, best first."""
        return self.engines.controls["ranking"][seat, : self.root(seat)["children"]]

    def moves(self, seat: int = 0) -> Array:
        """Return a copy of the root's children, best first: `tree.NODE` [moves]."""
        return self.engines.nodes[seat].take(self.ranking(seat))

    def simulations(self, seat: int = 0) -> int:
        """Return how many simulations the last search ran."""
        return int(
            self.engines.nodes["visits"][seat, 0] - self.engines.controls["first_visits"][seat]
        )

    def find_exact_distances(self, seat: int = 0) -> Array:
        """Make exact what distances a short search can, and return which nodes have one."""
        choice.find_exact_distances(self.engines, seat, choice.LINE_NODES)
        return self.engines.controls["is_exact"][seat]

    def main_line(self, seat: int = 0) -> list[int]:
        best = int(self.ranking(seat)[0])
        length = choice.follow_line(self.engines, seat, best, choice.LINE_NODES)
        return self.engines.controls["line"][seat, :length].tolist()

    def _allocate(self, seats: int, budget: Budget) -> None:
        self.engines, self._batch = new_engines(seats, budget), _new_batch(seats)

    def _step(self, seats: Array, seconds: float) -> bool:
        """Think until the next look at the clock. Return whether any search goes on."""
        if self._work:
            return _step(self.engines, seats, self._batch, self._work, self._lock, seconds, False)
        codes, answers = self._batch
        count = resume_all(self.engines, seats, answers, codes, seconds)
        capacity = min(len(codes), max(self.backend.full_batch, MOST_LEAVES))
        for first in range(0, count, capacity):
            rows = slice(first, min(first + capacity, count))
            answers.logits[rows], answers.wdl[rows] = self._channel(capacity)(codes[rows])
        return count >= 0

    def _run_on_threads(self, seats: Array, began: float) -> None:
        """Grow one tree with a compiled net, on more threads as it gets larger."""
        is_over, helpers = Event(), list[Future[None]]()

        def assist() -> None:
            assert isinstance(self.backend, CompiledBackend)
            own = self.engines._replace(leaves=np.zeros_like(self.engines.leaves))
            arrays = own, seats, _new_batch(1), self.backend.workspace(), self._lock
            while not is_over.is_set() and _step(*arrays, time.perf_counter() - began, True):
                pass

        root, control = self.root(seats[0]), self.engines.controls[seats[0]]
        try:
            while self._step(seats, time.perf_counter() - began):
                wanted = min(root["visits"] // _VISITS_PER_THREAD, self.threads)
                if 1 + len(helpers) < wanted and control["phase"] == GROWING:
                    helpers.append(_pool(self.threads).submit(assist))
        finally:
            is_over.set()
            wait(helpers)
        for helper in helpers:
            helper.result()


_pool = cache(ThreadPoolExecutor)


def _new_batch(seats: int) -> Batch:
    rows = seats * MOST_LEAVES
    return Batch(np.zeros((rows, CODE_LENGTH), np.int16), empty_prediction(rows))


@kernel
def _step(
    engines: Engines,
    seats: Array,
    batch: Batch,
    work: Workspace,
    lock: Array,
    seconds: float,
    is_helper: bool,
) -> bool:
    """Run a few batches of a compiled net, with no Python between them."""
    for _ in range(_BATCHES_BETWEEN_LOOKS):
        acquire(lock)
        count = -1
        if not is_helper or engines.controls[seats[0]].phase == GROWING:
            count = resume_all(engines, seats, batch.answers, batch.codes, seconds)
        release(lock)
        if count <= 0:
            return count == 0
        predict(work, batch.codes[:count], batch.answers)
    return True
