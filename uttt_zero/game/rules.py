"""The rules, on bitboards.

A 3x3 grid is a 9-bit mask, row by row from the top left: the cells of a board, or the boards of
the game. A move is `9 * board + cell`.

A board is *decided* once it is won or full, and *closed* once it takes no more moves. The two
differ only under the open rules.
"""

import numpy as np

from uttt_zero.base.arrays import Array, Record
from uttt_zero.base.kernels.jit import inline, kernel
from uttt_zero.base.settings import RULE_SETS, Rules
from uttt_zero.game.constants import ANY_BOARD

X, O = 0, 1  # noqa: E741
RUNNING, X_WON, O_WON, DRAWN = 0, 1, 2, 3
MOVES, NO_MOVE = 81, -1
FULL = 0b111_111_111
# The bits of a state's `rules`.
MOST_BOARDS = 1  # `codingame`: with no line of boards, the side with more boards wins
OPEN = 2  # a won board stays playable until it is full, and keeps its first winner
SHARED = 4  # a full board with no winner counts for both sides

STATE = np.dtype(
    [
        ("marks", np.int16, (2, 9)),  # [side, board]: the cells that the side holds
        ("won", np.int16, (2,)),  # [side]: the boards that it has won
        ("blocked", np.int16, (2,)),  # [side]: the boards that can no longer count for it
        ("closed", np.int16),  # the boards that take no more moves
        ("forced", np.int8),  # the board to play in, or ANY_BOARD
        ("side", np.int8),
        ("result", np.int8),
        ("ply", np.int8),
        ("rules", np.int8),
        ("calls_dead_draws", np.bool_),  # end the game once neither side can make a line of boards
    ],
    align=True,
)

LINES = (0o007, 0o070, 0o700, 0o111, 0o222, 0o444, 0o421, 0o124)
_BITS = [[bit for bit in range(9) if mask >> bit & 1] for mask in range(FULL + 1)]

# Look-up tables by mask.
COUNT = np.array([len(bits) for bits in _BITS], np.int8)
NTH_BIT = np.array([bits + [0] * (9 - len(bits)) for bits in _BITS], np.int8)
HAS_LINE = np.array([any(mask & line == line for line in LINES) for mask in range(FULL + 1)])
COMPLETES_LINE = np.array(
    [sum(1 << bit for bit in range(9) if HAS_LINE[mask | 1 << bit]) for mask in range(FULL + 1)],
    np.int16,
)


def new_states(count: int, rules: Rules, dead_draws: bool = False) -> Array:
    """Return STATE [count]: empty boards with X to move."""
    states = np.zeros(count, STATE)
    states["forced"] = ANY_BOARD
    states["rules"] = RULE_SETS.index(rules)
    set_dead_draws(states, dead_draws)
    return states


def set_dead_draws(states: Array, dead_draws: bool) -> None:
    """Set whether these games end at a dead draw, which CodinGame's rules do not have."""
    states["calls_dead_draws"] = dead_draws & (states["rules"] & MOST_BOARDS == 0)


@inline
def allowed_boards(state: Record) -> int:
    if state.result != RUNNING:
        return 0
    return FULL ^ state.closed if state.forced == ANY_BOARD else 1 << state.forced


@inline
def empty_cells(state: Record, board: int) -> int:
    return FULL ^ (state.marks[X, board] | state.marks[O, board])


@inline
def decided_boards(state: Record) -> int:
    return state.closed | state.won[X] | state.won[O]


@inline
def counted_boards(rules: int, mine: int, yours: int, closed: int) -> int:
    """Return the boards that count towards a line for the side that has won `mine`."""
    return mine | closed & ~yours if rules & SHARED else mine


@inline
def closes(rules: int, is_won: bool, is_full: bool) -> bool:
    return is_full | is_won & (rules & OPEN == 0)


@kernel
def empty_cells_left(state: Record) -> int:
    """Count the empty cells in the open boards."""
    count = 0
    for board in range(9):
        count += COUNT[empty_cells(state, board)] * (~state.closed >> board & 1)
    return count


@inline
def are_same(state: Record, other: Record) -> bool:
    """Return whether two states are one position, under one set of rules."""
    is_same = state.side == other.side and state.forced == other.forced
    for board in range(9):
        is_same &= state.marks[X, board] == other.marks[X, board]
        is_same &= state.marks[O, board] == other.marks[O, board]
    return is_same and state.won[X] == other.won[X] and state.rules == other.rules


@inline
def list_moves(state: Record, moves: Array) -> int:
    """Write the legal moves in rising order, and return how many there are."""
    count = 0
    boards = allowed_boards(state)
    for i in range(COUNT[boards]):
        board = NTH_BIT[boards, i]
        cells = empty_cells(state, board)
        for j in range(COUNT[cells]):
            moves[count] = 9 * board + NTH_BIT[cells, j]
            count += 1
    return count


