"""Place actors on nodes, and size their Ray resource requests so that they always fit together."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from uttt_zero.base.errors import InputError
from uttt_zero.base.settings import Device
from uttt_zero.training.config import TrainConfig
from uttt_zero.training.driver.runtime import Placement
from uttt_zero.training.plan import Hardware, Plan, first_workers, make_plan, size_plan

# Roles other than self-play ask Ray for a sliver of a CPU, and self-play leaves room for those.
_SLIVER, _ROOM_FOR_SLIVERS = 0.001, 0.45
_APPLE_GPU = re.compile(r"accelerator_type:(M\d(-\w+)?|Apple-Silicon)")


class ClusterNode(NamedTuple):
    id: str
    cpus: int
    gpus: int
    memory: int  # bytes
    host: str = ""

    def hardware(self, device: Device) -> Hardware:
        """Return the node's hardware. In a CUDA run, a node without a GPU plays on its CPUs."""
        own = "cpu" if device == "cuda" and not self.gpus else device
        return Hardware(self.cpus, self.gpus, self.memory, own)


def cuda_cards(resources: Mapping[str, float]) -> int:
    """Return a node's number of CUDA GPUs, leaving out the Apple GPU that Ray also counts."""
    return 0 if any(map(_APPLE_GPU.fullmatch, resources)) else int(resources.get("GPU", 0))


def choose_home(nodes: Sequence[ClusterNode], device: Device) -> ClusterNode | None:
    """Return the node for the replay buffer, the evaluator and the learner's first workers."""
    able = [node for node in nodes if node.cpus and (node.gpus or device != "cuda")]
    return max(able, key=lambda node: (node.cpus, node.memory, node.id), default=None)


def learner_places(
    config: TrainConfig, nodes: Sequence[ClusterNode], home: ClusterNode | None, device: Device
) -> list[str]:
    """Return a node for each worker that there is room for, on as few nodes as will hold them."""
    ranked = sorted(nodes, key=lambda node: (node != home, -node.cpus, node.id))
    rooms = (Hardware(n.cpus, n.gpus, n.memory, device).learner_room(config) for n in ranked)
    return [node.id for node, room in zip(ranked, rooms, strict=True) for _ in range(room)]


def place_actors(
    config: TrainConfig,
    nodes: Sequence[ClusterNode],
    home: ClusterNode | None,
    device: Device,
    learner: Sequence[str],
) -> list[Placement]:
    """Place as many self-play actors on each node as fit beside the learner's workers.

    `learner` holds the node of each of those workers. If `selfplay.actors` is set, that number is
    shared out among the nodes instead.
    """
    wanted, workers = config.selfplay.actors, Counter(learner)
    free = {n: n.hardware(device).beside(config, workers[n.id], len(learner)) for n in nodes}
    if not any(own.cpus for own in free.values()):  # no CPU is free, so share the learner's
        free = {node: own._replace(cpus=node.cpus) for node, own in free.items()}
    free = {node: own for node, own in free.items() if own.cpus}
    if wanted:  # a fixed number of actors goes to the GPU nodes, if there are any
        free = {node: own for node, own in free.items() if own.device == "cuda"} or free
    plans = {n: _plan_on(own, config, None, is_home=n == home) for n, own in free.items()}
    counts = Counter({node: plan.actors for node, plan in plans.items()})
    if wanted:
        counts, threads = Counter(), config.selfplay.threads or 1
        for _ in range(min(wanted, sum(own.cpus for own in free.values()))):
            if roomy := [n for n in free if (counts[n] + 1) * min(threads, n.cpus) <= n.cpus]:
                counts[min(roomy, key=lambda n: ((counts[n] + 0.5) / plans[n].actors, n.id))] += 1
    placements = []
    for node, count in counts.items():
        plan = _plan_on(free[node], config, count)
        # Exactly this many fit on a GPU, so Ray cannot crowd one and leave another idle.
        per_gpu = -(-count // free[node].gpus) if plan.device == "cuda" else 0
        share = round(2 / (2 * per_gpu + 1), 3) if per_gpu else 0.0
        fitting = min(count, node.cpus // plan.tree_threads)
        placements += [Placement(node.id, n, plan.for_one_actor(), share) for n in range(fitting)]
    return placements


def plan_cluster(config: TrainConfig, nodes: Sequence[ClusterNode], device: Device) -> Plan:
    """Return the home node's plan, with the whole cluster's counts of actors and learner workers.

    Raise an InputError if the run does not fit the cluster.
    """
    if (home := choose_home(nodes, device)) is None:
        raise InputError(f"the cluster has no node with a free core for device={device}")
    alone = config.changed("selfplay", actors=None).changed("learner", workers=1)
    plan, places = (
        make_plan(alone, home.hardware(device)),
        learner_places(config, nodes, home, device),
    )
    if (workers := first_workers(config, device, len(places))) > len(places):
        raise InputError(f"learner.workers={workers}, but the cluster has room for {len(places)}")
    actors = len(place_actors(config, nodes, home, device, places[:workers]))
    if actors < ((wanted := config.selfplay.actors) or 1):
        raise InputError(f"selfplay.actors={wanted}, but the cluster has room for {actors}")
    return replace(plan, actors=actors, learner_workers=workers)


def request(placement: Placement | None, device: Device, workers: int = 1) -> dict[str, float]:
    """Return an actor's Ray resource request.

    NCCL needs a GPU for each of several learner workers. Each leaves room for slivers alone.
    """
    if placement is None:
        share = 0 if device != "cuda" else 1 - 5 * _SLIVER if workers > 1 else _SLIVER
        return {"num_cpus": _SLIVER, "num_gpus": share}
    cpus = placement.plan.tree_threads - _ROOM_FOR_SLIVERS
    return {"num_cpus": cpus, "num_gpus": placement.gpu_share}


def _plan_on(own: Hardware, config: TrainConfig, actors: int | None, is_home: bool = False) -> Plan:
    threads = config.selfplay.threads and min(config.selfplay.threads, own.cpus)
    return size_plan(config.changed("selfplay", actors=actors, threads=threads), own, is_home)
