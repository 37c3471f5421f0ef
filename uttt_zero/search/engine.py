"""All that the search in play remembers, as arrays. `thinking` has the kernels that run it.

The same kernels run natively, for one game or many in step, and as WebAssembly.
"""

from typing import NamedTuple

import numpy as np

from uttt_zero.base.arrays import Array, Record
from uttt_zero.base.kernels.jit import kernel, macro
from uttt_zero.game.encoding import CODE_LENGTH
from uttt_zero.game.rules import MOVES, STATE
from uttt_zero.search.alphabeta import ALPHABETA, ENTRY
from uttt_zero.search.play_settings import Budget, PlaySettings
from uttt_zero.search.solver import SOLVER
from uttt_zero.search.tree import NODE

MOST_LEAVES = 32
POOL_NODES = 6_000_000  # 192 MB when it is full
# The phases of a search. An engine with no tree to keep is BLANK.
BLANK, DONE, NOT_FINITE, OPENING, SOLVING, MEASURING, GROWING = range(7)
NODES_PER_SIMULATION = 20  # what the solver can do in the time of one simulation
_NODES_PER_SECOND = 6e6  # only to guess how far the solver will get
_LEAST_ENTRIES, MOST_ENTRIES = 2**10, 2**19  # both tables together then take 12 MB
# A simulation adds about 9 nodes, and a tree that is kept holds those of earlier moves too.
_POOL_PER_SIMULATION, _LEAST_POOL, _SIMULATIONS_PER_SECOND = 64, 8192, 1e6

# Some simulations on their way from the root to their leaves, which have gone the same way so far.
DESCENT = np.dtype(
    [
        ("node", np.int32),
        ("simulations", np.int32),
        ("child", np.int32),  # the best one there, or NO_NODE
        ("lead", np.float32),  # its lead in score,
        ("pending", np.int32),  # when this many simulations were under way below it
        ("state", STATE),
    ],
    align=True,
)
CONTROL = np.dtype(
    [
        # The host writes these before a search.
        *((name, np.float32) for name in PlaySettings.model_fields),
        ("simulations", np.float64),  # the budget, of which one limit may be infinite
        ("seconds", np.float64),
        ("fewest_leaves", np.int32),  # the smallest batch to gather, however small the tree
        ("studies", np.bool_),  # whether a proven root's other moves get the rest of the budget
        # The host reads these after it. The root's children are the nodes from 1 on.
        ("phase", np.int32),
        ("move", np.int32),  # the best one
        ("first_visits", np.int32),  # the root's visits before the budget's first simulation
        ("ranking", np.int32, (MOVES,)),  # the root's children, best first
        ("line", np.int32, (MOVES,)),  # the moves that `follow_line` found
        ("is_exact", np.uint8, (1 + MOVES,)),  # [node]: its distance is more than a bound
        # The rest is the kernels' own.
        ("free", np.int32),  # the first unused node
        ("entries", np.int64),  # of each transposition table, that are in use
        ("subject", np.int64),  # the node that is being solved or measured
        ("is_tried", np.uint8, (1 + MOVES,)),  # [node]: it has been the subject in this round
        ("is_studying", np.bool_),
        ("allowance", np.float64),  # the nodes for a phase
        ("turn_nodes", np.float64),  # the nodes for each subject in this round
        ("turn_end", np.float64),  # the count of nodes at which the subject's turn ends
        ("last_node", np.float64),  # and that at which the phase ends
        ("descents", DESCENT, (MOST_LEAVES + 1,)),
        ("replies", np.int32, (MOVES,)),  # a ranking below the root
        ("root", STATE, (1,)),
        ("scratch", STATE, (1,)),
        ("solver", SOLVER),
        ("alphabeta", ALPHABETA),
    ],
    align=True,
)
# The positions that wait for the net. Each thread of a search has its own.
LEAVES = np.dtype(
    [
        ("count", np.int32),
        ("first_row", np.int32),  # where they are in a batch that engines share
        ("nodes", np.int64, (MOST_LEAVES,)),
        ("codes", np.int16, (MOST_LEAVES, CODE_LENGTH)),
        ("states", STATE, (MOST_LEAVES,)),
    ],
    align=True,
)


class Engines(NamedTuple):
    """Engines for several games. Each has a *seat*, which is its row in these arrays."""

    controls: Array  # CONTROL [seats]
    leaves: Array  # LEAVES [seats]
    nodes: Array  # NODE [seats, capacity]
    solved: Array  # uint64 [seats, entries]: the solver's transposition table
    scored: Array  # ENTRY [seats, entries]: that of the alpha-beta search


class Engine(NamedTuple):
    """One row of `Engines`."""

    control: Record
    leaves: Record
    nodes: Array  # the root is node 0
    solved: Array
    scored: Array


@macro
def engine_at(engines: Engines, seat: int) -> Engine:
    control = engines.controls[seat]
    solved, scored = (
        engines.solved[seat][: control.entries],
        engines.scored[seat][: control.entries],
    )
    return Engine(control, engines.leaves[seat], engines.nodes[seat], solved, scored)


def pool_nodes(budget: Budget) -> int:
    """Return the size of the pool of nodes that a budget needs."""
    expected = min(budget.effort, _SIMULATIONS_PER_SECOND * budget.seconds)
    return int(min(_LEAST_POOL + _POOL_PER_SIMULATION * expected, POOL_NODES))


def new_engines(seats: int, budget: Budget) -> Engines:
    """Return engines with the memory that a budget needs. What they never reach takes none."""
    entries = table_entries(solver_nodes(*map(float, budget)))
    return Engines(
        np.zeros(seats, CONTROL),
        np.zeros(seats, LEAVES),
        np.empty((seats, pool_nodes(budget)), NODE),
        np.empty((seats, entries), np.uint64),
        np.empty((seats, entries), ENTRY),
    )


@kernel
def solver_nodes(simulations: float, seconds: float) -> float:
    """Return about how many nodes the solver could visit with the whole of a budget."""
    by_count, by_time = NODES_PER_SIMULATION * simulations, _NODES_PER_SECOND * seconds
    return by_count if by_count < by_time else by_time


@kernel
def table_entries(nodes: float) -> int:
    entries = _LEAST_ENTRIES
    while entries < 2 * nodes and entries < MOST_ENTRIES:
        entries *= 2
    return entries
