"""The driver's supply of games: another run's while those last, and then self-play's."""

from collections.abc import Callable, Collection
from functools import partial

from uttt_zero.training.driver.learner_calls import LearnerCalls
from uttt_zero.training.driver.ledger import Ledger
from uttt_zero.training.driver.slot import ActorSlot
from uttt_zero.training.driver.supervisor import Supervisor
from uttt_zero.training.plan import Placement
from uttt_zero.training.replay import Games
from uttt_zero.training.selfplay import NewGames, SelfPlay, file_of_starts
from uttt_zero.training.store.budget import has_all_games
from uttt_zero.training.store.offline import CHUNK_GAMES, borrowed_games

# Games end in waves, so the learner may trail by this many positions for each game in play.
LAG_PER_GAME = 30


class SelfPlayCalls:
    def __init__(self, ledger: Ledger, supervisor: Supervisor, learner: LearnerCalls) -> None:
        self._ledger, self._supervisor, self._learner = ledger, supervisor, learner
        self._slots: dict[Placement, ActorSlot[SelfPlay]] = {}
        self._step_held: dict[Placement, int] = {}  # the step of the champion that each actor has
        self._champion = self._shared_champion = ledger.state.champion
        self._starts = file_of_starts(ledger.config)
        self._borrowed = borrowed_games(ledger.config, ledger.counters)

    @property
    def slots(self) -> Collection[ActorSlot[SelfPlay]]:
        return self._slots.values()

    @property
    def is_ready(self) -> bool:
        return not self._needs_actors or any(slot.is_ready for slot in self._slots.values())

    def place_actors(self) -> None:
        supervisor = self._supervisor
        places = dict.fromkeys(supervisor.runtime.placements() if self._needs_actors else [])
        for place in self._slots.keys() - places:
            supervisor.close(self._slots.pop(place))
        for place in places:
            if place not in self._slots:
                self._slots[place] = supervisor.open(
                    "selfplay", place.plan.device, partial(self._new, place), place
                )

    def order(self) -> None:
        """Request more games, unless the learner is too far behind or has all that it will need."""
        self.place_actors()
        ledger = self._ledger
        if ledger.counters.is_borrowing:
            while ledger.counters.is_borrowing and self._is_wanted(CHUNK_GAMES) and self._goes_on:
                games = next(self._borrowed)
                self._on_games(NewGames(games, games.targets * ledger.config.search.simulations))
        elif self._is_wanted(sum(place.plan.games_in_play for place in self._slots)):
            for place, slot in self._slots.items():
                while self._supervisor.has_room(slot):
                    self._order_games(place, slot)

    def add_gate_games(self, games: Games) -> None:
        """Add a gate's games to the training data, where they count as self-play games."""
        if self._needs_actors and self._ledger.config.learns_gate_games:
            self._on_games(NewGames(games, simulations=0))

    def stop(self) -> None:
        while self._slots:
            self._supervisor.close(self._slots.popitem()[1])

    @property
    def _needs_actors(self) -> bool:
        return not self._ledger.counters.is_borrowing and self._goes_on

    @property
    def _goes_on(self) -> bool:
        ledger = self._ledger
        return ledger.share < 1 and not has_all_games(ledger.config, ledger.counters)

    def _is_wanted(self, games_in_play: int) -> bool:
        return self._learner.wants_games(allowed_lag=LAG_PER_GAME * games_in_play)

    def _new(self, place: Placement, serial: int) -> Callable[[], SelfPlay]:
        champion = self._ledger.state.champion
        self._step_held[place] = champion.step
        return partial(SelfPlay, self._ledger.config, place.plan, serial, champion, self._starts)

    def _order_games(self, place: Placement, slot: ActorSlot[SelfPlay]) -> None:
        runtime, champion = self._supervisor.runtime, self._ledger.state.champion
        if champion is not self._champion:
            self._champion, self._shared_champion = champion, runtime.shared(champion)
        news = self._shared_champion if self._step_held[place] != champion.step else None
        self._step_held[place] = champion.step

        def on_games(new: NewGames) -> None:
            slot.paces.append((new.targets, slot.last_call_seconds))
            self._on_games(new)

        search = self._ledger.config.search
        slot.call(SelfPlay.play, runtime.call_seconds, news, search).then(on_games)

    def _on_games(self, new: NewGames) -> None:
        if stored := self._ledger.add_games(new):
            self._learner.add_games(stored)
