"""The Gumbel root rule with sequential halving.

After Danihelka et al., "Policy improvement by planning with Gumbel" (2022). It improves on the
net's policy even with a handful of simulations, which is what makes cheap self-play work.
"""

import numpy as np

from uttt_zero.arrays import Array, Record
from uttt_zero.jit import helper, inline
from uttt_zero.search.forest import Forest, Parameters
from uttt_zero.search.tree import NO_NODE, WIN, children_of, is_playable

VISIT_OFFSET = 50  # the paper's c_visit


@inline
def start(forest: Forest, tree: int, gumbels: Array, parameters: Parameters) -> None:
    """Draw the first candidates. `gumbels` holds a Gumbel variate for each node."""
    root = forest.nodes[tree]
    for index in children_of(root):
        forest.noisy_logit[index] = np.log(forest.nodes[index].prior) + gumbels[index]
        forest.ranking[index] = index
    _start_round(forest, tree, root.children, _first_candidates(root, parameters), parameters)


@inline
def select(forest: Forest, tree: int, parameters: Parameters) -> int:
    """The root's child to visit: the candidates take turns, and are halved after each round."""
    root, state = forest.nodes[tree], forest.trees[tree]
    if root.visits >= state.round_end:
        keep = min(state.candidates, max(2, state.candidates // 2))
        _start_round(forest, tree, state.candidates, keep, parameters)
    child = _least_visited(forest, root, state.candidates)
    if child == NO_NODE:  # every candidate is proven to lose, so bring in the next best
        _start_round(forest, tree, root.children, state.candidates, parameters)
        child = _least_visited(forest, root, state.candidates)
    return child


@inline
def conclude(forest: Forest, tree: int, policy: Array, parameters: Parameters) -> int:
    """Write the improved policy, unnormalised, and return the child that won the halving."""
    nodes, root = forest.nodes, forest.nodes[tree]
    _rank(forest, tree, forest.trees[tree].candidates, parameters)
    if not is_playable(root, nodes[forest.ranking[root.first_child]]):
        _rank(forest, tree, root.children, parameters)
    top = np.float32(-np.inf)
    for index in children_of(root):
        top = max(top, forest.score[index] - forest.noisy_logit[index])
    for index in children_of(root):
        advantage = forest.score[index] - forest.noisy_logit[index] - top
        policy[nodes[index].move] = nodes[index].prior * np.exp(advantage)
    return forest.ranking[root.first_child]


@inline
def _first_candidates(root: Record, parameters: Parameters) -> int:
    return min(parameters.considered_moves, root.children, parameters.simulations)


@inline
def _start_round(forest: Forest, tree: int, among: int, keep: int, parameters: Parameters) -> None:
    root, state = forest.nodes[tree], forest.trees[tree]
    _rank(forest, tree, among, parameters)
    rounds = 1
    while 1 << rounds < _first_candidates(root, parameters):
        rounds += 1
    state.candidates = keep
    state.round_end = root.visits + keep * max(1, parameters.simulations // (rounds * keep))


@inline
def _least_visited(forest: Forest, root: Record, candidates: int) -> int:
    best, fewest = NO_NODE, root.visits
    for place in range(root.first_child, root.first_child + candidates):
        child = forest.nodes[forest.ranking[place]]
        if child.proof != WIN and child.visits < fewest:
            best, fewest = forest.ranking[place], child.visits
    return best


@helper
def _rank(forest: Forest, tree: int, among: int, parameters: Parameters) -> None:
    """Score every root move, and sort the first `among` of the ranking by it."""
    _score(forest, tree, parameters)
    ranking, first = forest.ranking, forest.nodes[tree].first_child
    for end in range(first + 1, first + among):
        child, place = ranking[end], end
        while place > first and forest.score[ranking[place - 1]] < forest.score[child]:
            ranking[place] = ranking[place - 1]
            place -= 1
        ranking[place] = child


@inline
def _score(forest: Forest, tree: int, parameters: Parameters) -> None:
    """Noise + logit + scaled value. An unvisited move gets the paper's mixed value."""
    nodes, root = forest.nodes, forest.nodes[tree]
    visits, most_visits, visited_prior, visited_value = 0, 0, 0.0, 0.0
    for index in children_of(root):
        child = nodes[index]
        if child.visits > 0:
            visits += child.visits
            most_visits = max(most_visits, child.visits)
            visited_prior += child.prior
            visited_value -= child.prior * child.value
    mixed_value = forest.trees[tree].net_value
    if visits > 0:
        mixed_value = (mixed_value + visits * visited_value / visited_prior) / (1 + visits)
    scale = parameters.value_scale * (VISIT_OFFSET + most_visits)
    for index in children_of(root):
        child = nodes[index]
        value = -child.value if child.visits > 0 else mixed_value
        playable = is_playable(root, child)
        forest.score[index] = forest.noisy_logit[index] + scale * value if playable else -np.inf
