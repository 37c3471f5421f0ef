"""Train a torch module with its compiled program: through autograd, or with compiled losses."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from uttt_zero.base.arrays import Array
from uttt_zero.compiler.front.tracing import Trace
from uttt_zero.compiler.graph import TracedNet
from uttt_zero.compiler.native import NativeNet
from uttt_zero.compiler.passes.losses import LOSS_WEIGHTS, with_losses
from uttt_zero.game.constants import FORCED, PATTERNS


class CompiledForward:
    """A compiled replacement for a net's `forward` on the CPU, with as many threads as torch has.

    It reads the net's weights at each call, and any loss can use its outputs. If it `rounds`, its
    large products are those of bfloat16, on a CPU where that is faster.
    """

    def __init__(self, net: nn.Module, trace: Trace, rounds: bool = False) -> None:
        self._state, self._outputs = net.state_dict(keep_vars=True), trace.outputs
        self._needed = _needed_by_outputs(net, trace.net, self._outputs)
        self._trained = {
            n: w for n, w in self._state.items() if any(n in one for one in self._needed)
        }
        self._sizes = [math.prod(one.shape) for one in self._outputs.values()]
        self.native = NativeNet(trace.net, self._trained, torch.get_num_threads(), rounds)

    def __call__(self, position: Tensor) -> tuple[Any, ...]:
        flat = _Operation.apply(self, position.numpy(), *self._trained.values())
        parts = zip(self._outputs.items(), flat, strict=True)
        named = {name: part.reshape(-1, *one.shape).to(one.dtype) for (name, one), part in parts}
        return named.pop(0), named.pop(1), named

    def forward(self, positions: Array, patterns: Array) -> list[Array]:
        _load(native := self.native, self._state, patterns)
        outputs = native.run(native.program.forward.main, positions, native.program.outputs)
        return np.split(outputs, np.cumsum(self._sizes), 1)[:-1]

    def backward(
        self, positions: Array, patterns: Array, d_outputs: Sequence[Tensor | None]
    ) -> list[Tensor | None]:
        """Return the gradient of each trained weight, at the weights of the last `forward`."""
        given = zip(d_outputs, self._sizes, strict=True)
        filled = (np.zeros((len(positions), size)) if d is None else d.numpy() for d, size in given)
        gradients = self.native.gradients([positions, *filled], patterns)
        pairs = zip(self._needed, d_outputs, strict=True)
        needed = {name for names, d in pairs if d is not None for name in names}
        return [torch.from_numpy(gradients[n]) if n in needed else None for n in self._trained]


class CompiledLosses:
    """A net and its traced losses as one program, which needs no autograd."""

    def __init__(self, net: nn.Module, trace: Trace, loss_weights: Tensor, rounds: bool) -> None:
        assert trace.losses
        self._state = net.state_dict(keep_vars=True) | {LOSS_WEIGHTS: loss_weights}
        self._trained = set[str]().union(*_needed_by_outputs(net, trace.net, (0, 1)))
        joined, trained = with_losses(trace.net, trace.losses), {*self._trained, LOSS_WEIGHTS}
        self.native = NativeNet(joined, trained, torch.get_num_threads(), rounds)

    def backward(self, positions: Array, targets: Sequence[Array], share: float) -> Tensor:
        """Set the weights' gradients, and return the losses. Each position has this share in them.

        A symmetric layer's gradient has its orbits averaged.
        """
        _load(self.native, self._state, patterns := _patterns_in(positions))
        shares = np.full((len(positions), 1), share)
        gradients = self.native.gradients([positions, *targets, shares], patterns)
        for name in self._trained:
            self._state[name].grad = torch.from_numpy(gradients[name])
        return torch.from_numpy(gradients[LOSS_WEIGHTS])


def _load(native: NativeNet, state: dict[str, Tensor], patterns: Array) -> None:
    native.load({n: state[n].detach().numpy() for n in native.sources.pool.shapes}, patterns)


@torch.enable_grad()
def _needed_by_outputs(net: nn.Module, traced: TracedNet, outputs: Iterable[Any]) -> list[set[str]]:
    """Return, for each output, the weights to which torch would give a gradient, and so a decay."""
    is_read, state = np.zeros(traced.pool.size, bool), net.state_dict(keep_vars=True)
    for one in traced.graph.operations:
        is_read[one.matrix] = True
    names = [name for name, own in traced.pool.split(is_read).items() if own.any()]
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
