"""Players that use a net: with the timed search, or by its policy alone."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from uttt_zero.base.arrays import Array, Prediction
from uttt_zero.base.compiling import compiling_with_help
from uttt_zero.base.errors import InputError
from uttt_zero.base.hardware import usable_cpus
from uttt_zero.base.intrinsics import acquire, release
from uttt_zero.base.jit import kernel
from uttt_zero.game.encoding import encode_all
from uttt_zero.game.position import Position, states_of
from uttt_zero.inference.backend import Backend, empty_prediction
from uttt_zero.inference.compiled_backend import CompiledBackend, Workspace, predict
from uttt_zero.inference.loading import OpenedNet
from uttt_zero.players.player import Player
from uttt_zero.search.batched import BatchedSearch
from uttt_zero.search.config import SearchConfig
from uttt_zero.search.endgame import warm_solver
from uttt_zero.search.play_settings import Budget, PlaySettings
from uttt_zero.search.single_tree import MOST_LEAVES, Tree, absorb, gather, new_batch
from uttt_zero.search.timed import SLICE, Simulate, TimedSearch, simulator
from uttt_zero.search.tree import UNPROVEN

# A near-equal move is within this value of the best, and has been looked at enough to tell.
_NEAR_VALUE = 0.03
_NEAR_VISIT_SHARE = 0.02
_NEAR_PRIOR_SHARE = 0.6
# A slice has enough simulations to pay for waking the threads.
_THREAD_SLICE, _LONGEST_SLICE = 1024, 16_384
_PONDER_NODES = 1_500_000  # pruning a larger tree would eat into the next turn
_VISITS_PER_THREAD = 512  # in a smaller tree, the threads' virtual losses would crowd the search


class SearchPlayer(Player):
    def __init__(
        self, net: OpenedNet, budget: Budget, dead_draws: bool, settings: PlaySettings
    ) -> None:
        super().__init__()
        self.net, self.budget, self._dead_draws = net, budget, dead_draws
        self.search = timed_search(net.backend, dead_draws, settings)
        with compiling_with_help(warm_solver):  # load the kernels now, and not on a clock
            self.search.think(Position(net.rules), Budget(effort=1))
            warm_solver()
        self.search.forget()

    def use_threads(self, count: int | None) -> None:
        """Search on `count` threads. None means one per core for a compiled net, and else one."""
        is_compiled = isinstance(self.net.backend, CompiledBackend)
        if (count := count or (usable_cpus() if is_compiled else 1)) == 1:
            return
        if not is_compiled:
            raise InputError(f"threads={count} needs the checkpoint of a compiled net, on the CPU")
        self.search.simulate = _on_threads(self.net.backend, count)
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
        return int(self._rng.choice(self.near_equal_moves()))

    def near_equal_moves(self) -> Array:
        """Return the moves that the last search found nearly as good as its best."""
        moves = self.search.tree.nodes[self.search.ranked_children()]
        is_near = moves["value"] <= moves["value"][0] + _NEAR_VALUE
        is_near &= moves["visits"] >= _NEAR_VISIT_SHARE * moves["visits"][0]
        return moves["move"][is_near]


class RulePlayer(Player):
    """A player that searches as self-play does: by a root rule, in a new tree, with no solver."""

    def __init__(self, backend: Backend, config: SearchConfig, dead_draws: bool) -> None:
        super().__init__()
        self._channel, self._dead_draws = backend.channel(1), dead_draws
        self._search = BatchedSearch(config, 1, self._rng)

    def _move(self, position: Position, seconds: float | None) -> int:
        self._search.rng = self._rng
        is_dead = self._dead_draws and position.is_dead_draw  # its caller may play on
        states = states_of(position, dead_draws=self._dead_draws and not is_dead)
        return int(self._search.run(states, self._channel).moves[0])


class PolicyPlayer(Player):
    """A player that samples the raw policy, with no search. Temperature 0 takes the top move."""

    def __init__(self, backend: Backend, temperature: float) -> None:
        super().__init__()
        self._channel, self._temperature = backend.channel(1), temperature

    def opinion(self, position: Position) -> tuple[Array, Array]:
        """Return each legal move's log prior, and the mover's win, draw and loss chances."""
        logits, wdl = self._channel(encode_all(states_of(position)))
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


def timed_search(backend: Backend, dead_draws: bool, settings: PlaySettings) -> TimedSearch:
    search = TimedSearch(fastest_simulator(backend), backend.channel(1), dead_draws, settings)
    if isinstance(backend, CompiledBackend):
        # Most of a small batch's cost is fixed, which outweighs the harm of virtual loss.
        search.timed_leaves = MOST_LEAVES
    return search


def fastest_simulator(backend: Backend) -> Simulate:
    """Return the fastest simulator: for a compiled net, one loop with no Python in it."""
    if not isinstance(backend, CompiledBackend):
        return simulator(backend.channel(MOST_LEAVES))
    work, out = backend.workspace(), empty_prediction(MOST_LEAVES)
    return lambda tree, last_visit: _simulate(tree, last_visit, work, out)


def _on_threads(backend: Backend, threads: int) -> Simulate:
    """Return a simulator that grows one tree with compiled simulators on several threads."""
    simulators = [fastest_simulator(backend) for _ in range(threads)]
    pool, batches = ThreadPoolExecutor(len(simulators)), [new_batch() for _ in simulators]

    def simulate(tree: Tree, last_visit: int) -> bool:
        count = min(int(tree.nodes["visits"][0]) // _VISITS_PER_THREAD, len(simulators))
        if count < 2:
            return simulators[0](tree, min(last_visit, 2 * _VISITS_PER_THREAD))
        started = [
            pool.submit(own, tree._replace(**batch), last_visit)
            for own, batch in zip(simulators[:count], batches, strict=False)
        ]
        return all([thread.result() for thread in started])  # noqa: C419 (each must end)

    return simulate


@kernel
def _simulate(tree: Tree, last_visit: int, work: Workspace, out: Prediction) -> bool:
    waiting = 0
    while True:
        acquire(tree.lock)
        is_finite = absorb(tree, waiting, out.logits, out.wdl)
        goes_on = is_finite and tree.nodes[0].proof == UNPROVEN
        waiting = gather(tree, last_visit) if goes_on else 0
        release(tree.lock)
        if waiting == 0:
            return is_finite
        predict(work, tree.batch[:waiting], out)
