"""The pattern net: one encoder for all nine boards, then a residual MLP.

A board has only 3^9 + 3 patterns, so for inference the encoder is folded into a table.
"""

import copy
from typing import Any

import torch
from torch import Tensor, nn

from uttt_zero.base.arrays import Array
from uttt_zero.game.constants import FORCED
from uttt_zero.model.equivariance import SymmetricLayer
from uttt_zero.model.layouts import layer_layouts
from uttt_zero.model.net import Net, pattern_features
from uttt_zero.model.pattern_arrays import PATTERN_FEATURES, Linear, PatternArrays, PatternSizes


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
        return self.layers(self.inputs[patterns])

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


class GatedBlock(nn.Module):
    """One layer's units scale another's, so the net can multiply chances, as a line of boards does.

    After Shazeer, "GLU variants improve Transformer" (2020).
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = nn.Linear(width, width)
        self.gate = nn.Linear(width, width)
        self.second = nn.Linear(width, width)

    def forward(self, trunk: Tensor) -> Tensor:
        return trunk + self.second(self.first(trunk).relu() * self.gate(trunk))


class PatternNet(Net):
    forced_one_hot: Tensor

    def __init__(self, **arguments: Any) -> None:
        """The arguments are the fields of `PatternSizes`."""
        super().__init__()
        self.sizes = sizes = PatternSizes(**arguments)
        self.features, self.board_terms, self.terms = sizes.features, sizes.board_terms, sizes.terms
        self.symmetric, self.gated = sizes.symmetric, sizes.gated
        # On the meta device, where a run sizes its net, `eye` would import torch's compiler.
        self.register_buffer("forced_one_hot", torch.eye(10, device="cpu"), persistent=False)
        # For each board: its features, then for each cell a plain policy term and the scaled ones.
        outputs = sizes.features + 9 * (1 + sizes.terms)
        encoder = BoardEncoder(sizes.encoder_width, sizes.encoder_depth, outputs)
        self.encoder: BoardEncoder | nn.Embedding = encoder
        # Nine boards, the forced board once more, and which board that is.
        self.stem = nn.Linear(10 * sizes.features + 10, sizes.width)
        block = GatedBlock if sizes.gated else Block
        self.blocks = nn.Sequential(*(block(sizes.width) for _ in range(sizes.blocks)))
        # Nine scales for each term, a logit for each destination and each board, and win/draw/loss.
        self.head = nn.Linear(sizes.width, 9 * (sizes.terms + 2) + 3)

    def forward(self, position: Tensor) -> tuple[Tensor, Tensor]:
        encoded = self.encoder(position[:, :FORCED])
        features, terms = encoded[:, :, : self.features], encoded[:, :, self.features :]
        forced = self.forced_one_hot[position[:, FORCED]].to(features.dtype)
        forced_features = (features * forced[:, :9, None]).sum(1, dtype=features.dtype)
        trunk = self.stem(torch.cat([features.flatten(1), forced_features, forced], 1))
        head = self.head(self.blocks(trunk).relu())
        *scales, destination, board, wdl = head.split([9] * (self.terms + 2) + [3], dim=1)
        plain, *scaled = terms.split(9, dim=2)
        policy = plain + destination[:, None] + board[:, :, None]  # [n, board, cell]
        for i, (term, scale) in enumerate(zip(scaled, scales, strict=True)):
            policy = policy + term * scale.unsqueeze(2 if i < self.board_terms else 1)
        return policy.flatten(1), wdl

    def for_inference(self) -> "PatternNet":
        folded = copy.deepcopy(self).eval()
        if isinstance(self.encoder, BoardEncoder):
            folded.encoder = nn.Embedding.from_pretrained(self.encoder.table())
        return folded

    def kernel_arrays(self) -> PatternArrays | None:
        if type(self) is not PatternNet or not isinstance(self.encoder, BoardEncoder):
            return None
        return PatternArrays.of(self.sizes, {n: w.numpy() for n, w in self.state_dict().items()})

    @torch.no_grad()
    def encoded(self, patterns: Array) -> Array:
        """The encoder's outputs for some patterns."""
        return self.encoder(torch.from_numpy(patterns).long()).numpy()

    def block_layers(self) -> list[nn.Linear]:
        return [layer for layer in self.blocks.modules() if isinstance(layer, nn.Linear)]

    def trunk_layers(self) -> list[nn.Linear]:
        """All but the encoder's."""
        return [self.stem, *self.block_layers(), self.head]

    def trunk_arrays(self) -> list[Linear]:
        layers = self.trunk_layers()
        return [Linear(one.weight.detach().numpy(), one.bias.detach().numpy()) for one in layers]

    def hidden_weights(self) -> list[nn.Parameter]:
        encoder = [layer for layer in self.encoder.modules() if isinstance(layer, nn.Linear)]
        layers = (*encoder[1:-1], self.stem, *self.block_layers())
        return [layer.weight for layer in layers]  # type: ignore[misc]

    def symmetric_layers(self) -> list[SymmetricLayer]:
        layouts = layer_layouts(self.sizes) if self.symmetric else {}
        linear: dict[str, Any] = dict(self.named_modules())
        return [SymmetricLayer(linear[name], *pair) for name, pair in layouts.items()]

    def weight_orbits(self) -> dict[Tensor, Array]:
        return {w: firsts for layer in self.symmetric_layers() for w, firsts in layer.orbits()}
