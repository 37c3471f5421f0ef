"""The thin layer that makes the roles Ray actors. Import it only once Ray is started or joined."""

import time
from collections.abc import Callable
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError

from uttt_zero.errors import InputError, RunError
from uttt_zero.training.plan import Hardware, Plan
from uttt_zero.training.runtime import Job, Reply, Ticket, Worker, timed_call

START_SECONDS = 600  # an actor that Ray cannot place would wait for ever


def requests(plan: Plan, hardware: Hardware) -> dict[Job, dict[str, float]]:
    """What each actor asks Ray for. Together they never ask for more than there is."""
    # Roles share cores, so each asks for a part of one, and the others fit in beside self-play.
    asks: dict[Job, dict[str, float]] = {
        "selfplay": {"num_cpus": 0.7 if plan.tree_threads == 1 else plan.tree_threads - 1},
        "replay": {"num_cpus": 0.1},
        "learner": {"num_cpus": 0.1},
        "evaluator": {"num_cpus": 0.1},
    }
    if plan.device == "cuda":
        actors_per_gpu = -(-plan.actors // hardware.gpus)
        asks["selfplay"]["num_gpus"] = (600 // actors_per_gpu) / 1000
        asks["learner"]["num_gpus"] = asks["evaluator"]["num_gpus"] = 0.1
    return asks


class _Host:
    """Holds one role in an actor's process."""

    def __init__(self) -> None:
        self._role: Any = None

    def build(self, role: Callable[..., Any], threads: int | None, *arguments: Any) -> None:
        if threads is not None:
            from uttt_zero.model.devices import use_threads

            use_threads(threads)
        self._role = role(*arguments)

    def call(self, method: str, *arguments: Any) -> Reply:
        return timed_call(self._role, method, *arguments)


class _RayWorker:
    def __init__(self, job: Job, actor: Any, jobs: dict[Ticket, Job]) -> None:
        self._job, self._actor, self._jobs = job, actor, jobs

    def call(self, method: str, *arguments: Any) -> Ticket:
        ticket = self._actor.call.remote(method, *arguments)
        self._jobs[ticket] = self._job
        return ticket


class RayRuntime:
    play_seconds = 0.5
    queue_depth = 2  # the next call is already there when one ends

    def __init__(self, plan: Plan, hardware: Hardware) -> None:
        self._requests = requests(plan, hardware)
        # The replay buffer has no use for torch, and is 200 MB smaller without it.
        self._threads = {
            "selfplay": 1,
            "replay": None,
            "learner": plan.learner_threads,
            "evaluator": 1,
        }
        self._jobs: dict[Ticket, Job] = {}  # of the calls under way, to name one that fails

    def spawn(self, job: Job, role: Callable[..., Any], *arguments: Any) -> Worker:
        host = type(job, (_Host,), {})  # so that `ps` and Ray's tools show the job's name
        actor: Any = ray.remote(host).options(**self._requests[job]).remote()
        self._jobs[actor.build.remote(role, self._threads[job], *arguments)] = job
        return _RayWorker(job, actor, self._jobs)

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        while self._jobs:
            self.next_reply(list(self._jobs), timeout=0.25)
            if self._jobs and time.monotonic() > deadline:
                jobs = ", ".join(sorted(set(self._jobs.values())))
                raise RunError(f"Ray found no room for {jobs} in {START_SECONDS} s: is it busy?")

    def next_reply(self, tickets: list[Any], timeout: float) -> tuple[Ticket, Reply] | None:
        ready, _ = ray.wait(tickets, timeout=timeout)
        if not ready:
            return None
        job = self._jobs.pop(ready[0])
        try:
            return ready[0], ray.get(ready[0])
        except RayTaskError as error:
            if isinstance(error.cause, InputError | RunError):
                raise error.cause from None
            raise RunError(f"the {job} actor failed: {error}") from None
        except RayError as error:
            raise RunError(f"the {job} actor died: {error}") from None
