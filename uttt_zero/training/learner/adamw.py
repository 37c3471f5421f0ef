"""AdamW by torch's fused step. torch's optimizer class takes seconds to import a compiler."""

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

_PARTS = ("exp_avg", "exp_avg_sq", "step")


class AdamW:
    def __init__(self, weights: list[nn.Parameter], rate: Tensor, weight_decay: float) -> None:
        self._weights, self._rate, self._weight_decay = weights, rate, weight_decay
        # A weight has a state only once it has had a gradient.
        self.state: dict[Tensor, dict[str, Tensor]] = {}

    @torch.no_grad()
    def step(self) -> None:
        gradients: dict[Tensor, Tensor] = {
            weight: weight.grad for weight in self._weights if weight.grad is not None
        }
        for weight in gradients.keys() - self.state.keys():
            zeros = torch.zeros_like(weight), torch.zeros_like(weight), self._rate.new_zeros(())
            self.state[weight] = dict(zip(_PARTS, zeros, strict=True))
        means, squares, steps = ([self.state[w][part] for w in gradients] for part in _PARTS)
        adamw(
            *([*gradients], [*gradients.values()], means, squares, [], steps),
            fused=True,
            capturable=self._rate.is_cuda,
            amsgrad=False,
            beta1=0.9,
            beta2=0.99,
            lr=self._rate,
            weight_decay=self._weight_decay,
            eps=1e-8,
            maximize=False,
        )
