"""The spectral kernels as one operation of torch's autograd."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from uttt_zero.base.arrays import Array, Prediction
from uttt_zero.base.simd_packs import PACK
from uttt_zero.game.constants import FORCED
from uttt_zero.inference.backend import empty_prediction
from uttt_zero.inference.cpu.spectral.algebra import from_matrix
from uttt_zero.inference.cpu.spectral.forward import forward
from uttt_zero.inference.cpu.spectral.layout import Layout, Lookup, Matrices, Tape
from uttt_zero.model.pattern import PatternNet
from uttt_zero.training.learner.spectral.backward import Gradients, backward

# Positions on one tape. More would leave the cache, and fewer would add up lanes more often.
GROUPS = 8
LANES = GROUPS * PACK

Result = TypeVar("Result")


class SpectralForward:
    """Stands in for a net's `forward`, on the CPU, with as many threads as torch has.

    The gradients of a symmetric net are right once `SharedGradients` has averaged them. Only the
    last call can be differentiated, for each one uses the same tapes.
    """

    def __init__(self, net: PatternNet) -> None:
        self._net, self._layout = net, Layout(net.sizes)
        self._weights = [weight for layer in net.trunk_layers() for weight in layer.parameters()]
        self._tapes: list[Tape] = []
        threads = range(torch.get_num_threads())
        self._work = [self._layout.tape(GROUPS, keeps_blocks=False) for _ in threads]
        self._map = ThreadPoolExecutor(len(self._work)).map if len(self._work) > 1 else map

    def __call__(self, position: Tensor) -> tuple[Tensor, Tensor]:
        # Most boards of a batch are repeats or images of one another.
        positions, layout = position.short().contiguous().numpy(), self._layout
        is_present = np.zeros(len(layout.patterns), np.bool_)
        is_present[layout.classes.take(positions[:, :FORCED])] = True
        rows = (is_present.cumsum() - 1).astype(np.uint16).take(layout.classes)
        encoded = self._net.encoder(torch.from_numpy(layout.patterns[is_present]).long())
        return _Operation.apply(self, positions, rows, encoded, *self._weights)

    def forward(self, positions: Array, table: Lookup) -> tuple[Array, Array]:
        self._positions, self._table = positions, table
        self._matrices = self._layout.matrices(self._net.trunk_arrays())
        while LANES * len(self._tapes) < len(positions):
            self._tapes.append(self._layout.tape(GROUPS))
        tiled = self._matrices.tiled()
        logits, wdl = empty_prediction(len(positions))

        def run(chunks: list[tuple[Tape, slice]], _: Tape) -> None:
            for tape, rows in chunks:
                out = Prediction(logits[rows], wdl[rows])
                forward(self._layout.wiring, tiled, table, tape, positions[rows], out)

        self._on_each_thread(run)
        return logits, wdl

    def backward(self, d_logits: Array, d_wdl: Array) -> list[Array]:
        """The gradient of the table, then that of each weight."""
        layout, table = self._layout, self._table
        transposed = self._matrices.transposed().tiled()

        def run(chunks: list[tuple[Tape, slice]], work: Tape) -> list[Array]:
            sums = Gradients(layout.zeros(), np.zeros_like(table.encoded))
            for tape, rows in chunks:
                arrays = self._positions[rows], d_logits[rows], d_wdl[rows]
                backward(layout.wiring, transposed, table, tape, *arrays, sums, work)
            return [sums.encoded, *sums.matrices]

        by_thread = self._on_each_thread(run)
        d_table, *d_matrices = (reduce(np.add, parts) for parts in zip(*by_thread, strict=True))
        d_weights = [np.empty(weight.shape, np.float32) for weight in self._weights]
        for i, layer in enumerate(layout.layers(Matrices(*d_matrices))):
            from_matrix(d_weights[2 * i], d_weights[2 * i + 1], *layer)
        return [d_table, *d_weights]

    def _on_each_thread(
        self, run: Callable[[list[tuple[Tape, slice]], Tape], Result]
    ) -> list[Result]:
        starts, threads = range(0, len(self._positions), LANES), len(self._work)
        chunks = [(self._tapes[at // LANES], slice(at, at + LANES)) for at in starts]
        return list(self._map(run, [chunks[i::threads] for i in range(threads)], self._work))


class _Operation(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any,
        kernels: SpectralForward,
        positions: Array,
        rows: Array,
        encoded: Tensor,
        *weights: Tensor,
    ) -> tuple[Tensor, ...]:
        context.kernels = kernels
        outputs = kernels.forward(positions, Lookup(encoded.detach().numpy(), rows))
        return tuple(map(torch.from_numpy, outputs))

    @staticmethod
    def backward(context: Any, *d_outputs: Tensor) -> tuple[Tensor | None, ...]:
        gradients = context.kernels.backward(*(one.contiguous().numpy() for one in d_outputs))
        return None, None, None, *map(torch.from_numpy, gradients)
