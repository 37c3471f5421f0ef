"""AlphaZero's convolutional ResNet on the 9x9 grid: the textbook baseline."""

from typing import Annotated

import torch
from pydantic import Field, validate_call
from torch import Tensor, nn

from uttt_zero.game.constants import ANY_BOARD, FORCED
from uttt_zero.game.notation import MOVE_AT
from uttt_zero.layers import board_inputs
from uttt_zero.model.net import Net

# The input planes are the mover's marks, the opponent's, the boards won, lost and drawn, and the
# boards allowed.
PLANES = 6


def _convolution(inputs: int, outputs: int, size: int) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


class Block(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first = _convolution(channels, channels, 3)
        self.second = _convolution(channels, channels, 3)

    def forward(self, trunk: Tensor) -> Tensor:
        return (trunk + self.second(self.first(trunk).relu())).relu()


class ConvNet(Net):
    move_at: Tensor

    @validate_call
    def __init__(
        self,
        *,
        channels: Annotated[int, Field(ge=1, le=1024)],
        blocks: Annotated[int, Field(ge=1, le=64)],
    ) -> None:
        super().__init__()
        self.register_buffer("move_at", torch.tensor(MOVE_AT), persistent=False)
        self.stem = nn.Sequential(_convolution(PLANES, channels, 3), nn.ReLU())
        self.blocks = nn.Sequential(*(Block(channels) for _ in range(blocks)))
        self.policy = nn.Sequential(
            _convolution(channels, 2, 1), nn.ReLU(), nn.Flatten(), nn.Linear(2 * 81, 81)
        )
        self.value = nn.Sequential(
            _convolution(channels, 2, 1),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(2 * 81, 64),
            nn.ReLU(),
            nn.Linear(64, 3),
        )

    def forward(self, position: Tensor) -> tuple[Tensor, Tensor]:
        trunk = self.blocks(self.stem(self.planes(position)))
        return self.policy(trunk), self.value(trunk)

    def planes(self, position: Tensor) -> Tensor:
        """Return the input planes, as [n, 6, row, column]."""
        inputs = board_inputs(position[:, :FORCED]).to(next(self.parameters()).dtype)
        marks, closed = inputs.split((18, 3), dim=2)
        forced = position[:, FORCED, None]
        sent = (forced == torch.arange(9, device=position.device)) | (forced == ANY_BOARD)
        allowed = sent[:, :, None] * (1 - closed.sum(2, keepdim=True, dtype=closed.dtype))
        by_board = torch.cat([closed, allowed], 2)[:, :, :, None].expand(-1, -1, -1, 9)
        by_move = torch.cat([marks.unflatten(2, (2, 9)), by_board], 2).transpose(1, 2).flatten(2)
        return by_move[:, :, self.move_at]

    def hidden_weights(self) -> list[nn.Parameter]:
        return [p for p in self.blocks.parameters() if p.ndim == 4]
