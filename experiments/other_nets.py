"""Nets of other shapes, for the benchmark. Run it from this folder:

uttt-zero bench model._target_=other_nets.SendNet
uttt-zero bench model._target_=other_nets.SendNet backend=torch
"""

from functools import partial

import torch
from torch import Tensor, nn

from uttt_zero import Net, PatternNet, layers

LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]


class Subclass(PatternNet):
    """It should be as fast as its parent."""


class SendNet(Net):
    """Each board has a vector, and hears from the boards that its cells send to, and its lines."""

    lines: Tensor

    def __init__(self, width: int = 32, rounds: int = 3, heads: int = 4) -> None:
        super().__init__()
        self.width, self.heads, d = width, heads, width
        self.register_buffer(
            "lines", torch.tensor([[float(b in s) for b in range(9)] for s in LINES])
        )
        self.encoder = layers.BoardEncoder([160, 160, d + 9 * heads + 9 * 5])
        self.place = nn.Parameter(0.1 * torch.randn(9, d))
        self.forced = nn.Parameter(0.1 * torch.randn(10, 9, d))
        self.mix = nn.ModuleList(nn.Linear(d, 3 * d) for _ in range(rounds))
        self.up = nn.ModuleList(nn.Linear(3 * d, 2 * d) for _ in range(rounds))
        self.down = nn.ModuleList(nn.Linear(d, d) for _ in range(rounds))
        self.moves = nn.Linear(d, 6)
        self.value = nn.Sequential(nn.Linear(2 * d, 2 * d), nn.ReLU(), nn.Linear(2 * d, 3))

    def forward(self, position: Tensor) -> tuple[Tensor, Tensor]:
        n, d, heads = len(position), self.width, self.heads
        x, edges, terms = self.encoder(position[:, :9]).split([d, 9 * heads, 45], 2)
        edges = edges.view(n, 9, heads, 9).transpose(1, 2)  # [n, head, board, destination]
        x = x + self.place + self.forced[position[:, 9]]
        for mix, up, down in zip(self.mix, self.up, self.down, strict=True):
            message, line, own = mix(x).chunk(3, 2)
            by_head = message.relu().view(n, 9, heads, -1).transpose(1, 2)
            sent = (edges @ by_head).transpose(1, 2).reshape(n, 9, d) / 3
            lined = self.lines.T @ (self.lines @ line).relu() / 3
            a, b = up(torch.cat([x + own.mean(1, keepdim=True), sent, lined], 2)).chunk(2, 2)
            x = x + down(a.relu() * b)
        m, t = self.moves(x), terms.view(n, 9, 5, 9)
        policy = t[:, :, 0] + m[:, :, 0, None] + m[:, None, :, 1]
        policy = policy + t[:, :, 1] * m[:, :, 2, None] + t[:, :, 2] * m[:, :, 3, None]
        policy = policy + t[:, :, 3] * m[:, None, :, 4] + t[:, :, 4] * m[:, None, :, 5]
        here = torch.cat([x, x.mean(1, keepdim=True)], 1)[torch.arange(n), position[:, 9]]
        return policy.flatten(1), self.value(torch.cat([x.mean(1), here], 1))


class Transformer(Net):
    """Two of torch's own layers, over the nine boards."""

    def __init__(self, width: int = 32) -> None:
        super().__init__()
        self.embed, self.forced = layers.BoardEncoder([width]), nn.Embedding(10, 9 * width)
        layer = partial(nn.TransformerEncoderLayer, batch_first=True, norm_first=True)
        self.blocks = nn.Sequential(*(layer(width, 4, 4 * width, 0.0, "gelu") for _ in range(2)))
        self.policy, self.value = nn.Linear(width, 9), nn.Linear(width, 3)

    def forward(self, position: Tensor) -> tuple[Tensor, Tensor]:
        x = self.embed(position[:, :9]) + self.forced(position[:, 9]).unflatten(1, (9, -1))
        x = self.blocks(x)
        return self.policy(x).flatten(1), self.value(x.mean(1))
