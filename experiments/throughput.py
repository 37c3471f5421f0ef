"""What one driver and one buffer can take: `python experiments/throughput.py`. Needs 5 GB."""

import tempfile
from functools import partial
from typing import Any, cast
from unittest import mock

import numpy as np
import psutil

from uttt_zero.base.config.compose import compose_job
from uttt_zero.base.files import find_checkpoint
from uttt_zero.bench.workloads import Workload, measure
from uttt_zero.inference.devices import use_threads
from uttt_zero.model.checkpoint import Checkpoint
from uttt_zero.runtime.launch import launch
from uttt_zero.training.config import TrainConfig
from uttt_zero.training.driver.learner_calls import STEPS_PER_CALL
from uttt_zero.training.plan import Plan
from uttt_zero.training.replay import ROW, Games, Replay, target_rows
from uttt_zero.training.replay.buffer import Ring
from uttt_zero.training.selfplay import NewGames, SelfPlay
from uttt_zero.training.store.request import run_request
from uttt_zero.training.store.status import read_status

CAPACITIES = (3_000_000, 30_000_000)
# What a core of self-play sends in one call, and about what a GPU would.
GAMES_PER_CALL = (64, 2048)


def canned_actor(games: Games) -> type:
    class Canned:
        """Answers at once, always with the same games."""

        def __init__(self, *_: Any) -> None:
            pass

        def play(self, *_: Any) -> NewGames:
            return NewGames(games, simulations=0)

    return Canned


def config_of(*overrides: str) -> TrainConfig:
    return compose_job("train", overrides).typed(TrainConfig)


def real_games(count: int) -> Games:
    net = Checkpoint.load(find_checkpoint("net-small"))
    selfplay = SelfPlay(config_of(), Plan("cpu", games=256), 0, net)
    games = Games.none()
    while games.size < count:
        games = Games.join([games, cast(Games, selfplay.play(1).games)])
    return games.first(count)


def time_parts(games: Games) -> None:
    config, rng = config_of(), np.random.default_rng(0)
    batch_size, rows = STEPS_PER_CALL * 1024, target_rows(games, "standard", config.replay)
    replay = Replay(config.replay, "standard", 0)
    replay.add(games)

    def add() -> int:
        replay.add(games)
        return games.size

    def sample(ring: Ring) -> int:
        return len(ring.sample(batch_size, ring.added, rng).positions)

    suite = {"buffer: add": Workload("games", add)}
    for capacity in CAPACITIES:
        before, ring = psutil.Process().memory_info().rss, Ring(capacity)
        while ring.added < capacity:
            ring.add(rows)
        each = (psutil.Process().memory_info().rss - before) / capacity
        name = f"buffer: sample from {capacity:,} ({each:.0f} bytes each; a row is {ROW.itemsize})"
        suite[name] = Workload("samples", partial(sample, ring))
    for name, rate in measure(suite, seconds=3).items():
        print(f"{name}: {rate:,.0f} {suite[name].unit} a second")


def time_driver(games: Games) -> None:
    """A real run under Ray, files and all, with canned games and a learner that hardly works."""
    idle = ["learner.reuse=0.001", "rating.count=1", "rating.games=2", "rating.anchor_games=2"]
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch("uttt_zero.training.driver.selfplay_calls.SelfPlay", canned_actor(games)),
    ):
        keys = ["device=cpu", "gate.enabled=false", "budget.minutes=0.4", f"run.dir={folder}"]
        launch(request := run_request(compose_job("train", [*idle, *keys])))
        status = read_status(request.folder)
    rate = status["games"] / status["seconds"]
    print(f"whole pipe, {games.size} games a call: {rate:,.0f} games a second")


def main() -> None:
    use_threads(1)
    games = real_games(max(GAMES_PER_CALL))
    print(f"{games.is_target.sum() / games.size:.0f} positions a game")
    time_parts(games)
    for count in GAMES_PER_CALL:
        time_driver(games.first(count))


if __name__ == "__main__":
    main()
