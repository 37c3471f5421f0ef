"""The pattern net's forward pass as one CPU kernel, which skips inputs that are zero."""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from uttt_zero.arrays import Array
from uttt_zero.game.encoding import FORCED
from uttt_zero.game.rules import ANY_BOARD
from uttt_zero.jit import inline, kernel
from uttt_zero.simd import LANES, add_scaled, load, nonzero_lanes, positive_lanes, prefetch, store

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

    inputs: Array
    trunk: Array
    hidden: Array
    head: Array


@kernel
def forward(weights: Weights, work: Scratch, positions: Array, logits: Array, wdl: Array) -> None:
    for first in range(0, len(positions), CHUNK):
        count = min(CHUNK, len(positions) - first)
        inputs, trunk, hidden = work.inputs[:count], work.trunk[:count], work.hidden[:count]
        for row in range(count):
            _prefetch_patterns(weights.table, positions[first + row])
        for row in range(count):
            _gather_inputs(weights.table, positions[first + row], inputs[row])
        _linear(weights.stem, inputs, trunk, relu=False, residual=False)
        for layer in range(0, len(weights.blocks), 2):
            _linear(weights.blocks[layer], trunk, hidden, relu=True, residual=False)
            _linear(weights.blocks[layer + 1], hidden, trunk, relu=True, residual=True)
        _linear(weights.head, trunk, work.head, relu=True, residual=False)
        for row in range(count):
            head = work.head[row]
            _write_policy(weights.table, positions[first + row], head, logits[first + row])
            _write_wdl(head, wdl[first + row])


@inline
def _prefetch_patterns(table: Array, position: Array) -> None:
    for board in range(9):
        for column in range(0, table.shape[1], 16):
            prefetch(table, position[board] * table.shape[1] + column)


@inline
def _gather_inputs(table: Array, position: Array, inputs: Array) -> None:
    features, forced = table.shape[1] - 18, position[FORCED]
    inputs[9 * features :] = 0
    for slot in range(9 if forced == ANY_BOARD else 10):
        source, target = table[position[slot if slot < 9 else forced]], inputs[slot * features :]
        for feature in range(features):
            target[feature] = source[feature]
    inputs[10 * features + forced] = 1


@inline
def _linear(layer: Array, inputs: Array, outputs: Array, relu: bool, residual: bool) -> None:
    """`outputs = layer(inputs)`, with a ReLU first, or added to what `outputs` holds."""
    for panel in range(len(layer)):
        weights = layer[panel]
        for row in range(len(inputs)):
            total = load(weights, 0)
            if residual:
                total = add_scaled(total, np.float32(1), load(outputs[row], panel * LANES))
            for start in range(0, inputs.shape[1], LANES):
                values = inputs[row, start:]
                live = positive_lanes(load(values, 0)) if relu else nonzero_lanes(load(values, 0))
                while live:
                    i = trailing_zeros(live)
                    total = add_scaled(total, values[i], load(weights, (1 + start + i) * LANES))
                    live &= live - 1
            store(outputs[row], panel * LANES, total)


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
