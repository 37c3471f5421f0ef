"""The CUDA back end: half precision, pinned buffers, and one graph launch a batch."""

import torch

from uttt_zero.arrays import Array, Prediction
from uttt_zero.game.encoding import CODE_LENGTH
from uttt_zero.model.backend import Lane
from uttt_zero.model.net import Net
from uttt_zero.model.torch_backend import TorchBackend


class CudaBackend(TorchBackend):
    def __init__(self, net: Net) -> None:
        super().__init__(net, "cuda", torch.float16)

    def load(self, net: Net) -> None:
        super().load(net)  # in place, so the lanes' graphs see the new weights
        torch.cuda.synchronize()

    def lane(self, capacity: int) -> Lane:
        return _GraphLane(self, capacity)


class _GraphLane(Lane):
    """The graph holds the copy in, the net and the copies out, and always runs at capacity."""

    def __init__(self, backend: CudaBackend, capacity: int) -> None:
        positions = torch.zeros((capacity, CODE_LENGTH), dtype=torch.int16, pin_memory=True)
        logits = torch.zeros((capacity, 81), pin_memory=True)
        wdl = torch.zeros((capacity, 3), pin_memory=True)
        self._backend = backend  # the graph reads its weights
        self._positions, self._logits, self._wdl = positions.numpy(), logits.numpy(), wdl.numpy()
        self._stream = torch.cuda.Stream()
        self._done = torch.cuda.Event(blocking=True)  # a waiting thread gives up its core
        self._graph = torch.cuda.CUDAGraph()

        def run() -> None:
            for host, device in zip((logits, wdl), backend.predict(positions), strict=True):
                host.copy_(device, non_blocking=True)

        torch.cuda.synchronize()
        with torch.cuda.stream(self._stream):
            run()  # libraries set themselves up on first use, which a graph cannot record
        with torch.cuda.graph(self._graph, stream=self._stream):
            run()

    def submit(self, positions: Array) -> None:
        self._count = len(positions)
        self._positions[: self._count] = positions
        with torch.cuda.stream(self._stream):
            self._graph.replay()
        self._done.record(self._stream)

    def result(self) -> Prediction:
        self._done.synchronize()
        return self._logits[: self._count], self._wdl[: self._count]
