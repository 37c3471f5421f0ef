"""The spectral back end, for large batches of a symmetric pattern net."""

import numpy as np
import torch

from uttt_zero.arrays import Array
from uttt_zero.errors import InputError
from uttt_zero.model.backend import Backend, Lane
from uttt_zero.model.fused import KernelLane, aligned
from uttt_zero.model.net import Net
from uttt_zero.model.pattern import PatternNet
from uttt_zero.model.spectral.forward import predict
from uttt_zero.model.spectral.layout import Layout, Table


class SpectralBackend(Backend):
    name = "spectral"

    def __init__(self, net: Net) -> None:
        if type(net) is not PatternNet:
            raise InputError("backend=spectral runs only pattern nets: use backend=torch")
        self.layout = Layout(net)
        self.load(net)

    @torch.no_grad()
    def load(self, net: Net) -> None:
        assert isinstance(net, PatternNet)
        encoded = net.encoder(torch.from_numpy(self.layout.patterns.astype(np.int64)))
        self._table = Table(aligned(encoded.numpy()), self.layout.classes)
        self._matrices = self.layout.matrices(net).tiled()

    def lane(self, capacity: int) -> Lane:
        tape = self.layout.tape(sheets=1, keeps_blocks=False)

        def run(positions: Array, logits: Array, wdl: Array) -> None:
            predict(self.layout.wiring, self._matrices, self._table, tape, positions, logits, wdl)

        return KernelLane(run, capacity)
