"""The replay role: recent positions in fixed memory, with some games held out."""

from typing import NamedTuple

import numpy as np

from uttt_zero.arrays import Array
from uttt_zero.settings import Rules
from uttt_zero.training.config import ReplayConfig
from uttt_zero.training.games import Games
from uttt_zero.training.samples import ROW, Batch, draw_batch, unpack


class Lesson(NamedTuple):
    train: Batch
    held_out: Batch | None  # None until a held-out game has come
    window: int


class Ring:
    """The newest `capacity` rows."""

    def __init__(self, capacity: int) -> None:
        self._rows = np.empty(capacity, ROW)
        self.added = 0

    def add(self, rows: Array) -> None:
        capacity = len(self._rows)
        self.added += len(rows)
        kept = rows[-capacity:]
        start = (self.added - len(kept)) % capacity
        before_wrap = min(len(kept), capacity - start)
        self._rows[start : start + before_wrap] = kept[:before_wrap]
        self._rows[: len(kept) - before_wrap] = kept[before_wrap:]

    def sample(self, count: int, window: int, rng: np.random.Generator) -> Batch:
        """From the newest `window` rows."""
        ages = rng.integers(min(max(1, window), self.added, len(self._rows)), size=count)
        return draw_batch(self._rows, (self.added - 1 - ages) % len(self._rows), rng)


class Replay:
    def __init__(self, config: ReplayConfig, rules: Rules, seed: int) -> None:
        self._config, self._rules = config, rules
        self._rng = np.random.default_rng([seed, 2])
        self._train = Ring(config.capacity)
        self._held_out = Ring(max(1, config.capacity // (config.hold_out_every - 1)))
        self._games = 0

    @property
    def window(self) -> int:
        """How many of the newest positions are sampled. It grows with the run."""
        config, added = self._config, self._train.added
        return min(max(config.min_window, int(config.window_share * added)), added, config.capacity)

    def add(self, games: Games) -> int:
        """Store games. Returns how many positions the learner has been given in all."""
        rows = unpack(games, self._rules, self._config.td_lambda)
        # Whole games are held out, because the positions of one game give each other away.
        numbers = self._games + 1 + np.arange(games.size)
        is_held_out = numbers % self._config.hold_out_every == 0
        row_is_held_out = np.repeat(is_held_out, games.lengths)[games.is_target]
        self._train.add(rows.compress(~row_is_held_out))
        self._held_out.add(rows.compress(row_is_held_out))
        self._games += games.size
        return self._train.added

    def sample(self, count: int, held_out_count: int) -> Lesson:
        train = self._train.sample(count, self.window, self._rng)
        held_out = None
        if self._held_out.added:
            window = self.window * self._held_out.added // self._train.added
            held_out = self._held_out.sample(held_out_count, window, self._rng)
        return Lesson(train, held_out, self.window)
