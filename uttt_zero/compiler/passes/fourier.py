"""Run each symmetric linear layer in its Fourier basis, where it takes a fifth of the products."""

from typing import NamedTuple

import numpy as np

from uttt_zero.base.arrays import Array
from uttt_zero.compiler.graph import Builder, Graph, Kind
from uttt_zero.compiler.spectra import Spectrum


class SymmetricLayer(NamedTuple):
    matrix: Array  # indices into the pool, as in a LINEAR operation
    spectrum: Spectrum
    start: int  # where its blocks lie, past the pool's end

    def transformed(self, numbers: Array) -> Array:
        return numbers[self.start : self.start + self.spectrum.size]


def in_fourier_basis(graph: Graph, layers: list[SymmetricLayer]) -> Graph:
    builder, renamed = Builder(graph.inputs), np.arange(graph.values)
    for one in graph.operations:
        same = [layer for layer in layers if np.array_equal(layer.matrix, one.matrix)]
        if one.kind == Kind.LINEAR and same:
            renamed[one.results] = _by_blocks(builder, renamed[one.operands], same[0])
        else:
            builder.copy(one, renamed)
    return builder.graph(renamed[graph.outputs])


def _by_blocks(builder: Builder, x: Array, layer: SymmetricLayer) -> Array:
    """Return the layer's outputs for inputs `x` [item, unit]."""
    inputs, outputs = layer.spectrum.inputs, layer.spectrum.outputs
    for units in (inputs.fours, inputs.pairs):
        x[:, units] = builder.add(Kind.HADAMARD, x[:, units], units.shape[1])
    y = np.empty((len(x), len(layer.matrix)), int)
    for columns, rows, places in zip(
        inputs.blocks, outputs.blocks, layer.spectrum.blocks, strict=True
    ):
        if rows.size:
            matrix = layer.start + places
            y[:, rows] = builder.add(Kind.LINEAR, x[:, columns], len(matrix), matrix)
    for units in (outputs.pairs, outputs.fours):  # the transform is its own inverse
        y[:, units] = builder.add(Kind.HADAMARD, y[:, units], units.shape[1])
    return y
