"""What the training loop asks of a runtime. `uttt_zero.runtime` has the two that exist."""

import time
from collections.abc import Callable, Hashable
from typing import Any, Literal, NamedTuple, Protocol

Job = Literal["selfplay", "replay", "learner", "evaluator"]
Ticket = Hashable  # stands for a call's result, and can be passed as an argument to another call


class Reply(NamedTuple):
    value: Any
    cpu_seconds: float


class Worker(Protocol):
    def call(self, method: str, *arguments: Any) -> Ticket:
        """Queue a call of the role's method. One worker's calls run in order."""


class Runtime(Protocol):
    # How long a self-play call should last, and how many calls a worker should have queued.
    play_seconds: float
    queue_depth: int

    def spawn(self, job: Job, role: Callable[..., Any], *arguments: Any) -> Worker:
        """Start building `role(*arguments)`."""

    def wait_until_ready(self) -> None:
        """Return when every role is built."""

    def next_reply(self, tickets: list[Ticket], timeout: float) -> tuple[Ticket, Reply] | None:
        """The first call to finish, or None after the timeout. A failed call raises here."""


def timed_call(role: Any, method: str, *arguments: Any) -> Reply:
    """Run a call where its role lives. An argument that was a ticket arrives as its reply."""
    values = [a.value if isinstance(a, Reply) else a for a in arguments]
    start = time.process_time()
    value = getattr(role, method)(*values)
    return Reply(value, time.process_time() - start)
