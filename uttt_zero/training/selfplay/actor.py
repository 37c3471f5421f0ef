"""The self-play role: the champion plays itself in cohorts of games."""

import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from statistics import fmean
from typing import NamedTuple

from uttt_zero.game.random_play import Openings
from uttt_zero.inference.cache import CachedChannel
from uttt_zero.inference.loading import create_backend
from uttt_zero.model.checkpoint import Checkpoint
from uttt_zero.search.config import SearchConfig
from uttt_zero.training.config import TrainConfig
from uttt_zero.training.plan import Plan
from uttt_zero.training.replay import Games, Labelled
from uttt_zero.training.selfplay.cohort import Cohort
from uttt_zero.training.selfplay.starts import starts_for


class NewGames(NamedTuple):
    games: Games | Labelled
    simulations: int
    divergence: float | None = None  # KL of the search's policy from the prior
    backend: str | None = None  # the name of the inference back end that played them
    targets: int = 0  # positions that were searched in full, whether or not their games have ended


class SelfPlay:
    """A self-play actor. Each tree thread has its own cohorts, and all share one back end."""

    def __init__(
        self,
        config: TrainConfig,
        plan: Plan,
        actor: int,
        champion: Checkpoint,
        from_file: Openings | None = None,
    ) -> None:
        """Set up the cohorts. `from_file` holds the openings that `file_of_starts` read."""
        self._backend = create_backend(champion, plan.device, config.backend)
        self._step, begin = champion.step, starts_for(config, from_file)

        def cohort(thread: int, number: int) -> Cohort:
            channel = self._backend.channel(plan.games)
            if plan.device == "cpu":  # a GPU's batch costs the same however full it is
                channel = CachedChannel(channel, plan.games)
            return Cohort(
                config, plan.games, [config.seed, 1, actor, thread, number], channel, begin
            )

        self._cohorts_by_thread = [
            [cohort(thread, number) for number in range(plan.cohorts)]
            for thread in range(plan.tree_threads)
        ]
        self._pool = ThreadPoolExecutor(plan.tree_threads) if plan.tree_threads > 1 else None

    def play(
        self, seconds: float, champion: Checkpoint | None = None, search: SearchConfig | None = None
    ) -> NewGames:
        """Play for `seconds`, and at least one move. A new champion or search starts at once."""
        cohorts = list(chain(*self._cohorts_by_thread))
        if champion is not None:
            self._backend.load(champion)
            self._step = champion.step
            for cohort in cohorts:
                if isinstance(cohort.channel, CachedChannel):
                    cohort.channel.forget()
        for cohort in cohorts:
            cohort.simulations = cohort.targets = 0
            if search is not None:
                cohort.use(search)
        each, deadline = self._pool.map if self._pool else map, time.perf_counter() + seconds
        ended = each(partial(self._play_cohorts, deadline), self._cohorts_by_thread)
        return NewGames(
            Games.join([part for parts in ended for part in parts]),
            sum(cohort.simulations for cohort in cohorts),
            fmean(cohort.divergence for cohort in cohorts),
            self._backend.name,
            sum(cohort.targets for cohort in cohorts),
        )

    def _play_cohorts(self, deadline: float, cohorts: list[Cohort]) -> list[Games]:
        """Play until the deadline, and return the games that ended.

        The cohorts take turns, so that the trees of one are searched during the other's inference.
        """
        ended: list[Games] = []
        while not ended or time.perf_counter() < deadline:
            turns = deque((cohort.move(self._step), cohort.channel) for cohort in cohorts)
            for move, channel in turns:
                channel.submit(next(move))
            while turns:
                move, channel = turns.popleft()
                try:
                    channel.submit(move.send(channel.result()))
                    turns.append((move, channel))
                except StopIteration as finished:
                    ended.append(finished.value)
        return ended
