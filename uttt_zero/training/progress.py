"""A run's counters, and how far they are through its budget."""

import time
from collections import defaultdict
from dataclasses import dataclass, field

from uttt_zero.training.config import BudgetConfig


@dataclass
class Progress:
    budget: BudgetConfig
    games: int = 0
    positions: int = 0  # that have training targets, held-out ones included
    steps: int = 0
    simulations: int = 0  # of self-play
    cpu_seconds: defaultdict[str, float] = field(
        default_factory=lambda: defaultdict(float)
    )  # by job
    _started: float | None = None

    def start(self) -> None:
        self._started = time.monotonic()

    @property
    def seconds(self) -> float:
        return 0.0 if self._started is None else time.monotonic() - self._started

    def shares(self) -> dict[str, float]:
        """The part that is spent of each limit that is set."""
        spent = {"minutes": self.seconds / 60, "games": self.games, "steps": self.steps}
        return {unit: spent[unit] / limit for unit, limit in self.budget if limit is not None}

    @property
    def share(self) -> float:
        """From 0 to 1, by the limit that is nearest."""
        return min(1.0, max(self.shares().values()))
