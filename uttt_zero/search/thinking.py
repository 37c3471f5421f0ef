"""The search in play, as a kernel that can be resumed. A host only runs the net and reads a clock.

The host writes a budget and settings into the engine's control, and calls `begin`. It then calls
`resume` until the phase is DONE, each time with the net's answers for the engine's leaves.
"""

import numpy as np

from uttt_zero.base.arrays import Array, Prediction, Record
from uttt_zero.base.kernels.intrinsics import get, put
from uttt_zero.base.kernels.jit import helper, inline, kernel
from uttt_zero.game.encoding import CODE_LENGTH
from uttt_zero.game.rules import MOVES
from uttt_zero.search import choice, endgame, single_tree, solver
from uttt_zero.search import tree as mcts
from uttt_zero.search.engine import (
    BLANK,
    DONE,
    GROWING,
    MEASURING,
    NOT_FINITE,
    OPENING,
    SOLVING,
    Engine,
    Engines,
    engine_at,
    solver_nodes,
    table_entries,
)

_MOST_DESCENTS = 128  # for one batch, which proven leaves do not fill
_NODES_BETWEEN_LOOKS = 5000  # of exact search, between looks at the clock: under a millisecond


@helper
def begin(engines: Engines, seat: int, state: Record) -> None:
    """Start to search a running game, from what the last search has left of its tree."""
    control, nodes = engines.controls[seat], engines.nodes[seat]
    has_tree = control.phase == DONE
    top = single_tree.find_node(control, nodes, state) if has_tree else mcts.NO_NODE
    if top == mcts.NO_NODE:
        mcts.reset_node(nodes[0], mcts.NO_NODE, 0)
        control.free = 1
    elif top > 0:
        single_tree.keep_subtree(control, nodes, top, 0)
    # The budget decides the tables' size, so that a result never depends on the host's memory.
    wanted = table_entries(solver_nodes(control.simulations, control.seconds))
    entries = min(wanted, engines.solved.shape[1])
    if control.phase == BLANK or entries > control.entries:
        control.entries = entries
        _clear_tables(engine_at(engines, seat))
    control.root[0] = state
    control.phase, engines.leaves[seat].count = OPENING, 0


@helper
def resume(engines: Engines, seat: int, logits: Array, wdl: Array, seconds: float) -> bool:
    """Take the net's answers, and think until the net or the clock is needed.

    Return whether the search goes on. `seconds` have passed since `begin`, and infinity ends any
    search soon. The engine's leaves then hold the positions that it wants, which may be none.
    """
    engine = engine_at(engines, seat)
    control, leaves, nodes = engine.control, engine.leaves, engine.nodes
    if leaves.count > 0 and control.phase == SOLVING:
        solver.advise(control.solver, engine.solved, logits[0], wdl[0])
    elif not single_tree.absorb(control, nodes, leaves, logits, wdl):
        control.phase = NOT_FINITE
    leaves.count, next_look = 0, _exact_nodes(control) + _NODES_BETWEEN_LOOKS
    while control.phase >= OPENING and leaves.count == 0 and _exact_nodes(control) < next_look:
        if control.phase == SOLVING:
            endgame.solve(engine, seconds)
        elif control.phase == MEASURING:
            endgame.measure(engine, seconds)
        elif control.phase == GROWING:
            _grow(engine, seconds)
            if control.phase == DONE:
                choice.rank_root(engines, seat)
            break
        elif nodes[0].children == 0:
            single_tree.gather(control, nodes, leaves, nodes[0].visits + 1)
        else:
            control.first_visits = nodes[0].visits
            endgame.begin(engine)
    return control.phase >= OPENING


@kernel
def begin_all(engines: Engines, seats: Array, states: Array) -> None:
    for row, seat in enumerate(seats):
        begin(engines, seat, states[row])


@kernel
def resume_all(
    engines: Engines, seats: Array, answers: Prediction, codes: Array, seconds: float
) -> int:
    """Resume the engines, and list in `codes` the positions that they want. Return their count.

    Return -1 if no search goes on. `answers` are for the `codes` of the last call.
    """
    count, goes_on = 0, False
    for seat in seats:
        leaves = engines.leaves[seat]
        logits, wdl = answers.logits[leaves.first_row :], answers.wdl[leaves.first_row :]
        goes_on |= resume(engines, seat, logits, wdl, seconds)
        for i in range(leaves.count * CODE_LENGTH):
            put(codes, count * CODE_LENGTH + i, get(leaves.codes, i))
        leaves.first_row = count
        count += leaves.count
    return count if goes_on else -1


@inline
def _grow(engine: Engine, seconds: float) -> None:
    """Gather a batch, or end the search if the root is proven or the budget is spent."""
    control, nodes, root = engine.control, engine.nodes, engine.nodes[0]
    done = root.visits - control.first_visits
    left, is_late = control.simulations - done, seconds >= control.seconds
    if root.proof == mcts.UNPROVEN and left > 0 and not (is_late and done > 0):
        if single_tree.make_room(control, nodes):
            most = root.pending + _MOST_DESCENTS
            more = np.int64(left) if left < most else most
            single_tree.gather(control, nodes, engine.leaves, root.visits + more)
    elif root.pending > 0:
        pass  # another thread's leaves wait for the net
    elif root.proof != mcts.UNPROVEN and control.studies and not control.is_studying:
        endgame.begin_study(control, left)
    else:
        control.phase = DONE


@inline
def _exact_nodes(control: Record) -> int:
    return control.solver.nodes + control.alphabeta.nodes


@inline
def _clear_tables(engine: Engine) -> None:
    for entry in range(len(engine.solved)):
        engine.solved[entry] = engine.scored[entry].key = 0
    for side in range(2):
        for move in range(MOVES):
            engine.control.solver.history[side, move] = 0
            engine.control.alphabeta.cutoffs[side, move] = 0
