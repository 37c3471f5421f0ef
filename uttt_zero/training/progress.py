"""A run's counters, which last across restarts, and how far they are through its budget."""

import time
from dataclasses import dataclass, field
from typing import get_args

from uttt_zero.training.config import TrainConfig
from uttt_zero.training.games import Games
from uttt_zero.training.replay import held_out_rows
from uttt_zero.training.runtime import Job


@dataclass
class Counters:
    seconds: float = 0.0
    games: int = 0
    positions: int = 0  # that have training targets
    learnable: int = 0  # those of them that are not held out
    simulations: int = 0  # of self-play
    samples_earned: float = 0.0
    samples: int = 0
    steps: int = 0

    gates: int = 0
    promotions: int = 0
    step_gated: int = 0
    # In simulations: what gates may still spend, and ratings likewise.
    gate_allowance: float = 0.0
    rating_allowance: float = 0.0

    # An offline run's first games are this many of another run's, from this number on.
    borrowed_games: int = 0
    borrowed_from: int = 0
    # A release that never pruned wrote the games and steps below these, so they stay.
    prune_games_from: int = 0
    prune_steps_from: int = 0

    cpu_seconds: dict[Job, float] = field(default_factory=lambda: dict.fromkeys(get_args(Job), 0.0))
    restarts: dict[Job, int] = field(default_factory=lambda: dict.fromkeys(get_args(Job), 0))

    def add_games(self, games: Games, config: TrainConfig) -> None:
        is_held_out = held_out_rows(games, self.games, config.replay)
        learnable = len(is_held_out) - int(is_held_out.sum())
        self.games += games.size
        self.positions += len(is_held_out)
        self.learnable += learnable
        self.samples_earned += learnable * config.learner.reuse

    def earn_evaluation(self, simulations: float) -> None:
        self.gate_allowance += simulations
        self.rating_allowance += simulations

    def time_shares(self) -> dict[Job, float]:
        """Each role's part of the roles' CPU time."""
        total = sum(self.cpu_seconds.values())
        return {job: spent / total for job, spent in self.cpu_seconds.items()} if total else {}


class Progress:
    def __init__(self, config: TrainConfig, counters: Counters) -> None:
        self.counters = counters
        self.limits = dict(config.budget)
        if config.offline.is_all:
            self.limits["games"] = min(counters.borrowed_games, config.budget.games or 2**63)
        self._zero: float | None = None

    @property
    def is_started(self) -> bool:
        return self._zero is not None

    def start(self) -> None:
        self._zero = time.monotonic() - self.counters.seconds

    def tick(self) -> None:
        if self._zero is not None:
            self.counters.seconds = time.monotonic() - self._zero

    def shares(self) -> dict[str, float]:
        """The part that is spent of each limit that is set."""
        counters = self.counters
        spent = {
            "minutes": counters.seconds / 60,
            "cpu_minutes": sum(counters.cpu_seconds.values()) / 60,
            "games": counters.games,
            "steps": counters.steps,
        }
        return {unit: spent[unit] / limit for unit, limit in self.limits.items() if limit}

    @property
    def share(self) -> float:
        """From 0 to 1, by the limit that is nearest."""
        return min(1.0, max(self.shares().values()))
