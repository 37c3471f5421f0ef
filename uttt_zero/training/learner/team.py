"""Data-parallel learning: each worker takes a share of every batch, and all take the same step.

`DistributedDataParallel` would send every gradient. A symmetric layer has only an eighth as many
distinct ones, and for nets this small one message a step is quicker than buckets.
"""

import os
import time

import torch
from torch import Tensor, distributed, nn
from torch.nn.utils import parameters_to_vector

from uttt_zero.model.equivariance import SharedWeights

_POLL_SECONDS = 0.005


def batch_shares(size: int, workers: int) -> list[int]:
    """Return how many samples of each batch each worker takes."""
    return [(size + rank) // workers for rank in range(workers)]


class Team:
    """One worker's link to the others, through the process group that the runtime has set up."""

    def __init__(self, net: nn.Module, shared: SharedWeights) -> None:
        self._weights = [weight for weight in net.parameters() if weight.requires_grad]
        self._state = [one for one in net.state_dict().values() if one.is_floating_point()]
        self._orbits = shared.orbits

    def copy_first_net(self) -> None:
        """Copy the first worker's weights and buffers to every worker.

        They drift apart, because different processors round differently and each worker has its own
        batch statistics.
        """
        distributed.broadcast(joined := parameters_to_vector(self._state), 0)
        for own, part in zip(
            self._state, joined.split([*map(Tensor.numel, self._state)]), strict=True
        ):
            own.copy_(part.view_as(own))

    @torch.no_grad()
    def add_up(self, losses: Tensor) -> Tensor:
        """Give each weight the sum of the workers' gradients, averaged over its orbit.

        Return the sum of their losses.
        """
        has_gradient = losses.new_tensor([weight.grad is not None for weight in self._weights])
        gradients = {w: torch.zeros_like(w) if w.grad is None else w.grad for w in self._weights}
        parts = [
            self._orbits[weight].means(gradient) if weight in self._orbits else gradient.flatten()
            for weight, gradient in gradients.items()
        ]
        _sum_over_workers(joined := torch.cat([losses, has_gradient, *parts]))
        losses, counts, *parts = joined.split([len(losses), len(parts), *map(len, parts)])
        for (weight, gradient), count, part in zip(
            gradients.items(), counts.tolist(), parts, strict=True
        ):
            if weight in self._orbits:
                self._orbits[weight].fill(gradient, part)
            else:
                gradient.copy_(part.view_as(gradient))
            weight.grad = gradient if count else None
        return losses


def _sum_over_workers(tensor: Tensor) -> None:
    """All-reduce a tensor in place, polling for the result before sleeping.

    With gloo on one machine, polling takes 0.7 ms instead of 2.3 ms.
    """
    deadline, work = time.monotonic() + _POLL_SECONDS, distributed.all_reduce(tensor, async_op=True)
    while not (tensor.is_cuda or work.is_completed()) and time.monotonic() < deadline:
        os.sched_yield()
    work.wait()
