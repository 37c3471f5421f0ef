"""The endgame solver: who wins a position with best play. `alphabeta` finds out how soon.

It is a depth-first search of an AND/OR tree. One side, the *attacker*, has the goal of winning, and
the other that of not losing, so two searches tell a win, a draw and a loss apart. Simple features
order the moves. Where that has cost many nodes, the search starts again in the net's order.
"""

import math
from typing import NamedTuple

import numpy as np

from uttt_zero.base.arrays import Array, Record
from uttt_zero.base.jit import inline, kernel
from uttt_zero.game import rules as game
from uttt_zero.game.encoding import encode_all
from uttt_zero.game.rules import COMPLETES_LINE, COUNT, FULL, HAS_LINE, MOVES, NTH_BIT
from uttt_zero.search.batched import Evaluate
from uttt_zero.search.play_settings import is_past

_NODES_BEFORE_NET = 1000  # about what a call of the net costs
_LOGIT = np.float32(120)  # how much one unit of the net's logit adds to a move's promise
_TABLE_BITS = 18  # the transposition table takes 2 MB
_MOVE_BITS = 7
_ONE = np.uint64(1)
_SALTS = np.random.default_rng(0).integers(2**63, size=12, dtype=np.uint64) * np.uint64(2) + _ONE
_MOVE_MASK = 2**_MOVE_BITS - 1
# A move's *promise* decides its place in the move order. Its features add these amounts, which were
# fitted to make the trees small.
_TAKES_BOARD, _MAKES_THREAT, _GIVES_FREE_MOVE, _EACH_REPLY, _HISTORY = 360, 180, -200, -16, 128

FRAME = np.dtype(
    [
        ("key", np.uint64),
        *((name, np.int64) for name in ("first_node", "count", "tried")),
        # Each element has a move in the low bits, and its promise in the higher bits.
        ("moves", np.int32, (MOVES,)),
    ],
    align=True,
)
PROGRESS = np.dtype(
    [(name, np.int64) for name in ("height", "advised", "nodes", "attacker", "has_succeeded")]
)


class Stack(NamedTuple):
    frames: Array  # FRAME [height]
    states: Array  # STATE [height]
    progress: Array  # PROGRESS [1]. The net has ordered the frames below `advised`.
    needs: Array  # int64 [side]: see `_is_safe`
    table: Array  # uint64: a key, whose lowest bit says whether the mover reaches its goal
    history: Array  # int32 [side, move]: rises when a move succeeds, and falls when it fails


@kernel
def begin(stack: Stack, attacker: int) -> None:
    """Start a search of `states[0]`, which must be a running game."""
    state, progress = stack.states[0], stack.progress[0]
    for side in range(2):
        if state.most_boards_wins:
            stack.needs[side] = 9 + (side == attacker)
        else:
            stack.needs[side] = 99 * (side == attacker)
    progress.attacker, progress.advised, you = attacker, 0, 1 - state.side
    if _is_safe(stack, you, state.won[you], state.blocked[state.side]):
        result = 0
    elif _is_safe(stack, state.side, state.won[state.side], state.blocked[you]):
        game.list_moves(state, stack.frames[0].moves)  # any move will do
        result = stack.frames[0].tried = 1
    else:
        result = _open(stack, 0, progress.nodes)
    progress.has_succeeded, progress.height = result, 0 if result < 0 else -1


@kernel
def resume(stack: Stack, last_node: int) -> None:
    """Continue the search. It ends with a height of -1, and the result in `has_succeeded`."""
    progress = stack.progress[0]
    height, nodes = progress.height, progress.nodes
    while height >= 0 and nodes < last_node:
        frame = stack.frames[height]
        stack.states[height + 1] = stack.states[height]
        game.play(stack.states[height + 1], _next_move(frame))
        nodes += 1
        result = _open(stack, height + 1, nodes)
        height += result < 0
        while result >= 0 and height >= 0:  # `result` is that of the frame's last child
            frame = stack.frames[height]
            _note(stack, frame, stack.states[height].side, 1 - result)
            if result and frame.tried < frame.count:
                break
            progress.has_succeeded = result = 1 - result
            stack.table[_slot(stack, frame.key)] = frame.key | np.uint64(result)
            progress.advised = min(progress.advised, height)
            height -= 1
    progress.height, progress.nodes = height, nodes


