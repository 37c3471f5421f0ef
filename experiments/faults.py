"""Kill random roles and the whole run at random moments: `python experiments/faults.py [KILLS]`.

It fails if a process is left, a game is stored twice or not at all, a kill goes uncounted, a curve
doubles back, or more than 30 seconds of work are lost.
"""

import random
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from processes import actors_of, is_alive, start_training, wait_for

from uttt_zero import load_run
from uttt_zero.base.files import read_json
from uttt_zero.training.config import ROLES
from uttt_zero.training.store.run_folder import RunFolder
from uttt_zero.training.store.state import RunState

WHOLE_RUN = "run"
MOST_SECONDS_LOST = 30
# A buffer that wraps many times, and a report in every second, to measure the loss against.
SETTINGS = ("experiment=smoke", "replay.capacity=50_000", "run.report_seconds=0.5")


def check(is_true: object, claim: str) -> None:
    if not is_true:
        raise AssertionError(f"not true: {claim}")


class Victim:
    """A run, which is started again whenever it is killed."""

    def __init__(self, scratch: Path, longest_pause: float, seed: int) -> None:
        self.folder, self._log = RunFolder(scratch / "run"), scratch / "log"
        self._rng, self._longest_pause = random.Random(seed), longest_pause
        self.seconds_lost: list[float] = []
        self.start("budget.minutes=600")

    def start(self, budget: str) -> None:
        settings = (*SETTINGS, budget, "faults.restarts=99", f"run.dir={self.folder.path}")
        self.driver = start_training(self._log, *settings)
        self._wait_for(lambda: self._status().get("pid") == self.driver.pid)

    def kill(self, target: str) -> None:
        if target != WHOLE_RUN:
            self._wait_for(lambda: self._status()["state"] == "running")
        # Kills also fall in start-ups and refills. Only a kill of the run loses the unsaved work,
        # so only its pause has to span the time between two saves.
        time.sleep(self._rng.uniform(0, self._longest_pause / (1 if target == WHOLE_RUN else 6)))
        if target == WHOLE_RUN:
            self.kill_driver()
            self.start("budget.minutes=600")
            return
        notice = f"restarting the {target} actor"
        self._wait_for(lambda: actors_of(self.driver, target))
        before = self._log.read_text().count(notice)
        # The rater's death would show only at its next rating, so the gate dies with it.
        actors = actors_of(self.driver, target)
        for actor in actors if target == "evaluator" else [self._rng.choice(actors)]:
            actor.kill()
        self._wait_for(lambda: self._log.read_text().count(notice) > before)

    def kill_driver(self) -> None:
        family = self.driver.children(recursive=True)
        self.driver.kill()
        self.driver.wait()
        wait_for(lambda: not any(is_alive(process.pid) for process in family), seconds=10)
        saved = RunState.load(max(self.folder.state_files().values())).counters
        lines = self.folder.read_metrics()
        # The work that is kept ends at the last report that the state covers in every respect.
        covered = [
            line["seconds"]
            for line in lines
            if line["games"] <= saved.games and line["steps"] <= saved.steps
        ]
        self.seconds_lost.append(lines[-1]["seconds"] - max(covered, default=0) if lines else 0)

    def finish(self) -> dict[str, Any]:
        self.kill_driver()
        self.start(f"budget.minutes={(self._status()['seconds'] + 3) / 60}")
        check(self.driver.wait() == 0, f"the run finishes: {self._log.read_text()[-2000:]}")
        return self._status()

    def _status(self) -> dict[str, Any]:
        return read_json(self.folder.status) if self.folder.status.exists() else {}

    def _wait_for(self, condition: Any) -> None:
        wait_for(lambda: self.driver.poll() is not None or condition())
        check(self.driver.poll() is None, f"the run goes on: {self._log.read_text()[-2000:]}")


def survive(targets: Sequence[str], scratch: Path, longest_pause: float, seed: int) -> str:
    victim = Victim(scratch, longest_pause, seed)
    try:
        for target in targets:
            victim.kill(target)
        status = victim.finish()
    finally:
        with suppress(psutil.NoSuchProcess):
            victim.driver.kill()

    run = load_run(victim.folder.path)
    games, progress = run.games, run.metrics["progress"]
    move_lists = {moves.tobytes() for moves in np.split(games["moves"], games["starts"][1:])}
    check(np.array_equal(games["numbers"], np.arange(status["games"])), "every game is stored")
    check(len(move_lists) == status["games"], "no game is stored twice")
    check(status["positions"] == games["is_target"].sum(), "every position is counted once")
    check(all((np.diff(progress[x]) >= 0).all() for x in ("games", "seconds")), "curves go on")
    check(max(victim.seconds_lost) <= MOST_SECONDS_LOST, f"little is lost: {victim.seconds_lost}")
    return (
        f"Kills: {dict(Counter(targets))}, and one more of the run before it finished\n"
        f"Seconds lost to a kill of the run: {np.mean(victim.seconds_lost):.1f} on average, "
        f"{max(victim.seconds_lost):.1f} at most\n"
        f"{status['games']:,} games, each stored once; {status['steps']:,} steps; "
        f"reuse {progress['data/reuse'][-1]:.2f}; Elo {status['elo']:.0f}"
    )


def main(kills: str = "200") -> None:
    targets = random.Random(0).choices([*ROLES, WHOLE_RUN], k=int(kills))
    with tempfile.TemporaryDirectory() as scratch:
        print(survive(targets, Path(scratch), longest_pause=12, seed=0))


if __name__ == "__main__":
    main(*sys.argv[1:2])
