"""Size a run to its machines, and refuse one that cannot fit. One machine is a cluster of one."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from uttt_zero.base.errors import InputError
from uttt_zero.base.hardware import usable_cpus, usable_memory
from uttt_zero.base.settings import Device
from uttt_zero.inference.cache import cache_bytes
from uttt_zero.search.tree import NODE
from uttt_zero.training.config import TrainConfig
from uttt_zero.training.replay import row_type

_GAMES_PER_COHORT = {"cpu": 1024, "mps": 1024, "cuda": 1024}
_TYPICAL_MOVES = 10
# What a process takes before it holds any data: experiments/sizes.py measures it.
_DRIVER_BYTES, _ACTOR_BYTES = 600_000_000, 320_000_000
_RAY_BYTES = 500_000_000  # Ray's own services, and the replay buffer's process
_CUDA_BYTES = 750_000_000  # in host memory, for each process that uses a card: an estimate
# The fewest samples of a batch for one worker. With fewer, its fixed costs would dominate.
_LEAST_SHARE = 1024
_MOST_SIMULATIONS = 2048  # a run never chooses more simulations than this


class Machine(NamedTuple):
    id: str
    cpus: int
    gpus: int
    memory: int  # bytes
    host: str = ""

    def playing_on(self, device: Device) -> Device:
        """Return self-play's device here. In a CUDA run, a machine with no GPU uses its CPUs."""
        return "cpu" if device == "cuda" and not self.gpus else device

    def learner_room(self, config: TrainConfig, device: Device) -> int:
        """Return how many of the learner's workers can each have a card, or their cores."""
        if device == "cuda":
            return min(self.gpus, self.cpus)
        return self.cpus // (config.learner.threads or 1)

    def beside(self, config: TrainConfig, device: Device, workers: int, of: int) -> "Machine":
        """Return what is left for self-play on a machine with `workers` learner workers.

        The learner has `of` workers in all. A learner with one thread can share its core, but
        several threads need cores of their own, because they wait on each other.
        """
        threads = 1 if device == "cuda" else config.learner.threads or 1
        if of * threads == 1:
            return self
        cpus = self.cpus if config.selfplay.actors else max(0, self.cpus - workers * threads)
        gpus, memory = (
            self.gpus - workers * (device == "cuda"),
            self.memory - workers * _ACTOR_BYTES,
        )
        return self._replace(cpus=cpus, gpus=gpus, memory=memory)


class Sizes(NamedTuple):
    """The sizes with which a run is working."""

    selfplay_actors: int
    learner_workers: int
    simulations: int  # per move


@dataclass(frozen=True)
class Plan:
    device: Device
    games: int  # games in each cohort
    actors: int = 1  # self-play actors
    tree_threads: int = 1  # per actor
    cohorts: int = 1  # cohorts per thread: two where the net runs on a GPU, for double buffering
    learner_workers: int = 1
    learner_threads: int = 1  # per worker
    cores: int = 1  # that self-play and the learner use

    @property
    def games_in_play(self) -> int:
        return self.actors * self.tree_threads * self.cohorts * self.games

    def for_one_actor(self) -> "Plan":
        return replace(self, actors=1, learner_workers=1, learner_threads=1)


class Placement(NamedTuple):
    """Where one self-play actor runs."""

    node: str
    number: int
    plan: Plan  # the plan for this actor alone
    gpu_share: float = 0.0


def this_machine(gpus: int) -> Machine:
    return Machine("here", usable_cpus(), gpus, usable_memory())


