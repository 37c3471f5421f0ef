"""Turn a traced net and its weights into code: run the passes in order, and lay the weights out."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from uttt_zero.base.arrays import Array
from uttt_zero.compiler.assembler import QUAD, Assembler, Code, padded
from uttt_zero.compiler.graph import ZERO, Graph, Kind, Pool, TracedNet
from uttt_zero.compiler.layouts import fixed, joined
from uttt_zero.compiler.passes.fourier import SymmetricLayer, in_fourier_basis
from uttt_zero.compiler.passes.gradient import CONSTANTS, gradient_of
from uttt_zero.compiler.passes.table import with_table
from uttt_zero.compiler.spectra import spectrum_of


class Numbers(NamedTuple):
    """A net's weights, as a program's matrices refer to them."""

    values: (
        Array  # the pool, the passes' constants, the symmetric layers' blocks, and one for padding
    )
    symmetric: tuple[bool, ...]  # whether each layer that claims to be symmetric really is


class Sources:
    """The mapping from a net's weights to `Numbers`, and from their gradients back to weights."""

    def __init__(self, pool: Pool) -> None:
        self.pool, self.layers = pool, list[SymmetricLayer]()
        self.constants = pool.size + np.arange(len(CONSTANTS))
        start, places = pool.size + len(CONSTANTS), pool.split(np.arange(pool.size))
        for name, inputs, outputs in pool.symmetries:
            weight, bias = places[f"{name}.weight"], places[f"{name}.bias"]
            matrix = np.hstack([weight, bias[:, None]], dtype=np.int32)
            spectrum = spectrum_of(joined(inputs, fixed(1)), outputs)
            self.layers.append(SymmetricLayer(matrix, spectrum, start))
            start += spectrum.size
        self.size = start + 1

    def numbers(self, weights: Mapping[str, Array]) -> Numbers:
        values = self.pool.filled(weights, self.size - self.pool.size)
        values[self.constants], values[-1] = CONSTANTS, 0
        loaded = (
            one.spectrum.load(values, one.matrix, one.transformed(values)) for one in self.layers
        )
        return Numbers(values, tuple(loaded))

    def gradients(self, d_values: Array) -> dict[str, Array]:
        """Return each weight's gradient. A symmetric layer's is averaged over each orbit."""
        for layer in self.layers:
            layer.spectrum.add_gradient(d_values, layer.matrix, layer.transformed(d_values))
        return self.pool.split(d_values)

    def among(self, names: Collection[str]) -> Array:
        """Return whether each place depends on one of these weights."""
        flags = np.zeros(self.size, bool)
        for name, own in self.pool.split(flags).items():
            own[...] = name in names
        for layer in self.layers:
            layer.transformed(flags)[:] = flags[layer.matrix].any()
        return flags


def is_faster_on_torch(net: TracedNet, is_training: bool) -> bool:
    """Return whether a net's layers are so wide that torch's matrix products win on a CPU.

    Torch pays more for each activation, and a program more for each product of a large matrix. The
    rule reads no clock, so that a run can be repeated. `docs/compiler.md` has the measurements.
    """
    main = in_fourier_basis(with_table(net.graph)[0], Sources(net.pool).layers)
    return _products(main) > main.values * (100 if is_training else 500)


def _products(graph: Graph) -> int:
    """Return the multiply-adds for one position, without those of a convolution's padding."""
    return sum(
        int((one.operands != ZERO).sum()) * len(one.matrix)
        if one.kind == Kind.LINEAR
        else one.operands.size // 2
        for one in graph.operations
        if one.kind in (Kind.LINEAR, Kind.DOT)
    )


def _is_learned(graph: Graph, is_weight: Array) -> bool:
    """Return whether every output depends on a weight."""
    depends = np.zeros(graph.values, bool)
    for one in graph.operations:
        depends[one.results.T] = depends[one.operands].any(1) | is_weight[one.matrix].any()
    return bool(depends[graph.outputs].all())


class Stages(NamedTuple):
    main: Code  # runs on positions
    table: Code | None  # runs on patterns


class Program:
    """A net's code for one number of lanes. It serves any weights with the same symmetries."""

    def __init__(
        self,
        net: TracedNet,
        sources: Sources,
        symmetric: tuple[bool, ...],
        lanes: int,
        trained: Collection[str] = (),
        rounds: bool = False,  # whether the table and the large matrices are in bfloat16
    ) -> None:
        self.symmetric = symmetric
        layers = [layer for layer, holds in zip(sources.layers, symmetric, strict=True) if holds]
        main, row = with_table(net.graph)
        main, row = in_fourier_basis(main, layers), row and in_fourier_basis(row, layers)
        self.products = _products(main)
        self.outputs = padded(len(main.outputs), QUAD)
        self.table_columns = len(row.outputs) if row else 0
        rounded = sources.among(net.pool.shapes) if rounds else None
        # A column that no weight goes into may be an index, which must stay exact.
        self.rounds_table = rounded is not None and row is not None and _is_learned(row, rounded)
        assembler = Assembler(lanes, self.table_columns, rounded, self.rounds_table)
        self.table_stride = assembler.table_stride
        self.forward = Stages(
            assembler.assemble(main, self.outputs),
            row and assembler.assemble(row, self.table_stride),
        )
        if trained:
            known = sources.among(trained), sources.constants
            self.backward = Stages(
                assembler.assemble(gradient_of(main, *known), 0),
                row and assembler.assemble(gradient_of(row, *known), 0),
            )
        self.weights, self.gradients = assembler.weights, assembler.gradients
