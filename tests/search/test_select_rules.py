"""The rule below the root: Gumbel's against mctx, and a user's own."""

import json
from typing import NamedTuple

import numpy as np
import pytest
from helpers import DATA
from record_mctx_deep import next_key, tables

from uttt_zero import InputError, Position
from uttt_zero.base.own.code import admit
from uttt_zero.game.position import states_of
from uttt_zero.search.batched import BatchedSearch
from uttt_zero.search.config import SearchConfig

MCTX = [json.loads(line) for line in (DATA / "mctx-deep.jsonl").read_text().splitlines()]


def searched(seed, **settings):
    """Return the visited nodes of one search after e5, and the key of each."""
    admit(settings)
    config = SearchConfig(root="gumbel", considered_moves=4, **settings)
    search, (logits, values) = BatchedSearch(config, 1, np.random.default_rng(0)), tables(seed)
    nodes = search.forest.nodes

    def key_of(index):
        return (
            next_key(key_of(nodes["parent"][index]), int(nodes["move"][index]) % 9) if index else 0
        )

    def evaluate(_):
        value = values[key := key_of(search.forest.trees["leaf"][0])]
        return np.tile(logits[key], (1, 9)), np.float32([[(1 + value) / 2, 0, (1 - value) / 2]])

    search.run(states_of(Position().play("e5")), evaluate)
    visited = np.flatnonzero(nodes["visits"][: search.forest.free[0]])
    return nodes[visited], [key_of(index) for index in visited]


@pytest.mark.parametrize("case", MCTX, ids=range(len(MCTX)))
def test_gumbels_rule_grows_the_tree_that_mctx_does(case):
    def tree(rule):
        nodes, keys = searched(case["seed"], select=rule, **case["search"])
        return sorted(map(list, zip(keys, nodes["visits"].tolist(), strict=True)))

    assert tree("gumbel") == case["nodes"] != tree("puct")


class FirstAndDiscounted(NamedTuple):
    choice: int
    discount: float

    def select(self, node, moves):
        return self.choice

    def back_up(self, node, moves, value, draw):
        node.value, node.draw = value, draw
        return self.discount * value, draw


def own(choice):
    return {"_target_": f"{__name__}.FirstAndDiscounted", "choice": choice, "discount": 0.5}


@pytest.mark.slow
def test_a_users_rule_chooses_the_moves_and_backs_up_and_is_refused_by_name_if_wrong():
    nodes, _ = searched(0, select=own(0), simulations=8)
    deep = nodes[nodes["parent"] > 0]
    assert len(set(deep["parent"])) == len(deep) == 4  # each is its parent's first move
    above = np.sort(nodes[1:][nodes["visits"][1:] > 1]["value"])
    assert above == pytest.approx(np.sort(-0.5 * deep["value"]), abs=1e-6)
    with pytest.raises(InputError, match=r"search\.select: .* no index of its moves"):
        searched(0, select=own(81), simulations=8)
