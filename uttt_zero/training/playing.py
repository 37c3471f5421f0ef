"""The loop's supply of games: another run's while those last, then an actor in every seat."""

from functools import partial
from typing import Any

from uttt_zero.training.crew import Crew, Post
from uttt_zero.training.device_check import on_checked_device
from uttt_zero.training.games import Games
from uttt_zero.training.learning import Learning
from uttt_zero.training.offline import CHUNK_GAMES, borrowed_games
from uttt_zero.training.recorder import Recorder
from uttt_zero.training.runtime import Runtime, Seat
from uttt_zero.training.selfplay import Played, SelfPlay

# Games end in waves, so the learner may trail by this many positions for each game in play.
LAG_PER_GAME = 30


class Playing:
    def __init__(
        self, runtime: Runtime, crew: Crew, recorder: Recorder, learning: Learning
    ) -> None:
        self._runtime, self._crew, self._recorder = runtime, crew, recorder
        self._learning, self._config, self._run = learning, recorder.config, recorder.state
        self._actors: dict[Seat, Post] = {}
        self._step_held: dict[Seat, int] = {}  # of the champion that each one has
        self._borrowed = borrowed_games(self._config, self._run.counters)

    @property
    def is_ready(self) -> bool:
        return not self._needs_actors or any(post.is_ready for post in self._actors.values())

    def fill_seats(self) -> None:
        seats = dict.fromkeys(self._runtime.seats() if self._needs_actors else [])
        for seat in self._actors.keys() - seats:
            self._crew.close(self._actors.pop(seat))
        for seat in seats:
            if seat not in self._actors:
                self._actors[seat] = self._crew.open("selfplay", partial(self._recipe, seat), seat)

    def order(self) -> None:
        """Games come unless the learner is too far behind, or has all that it will need."""
        self.fill_seats()
        if self._is_borrowing:
            while self._is_borrowing and self._is_wanted(CHUNK_GAMES) and not self._is_spent:
                games = next(self._borrowed)
                self._store(games, int(games.is_target.sum()) * self._config.search.simulations)
        elif self._is_wanted(sum(seat.plan.games_in_play for seat in self._actors)):
            for seat, post in self._actors.items():
                while self._crew.has_room(post):
                    self._order_games(seat, post)

    def add_gate_games(self, games: Games) -> None:
        """They count as self-play's, so they are dropped when that does not run."""
        if self._needs_actors:
            self._store(games, simulations=0)

    def stop(self) -> None:
        while self._actors:
            self._crew.close(self._actors.popitem()[1])

    @property
    def _is_borrowing(self) -> bool:
        return self._run.counters.games < self._run.counters.borrowed_games

    @property
    def _is_spent(self) -> bool:
        return self._recorder.progress.share >= 1

    @property
    def _needs_actors(self) -> bool:
        return not (self._is_borrowing or self._is_spent)

    def _is_wanted(self, games_in_play: int) -> bool:
        return self._learning.wants_games(allowed_lag=LAG_PER_GAME * games_in_play)

    def _recipe(self, seat: Seat, serial: int) -> tuple[Any, ...]:
        self._step_held[seat] = self._run.champion.step
        build = on_checked_device(SelfPlay, self._config, seat.plan.device)
        return build, self._config, seat.plan, serial, self._run.champion

    def _order_games(self, seat: Seat, post: Post) -> None:
        champion = self._run.champion
        news = champion if self._step_held[seat] != champion.step else None
        self._step_held[seat] = champion.step
        ticket = post.worker.call("play", self._runtime.call_seconds, news)
        self._crew.expect(post, ticket, self._on_played)

    def _on_played(self, played: Played) -> None:
        self._run.counters.simulations += played.simulations
        self._store(played.games, played.simulations)

    def _store(self, games: Games, simulations: int) -> None:
        first = self._run.counters.games
        if limit := self._recorder.progress.limits["games"]:
            games = games.first(limit - first)
        self._run.counters.earn_evaluation(self._config.evaluator.share * simulations)
        if games.size:
            self._recorder.add_games(games)
            self._learning.add_games(first, games)