@inline
def play(state: Record, move: int) -> None:
    """Make a legal move in place."""
    side, board, cell = state.side, move // 9, move % 9
    state.marks[side, board] |= 1 << cell
    _settle_board(state, side, board)
    state.forced = ANY_BOARD if state.closed >> cell & 1 else cell
    state.side = 1 - side
    state.ply += 1


@kernel
def set_marks(state: Record) -> None:
    """Work out the boards and the result of a new state, once its marks have been written.

    Where both sides have a line in a board, the one that is already in `won` keeps it, or else X.
    """
    for side in range(2):
        for board in range(9):
            _settle_board(state, side, board)
            state.ply += COUNT[state.marks[side, board]]


@inline
def _settle_board(state: Record, side: int, board: int) -> None:
    """Note what a side's marks have done to a board, and so to the game."""
    is_won, is_full = HAS_LINE[state.marks[side, board]], empty_cells(state, board) == 0
    if is_won or is_full:
        is_won &= state.won[1 - side] >> board & 1 == 0
        state.won[side] |= is_won << board
        state.closed |= closes(state.rules, is_won, is_full) << board
        state.result = result_of(state.rules, state.won[X], state.won[O], state.closed)
    # Under the shared rules, a board that a side cannot win may still count for it.
    is_denied = not HAS_LINE[FULL ^ state.marks[side, board]]
    state.blocked[1 - side] |= (is_won | is_denied & (state.rules & SHARED == 0)) << board
    if state.calls_dead_draws and is_dead(state) and is_won | is_denied:
        state.result = DRAWN


@inline
def result_of(rules: int, x_won: int, o_won: int, closed: int) -> int:
    """Return the result of a game in which these boards are won and closed."""
    x_has_line = HAS_LINE[counted_boards(rules, x_won, o_won, closed)]
    o_has_line = HAS_LINE[counted_boards(rules, o_won, x_won, closed)]
    if x_has_line | o_has_line:
        return DRAWN if x_has_line & o_has_line else X_WON if x_has_line else O_WON
    if closed != FULL:
        return RUNNING
    lead = COUNT[x_won] - COUNT[o_won] if rules & MOST_BOARDS else 0
    return X_WON if lead > 0 else O_WON if lead < 0 else DRAWN


@inline
def may_still_win(state: Record, side: int) -> bool:
    """Return False only if `side` cannot win: it needs a line of boards, and each is blocked."""
    return state.rules & MOST_BOARDS != 0 or HAS_LINE[FULL ^ state.blocked[side]]


@inline
def is_dead(state: Record) -> bool:
    return not (may_still_win(state, X) or may_still_win(state, O))


@inline
def outcome_for(result: int, side: int) -> int:
    """Return a finished game's outcome for `side`: 1 for a win, 0 for a draw, -1 for a loss."""
    return 0 if result == DRAWN else 1 if result == X_WON + side else -1


@kernel
def play_all(states: Array, moves: Array) -> None:
    """Make one legal move in each state."""
    for i in range(len(states)):
        play(states[i], moves[i])


def legal_masks(states: Array) -> Array:
    """Return each state's mask of legal moves: bool [n, 81]."""
    masks = np.zeros((len(states), MOVES), np.bool_)
    _mark_legal(states, masks, np.empty(MOVES, np.int8))
    return masks


@kernel
def _mark_legal(states: Array, masks: Array, moves: Array) -> None:
    for i in range(len(states)):
        for j in range(list_moves(states[i], moves)):
            masks[i, moves[j]] = True


def perft(depth: int) -> int:
    """Count the move sequences of length `depth` by playing each, as a test and a benchmark."""
    states = new_states(depth + 1, "standard")
    return _count_lines(
        states, np.empty((depth + 1, MOVES), np.int8), np.zeros(depth + 1, np.int64)
    )


@kernel
def _count_lines(states: Array, moves: Array, untried: Array) -> int:
    # Depth first with a stack of its own, because Numba cannot cache a recursive function.
    depth, total, ply = len(states) - 1, 0, 0
    untried[0] = list_moves(states[0], moves[0])
    while ply >= 0:
        if ply == depth:
            total += 1
            ply -= 1
        elif untried[ply] == 0:
            ply -= 1
        else:
            untried[ply] -= 1
            states[ply + 1] = states[ply]
            play(states[ply + 1], moves[ply, untried[ply]])
            ply += 1
            if ply < depth:
                untried[ply] = list_moves(states[ply], moves[ply])
    return total
