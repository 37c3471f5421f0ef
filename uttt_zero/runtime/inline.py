"""Every role in this process, one call after another: repeatable, and easy to debug or profile."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from uttt_zero.training.runtime import Job, Reply, Ticket, Worker, timed_call


@dataclass(eq=False)
class _Finished:
    reply: Reply


@dataclass(eq=False)
class _InlineWorker:
    role: Any

    def call(self, method: str, *arguments: Any) -> Ticket:
        values = (a.reply if isinstance(a, _Finished) else a for a in arguments)
        return _Finished(timed_call(self.role, method, *values))


class InlineRuntime:
    play_seconds = 0.0  # exactly one move a call, whatever the clock says
    queue_depth = 1

    def spawn(self, job: Job, role: Callable[..., Any], *arguments: Any) -> Worker:
        return _InlineWorker(role(*arguments))

    def wait_until_ready(self) -> None:
        """Roles are built as they are spawned."""

    def next_reply(self, tickets: list[Ticket], timeout: float) -> tuple[Ticket, Reply]:
        oldest = tickets[0]
        assert isinstance(oldest, _Finished)
        return oldest, oldest.reply
