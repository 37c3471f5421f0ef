"""The thin layer that makes the roles Ray actors. Import it only once Ray is started or joined."""

import time
from collections.abc import Callable
from typing import Any

import ray
from ray.exceptions import RayActorError, RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from uttt_zero.errors import InputError, RunError
from uttt_zero.model.custom import custom_sources, define_models
from uttt_zero.runtime.placement import Node, choose_home, cuda_cards, place_actors, request
from uttt_zero.training.config import TrainConfig
from uttt_zero.training.plan import Plan
from uttt_zero.training.runtime import Fault, Job, Reply, Seat, Ticket, Worker, timed

NODE_POLL_SECONDS = 2


def live_nodes() -> list[Node]:
    try:
        resources = {node["NodeID"]: node["Resources"] for node in ray.nodes() if node["Alive"]}
    except RayError as error:
        raise RunError(f"Ray's head does not answer ({error})") from None
    return [
        Node(name, int(own.get("CPU", 0)), cuda_cards(own), int(own.get("memory", 0)))
        for name, own in sorted(resources.items())
    ]


class _Host:
    """Holds one role in an actor's process."""

    def build(
        self, threads: int | None, models: dict[str, str], role: Callable[..., Any], *arguments: Any
    ) -> Reply:
        if threads is not None:
            from uttt_zero.model.devices import use_threads

            use_threads(threads)
            define_models(models)
        built = timed(role, *arguments)
        self._role = built.value
        return built._replace(value=None)

    def call(self, method: str, *arguments: Any) -> Reply:
        return timed(getattr(self._role, method), *arguments)

    def hand_over(self, method: str, *arguments: Any) -> tuple[Reply, Any]:
        reply = self.call(method, *arguments)
        return reply._replace(value=None), reply.value


class _Ticket:
    def __init__(self, reply: Any, value: Any = None) -> None:
        self.reply, self.value = reply, value


class _RayWorker:
    def __init__(self, actor: Any, *build_arguments: Any) -> None:
        self._actor = actor
        self.built: Ticket = _Ticket(actor.build.remote(*build_arguments))

    def call(self, method: str, *arguments: Any) -> Ticket:
        values = (a.value if isinstance(a, _Ticket) else a for a in arguments)
        return _Ticket(self._actor.call.remote(method, *values))

    def hand_over(self, method: str, *arguments: Any) -> Ticket:
        return _Ticket(*self._actor.hand_over.options(num_returns=2).remote(method, *arguments))

    def stop(self) -> None:
        ray.kill(self._actor)


class RayRuntime:
    call_seconds = 0.5
    queue_depth = 2  # the next call is already there when one ends

    def __init__(self, config: TrainConfig, plan: Plan) -> None:
        self._config, self._plan = config, plan
        self._home: Node | None = None
        self._survey()

    def seats(self) -> list[Seat]:
        if time.monotonic() - self._surveyed_at > NODE_POLL_SECONDS:
            self._survey()
        return self._seats

    def spawn(
        self, job: Job, seat: Seat | None, role: Callable[..., Any], *arguments: Any
    ) -> Worker:
        options: dict[str, Any] = request(job, seat, self._plan.device)
        threads: int | None = 1
        if seat:
            options["scheduling_strategy"] = NodeAffinitySchedulingStrategy(seat.node, soft=False)
        elif home := self._home:  # or else it waits for a node that can take it
            options["scheduling_strategy"] = NodeAffinitySchedulingStrategy(home.id, soft=True)
            if job == "learner":
                threads = min(self._plan.learner_threads, home.cpus)
        if job == "replay":
            threads = None  # it has no use for torch, and is 200 MB smaller without it
        host = type(job, (_Host,), {})  # so that `ps` and Ray's tools show the job's name
        # Ray would keep a record of each call, and its memory would grow for hours.
        actor: Any = ray.remote(host).options(enable_task_events=False, **options).remote()
        return _RayWorker(actor, threads, custom_sources(), role, *arguments)

    def next_reply(
        self, tickets: list[_Ticket], timeout: float
    ) -> tuple[Ticket, Reply | Fault] | None:
        by_reply = {ticket.reply: ticket for ticket in tickets}
        if not tickets:
            time.sleep(timeout)
            return None
        ready, _ = ray.wait(list(by_reply), timeout=timeout)
        if not ready:
            return None
        if isinstance(outcome := _outcome(ready[0]), Fault):
            self._survey()  # or a seat on a lost node would be filled, and fail, again and again
        return by_reply[ready[0]], outcome

    def _survey(self) -> None:
        nodes, device = live_nodes(), self._plan.device
        if self._home not in nodes:
            self._home = choose_home(nodes, device)
        self._seats = place_actors(self._config, nodes, self._home, device)
        self._surveyed_at = time.monotonic()


def _outcome(reply: Any) -> Reply | Fault:
    try:
        return ray.get(reply)
    except RayTaskError as error:
        cause = error.cause
        if isinstance(cause, InputError | RunError):
            raise cause from None
        if isinstance(cause, RayError):  # that of an argument, which another actor made
            return Fault("its input was lost", is_own=False)
        return Fault(f"{type(cause).__name__}: {cause}\n{error}")
    except RayActorError:
        return Fault("its process or its node died")
    except RayError as error:
        return Fault(str(error))
