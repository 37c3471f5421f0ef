"""The search in play: its choice of move, its kernels, its threads and its pondering."""

import threading
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from helpers import check_tree, random_game, shipped_net, uncompilable
from processes import wait_for

from uttt_zero import InputError, Position, load_player
from uttt_zero.base.errors import RunError
from uttt_zero.base.files import find_checkpoint
from uttt_zero.cli.main import run
from uttt_zero.compiler.native import CAN_ROUND
from uttt_zero.game.position import states_of
from uttt_zero.inference.backend import empty_prediction
from uttt_zero.inference.loading import create_backend
from uttt_zero.model.checkpoint import Checkpoint
from uttt_zero.players.engine import EngineConfig, Turn, answer_turns, read_move, write_turn
from uttt_zero.players.thinker import Thinker
from uttt_zero.search.choice import rank_root
from uttt_zero.search.engine import MOST_LEAVES
from uttt_zero.search.play_settings import PLAYING, Budget
from uttt_zero.search.thinking import begin_all, resume_all
from uttt_zero.search.tree import DRAW, UNPROVEN, WIN

OPEN, STANDARD = UNPROVEN, PLAYING["standard"]


@pytest.mark.parametrize(
    ("backend", "budget", "leaves"),
    [
        ("compiled", Budget(seconds=1e-9), MOST_LEAVES),
        ("compiled", Budget(effort=1, seconds=60), 1),
        ("torch", Budget(seconds=1e-9), 1),
    ],
)
def test_a_compiled_net_fills_its_batches_against_the_clock(backend, budget, leaves):
    thinker = Thinker(create_backend(shipped_net(), "cpu", backend), budget, True, STANDARD)
    thinker.think([Position()])
    assert leaves <= thinker.simulations() <= 4 * leaves


@pytest.mark.parametrize(
    ("settings", "moves", "order"),
    [
        ("caution=1", [(900, 0.1, OPEN), (400, 0.13, OPEN), (500, 0, OPEN)], [1, 0, 2]),
        ("caution=1", [(900, 0.1, OPEN), (100, 0.13, OPEN), (500, 0, OPEN)], [0, 2, 1]),
        ("caution=0", [(900, 0.1, OPEN), (100, 0.13, OPEN), (89, 0.9, OPEN)], [1, 0, 2]),
        ("caution=1", [(9000, -1, WIN), (50, -0.5, OPEN), (40, -0.1, OPEN)], [2, 1, 0]),
        ("caution=1", [(900, -0.1, OPEN), (0, 0, DRAW), (50, -0.5, OPEN)], [1, 0, 2]),
        ("caution=1", [(900, 0.1, OPEN), (0, 0, DRAW), (50, -0.5, OPEN)], [0, 2, 1]),
    ],
)
def test_the_move_with_the_best_lower_bound_comes_first(settings, moves, order):
    thinker = load_player(f"net-small@1:{settings}").thinker
    nodes, (visits, worth, proof) = thinker.engines.nodes[0], np.transpose(moves)
    nodes[:4] = 0
    nodes["first_child"][0], nodes["children"][0], nodes["proof"][0] = 1, 3, OPEN
    nodes["visits"][1:4], nodes["value"][1:4], nodes["proof"][1:4] = visits, -worth, proof
    rank_root(thinker.engines, 0)
    assert (thinker.ranking() - 1).tolist() == order
    if DRAW in proof:  # once the position is a proven draw, no open move can be better
        nodes["proof"][0] = DRAW
        rank_root(thinker.engines, 0)
        assert thinker.ranking()[0] == 2


def test_the_compiled_loop_searches_as_torch_does():
    quick, plain = load_player("net@2000"), load_player("net@2000")
    plain.thinker = Thinker(
        create_backend(shipped_net(), "cpu", "torch"), plain.budget, True, STANDARD
    )
    for position in random_game(0)[3:30:9]:
        assert quick.move(position) == plain.move(position)
        values = [player.thinker.root()["value"] for player in (quick, plain)]
        assert values[0] == pytest.approx(values[1], abs=0.005)
        check_tree(quick.thinker)


@pytest.mark.parametrize("name", ["encoder.layers.0.weight", "stem.weight", "head.bias"])
def test_a_net_that_has_lost_its_symmetry_is_run_as_it_is(name, tmp_path):
    net = Checkpoint.load(find_checkpoint("net-quick"))
    changed = net.weights[name].copy()
    changed.flat[0] += 0.01
    replace(net, weights=net.weights | {name: changed}).save(tmp_path / "net")
    opened = load_player(f"{tmp_path}/net@1").net.backend
    assert opened.native.program.symmetric.count(False) == 1


def test_threads_grow_one_whole_tree_to_the_count():
    alone, shared = load_player("net@20000"), load_player("net@20000")
    shared.use_threads(3)
    before = threading.active_count()
    for position in random_game(1)[10:50:12]:
        for player in (alone, shared):
            player.thinker.think([position])
        counts = [player.thinker.simulations() for player in (alone, shared)]
        roots = [player.thinker.root() for player in (alone, shared)]
        assert counts == [20_000] * 2 or roots[0]["proof"] == roots[1]["proof"] != UNPROVEN
        # The order in which threads run moves the value, by up to 0.009 in 200 searches.
        assert roots[0]["value"] == pytest.approx(roots[1]["value"], abs=0.03)
        check_tree(shared.thinker)
    assert threading.active_count() > before + 1


