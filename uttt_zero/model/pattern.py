"""The pattern net: one encoder for all nine boards, then a residual MLP.

A board has only 3^9 + 3 patterns, so for inference the encoder is folded into a table.
"""

import copy
from typing import Annotated

import torch
from pydantic import Field, validate_call
from torch import Tensor, nn

from uttt_zero.game.encoding import FORCED, PATTERNS
from uttt_zero.model.net import PATTERN_FEATURES, Net, pattern_features

Width = Annotated[int, Field(ge=1, le=4096)]
Depth = Annotated[int, Field(ge=1, le=64)]

# The head's outputs: three policy terms, by board, cell and board, then win/draw/loss.
HEAD_SIZES = (9, 9, 9, 3)


class BoardEncoder(nn.Module):
    """Patterns [n, 9] -> [n, 9, outputs]."""

    inputs: Tensor

    def __init__(self, width: int, depth: int, outputs: int) -> None:
        super().__init__()
        self.register_buffer("inputs", pattern_features(), persistent=False)
        self.layers = nn.Sequential()
        for layer in range(depth):
            self.layers.extend([nn.Linear(width if layer else PATTERN_FEATURES, width), nn.ReLU()])
        self.layers.append(nn.Linear(width, outputs))

    def forward(self, patterns: Tensor) -> Tensor:
        if not (self.training and patterns.is_cpu):
            return self.layers(self.inputs[patterns])
        # Most of a batch's boards are repeats. A GPU gains nothing by finding them.
        present = torch.bincount(patterns.flatten(), minlength=PATTERNS) > 0
        rows = (present.cumsum(0) - 1).index_select(0, patterns.flatten())
        encoded = self.layers(self.inputs.index_select(0, present.nonzero().flatten()))
        return encoded.index_select(0, rows).unflatten(0, patterns.shape)

    @torch.no_grad()
    def table(self) -> Tensor:
        """The output for every pattern."""
        return self.layers(self.inputs)


class Block(nn.Module):
    """ReLU comes before each layer, so the CPU kernel can skip the many inputs that are zero."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = nn.Linear(width, width)
        self.second = nn.Linear(width, width)

    def forward(self, trunk: Tensor) -> Tensor:
        return trunk + self.second(self.first(trunk.relu()).relu())


class PatternNet(Net):
    forced_one_hot: Tensor

    @validate_call
    def __init__(
        self,
        *,
        width: Width,
        blocks: Depth,
        features: Width,
        encoder_width: Width,
        encoder_depth: Depth,
    ) -> None:
        super().__init__()
        self.features = features
        self.register_buffer("forced_one_hot", torch.eye(10), persistent=False)
        # For each board: its features, then two policy terms for each cell.
        self.encoder: BoardEncoder | nn.Embedding = BoardEncoder(
            encoder_width, encoder_depth, features + 18
        )
        # Nine boards, the forced board once more, and which board that is.
        self.stem = nn.Linear(10 * features + 10, width)
        self.blocks = nn.Sequential(*(Block(width) for _ in range(blocks)))
        self.head = nn.Linear(width, sum(HEAD_SIZES))

    def forward(self, position: Tensor) -> tuple[Tensor, Tensor]:
        encoded = self.encoder(position[:, :FORCED])
        features, plain, scaled = encoded.split((self.features, 9, 9), dim=2)
        forced = self.forced_one_hot[position[:, FORCED]].to(features.dtype)
        forced_features = (features * forced[:, :9, None]).sum(1, dtype=features.dtype)
        trunk = self.blocks(self.stem(torch.cat([features.flatten(1), forced_features, forced], 1)))
        scale, destination, board, wdl = self.head(trunk.relu()).split(HEAD_SIZES, dim=1)
        policy = plain + scaled * scale[:, :, None] + destination[:, None, :] + board[:, :, None]
        return policy.flatten(1), wdl

    def for_inference(self) -> "PatternNet":
        folded = copy.deepcopy(self).eval()
        if isinstance(self.encoder, BoardEncoder):
            folded.encoder = nn.Embedding.from_pretrained(self.encoder.table())
        return folded

    def hidden_weights(self) -> list[nn.Parameter]:
        return [self.stem.weight, *(p for p in self.blocks.parameters() if p.ndim == 2)]  # type: ignore[list-item]
