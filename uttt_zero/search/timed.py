"""Search one position against a clock or a count, keeping the tree from move to move."""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from uttt_zero.base.arrays import Array
from uttt_zero.base.errors import RunError
from uttt_zero.game.position import Position, states_of
from uttt_zero.game.rules import MOVES
from uttt_zero.search.batched import Evaluate
from uttt_zero.search.endgame import Endgame
from uttt_zero.search.play_settings import Budget, PlaySettings, is_past
from uttt_zero.search.single_tree import Tree, absorb, clear, gather, keep_subtree, new_tree
from uttt_zero.search.tree import DRAW, LOSS, UNPROVEN, WIN

# A simulator runs towards a number of root visits, and may stop short. It returns False if the net
# gave a NaN.
Simulate: TypeAlias = Callable[[Tree, int], bool]

POOL_NODES = 6_000_000  # 192 MB when it is full
SLICE = 128  # simulations between looks at the clock
# A move with less than this share of the most visits is never chosen for its value.
_CHOICE_SHARE = 0.1


def simulator(evaluate: Evaluate) -> Simulate:
    """Return a simulator for any net, which evaluates one batch in each call."""

    def simulate(tree: Tree, last_visit: int) -> bool:
        waiting = gather(tree, last_visit)
        return waiting == 0 or absorb(tree, waiting, *evaluate(tree.batch[:waiting]))

    return simulate


class TimedSearch:
    def __init__(
        self, simulate: Simulate, evaluate: Evaluate, dead_draws: bool, settings: PlaySettings
    ) -> None:
        """Set up the search. `evaluate` serves the solver, one position at a time."""
        self.simulate, self.slice, self._dead_draws = simulate, SLICE, dead_draws
        self.settings, self.tree = settings, new_tree(POOL_NODES, settings)
        self.endgame = Endgame(self.tree, evaluate)
        self._position: Position | None = None
        self.timed_leaves = 1  # the smallest batch, in a search that only the clock limits

    def adjust(self, settings: PlaySettings) -> None:
        self.settings, self.tree = settings, self.tree._replace(constants=settings.for_kernels())
        self.forget()

    def forget(self) -> None:
        self._position = None
        self.endgame.forget()

    def think(self, position: Position, budget: Budget) -> int:
        """Search a running game, and return the count of new simulations. A proof ends it early."""
        deadline, root = budget.deadline(), self.tree.nodes[0]
        self._move_root(position)
        self.tree.fewest_leaves[0] = self.timed_leaves if math.isinf(budget.effort) else 1
        if root["children"] == 0:
            self._grow(int(root["visits"]) + 1)
        before = int(root["visits"])
        self.endgame.prove(budget, deadline)
        while root["proof"] == UNPROVEN and (done := int(root["visits"]) - before) < budget.effort:
            self._grow(before + int(min(done + self.slice, budget.effort)))
            if is_past(deadline):
                break
        return int(root["visits"]) - before

    def ranked_children(self, index: int = 0) -> Array:
        """Return a node's children, best first.

        The order is: wins by distance, the move with the best lower confidence bound, the rest by
        visits, and then losses.
        """
        node = self.tree.nodes[index]
        first = int(node["first_child"])
        children = self.tree.nodes[first : first + int(node["children"])]
        proof, distance = children["proof"], children["distance"].astype(int)
        verdict = (proof == LOSS) * (distance - 100) + (proof == WIN) * (100 - distance)
        visits = children["visits"]
        likely = np.lexsort((-children["prior"], children["value"], -visits, verdict))
        if verdict[likely[0]] != 0:
            return first + likely
        bounds = -children["value"] - self.settings.caution / np.sqrt(visits + 1)
        bounds[(verdict != 0) | (visits < _CHOICE_SHARE * visits[likely[0]])] = -np.inf
        surest = likely[np.argmax(bounds[likely])]
        # A draw from the solver has no visits yet, and beats any move that may be worse.
        is_worse = children["value"][surest] > 0 or node["proof"] == DRAW != proof[surest]
        is_better = (proof[likely] == DRAW) & is_worse
        return first + likely[np.lexsort((likely != surest, ~is_better))]

    def net_priors(self, children: Array) -> Array:
        """Return the net's priors for all of a node's children, undoing the policy temperature."""
        priors = children["prior"].astype(float) ** self.settings.policy_temperature
        return priors / priors.sum()

    def best_move(self) -> int:
        return int(self.tree.nodes["move"][self.ranked_children()[0]])

    def main_line(self) -> list[int]:
        assert self._position is not None
        nodes, index = self.tree.nodes, 0
        moves: list[int] = []
        while nodes["children"][index]:
            child = self.ranked_children(index)[0]
            # The solver's proofs are not in the tree, whose own moves there may be wrong.
            is_shown = nodes["proof"][index] in (UNPROVEN, -nodes["proof"][child])
            is_known = nodes["visits"][child] or nodes["proof"][child] != UNPROVEN
            if moves and not (is_shown and is_known):
                break
            index = child
            moves.append(int(nodes["move"][index]))
            if (proof := nodes["proof"][index]) in (WIN, LOSS):
                # The tree ranks the moves from here by bounds, so they may not be the best.
                end = states_of(self._position.play(*moves), dead_draws=self._dead_draws)
                return moves + self.endgame.finish_line(end, proof)
        return moves

    def _grow(self, last_visit: int) -> None:
        tree, least_visits = self.tree, 2
        room = (self.slice + 1) * MOVES
        if tree.free[0] + room > len(tree.nodes):
            while tree.free[0] > (len(tree.nodes) - room) // 2:  # shed the least visited branches
                keep_subtree(tree, 0, least_visits)
                least_visits *= 2
        if not self.simulate(tree, last_visit):
            self._position = None
            raise RunError("the net gave the search a value that is not finite")

    def _move_root(self, position: Position) -> None:
        if (index := self._find(position)) is None:
            clear(self.tree)
        elif index > 0:
            keep_subtree(self.tree, index, 0)
        self.tree.root[:] = states_of(position, dead_draws=self._dead_draws)
        self._position = position

    def _find(self, position: Position) -> int | None:
        """Return the node of a position that follows from the last one searched, or None."""
        last, nodes, index = self._position, self.tree.nodes, 0
        if last is None or last.moves is None or position.moves is None:
            return None
        if last.rules != position.rules or position.moves[: len(last.moves)] != last.moves:
            return None
        for move in position.moves[len(last.moves) :]:
            first, count = int(nodes["first_child"][index]), int(nodes["children"][index])
            if count == 0:
                return None
            index = first + int(np.searchsorted(nodes["move"][first : first + count], move))
        return index
