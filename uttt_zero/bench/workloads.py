"""What the benchmark times: each part alone, the roles as a run uses them, and the yardsticks."""

import statistics
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import cycle, islice
from typing import Any, NamedTuple

import numpy as np
import torch
from numba import types

from uttt_zero.arena.openings import SUITE, read_openings
from uttt_zero.arena.referee import Fixture, Referee, final_result
from uttt_zero.base.arrays import Array, aligned_zeros
from uttt_zero.base.kernels.intrinsics import ARRAY, operation
from uttt_zero.base.kernels.jit import kernel
from uttt_zero.compiler.front.tracing import Trace
from uttt_zero.compiler.native import LANES
from uttt_zero.game.encoding import encode_all
from uttt_zero.game.position import Position
from uttt_zero.game.random_play import Openings
from uttt_zero.inference.backend import Backend
from uttt_zero.inference.loading import OpenedNet
from uttt_zero.measuring.labelling import Labeller
from uttt_zero.model.checkpoint import Checkpoint
from uttt_zero.players.classical import UctPlayer
from uttt_zero.players.net import PolicyPlayer, RulePlayer, SearchPlayer
from uttt_zero.players.openspiel import GAME, UCT_C, import_pyspiel, rollout_bot, state_after
from uttt_zero.players.player import Player
from uttt_zero.players.spec import Conditions
from uttt_zero.players.thinker import Thinker
from uttt_zero.records.labels import label_lines
from uttt_zero.search.batched import BatchedSearch, even_prediction
from uttt_zero.search.config import SearchConfig
from uttt_zero.search.play_settings import PLAYING, Budget
from uttt_zero.training.config import TrainConfig
from uttt_zero.training.driver.learner_calls import STEPS_PER_CALL
from uttt_zero.training.learner import Learner, LearnerState
from uttt_zero.training.plan import Plan
from uttt_zero.training.replay import Replay
from uttt_zero.training.selfplay import SelfPlay

ROUNDS = 5
ROLLOUTS = 1000
SINGLE_TREE_SIMULATIONS = 20_000
MIDDLE_GAME_END = 35
_CEILING_ROUNDS = 100_000
_SUMS = 12  # independent vector accumulators, enough to hide each multiply-add's latency
ROLLOUT_MCTS = "OpenSpiel: C++ rollout MCTS"
PYTHON_PUCT = "OpenSpiel: Python PUCT, free evaluator"


class Workload(NamedTuple):
    unit: str
    run: Callable[[], int]  # does a little work, and returns how many units it was


def measure(workloads: Mapping[str, Workload], seconds: float) -> dict[str, float]:
    """Return each workload's units per second, as the median of several rounds.

    Each round runs every workload in turn, so a machine whose speed drifts slows all of them alike.
    """
    for workload in workloads.values():
        workload.run()
    rates: dict[str, list[float]] = {name: [] for name in workloads}
    for _ in range(ROUNDS):
        for name, workload in workloads.items():
            start, units = time.perf_counter(), 0
            while (elapsed := time.perf_counter() - start) < seconds / ROUNDS or not units:
                units += workload.run()
            rates[name].append(units / elapsed)
    return {name: statistics.median(values) for name, values in rates.items()}


def rollout_search(positions: Openings) -> Workload:
    player = UctPlayer(Budget(ROLLOUTS), dead_draws=False)
    upcoming = cycle(range(len(positions.states)))

    def run() -> int:
        before, index = player.simulations, next(upcoming)
        player.choose(positions.states[index : index + 1])
        return player.simulations - before

    return Workload("simulations", run)


def tree(config: SearchConfig, states: Array, heads: Mapping[str, int]) -> Workload:
    """Return a tree search workload with OpenSpiel's free evaluator: uniform priors, even value."""
    search = BatchedSearch(config, len(states), np.random.default_rng(0), heads)
    even = even_prediction(states, heads)

    def run() -> int:
        return int(search.run(states, lambda batch: even.first(len(batch))).simulations.sum())

    return Workload("simulations", run)


def middle_games(positions: Openings) -> list[Position]:
    early = (moves for moves in positions.move_lists() if len(moves) < MIDDLE_GAME_END)
    return [Position().play(*moves) for moves in early]


def single_tree(backend: Backend, positions: Openings) -> Workload:
    """Return a workload that searches each position in a fresh tree, solver time included.

    Each tree is about as large as a move of 100 ms makes it.
    """
    thinker = Thinker(backend, Budget(SINGLE_TREE_SIMULATIONS), False, PLAYING["standard"])
    upcoming = cycle(middle_games(positions))

    def run() -> int:
        thinker.forget()
        thinker.think([next(upcoming)])
        return thinker.simulations()

    return Workload("simulations", run)


