"""Move names: `a1` to `i9`, with `a1` at the bottom left."""

import numpy as np

from uttt_zero.base.errors import InputError

FILES = "abcdefghi"
BOARD_NAMES = (
    *("top left", "top", "top right"),
    *("left", "centre", "right"),
    *("bottom left", "bottom", "bottom right"),
)
# [row, column] from the top left: the move that plays there.
MOVE_AT = np.arange(81).reshape(3, 3, 3, 3).transpose(0, 2, 1, 3).reshape(9, 9)

_MOVES = {f"{FILES[column]}{9 - row}": int(move) for (row, column), move in np.ndenumerate(MOVE_AT)}
NAMES = sorted(_MOVES, key=_MOVES.__getitem__)
_INTEGERS = (int, np.integer)


def move_name(move: int) -> str:
    return NAMES[parse_move(move)]


def parse_move(move: int | str) -> int:
    """Return the index of a move that is given by its name or its index."""
    if isinstance(move, str) and (name := move.strip().lower()) in _MOVES:
        return _MOVES[name]
    if isinstance(move, _INTEGERS) and 0 <= move < 81:
        return int(move)
    cells = "a1 to i9" if isinstance(move, str) else "0 to 80"
    raise InputError(f"no such cell: {move!r} (they run from {cells})")
