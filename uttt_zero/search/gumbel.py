"""The Gumbel rules: sequential halving at the root, and the rule that goes with it below.

After Danihelka et al., "Policy improvement by planning with Gumbel" (2022). It improves on the
net's policy even with a handful of simulations, which is what makes cheap self-play work.
"""

from typing import NamedTuple

import numpy as np

from uttt_zero.base.arrays import Array, Record
from uttt_zero.base.kernels.jit import helper, inline
from uttt_zero.search.forest import Root
from uttt_zero.search.tree import NO_NODE, WIN, is_playable

VISIT_OFFSET = 50  # the paper's c_visit


class Gumbel(NamedTuple):
    """The Gumbel root rule.

    It adds the logits to `root.noise`, and keeps the moves best first in `root.ranking`.
    """

    considered_moves: int
    value_scale: np.float32
    gumbel_noise: float

    def draw_noise(self, rng: np.random.Generator, size: int) -> Array:
        return rng.gumbel(scale=self.gumbel_noise, size=size)

    def start(self, root: Root) -> None:
        """Draw the first candidates."""
        count, simulations = len(root.moves), root.parameters.simulations
        for i in range(count):
            root.noise[i] += np.log(root.moves[i].prior)
            root.ranking[i] = i
        keep, rounds = min(self.considered_moves, count, simulations), 1
        while 1 << rounds < keep:
            rounds += 1
        root.state.round_visits = simulations // rounds
        _start_round(self, root, count, keep)

    def select(self, root: Root) -> int:
        """Return the candidate to visit. Candidates take turns, and are halved after each round."""
        state, visits = root.state, root.node.visits
        if visits >= state.round_end:
            keep = min(state.candidates, max(2, state.candidates // 2))
            _start_round(self, root, state.candidates, keep)
        choice = _least_visited(root)
        if choice == NO_NODE:  # every candidate is proven to lose, so bring in the next best
            _start_round(self, root, len(root.moves), state.candidates)
            choice = _least_visited(root)
        return choice

    def conclude(self, root: Root, policy: Array) -> int:
        """Write the improved policy, and return the move that won the sequential halving."""
        _rank(self, root, root.state.candidates)
        if not is_playable(root.node, root.moves[root.ranking[0]]):
            _rank(self, root, len(root.moves))
        top = np.float32(-np.inf)
        for i in range(len(policy)):
            top = max(top, root.scores[i] - root.noise[i])
        for i in range(len(policy)):
            policy[i] = root.moves[i].prior * np.exp(root.scores[i] - root.noise[i] - top)
        return root.ranking[0]


class GumbelSelect(NamedTuple):
    """The paper's rule below the root: visits follow the improved policy, with no noise."""

    value_scale: np.float32

    def select(self, node: Record, moves: Array) -> int:
        # Recover the net's value by taking the children's results out of the node's total.
        net_value = node.value * node.visits
        for i in range(len(moves)):
            net_value += moves[i].value * moves[i].visits
        mixed, scale = _completion(self.value_scale, moves, min(max(net_value, -1.0), 1.0))
        top, total = -np.inf, 0.0
        for i in range(len(moves)):
            top = max(top, _completed(moves[i], mixed))
        for i in range(len(moves)):
            total += moves[i].prior * np.exp(scale * (_completed(moves[i], mixed) - top))
        best, best_score = 0, -np.inf
        for i in range(len(moves)):
            chance = moves[i].prior * np.exp(scale * (_completed(moves[i], mixed) - top)) / total
            score = chance - moves[i].visits / node.visits
            if moves[i].proof != WIN and score > best_score:
                best, best_score = i, score
        return best


@inline
def _start_round(rule: Gumbel, root: Root, among: int, keep: int) -> None:
    _rank(rule, root, among)
    root.state.candidates = keep
    root.state.round_end = root.node.visits + keep * max(1, root.state.round_visits // keep)


@inline
def _least_visited(root: Root) -> int:
    best, fewest = NO_NODE, root.node.visits
    for place in range(root.state.candidates):
        move = root.moves[root.ranking[place]]
        if move.proof != WIN and move.visits < fewest:
            best, fewest = root.ranking[place], move.visits
    return best


@helper
def _rank(rule: Gumbel, root: Root, among: int) -> None:
    """Score every move, and sort the first `among` of the ranking by it."""
    _score(rule, root)
    ranking = root.ranking
    for end in range(1, among):
        move, place = ranking[end], end
        while place > 0 and root.scores[ranking[place - 1]] < root.scores[move]:
            ranking[place] = ranking[place - 1]
            place -= 1
        ranking[place] = move


@inline
def _score(rule: Gumbel, root: Root) -> None:
    """Score each move as the sum of its Gumbel noise, its logit and its scaled value."""
    mixed, scale = _completion(rule.value_scale, root.moves, root.state.net_value)
    for i in range(len(root.moves)):
        score = root.noise[i] + scale * _completed(root.moves[i], mixed)
        root.scores[i] = score if is_playable(root.node, root.moves[i]) else -np.inf


@inline
def _completion(value_scale: np.float32, moves: Array, net_value: float) -> tuple[float, float]:
    """Return the paper's mixed value, which an unvisited move gets, and the scale of values."""
    visits, most_visits, visited_prior, visited_value = 0, 0, 0.0, 0.0
    for i in range(len(moves)):
        move = moves[i]
        if move.visits > 0:
            visits += move.visits
            most_visits = max(most_visits, move.visits)
            visited_prior += move.prior
            visited_value -= move.prior * move.value
    mixed = net_value
    if visits > 0:
        mixed = (mixed + visits * visited_value / visited_prior) / (1 + visits)
    return mixed, value_scale * (VISIT_OFFSET + most_visits)  # type: ignore[return-value]


@inline
def _completed(move: Record, mixed: float) -> float:
    return -move.value if move.visits > 0 else mixed
