"""What do the bot's rounded weights cost? `python experiments/quantization.py NET GAMES [BITS...]`.

The net plays its own WebAssembly, at each number of bits, with the same search on both sides. Fewer
than the bot's 8 bits show how the Elo follows the error that an export checks.
"""

import sys
from unittest import mock

import numpy as np

from uttt_zero.arena.batched_match import play_match
from uttt_zero.arena.openings import SUITE, read_openings
from uttt_zero.arena.statistics import match_elo, tally
from uttt_zero.base.arrays import Array, Prediction
from uttt_zero.base.files import find_checkpoint
from uttt_zero.base.terminal import elo_text, tally_text
from uttt_zero.compiler import wasm_module
from uttt_zero.export.checked import CHECKED_POSITIONS
from uttt_zero.export.wasm_file import COMPACT, WasmNet, net_bytes
from uttt_zero.game.random_play import whole_games
from uttt_zero.inference.backend import Backend, Channel, DirectChannel
from uttt_zero.inference.loading import create_backend, reference_of
from uttt_zero.inference.parity import differences
from uttt_zero.model.checkpoint import Checkpoint
from uttt_zero.players.batched_net import BatchedNet
from uttt_zero.search.config import SearchConfig

SIMULATIONS = 100


class Rounded(Backend):
    def __init__(self, net: Checkpoint, bits: int) -> None:
        step, quantized = 2 ** (8 - bits), wasm_module._quantized

        def coarser(lines: Array, size: int) -> tuple[Array, Array]:
            scales, levels = quantized(lines, size)
            if size > 1 or (scales == 1).all():  # these lines are stored exactly
                return scales, levels
            return scales * step, np.rint(lines / (scales * step)[:, None]).astype(levels.dtype)

        with mock.patch.object(wasm_module, "_quantized", coarser):
            self._module = WasmNet(net_bytes(net, COMPACT))

    def load(self, net: Checkpoint) -> None:
        raise TypeError("its weights are fixed")

    def channel(self, capacity: int) -> Channel:
        return DirectChannel(self.predict)

    def predict(self, codes: Array) -> Prediction:
        return Prediction(*map(np.ascontiguousarray, self._module.predict(codes)))


def main(name: str, games: str, *all_bits: str) -> None:
    net, rng = Checkpoint.load(find_checkpoint(name)), np.random.default_rng(0)
    openings = read_openings(SUITE, net.rules).part(0, int(games) // 2)
    states = whole_games(net.rules).states[:CHECKED_POSITIONS]
    for bits in map(int, all_bits or ["8"]):
        backends = (rounded := Rounded(net, bits)), create_backend(net, "cpu")
        error = differences(name, rounded.predict, reference_of(net).predict, states).mean()
        first, second = (
            BatchedNet(b, SearchConfig(simulations=SIMULATIONS), rng) for b in backends
        )
        scores = play_match(first, second, openings)
        result = f"W-D-L {tally_text(tally(scores))}, Elo {elo_text(match_elo(scores)._asdict())}"
        print(f"{name} with {bits} bits: mean error {error:.3f}, {result}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
