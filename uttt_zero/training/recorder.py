"""Everything that a run writes down or shows: its folder, TensorBoard, and the terminal."""

import os
import socket
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any, Protocol

from uttt_zero.model.checkpoint import Checkpoint
from uttt_zero.training.archive import Archive
from uttt_zero.training.board import Board
from uttt_zero.training.config import TrainConfig
from uttt_zero.training.figures import Figures, verdict_text
from uttt_zero.training.games import Games
from uttt_zero.training.gate import Verdict
from uttt_zero.training.learner import LearnerState
from uttt_zero.training.plan import Plan
from uttt_zero.training.progress import Progress
from uttt_zero.training.pruning import surplus_steps
from uttt_zero.training.rating import Rating, RatingHistory
from uttt_zero.training.run_folder import RunFolder, code_origin
from uttt_zero.training.runtime import Job
from uttt_zero.training.state import RunState

SAVE_SECONDS = 10
STATES_KEPT = 2  # the older one, in case the newer is damaged


class View(Protocol):
    def begin(self, folder: RunFolder, plan: Plan, progress: Progress, changes: list[str]) -> None:
        """Called once the run folder exists."""

    def show(self, line: dict[str, Any]) -> None:
        """Take a line of `metrics.jsonl`."""


class Recorder:
    def __init__(self, config: TrainConfig, folder: RunFolder, state: RunState, view: View) -> None:
        self.config, self.state, self._folder, self._view = config, state, folder, view
        self._counters = state.counters
        self.progress = Progress(config, state.counters)
        self.archive = Archive(folder, config)
        self._code = code_origin()
        self._saved_at = self._reported_at = state.counters.seconds
        self._figures = Figures(state.counters)

    def open(self, plan: Plan, changes: list[str]) -> None:
        """Make the folder, or bring it back to the state from which the run goes on."""
        folder, state, settings = self._folder, self.state, self.config.model_dump()
        self.start_number = folder.begin(settings, asdict(plan), changes)
        state.metrics_bytes = folder.cut_metrics(state.metrics_bytes)
        self.save("starting")
        self.add_candidate(state.champion)
        self.crown(state.champion)
        self._board = Board(folder.tensorboard, settings, self.start_number, self._counters.games)
        self._view.begin(folder, plan, self.progress, changes)

    def start(self) -> None:
        """The budget's clock runs from here, once the roles are ready."""
        self.progress.start()
        self._write_status("running")

    def add_work(self, job: Job, cpu_seconds: float, seconds_each: float) -> None:
        """`seconds_each` is a call's length, spread over the job's actors."""
        self._counters.cpu_seconds[job] += cpu_seconds
        self._figures.add_work(job, seconds_each)

    def add_fault(self, job: Job, cause: str) -> None:
        self._counters.restarts[job] += 1
        restarts = {f"restarts/{job}": self._counters.restarts[job]}
        self._log("fault", restarts, role=job, cause=cause)

    def add_games(self, games: Games) -> None:
        first = self._counters.games
        self._counters.add_games(games, self.config)
        self._figures.add_games(games)
        self.archive.add(first, games)

    def add_steps(self, steps: int, figures: dict[str, float]) -> None:
        self._counters.steps += steps
        self._counters.samples += steps * self.config.learner.batch_size
        self._figures.add_learning(figures)

    def keep_learner(self, learner: LearnerState) -> None:
        counters = self._counters
        work = {"games": counters.games, "seconds": round(counters.seconds, 1)}
        origin = {**learner.net.origin, **work, "seed": self.config.seed, **self._code}
        self.state.learner = replace(learner, net=replace(learner.net, origin=origin))

    def add_candidate(self, candidate: Checkpoint) -> None:
        candidate.save(self._folder.checkpoint(candidate.step))

    def crown(self, champion: Checkpoint) -> None:
        self.state.champion = champion
        champion.save(self._folder.champion)

    def add_verdict(self, candidate: Checkpoint, verdict: Verdict) -> None:
        self._counters.gates += 1
        self._counters.promotions += verdict.promoted
        figures = {"promoted": int(verdict.promoted), **verdict.tally, **verdict.elo._asdict()}
        self._log(
            "gate",
            {f"gate/{name}": value for name, value in figures.items()},
            candidate=candidate.step,
            champion=self.state.champion.step,
            capped=verdict.capped,
            elo0=verdict.sprt.elo0,
            elo1=verdict.sprt.elo1,
        )
        text = verdict_text(candidate.step, verdict.promoted, **verdict.tally)
        self._board.add_text("gate/verdict", text, self._counters.games)

    def add_rating(self, rated: Checkpoint, rating: Rating) -> None:
        if not self._folder.checkpoint(rated.step).exists():  # pruned since a later one was crowned
            self.add_candidate(rated)
        self.state.ratings = RatingHistory(rating.results, rated)
        self.state.last_rating = {
            **rating.elo._asdict(),
            "rating": {
                "step": rating.step,
                "simulations": self.config.evaluator.simulations,
                "anchor": rating.anchor,
                "anchor_elo": self.config.rating.anchors[rating.anchor],
                **rating.tally,
            },
        }
        figures = {f"rating/{name}": value for name, value in rating.elo._asdict().items()}
        curve = [{"step": step, **elo._asdict()} for step, elo in rating.curve.items()]
        details = {"champion": rating.step, "anchor": rating.anchor, **rating.tally, "curve": curve}
        self._log("rating", figures, **details)
        if (counts := self._figures.take_first_moves()).any():
            self._board.add_first_moves(counts / counts.sum(), self._counters.games)
            self._log("first_moves", {}, counts=counts.tolist())

    def tick(self) -> None:
        self.progress.tick()
        if self._counters.seconds - self._reported_at >= self.config.run.report_seconds:
            self.report()
        if self._counters.seconds - self._saved_at >= SAVE_SECONDS:
            self.save()

    def report(self) -> None:
        self.progress.tick()
        self._reported_at = self._counters.seconds
        self._log("progress", self._figures.take(), share=self.progress.share)
        self._write_status("running")

    def save(self, status: str = "running") -> None:
        """Games before the state that counts them, so that a stop between the two loses nothing."""
        self._saved_at, self.state.is_finished = self._counters.seconds, status == "finished"
        self.archive.flush()
        states = self._folder.state_files()
        self.state.save(self._folder.state(max(states, default=-1) + 1))
        self._write_status(status)
        for path in list(states.values())[: 1 - STATES_KEPT]:
            path.unlink(missing_ok=True)
        self._prune()

    def close(self, status: str) -> None:
        self.state.rewind_to_learner()
        self.save(status)

    def _prune(self) -> None:
        self.archive.prune(self._counters.prune_games_from)
        if (most := self.config.keep.checkpoints) is not None:
            files = self._folder.checkpoint_files()
            protected = {step for step in files if step < self._counters.prune_steps_from}
            protected |= {self.state.champion.step, *self.state.ratings.steps}
            for step in surplus_steps(list(files), most, protected):
                files[step].unlink(missing_ok=True)

    def _work(self) -> dict[str, Any]:
        counters = self._counters
        counts = {name: getattr(counters, name) for name in ("games", "positions", "steps")}
        return {"seconds": round(counters.seconds, 2), **counts}

    def _log(self, kind: str, figures: Mapping[str, float], **details: Any) -> None:
        line = {"kind": kind, **self._work(), **figures, **details}
        self.state.metrics_bytes = self._folder.append_metrics(line)
        self._board.add_scalars(figures, self._counters.games)
        self._view.show(line)

    def _write_status(self, status: str) -> None:
        counters = self._counters
        self._folder.write_status(
            {
                "state": status,
                "host": socket.gethostname(),
                "pid": os.getpid(),
                "rules": self.config.rules,
                "share": self.progress.share,
                **self._work(),
                "simulations": counters.simulations,
                "time": counters.time_shares(),
                "restarts": counters.restarts,
                "gates": counters.gates,
                "promotions": counters.promotions,
                "champion_step": self.state.champion.step,
                **(
                    self.state.last_rating
                    or dict.fromkeys(("elo", "elo_low", "elo_high", "rating"))
                ),
            }
        )
