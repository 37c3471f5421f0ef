import numpy as np
import pytest
from helpers import RULES, endgames, outcome, shipped_net, solve

from uttt_zero import Position, analyze, parse_position
from uttt_zero.base.arrays import Prediction
from uttt_zero.game.position import states_of
from uttt_zero.inference.loading import create_backend
from uttt_zero.search import solver as solving
from uttt_zero.search.alphabeta import TO_THE_END, AlphaBeta
from uttt_zero.search.solver import Solver

pytestmark = pytest.mark.filterwarnings("ignore:.*learned rules")


def random_net():
    rng = np.random.default_rng(0)
    return lambda _: Prediction(*(5 * rng.random((1, n), np.float32) for n in (81, 3)))


def by_alphabeta(position, search):
    if position.result:
        return outcome(position)
    return np.sign(search.search(states_of(position), TO_THE_END, (-1, 1)).score)


def assert_solves(solver, position, result_of):
    result, move = solver.solve(states_of(position))
    assert result == result_of(position)
    assert move is None if result < 0 else -result_of(position.play(move)) == result
    return result


def test_it_agrees_with_plain_minimax():
    solver = Solver(random_net())  # one table for both rules, so that stale entries would show
    for rules in RULES:
        for cells in (2, 4, 7):
            for position in endgames(rules, 60, cells):
                assert_solves(solver, position, solve)


@pytest.mark.parametrize("rules", RULES)
def test_no_order_of_the_moves_changes_a_result(rules, monkeypatch):
    monkeypatch.setattr(solving, "_NODES_BEFORE_NET", 20)  # so that it often goes back
    solver, search = Solver(random_net()), AlphaBeta()
    results = {
        assert_solves(
            solver, parse_position(one.digits, rules=rules), lambda p: by_alphabeta(p, search)
        )
        for one in endgames(rules, 150, 20)
    }
    assert results == {1, 0, -1}


def test_the_nets_order_saves_nodes(monkeypatch):
    def nodes():
        solver = Solver(create_backend(shipped_net(), "cpu", "auto").channel(1))
        for position in endgames("standard", 40, 30):
            solver.solve(states_of(position))
        return solver.nodes

    with_net = nodes()
    monkeypatch.setattr(solving, "_NODES_BEFORE_NET", 10**9)
    assert with_net < 0.8 * nodes()


def test_it_stops_at_its_limits():
    solver, state = Solver(random_net()), states_of(Position())
    assert solver.solve(state, last_node=12_345) is None
    assert solver.nodes == 12_345
    assert solver.solve(state, deadline=0) is None


@pytest.mark.parametrize("rules", RULES)
def test_a_move_keeps_the_result_though_only_the_root_was_solved_in_time(rules, monkeypatch):
    search, results, real = AlphaBeta(), set(), Solver.solve

    def only_the_root(solver, state, *_, **__):
        return real(solver, state) if state["ply"][0] == len(position.moves) else None

    monkeypatch.setattr(Solver, "solve", only_the_root)
    for position in endgames(rules, 80, 16):
        analysis, result = analyze(position, "net@60"), by_alphabeta(position, search)
        assert analysis.proven == ["draw", "win", "loss"][result]
        assert by_alphabeta(position.play(analysis.best), search) == -result
        results.add(result)
    assert results == {1, 0, -1}
