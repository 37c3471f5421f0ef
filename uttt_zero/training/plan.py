"""Size a run to the hardware, and refuse one that cannot fit."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from uttt_zero.base.errors import InputError
from uttt_zero.base.hardware import usable_cpus, usable_memory
from uttt_zero.base.settings import Device
from uttt_zero.inference.cache import cache_bytes
from uttt_zero.search.tree import NODE
from uttt_zero.training.config import TrainConfig
from uttt_zero.training.replay import ROW

_GAMES_PER_TABLE = {"cpu": 512, "mps": 1024, "cuda": 1024}
_TYPICAL_MOVES = 10
# What a process takes before it holds any data: docs/limits.md has the measurement.
_DRIVER_BYTES, _ACTOR_BYTES = 600_000_000, 320_000_000
_RAY_BYTES = 500_000_000  # Ray's own services, and the replay buffer's process
_CUDA_BYTES = 750_000_000  # in host memory, for each process that uses a card: an estimate
# The fewest samples of a batch for one worker. With fewer, its fixed costs would dominate.
_LEAST_SHARE = 1024
_MOST_SIMULATIONS = 2048  # a run never chooses more simulations than this


class Hardware(NamedTuple):
    cpus: int
    gpus: int
    memory: int  # bytes
    device: Device  # never "auto"

    def learner_room(self, config: TrainConfig) -> int:
        """Return how many of the learner's workers can each have a card, or their cores."""
        if self.device == "cuda":
            return min(self.gpus, self.cpus)
        return self.cpus // (config.learner.threads or 1)

    def beside(self, config: TrainConfig, workers: int, of: int) -> "Hardware":
        """Return the hardware left for self-play on a machine with `workers` learner workers.

        The learner has `of` workers in all. A learner with one thread can share its core, but
        several threads need cores of their own, because they wait on each other.
        """
        threads = 1 if self.device == "cuda" else config.learner.threads or 1
        if of * threads == 1:
            return self
        cpus = self.cpus if config.selfplay.actors else max(0, self.cpus - workers * threads)
        gpus = self.gpus - workers * (self.device == "cuda")
        device = "cpu" if self.device == "cuda" and not gpus else self.device
        return Hardware(cpus, gpus, self.memory - workers * _ACTOR_BYTES, device)


class Sizes(NamedTuple):
    """The sizes with which a run is working."""

    selfplay_actors: int
    learner_workers: int
    simulations: int  # per move


@dataclass(frozen=True)
class Plan:
    device: Device
    games: int  # games at each table
    actors: int = 1  # self-play actors
    tree_threads: int = 1  # per actor
    tables: int = 1  # tables per thread: two where the net runs on a GPU, for double buffering
    learner_workers: int = 1
    learner_threads: int = 1  # per worker

    @property
    def games_in_play(self) -> int:
        return self.actors * self.tree_threads * self.tables * self.games

    def for_one_actor(self) -> "Plan":
        return replace(self, actors=1, learner_workers=1, learner_threads=1)


def local_hardware(device: Device, gpus: int) -> Hardware:
    return Hardware(usable_cpus(), gpus, usable_memory(), device)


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
    learners = plan.learner_workers * plan.learner_threads
    cores = plan.actors * plan.tree_threads + learners * (learners > 1)
    fitting = _ACTOR_BYTES // (plan.games * _TYPICAL_MOVES * NODE.itemsize)
    return max(least, min(least * cores // balanced, _MOST_SIMULATIONS, fitting))


def make_plan(config: TrainConfig, hardware: Hardware) -> Plan:
    workers = first_workers(config, hardware.device, room := hardware.learner_room(config))
    if workers > max(1, room):
        unit = "a card" if hardware.device == "cuda" else "its own cores"
        raise InputError(f"learner.workers={workers}, but there is room for {room}, each on {unit}")
    plan = size_plan(config, hardware.beside(config, workers, workers))
    threads = config.learner.threads or 1
    plan = replace(plan, device=hardware.device, learner_workers=workers, learner_threads=threads)
    _refuse_excess(config, plan, hardware)
    return plan


def size_plan(config: TrainConfig, hardware: Hardware, is_home: bool = True) -> Plan:
    """For one machine, fill in the sizes of self-play that the config leaves at null."""
    asked, cpus, device = config.selfplay, max(1, hardware.cpus), hardware.device
    inline = config.runtime == "inline"
    if device == "cuda":
        actors = asked.actors or (1 if inline else min(hardware.gpus, cpus))
        # The other roles and the driver keep about two cores busy.
        threads = asked.threads or min(max(1, (cpus - 2) // actors), 16)
    else:
        threads = asked.threads or 1
        actors = asked.actors or (1 if inline or device == "mps" else max(1, cpus // threads))
    games = asked.games or _GAMES_PER_TABLE[device]
    plan = Plan(device, games, actors, threads, 1 if device == "cpu" else 2)
    while not asked.actors and plan.actors > 1:
        if sum(memory_needs(config, plan, is_home).values()) <= hardware.memory:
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
        needs[f"replay.capacity={config.replay.capacity}"] = config.replay.capacity * ROW.itemsize
        others = plan.learner_workers + 1 + config.gate.enabled
        processes += _DRIVER_BYTES + others * (_ACTOR_BYTES + cuda)
    if config.runtime == "inline":
        return needs | {"the process itself": _DRIVER_BYTES + cuda}
    return needs | {f"the processes of runtime=ray with selfplay.actors={plan.actors}": processes}


def _refuse_excess(config: TrainConfig, plan: Plan, hardware: Hardware) -> None:
    cores = f"there are {hardware.cpus} cores"
    if plan.actors * plan.tree_threads > hardware.cpus:
        raise InputError(
            f"selfplay.actors={plan.actors} with selfplay.threads={plan.tree_threads} needs "
            f"{plan.actors * plan.tree_threads} cores, and {cores}"
        )
    if plan.learner_threads > hardware.cpus:
        raise InputError(f"learner.threads={plan.learner_threads}, but {cores}")
    if plan.device == "mps" and plan.tree_threads > 1:
        raise InputError("selfplay.threads should be 1 on device=mps, which is not thread-safe")
    if sum((needs := memory_needs(config, plan)).values()) > hardware.memory:
        parts = sorted(needs, key=needs.__getitem__, reverse=True)
        raise InputError(
            f"there is {hardware.memory / 1e9:.1f} GB of memory, and the run needs about "
            + ", ".join(f"{needs[part] / 1e9:.1f} GB for {part}" for part in parts)
        )
