"""The thin layer that makes the roles Ray actors. Import it only once Ray is started or joined."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import ray
from ray.exceptions import RayActorError, RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from uttt_zero.base.collector import collect_seldom
from uttt_zero.base.errors import InputError, RunError
from uttt_zero.base.own_code import packed, targets_in, unpack
from uttt_zero.runtime.placement import ClusterNode, choose_home, cuda_cards, place_actors, request
from uttt_zero.training.config import Role, TrainConfig
from uttt_zero.training.driver.runtime import Actor, Fault, Future, Placement, Reply, timed
from uttt_zero.training.plan import Plan

NODE_POLL_SECONDS = 2


def live_nodes() -> list[ClusterNode]:
    try:
        resources = {node["NodeID"]: node["Resources"] for node in ray.nodes() if node["Alive"]}
    except RayError as error:
        raise RunError(f"Ray's head does not answer ({error})") from None
    return [
        ClusterNode(name, int(own.get("CPU", 0)), cuda_cards(own), int(own.get("memory", 0)))
        for name, own in sorted(resources.items())
    ]


class _OwnCode(NamedTuple):
    """The user's, as it was when the run began. A node need not have its files."""

    model_files: dict[str, str]
    admitted: bytes


class _Host:
    """Holds one object in an actor's process."""

    def __init__(self) -> None:
        collect_seldom()

    def build(self, threads: int | None, code: _OwnCode, build: Callable[[], Any]) -> Reply:
        if threads is not None:
            from uttt_zero.inference.devices import use_threads
            from uttt_zero.model.custom import define_models

            use_threads(threads)
            define_models(code.model_files)
            unpack(code.admitted)
        self._held, *times = timed(build)
        return Reply(None, *times)

    def call(self, method: Callable[..., Any], *args: Any, **kwargs: Any) -> Reply:
        return timed(method, self._held, *args, **kwargs)

    def hand_over(self, method: Callable[..., Any], *args: Any, **kwargs: Any) -> tuple[Reply, Any]:
        reply = self.call(method, *args, **kwargs)
        return reply._replace(value=None), reply.value


class _Future(NamedTuple):
    reply: Any
    value: Any = None  # of a call that hands it over


def _resolved(argument: Any) -> Any:
    return argument.value if isinstance(argument, _Future) else argument


class _RayActor:
    def __init__(self, actor: Any, *build_arguments: Any) -> None:
        self._actor = actor
        self.built: Future = _Future(actor.build.remote(*build_arguments))

    def call(self, method: Callable[..., Any], *args: Any, **kwargs: Any) -> Future:
        kwargs = {name: _resolved(argument) for name, argument in kwargs.items()}
        return _Future(self._actor.call.remote(method, *map(_resolved, args), **kwargs))

    def hand_over(self, method: Callable[..., Any], *args: Any, **kwargs: Any) -> Future:
        remote = self._actor.hand_over.options(num_returns=2).remote
        return _Future(*remote(method, *args, **kwargs))

    def stop(self) -> None:
        ray.kill(self._actor)


class RayRuntime:
    call_seconds = 0.5
    queue_depth = 2  # the next call is already there when one ends

    def __init__(self, config: TrainConfig, plan: Plan) -> None:
        # Here, for they import torch, and the replay buffer's process imports this module.
        from uttt_zero.model.architectures import model_name
        from uttt_zero.model.custom import custom_sources

        self._config, self._plan = config, plan
        # Callbacks stay with the driver.
        parts = targets_in(config.model_dump(exclude={"callbacks"}))
        targets = [model_name(config.model), *(target for _, target in parts)]
        self._code = _OwnCode(custom_sources(), packed(targets))
        self._home: ClusterNode | None = None
        self._survey()

    def placements(self) -> list[Placement]:
        if time.monotonic() - self._surveyed_at > NODE_POLL_SECONDS:
            self._survey()
        return self._placements

    def spawn(self, role: Role, placement: Placement | None, build: Callable[[], Any]) -> Actor:
        options: dict[str, Any] = request(role, placement, self._plan.device)
        threads: int | None = 1
        if placement:
            options["scheduling_strategy"] = NodeAffinitySchedulingStrategy(placement.node, False)
        elif home := self._home:  # or else it waits for a node that can take it
            options["scheduling_strategy"] = NodeAffinitySchedulingStrategy(home.id, soft=True)
            if role == "learner":
                threads = min(self._plan.learner_threads, home.cpus)
        if role == "replay":
            threads = None  # it has no use for torch, and is 200 MB smaller without it
        host = type(role, (_Host,), {})  # so that `ps` and Ray's tools show the role's name
        # Ray would keep a record of each call, and its memory would grow for hours.
        actor: Any = ray.remote(host).options(enable_task_events=False, **options).remote()
        return _RayActor(actor, threads, self._code, build)

    def next_reply(
        self, futures: list[_Future], timeout: float
    ) -> tuple[Future, Reply | Fault] | None:
        by_reply = {future.reply: future for future in futures}
        if not futures:
            time.sleep(timeout)
            return None
        ready, _ = ray.wait(list(by_reply), timeout=timeout)
        if not ready:
            return None
        if isinstance(outcome := _outcome(ready[0]), Fault):
            self._survey()  # or a slot on a lost node would be filled, and fail, again and again
        return by_reply[ready[0]], outcome

    def _survey(self) -> None:
        nodes, device = live_nodes(), self._plan.device
        if self._home not in nodes:
            self._home = choose_home(nodes, device)
        self._placements = place_actors(self._config, nodes, self._home, device)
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
