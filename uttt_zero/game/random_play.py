"""Uniformly random moves, inside kernels.

NumPy's seed does not reach compiled code, so kernels are handed a `stream`: uint64 [1].
"""

import numpy as np

from uttt_zero.arrays import Array, Record
from uttt_zero.game.rules import COUNT, NTH_BIT, RUNNING, allowed_boards, empty_cells, play
from uttt_zero.jit import inline, kernel


def new_stream(rng: np.random.Generator) -> Array:
    return rng.integers(2**64, size=1, dtype=np.uint64)


@inline
def random_below(stream: Array, limit: int) -> int:
    """SplitMix64, scaled to a limit under 2^31."""
    stream[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = stream[0]
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return int(np.int64(bits >> np.uint64(32)) * limit >> 32)


@inline
def random_move(state: Record, stream: Array) -> int:
    boards = allowed_boards(state)
    count = 0
    for i in range(COUNT[boards]):
        count += COUNT[empty_cells(state, NTH_BIT[boards, i])]
    pick = random_below(stream, count)
    for i in range(COUNT[boards]):
        board = NTH_BIT[boards, i]
        cells = empty_cells(state, board)
        if pick < COUNT[cells]:
            return 9 * board + NTH_BIT[cells, pick]
        pick -= COUNT[cells]
    raise ValueError("the game is over")


@kernel
def play_randomly(states: Array, plies: int, stream: Array) -> None:
    """Make `plies` random moves in each state, or as many as its game lasts."""
    for state in states:
        for _ in range(plies):
            if state.result != RUNNING:
                break
            play(state, random_move(state, stream))
