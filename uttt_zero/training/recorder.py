"""Everything that a run writes down or shows: its folder, TensorBoard, and the terminal."""

import os
import socket
from dataclasses import asdict
from typing import Any, Protocol

from omegaconf import OmegaConf

from uttt_zero.model.checkpoint import Checkpoint
from uttt_zero.training.board import Board
from uttt_zero.training.config import TrainConfig
from uttt_zero.training.evaluator import Rating, Verdict
from uttt_zero.training.figures import Figures, time_shares
from uttt_zero.training.games import Games, save_games
from uttt_zero.training.plan import Plan
from uttt_zero.training.progress import Progress
from uttt_zero.training.run_folder import RunFolder, code_origin

GAMES_FILE_SECONDS = 20


class View(Protocol):
    def begin(self, folder: RunFolder, plan: Plan) -> None:
        """Called once the run folder exists."""

    def show(self, line: dict[str, Any]) -> None:
        """Take a line of `metrics.jsonl`."""

    def tick(self, progress: Progress) -> None:
        """Called several times a second."""


class Recorder:
    def __init__(self, config: TrainConfig, plan: Plan, folder: RunFolder, view: View) -> None:
        self._config, self._folder, self._view = config, folder, view
        settings = config.model_dump()
        folder.create(OmegaConf.to_yaml(settings), asdict(plan))
        self._board = Board(folder.tensorboard, settings)
        self._code = code_origin()
        self.progress = Progress(config.budget)
        self._unsaved: list[Games] = []
        self._games_saved = 0
        self._saved_at = self._reported_at = 0.0
        self._champion_step = self._gates = self._promotions = 0
        self._rating: Rating | None = None
        self._figures = Figures(self.progress, config.learner.batch_size)
        self._write_status("starting")

    def start(self) -> None:
        """The budget's clock starts here, once the roles are ready."""
        self.progress.start()
        self._write_status("running")

    def origin(self) -> dict[str, Any]:
        """What a checkpoint made now should say of where it came from."""
        progress = self.progress
        counters = {"games": progress.games, "seconds": round(progress.seconds, 1)}
        return {**counters, "seed": self._config.seed, **self._code}

    def add_games(self, games: Games, simulations: int) -> None:
        self._unsaved.append(games)
        self.progress.games += games.size
        self.progress.positions += int(games.is_target.sum())
        self.progress.simulations += simulations
        self._figures.add_games(games)

    def add_steps(self, steps: int, figures: dict[str, float]) -> None:
        self.progress.steps += steps
        self._figures.add_learning(figures)

    def add_candidate(self, candidate: Checkpoint) -> None:
        candidate.save(self._folder.checkpoint(candidate.step))

    def crown(self, champion: Checkpoint) -> None:
        champion.save(self._folder.champion)
        self._champion_step = champion.step

    def add_verdict(self, candidate: Checkpoint, verdict: Verdict) -> None:
        self._gates += 1
        self._promotions += verdict.promoted
        figures = {"promoted": int(verdict.promoted), **verdict.tally, **verdict.elo._asdict()}
        self._log(
            "gate",
            {f"gate/{name}": value for name, value in figures.items()},
            candidate=candidate.step,
            champion=self._champion_step,
            capped=verdict.capped,
        )

    def add_rating(self, rating: Rating) -> None:
        self._rating = rating
        figures = {f"rating/{name}": value for name, value in rating.elo._asdict().items()}
        curve = [{"step": step, **elo._asdict()} for step, elo in rating.curve.items()]
        details = {"champion": rating.step, "anchor": rating.anchor, **rating.tally, "curve": curve}
        self._log("rating", figures, **details)
        if (counts := self._figures.take_first_moves()).any():
            self._board.add_first_moves(counts / counts.sum(), self.progress.games)
            self._log("first_moves", {}, counts=counts.tolist())

    def tick(self) -> None:
        seconds = self.progress.seconds
        if seconds - self._saved_at >= GAMES_FILE_SECONDS:
            self._save_games()
        if seconds - self._reported_at >= self._config.run.report_seconds:
            self.report()
        self._view.tick(self.progress)

    def report(self) -> None:
        self._reported_at = self.progress.seconds
        self._log("progress", self._figures.take(), share=self.progress.share)
        self._write_status("running")

    def close(self, state: str) -> None:
        self._save_games()
        self._write_status(state)
        self._board.close()

    def _save_games(self) -> None:
        self._saved_at = self.progress.seconds
        if any(part.size for part in self._unsaved):
            games = Games.join(self._unsaved)
            save_games(self._folder.games(self._games_saved), games, self._config.rules)
            self._unsaved, self._games_saved = [], self._games_saved + games.size

    def _counters(self) -> dict[str, Any]:
        progress = self.progress
        return {
            "seconds": round(progress.seconds, 2),
            "games": progress.games,
            "positions": progress.positions,
            "steps": progress.steps,
        }

    def _log(self, kind: str, figures: dict[str, float], **details: Any) -> None:
        line = {"kind": kind, **self._counters(), **figures, **details}
        self._folder.append_metrics(line)
        self._board.add_scalars(figures, self.progress.games)
        self._view.show(line)

    def _write_status(self, state: str) -> None:
        rating = self._rating
        self._folder.write_status(
            {
                "state": state,
                "host": socket.gethostname(),
                "pid": os.getpid(),
                "rules": self._config.rules,
                "share": self.progress.share,
                **self._counters(),
                "simulations": self.progress.simulations,
                "time": time_shares(self.progress.cpu_seconds),
                "gates": self._gates,
                "promotions": self._promotions,
                "champion_step": self._champion_step,
                **(
                    rating.elo._asdict()
                    if rating
                    else dict.fromkeys(("elo", "elo_low", "elo_high"))
                ),
                "rating": rating
                and {
                    "step": rating.step,
                    "simulations": self._config.evaluator.simulations,
                    "anchor": rating.anchor,
                    "anchor_elo": self._config.rating.anchors[rating.anchor],
                    **rating.tally,
                },
            }
        )
