"""Size the actors' requests for Ray's resources, so that they always fit together."""

import re
from collections.abc import Mapping

from uttt_zero.base.settings import Device
from uttt_zero.training.plan import Placement

# Roles other than self-play ask Ray for a sliver of a CPU, and self-play leaves room for those.
_SLIVER, _ROOM_FOR_SLIVERS = 0.001, 0.45
_APPLE_GPU = re.compile(r"accelerator_type:(M\d(-\w+)?|Apple-Silicon)")


def cuda_cards(resources: Mapping[str, float]) -> int:
    """Return a node's number of CUDA GPUs, leaving out the Apple GPU that Ray also counts."""
    return 0 if any(map(_APPLE_GPU.fullmatch, resources)) else int(resources.get("GPU", 0))


def request(placement: Placement | None, device: Device, workers: int = 1) -> dict[str, float]:
    """Return an actor's Ray resource request.

    NCCL needs a GPU for each of several learner workers. Each leaves room for slivers alone.
    """
    if placement is None:
        share = 0 if device != "cuda" else 1 - 5 * _SLIVER if workers > 1 else _SLIVER
        return {"num_cpus": _SLIVER, "num_gpus": share}
    cpus = placement.plan.tree_threads - _ROOM_FOR_SLIVERS
    return {"num_cpus": cpus, "num_gpus": placement.gpu_share}