@kernel
def reorder(stack: Stack, logits: Array) -> None:
    """Go back to the first frame that the net has not ordered, and order it by the net's policy."""
    progress = stack.progress[0]
    frame = stack.frames[progress.advised]
    frame.tried -= progress.advised < progress.height  # that move was not finished
    for i in range(frame.tried, frame.count):
        logit = min(max(logits[frame.moves[i] & _MOVE_MASK], -1000), 1000)
        frame.moves[i] += np.int64(_LOGIT * logit) << _MOVE_BITS
    progress.height = progress.advised
    progress.advised += 1


@inline
def _is_safe(stack: Stack, side: int, won: int, denied: int) -> bool:
    """Return whether a side is sure of its goal, with these boards won and these denied the other.

    With no line left to the other side, CodinGame's rules compare the boards that this one has
    with all that the other might still get.
    """
    has_enough = COUNT[won] + COUNT[denied] >= stack.needs[side]
    return HAS_LINE[won] | (has_enough & (not HAS_LINE[FULL ^ denied]))


@inline
def _open(stack: Stack, height: int, nodes: int) -> int:
    """Return 1 if the mover is seen to reach its goal, 0 if not, and -1 if it has moves to try."""
    frame, state = stack.frames[height], stack.states[height]
    frame.key = _key(state, stack.progress[0].attacker)
    entry = stack.table[_slot(stack, frame.key)]
    if entry ^ frame.key <= _ONE and height > 0:  # the root must also find its move
        return 1 if entry & _ONE else 0
    me, you, fatal = state.side, 1 - state.side, _fatal_boards(stack, state)
    boards, count = game.allowed_boards(state), 0
    for i in range(COUNT[boards]):
        board = NTH_BIT[boards, i]
        bit, mine, empty = 1 << board, state.marks[me, board], game.empty_cells(state, board)
        wins, blocks = COMPLETES_LINE[mine] & empty, COMPLETES_LINE[state.marks[you, board]] & empty
        denied = state.blocked[you] | bit
        if wins and _is_safe(stack, me, state.won[me] | bit, denied):
            frame.moves[0], frame.tried = 9 * board + NTH_BIT[wins, 0], 1
            return 1
        is_safe_if_denied = _is_safe(stack, me, state.won[me], denied)
        for j in range(COUNT[empty]):
            cell = NTH_BIT[empty, j]
            takes, left, after = wins >> cell & 1, empty ^ 1 << cell, mine | 1 << cell
            if is_safe_if_denied and not HAS_LINE[FULL ^ after]:
                frame.moves[0], frame.tried = 9 * board + cell, 1
                return 1
            is_free = (state.closed | bit * (takes | (left == 0))) >> cell & 1
            replies = COUNT[game.empty_cells(state, cell)]
            promise = stack.history[me, 9 * board + cell] + takes * _TAKES_BOARD
            promise += _GIVES_FREE_MOVE if is_free else _EACH_REPLY * replies
            promise += _MAKES_THREAT * ((wins == 0) & (COMPLETES_LINE[after] & left != 0))
            frame.moves[count] = promise << _MOVE_BITS | 9 * board + cell
            saved = bit * (takes | (blocks & left == 0))
            count += fatal & ~saved & (FULL if is_free else 1 << cell) == 0
    frame.first_node, frame.count, frame.tried = nodes, count, 0
    return -1 if count else 0


@inline
def _fatal_boards(stack: Stack, state: Record) -> int:
    """Return the boards that the mover's opponent could take at once, and so reach its goal."""
    you, fatal = 1 - state.side, 0
    won, denied = state.won[you], state.blocked[state.side]
    may_be_enough = COUNT[won] + COUNT[denied] + 2 >= stack.needs[you]
    boards = (FULL if may_be_enough else COMPLETES_LINE[won]) & ~state.closed
    for i in range(COUNT[boards]):
        board = NTH_BIT[boards, i]
        can_take = COMPLETES_LINE[state.marks[you, board]] & game.empty_cells(state, board) != 0
        fatal |= (can_take & _is_safe(stack, you, won | 1 << board, denied | 1 << board)) << board
    return fatal


