"""What a search can tell of a game's result without playing it out. Each depends on the rules.

In the solver, one side is the *attacker*, whose goal is to win. The other's goal is not to lose.
"""

from uttt_zero.base.arrays import Record
from uttt_zero.base.kernels.jit import inline
from uttt_zero.game.rules import (
    COMPLETES_LINE,
    COUNT,
    FULL,
    HAS_LINE,
    NTH_BIT,
    allowed_boards,
    empty_cells,
)

_NEVER = 99


@inline
def can_take(state: Record, side: int, board: int) -> bool:
    """Return whether one mark would win an open board for `side`."""
    return COMPLETES_LINE[state.marks[side, board]] & empty_cells(state, board) != 0


@inline
def can_win_at_once(state: Record) -> bool:
    """Return whether some legal move wins the game."""
    side, boards = state.side, allowed_boards(state)
    deciding = boards & COMPLETES_LINE[state.won[side]]
    if state.most_boards_wins and boards != 0 and COUNT[state.closed] == 8:
        lead = COUNT[state.won[side]] - COUNT[state.won[1 - side]]
        if lead > 0 and COUNT[empty_cells(state, NTH_BIT[boards, 0])] == 1:
            return True
        if lead >= 0:
            deciding = boards
    for i in range(COUNT[deciding]):  # noqa: SIM110 (Numba has no generator expressions)
        if can_take(state, side, NTH_BIT[deciding, i]):
            return True
    return False


@inline
def boards_needed(state: Record, is_attacker: bool) -> int:
    """Return the count that `is_safe` asks of a side, if the other has no line of boards left."""
    return 9 + is_attacker if state.most_boards_wins else _NEVER * is_attacker


@inline
def is_safe(needed: int, won: int, denied: int) -> bool:
    """Return whether a side is sure of its goal, with these boards won and these denied the other.

    With no line left to the other side, CodinGame's rules compare the boards that this one has
    with all that the other might still get.
    """
    has_enough = COUNT[won] + COUNT[denied] >= needed
    return HAS_LINE[won] | (has_enough & (not HAS_LINE[FULL ^ denied]))


@inline
def fatal_boards(state: Record, needed: int) -> int:
    """Return the boards that the mover's opponent could take at once, and so reach its goal."""
    you, fatal = 1 - state.side, 0
    won, denied = state.won[you], state.blocked[state.side]
    may_be_enough = COUNT[won] + COUNT[denied] + 2 >= needed
    boards = (FULL if may_be_enough else COMPLETES_LINE[won]) & ~state.closed
    for i in range(COUNT[boards]):
        board = NTH_BIT[boards, i]
        is_enough = is_safe(needed, won | 1 << board, denied | 1 << board)
        fatal |= (can_take(state, you, board) & is_enough) << board
    return fatal
