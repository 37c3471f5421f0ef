"""What one driver and one buffer can take: `python experiments/throughput.py`. Needs 5 GB."""

import contextlib
import io
import json
import tempfile
from functools import partial
from typing import Any
from unittest import mock

import numpy as np
import psutil

from uttt_zero.bench.timing import Workload, measure
from uttt_zero.cli.compose import compose_jobs
from uttt_zero.cli.main import run
from uttt_zero.files import find_checkpoint
from uttt_zero.model.checkpoint import Checkpoint
from uttt_zero.model.devices import use_threads
from uttt_zero.training.config import TrainConfig
from uttt_zero.training.games import Games
from uttt_zero.training.learning import STEPS_PER_CALL
from uttt_zero.training.plan import Plan
from uttt_zero.training.replay import Replay, Ring
from uttt_zero.training.samples import ROW, unpack
from uttt_zero.training.selfplay import Played, SelfPlay

CAPACITIES = (3_000_000, 30_000_000)
# What a core of self-play sends in one call, and about what a GPU would.
GAMES_PER_CALL = (64, 2048)


class CannedActor:
    """Answers at once, always with the same games."""

    def __init__(self, games: Games, *_: Any) -> None:
        self._games = games

    def play(self, *_: Any) -> Played:
        return Played(self._games, simulations=0)


def config_of(*overrides: str) -> TrainConfig:
    return compose_jobs("train", overrides, multirun=False)[0].typed(TrainConfig)


def real_games(count: int) -> Games:
    net = Checkpoint.load(find_checkpoint("net-small"))
    selfplay = SelfPlay(config_of(), Plan("cpu", 1, 1, 1, 256, 1), 0, net)
    games = Games.none()
    while games.size < count:
        games = Games.join([games, selfplay.play(1).games])
    return games.first(count)


def time_parts(games: Games) -> None:
    config, rng = config_of(), np.random.default_rng(0)
    lesson_size, rows = STEPS_PER_CALL * 1024, unpack(games, "standard", 0.75)
    replay = Replay(config.replay, "standard", 0)
    replay.add(games)

    def add() -> int:
        replay.add(games)
        return games.size

    def sample(ring: Ring) -> int:
        return len(ring.sample(lesson_size, ring.added, rng).positions)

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
        mock.patch("uttt_zero.training.playing.SelfPlay", partial(CannedActor, games)),
        contextlib.redirect_stdout(io.StringIO()) as output,
    ):
        settings = ["device=cpu", "gate.enabled=false", "budget.minutes=0.4", "format=json"]
        run(["train", *idle, *settings, f"run.dir={folder}"])
    status = json.loads(output.getvalue())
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
