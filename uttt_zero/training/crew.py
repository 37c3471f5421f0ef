"""Keep every post of a run filled: watch each call, replace a worker that fails, notice a stall."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from uttt_zero.errors import RunError
from uttt_zero.training.config import FaultConfig
from uttt_zero.training.interrupts import Interrupts
from uttt_zero.training.runtime import Fault, Job, Reply, Runtime, Seat, Ticket, Worker

POLL_SECONDS = 0.25
EVALUATOR_PATIENCE = 10  # its calls are whole matches

# Gives a role's class and its arguments as they are now, for a number that no other worker has had.
Recipe = Callable[[int], tuple[Any, ...]]


def _nothing(*_: object) -> None:
    pass


@dataclass(eq=False)
class Post:
    """A place in the run, which outlives the workers that fill it."""

    job: Job
    seat: Seat | None
    recipe: Recipe
    on_restart: Callable[[], None]
    worker: Worker = field(init=False)
    is_ready: bool = False
    queued: int = 0
    last_call_seconds: float = 0.0
    silence: float = 0.0  # seconds for which a reply has been awaited
    fault_times: deque[float] = field(default_factory=deque)


class _Call(NamedTuple):
    post: Post
    on_reply: Callable[[Any], None]
    on_lost: Callable[[], None]


class Crew:
    def __init__(
        self,
        runtime: Runtime,
        config: FaultConfig,
        interrupts: Interrupts,
        start_number: int,
        on_work: Callable[[Job, float, float], None],
        on_fault: Callable[[Job, str], None],
    ) -> None:
        self._runtime, self._config, self._interrupts = runtime, config, interrupts
        self._on_work, self._on_fault = on_work, on_fault
        self._serial = start_number << 32  # for seeds, so that no worker repeats another's games
        self._calls: dict[Ticket, _Call] = {}
        self.posts: list[Post] = []

    @property
    def is_busy(self) -> bool:
        return bool(self._calls)

    def has_room(self, post: Post) -> bool:
        return post.is_ready and post.queued < self._runtime.queue_depth

    def open(
        self,
        job: Job,
        recipe: Recipe,
        seat: Seat | None = None,
        on_restart: Callable[[], None] = _nothing,
    ) -> Post:
        self.posts.append(post := Post(job, seat, recipe, on_restart))
        self._fill(post)
        return post

    def close(self, post: Post) -> None:
        self.posts.remove(post)
        self._dismiss(post)

    def expect(
        self,
        post: Post,
        ticket: Ticket,
        on_reply: Callable[[Any], None] = _nothing,
        on_lost: Callable[[], None] = _nothing,
    ) -> Ticket:
        """Watch a call to the post's worker. Exactly one of the two functions will be called."""
        self._calls[ticket] = _Call(post, on_reply, on_lost)
        post.queued += 1
        return ticket

    def take_reply(self) -> None:
        """Wait a little for one call to end, and act on it."""
        began = time.monotonic()
        with self._interrupts.allowed():
            ended = self._runtime.next_reply(list(self._calls), POLL_SECONDS)
        # A long wait means that this process was itself asleep or busy.
        waited = min(time.monotonic() - began, 2 * POLL_SECONDS)
        for post in self.posts:
            post.silence = post.silence + waited if post.queued else 0.0
        if ended:
            self._act_on(*ended)
        self._check_for_stall()

    def last_answer(self, post: Post, method: str, seconds: float) -> Any:
        """One more call, as the run is being stopped. None if no answer comes in time."""
        if not post.is_ready:
            return None
        ended = self._runtime.next_reply([post.worker.call(method)], seconds)
        return ended[1].value if ended and isinstance(ended[1], Reply) else None

    def _act_on(self, ticket: Ticket, outcome: Reply | Fault) -> None:
        post = self._calls[ticket].post
        if isinstance(outcome, Fault) and outcome.is_own:
            self._replace(post, outcome.cause)
            return
        call = self._calls.pop(ticket)
        post.queued, post.silence = post.queued - 1, 0.0
        if isinstance(outcome, Fault):
            call.on_lost()
            return
        if post.is_ready:
            colleagues = sum(other.job == post.job for other in self.posts)
            self._on_work(post.job, outcome.cpu_seconds, outcome.seconds / colleagues)
        post.is_ready, post.last_call_seconds = True, outcome.seconds
        call.on_reply(outcome.value)

    def _fill(self, post: Post) -> None:
        post.worker = self._runtime.spawn(post.job, post.seat, *post.recipe(self._serial))
        self._serial += 1
        self.expect(post, post.worker.built)

    def _dismiss(self, post: Post) -> None:
        post.worker.stop()
        post.is_ready, post.queued, post.silence = False, 0, 0.0
        for ticket in [ticket for ticket, call in self._calls.items() if call.post is post]:
            self._calls.pop(ticket).on_lost()

    def _replace(self, post: Post, cause: str) -> None:
        self._dismiss(post)
        now, minutes = time.monotonic(), self._config.window_minutes
        post.fault_times.append(now)
        while now - post.fault_times[0] > 60 * minutes:
            post.fault_times.popleft()
        if len(post.fault_times) > self._config.restarts:
            raise RunError(
                f"the {post.job} actor failed more than faults.restarts={self._config.restarts} "
                f"times in {minutes:g} minutes, last with: {cause}"
            )
        self._on_fault(post.job, cause.partition("\n")[0])
        self._fill(post)
        post.on_restart()

    def _check_for_stall(self) -> None:
        if (limit := self._config.stall_seconds) is None:
            return
        # A node may be full of other people's work. That is no stall while anyone plays.
        someone_plays = any(post.is_ready for post in self.posts if post.job == "selfplay")
        for post in self.posts:
            patience = limit * (EVALUATOR_PATIENCE if post.job == "evaluator" else 1)
            is_spare = post.job == "selfplay" and someone_plays and not post.is_ready
            if post.silence > patience and not is_spare:
                what = "has not answered" if post.is_ready else "has found no room, or not started,"
                raise RunError(
                    f"stalled: the {post.job} actor {what} for {patience:g} s "
                    f"(faults.stall_seconds={limit:g})"
                )
