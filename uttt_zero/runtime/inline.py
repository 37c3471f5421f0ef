"""Every role in this process, one call after another: repeatable, and easy to debug or profile.

An exception is not a fault to recover from here: it reaches the debugger.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from uttt_zero.training.plan import Plan
from uttt_zero.training.runtime import Job, Reply, Seat, Ticket, Worker, timed


@dataclass(eq=False)
class _Call:
    method: str
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    value: Any = None

    def run(self) -> Reply:
        reply = timed(
            self.function, *(a.value if isinstance(a, _Call) else a for a in self.arguments)
        )
        self.value = reply.value
        return reply


class _InlineWorker:
    def __init__(self, role: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        self._built = _Call("build", role, arguments)
        self.built: Ticket = self._built

    def call(self, method: str, *arguments: Any) -> Ticket:
        return _Call(method, getattr(self._built.value, method), arguments)

    hand_over = call

    def stop(self) -> None:
        """A call that nobody waits for never runs."""


class InlineRuntime:
    call_seconds = 0.0
    queue_depth = 1

    def __init__(self, plan: Plan) -> None:
        self._seats = [Seat("here", number, plan.for_one_actor()) for number in range(plan.actors)]

    def seats(self) -> list[Seat]:
        return self._seats

    def spawn(
        self, job: Job, seat: Seat | None, role: Callable[..., Any], *arguments: Any
    ) -> Worker:
        return _InlineWorker(role, arguments)

    def next_reply(self, tickets: list[_Call], timeout: float) -> tuple[Ticket, Reply] | None:
        """Calls run when they are waited for, the oldest first."""
        return (tickets[0], tickets[0].run()) if tickets else None
