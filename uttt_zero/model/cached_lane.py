"""Remember a net's answers. A third of self-play's positions were in the last move's tree too."""

import numpy as np

from uttt_zero.arrays import Array, Prediction, Record
from uttt_zero.game.encoding import FORCED, code_key
from uttt_zero.game.rules import ANY_BOARD, MOVES
from uttt_zero.jit import inline, kernel
from uttt_zero.model.backend import Lane, empty_prediction
from uttt_zero.simd import prefetch

# It has room for one board's logits, so free moves are not remembered.
ENTRY = np.dtype(
    [("key", np.uint64), ("wdl", np.float32, (3,)), ("logits", np.float32, (9,))], align=True
)
ENTRIES_PER_POSITION = 128  # of a batch


class CachedLane(Lane):
    def __init__(self, lane: Lane, capacity: int) -> None:
        self._lane = lane
        self._table = np.zeros(1 << (ENTRIES_PER_POSITION * capacity - 1).bit_length(), ENTRY)
        self._keys, self._missed = np.empty(capacity, np.uint64), np.empty(capacity, np.int64)
        self._logits, self._wdl = empty_prediction(capacity)

    def forget(self) -> None:
        """For when the weights change."""
        self._table["key"] = 0

    def submit(self, positions: Array) -> None:
        table, keys, logits, wdl = self._table, self._keys, self._logits, self._wdl
        self._count = len(positions)
        missed = self._missed[: _recall(table, positions, keys, self._missed, logits, wdl)]
        if len(missed):
            answers = self._lane(positions.take(missed, axis=0))
            _remember(table, positions, keys, missed, *answers, logits, wdl)

    def result(self) -> Prediction:
        return self._logits[: self._count], self._wdl[: self._count]


@kernel
def _recall(
    table: Array, positions: Array, keys: Array, missed: Array, logits: Array, wdl: Array
) -> int:
    """Fill in the rows that are known. Returns how many others there are, listed in `missed`."""
    for row in range(len(positions)):
        keys[row] = code_key(positions[row], np.uint64(1 << 32))
        prefetch(table, np.int64(keys[row] & np.uint64(len(table) - 1)))
    count = 0
    for row in range(len(positions)):
        entry = _entry(table, keys[row])
        if entry.key == keys[row]:
            _read(entry, 9 * positions[row, FORCED], logits[row], wdl[row])
        else:
            missed[count] = row
            count += 1
    return count


@kernel
def _remember(
    table: Array,
    positions: Array,
    keys: Array,
    missed: Array,
    new_logits: Array,
    new_wdl: Array,
    logits: Array,
    wdl: Array,
) -> None:
    for i in range(len(missed)):
        row, forced = missed[i], positions[missed[i], FORCED]
        if forced == ANY_BOARD:
            for move in range(MOVES):
                logits[row, move] = new_logits[i, move]
            for outcome in range(3):
                wdl[row, outcome] = new_wdl[i, outcome]
        else:
            entry = _entry(table, keys[row])
            entry.key = keys[row]
            for cell in range(9):
                entry.logits[cell] = new_logits[i, 9 * forced + cell]
            for outcome in range(3):
                entry.wdl[outcome] = new_wdl[i, outcome]
            _read(entry, 9 * forced, logits[row], wdl[row])


@inline
def _entry(table: Array, key: np.uint64) -> Record:
    return table[key & np.uint64(len(table) - 1)]


@inline
def _read(entry: Record, first_move: int, logits: Array, wdl: Array) -> None:
    for cell in range(9):
        logits[first_move + cell] = entry.logits[cell]
    for outcome in range(3):
        wdl[outcome] = entry.wdl[outcome]
