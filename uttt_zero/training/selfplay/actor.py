"""The self-play role: the champion plays cohorts of games, and searches stored ones again."""

import re
import time
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from statistics import fmean
from typing import Any, NamedTuple

from uttt_zero.game.random_play import Openings
from uttt_zero.inference.backend import Channel
from uttt_zero.inference.cache import CachedChannel
from uttt_zero.inference.loading import create_backend
from uttt_zero.model.checkpoint import Checkpoint
from uttt_zero.search.config import SearchConfig
from uttt_zero.search.rules import heads_read_by
from uttt_zero.training.config import PAST, TrainConfig
from uttt_zero.training.plan import Plan
from uttt_zero.training.replay import Games, Labelled, NumberedGames
from uttt_zero.training.selfplay.cohort import Cohort, Work
from uttt_zero.training.selfplay.starts import starts_for

_LONGEST_NAME = 200  # MLflow takes 250 characters, with the group


class NewGames(NamedTuple):
    games: Games | Labelled
    simulations: int
    figures: Mapping[str, list[float]] = {}  # each is reported as the mean of its values
    backend: str | None = None  # the name of the inference back end that played them
    targets: int = 0  # positions that were searched in full, whether or not their games have ended
    reanalysed: Sequence[NumberedGames] = ()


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
        self._champion = _Net(champion, config, plan)
        self._past = _Net(champion, config, plan) if PAST in config.selfplay.league else None
        begin, heads = starts_for(config, from_file), self._champion.backend.heads

        def cohort(thread: int, number: int) -> Cohort:
            seed, past = (
                [config.seed, 1, actor, thread, number],
                self._past.channel() if self._past else None,
            )
            return Cohort(config, plan.games, seed, self._champion.channel(), begin, heads, past)

        self._cohorts_by_thread = [
            [cohort(thread, number) for number in range(plan.cohorts)]
            for thread in range(plan.tree_threads)
        ]
        self._each = ThreadPoolExecutor(plan.tree_threads).map if plan.tree_threads > 1 else map

    def play(
        self,
        seconds: float,
        champion: Checkpoint | None = None,
        search: SearchConfig | None = None,
        past: Checkpoint | None = None,
        stored: Sequence[NumberedGames] = (),
    ) -> NewGames:
        """Reanalyse the `stored` games, and play for `seconds` and at least one move.

        A new champion, search or earlier champion starts at once.
        """
        cohorts = list(chain(*self._cohorts_by_thread))
        for held, net in ((self._champion, champion), (self._past, past)):
            if held and net:
                held.load(net)
        for cohort in cohorts:
            cohort.reset_counts()
            if search is not None:
                cohort.use(search)
        reanalysed = self._reanalyse(stored) if stored else []
        deadline = time.perf_counter() + seconds
        ended = self._each(partial(self._play_cohorts, deadline), self._cohorts_by_thread)
        games, figures = Games.join(list(chain(*ended))), defaultdict[str, list[float]](list)
        if divergences := [cohort.divergence for cohort in cohorts if cohort.divergence]:
            figures["search/kl_from_prior"].append(fmean(divergences))
        for name, scores in chain(*(cohort.scores.items() for cohort in cohorts)):
            figures[league_metric(name)] += scores
        simulations = sum(cohort.simulations for cohort in cohorts)
        targets, backend = sum(cohort.targets for cohort in cohorts), self._champion.backend.name
        return NewGames(games, simulations, dict(figures), backend, targets, reanalysed)

    def _play_cohorts(self, deadline: float, cohorts: list[Cohort]) -> list[Games]:
        """Play until the deadline, and return the games that ended."""
        ended: list[Games] = []
        while not ended or time.perf_counter() < deadline:
            ended += _in_turns((one.move(self._champion.step), one) for one in cohorts).values()
        return ended

    def _reanalyse(self, stored: Sequence[NumberedGames]) -> list[NumberedGames]:
        """Give each cohort an equal part of the games, and return them grouped as they came."""
        games = Games.join([one.games for one in stored])  # type: ignore[misc]
        cohorts = list(chain(*self._cohorts_by_thread))
        size = -(-games.size // len(cohorts))
        parts = {one: games.part(i * size, (i + 1) * size) for i, one in enumerate(cohorts)}

        def search_again(own: list[Cohort]) -> list[Games]:
            done = _in_turns((one.reanalyse(parts[one], self._champion.step), one) for one in own)
            return [done[one] for one in own]

        games, at, renewed = (
            Games.join([*chain(*self._each(search_again, self._cohorts_by_thread))]),
            0,
            [],
        )
        for first, old in stored:
            renewed.append(NumberedGames(first, games.part(at, at := at + old.size)))
        return renewed


def _in_turns(jobs: Iterable[tuple[Work[Games], Cohort]]) -> dict[Cohort, Games]:
    """Finish each cohort's work. The trees of one are searched during the others' inference."""
    turns, done = deque((work, cohort, False) for work, cohort in jobs), {}
    while turns:
        work, cohort, has_asked = turns.popleft()
        answer: Any = cohort.channel.result() if has_asked else None
        try:
            cohort.channel.submit(work.send(answer))
            turns.append((work, cohort, True))
        except StopIteration as finished:
            done[cohort] = finished.value
    return done


class _Net:
    """A back end with its channels, whose caches are emptied when it takes other weights."""

    def __init__(self, net: Checkpoint, config: TrainConfig, plan: Plan) -> None:
        heads = heads_read_by(config.search)
        self.backend = create_backend(net, plan.device, config.backend, heads, prefers_speed=True)
        self.step, self._plan, self._caches = net.step, plan, list[CachedChannel]()

    def channel(self) -> Channel:
        channel = self.backend.channel(self._plan.games)
        if self._plan.device == "cpu":  # a GPU's batch costs the same however full it is
            channel = CachedChannel(channel, self._plan.games, self.backend.heads)
            self._caches.append(channel)
        return channel

    def load(self, net: Checkpoint) -> None:
        self.backend.load(net)
        self.step = net.step
        for cache in self._caches:
            cache.forget()


def league_metric(opponent: str) -> str:
    """Return the name of the score against an opponent, in a form that MLflow accepts."""
    name = re.sub(r"[^\w-]", "_", opponent.replace("@", "_at_"))
    return f"league/{name[-_LONGEST_NAME:]}"
