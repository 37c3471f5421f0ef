"""The classical evaluation of a position, for minimax.

Each side has a chance of taking each board, which rises with its threats there and is 1 for a board
that it has won. A line of boards is worth the product of its three chances, so a blocked line is
worth nothing and two won boards make the third one urgent.
"""

import numpy as np

from uttt_zero.base.arrays import Array, Record
from uttt_zero.base.jit import inline
from uttt_zero.game import rules as game
from uttt_zero.game.constants import ANY_BOARD, PATTERN_CELLS, PATTERNS
from uttt_zero.game.encoding import BOARD_LOST, BOARD_WON

SCALE = 4000
FREE_MOVE = 0.12  # a free move's worth, as a share of all that the open lines are worth
CAPTURE = 0.6  # a board that the mover can take now counts as this share of the way to being won
BOARD_LEAD = 0.15  # the worth of each board of lead, under rules where most boards wins

_LINE_BOARDS = game.NTH_BIT[list(game.LINES), :3].copy()


def _chances() -> Array:
    """Return the mover's and the opponent's chances of taking a board, as [pattern, 2].

    They assume that coin tosses give out the empty cells.
    """
    chances = np.zeros((PATTERNS, 2), np.float32)
    masks = [(mark == PATTERN_CELLS) @ (1 << np.arange(9)) for mark in (1, 2)]
    has_line = game.HAS_LINE[np.stack(masks, 1)]
    chances[: len(has_line)] = has_line
    empty = PATTERN_CELLS == 0
    for count in range(1, 10):
        patterns = np.flatnonzero((empty.sum(1) == count) & ~has_line.any(1))
        powers = 3 ** np.nonzero(empty[patterns])[1].reshape(-1, count)
        chances[patterns] = chances[patterns[:, None] + np.hstack([powers, 2 * powers])].mean(1)
    chances[BOARD_WON], chances[BOARD_LOST] = (1, 0), (0, 1)
    return chances


_CHANCES = _chances()


@inline
def evaluate(state: Record, code: Array, chances: Array) -> int:
    """Return the mover's score, within about ±SCALE. `chances` is scratch, float32 [2, 9]."""
    mine, theirs = chances[0], chances[1]
    for board in range(9):
        mine[board], theirs[board] = _CHANCES[code[board], 0], _CHANCES[code[board], 1]
    boards = game.allowed_boards(state)
    for i in range(game.COUNT[boards]):
        board = game.NTH_BIT[boards, i]
        if game.COMPLETES_LINE[state.marks[state.side, board]] & game.empty_cells(state, board):
            mine[board] += CAPTURE * (1 - mine[board])
            theirs[board] *= 1 - CAPTURE
            break
    my_lines, their_lines = _lines(mine), _lines(theirs)
    lead, stake = my_lines - their_lines, my_lines + their_lines
    if state.forced == ANY_BOARD:
        lead += FREE_MOVE * stake
    if state.most_boards_wins:
        for board in range(9):
            lead += BOARD_LEAD * (mine[board] - theirs[board])
    return int(SCALE * lead / (1 + stake))


@inline
def _lines(chances: Array) -> float:
    total = 0.0
    for line in range(len(_LINE_BOARDS)):
        a, b, c = _LINE_BOARDS[line, 0], _LINE_BOARDS[line, 1], _LINE_BOARDS[line, 2]
        total += chances[a] * chances[b] * chances[c]
    return total