def in_step(net: OpenedNet, positions: Openings) -> dict[str, Workload]:
    """Return the workloads of `arena` and `label`, which batch the net across their games."""
    conditions = Conditions(rules=net.rules, dead_draws=True, device="cpu")
    openings = cycle(read_openings(SUITE, net.rules).move_lists())
    everywhere = (Position(net.rules).play(*moves) for moves in positions.move_lists())
    upcoming = cycle([one for one in everywhere if not final_result(one, True)])

    def searching(count: int) -> SearchPlayer:
        return SearchPlayer(net, Budget(count), True, PLAYING[net.rules])

    def arena(make: Callable[[], Player]) -> Workload:
        referee = Referee(players := {"a": make(), "b": make()}, conditions)

        def run() -> int:
            before, pairs = sum(p.simulations for p in players.values()), players["a"].seats // 2
            referee.play([Fixture("a", "b", next(openings), seed) for seed in range(pairs)])
            return sum(player.simulations for player in players.values()) - before

        return Workload("simulations", run)

    def label(player: Player) -> Workload:
        labeller, thinker = Labeller(player, conditions), getattr(player, "thinker", None)

        def run() -> int:
            label_lines(
                labels := labeller.play((0, list(islice(upcoming, player.seats)))),
                {"player": "net"},
            )
            return sum(map(thinker.simulations, range(len(labels)))) if thinker else len(labels)

        return Workload("simulations" if thinker else "positions", run)

    gumbel = SearchConfig(root="gumbel", simulations=32)
    return {
        "arena: net@16": arena(lambda: searching(16)),
        "arena: net@200": arena(lambda: searching(200)),
        "arena: net@32:root=gumbel": arena(lambda: RulePlayer(net.backend, gumbel, True)),
        "label: net@200": label(searching(200)),
        "label: net@0": label(PolicyPlayer(net.backend, 0)),
    }


def inference(backend: Backend, states: Array, batch: int) -> Workload:
    channel, codes = backend.channel(batch), encode_all(states)
    upcoming = cycle(range(0, len(codes) - batch + 1, batch))

    def run() -> int:
        start = next(upcoming)
        channel(codes[start : start + batch])
        return batch

    return Workload("positions", run)


def selfplay_and_learner(
    config: TrainConfig, plan: Plan, net: Checkpoint, trace: Trace | None
) -> tuple[Workload, Workload]:
    """Return the self-play workload and the learner's workload.

    Self-play first warms up until its games are at every stage, and the learner trains on those.
    """
    selfplay = SelfPlay(config, plan, 0, net)
    replay = Replay(config.replay, config.rules, config.seed, recorded := config.selfplay.record)
    finished = 0
    while finished < plan.games_in_play:
        games = selfplay.play(0).games
        replay.add(games, finished)
        finished += games.size
    learner = Learner(
        config.learner, plan.device, LearnerState(net), trace=trace, recorded=recorded
    )
    size = config.learner.batch_size
    batches = replay.sample(STEPS_PER_CALL * size, size // 2, config.replay.capacity)

    @_flushing_denormals()
    def play() -> int:
        return selfplay.play(0.2).simulations

    @_flushing_denormals()
    def learn() -> int:
        learner.train(batches, progress=1.0)
        return STEPS_PER_CALL * size

    return Workload("simulations", play), Workload("samples", learn)


@contextmanager
def _flushing_denormals() -> Iterator[None]:
    """Do as a run's processes do. Players do not, so their workloads must pay for any denormals."""
    torch.set_flush_denormal(True)
    yield
    torch.set_flush_denormal(False)


def ceiling() -> Workload:
    """Return a workload that measures one core's peak float32 multiply-add rate, in registers."""
    values = aligned_zeros(((_SUMS + 1) * LANES // 2,), np.float32)
    return Workload("products", lambda: _add_floats(values))


@kernel
def _add_floats(values: Array) -> int:
    _loop(values, _CEILING_ROUNDS)
    return _CEILING_ROUNDS * _SUMS * LANES // 2


@operation(types.void, ARRAY, types.intp)
def _loop(builder: Any, values: Any, rounds: Any) -> None:
    from uttt_zero.compiler.back.llvm import LlvmMachine

    m = LlvmMachine(builder.module, LANES // 2)
    with m.function("ceiling", 2) as (start, count):
        places = [start + 4 * m.width * i for i in range(_SUMS + 1)]
        x, sums = m.load(places.pop()), [m.variable(m.load(place)) for place in places]
        with m.range(0, count):
            for total in sums:
                total.set(m.vector("madd", total.get(), x, x))
        for place, total in zip(places, sums, strict=True):
            m.store(place, total.get())
    builder.call(m.functions["ceiling"], [builder.ptrtoint(values, rounds.type), rounds])


class _FreeEvaluator:
    """An OpenSpiel evaluator that does no inference, so that only the tree search is timed."""

    _EVEN = np.zeros(2)

    def evaluate(self, state: Any) -> Any:
        return self._EVEN

    def prior(self, state: Any) -> list[tuple[int, float]]:
        actions = state.legal_actions()
        return [(action, 1 / len(actions)) for action in actions]


def openspiel(positions: Openings, simulations: int) -> dict[str, Workload]:
    game = import_pyspiel().load_game(GAME)
    from open_spiel.python.algorithms import mcts

    states = [state_after(game, moves[: end["ply"]]) for end, moves in zip(*positions, strict=True)]
    options = {"solve": False, "child_selection_fn": mcts.SearchNode.puct_value}
    rng = np.random.RandomState(0)
    puct_bot = mcts.MCTSBot(game, UCT_C, simulations, _FreeEvaluator(), random_state=rng, **options)

    def search(bot: Any) -> Workload:
        upcoming = cycle(states)
        return Workload("simulations", lambda: bot.mcts_search(next(upcoming)).explore_count)

    cpp_bot = rollout_bot(game, Budget(ROLLOUTS), 0)
    return {PYTHON_PUCT: search(puct_bot), ROLLOUT_MCTS: search(cpp_bot)}
