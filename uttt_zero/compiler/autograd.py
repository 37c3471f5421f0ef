"""A compiled net as one operation of torch's autograd, which any loss and optimizer can use."""

import math
from collections.abc import Iterable, Sequence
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
        # As in torch, a weight gets no gradient, and so no decay, unless a loss's output needs it.
        names = [name for name, own in pool.split(is_read).items() if own.any()]
        self._needed = _needed_by_outputs(net, self._outputs, names)
        self._trained = {n: self._state[n] for n in names if any(n in one for one in self._needed)}
        self._sizes = [math.prod(one.shape) for one in self._outputs.values()]
        self.native = NativeNet(trace.net, self._trained, torch.get_num_threads())
        self._sums: list[Array] = []  # each thread's summed gradients
        self._program: object = None  # the program that `_sums` is laid out for

    def __call__(self, position: Tensor) -> tuple[Any, ...]:
        flat = _Operation.apply(self, position.numpy(), *self._trained.values())
        parts = zip(self._outputs.items(), flat, strict=True)
        named = {name: part.reshape(-1, *one.shape).to(one.dtype) for (name, one), part in parts}
        return named.pop(0), named.pop(1), named

    def forward(self, positions: Array, patterns: Array) -> list[Array]:
        native = self.native
        weights = {name: self._state[name].detach().numpy() for name in native.sources.pool.shapes}
        native.load(weights, patterns)
        outputs = native.run(native.program.forward.main, positions, native.program.outputs)
        return np.split(outputs, np.cumsum(self._sizes), 1)[:-1]

    def backward(
        self, positions: Array, patterns: Array, d_outputs: Sequence[Tensor | None]
    ) -> list[Tensor | None]:
        """Return the gradient of each trained weight, at the weights of the last `forward`."""
        native, program = self.native, self.native.program
        if self._program is not program:
            self._program, self._places = program, program.gradients.places()
            self._sums = [aligned_zeros((program.gradients.size,)) for _ in range(native.threads)]
        given = zip(d_outputs, self._sizes, strict=True)
        filled = (np.zeros((len(positions), size)) if d is None else d.numpy() for d, size in given)
        inputs = np.hstack([positions, *filled], dtype=np.float32)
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
        pairs = zip(self._needed, d_outputs, strict=True)
        needed = {name for names, d in pairs if d is not None for name in names}
        return [torch.from_numpy(gradients[n]) if n in needed else None for n in self._trained]


@torch.enable_grad()
def _needed_by_outputs(net: nn.Module, outputs: Iterable[Any], names: list[str]) -> list[set[str]]:
    """Return, for each output, those of the named weights to which torch would give a gradient."""
    state = net.state_dict(keep_vars=True)
    weights = {name: state[name] for name in names if state[name].requires_grad}
    if not weights:
        return []
    policy, wdl, *extra = net(torch.zeros((2, FORCED + 1), dtype=torch.long))
    heads, needed = {0: policy, 1: wdl, **(extra[0] if extra else {})}, []
    for head in map(heads.__getitem__, outputs):
        found: Any = head.requires_grad and torch.autograd.grad(
            head.sum(), [*weights.values()], retain_graph=True, allow_unused=True
        )
        needed.append({n for n, one in zip(weights, found or (), strict=False) if one is not None})
    return needed


def _patterns_in(positions: Array) -> Array:
    """Return the distinct patterns of a batch, most of whose boards are repeats."""
    is_present = np.zeros(PATTERNS, bool)
    is_present.put(positions[:, :FORCED], True)
    return np.flatnonzero(is_present)


class _Operation(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, net: CompiledForward, positions: Array, *weights: Tensor) -> Any:
        context.set_materialize_grads(False)
        context.net, context.batch = net, (positions, _patterns_in(positions))
        return tuple(map(torch.from_numpy, net.forward(*context.batch)))

    @staticmethod
    def backward(context: Any, *d_outputs: Tensor | None) -> tuple[Tensor | None, ...]:
        return None, None, *context.net.backward(*context.batch, d_outputs)
