"""The interface that the driver needs from a runtime. `uttt_zero.runtime` implements it twice."""

import time
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

from uttt_zero.base.settings import Device
from uttt_zero.training.config import Role
from uttt_zero.training.plan import Placement

Future = Hashable  # stands for a call's result
Value = TypeVar("Value")


class Reply(NamedTuple):
    value: Any
    seconds: float
    cpu_seconds: float
    printed: Sequence[str] = ()  # a remote call's standard output and standard error


class Fault(NamedTuple):
    cause: str
    is_own: bool = True  # False if the actor is healthy, and only its input was lost
    frames: str = ""  # the lines of the user's files that led to it


class Actor(Protocol):
    """A handle to one object, whose calls run in order and at most once. `ActorSlot` types them.

    A learner may be several workers, each with its own object. Every worker gets each call, and the
    first worker answers.
    """

    built: Future

    def call(self, method: Callable[..., Any], *args: Any) -> Future: ...

    def hand_over(self, parts: int, method: Callable[..., Any], *args: Any) -> Future:
        """Call a method that returns a list, with one part for each worker of a later call."""

    def stop(self) -> None: ...


class Runtime(Protocol):
    call_seconds: float  # how long a call should last, or 0 if nothing may depend on the clock
    queue_depth: int  # how many calls an actor should have queued
    learner_room: int  # how many learner workers fit

    def place_learner(self, workers: int) -> int:
        """Set room aside for the learner that is spawned next. Return how many workers fit."""

    def shared(self, value: Value) -> Value:
        """Return a stand-in for an argument of many calls, which is sent to each machine once."""

    def placements(self) -> list[Placement]:
        """Return where self-play actors should run. This changes as nodes come and go."""

    def spawn(
        self, role: Role, placement: Placement | None, device: Device, build: Callable[[], Any]
    ) -> Actor: ...

    def next_reply(self, futures: list[Any], timeout: float) -> tuple[Future, Reply | Fault] | None:
        """Return the first call to end, or None on timeout. Our own errors are raised as usual."""


def timed(function: Callable[..., Any], *args: Any) -> Reply:
    start, cpu_start = time.perf_counter(), time.process_time()
    value = function(*args)
    return Reply(value, time.perf_counter() - start, time.process_time() - cpu_start)
