"""Run every role in this process, one call at a time: repeatable, and easy to debug or profile.

An exception is not treated as a fault to recover from, so it reaches the debugger.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, wraps
from typing import Any

from uttt_zero.base.settings import Device
from uttt_zero.training.config import Role
from uttt_zero.training.driver.runtime import Actor, Future, Reply, Value, timed
from uttt_zero.training.plan import Placement, Plan


@dataclass(eq=False)
class _Future:
    name: str
    function: Callable[..., Any]
    args: tuple[Any, ...] = ()
    value: Any = None

    def run(self) -> Reply:
        reply = timed(self.function, *map(_resolved, self.args))
        self.value = reply.value
        return reply


def _resolved(argument: Any) -> Any:
    return argument.value if isinstance(argument, _Future) else argument


class _InlineActor:
    def __init__(self, build: Callable[[], Any]) -> None:
        self.built: Future = _Future("build", build)

    def call(self, method: Callable[..., Any], *args: Any) -> Future:
        return _Future(method.__name__, partial(method, _resolved(self.built)), args)

    def hand_over(self, parts: int, method: Callable[..., Any], *args: Any) -> Future:
        return self.call(wraps(method)(lambda *arguments: method(*arguments)[0]), *args)

    def stop(self) -> None:
        """Do nothing: there is no process to end, and a call that nobody waits for never runs."""


class InlineRuntime:
    call_seconds = 0.0
    queue_depth = learner_room = 1

    def __init__(self, plan: Plan) -> None:
        self._placements = [Placement("here", n, plan.for_one_actor()) for n in range(plan.actors)]

    def placements(self) -> list[Placement]:
        return self._placements

    def place_learner(self, workers: int) -> int:
        return 1

    def shared(self, value: Value) -> Value:
        return value

    def spawn(
        self, role: Role, placement: Placement | None, device: Device, build: Callable[[], Any]
    ) -> Actor:
        return _InlineActor(build)

    def next_reply(self, futures: list[_Future], timeout: float) -> tuple[Future, Reply] | None:
        """Run the oldest pending call and return its reply. Calls run only when waited for."""
        return (futures[0], futures[0].run()) if futures else None