def test_threads_end_when_the_net_fails():
    player = load_player("net@5000")
    player.use_threads(2)
    player.move(Position())
    player.net.backend.native.weights[:] = np.nan
    with pytest.raises(RunError, match="not finite"):
        player.move(Position())


def test_analyze_takes_threads_where_it_can_use_them(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("uttt_zero.base.hardware.usable_cpus", lambda: 2)
    run(["analyze", "position=e5 d6", "player=net@3000", "threads=2", "format=json"])
    assert '"simulations": 3000' in capsys.readouterr().out
    with pytest.raises(InputError, match="threads=3: there are only 2 cores"):
        run(["analyze", "threads=3"])
    uncompilable().save(tmp_path / "own")
    with pytest.raises(InputError, match="threads=2 needs the checkpoint of a compiled net"):
        run(["analyze", f"player={tmp_path}/own@8", "threads=2"])
    run(["book", f"player={tmp_path}/own@8", "positions=3", f"out={tmp_path}/book.json"])
    assert "3 positions" in capsys.readouterr().out


@pytest.mark.parametrize("ponder", [False, True])
def test_the_engine_keeps_what_it_thought_on_the_opponents_time(ponder):
    player = load_player("net@300", rules="codingame")
    keys = {"rules": "codingame", "dead_draws": True, "seed": 0, "device": "cpu", "side": None}
    config = EngineConfig(player="", clock_share=1, ponder=ponder, book=False, **keys)
    replies, thinker = [], player.thinker

    def referee():
        yield from write_turn(Turn(None, Position().legal_moves)).splitlines()
        position = Position("codingame").play(*replies)
        answer = position.legal_moves[0]
        if ponder:  # the most visited of at most nine replies then has over 1,000 visits
            wait_for(lambda: thinker.root()["visits"] in range(10_000, 10**6))
            moves = thinker.engines.nodes[0, 1:][: thinker.root()["children"]]
            answer = int(moves["move"][moves["visits"].argmax()])
        yield from write_turn(Turn(answer, position.play(answer).legal_moves)).splitlines()

    # Not to the end: there the engine would ponder again, and move its root.
    replies.extend(map(read_move, islice(answer_turns(referee(), player, {}, config), 2)))
    assert len(replies) == 2
    assert (thinker.root()["visits"] > 1000) == ponder
    check_tree(thinker)


def test_pondering_ends_by_itself_in_a_solved_or_finished_game():
    player, game = load_player("net@300"), random_game(0)
    for position in game[-3:]:
        player.ponder(position, lambda: False)
    assert player.thinker.root()["proof"] != UNPROVEN or game[-2].is_dead_draw


def leaves_one_by_one(nodes, count):
    """Return the leaves that plain PUCT with virtual loss reaches, one descent after another."""
    pending, leaves = np.zeros(len(nodes)), set()
    for _ in range(count):
        path = [0]
        while (node := nodes[path[-1]])["children"]:
            own = np.arange(node["children"]) + node["first_child"]
            moves, visits = nodes[own], node["visits"] + pending[path[-1]]
            tries = moves["visits"] + pending[own]
            value = np.where(moves["visits"], -moves["value"], node["value"] - 0.1)
            value -= (1 + value) * pending[own] / np.maximum(tries, 1)
            scores = value + 0.7 * np.sqrt(visits) * moves["prior"] / (1 + tries)
            path.append(own[np.where(np.isin(own, [*leaves]), -np.inf, scores).argmax()])
        pending[path] += 1
        leaves.add(path[-1])
    return leaves


@pytest.mark.parametrize("simulations", [300, 5000])
def test_descents_in_step_find_the_leaves_of_descents_one_by_one(simulations):
    plain = {"exploration_growth": 0, "deep_exploration": 0, "first_play_reduction": 0.1}
    settings = STANDARD.model_copy(update=plain | {"exploration": 0.7})
    thinker = Thinker(create_backend(shipped_net(), "cpu"), Budget(9000), False, settings)
    thinker.forget()
    engines, seats, shared = thinker.engines, np.arange(1), 0
    for seed in range(10):
        position = Position().play(*random_game(seed)[-1].moves[:8])
        thinker.think([position], Budget(simulations))
        expected = leaves_one_by_one(engines.nodes[0, : engines.controls["free"][0]], MOST_LEAVES)
        engines.controls["simulations"], engines.controls["fewest_leaves"] = 99, MOST_LEAVES
        begin_all(engines, seats, states_of(position))
        codes = np.zeros((MOST_LEAVES, 10), np.int16)
        assert resume_all(engines, seats, empty_prediction(MOST_LEAVES), codes, 0.0) == MOST_LEAVES
        shared += len(expected & {*engines.leaves["nodes"][0]})
    assert shared > 0.97 * 10 * MOST_LEAVES


@pytest.mark.parametrize(("budget", "is_long"), [("9999", False), ("10000", True), ("1ms", True)])
def test_only_a_long_search_rounds_its_products(budget, is_long):
    player = load_player(f"net-small@{budget}")
    assert player.net.backend.native.rounds == (CAN_ROUND and is_long)
