"""What a run shows in TensorBoard."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from torch.utils.tensorboard.summary import hparams
from torch.utils.tensorboard.writer import SummaryWriter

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
        "Gate: promoted": ["Multiline", ["gate/promoted"]],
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
    },
}
_COMPARED_METRICS = ("rating/elo", "loss/policy_held_out", "loss/value_held_out", "speed/games")


class Board:
    """Every chart's x axis is the number of games played."""

    def __init__(self, folder: Path, config: Mapping[str, Any]) -> None:
        self._writer = SummaryWriter(str(folder), flush_secs=10)
        self._writer.add_custom_scalars(LAYOUT)
        settings = {key: "null" if value is None else value for key, value in flatten(config)}
        # add_hparams would start a second run, with metrics of its own.
        for summary in hparams(settings, dict.fromkeys(_COMPARED_METRICS)):
            self._writer._get_file_writer().add_summary(summary)

    def add_scalars(self, figures: Mapping[str, float], games: int) -> None:
        for name, value in figures.items():
            self._writer.add_scalar(name, value, games)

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
        self._writer.add_image("games/first_moves", picture, games, dataformats="HWC")

    def close(self) -> None:
        self._writer.close()
