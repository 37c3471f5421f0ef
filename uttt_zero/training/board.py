"""What a run shows in TensorBoard."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.summary.writer.record_writer import RecordWriter
from torch.utils.tensorboard import summary

from uttt_zero.arrays import Array
from uttt_zero.game.notation import FILES, MOVE_AT
from uttt_zero.settings import flatten

# TensorBoard reads each tag of a chart as a regular expression.
LAYOUT = {
    "Strength": {
        "Elo against the anchors, with its 95% interval": [
            "Margin",
            ["rating/elo$", "rating/elo_low", "rating/elo_high"],
        ],
        "Gate: the candidate's Elo over the champion": [
            "Margin",
            ["gate/elo$", "gate/elo_low", "gate/elo_high"],
        ],
        "Solved endgames: the raw net's accuracy": ["Multiline", ["endgames/"]],
        "Gate: promoted": ["Multiline", ["gate/promoted"]],
        "Gate: the candidate's wins, draws and losses": [
            "Multiline",
            ["gate/wins", "gate/draws", "gate/losses"],
        ],
    },
    "Learning": {
        "Policy loss": ["Multiline", ["loss/policy"]],
        "Value loss": ["Multiline", ["loss/value"]],
        "Policy entropy": ["Multiline", ["learner/entropy"]],
        "Sample reuse": ["Multiline", ["data/reuse"]],
        "Staleness of the data, in steps": ["Multiline", ["data/staleness"]],
    },
    "Self-play": {
        "Results": ["Multiline", ["games/x_wins", "games/draws", "games/o_wins"]],
        "Game length": ["Multiline", ["games/length"]],
        "Opening variety": ["Multiline", ["games/opening_variety"]],
    },
    "Speed": {
        "Games a second": ["Multiline", ["speed/games"]],
        "Simulations a second": ["Multiline", ["speed/simulations"]],
        "Positions made and samples learned, a second": [
            "Multiline",
            ["speed/positions", "speed/samples"],
        ],
        "Share of CPU time": ["Multiline", ["time/"]],
        "Share of the time that each role is busy": ["Multiline", ["busy/"]],
    },
}
_COMPARED_METRICS = dict.fromkeys(
    ("rating/elo", "loss/policy_held_out", "loss/value_held_out", "speed/games")
)


class Board:
    """Every chart's x axis is the number of games played.

    Events are written at once. A writer with a thread would lose its queue when the run is killed,
    and hide a full disk.
    """

    def __init__(self, folder: Path, config: Mapping[str, Any], start: int, games: int) -> None:
        folder.mkdir(exist_ok=True)
        # TensorBoard reads the files in the order of their names.
        self._path = folder / f"events.out.tfevents.{int(time.time())}.uttt-zero.{start:06d}"
        settings = {key: "null" if value is None else value for key, value in flatten(config)}
        summaries = [summary.custom_scalars(LAYOUT), *summary.hparams(settings, _COMPARED_METRICS)]
        self._write(
            Event(file_version="brain.Event:2"),
            # Hides what an earlier process logged after the state that this one goes on from.
            Event(step=games + 1, session_log=SessionLog(status=SessionLog.START)),
            *(Event(summary=one) for one in summaries),
        )

    def add_scalars(self, figures: Mapping[str, float], games: int) -> None:
        self._write(*(Event(step=games, summary=summary.scalar(*one)) for one in figures.items()))

    def add_text(self, tag: str, text: str, games: int) -> None:
        self._write(Event(step=games, summary=summary.text(tag, text)))

    def add_first_moves(self, shares: Array, games: int) -> None:
        figure = Figure(figsize=(4.6, 4), layout="tight")
        axes = figure.subplots()
        figure.colorbar(axes.imshow(100 * shares[MOVE_AT], vmin=0), label="% of first moves")
        axes.set_xticks(range(9), list(FILES))
        axes.set_yticks(range(9), list("987654321"))
        for edge in (2.5, 5.5):
            axes.axhline(edge, color="white")
            axes.axvline(edge, color="white")
        canvas = FigureCanvasAgg(figure)
        canvas.draw()
        picture = np.asarray(canvas.buffer_rgba())
        image = summary.image("games/first_moves", picture, dataformats="HWC")
        self._write(Event(step=games, summary=image))

    def _write(self, *events: Event) -> None:
        with self._path.open("ab") as file:
            for event in events:
                event.wall_time = time.time()
                RecordWriter(file).write(event.SerializeToString())
