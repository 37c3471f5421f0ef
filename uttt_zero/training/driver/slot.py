"""Typed calls to actors: `slot.call(SelfPlay.play, seconds).then(on_reply)`."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar, TypeVarTuple, cast

from uttt_zero.base.settings import Device
from uttt_zero.training.config import Role
from uttt_zero.training.driver.runtime import Actor, Future
from uttt_zero.training.plan import Placement

Held = TypeVar("Held")
Value = TypeVar("Value")
Arguments = TypeVarTuple("Arguments")


def do_nothing(*_: object) -> None:
    pass


@dataclass(eq=False)
class Call(Generic[Value]):
    slot: "ActorSlot[Any]"
    on_reply: Callable[[Value], None] = do_nothing
    on_lost: Callable[[], None] = do_nothing

    def then(
        self, on_reply: Callable[[Value], None], lost: Callable[[], None] = do_nothing
    ) -> None:
        """Set the callbacks for a reply and for a lost call. Exactly one of them will be called."""
        self.on_reply, self.on_lost = on_reply, lost


@dataclass(eq=False)
class ActorSlot(Generic[Held]):
    """A role's position in the run. When its actor fails, a new actor fills the same slot."""

    role: Role
    placement: Placement | None
    device: Device
    # Given a unique serial number, this returns a function that builds the actor's object from the
    # run's current state.
    builder: Callable[[int], Callable[[], Held]]
    on_restart: Callable[[], None]
    calls: dict[Future, Call[Any]]  # all slots' calls in flight, which the supervisor watches
    actor: Actor = field(init=False)
    is_ready: bool = False
    queued: int = 0
    last_call_seconds: float = 0.0
    silence: float = 0.0  # seconds for which a reply has been awaited
    # The work and the seconds of recent calls, by which the roles are sized.
    paces: deque[tuple[int, float]] = field(default_factory=lambda: deque(maxlen=1000))
    fault_times: deque[float] = field(default_factory=deque)

    def call(self, method: Callable[[Held, *Arguments], Value], *args: *Arguments) -> Call[Value]:
        return self.watch(self.actor.call(method, *args))

    def hand_over(
        self, parts: int, method: Callable[[Held, *Arguments], list[Value]], *args: *Arguments
    ) -> Value:
        """Call a method, and return a stand-in for its result, to pass to another actor's call.

        Each worker of that actor receives its part of the result directly.
        """
        self.watch(future := self.actor.hand_over(parts, method, *args))
        return cast(Value, future)

    def watch(self, future: Future) -> Call[Any]:
        self.queued += 1
        return self.calls.setdefault(future, Call(self))
