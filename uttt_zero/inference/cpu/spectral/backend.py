"""The spectral back end, for batches of a symmetric pattern net."""

from typing import TYPE_CHECKING, NamedTuple

from uttt_zero.base.arrays import Array, Prediction
from uttt_zero.base.errors import InputError
from uttt_zero.base.jit import inline
from uttt_zero.inference.backend import Backend, Lane
from uttt_zero.inference.cpu.fused import aligned, kernel_lane
from uttt_zero.inference.cpu.spectral.forward import predict
from uttt_zero.inference.cpu.spectral.layout import Layout, Lookup, Matrices, Tape, Wiring
from uttt_zero.model.pattern_arrays import Linear, PatternArrays

if TYPE_CHECKING:
    from uttt_zero.model.net import Net


class Weights(NamedTuple):
    wiring: Wiring
    matrices: Matrices
    table: Lookup


@inline
def forward(weights: Weights, tape: Tape, positions: Array, logits: Array, wdl: Array) -> None:
    """With the arguments of the other back ends' kernels."""
    predict(
        weights.wiring, weights.matrices, weights.table, tape, positions, Prediction(logits, wdl)
    )


class SpectralBackend(Backend):
    name = "spectral"

    def __init__(self, net: "Net | PatternArrays") -> None:
        if isinstance(net, PatternArrays):
            self.layout = Layout(net.sizes)
            self._take(net.table[self.layout.patterns], [net.stem, *net.blocks, net.head])
            return
        from uttt_zero.model.pattern import PatternNet  # imports torch

        if type(net) is not PatternNet:
            raise InputError("backend=spectral runs only pattern nets: use backend=torch")
        self.layout = Layout(net.sizes)
        self.load(net)

    def load(self, net: "Net") -> None:
        from uttt_zero.model.pattern import PatternNet

        assert isinstance(net, PatternNet)
        self._take(net.encoded(self.layout.patterns), net.trunk_arrays())

    def scratch(self) -> Tape:
        return self.layout.tape(groups=1, keeps_blocks=False)

    def lane(self, capacity: int) -> Lane:
        tape = self.scratch()
        return kernel_lane(lambda batch, out: predict(*self.weights, tape, batch, out), capacity)

    def _take(self, encoded: Array, linears: list[Linear]) -> None:
        table = Lookup(aligned(encoded), self.layout.classes)
        self.weights = Weights(self.layout.wiring, self.layout.matrices(linears).tiled(), table)
