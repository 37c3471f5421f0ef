"""The pattern net's forward pass as one CPU kernel, which skips inputs that are zero."""

from typing import NamedTuple

import numpy as np

from uttt_zero.arrays import Array
from uttt_zero.game.encoding import FORCED
from uttt_zero.game.rules import ANY_BOARD
from uttt_zero.jit import inline, kernel
from uttt_zero.simd import LANES, add_scaled, load, prefetch, store

# Positions that go through a layer together, so that its weights stay in the nearest cache.
CHUNK = 16
# Where each term starts in the head's output.
SCALE, DESTINATION, BOARD, WDL = 0, 9, 18, 27


class Weights(NamedTuple):
    """A layer is float32 [panel, 1 + inputs, LANES]: 64 outputs a panel, and the bias in row 0."""

    table: Array  # [pattern, features + 18]
    stem: Array
    blocks: Array  # two layers for each block, stacked
    head: Array


class Scratch(NamedTuple):
    """A row for each position of a chunk."""

    trunk: Array
    hidden: Array
    head: Array
    # The inputs that a layer does not skip: how many, their rows' offsets, their values.
    counts: Array
    offsets: Array
    values: Array


@kernel
def forward(weights: Weights, work: Scratch, positions: Array, logits: Array, wdl: Array) -> None:
    for first in range(0, len(positions), CHUNK):
        count = min(CHUNK, len(positions) - first)
        for row in range(count):
            _prefetch_patterns(weights.table, positions[first + row])
        for row in range(count):
            _gather_inputs(weights.table, positions[first + row], work, row)
        _multiply(weights.stem, work, count, work.trunk, False)
        for layer in range(0, len(weights.blocks), 2):
            _keep_positive(work.trunk, work, count)
            _multiply(weights.blocks[layer], work, count, work.hidden, False)
            _keep_positive(work.hidden, work, count)
            _multiply(weights.blocks[layer + 1], work, count, work.trunk, True)
        _keep_positive(work.trunk, work, count)
        _multiply(weights.head, work, count, work.head, False)
        for row in range(count):
            _write_policy(
                weights.table, positions[first + row], work.head[row], logits[first + row]
            )
            _write_wdl(work.head[row], wdl[first + row])


@inline
def _prefetch_patterns(table: Array, position: Array) -> None:
    for board in range(9):
        for column in range(0, table.shape[1], 16):
            prefetch(table, position[board] * table.shape[1] + column)


@inline
def _gather_inputs(table: Array, position: Array, work: Scratch, row: int) -> None:
    features, forced = table.shape[1] - 18, position[FORCED]
    offsets, values = work.offsets[row], work.values[row]
    boards = 9 if forced == ANY_BOARD else 10
    for slot in range(boards):
        source, target = table[position[slot if slot < 9 else forced]], values[slot * features :]
        for feature in range(features):
            target[feature] = source[feature]
    count = boards * features
    for i in range(count):
        offsets[i] = (1 + i) * LANES
    offsets[count], values[count] = (1 + 10 * features + forced) * LANES, 1.0
    work.counts[row] = count + 1


@inline
def _keep_positive(activations: Array, work: Scratch, count: int) -> None:
    """ReLU, as a list of what is left. There is no branch, since none could be predicted."""
    for row in range(count):
        source, offsets, values = activations[row], work.offsets[row], work.values[row]
        kept = np.uint64(0)
        for i in range(len(source)):
            value = source[i]
            offsets[kept], values[kept] = (1 + i) * LANES, value
            kept += np.uint64(not value <= 0)  # a NaN is kept, to be noticed
        work.counts[row] = kept


@inline
def _multiply(layer: Array, work: Scratch, count: int, outputs: Array, residual: bool) -> None:
    for panel in range(len(layer)):
        weights = layer[panel]
        for row in range(count):
            offsets, values, output = work.offsets[row], work.values[row], outputs[row]
            total = load(weights, 0)
            if residual:
                total = add_scaled(total, np.float32(1.0), load(output, panel * LANES))
            for i in range(work.counts[row]):
                total = add_scaled(total, values[i], load(weights, offsets[i]))
            store(output, panel * LANES, total)


@inline
def _write_policy(table: Array, position: Array, head: Array, logits: Array) -> None:
    for board in range(9):
        terms, cells = table[position[board], table.shape[1] - 18 :], logits[9 * board :]
        scale, board_term = head[SCALE + board], head[BOARD + board]
        for cell in range(9):
            cells[cell] = (
                terms[cell] + terms[9 + cell] * scale + head[DESTINATION + cell] + board_term
            )


@inline
def _write_wdl(head: Array, wdl: Array) -> None:
    top = max(head[WDL], head[WDL + 1], head[WDL + 2])
    for i in range(3):
        wdl[i] = np.exp(head[WDL + i] - top)
    total = wdl[0] + wdl[1] + wdl[2]
    for i in range(3):
        wdl[i] /= total
