"""Exact search from the root of a single tree. What it proves is written into the tree."""

import math

import numpy as np

from uttt_zero.base.arrays import Array, Prediction
from uttt_zero.game.rules import COUNT, DRAWN, MOVES, RUNNING, first_is_dead, new_states, play_all
from uttt_zero.search.alphabeta import DECISIVE, MATE, TO_THE_END, AlphaBeta, Line
from uttt_zero.search.batched import Evaluate
from uttt_zero.search.play_settings import PLAYING, Budget
from uttt_zero.search.single_tree import Tree, clear, keep_subtree, new_tree, prove_move
from uttt_zero.search.solver import Solver
from uttt_zero.search.tree import DRAW, LOSS, UNPROVEN, WIN

# The solver may try for this share of a move's time; a node costs about 1/20 of a simulation.
TIME_SHARE = 0.3
NODES_PER_SIMULATION = 20
_NODES_PER_SECOND = 6e6  # only to guess whether a try is worth it
_LINE_NODES = 200_000


def reach(nodes: float) -> float:
    """Return the most empty cells in open boards that this many solver nodes can often handle."""
    return 2 * math.log2(max(nodes, 1)) - 2


class Endgame:
    def __init__(self, tree: Tree, evaluate: Evaluate) -> None:
        self._tree, self._solver, self._alphabeta = tree, Solver(evaluate), AlphaBeta()
        self._exact: set[int] = set()  # the root's children whose distance `prove` has found

    def forget(self) -> None:
        self._solver.forget()
        self._alphabeta.forget()

    def prove(self, budget: Budget, deadline: float) -> None:
        """Look for a win within two turns, whatever the budget. Then solve, if that is in reach."""
        root, self._exact = self._tree.root, set()
        if root["calls_dead_draws"][0] and first_is_dead(root):
            for child in self._children():
                prove_move(self._tree, child, DRAW, 0)
            return
        # Depth 2 is enough, because a win in one is seen at the leaves.
        quick = self._alphabeta.search(root, 2, (DECISIVE, MATE))
        if quick and quick.score > DECISIVE:
            self._prove(self._child_of(quick.move), -quick.score)
        nodes = NODES_PER_SIMULATION * budget.effort
        seconds = TIME_SHARE * budget.seconds
        if empty_cells_left(root) <= reach(min(nodes, seconds * _NODES_PER_SECOND)):
            give_up = deadline - budget.seconds + seconds if math.isfinite(seconds) else math.inf
            if self._find_results(give_up, deadline, self._solver.nodes + nodes):
                self._find_distances(deadline, self._alphabeta.nodes + nodes)

    def find_exact_distances(self) -> set[int]:
        """Replace the distances of the root and its moves, which are bounds, by exact ones.

        Return the nodes for which a quick search could do that.
        """
        nodes, exact = self._tree.nodes, set(self._exact)
        if nodes["proof"][0] == WIN and (
            line := self._best_line(self._tree.root, WIN, _LINE_NODES)
        ):
            self._prove(child := self._child_of(line.move), -line.score)
            exact |= {0, child}
        decided = [child for child in self._children() if nodes["proof"][child] in (WIN, LOSS)]
        for child in decided:
            if child in exact or nodes["distance"][child] <= 1:
                exact.add(child)
            elif line := self._best_line(
                self._state_of(child), nodes["proof"][child], _LINE_NODES / len(decided)
            ):
                self._prove(child, line.score)
                exact.add(child)
        if nodes["proof"][0] == WIN:  # any other move that may win might do so sooner
            rivals = [
                child for child in self._children() if nodes["proof"][child] in (LOSS, UNPROVEN)
            ]
            return exact | {0} if exact.issuperset(rivals) else exact
        longest = nodes["distance"][0] - 1
        is_reached = any(nodes["distance"][child] == longest for child in exact)
        return exact | {0} if nodes["proof"][0] == LOSS and is_reached else exact

    def finish_line(self, state: Array, proof: int) -> list[int]:
        """Return both sides' best moves in a forced win or loss, as far as a quick search finds."""
        state, moves = state.copy(), list[int]()
        while state["result"][0] == RUNNING and (
            line := self._best_line(state, proof, _LINE_NODES)
        ):
            moves.append(line.move)
            play_all(state, np.array([line.move]))
            proof = -proof
        return moves

    def _best_line(self, state: Array, proof: int, nodes: float) -> Line | None:
        """Return the fastest win or the longest loss, or None if that takes too many nodes."""
        window = (DECISIVE, MATE) if proof == WIN else (-MATE, -DECISIVE)
        last_node = self._alphabeta.nodes + nodes
        for depth in range(1, TO_THE_END):
            line = self._alphabeta.search(state, depth, window, last_node=last_node)
            # The table may know of a result beyond this depth, and a sooner one may lie between.
            if line is None or MATE - abs(line.score) - int(state["ply"][0]) <= depth + 1:
                break
        return line

    def _find_results(self, give_up: float, deadline: float, last_node: float) -> bool:
        """Solve the root, then each move within the limits. Return whether the root is solved."""
        root, nodes = self._tree.root, self._tree.nodes
        if (solution := self._solver.solve(root, give_up, last_node)) is None:
            return nodes["proof"][0] != UNPROVEN
        # The cells that are left bound a game's length.
        longest = empty_cells_left(root) - 1
        for child in sorted(self._children(), key=lambda c: nodes["move"][c] != solution.move):
            state = self._state_of(child)
            if nodes["proof"][child] != UNPROVEN:
                continue
            if state["result"][0] != RUNNING:
                self._prove(child, _final_score(state))
            elif solution.move in (None, nodes["move"][child]):
                prove_move(self._tree, child, -solution.result, longest * abs(solution.result))
            elif other := self._solver.solve(state, deadline, last_node):
                prove_move(self._tree, child, other.result, longest * abs(other.result))
        # The children would prove a draw only once all of them are solved.
        if solution.result == DRAW:
            prove_move(self._tree, 0, DRAW, 1)
        return True

    def _find_distances(self, deadline: float, last_node: float) -> None:
        """Find how soon the game ends after each of the best moves."""
        nodes = self._tree.nodes
        best = [child for child in self._children() if nodes["proof"][child] == -nodes["proof"][0]]
        for child in sorted(best, key=lambda child: nodes["distance"][child]):
            state = self._state_of(child)
            if nodes["proof"][child] != DRAW and state["result"][0] == RUNNING:
                line = self._alphabeta.search(state, TO_THE_END, (-MATE, MATE), deadline, last_node)
                if line is None:
                    return
                self._prove(child, line.score)
                self._exact.add(child)

    def _state_of(self, child: int) -> Array:
        state = self._tree.root.copy()
        play_all(state, self._tree.nodes["move"][[child]].astype(np.int64))
        return state

    def _child_of(self, move: int) -> int:
        return next(child for child in self._children() if self._tree.nodes["move"][child] == move)

    def _prove(self, child: int, score: int) -> None:
        """Record a child's alpha-beta score, which is from the child's side, as a proof."""
        plies = MATE - abs(score) - int(self._tree.root["ply"][0]) - 1 if score else 0
        prove_move(self._tree, child, WIN if score > 0 else LOSS if score < 0 else DRAW, plies)

    def _children(self) -> list[int]:
        """Return the root's children, the most promising first."""
        nodes = self._tree.nodes
        first = int(nodes["first_child"][0])
        children = nodes[first : first + int(nodes["children"][0])]
        return (first + np.lexsort((-children["prior"], -children["visits"]))).tolist()


def _final_score(state: Array) -> int:
    result, side, ply = (int(state[field][0]) for field in ("result", "side", "ply"))
    return 0 if result == DRAWN else (MATE - ply) * (1 if result == 1 + side else -1)


def empty_cells_left(state: Array) -> int:
    is_open = ~state["closed"][0] >> np.arange(9) & 1
    return int((9 - COUNT[state["marks"][0]].sum(0)) @ is_open)


def warm_solver() -> None:
    """Compile the kernels. This needs no net, so a helper process starts quickly."""
    start, even = new_states(1, "standard"), (np.zeros((1, n), np.float32) for n in (MOVES, 3))
    prediction = Prediction(*even)
    Solver(lambda _: prediction).solve(start, last_node=2000)
    AlphaBeta().search(start, 1)
    clear(tree := new_tree(1, PLAYING["standard"]))
    keep_subtree(tree, 0, 0)
    prove_move(tree, 0, DRAW, 0)
