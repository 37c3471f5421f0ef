"""Our side of the benchmark: each part alone, then self-play and the learner as a run uses them."""

from itertools import cycle

import numpy as np

from uttt_zero.base.arrays import Array
from uttt_zero.bench.timing import Workload
from uttt_zero.game.encoding import encode_all
from uttt_zero.game.perft import perft
from uttt_zero.game.position import Position
from uttt_zero.game.random_play import Openings
from uttt_zero.inference.backend import Backend, empty_prediction
from uttt_zero.inference.cpu.spectral.backend import SpectralBackend
from uttt_zero.inference.devices import create_backend
from uttt_zero.inference.opening import spectral_is_quicker
from uttt_zero.model.checkpoint import Checkpoint
from uttt_zero.model.net import Net
from uttt_zero.model.pattern import PatternNet
from uttt_zero.players.fused_search import fastest_simulator
from uttt_zero.players.uct import UctPlayer
from uttt_zero.search.batched import BatchedSearch
from uttt_zero.search.budget import Budget
from uttt_zero.search.config import SearchConfig
from uttt_zero.search.play_settings import PLAYING
from uttt_zero.search.timed import TimedSearch
from uttt_zero.training.config import TrainConfig
from uttt_zero.training.driver.learner_calls import STEPS_PER_CALL
from uttt_zero.training.learner import Learner, LearnerState
from uttt_zero.training.plan import Plan
from uttt_zero.training.replay import Replay
from uttt_zero.training.selfplay import SelfPlay

ROLLOUTS = 1000
SINGLE_TREE_SIMULATIONS = 20_000
MIDDLE_GAME_END = 35


def rules() -> Workload:
    return Workload("positions", lambda: perft(5))


def rollout_search(positions: Openings) -> Workload:
    player = UctPlayer(Budget(ROLLOUTS), dead_draws=False)
    upcoming = cycle(range(len(positions.states)))

    def run() -> int:
        before, index = player.simulations, next(upcoming)
        player.choose(positions.states[index : index + 1])
        return player.simulations - before

    return Workload("simulations", run)


def tree(config: SearchConfig, states: Array) -> Workload:
    """With the same free evaluator that OpenSpiel gets: even priors and an even value."""
    search = BatchedSearch(config, len(states), np.random.default_rng(0))
    even = empty_prediction(len(states))
    even.wdl.fill(1 / 3)

    def run() -> int:
        return int(search.run(states, lambda batch: even.first(len(batch))).simulations.sum())

    return Workload("simulations", run)


def middle_games(positions: Openings) -> list[Position]:
    games = zip(positions.histories, positions.states["ply"], strict=True)
    return [Position().play(*moves[:ply]) for moves, ply in games if ply < MIDDLE_GAME_END]


def single_tree(net: Net, positions: Openings) -> Workload:
    """A fresh tree for each position, as large as a move of 100 ms makes it. Solver time counts."""
    weights = {name: weight.numpy() for name, weight in net.state_dict().items()}
    is_suited = type(net) is PatternNet and spectral_is_quicker(net.sizes, weights, exact=False)
    backends = create_backend(net, "cpu"), SpectralBackend(net) if is_suited else None
    search = TimedSearch(fastest_simulator(*backends), False, PLAYING["standard"])
    upcoming = cycle(middle_games(positions))

    def run() -> int:
        search.forget()
        return search.think(next(upcoming), Budget(SINGLE_TREE_SIMULATIONS))

    return Workload("simulations", run)


def inference(backend: Backend, states: Array, batch: int) -> Workload:
    lane, codes = backend.lane(batch), encode_all(states)
    upcoming = cycle(range(0, len(codes) - batch + 1, batch))

    def run() -> int:
        start = next(upcoming)
        lane(codes[start : start + batch])
        return batch

    return Workload("positions", run)


def selfplay_and_learner(
    config: TrainConfig, plan: Plan, net: Checkpoint
) -> tuple[Workload, Workload]:
    """Self-play first runs until its games are at every stage, and the learner gets those games."""
    selfplay = SelfPlay(config, plan, 0, net)
    replay = Replay(config.replay, config.rules, config.seed)
    finished = 0
    while finished < plan.games_in_play:
        games = selfplay.play(0).games
        replay.add(games, finished)
        finished += games.size
    learner = Learner(config.learner, plan.device, LearnerState(net))
    size = config.learner.batch_size
    batches = replay.sample(STEPS_PER_CALL * size, size // 2, config.replay.capacity)

    def learn() -> int:
        learner.train(batches, progress=1.0)
        return STEPS_PER_CALL * size

    playing = Workload("simulations", lambda: selfplay.play(0.2).simulations)
    return playing, Workload("samples", learn)
