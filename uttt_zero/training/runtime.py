"""What the training loop asks of a runtime. `uttt_zero.runtime` has the two that exist."""

import time
from collections.abc import Callable, Hashable
from typing import Any, Literal, NamedTuple, Protocol

from uttt_zero.training.plan import Plan

Job = Literal["selfplay", "replay", "learner", "evaluator"]
Ticket = Hashable  # stands for a call's result


class Seat(NamedTuple):
    """A place for one self-play actor."""

    node: str
    number: int
    plan: Plan  # for this actor alone
    gpu_share: float = 0.0


class Reply(NamedTuple):
    value: Any
    seconds: float
    cpu_seconds: float


class Fault(NamedTuple):
    cause: str
    is_own: bool = True  # False if the worker is well, and its input was lost


class Worker(Protocol):
    built: Ticket

    def call(self, method: str, *arguments: Any) -> Ticket:
        """Queue a call of the role's method. One worker's calls run in order, and at most once."""

    def hand_over(self, method: str, *arguments: Any) -> Ticket:
        """Like `call`, for a ticket that is another call's argument. The value goes only there."""

    def stop(self) -> None: ...


class Runtime(Protocol):
    # How long a call should last, or 0 if the clock must decide nothing.
    call_seconds: float
    queue_depth: int  # how many calls a worker should have queued

    def seats(self) -> list[Seat]:
        """They change as nodes come and go."""

    def spawn(
        self, job: Job, seat: Seat | None, role: Callable[..., Any], *arguments: Any
    ) -> Worker:
        """Start building `role(*arguments)`."""

    def next_reply(self, tickets: list[Any], timeout: float) -> tuple[Ticket, Reply | Fault] | None:
        """The first call to end, or None after the timeout. Our own errors pass through."""


def timed(function: Callable[..., Any], *arguments: Any) -> Reply:
    start, cpu_start = time.perf_counter(), time.process_time()
    value = function(*arguments)
    return Reply(value, time.perf_counter() - start, time.process_time() - cpu_start)
