"""Keep float16 gradients from rounding to zero, by scaling the loss up.

`torch.amp.GradScaler` asks the CPU whether to skip a step, so it cannot be part of a CUDA graph.
"""

import torch
from torch import Tensor, nn

FIRST_SCALE = 2.0**12
GROWTH = 2 ** (1 / 2000)  # the scale's factor at each step that does not overflow


class LossScaler:
    def __init__(self, weights: list[nn.Parameter]) -> None:
        self._weights = weights
        self.scale = weights[0].new_full((), FIRST_SCALE)

    def backward(self, loss: Tensor) -> None:
        """Compute the unscaled gradients. If any overflowed, zero them all and halve the scale."""
        (loss * self.scale).backward()
        gradients = [weight.grad for weight in self._weights if weight.grad is not None]
        is_finite = nn.utils.get_total_norm(gradients).isfinite()
        factor = is_finite / self.scale
        for gradient in gradients:
            gradient.nan_to_num_(0, 0, 0).mul_(factor)
        self.scale *= torch.where(is_finite, GROWTH, 0.5)
