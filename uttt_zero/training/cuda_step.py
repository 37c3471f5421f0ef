"""Replay a training step as one CUDA graph: for nets this small, launches are most of its time."""

from collections.abc import Callable

import torch
from torch import Tensor

_EAGER_STEPS = 3  # the optimizer and libraries set themselves up, which a graph cannot record


class GraphedStep:
    """Calls `step` on tensors of fixed shapes. What it returns is valid until the next call."""

    def __init__(self, step: Callable[..., Tensor]) -> None:
        self._step = step
        self._calls = 0
        self._stream = torch.cuda.Stream()
        self._graph = torch.cuda.CUDAGraph()

    def __call__(self, *inputs: Tensor) -> Tensor:
        self._calls += 1
        if self._calls <= _EAGER_STEPS:
            torch.cuda.synchronize()
            with torch.cuda.stream(self._stream):
                output = self._step(*inputs)
            torch.cuda.synchronize()
            return output
        if self._calls == _EAGER_STEPS + 1:
            self._inputs = [tensor.clone() for tensor in inputs]
            with torch.cuda.graph(self._graph, stream=self._stream):
                self._output = self._step(*self._inputs)
        for slot, tensor in zip(self._inputs, inputs, strict=True):
            slot.copy_(tensor)
        self._graph.replay()
        return self._output
