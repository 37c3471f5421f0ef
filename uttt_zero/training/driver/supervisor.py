"""Keep every slot of a run filled: watch each call, replace an actor that fails, notice a stall."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from uttt_zero.base.errors import RunError
from uttt_zero.base.settings import Device
from uttt_zero.training.config import Role
from uttt_zero.training.driver.device_check import build_after_check
from uttt_zero.training.driver.interrupts import Interrupts
from uttt_zero.training.driver.ledger import Ledger
from uttt_zero.training.driver.runtime import Fault, Future, Reply, Runtime
from uttt_zero.training.driver.slot import ActorSlot, Call, Held, Value, do_nothing
from uttt_zero.training.plan import Placement

POLL_SECONDS = 0.25
# The evaluator's stall limit is this many times longer, as its calls are whole matches.
EVALUATOR_PATIENCE = 10


class Supervisor:
    def __init__(self, ledger: Ledger, runtime: Runtime, interrupts: Interrupts) -> None:
        self._ledger, self._config = ledger, ledger.config.faults
        self.runtime, self._interrupts = runtime, interrupts
        self._calls: dict[Future, Call[Any]] = {}
        self._slots: list[ActorSlot[Any]] = []

    @property
    def is_busy(self) -> bool:
        return bool(self._calls)

    def has_room(self, slot: ActorSlot[Any]) -> bool:
        return slot.is_ready and slot.queued < self.runtime.queue_depth

    def open(
        self,
        role: Role,
        device: Device,
        builder: Callable[[int], Callable[[], Held]],
        placement: Placement | None = None,
        on_restart: Callable[[], None] = do_nothing,
    ) -> ActorSlot[Held]:
        slot = ActorSlot(role, placement, device, builder, on_restart, self._calls)
        self._slots.append(slot)
        self._fill(slot)
        return slot

    def close(self, slot: ActorSlot[Any]) -> None:
        self._slots.remove(slot)
        self._dismiss(slot)

    def close_all(self) -> None:
        while self._slots:
            self.close(self._slots[0])

    def renew(self, slot: ActorSlot[Any]) -> None:
        """Replace a healthy actor with a new one."""
        self._dismiss(slot)
        self._fill(slot)
        slot.on_restart()

    def take_reply(self) -> None:
        """Wait a little for one call to end, and act on it."""
        began = time.monotonic()
        with self._interrupts.allowed():
            ended = self.runtime.next_reply(list(self._calls), POLL_SECONDS)
        # A long wait means that this process was itself asleep or busy.
        waited = min(time.monotonic() - began, 2 * POLL_SECONDS)
        for slot in self._slots:
            slot.silence = slot.silence + waited if slot.queued else 0.0
        if ended:
            self._act_on(*ended)
        self._check_for_stall()

    def last_answer(
        self, slot: ActorSlot[Held], method: Callable[[Held], Value], seconds: float
    ) -> Value | None:
        """Make one last call as the run stops. Return its answer, or None if none comes in time."""
        ended = slot.is_ready and self.runtime.next_reply([slot.actor.call(method)], seconds)
        return ended[1].value if ended and isinstance(ended[1], Reply) else None

    def _act_on(self, future: Future, outcome: Reply | Fault) -> None:
        slot = self._calls[future].slot
        if isinstance(outcome, Fault) and outcome.is_own:
            self._replace(slot, outcome)
            return
        call = self._calls.pop(future)
        slot.queued, slot.silence = slot.queued - 1, 0.0
        if isinstance(outcome, Fault):
            call.on_lost()
            return
        if slot.is_ready:
            actors = sum(other.role == slot.role for other in self._slots)
            self._ledger.add_work(slot.role, outcome.cpu_seconds, outcome.seconds / actors)
        slot.is_ready, slot.last_call_seconds = True, outcome.seconds
        call.on_reply(outcome.value)

    def _fill(self, slot: ActorSlot[Any]) -> None:
        build = slot.builder(next(self._ledger.serials))
        if slot.device != "cpu":
            build = partial(build_after_check, build, self._ledger.config, slot.device)
        slot.actor = self.runtime.spawn(slot.role, slot.placement, slot.device, build)
        slot.watch(slot.actor.built)

    def _dismiss(self, slot: ActorSlot[Any]) -> None:
        slot.actor.stop()
        slot.is_ready, slot.queued, slot.silence = False, 0, 0.0
        for future in [future for future, call in self._calls.items() if call.slot is slot]:
            self._calls.pop(future).on_lost()

    def _replace(self, slot: ActorSlot[Any], fault: Fault) -> None:
        self._dismiss(slot)
        now, minutes = time.monotonic(), self._config.window_minutes
        slot.fault_times.append(now)
        while now - slot.fault_times[0] > 60 * minutes:
            slot.fault_times.popleft()
        if len(slot.fault_times) > self._config.restarts:
            raise RunError(
                f"the {slot.role} actor failed more than faults.restarts={self._config.restarts} "
                f"times in {minutes:g} minutes, last with: {fault.cause}"
            )
        self._ledger.add_fault(slot.role, fault.cause.partition("\n")[0] + fault.frames)
        self._fill(slot)
        slot.on_restart()

    def _check_for_stall(self) -> None:
        if (limit := self._config.stall_seconds) is None:
            return
        # A node may be full of other people's work. An actor that cannot start there is not a stall
        # while another one plays.
        someone_plays = any(slot.is_ready for slot in self._slots if slot.role == "selfplay")
        for slot in self._slots:
            is_in_match = slot.role == "evaluator" and slot.is_ready
            patience = limit * (EVALUATOR_PATIENCE if is_in_match else 1)
            is_spare = slot.role == "selfplay" and someone_plays and not slot.is_ready
            if slot.silence > patience and not is_spare:
                what = "has not answered" if slot.is_ready else "has found no room, or not started,"
                raise RunError(
                    f"stalled: the {slot.role} actor {what} for {patience:g} s "
                    f"(faults.stall_seconds={limit:g})"
                )
