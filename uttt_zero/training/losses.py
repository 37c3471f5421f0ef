"""What the learner minimises."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

Forward = Callable[[Tensor], tuple[Tensor, Tensor]]  # as a net's


class Losses(NamedTuple):
    """Means over a batch, in nats."""

    policy: Tensor
    value: Tensor
    log_policy: Tensor  # [n, 81], for figures that need no gradient


def compute_losses(net: Forward, positions: Tensor, policies: Tensor, wdls: Tensor) -> Losses:
    """Cross-entropies against a `samples.Batch`. Illegal moves are masked before the softmax."""
    logits, wdl_logits = net(positions.long())
    levels = policies.float()
    illegal = (1 - levels).clamp_(min=0)
    target = levels.sub_(1).clamp_(min=0).square_()
    target /= target.sum(1, keepdim=True)
    log_policy = torch.add(logits.float(), illegal, alpha=-1e9).log_softmax(1)
    return Losses(
        policy=-(target * log_policy).sum() / len(target),
        value=-(wdls * wdl_logits.float().log_softmax(1)).sum() / len(wdls),
        log_policy=log_policy.detach(),
    )


def entropy(log_policy: Tensor) -> Tensor:
    return -(log_policy.exp() * log_policy).sum(1).mean()
