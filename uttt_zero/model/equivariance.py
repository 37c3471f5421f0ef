"""Share weights so that a net treats the 8 images of a position alike."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from uttt_zero.base.arrays import Array
from uttt_zero.model.layouts import crossed


class SymmetricLayer(NamedTuple):
    linear: nn.Linear
    inputs: Array  # see `layouts`
    outputs: Array

    def orbits(self) -> Iterator[tuple[Tensor, Array]]:
        """For each element of the weight and of the bias, the first of its orbit."""
        yield self.linear.weight, crossed(self.outputs, self.inputs).min(0)
        yield self.linear.bias, self.outputs.min(0)


class SharedGradients:
    """Gives each weight the mean gradient of its orbit, so that equal weights stay equal.

    AdamW works element by element, and Muon commutes with the symmetries.
    """

    def __init__(self, orbits: dict[Tensor, Array]) -> None:
        self._shares = []
        for weight, firsts in orbits.items():
            share = weight.new_tensor(1 / np.bincount(firsts)[firsts])
            self._shares.append((weight, torch.tensor(firsts, device=weight.device), share))

    @torch.no_grad()
    def apply(self) -> None:
        for weight, firsts, share in self._shares:
            assert weight.grad is not None
            gradient = weight.grad.view(-1)
            totals = torch.zeros_like(gradient).index_add_(0, firsts, gradient)
            torch.mul(totals.index_select(0, firsts), share, out=gradient)