@inline
def _next_move(frame: Record) -> int:
    """Select the most promising untried move. Most nodes end before a full sort would pay."""
    best = frame.moves[frame.tried]
    for i in range(frame.tried + 1, frame.count):
        best, frame.moves[i] = max(best, frame.moves[i]), min(best, frame.moves[i])
    frame.moves[frame.tried] = best
    frame.tried += 1
    return best & _MOVE_MASK


@inline
def _note(stack: Stack, frame: Record, side: int, has_succeeded: int) -> None:
    move = frame.moves[frame.tried - 1] & _MOVE_MASK
    stack.history[side, move] += (_HISTORY * has_succeeded - stack.history[side, move]) >> 2


@inline
def _key(state: Record, attacker: int) -> np.uint64:
    """Return an even hash. It leaves out the cells of closed boards, which no longer matter."""
    key = np.uint64(state.won[0] | state.won[1] << 9 | state.closed << 18) * _SALTS[9]
    turn = state.forced | state.side << 4 | attacker << 5 | state.most_boards_wins << 6
    key += np.uint64(1 + turn) * _SALTS[10]
    for board in range(9):
        marks = state.marks[0, board] | state.marks[1, board] << 9
        key += np.uint64(marks * (~state.closed >> board & 1)) * _SALTS[board]
    return key << _ONE


@inline
def _slot(stack: Stack, key: np.uint64) -> np.uint64:
    return key >> np.uint64(64 - _TABLE_BITS)


class Solution(NamedTuple):
    result: int  # for the mover: 1, 0 or -1
    move: int | None  # one that keeps a win or a draw


class Solver:
    def __init__(self, evaluate: Evaluate) -> None:
        self._evaluate = evaluate
        self._stack = Stack(
            frames=np.zeros(MOVES + 2, FRAME),
            states=np.zeros(MOVES + 2, game.STATE),
            progress=np.zeros(1, PROGRESS),
            needs=np.zeros(2, np.int64),
            table=np.zeros(2**_TABLE_BITS, np.uint64),
            history=np.zeros((2, MOVES), np.int32),
        )

    @property
    def nodes(self) -> int:
        """The number of nodes visited so far."""
        return int(self._stack.progress["nodes"][0])

    def forget(self) -> None:
        self._stack.table.fill(0)
        self._stack.history.fill(0)

    def solve(
        self, state: Array, deadline: float = math.inf, last_node: float = math.inf
    ) -> Solution | None:
        """Solve a running game, STATE [1]. Return None if the deadline or the last node came."""
        win, _, loss = self._evaluate(encode_all(state))[1][0]
        mover, drawing_move = int(state["side"][0]), None
        for attacker in (mover, 1 - mover) if win > loss else (1 - mover, mover):
            if (has_succeeded := self._search(state, attacker, deadline, last_node)) is None:
                return None
            if has_succeeded:
                root = self._stack.frames[0]
                move = drawing_move = int(root["moves"][root["tried"] - 1]) & _MOVE_MASK
            if has_succeeded == (attacker == mover):
                return Solution(1, move) if has_succeeded else Solution(-1, None)
        return Solution(0, drawing_move)

    def _search(
        self, state: Array, attacker: int, deadline: float, last_node: float
    ) -> bool | None:
        """Return whether the mover reaches its goal, or None at a limit."""
        stack = self._stack
        stack.states[:1] = state
        begin(stack, attacker)
        while True:
            height, advised, nodes, _, has_succeeded = stack.progress[0].item()
            if height < 0:
                return bool(has_succeeded)
            if nodes >= last_node or is_past(deadline):
                return None
            since = stack.frames["first_node"][advised] if advised <= height else nodes
            if nodes < since + _NODES_BEFORE_NET:
                resume(stack, math.ceil(min(since + _NODES_BEFORE_NET, last_node)))
            else:
                reorder(stack, self._evaluate(encode_all(stack.states[advised:][:1]))[0][0])
