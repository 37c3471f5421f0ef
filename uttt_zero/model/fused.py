"""The fused CPU back end: the pattern net's weights, laid out for its kernel."""

import numpy as np
from torch import nn

from uttt_zero.arrays import Array, Prediction
from uttt_zero.errors import InputError
from uttt_zero.model.backend import Backend, Lane, empty_prediction
from uttt_zero.model.fused_kernel import CHUNK, Scratch, Weights, forward
from uttt_zero.model.net import Net
from uttt_zero.model.pattern import BoardEncoder, PatternNet
from uttt_zero.simd import LANES

_CACHE_LINE = 64


class FusedBackend(Backend):
    def __init__(self, net: Net) -> None:
        self.load(net)

    def load(self, net: Net) -> None:
        if not (type(net) is PatternNet and isinstance(net.encoder, BoardEncoder)):
            raise InputError("backend=fused runs only pattern nets: use backend=torch")
        width = _padded(net.stem.out_features)
        hidden = [layer for layer in net.blocks.modules() if isinstance(layer, nn.Linear)]
        features, terms = np.hsplit(net.encoder.table().numpy(), [net.features])
        self.weights = Weights(
            features=_aligned(features),
            terms=_aligned(terms.reshape(len(terms), -1, 9)),
            board_terms=net.board_terms,
            stem=_aligned(_panels(net.stem, _padded(net.stem.in_features))),
            blocks=_aligned(np.stack([_panels(layer, width) for layer in hidden])),
            head=_aligned(_panels(net.head, width)),
        )

    def lane(self, capacity: int) -> Lane:
        return _FusedLane(self, capacity)

    def scratch(self) -> Scratch:
        """Working memory for one caller of the kernel."""
        panels, stem_rows, _ = self.weights.stem.shape
        width = panels * LANES
        return Scratch(
            inputs=_aligned(np.zeros((CHUNK, stem_rows - 1))),
            trunk=_aligned(np.zeros((CHUNK, width))),
            hidden=_aligned(np.zeros((CHUNK, width))),
            head=_aligned(np.zeros((CHUNK, LANES))),
        )


class _FusedLane(Lane):
    def __init__(self, backend: FusedBackend, capacity: int) -> None:
        self._backend = backend
        self._outputs = empty_prediction(capacity)
        self._scratch = backend.scratch()

    def submit(self, positions: Array) -> None:
        logits, wdl = self._outputs
        if len(positions) > len(logits):
            raise ValueError(f"{len(positions)} positions in a lane for {len(logits)}")
        self._result = logits[: len(positions)], wdl[: len(positions)]
        forward(self._backend.weights, self._scratch, positions, logits, wdl)

    def result(self) -> Prediction:
        return self._result


def _padded(size: int) -> int:
    return -(-size // LANES) * LANES


def _panels(layer: nn.Linear, inputs: int) -> Array:
    matrix = np.zeros((1 + inputs, _padded(layer.out_features)), np.float32)
    matrix[0, : layer.out_features] = layer.bias.detach().numpy()
    matrix[1 : 1 + layer.in_features, : layer.out_features] = layer.weight.detach().numpy().T
    return matrix.reshape(1 + inputs, -1, LANES).transpose(1, 0, 2)


def _aligned(array: Array) -> Array:
    """A float32 copy that starts on a cache line, so that no vector load straddles two."""
    buffer = np.empty(array.size + _CACHE_LINE, np.float32)
    start = -buffer.ctypes.data % _CACHE_LINE // buffer.itemsize
    copy = buffer[start : start + array.size].reshape(array.shape)
    copy[...] = array
    return copy
