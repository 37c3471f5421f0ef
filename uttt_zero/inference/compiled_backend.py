"""The back end that runs a checkpoint's program on the CPU. It needs no torch."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from uttt_zero.base.arrays import Array, Prediction, aligned_zeros
from uttt_zero.base.kernels.intrinsics import get, put
from uttt_zero.base.kernels.jit import kernel
from uttt_zero.compiler.graph import LOGITS
from uttt_zero.compiler.graph_file import playing_graph
from uttt_zero.compiler.native import LANES, NativeNet, interpret, working_rows
from uttt_zero.game.encoding import CODE_LENGTH
from uttt_zero.game.rules import MOVES
from uttt_zero.inference.backend import CPU_BATCH, Backend, Channel, DirectChannel, empty_prediction
from uttt_zero.model.checkpoint import Checkpoint


class Workspace(NamedTuple):
    """All that one thread needs to run a net."""

    code: Array
    weights: Array  # shared between threads
    rows: Array
    inputs: Array  # the inputs of one group of positions
    outputs: Array


class CompiledBackend(Backend):
    name, full_batch = "compiled", CPU_BATCH

    def __init__(self, net: Checkpoint, heads: Sequence[str] = (), rounds: bool = False) -> None:
        assert net.graph
        traced = playing_graph(net.graph, heads)
        self.native, self.heads = NativeNet(traced, rounds=rounds), traced.heads
        self.load(net)

    def load(self, net: Checkpoint) -> None:
        self.native.load(net.weights)

    def workspace(self) -> Workspace:
        code, outputs = self.native.program.forward.main, self.native.program.outputs
        group = (aligned_zeros(((LANES + 1) * size,)) for size in (CODE_LENGTH, outputs))
        return Workspace(code.words, self.native.weights, working_rows(code), *group)

    def channel(self, capacity: int) -> Channel:
        work, out = self.workspace(), empty_prediction(capacity, self.heads)

        def run(positions: Array) -> Prediction:
            nonlocal work
            if len(positions) > capacity:
                raise ValueError(f"a batch of {len(positions)} in a channel for {capacity}")
            if work.weights is not self.native.weights:  # new weights broke or mended a symmetry
                work = self.workspace()
            predict(work, np.ascontiguousarray(positions, np.int16), out)
            return out.first(len(positions))

        return DirectChannel(run)


@kernel
def predict(work: Workspace, positions: Array, out: Prediction) -> None:
    stride = len(work.outputs) // (LANES + 1)
    for first in range(0, len(positions), LANES):
        count = min(LANES, len(positions) - first)
        for i in range(count * CODE_LENGTH):
            put(work.inputs, i, get(positions, first * CODE_LENGTH + i))
        interpret(work.code, work.rows, work.weights, work.inputs, work.outputs, count)
        for row in range(count):
            own, logits, wdl = (
                work.outputs[row * stride :],
                out.logits[first + row],
                out.wdl[first + row],
            )
            for move in range(MOVES):
                logits[move] = own[move]
            for column in range(MOVES, len(logits)):
                logits[column] = own[column + LOGITS - MOVES]
            top = max(own[MOVES], own[MOVES + 1], own[MOVES + 2])
            for i in range(3):
                wdl[i] = np.exp(own[MOVES + i] - top)
            total = wdl[0] + wdl[1] + wdl[2]
            for i in range(3):
                wdl[i] /= total
