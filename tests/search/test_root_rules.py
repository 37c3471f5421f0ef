"""Gumbel against mctx, and rules of a user's own."""

import json
import subprocess
import sys
from types import SimpleNamespace
from typing import NamedTuple

import cloudpickle
import numpy as np
import pytest
from helpers import DATA, endgames, solve

from uttt_zero import InputError, Position
from uttt_zero.base.own import code as own_code
from uttt_zero.game.position import states_of
from uttt_zero.search.batched import BatchedSearch
from uttt_zero.search.config import SearchConfig
from uttt_zero.search.rules import for_kernels

MCTX = [json.loads(line) for line in (DATA / "mctx.jsonl").read_text().splitlines()]


def search_fixed_tree(case):
    position = Position().play(*{8: ["e5"], 9: ["e5", "d6"]}[len(case["logits"])])
    legal = list(position.legal_moves)
    noise = SimpleNamespace(gumbel=lambda **_: np.array([0, *case["gumbel"]]))
    search = BatchedSearch(SearchConfig(root="gumbel", **case["search"]), 1, noise)

    def evaluate(_):
        nodes, logits = search.forest.nodes, np.zeros((1, 81), np.float32)
        index, sign = search.forest.trees["leaf"][0], -1
        if index == 0:
            logits[0, legal], value = case["logits"], case["root_value"]
        else:
            while nodes["parent"][index] > 0:
                index, sign = nodes["parent"][index], -sign
            value = sign * case["values"][index - 1]
        return logits, np.array([[(1 + value) / 2, 0, (1 - value) / 2]], np.float32)

    result = search.run(states_of(position), evaluate)
    visits = search.forest.nodes["visits"][1 : 1 + len(legal)].tolist()
    return visits, legal.index(result.moves[0]), result.policy[0, legal], result.divergence[0]


@pytest.mark.parametrize("case", MCTX, ids=range(len(MCTX)))
def test_gumbel_visits_plays_and_teaches_as_mctx_does(case):
    visits, move, policy, divergence = search_fixed_tree(case)
    assert (visits, move) == (case["visits"], case["move"])
    assert policy == pytest.approx(case["policy"], abs=1e-4)
    prior, taught = np.exp(case["logits"]) / np.exp(case["logits"]).sum(), policy > 0
    assert divergence == pytest.approx(policy[taught] @ np.log(policy / prior)[taught], abs=1e-4)


RULE = """
import typing, numba
FIRST = 0

@numba.njit
def first():
    return FIRST

class Rule(typing.NamedTuple):
    size: int

    def draw_noise(self, rng, size):
        return rng.random(size=size)  # in plain Python

    def select(self, root):
        return first()

    def conclude(self, root, policy):
        policy[:] = 1.0
        return 0
"""


class Careless(NamedTuple):
    """It knows nothing of proofs, and can be told to make a mistake."""

    offset: int = 0
    weight: float = 1.0

    def select(self, root):
        return root.node.visits % len(root.moves) + self.offset

    def conclude(self, root, policy):
        policy[0] = self.weight
        return 0


def careless(monkeypatch, capacity=1, **keys):
    monkeypatch.setitem(own_code.admitted, "Careless", Careless)
    config = SearchConfig(root={"_target_": "Careless", **keys}, simulations=20_000)
    return BatchedSearch(config, capacity, np.random.default_rng(0))


@pytest.mark.slow
def test_proofs_outrank_a_rule(monkeypatch):
    positions = endgames("standard", count=20, empty_cells=5)

    def even(batch):
        return np.zeros((len(batch), 81), np.float32), np.full((len(batch), 3), 1 / 3, np.float32)

    result = careless(monkeypatch, len(positions)).run(states_of(*positions), even)
    assert any(p.legal_moves[0] != move for p, move in zip(positions, result.moves, strict=True))
    for position, move, policy in zip(positions, result.moves, result.policy, strict=True):
        assert policy.sum() == pytest.approx(1)
        for taught in (move, *np.flatnonzero(policy)):
            assert -solve(position.play(taught)) == solve(position)


def test_a_rule_is_named_by_its_code_so_that_its_kernels_are_cached():
    def kind(old="", new=""):
        exec(RULE.replace(old, new), module := {"__name__": "mine"})
        return type(for_kernels(module["Rule"](1)))

    assert kind() is kind("in plain Python", "not compiled") is kind("size=size", "size=size + 0")
    edits = [
        ("", ""),
        ("FIRST = 0", "FIRST = 1"),
        ("return FIRST", "return -FIRST"),
        ("= 1.0", "= 2.0"),
    ]
    assert len({kind(*edit) for edit in edits}) == 4
    assert kind("njit", "njit('int64()')") is not kind("njit", "njit('int8()')")
    with pytest.warns(UserWarning, match="compiled at each start, as no hash can follow first"):
        assert kind("@numba.njit") is not kind("@numba.njit")


@pytest.mark.slow
def test_a_rules_kernels_are_loaded_where_its_file_is_missing(monkeypatch):
    careless(monkeypatch)
    script = """
import pickle, sys, numpy as np
from uttt_zero.base.own.code import admitted
from uttt_zero.search.batched import BatchedSearch, SearchConfig
admitted["a"] = pickle.load(sys.stdin.buffer)
BatchedSearch(SearchConfig(root={"_target_": "a"}, simulations=9), 1, np.random.default_rng(0))
"""
    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    rule = cloudpickle.dumps(Careless)
    cloudpickle.unregister_pickle_by_value(sys.modules[__name__])
    done = subprocess.run([sys.executable, "-c", script], input=rule, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")  # it would say so if it compiled


@pytest.mark.slow
@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"offset": 81}, "no index of its moves"),
        ({"offset": -99}, "no index of its moves"),
        ({"weight": 0.0}, "no move any weight"),
        ({"weight": float("nan")}, "negative or not finite"),
        ({"wieght": 1.0}, "unexpected keyword argument 'wieght'"),
    ],
)
def test_a_rule_that_goes_wrong_is_refused_by_name(monkeypatch, keys, cause):
    with pytest.raises(InputError, match=f"search.root: Careless cannot be used: .*{cause}"):
        careless(monkeypatch, **keys)
