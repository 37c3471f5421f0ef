"""The phases of exact search at an engine's root. What they prove is written into the tree.

In SOLVING, the solver finds the result of the root, and then of each move. In MEASURING, alpha-beta
finds how soon the game ends after each of the best moves. Each step does a little work and returns.
"""

import numpy as np

from uttt_zero.base.arrays import Array, Record
from uttt_zero.base.kernels.jit import helper, inline
from uttt_zero.game import rules as game
from uttt_zero.game.encoding import encode
from uttt_zero.search import alphabeta, solver
from uttt_zero.search import tree as mcts
from uttt_zero.search.alphabeta import DECISIVE, MATE, TO_THE_END
from uttt_zero.search.engine import (
    GROWING,
    MEASURING,
    NODES_PER_SIMULATION,
    SOLVING,
    Engine,
    solver_nodes,
)
from uttt_zero.search.tree import DRAW, LOSS, NO_NODE, UNPROVEN, WIN

_TIME_SHARE = 0.3  # of a move's time, for which the solver may try the root
_STUDY_NODES = 4e6  # the most for the other moves of a proven root
_FIRST_TURN_NODES = 1000.0
_MEASURING_NODES = 5000.0  # in one step


@inline
def begin(engine: Engine) -> None:
    """Look for a win within two turns, whatever the budget. Then solve, if that is in reach."""
    control, nodes, root = engine.control, engine.nodes, engine.control.root[0]
    control.phase, control.is_studying = GROWING, False
    for node in range(len(control.is_exact)):
        control.is_exact[node] = False
    if root.calls_dead_draws and game.is_dead(root):
        for child in mcts.children_of(nodes[0]):
            prove_move(nodes, child, DRAW, 0)
        return
    # Depth 2 is enough, because a win in one is seen at the leaves.
    alphabeta.begin(control.alphabeta, engine.scored, root, 2, DECISIVE, MATE)
    alphabeta.resume_exactly(control.alphabeta, engine.scored, np.inf)
    if control.alphabeta.frames[0].best > DECISIVE:
        prove_best_move(control, nodes)
    reach = solver_nodes(control.simulations, _TIME_SHARE * control.seconds)
    # The nodes that a proof often takes double with every two empty cells.
    if reach * reach >= 2.0 ** (game.empty_cells_left(root) + 2):
        _begin_solving(control, NODES_PER_SIMULATION * control.simulations, np.inf)
        _take_turn(control, 0, root)


@inline
def begin_study(control: Record, simulations: float) -> None:
    """Prove the other moves of a proven root. They take turns, so that none holds up the rest."""
    nodes = NODES_PER_SIMULATION * simulations
    _begin_solving(control, nodes if nodes < _STUDY_NODES else _STUDY_NODES, _FIRST_TURN_NODES)
    control.is_studying = True


@helper
def solve(engine: Engine, seconds: float) -> None:
    """Take a step of SOLVING, which may leave a position in `engine.leaves` for the net."""
    control, nodes, own = engine.control, engine.nodes, engine.control.solver
    if seconds >= control.seconds * (_TIME_SHARE if control.subject == 0 else 1.0):
        _begin_measuring(control, nodes)
        return
    if control.subject == NO_NODE:
        _next_turn(control, nodes)
        return
    result = solver.advance(own, engine.solved, control.turn_end)
    if result == solver.WANTS_NET:
        encode(own.states[own.advised], engine.leaves.codes[0])
        engine.leaves.count = 1
    elif result != solver.PAUSED:
        _record(control, nodes, result)
        control.subject = NO_NODE
    elif own.height >= 0 and own.nodes >= control.turn_end:
        if control.subject == 0:
            _begin_measuring(control, nodes)
        control.subject = NO_NODE


@helper
def measure(engine: Engine, seconds: float) -> None:
    """Take a step of MEASURING."""
    control, nodes, own = engine.control, engine.nodes, engine.control.alphabeta
    if control.subject == NO_NODE:
        control.subject = _next_child(control, nodes, -nodes[0].proof)
        if control.subject == NO_NODE:
            control.phase = GROWING
        elif play_child(control, nodes, control.subject):
            alphabeta.begin(own, engine.scored, control.scratch[0], TO_THE_END, -MATE, MATE)
        else:
            control.subject = NO_NODE
    elif own.height < 0:
        prove_score(control, nodes, control.subject, own.frames[0].best)
        control.is_exact[control.subject], control.subject = True, NO_NODE
    elif seconds >= control.seconds or own.nodes >= control.last_node:
        control.phase = GROWING
    else:
        pause = own.nodes + _MEASURING_NODES
        last_node = pause if pause < control.last_node else control.last_node
        alphabeta.resume_exactly(own, engine.scored, last_node)


