"""Keep the weights of a net's symmetric layers shared as it learns."""

import numpy as np
import torch
from torch import Tensor, nn

from uttt_zero.base.arrays import Array
from uttt_zero.compiler.layouts import MOST_ASYMMETRY
from uttt_zero.game.constants import SYMMETRIES
from uttt_zero.layers import SymmetricLinear


def symmetric_layers(net: nn.Module) -> dict[str, SymmetricLinear]:
    return {name: one for name, one in net.named_modules() if isinstance(one, SymmetricLinear)}


class Orbits:
    """The sets of a parameter's elements that the symmetries map onto each other."""

    def __init__(self, images: Array, device: torch.device) -> None:
        """Find the orbits. `images` [8, elements] has each element's index under each symmetry."""
        firsts, numbers = np.unique(images.min(0), return_inverse=True)
        self._members = torch.tensor(images[:, firsts].ravel(), dtype=torch.int32, device=device)
        self._numbers = torch.tensor(numbers, dtype=torch.int32, device=device)

    def means(self, tensor: Tensor) -> Tensor:
        return tensor.view(-1).index_select(0, self._members).view(SYMMETRIES, -1).mean(0)

    def fill(self, tensor: Tensor, values: Tensor) -> None:
        """Give each element its orbit's value."""
        torch.index_select(values, 0, self._numbers, out=tensor.view(-1))


class SharedWeights:
    """Weight tying for symmetric layers: gradients, and then weights, are averaged over orbits.

    AdamW works element by element, and Muon commutes with the symmetries. But rounding would pull
    tied weights apart, above all in bfloat16, and so might a user's optimizer.
    """

    @torch.no_grad()
    def __init__(self, net: nn.Module) -> None:
        self.orbits = {
            weight: Orbits(images, weight.device)
            for layer in symmetric_layers(net).values()
            for weight, images in layer.images().items()
        }
        self._tied = []
        for weight, orbits in self.orbits.items():  # a net from `init=` may have untied weights
            orbits.fill(tied := torch.empty_like(weight), orbits.means(weight))
            if weight.requires_grad and (tied - weight).norm() <= MOST_ASYMMETRY * weight.norm():
                self._tied.append(weight)

    @torch.no_grad()
    def average_gradients(self) -> None:
        for weight, orbits in self.orbits.items():
            if weight.grad is not None:
                orbits.fill(weight.grad, orbits.means(weight.grad))

    @torch.no_grad()
    def tie(self) -> None:
        for weight in self._tied:
            self.orbits[weight].fill(weight, self.orbits[weight].means(weight))
