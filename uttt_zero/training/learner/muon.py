"""Muon: momentum whose update is orthogonalised (Jordan et al., 2024).

`torch.optim.Muon` always computes in bfloat16, which most CPUs only emulate, and takes no
convolutions. This one batches matrices of one shape, and can be captured in a CUDA graph.
"""

import math
from collections import defaultdict
from collections.abc import Mapping

import torch
from torch import Tensor, nn

from uttt_zero.compiler.spectra import Spectrum, spectrum_of
from uttt_zero.model.equivariance import symmetric_layers

MOMENTUM = 0.95
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
ITERATIONS = 3  # the usual 5 learn no better here


def spectra_by_weight(net: nn.Module) -> dict[Tensor, Spectrum]:
    """Return the Fourier basis of each symmetric matrix, in which it is a few small blocks."""
    return {
        one.weight: spectrum_of(one.inputs, one.outputs) for one in symmetric_layers(net).values()
    }


def orthogonalise(x: Tensor) -> Tensor:
    """Orthogonalise matrices [n, rows, columns] approximately, by Newton-Schulz iteration.

    Their singular values must be at most 1, and end up near 1.
    """
    if x.shape[1] > x.shape[2]:
        return orthogonalise(x.mT).mT
    a, b, c = _NEWTON_SCHULZ
    for _ in range(ITERATIONS):
        gram = torch.bmm(x, x.mT)
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x


class Muon:
    """The Muon optimizer. `rate` is a tensor, which the caller changes in place."""

    def __init__(
        self,
        weights: list[nn.Parameter],
        rate: Tensor,
        weight_decay: float,
        precision: torch.dtype = torch.float32,
        spectra: Mapping[Tensor, Spectrum] | None = None,
    ) -> None:
        self._spectra = spectra or {}
        alike = defaultdict(list)
        for weight in dict.fromkeys(weights):  # a shared matrix may be listed many times
            alike[weight.shape, self._spectra.get(weight)].append(weight)
        self._groups = list(alike.values())
        self._momenta = [torch.zeros_like(torch.stack([*g]).flatten(2)) for g in self._groups]
        # The state is kept by weight, as in torch's optimizers. These are views of `_momenta`.
        self.state = {
            weight: {"momentum": momentum}
            for group, momenta in zip(self._groups, self._momenta, strict=True)
            for weight, momentum in zip(group, momenta, strict=True)
        }
        self._rate, self._weight_decay, self._precision = rate, weight_decay, precision

    @torch.no_grad()
    def step(self) -> None:
        for group, momentum in zip(self._groups, self._momenta, strict=True):
            own = [torch.zeros_like(w) if w.grad is None else w.grad for w in group]
            gradients = torch.stack(own).flatten(2)
            momentum.lerp_(gradients, 1 - MOMENTUM)
            updates = gradients.lerp_(momentum, MOMENTUM)  # Nesterov
            updates /= torch.linalg.matrix_norm(updates, keepdim=True) + 1e-12
            if spectrum := self._spectra.get(group[0]):
                spectrum.by_blocks(
                    lambda x: orthogonalise(torch.from_numpy(x)).numpy(), updates.numpy()
                )
            else:
                updates = orthogonalise(updates.to(self._precision)).float()
            # This scale matches the size of AdamW's updates, so that one rate serves both.
            updates *= -0.2 * math.sqrt(max(updates.shape[1:])) * self._rate
            kept = 1 - self._rate * self._weight_decay
            for weight, update in zip(group, updates, strict=True):
                if weight.grad is not None:  # or it is frozen, or no loss needs it
                    torch.addcmul(update.reshape(weight.shape), weight, kept, out=weight)
