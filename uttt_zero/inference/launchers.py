"""Run the same work again and again on a device."""

import gc
from collections.abc import Callable
from weakref import WeakValueDictionary

import torch
from torch import Tensor

Copy = tuple[Tensor, Tensor]  # a target and its source


class Launcher:
    """The launcher for the CPU. The work must keep its inputs and outputs in fixed tensors."""

    needs_fixed_shapes = False
    warm_up_launches = 0  # no other thread may use the device during these

    def __init__(self, work: Callable[[], None]) -> None:
        self._work = work

    @staticmethod
    def staged(tensor: Tensor) -> Tensor:
        """Return the tensor in host memory that the device can read and write asynchronously."""
        return tensor

    def launch(self, *copies: Copy) -> None:
        """Queue the copies, then the work. Their tensors must be left alone until `wait`."""
        _copy(copies)
        self._work()

    def wait(self) -> None:
        """Block until all launched work is done."""


class MpsLauncher(Launcher):
    needs_fixed_shapes = True  # each new shape is compiled

    def wait(self) -> None:
        torch.mps.synchronize()


class _GraphKeeper(list[torch.cuda.CUDAGraph]):
    """The graphs of one stream, which live until the last launcher on that stream has gone.

    Torch deals streams from a pool of 32, so launchers can share one. Destroying a graph frees the
    cuBLAS workspace that all the graphs of its stream use (pytorch/pytorch#193402).
    """


_keepers = WeakValueDictionary[int, _GraphKeeper]()


class CudaLauncher(Launcher):
    """A launcher that replays a CUDA graph, since launch overhead dominates for nets this small."""

    needs_fixed_shapes = True
    # Optimizers and libraries set themselves up first, which a graph cannot record.
    warm_up_launches = 4

    def __init__(self, work: Callable[[], None]) -> None:
        super().__init__(work)
        self._launches = 0
        self._stream, self._graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        self._keeper = _keepers.setdefault(self._stream.cuda_stream, _GraphKeeper())
        self._keeper.append(self._graph)
        self._done = torch.cuda.Event(blocking=True)  # a waiting thread gives up its core

    @staticmethod
    def staged(tensor: Tensor) -> Tensor:
        return tensor.pin_memory()

    def launch(self, *copies: Copy) -> None:
        self._launches += 1
        if self._launches == self.warm_up_launches:
            gc.collect()  # freeing an old graph during the capture would spoil it
            with torch.cuda.graph(self._graph, stream=self._stream):
                self._work()
        self._stream.wait_stream(torch.cuda.current_stream())  # above all, wait for new weights
        with torch.cuda.stream(self._stream):
            _copy(copies)
            (self._work if self._launches < self.warm_up_launches else self._graph.replay)()
        self._done.record(self._stream)

    def wait(self) -> None:
        self._done.synchronize()


def _copy(copies: tuple[Copy, ...]) -> None:
    for target, source in copies:
        target.copy_(source, non_blocking=True)
