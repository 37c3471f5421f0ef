"""A net's forecast as a torch module, for a third output."""

import numpy as np
import torch
from torch import Tensor, nn

from uttt_zero.base.errors import InputError
from uttt_zero.game.constants import FORCED, PATTERN_CELLS, PATTERNS
from uttt_zero.model.calibration import calibration_of
from uttt_zero.model.checkpoint import Checkpoint
from uttt_zero.model.forecast import FLOOR, Forecast

EMPTY_CELLS = np.pad((PATTERN_CELLS == 0).sum(1), (0, PATTERNS - len(PATTERN_CELLS)))  # [pattern]


def forecast_of(checkpoint: Checkpoint) -> Forecast:
    if not isinstance(forecast := calibration_of(checkpoint.origin), Forecast):
        raise InputError("forecast=true, but this net has no forecast: see docs/forecast.md")
    return forecast


class ForecastHead(nn.Module):
    """`Forecast.chances` at one visit, where only the first three rows of weights count."""

    empty_cells: Tensor
    weights: Tensor

    def __init__(self, forecast: Forecast) -> None:
        super().__init__()
        self.register_buffer("empty_cells", torch.tensor(EMPTY_CELLS, dtype=torch.float32))
        self.register_buffer("weights", torch.tensor(forecast.matrix()[:3], dtype=torch.float32))

    def forward(self, position: Tensor, wdl: Tensor) -> Tensor:
        room = self.empty_cells[position[:, :FORCED]].sum(1, keepdim=True) / 81
        weights = self.weights[0] + room * (self.weights[1] + room * self.weights[2])
        win, loss = _logit(weights, wdl, turn=1), _logit(weights, wdl.flip(1), turn=-1)
        return torch.stack([win, 0 * win, loss], 1).softmax(1)


def _logit(weights: Tensor, wdl: Tensor, turn: int) -> Tensor:
    ones = torch.ones_like(wdl[:, :1])
    return (weights * torch.cat([(wdl + FLOOR).log(), ones, wdl[:, ::2], turn * ones], 1)).sum(1)
