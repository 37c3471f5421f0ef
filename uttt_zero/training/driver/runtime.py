"""What the driver asks of a runtime. `uttt_zero.runtime` has the two that exist."""

import time
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, Protocol, TypeVar

from uttt_zero.base.settings import Device
from uttt_zero.training.config import Role
from uttt_zero.training.plan import Plan

Future = Hashable  # stands for a call's result
Value = TypeVar("Value")


class Placement(NamedTuple):
    """Where one self-play actor runs."""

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
    is_own: bool = True  # False if the actor is well, and its input was lost


class Actor(Protocol):
    """Holds one object. Its calls run in order, and at most once. `ActorSlot` gives them types.

    A learner may be several workers, each with an object. All get each call, and the first answers.
    """

    built: Future

    def call(self, method: Callable[..., Any], *args: Any) -> Future: ...

    def hand_over(self, parts: int, method: Callable[..., Any], *args: Any) -> Future:
        """Like `call`, for a list with a part for each worker of the call that it is given to."""

    def stop(self) -> None: ...


class Runtime(Protocol):
    call_seconds: float  # how long a call should last, or 0 if the clock must decide nothing
    queue_depth: int  # how many calls an actor should have queued
    learner_room: int  # for how many of the learner's workers

    def place_learner(self, workers: int) -> int:
        """Set room aside for the learner that is spawned next. Return how many workers fit."""

    def shared(self, value: Value) -> Value:
        """Return a stand-in for an argument of many calls, which is sent to each machine once."""

    def placements(self) -> list[Placement]:
        """They change as nodes come and go."""

    def spawn(
        self, role: Role, placement: Placement | None, device: Device, build: Callable[[], Any]
    ) -> Actor: ...

    def next_reply(self, futures: list[Any], timeout: float) -> tuple[Future, Reply | Fault] | None:
        """The first call to end, or None after the timeout. Our own errors pass through."""


def timed(function: Callable[..., Any], *args: Any) -> Reply:
    start, cpu_start = time.perf_counter(), time.process_time()
    value = function(*args)
    return Reply(value, time.perf_counter() - start, time.process_time() - cpu_start)
