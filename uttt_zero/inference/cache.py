"""An inference cache. A third of self-play's positions have been seen shortly before."""

import numpy as np

from uttt_zero.base.arrays import Array, Prediction, Record, aligned_zeros
from uttt_zero.base.kernels.intrinsics import get, prefetch, put
from uttt_zero.base.kernels.jit import inline, kernel
from uttt_zero.game.encoding import code_key, playable_boards
from uttt_zero.game.rules import COUNT, MOVES, NTH_BIT
from uttt_zero.inference.backend import Channel, empty_prediction

# An entry is one cache line, with one board's logits. A free move takes several entries, with
# consecutive keys.
ENTRY = np.dtype(
    {"names": ["key", "wdl", "logits"], "formats": ["u8", "3f4", "9f4"], "itemsize": 64}, align=True
)
ENTRIES_PER_POSITION = 512  # for each position of a batch


def cache_bytes(capacity: int) -> int:
    """Return the size of the cache for batches of this many positions: a power of two."""
    return ENTRY.itemsize << (ENTRIES_PER_POSITION * capacity - 1).bit_length()


class CachedChannel(Channel):
    def __init__(self, channel: Channel, capacity: int) -> None:
        self._channel = channel
        self._entries = aligned_zeros((cache_bytes(capacity),), np.uint8).view(ENTRY)
        self._keys, self._missed = np.empty(capacity, np.uint64), np.empty(capacity, np.int64)
        self._out = empty_prediction(capacity)
        self._salt = 1 << 32

    def forget(self) -> None:
        """Invalidate the cache after the weights change, by giving every position another key."""
        self._salt += 1 << 32

    def submit(self, positions: Array) -> None:
        entries, keys, self._count = self._entries, self._keys, len(positions)
        if count := _recall(entries, self._salt, positions, keys, self._missed, self._out):
            missed = self._missed[:count]
            answers = self._channel(positions.take(missed, axis=0))
            _remember(entries, positions, keys, missed, answers, self._out)

    def result(self) -> Prediction:
        return self._out.first(self._count)


@kernel
def _recall(
    entries: Array, salt: int, positions: Array, keys: Array, missed: Array, out: Prediction
) -> int:
    """Fill in the cached rows of `out`. List the other rows in `missed`, and return their count."""
    for row in range(len(positions)):
        keys[row] = code_key(positions[row], np.uint64(salt))
        prefetch(entries, np.int64(keys[row] & np.uint64(len(entries) - 1)))
    count = 0
    for row in range(len(positions)):
        boards = playable_boards(positions[row])
        for i in range(COUNT[boards]):
            key = keys[row] + np.uint64(i)
            if _entry(entries, key).key != key:
                missed[count] = row
                count += 1
                break
            _read(_entry(entries, key), row, NTH_BIT[boards, i], out)
    return count


@kernel
def _remember(
    entries: Array, positions: Array, keys: Array, missed: Array, new: Prediction, out: Prediction
) -> None:
    for answer, row in enumerate(missed):
        boards = playable_boards(positions[row])
        for i in range(COUNT[boards]):
            key, board = keys[row] + np.uint64(i), NTH_BIT[boards, i]
            entry = _entry(entries, key)
            entry.key = key
            for cell in range(9):
                entry.logits[cell] = get(new.logits, MOVES * answer + 9 * board + cell)
            for outcome in range(3):
                entry.wdl[outcome] = get(new.wdl, 3 * answer + outcome)
            _read(entry, row, board, out)


@inline
def _entry(entries: Array, key: np.uint64) -> Record:
    return entries[key & np.uint64(len(entries) - 1)]


@inline
def _read(entry: Record, row: int, board: int, out: Prediction) -> None:
    for cell in range(9):
        put(out.logits, MOVES * row + 9 * board + cell, entry.logits[cell])
    for outcome in range(3):
        put(out.wdl, 3 * row + outcome, entry.wdl[outcome])
