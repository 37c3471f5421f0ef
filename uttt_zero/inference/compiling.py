"""Compile a torch module, and check the program against torch before anything uses it."""

import copy
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from uttt_zero.compiler.autograd import CompiledForward
from uttt_zero.compiler.front.tracing import Trace, trace
from uttt_zero.compiler.graph import Symmetry, UnsupportedError
from uttt_zero.compiler.graph_file import graph_text
from uttt_zero.game.encoding import encode_all
from uttt_zero.game.random_play import running_games
from uttt_zero.model.equivariance import SharedWeights, symmetric_layers
from uttt_zero.model.net import Net

_POSITIONS = 67  # deliberately not a whole number of groups
# These are relative. A gradient jumps where rounding puts a unit on the other side of a ReLU, and
# a layer may be slightly off its symmetry.
_OUTPUT_TOLERANCE, _GRADIENT_TOLERANCE = 1e-3, 3e-2
_NOISE = 0.02


def program_of(net: Net) -> str:
    """Return the program that plays as a net does. An `UnsupportedError` says why there is none."""
    return graph_text(checked_trace(net, is_training=False).net)


def checked_trace(net: Net, is_training: bool) -> Trace:
    """Trace a copy of the net, and check its outputs, and in training its gradients, with torch."""
    net = copy.deepcopy(net).train(is_training)
    symmetries = [Symmetry(n, one.inputs, one.outputs) for n, one in symmetric_layers(net).items()]
    positions = torch.tensor(encode_all(running_games(_POSITIONS).states)).long()
    with torch.random.fork_rng(devices=[]), torch.set_grad_enabled(is_training):
        torch.default_generator.manual_seed(0)
        traced = trace(net, symmetries)
        compiled, shared = CompiledForward(net, traced), SharedWeights(net)
        for _ in range(2):  # the second time with noise, as a layer of zeros would hide any fault
            found, expected = (_results(net, one, shared, positions) for one in (compiled, net))
            if not all(map(_are_close, found[0], expected[0])):
                raise UnsupportedError("something that makes its outputs differ from torch's")
            if not _gradients_agree(found[1], expected[1]):
                raise UnsupportedError("something that makes its gradients differ from torch's")
            for weight in net.parameters():
                weight.grad = torch.randn_like(weight)
            shared.average_gradients()
            for weight in net.parameters():
                weight.data.add_(weight.grad, alpha=_NOISE)  # type: ignore[arg-type]
    return traced


def _results(
    net: Net, forward: Callable[[Tensor], Any], shared: SharedWeights, positions: Tensor
) -> tuple[list[Tensor], list[Tensor]]:
    """Return the outputs, and the gradients of a sum of them with irregular factors."""
    net.zero_grad()
    policy, wdl, *extra = forward(positions)
    outputs = [policy, wdl, *(extra[0].values() if extra and net.training else ())]
    outputs = [one.float().nan_to_num(torch.nan, 0, 0) for one in outputs]  # masks may be infinite
    loss = sum((one.flatten() * torch.arange(one.numel()).cos()).sum() for one in outputs)
    if loss.requires_grad:  # type: ignore[union-attr]
        loss.backward()  # type: ignore[union-attr]
        shared.average_gradients()
    return outputs, [torch.zeros_like(w) if w.grad is None else w.grad for w in net.parameters()]


def _are_close(found: Tensor, expected: Tensor) -> bool:
    """Compare outputs element by element, since a mask's -1e9 would dominate a norm."""
    if found.shape != expected.shape:
        return False
    scale = expected.abs() + expected.abs().clamp(max=1e3).mean()
    return bool(((found - expected).abs() <= _OUTPUT_TOLERANCE * scale).all())


def _gradients_agree(found: list[Tensor], expected: list[Tensor]) -> bool:
    # A gradient that should be zero, such as that of an attention key's bias, holds only rounding
    # error from the others.
    floor = 1e-3 * max((one.norm().item() for one in expected), default=0)
    pairs = zip(found, expected, strict=True)
    return all((a - b).norm() <= _GRADIENT_TOLERANCE * (b.norm() + floor) for a, b in pairs)
