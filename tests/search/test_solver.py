import numpy as np
import pytest
from helpers import RULES, endgames, outcome, shipped_net, solve
from solver_reach import Solver

from uttt_zero import parse_position
from uttt_zero.base.arrays import Prediction
from uttt_zero.game.position import states_of
from uttt_zero.game.rules import NO_MOVE
from uttt_zero.inference.loading import create_backend
from uttt_zero.search.alphabeta import TO_THE_END
from uttt_zero.search.engine import new_engines
from uttt_zero.search.minimax import AlphaBeta
from uttt_zero.search.play_settings import PLAYING, Budget
from uttt_zero.search.thinking import begin_all, resume_all
from uttt_zero.search.tree import UNPROVEN

pytestmark = pytest.mark.filterwarnings("ignore:.*learned rules")


def random_net():
    rng = np.random.default_rng(0)
    return lambda _: Prediction(*(5 * rng.random((32, n), np.float32) for n in (81, 3)))


def by_alphabeta(position, search):
    if position.result:
        return outcome(position)
    return np.sign(search.search(states_of(position), TO_THE_END, (-1, 1)).score)


def assert_solves(solver, position, result_of):
    result, move = solver.solve(states_of(position)), solver.record["move"]
    assert result == result_of(position)
    assert move == NO_MOVE if result < 0 else -result_of(position.play(move)) == result
    return result


def test_it_agrees_with_plain_minimax():
    solver = Solver(random_net())  # one table for both rules, so that stale entries would show
    for rules in RULES:
        for cells in (2, 4, 7):
            for position in endgames(rules, 60, cells):
                assert_solves(solver, position, solve)


@pytest.mark.parametrize("rules", RULES)
def test_no_order_of_the_moves_changes_a_result(rules):
    solver, search = Solver(random_net(), patience=20), AlphaBeta()  # it often goes back
    results = {
        assert_solves(
            solver, parse_position(one.digits, rules=rules), lambda p: by_alphabeta(p, search)
        )
        for one in endgames(rules, 150, 20)
    }
    assert results == {1, 0, -1}


def test_the_nets_order_saves_nodes():
    def nodes(**patience):
        solver = Solver(create_backend(shipped_net(), "cpu", "auto").channel(1), **patience)
        for position in endgames("standard", 40, 30):
            solver.solve(states_of(position))
        return solver.record["nodes"]

    assert nodes() < 0.8 * nodes(patience=10**9)


def think(position, simulations, seconds_of=lambda root: 0.0):
    """Be the host of one engine, whose clock may depend on its root."""
    engines, seats, net = new_engines(1, Budget(simulations)), np.arange(1), random_net()
    controls, codes = engines.controls, np.zeros((32, 10), np.int16)
    for name, value in (*PLAYING["standard"], ("simulations", simulations), ("seconds", 1e9)):
        controls[name] = value
    begin_all(engines, seats, states_of(position))
    while resume_all(engines, seats, net(codes), codes, seconds_of(engines.nodes[0, 0])) >= 0:
        pass
    return controls[0], engines.nodes[0]


def test_it_stops_at_its_share_of_the_budget():
    controls = [think(one, 100)[0] for one in endgames("codingame", 30, 19)]
    assert max(control["solver"]["nodes"] for control in controls) == 20 * 100


@pytest.mark.parametrize("rules", RULES)
def test_a_move_keeps_the_result_though_only_the_root_was_solved_in_time(rules):
    search, results, unproven = AlphaBeta(), set(), 0
    for position in endgames(rules, 80, 16):
        control, nodes = think(
            position, 9999, lambda root: 0.0 if root["proof"] == UNPROVEN else np.inf
        )
        result = by_alphabeta(position, search)
        assert nodes["proof"][0] == result
        assert by_alphabeta(position.play(control["move"]), search) == -result
        unproven += UNPROVEN in nodes["proof"][1:][: nodes["children"][0]]
        results.add(result)
    assert (results, unproven > 10) == ({1, 0, -1}, True)