@helper
def prove_move(nodes: Array, child: int, proof: int, distance: int) -> None:
    """Record a proof from outside the tree, for the root or one of its children."""
    mcts.prove(nodes[child], proof, distance)
    mcts.prove_from_children(nodes, nodes[0])


@helper
def prove_score(control: Record, nodes: Array, child: int, score: int) -> None:
    """Record a child's alpha-beta score, which is from the child's side, as a proof."""
    plies = MATE - abs(score) - control.root[0].ply - 1 if score else 0
    prove_move(nodes, child, WIN if score > 0 else LOSS if score < 0 else DRAW, plies)


@helper
def prove_best_move(control: Record, nodes: Array) -> int:
    """Record the move that an alpha-beta search of the root has found, and return its node."""
    child, frame = 1, control.alphabeta.frames[0]
    while nodes[child].move != frame.best_move:
        child += 1
    prove_score(control, nodes, child, -frame.best)
    return child


@helper
def play_child(control: Record, nodes: Array, child: int) -> bool:
    """Put a child's position into `control.scratch`, and return whether its game goes on."""
    control.scratch[0] = control.root[0]
    game.play(control.scratch[0], nodes[child].move)
    return control.scratch[0].result == game.RUNNING


@inline
def _begin_solving(control: Record, allowance: float, turn_nodes: float) -> None:
    control.phase, control.allowance, control.turn_nodes = SOLVING, allowance, turn_nodes
    control.last_node = control.solver.nodes + allowance
    _begin_round(control)


@helper
def _begin_measuring(control: Record, nodes: Array) -> None:
    is_decided = nodes[0].proof == WIN or nodes[0].proof == LOSS
    control.phase = MEASURING if is_decided and not control.is_studying else GROWING
    control.last_node = control.alphabeta.nodes + control.allowance
    _begin_round(control)


@inline
def _begin_round(control: Record) -> None:
    control.subject = NO_NODE
    for node in range(len(control.is_tried)):
        control.is_tried[node] = False


@inline
def _take_turn(control: Record, node: int, state: Record) -> None:
    end = control.solver.nodes + control.turn_nodes
    control.subject, control.turn_end = node, end if end < control.last_node else control.last_node
    solver.start(control.solver, state, solver.NODES_BEFORE_NET)


@inline
def _next_turn(control: Record, nodes: Array) -> None:
    """Start on the next unproven move. After the last, begin a round of longer turns, or end."""
    child = _next_child(control, nodes, UNPROVEN)
    if child == NO_NODE and control.solver.nodes < control.last_node:
        control.turn_nodes *= 4
        _begin_round(control)
        child = _next_child(control, nodes, UNPROVEN)
    if child == NO_NODE:
        _begin_measuring(control, nodes)
    elif play_child(control, nodes, child):
        _take_turn(control, child, control.scratch[0])
    else:
        _prove_finished(control, nodes, child)


@inline
def _record(control: Record, nodes: Array, result: int) -> None:
    """Record the subject's result. That of the root also proves its best move, or all of them."""
    # The cells that are left bound a game's length.
    longest = (game.empty_cells_left(control.root[0]) - 1) * abs(result)
    if control.subject > 0:
        prove_move(nodes, control.subject, result, longest)
        return
    for child in mcts.children_of(nodes[0]):
        if nodes[child].proof != UNPROVEN:
            continue
        if not play_child(control, nodes, child):
            _prove_finished(control, nodes, child)
        elif result == LOSS or nodes[child].move == control.solver.move:
            prove_move(nodes, child, -result, longest)
    if result == DRAW:  # the children would prove a draw only once all of them are solved
        prove_move(nodes, 0, DRAW, 1)


@inline
def _prove_finished(control: Record, nodes: Array, child: int) -> None:
    state = control.scratch[0]
    prove_move(nodes, child, game.outcome_for(state.result, state.side), 0)


@helper
def _next_child(control: Record, nodes: Array, proof: int) -> int:
    """Return an untried child with this proof, the nearest to its end and most promising first."""
    best = NO_NODE
    for child in mcts.children_of(nodes[0]):
        if nodes[child].proof == proof and not control.is_tried[child]:
            best = child if best == NO_NODE or _turn(nodes[child]) < _turn(nodes[best]) else best
    if best != NO_NODE:
        control.is_tried[best] = True
    return best


@inline
def _turn(node: Record) -> tuple[int, int, float]:
    return node.distance, -node.visits, -node.prior
