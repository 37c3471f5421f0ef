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


class Weights(NamedTuple):
    """A layer is float32 [panel, 1 + inputs, LANES]: 64 outputs a panel, and the bias in row 0."""

    features: Array  # [pattern, feature]
    terms: Array  # [pattern, term, cell]: the plain one, those scaled by board, then by destination
    board_terms: int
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
            _prefetch_patterns(weights, positions[first + row])
        for row in range(count):
            _gather_inputs(weights.features, positions[first + row], inputs[row])
        _linear(weights.stem, inputs, trunk, relu=False, residual=False)
        for layer in range(0, len(weights.blocks), 2):
            _linear(weights.blocks[layer], trunk, hidden, relu=True, residual=False)
            _linear(weights.blocks[layer + 1], hidden, trunk, relu=True, residual=True)
        _linear(weights.head, trunk, work.head, relu=True, residual=False)
        for row in range(count):
            head = work.head[row]
            _write_policy(weights, positions[first + row], head, logits[first + row])
            _write_wdl(head[9 * (weights.terms.shape[1] + 1) :], wdl[first + row])


@inline
def _prefetch_patterns(weights: Weights, position: Array) -> None:
    features, terms = weights.features.shape[1], 9 * weights.terms.shape[1]
    for board in range(9):
        for column in range(0, features, 16):
            prefetch(weights.features, position[board] * features + column)
    if position[FORCED] != ANY_BOARD:
        for column in range(0, terms + 15, 16):
            prefetch(weights.terms, position[position[FORCED]] * terms + column)


@inline
def _gather_inputs(table: Array, position: Array, inputs: Array) -> None:
    features, forced = table.shape[1], position[FORCED]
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
def _write_policy(weights: Weights, position: Array, head: Array, logits: Array) -> None:
    """Only for the boards that may be played in."""
    forced, scaled = position[FORCED], weights.terms.shape[1] - 1
    destinations, boards = head[9 * scaled :], head[9 * scaled + 9 :]
    for board in range(9):
        if forced != ANY_BOARD and board != forced:
            continue
        terms, cells = weights.terms[position[board]], logits[9 * board :]
        for cell in range(9):
            logit = terms[0, cell] + destinations[cell] + boards[board]
            for term in range(scaled):
                scale = head[9 * term + (board if term < weights.board_terms else cell)]
                logit += terms[1 + term, cell] * scale
            cells[cell] = logit


@inline
def _write_wdl(logits: Array, wdl: Array) -> None:
    top = max(logits[0], logits[1], logits[2])
    for i in range(3):
        wdl[i] = np.exp(logits[i] - top)
    total = wdl[0] + wdl[1] + wdl[2]
    for i in range(3):
        wdl[i] /= total
