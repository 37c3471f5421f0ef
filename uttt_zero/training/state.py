"""All that a run needs to go on, but for its games, as one file."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import NonNegativeInt

from uttt_zero.arena.ratings import Result
from uttt_zero.arrays import Array
from uttt_zero.errors import InputError
from uttt_zero.files import read_arrays, write_arrays
from uttt_zero.model.checkpoint import Checkpoint
from uttt_zero.settings import Settings, naming_bad_keys
from uttt_zero.training.learner import LearnerState
from uttt_zero.training.progress import Counters
from uttt_zero.training.rating import RatingHistory

VERSION = 1


class _Header(Settings):
    counters: Counters
    nets: dict[str, dict[str, Any]]  # a checkpoint's header for each
    results: tuple[Result, ...]
    last_rating: dict[str, Any] | None
    metrics_bytes: NonNegativeInt
    is_finished: bool


@dataclass
class RunState:
    counters: Counters
    learner: LearnerState  # the newest copy, which is never older than the champion
    champion: Checkpoint
    ratings: RatingHistory
    last_rating: dict[str, Any] | None  # its fields in the status
    metrics_bytes: int  # later lines tell of work that is not in this state
    is_finished: bool = False  # the budget was spent, and the last net judged

    def rewind_to_learner(self) -> None:
        """Forget the steps that the copy of the learner has not taken. They are owed again."""
        self.counters.steps, self.counters.samples = self.learner.net.step, self.learner.samples

    def save(self, path: Path) -> None:
        nets = {"learner": self.learner.net, "champion": self.champion}
        if self.ratings.last_rated:
            nets["rated"] = self.ratings.last_rated
        header = _Header(
            counters=replace(
                self.counters, steps=self.learner.net.step, samples=self.learner.samples
            ),
            nets={name: net.header for name, net in nets.items()},
            results=self.ratings.results,
            last_rating=self.last_rating,
            metrics_bytes=self.metrics_bytes,
            is_finished=self.is_finished,
        )
        groups = {name: net.weights for name, net in nets.items()}
        groups["optimizer"] = self.learner.optimizer
        arrays = {f"{g}/{name}": a for g, group in groups.items() for name, a in group.items()}
        write_arrays(path, "state", VERSION, header.model_dump(mode="json"), arrays)

    @classmethod
    def load(cls, path: Path) -> "RunState":
        fields, arrays = read_arrays(path, "state", VERSION)

        def group(name: str) -> dict[str, Array]:
            prefix = f"{name}/"
            return {k.removeprefix(prefix): a for k, a in arrays.items() if k.startswith(prefix)}

        try:
            with naming_bad_keys():
                header = _Header(**fields)
        except InputError as error:
            raise InputError(f"{path} has a bad header: {error}") from None
        nets = {n: Checkpoint.checked(path, own, group(n)) for n, own in header.nets.items()}
        if not {"learner", "champion"} <= nets.keys():
            raise InputError(f"{path} lacks a net")
        return cls(
            header.counters,
            LearnerState(nets["learner"], group("optimizer"), header.counters.samples),
            nets["champion"],
            RatingHistory(header.results, nets.get("rated")),
            header.last_rating,
            header.metrics_bytes,
            header.is_finished,
        )
