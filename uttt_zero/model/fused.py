"""The CPU back ends that run the pattern net as one kernel, and the one in float32."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from torch import nn

from uttt_zero.arrays import Array, Prediction
from uttt_zero.errors import InputError
from uttt_zero.model import fused_kernel
from uttt_zero.model.backend import Backend, Lane, empty_prediction
from uttt_zero.model.net import Net
from uttt_zero.model.pattern import BoardEncoder, PatternNet
from uttt_zero.model.pattern_kernel import CHUNK, PolicyTerms
from uttt_zero.simd import LANES

_CACHE_LINE = 64


class KernelBackend(Backend):
    forward: Callable[..., None]  # of weights, scratch, positions, logits and chances

    def __init__(self, net: Net) -> None:
        self.load(net)

    def load(self, net: Net) -> None:
        if not (type(net) is PatternNet and isinstance(net.encoder, BoardEncoder)):
            raise InputError(f"backend={self.name} runs only pattern nets: use backend=torch")
        features, terms = np.hsplit(net.encoder.table().numpy(), [net.features])
        self._width = padded(net.stem.out_features)
        self.weights = self._lay_out(
            net, features, PolicyTerms(aligned(terms.reshape(len(terms), -1, 9)), net.board_terms)
        )

    def lane(self, capacity: int) -> Lane:
        scratch = self.scratch()
        return KernelLane(lambda *arrays: self.forward(self.weights, scratch, *arrays), capacity)

    @abstractmethod
    def scratch(self) -> Any:
        """Working memory for one caller of the kernel."""

    @abstractmethod
    def _lay_out(self, net: PatternNet, features: Array, terms: PolicyTerms) -> Any:
        """The weights as the kernel takes them. `features` is [pattern, feature]."""


class FusedBackend(KernelBackend):
    name = "fused"
    forward = staticmethod(fused_kernel.forward)

    def scratch(self) -> fused_kernel.Scratch:
        sizes = self.weights.stem.shape[1] - 1, *[self._width] * 3, LANES
        return fused_kernel.Scratch(*(aligned(np.zeros((CHUNK, size))) for size in sizes))

    def _lay_out(
        self, net: PatternNet, features: Array, terms: PolicyTerms
    ) -> fused_kernel.Weights:
        return fused_kernel.Weights(
            features=aligned(features),
            terms=terms,
            gated=net.gated,
            stem=aligned(_panels(net.stem, padded(net.stem.in_features))),
            blocks=aligned(np.stack([_panels(layer, self._width) for layer in net.block_layers()])),
            head=aligned(_panels(net.head, self._width)),
        )


class KernelLane(Lane):
    """`run` takes positions, and the arrays for their logits and chances."""

    def __init__(self, run: Callable[[Array, Array, Array], None], capacity: int) -> None:
        self._run, self._outputs = run, empty_prediction(capacity)

    def submit(self, positions: Array) -> None:
        logits, wdl = self._outputs
        if len(positions) > len(logits):
            raise ValueError(f"{len(positions)} positions in a lane for {len(logits)}")
        self._result = logits[: len(positions)], wdl[: len(positions)]
        self._run(positions, logits, wdl)

    def result(self) -> Prediction:
        return self._result


def padded(size: int, unit: int = LANES) -> int:
    return -(-size // unit) * unit


def aligned(array: Array, dtype: type = np.float32) -> Array:
    """A copy that starts on a cache line, so that no vector load straddles two."""
    buffer: Array = np.empty(array.size + _CACHE_LINE, dtype)
    start = -buffer.ctypes.data % _CACHE_LINE // buffer.itemsize
    copy = buffer[start : start + array.size].reshape(array.shape)
    copy[...] = array
    return copy


def padded_matrix(layer: nn.Linear, inputs: int) -> Array:
    """[1 + inputs, outputs], with the bias in row 0, and zeros beyond the layer's own sizes."""
    matrix = np.zeros((1 + inputs, padded(layer.out_features)), np.float32)
    matrix[0, : layer.out_features] = layer.bias.detach().numpy()
    matrix[1 : 1 + layer.in_features, : layer.out_features] = layer.weight.detach().numpy().T
    return matrix


def _panels(layer: nn.Linear, inputs: int) -> Array:
    return padded_matrix(layer, inputs).reshape(1 + inputs, -1, LANES).transpose(1, 0, 2)