def most_workers(config: TrainConfig, device: Device, room: int) -> int:
    """Return the most learner workers that a run may use, if its machines fit `room` of them."""
    if config.learner.workers:
        return max(1, min(config.learner.workers, room))
    if device != "cpu" or config.runtime == "inline":
        return 1
    taken = (config.selfplay.actors or 0) * (config.selfplay.threads or 1)
    spare = min(room // 2, room - taken // (config.learner.threads or 1))
    return max(1, min(spare, config.learner.batch_size // _LEAST_SHARE))


def first_workers(config: TrainConfig, device: Device, room: int) -> int:
    """Return how many learner workers a run starts with: by default, up to a third of the cores."""
    return config.learner.workers or max(1, min(most_workers(config, device, room), room // 3))


def simulations_for(config: TrainConfig, plan: Plan) -> int:
    """Return the simulations a move with which a plan's cores make no more games than it can learn.

    The learner's settings play no part, so that a sweep over them leaves the search alone. The
    limit keeps each thread's trees within `_ACTOR_BYTES` of memory.
    """
    least, balanced = config.search.simulations, config.selfplay.balanced_cores
    if not balanced or plan.device != "cpu" or config.runtime == "inline":
        return least
    fitting = _ACTOR_BYTES // (plan.games * _TYPICAL_MOVES * NODE.itemsize)
    return max(least, min(least * plan.cores // balanced, _MOST_SIMULATIONS, fitting))


def make_plan(config: TrainConfig, nodes: Sequence[Machine], device: Device) -> Plan:
    """Return the sizes of the home node's actors, with the whole run's counts of each role."""
    if (home := choose_home(nodes, device)) is None:
        raise InputError(f"the cluster has no node with a free core for device={device}")
    for role, threads in (
        ("selfplay", config.selfplay.threads),
        ("learner", config.learner.threads),
    ):
        if (threads or 1) > home.cpus:
            raise InputError(f"{role}.threads={threads}, but there are {home.cpus} cores")
    if device == "mps" and (config.selfplay.threads or 1) > 1:
        raise InputError("selfplay.threads should be 1 on device=mps, which is not thread-safe")
    places = learner_places(config, nodes, home, device)
    if (workers := first_workers(config, device, room := len(places))) > room:
        unit = "a card" if device == "cuda" else "its own cores"
        raise InputError(f"learner.workers={workers}, but there is room for {room}, each on {unit}")
    actors = place_actors(config, nodes, home, device, places[:workers])
    if len(actors) < ((wanted := config.selfplay.actors) or 1):
        raise InputError(f"selfplay.actors={wanted}, but the cores have room for {len(actors)}")
    at_home = [actor for actor in actors if actor.node == home.id]
    learner = {"learner_workers": workers, "learner_threads": config.learner.threads or 1}
    plan = replace((at_home or actors)[0].plan, device=device, actors=len(at_home), **learner)
    _refuse_excess(config, replace(plan, learner_workers=places[:workers].count(home.id)), home)
    learners = workers * plan.learner_threads
    busy = sum(actor.plan.tree_threads for actor in actors) + learners * (learners > 1)
    return replace(plan, actors=len(actors), cores=min(busy, sum(node.cpus for node in nodes)))


def choose_home(nodes: Sequence[Machine], device: Device) -> Machine | None:
    """Return the node for the replay buffer, the evaluator and the learner's first workers."""
    able = [node for node in nodes if node.cpus and (node.gpus or device != "cuda")]
    return max(able, key=lambda node: (node.cpus, node.memory, node.id), default=None)


def learner_places(
    config: TrainConfig, nodes: Sequence[Machine], home: Machine | None, device: Device
) -> list[str]:
    """Return a node for each worker that there is room for, on as few nodes as will hold them."""
    ranked = sorted(nodes, key=lambda node: (node != home, -node.cpus, node.id))
    rooms = (node.learner_room(config, device) for node in ranked)
    return [node.id for node, room in zip(ranked, rooms, strict=True) for _ in range(room)]


def place_actors(
    config: TrainConfig,
    nodes: Sequence[Machine],
    home: Machine | None,
    device: Device,
    learner: Sequence[str],
) -> list[Placement]:
    """Place as many self-play actors on each node as fit beside the learner's workers.

    `learner` holds the node of each of those workers. If `selfplay.actors` is set, that number is
    shared out among the nodes instead.
    """
    wanted, workers = config.selfplay.actors, Counter(learner)
    free = {n: n.beside(config, device, workers[n.id], len(learner)) for n in nodes}
    if not any(own.cpus for own in free.values()):  # no CPU is free, so share the learner's
        free = {node: own._replace(cpus=node.cpus) for node, own in free.items()}
    free = {node: own for node, own in free.items() if own.cpus}
    if wanted:  # a fixed number of actors goes to the GPU nodes, if there are any
        free = {node: own for node, own in free.items() if own.playing_on(device) == "cuda"} or free
    plans = {n: _size_plan(config, own, device, None, n == home) for n, own in free.items()}
    counts = Counter({node: plan.actors for node, plan in plans.items()})
    if wanted:
        counts, threads = Counter(), config.selfplay.threads or 1
        for _ in range(min(wanted, sum(own.cpus for own in free.values()))):
            if roomy := [n for n in free if (counts[n] + 1) * min(threads, n.cpus) <= n.cpus]:
                counts[min(roomy, key=lambda n: ((counts[n] + 0.5) / plans[n].actors, n.id))] += 1
    placements = []
    for node, count in counts.items():
        plan = _size_plan(config, free[node], device, count, node == home)
        # Exactly this many fit on a GPU, so Ray cannot crowd one and leave another idle.
        per_gpu = -(-count // free[node].gpus) if plan.device == "cuda" else 0
        share = round(2 / (2 * per_gpu + 1), 3) if per_gpu else 0.0
        fitting = min(count, node.cpus // plan.tree_threads)
        placements += [Placement(node.id, n, plan.for_one_actor(), share) for n in range(fitting)]
    return placements


def _size_plan(
    config: TrainConfig, machine: Machine, device: Device, wanted: int | None, is_home: bool
) -> Plan:
    """For one machine, fill in the sizes of self-play that are not given."""
    asked, cpus, device = config.selfplay, machine.cpus, machine.playing_on(device)
    inline = config.runtime == "inline"
    if device == "cuda":
        actors = wanted or (1 if inline else min(machine.gpus, cpus))
        # The other roles and the driver keep about two cores busy.
        threads = min(asked.threads or min(max(1, (cpus - 2) // actors), 16), cpus)
    else:
        threads = min(asked.threads or 1, cpus)
        actors = wanted or (1 if inline or device == "mps" else max(1, cpus // threads))
    games = asked.games or _GAMES_PER_COHORT[device]
    plan = Plan(device, games, actors, threads, 1 if device == "cpu" else 2)
    while not wanted and plan.actors > 1:
        if sum(memory_needs(config, plan, is_home).values()) <= machine.memory:
            break
        plan = replace(plan, actors=plan.actors - 1)
    return plan


def memory_needs(config: TrainConfig, plan: Plan, is_home: bool = True) -> dict[str, int]:
    """Return the memory that a plan needs, in bytes, keyed by the settings that cause the need."""
    simulations = config.search.simulations
    playing = f"selfplay.games={plan.games} at search.simulations={simulations}"
    needs = {playing: plan.games_in_play * simulations * _TYPICAL_MOVES * NODE.itemsize}
    if plan.device == "cpu":
        needs[playing] += plan.games_in_play // plan.games * cache_bytes(plan.games)
    cuda = _CUDA_BYTES * (plan.device == "cuda")
    processes = plan.actors * (_ACTOR_BYTES + cuda) + _RAY_BYTES
    if is_home:
        needs[f"replay.capacity={config.replay.capacity}"] = (
            config.replay.capacity * row_type(config.selfplay.record).itemsize
        )
        others = plan.learner_workers + 1 + config.gate.enabled
        processes += _DRIVER_BYTES + others * (_ACTOR_BYTES + cuda)
    if config.runtime == "inline":
        return needs | {"the process itself": _DRIVER_BYTES + cuda}
    return needs | {f"the processes of runtime=ray with selfplay.actors={plan.actors}": processes}


def _refuse_excess(config: TrainConfig, plan: Plan, home: Machine) -> None:
    if sum((needs := memory_needs(config, plan)).values()) > home.memory:
        parts = sorted(needs, key=needs.__getitem__, reverse=True)
        raise InputError(
            f"there is {home.memory / 1e9:.1f} GB of memory, and the run needs about "
            + ", ".join(f"{needs[part] / 1e9:.1f} GB for {part}" for part in parts)
        )
