"""A compiled net as one operation of torch's autograd, which any loss and optimizer can use."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from uttt_zero.base.arrays import Array, aligned_zeros
from uttt_zero.compiler.front.tracing import Trace
from uttt_zero.compiler.native import NativeNet
from uttt_zero.game.constants import FORCED, PATTERNS


class CompiledForward:
    """A compiled replacement for a net's `forward` on the CPU, with as many threads as torch has.

    It reads the net's weights at each call. A symmetric layer's gradient is right once each
    orbit has been averaged.
    """

    def __init__(self, net: nn.Module, trace: Trace) -> None:
        self._state, self._outputs = net.state_dict(keep_vars=True), trace.outputs
        pool = trace.net.pool
        is_read = np.zeros(pool.size, bool)
        for one in trace.net.graph.operations:
            is_read[one.matrix] = True
        self._trained = {
            name: self._state[name]
            for name, own in pool.split(is_read).items()
            if own.any() and self._state[name].requires_grad
        }
        self.native = NativeNet(trace.net, self._trained, torch.get_num_threads())
        self._sums: list[Array] = []  # each thread's summed gradients
        self._program: object = None  # the program that `_sums` is laid out for

    def __call__(self, position: Tensor) -> tuple[Any, ...]:
        joined = _Operation.apply(self, position.numpy(), *self._trained.values())
        sizes = [math.prod(one.shape) for one in self._outputs.values()]
        parts = zip(self._outputs.items(), joined.split(sizes, 1), strict=True)
        named = {name: part.reshape(-1, *one.shape).to(one.dtype) for (name, one), part in parts}
        return named.pop(0), named.pop(1), named

    def forward(self, positions: Array, patterns: Array) -> Array:
        native = self.native
        weights = {name: self._state[name].detach().numpy() for name in native.sources.pool.shapes}
        native.load(weights, patterns)
        outputs = native.run(native.program.forward.main, positions, native.program.outputs)
        return outputs[:, : sum(math.prod(one.shape) for one in self._outputs.values())]

    def backward(self, positions: Array, patterns: Array, d_outputs: Array) -> list[Array]:
        """Return the gradient of each trained weight, at the weights of the last `forward`."""
        native, program = self.native, self.native.program
        if self._program is not program:
            self._program, self._places = program, program.gradients.places()
            self._sums = [aligned_zeros((program.gradients.size,)) for _ in range(native.threads)]
        inputs = np.hstack([positions, d_outputs], dtype=np.float32)
        native.accumulate(program.backward.main, inputs, self._sums)
        if code := program.backward.table:
            d_rows = sum(
                native.table_in(one)[patterns, : program.table_columns] for one in self._sums
            )
            for one in self._sums:
                native.table_in(one)[patterns] = 0
            inputs = np.column_stack([patterns.astype(np.float32), d_rows])
            native.accumulate(code, inputs, self._sums)
        d_values = np.zeros(native.sources.size, np.float32)
        for one in self._sums:
            np.add.at(d_values, self._places, matrices := one[program.gradients.table_size :])
            matrices.fill(0)
        gradients = native.sources.gradients(d_values)
        return [gradients[name] for name in self._trained]


def _patterns_in(positions: Array) -> Array:
    """Return the distinct patterns of a batch, most of whose boards are repeats."""
    is_present = np.zeros(PATTERNS, bool)
    is_present.put(positions[:, :FORCED], True)
    return np.flatnonzero(is_present)


class _Operation(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, net: CompiledForward, positions: Array, *weights: Tensor) -> Tensor:
        context.net, context.batch = net, (positions, _patterns_in(positions))
        return torch.from_numpy(net.forward(*context.batch))

    @staticmethod
    def backward(context: Any, *d_outputs: Tensor) -> tuple[Tensor | None, ...]:
        gradients = context.net.backward(*context.batch, d_outputs[0].numpy())
        return None, None, *map(torch.from_numpy, gradients)
