"""The replay role: recent positions in fixed memory, with some games held out."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from uttt_zero.base.arrays import Array
from uttt_zero.base.settings import Rules
from uttt_zero.training.config import ReplayConfig
from uttt_zero.training.replay.games import Games
from uttt_zero.training.replay.labelled import Labelled
from uttt_zero.training.replay.samplers import Sampler, sampler
from uttt_zero.training.replay.samples import ROW, Batch, at_temperature, draw_batch, target_rows
from uttt_zero.training.replay.value_targets import value_target

_STALE_SHARE = 1 / 32  # the sampler's weights are recomputed once this share of the window is new


class Batches(NamedTuple):
    train: Batch  # several steps' worth
    held_out: Batch | None  # None until a held-out game has come
    window: int


class Passes(NamedTuple):
    """A place in a run of shuffled passes over the buffer's first rows."""

    rows: int
    seed: int
    drawn: int  # the samples of all the passes so far


class Ring:
    """A ring buffer that holds the newest `capacity` rows."""

    def __init__(self, capacity: int, weights_of: Sampler | None = None) -> None:
        self._rows, self._weights_of = np.empty(capacity, ROW), weights_of
        self.added = self._weighed_at = self._drawn_since = 0
        # These are the cumulative weights of the rows before `_weighed_at`, from zero.
        self._summed_weights = np.zeros(1)

    def add(self, rows: Array) -> None:
        capacity = len(self._rows)
        self.added += len(rows)
        kept = rows[-capacity:]
        start = (self.added - len(kept)) % capacity
        before_wrap = min(len(kept), capacity - start)
        self._rows[start : start + before_wrap] = kept[:before_wrap]
        self._rows[: len(kept) - before_wrap] = kept[before_wrap:]

    def sample(self, count: int, window: int, rng: np.random.Generator) -> Batch:
        """Draw from the newest `window` rows."""
        size = min(max(1, window), self.added, len(self._rows))
        if self._weights_of is None:
            numbers = self.added - 1 - rng.integers(size, size=count)
        else:
            numbers = self._by_weight(self._weights_of, count, size, rng)
        return self.batch(numbers, rng)

    def batch(self, numbers: Array, rng: np.random.Generator) -> Batch:
        return draw_batch(self._rows, numbers % len(self._rows), rng)

    def _by_weight(
        self, weights_of: Sampler, count: int, size: int, rng: np.random.Generator
    ) -> Array:
        # The oldest rows that were weighed have left the window, and may have been overwritten.
        sums, new = self._summed_weights, self.added - self._weighed_at
        sums = sums[-1 - min(max(0, size - new), len(sums) - 1) :]
        is_stale = new > _STALE_SHARE * size or (new and self._drawn_since > size)
        if is_stale or sums[0] == sums[-1]:
            sums = self._summed_weights = np.append(0, weights_of(self._newest(size)).cumsum())
            self._weighed_at, self._drawn_since = self.added, 0
        self._drawn_since += count
        targets = sums[0] + (sums[-1] - sums[0]) * np.sort(rng.random(count))
        places = sums[:-1].searchsorted(targets, "right")
        return self._weighed_at - len(sums) + rng.permutation(places)

    def _newest(self, count: int) -> Array:
        end = (self.added - 1) % len(self._rows) + 1
        if count <= end:
            return self._rows[end - count : end]
        whole = self._rows.view(f"V{ROW.itemsize}")  # NumPy copies raw bytes far faster
        return np.concatenate([whole[end - count :], whole[:end]]).view(ROW)


def window_size(config: ReplayConfig, learnable: int) -> int:
    """Return how many of the newest positions are sampled. The window grows with the run."""
    grown = max(config.min_window, int(config.window_share * learnable))
    return min(grown, learnable, config.capacity)


def held_out_rows(games: Games | Labelled, first: int, config: ReplayConfig) -> Array:
    """Return whether each target position is held out, for games numbered from `first`.

    A game is held out whole, with all its restarts, because their positions give each other away.
    """
    if isinstance(games, Labelled):
        return (first + 1 + np.arange(games.size)) % config.hold_out_every == 0
    lots = np.where(games.families, games.families, first + 1 + np.arange(games.size))
    is_held_out = lots % config.hold_out_every == 0
    return np.repeat(is_held_out, games.lengths)[games.is_target]


class Replay:
    def __init__(self, config: ReplayConfig, rules: Rules, seed: int | list[int]) -> None:
        self._config, self._rules = config, rules
        self._rng = np.random.default_rng(seed)
        self._train = Ring(config.capacity, sampler(config))
        self._values = value_target(config)
        self._held_out = Ring(max(1, config.capacity // (config.hold_out_every - 1)))

    def add(self, games: Games | Labelled, first: int = 0) -> None:
        if isinstance(games, Labelled):
            rows = games.rows.copy()
            rows["policy"] = at_temperature(rows["policy"], self._config.policy_temperature)
        else:
            rows = target_rows(games, self._rules, self._config, self._values)
        is_held_out = held_out_rows(games, first, self._config)
        self._train.add(rows.compress(~is_held_out))
        self._held_out.add(rows.compress(is_held_out))

    def sample(
        self, count: int, held_out_count: int, window: int, passes: Passes | None = None
    ) -> Batches:
        if passes and self._config.sampler == "window":
            train = self._train.batch(_in_turn(passes, count), self._rng)
        else:
            train = self._train.sample(count, window, self._rng)
        held_out = None
        if self._held_out.added and held_out_count:
            its_window = window * self._held_out.added // self._train.added
            held_out = self._held_out.sample(held_out_count, its_window, self._rng)
        return Batches(train, held_out, window)

    def deal(
        self, counts: list[int], held_out_count: int, window: int, passes: Passes | None
    ) -> list[Batches]:
        """Return samples for each of the learner's workers. Only the first gets held-out ones."""
        dealt = []
        for worker, count in enumerate(counts):
            dealt.append(self.sample(count, held_out_count * (worker == 0), window, passes))
            passes = passes and passes._replace(drawn=passes.drawn + count)
        return dealt


def _in_turn(passes: Passes, count: int) -> Array:
    """Return the numbers of the next rows. A pass's order depends only on its seed and number."""
    number, start = divmod(passes.drawn, passes.rows)
    last = (passes.drawn + count - 1) // passes.rows
    orders = [_order(passes.rows, passes.seed, one) for one in range(number, last + 1)]
    return np.concatenate([orders[0][start : start + count], *orders[1:]])[:count]


@lru_cache(maxsize=2)
def _order(rows: int, seed: int, number: int) -> Array:
    return np.random.default_rng([seed, 4, number]).permutation(rows)
