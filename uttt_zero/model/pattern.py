"""The pattern net: one encoder for all nine boards, then a residual MLP.

A board has only 3^9 + 3 patterns, so for inference the encoder is folded into a table.
"""

import copy
from typing import Annotated

import torch
from pydantic import Field, validate_call
from torch import Tensor, nn

from uttt_zero.arrays import Array
from uttt_zero.game.encoding import FORCED, PATTERNS
from uttt_zero.model.equivariance import GRID, crossed, fixed, hidden, joined, orbits
from uttt_zero.model.net import PATTERN_FEATURES, Net, pattern_features

Width = Annotated[int, Field(ge=1, le=4096)]
Depth = Annotated[int, Field(ge=1, le=64)]

# Policy terms that the trunk scales. With more, the head would outgrow the CPU kernel's one vector.
Terms = Annotated[int, Field(ge=0, le=2)]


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
        board_terms: Terms = 1,
        destination_terms: Terms = 0,
        symmetric: bool = False,
    ) -> None:
        super().__init__()
        self.features, self.board_terms, self.symmetric = features, board_terms, symmetric
        self.terms = board_terms + destination_terms
        self.register_buffer("forced_one_hot", torch.eye(10), persistent=False)
        # For each board: its features, then for each cell a plain policy term and the scaled ones.
        self.encoder: BoardEncoder | nn.Embedding = BoardEncoder(
            encoder_width, encoder_depth, features + 9 * (1 + self.terms)
        )
        # Nine boards, the forced board once more, and which board that is.
        self.stem = nn.Linear(10 * features + 10, width)
        self.blocks = nn.Sequential(*(Block(width) for _ in range(blocks)))
        # Nine scales for each term, a logit for each destination and each board, and win/draw/loss.
        self.head = nn.Linear(width, 9 * (self.terms + 2) + 3)

    def forward(self, position: Tensor) -> tuple[Tensor, Tensor]:
        encoded = self.encoder(position[:, :FORCED])
        features, plain, *terms = encoded.split([self.features] + [9] * (1 + self.terms), dim=2)
        forced = self.forced_one_hot[position[:, FORCED]].to(features.dtype)
        forced_features = (features * forced[:, :9, None]).sum(1, dtype=features.dtype)
        trunk = self.blocks(self.stem(torch.cat([features.flatten(1), forced_features, forced], 1)))
        *scales, destination, board, wdl = self.head(trunk.relu()).split(9, dim=1)
        policy = plain + destination[:, None, :] + board[:, :, None]
        for i, (term, scale) in enumerate(zip(terms, scales, strict=True)):
            policy = policy + term * scale.unsqueeze(2 if i < self.board_terms else 1)
        return policy.flatten(1), wdl

    def for_inference(self) -> "PatternNet":
        folded = copy.deepcopy(self).eval()
        if isinstance(self.encoder, BoardEncoder):
            folded.encoder = nn.Embedding.from_pretrained(self.encoder.table())
        return folded

    def hidden_weights(self) -> list[nn.Parameter]:
        return [self.stem.weight, *(p for p in self.blocks.parameters() if p.ndim == 2)]  # type: ignore[list-item]

    def weight_orbits(self) -> dict[Tensor, Array]:
        if not self.symmetric:
            return {}
        *inner, last = (m for m in self.encoder.modules() if isinstance(m, nn.Linear))
        by_cell = self.features >= 9
        features = joined(*[GRID] * by_cell, fixed(self.features - 9 * by_cell))
        encoding, trunk = hidden(last.in_features), hidden(self.stem.out_features)
        layers = [
            (inner[0], joined(GRID, GRID, fixed(3)), encoding),
            *((layer, encoding, encoding) for layer in inner[1:]),
            (last, encoding, joined(features, *[GRID] * (1 + self.terms))),
            (self.stem, joined(crossed(GRID, features), features, GRID, fixed(1)), trunk),
            *((m, trunk, trunk) for m in self.blocks.modules() if isinstance(m, nn.Linear)),
            (self.head, trunk, joined(*[GRID] * (self.terms + 2), fixed(3))),
        ]
        return {weight: firsts for layer in layers for weight, firsts in orbits(*layer).items()}
