"""The plain torch back end, for any net on the CPU or on an Apple GPU."""

import copy

import torch
from torch import Tensor

from uttt_zero.arrays import Array, Prediction
from uttt_zero.model.backend import Backend, Lane
from uttt_zero.model.net import Net


class TorchBackend(Backend):
    def __init__(self, net: Net, device: str, dtype: torch.dtype = torch.float32) -> None:
        self.device = torch.device(device)
        self._net = copy.deepcopy(net.for_inference()).to(self.device, dtype)

    def load(self, net: Net) -> None:
        self._net.load_state_dict(net.for_inference().state_dict())

    def lane(self, capacity: int) -> Lane:
        return _TorchLane(self)

    @torch.no_grad()
    def predict(self, positions: Tensor) -> tuple[Tensor, Tensor]:
        """float32 policy logits and win/draw/loss chances, left on the device."""
        logits, wdl_logits = self._net(positions.to(self.device, non_blocking=True).long())
        return logits.float().contiguous(), wdl_logits.float().softmax(1)


class _TorchLane(Lane):
    def __init__(self, backend: TorchBackend) -> None:
        self._backend = backend

    def submit(self, positions: Array) -> None:
        self._positions = torch.tensor(positions)  # kept alive for a copy that is still under way
        self._logits, self._wdl = self._backend.predict(self._positions)

    def result(self) -> Prediction:
        return self._logits.cpu().numpy(), self._wdl.cpu().numpy()
