"""Choose the learner's workers from measured speeds, so that self-play seldom waits for them."""

import warnings
from collections.abc import Sequence
from statistics import median

from uttt_zero.training.driver.learner_calls import LearnerCalls
from uttt_zero.training.driver.ledger import Ledger
from uttt_zero.training.driver.runtime import Runtime
from uttt_zero.training.driver.selfplay_calls import SelfPlayCalls
from uttt_zero.training.plan import Sizes, most_workers

SECONDS = 15  # how long to measure before each decision
LEAST_CALLS = 5  # calls that each role must finish in that time
# The *load* is the rate at which self-play at full speed would supply samples, divided by the rate
# at which the learner can train. Between LOW_LOAD and HIGH_LOAD nothing changes, unless self-play
# is seen to wait.
LOW_LOAD, HIGH_LOAD, LEAST_BUSY = 0.6, 1.5, 0.88
STALLED = 0.7  # if the two roles' busy shares sum to less than this, a fault held them up
TARGET_LOAD = 0.95


def workers_needed(now: Sizes, load: float, allowed: Sequence[int]) -> int:
    """Return the fewest workers that keep up with self-play, or else the most that are allowed.

    Workers are assumed to scale perfectly. They do not, and the next measurement corrects that.
    """
    for count in allowed:
        cores_given_up = count * (count > 1) - now.learner_workers * (now.learner_workers > 1)
        actors = max(1, now.selfplay_actors - cores_given_up)
        if load * actors / now.selfplay_actors * now.learner_workers / count <= TARGET_LOAD:
            break
    return count


def idles_cores(now: Sizes, load: float) -> bool:
    """Return whether self-play waits for more than the one core that the learner can use."""
    return (1 - 1 / load) * max(2, now.selfplay_actors) > 1


class Sizing:
    def __init__(
        self, ledger: Ledger, runtime: Runtime, learner: LearnerCalls, selfplay: SelfPlayCalls
    ) -> None:
        self._ledger, self._runtime, self._config = ledger, runtime, ledger.config
        self._learner, self._selfplay = learner, selfplay
        self._reason = ""  # the reason for a change that is under way
        self._began, self._has_warned = ledger.counters.seconds, False

    def order(self) -> None:
        sizes, seconds = self._sizes(), self._ledger.counters.seconds - self._began
        if sizes.selfplay_actors and sizes != self._ledger.state.sizes:
            self._record(sizes, self._reason or "the nodes have changed")
        elif self._runtime.call_seconds and seconds >= SECONDS:
            self._judge(sizes, seconds)

    def _judge(self, now: Sizes, seconds: float) -> None:
        players, learner = [one.paces for one in self._selfplay.slots], self._learner.slot.paces
        if min(max(map(len, players), default=0), len(learner)) < LEAST_CALLS:
            return
        made = sum(median(work / s for work, s in paces) for paces in players if paces)
        earned = made * (1 - 1 / self._config.replay.hold_out_every) * self._config.learner.reuse
        busy = sum(s for paces in players for _, s in paces) / (len(players) * seconds)
        if busy + sum(s for _, s in learner) / seconds >= STALLED:
            self._decide(now, earned / median(work / s for work, s in learner), busy)
        self._measure_anew()

    def _decide(self, now: Sizes, load: float, busy: float) -> None:
        config, room = self._config, self._runtime.learner_room
        workers = range(1, most_workers(config, self._ledger.plan.device, room) + 1)
        workers = workers[-1:] if config.learner.workers else workers
        is_waiting, wanted = load > 1 and busy < LEAST_BUSY, now.learner_workers
        if is_waiting or not LOW_LOAD <= load <= HIGH_LOAD or wanted not in workers:
            wanted = workers_needed(now, load, workers)
        self._reason = ""
        if wanted != now.learner_workers:
            self._reason = f"self-play could give the learner {load:.0%} of what it can take"
            self._learner.resize(wanted)
        elif is_waiting and idles_cores(now, load) and not self._has_warned:
            self._has_warned = True
            warnings.warn(
                f"self-play is only {busy:.0%} busy, for it waits for the learner. Raise "
                f"search.simulations to about {load * now.simulations:.0f}, or raise "
                "learner.batch_size and learner.workers"
            )

    def _sizes(self) -> Sizes:
        simulations = self._ledger.config.search.simulations
        return Sizes(len(self._selfplay.slots), self._learner.workers, simulations)

    def _record(self, sizes: Sizes, reason: str) -> None:
        self._ledger.add_sizes(sizes, reason)
        self._measure_anew()

    def _measure_anew(self) -> None:
        self._began = self._ledger.counters.seconds
        self._learner.slot.paces.clear()
        for slot in self._selfplay.slots:
            slot.paces.clear()
