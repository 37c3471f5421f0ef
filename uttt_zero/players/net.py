"""Players that use a net: with the timed search, or by its policy alone."""

from collections.abc import Callable

import numpy as np

from uttt_zero.base.arrays import Array
from uttt_zero.base.errors import InputError
from uttt_zero.base.hardware import usable_cpus
from uttt_zero.game.encoding import encode_all
from uttt_zero.game.position import Position, states_of
from uttt_zero.inference.backend import Backend
from uttt_zero.inference.cpu.fused import KernelBackend
from uttt_zero.inference.opening import OpenedNet
from uttt_zero.players.fused_search import fastest_simulator, on_threads
from uttt_zero.players.player import Player
from uttt_zero.search.batched import BatchedSearch
from uttt_zero.search.budget import Budget
from uttt_zero.search.config import SearchConfig
from uttt_zero.search.play_settings import PlaySettings
from uttt_zero.search.single_tree import BATCH_VISITS
from uttt_zero.search.timed import SLICE, Simulate, TimedSearch

# A near-equal move is within this value of the best, and has been looked at enough to tell.
_NEAR_VALUE = 0.03
_NEAR_VISIT_SHARE = 0.02
_NEAR_PRIOR_SHARE = 0.6
_THREAD_SLICE, _LONGEST_SLICE = 1024, 16_384  # simulations, which pay for waking the threads
_PONDER_NODES = 1_500_000  # pruning a larger tree would eat into the next turn


class SearchPlayer(Player):
    def __init__(
        self, net: OpenedNet, budget: Budget, dead_draws: bool, settings: PlaySettings
    ) -> None:
        super().__init__()
        self.net, self.budget, self._dead_draws = net, budget, dead_draws
        self.search = TimedSearch(self._simulator(), dead_draws, settings)
        if net.spectral:  # load its kernel now, and not on a clock
            self.search.think(Position(net.rules), Budget(effort=BATCH_VISITS + 1))

    def use_threads(self, count: int | None) -> None:
        """None is as many as pay: one a core for a kernel, and one for any other net."""
        is_kernel = isinstance(self.net.backend, KernelBackend)
        if (count := count or (usable_cpus() if is_kernel else 1)) == 1:
            return
        if not is_kernel:
            raise InputError(f"threads={count} needs a pattern net's checkpoint, on the CPU")
        self.search.simulate = on_threads([self._simulator() for _ in range(count)])
        self.search.slice = min(count * _THREAD_SLICE, _LONGEST_SLICE)

    def ponder(self, position: Position, is_due: Callable[[], bool]) -> None:
        is_dead = self._dead_draws and position.is_dead_draw
        while not (position.result or is_dead or is_due()):
            thought = self.search.think(position, Budget(effort=SLICE))
            if thought == 0 or self.search.tree.free[0] > _PONDER_NODES:
                return

    def new_game(self, seed: int | None = None) -> None:
        super().new_game(seed)
        self.search.forget()

    def _move(self, position: Position, seconds: float | None) -> int:
        if len(legal := position.legal_moves) == 1:
            return legal[0]
        self.search.think(position, self.budget.within(seconds))
        return self.search.best_move()

    def varied_move(self, position: Position) -> int:
        self.search.think(position, self.budget)
        return self.near_equal_move()

    def near_equal_move(self) -> int:
        """By the last search."""
        moves = self.search.tree.nodes[self.search.ranked_children()]
        is_near = moves["value"] <= moves["value"][0] + _NEAR_VALUE
        is_near &= moves["visits"] >= _NEAR_VISIT_SHARE * moves["visits"][0]
        return int(self._rng.choice(moves["move"][is_near]))

    def _simulator(self) -> Simulate:
        return fastest_simulator(self.net.backend, self.net.spectral)


class RulePlayer(Player):
    """Searches as self-play does: by a root rule, in a new tree for each move, with no solver."""

    def __init__(self, backend: Backend, config: SearchConfig, dead_draws: bool) -> None:
        super().__init__()
        self._lane, self._dead_draws = backend.lane(1), dead_draws
        self._search = BatchedSearch(config, 1, self._rng)

    def _move(self, position: Position, seconds: float | None) -> int:
        self._search.rng = self._rng
        is_dead = self._dead_draws and position.is_dead_draw  # its caller may play on
        states = states_of(position, dead_draws=self._dead_draws and not is_dead)
        return int(self._search.run(states, self._lane).moves[0])


class PolicyPlayer(Player):
    """No look-ahead. Temperature 0 takes the policy's favourite; a higher one is more random."""

    def __init__(self, backend: Backend, temperature: float) -> None:
        super().__init__()
        self._lane, self._temperature = backend.lane(1), temperature

    def opinion(self, position: Position) -> tuple[Array, Array]:
        """The log of each legal move's prior, and the mover's win, draw and loss chances."""
        logits, wdl = self._lane(encode_all(states_of(position)))
        legal = logits[0, list(position.legal_moves)].astype(float)
        return legal - np.logaddexp.reduce(legal), wdl[0].copy()

    def _move(self, position: Position, seconds: float | None) -> int:
        log_priors, _ = self.opinion(position)
        noise = self._rng.gumbel(scale=self._temperature, size=len(log_priors))
        return position.legal_moves[np.argmax(log_priors + noise)]

    def varied_move(self, position: Position) -> int:
        if self._temperature > 0:
            return self.move(position)
        log_priors, _ = self.opinion(position)
        is_near = log_priors >= log_priors.max() + np.log(_NEAR_PRIOR_SHARE)
        return int(self._rng.choice(np.array(position.legal_moves)[is_near]))
