"""Nets for the compiler's tests, and a way to hold a program to torch."""

import numpy as np
import torch
from scipy.special import softmax
from torch import nn

from uttt_zero import Net, layers
from uttt_zero.compiler.autograd import CompiledForward
from uttt_zero.compiler.front.tracing import trace
from uttt_zero.compiler.graph import Symmetry
from uttt_zero.compiler.graph_file import graph_text
from uttt_zero.export.wasm_file import Precision, WasmNet, net_bytes
from uttt_zero.game.encoding import encode_all
from uttt_zero.game.random_play import whole_games
from uttt_zero.model.checkpoint import Checkpoint
from uttt_zero.model.equivariance import SharedWeights, symmetric_layers

WIDTH = 12


class Around(Net):
    """Puts `middle(net, x, position)` between an encoder and two heads. `x` is [n, 9, 12]."""

    def __init__(self, middle, **parts):
        super().__init__()
        self.middle, self.embed = middle, nn.Linear(layers.BOARD_INPUTS, WIDTH)
        self.place = nn.Parameter(torch.randn(9, WIDTH))
        self.policy, self.value = nn.Linear(WIDTH, 9), nn.Linear(WIDTH, 3)
        for name, part in parts.items():
            setattr(self, name, part)

    def forward(self, position):
        x = self.embed(layers.board_inputs(position[:, :9]).float()) + self.place
        x = self.middle(self, x, position)
        return self.policy(x).flatten(1), self.value(x.mean(1))


def positions(count):
    return torch.tensor(encode_all(whole_games().states[:count])).long()


def traced(net):
    return trace(net, [Symmetry(n, s.inputs, s.outputs) for n, s in symmetric_layers(net).items()])


def outputs_and_gradients(net, forward, count):
    logits, wdl, *extra = forward(positions(count))
    heads = [logits, wdl, *(extra[0].values() if extra else ())]
    outputs = torch.cat([head.flatten() for head in heads])
    net.zero_grad()
    outputs.backward(torch.randn(len(outputs), generator=torch.Generator().manual_seed(0)))
    SharedWeights(net).average_gradients()
    gradients = [torch.zeros_like(w) if w.grad is None else w.grad for w in net.parameters()]
    return outputs.detach(), gradients


def assert_same_on_the_cpu(net, trace=None, counts=(101,)):
    compiled = CompiledForward(net, trace or traced(net))
    for count in counts:
        found, expected = (outputs_and_gradients(net, one, count) for one in (compiled, net))
        scale = expected[0].abs().max().item()
        torch.testing.assert_close(found[0], expected[0], atol=1e-5 * scale, rtol=0)
        largest = max(one.norm() for one in expected[1])
        for ours, theirs in zip(found[1], expected[1], strict=True):
            assert (ours - theirs).norm() < 1e-4 * theirs.norm() + 1e-5 * largest
    return compiled


def assert_same_in_wasm(net, trace):
    """With float32 weights, and through the stored form of the program."""
    weights = {name: weight.numpy() for name, weight in net.state_dict().items()}
    checkpoint = Checkpoint({}, "standard", weights, {}, graph_text(trace.net))
    wasm = WasmNet(net_bytes(checkpoint, Precision(4, 0)))
    batch = positions(101)
    logits, wdl = (one.detach().numpy() for one in net(batch)[:2])
    found = wasm.predict(batch.numpy())
    np.testing.assert_allclose(found.logits, logits, atol=2e-5 * np.abs(logits).max())
    np.testing.assert_allclose(found.wdl, softmax(wdl, 1), atol=2e-5 * max(1, np.abs(wdl).max()))
