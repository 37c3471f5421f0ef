"""A pattern net as the matrices that the kernel reads.

The trunk's weights are levels from -127 to 127, and its inputs are rounded to levels from 0 to 127
as it runs, as in `inference/cpu/int8.py`. The encoder stays in float32.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from uttt_zero.base.arrays import Array
from uttt_zero.base.simd_bytes import LEVELS
from uttt_zero.game.constants import PATTERNS
from uttt_zero.inference.cpu.int8_kernel import MIDDLE, TINY
from uttt_zero.model.layouts import DRIFT, crossed, fixed, joined
from uttt_zero.model.pattern import PatternNet


class Matrix(NamedTuple):
    values: Array  # int8 or float32 [output, input]
    outputs: Array  # a layout: see `layouts`
    inputs: Array

    def firsts(self) -> Array:
        """For each element, the flat index of the first that the symmetries make equal to it."""
        return crossed(self.outputs, self.inputs).min(0)

    def shared(self) -> "Matrix":
        return self._replace(values=self.values.ravel()[self.firsts()].reshape(self.values.shape))


class Layer(NamedTuple):
    """Output = bias + step * (the inputs' own step) * (offset + the sum of products of levels)."""

    levels: Matrix
    columns: Matrix  # [output, 3]: offset, step and bias
    scales: Matrix | None  # [input, 1]: it is multiplied by this before it is rounded


class RoundedNet(NamedTuple):
    # A float32 layer has its bias in column 0.
    encoder: list[Matrix]  # the hidden layers
    features: Matrix  # gives levels, not yet rounded
    no_features: Matrix  # [feature, 1]: the level of zero
    terms: Matrix
    stem: Layer
    blocks: list[list[Layer]]  # first, the gate if there is one, and second
    head: Layer
    board_terms: int
    gated: bool


@torch.no_grad()
def round_net(net: PatternNet, codes: Array) -> RoundedNet:
    """`codes` are typical positions, which show how large each unit gets."""
    matrices, sizes = _matrices(net), _input_sizes(net, codes)
    *encoder, last = (matrices[m] for m in net.encoder.modules() if isinstance(m, nn.Linear))
    features = last._replace(outputs=last.outputs[:, : net.features])
    steps, zeros = _feature_levels(net, features.outputs)
    in_levels = last.values[: net.features] / steps[:, None]
    in_levels[:, 0] += zeros

    def rounded(linear: nn.Linear, is_signed: bool) -> Layer:
        # Large and small inputs meet halfway, so that neither they nor their weights get only a
        # few levels. After Xiao and others, "SmoothQuant" (2022).
        units = matrices[linear].inputs[:, 1:] - 1
        size = sizes[linear][units].mean(0)[units.min(0)]
        worth = np.sqrt(size + 0.1 * size.mean() + TINY)
        layer = _round(matrices[linear], worth, MIDDLE * is_signed)
        return layer._replace(scales=_columns(units, 1 / worth))

    return RoundedNet(
        encoder=encoder,
        features=features._replace(values=in_levels),
        no_features=_columns(features.outputs, zeros),
        terms=last._replace(
            values=last.values[net.features :],
            outputs=last.outputs[:, net.features :] - net.features,
        ),
        # Ten boards' features, then the forced board's one-hot at the top level.
        stem=_round(
            matrices[net.stem],
            np.r_[np.tile(steps, 10), np.full(10, 1 / LEVELS)],
            np.r_[np.tile(zeros, 10), np.zeros(10)],
        ),
        blocks=[[rounded(m, net.gated) for m in block.children()] for block in net.blocks],  # type: ignore[arg-type]
        head=rounded(net.head, False),
        board_terms=net.board_terms,
        gated=net.gated,
    )


def _matrices(net: PatternNet) -> dict[nn.Module, Matrix]:
    """Each layer's, with the bias in column 0, and with shared weights exactly equal."""
    layouts = {layer.linear: layer for layer in net.symmetric_layers()}
    plain: dict[nn.Module, Matrix] = {}
    symmetric: dict[nn.Module, Matrix] = {}
    for linear in (module for module in net.modules() if isinstance(module, nn.Linear)):
        values = np.column_stack([linear.bias.numpy(), linear.weight.numpy()])
        plain[linear] = Matrix(values, *map(fixed, values.shape))
        if layer := layouts.get(linear):
            symmetric[linear] = Matrix(
                values, layer.outputs, joined(fixed(1), layer.inputs)
            ).shared()
    drifts = [np.abs(m.values - plain[linear].values).max() for linear, m in symmetric.items()]
    return symmetric if drifts and max(drifts) < DRIFT else plain


def _input_sizes(net: PatternNet, codes: Array) -> dict[nn.Module, Array]:
    """The root mean square of each input of each layer after the stem."""
    sizes = {}

    def note(layer: nn.Module, inputs: tuple[torch.Tensor]) -> None:
        sizes[layer] = inputs[0].square().mean(0).sqrt().numpy()

    hooks = [layer.register_forward_pre_hook(note) for layer in (*net.block_layers(), net.head)]
    net(torch.tensor(codes).long())
    for hook in hooks:
        hook.remove()
    return sizes


def _feature_levels(net: PatternNet, layout: Array) -> tuple[Array, Array]:
    """For each feature, what a level is worth, and the level of zero."""
    table = net.encoder(torch.arange(PATTERNS))[:, : net.features].numpy()
    lowest, highest = table.min(0, initial=0)[layout].min(0), table.max(0, initial=0)[layout].max(0)
    steps = np.maximum((highest - lowest) / (LEVELS - 1), TINY)
    return steps, -np.floor(lowest / steps)


def _round(matrix: Matrix, worth: Array, zero: Array | int) -> Layer:
    """`worth` is what one of each input's levels stands for, and `zero` is its level of zero."""
    biases, weights = matrix.values[:, 0], matrix.values[:, 1:] * worth
    steps = np.maximum(np.abs(weights).max(1) / LEVELS, TINY)
    levels = np.rint(weights / steps[:, None])
    return Layer(
        levels=Matrix(levels.astype(np.int8), matrix.outputs, matrix.inputs[:, 1:] - 1),
        columns=_columns(matrix.outputs, -(levels * zero).sum(1), steps, biases),
        scales=None,
    )


def _columns(layout: Array, *columns: Array) -> Matrix:
    return Matrix(np.column_stack(columns).astype(np.float32), layout, fixed(len(columns)))
