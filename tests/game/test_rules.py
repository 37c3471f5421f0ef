import doctest

import numba
import numpy as np
import pyspiel
import pytest
from helpers import RULES, random_game
from hypothesis import given
from hypothesis import strategies as st

from uttt_zero import InputError, Position
from uttt_zero.game import position as position_module
from uttt_zero.game import rules
from uttt_zero.game.encoding import encode_all
from uttt_zero.game.notation import move_name, parse_move
from uttt_zero.game.position import states_of
from uttt_zero.game.random_play import random_games
from uttt_zero.game.rules import perft
from uttt_zero.game.shortcuts import can_win_at_once
from uttt_zero.game.symmetry import MOVE_IMAGE, canonical_keys, transform_code

seeds = st.integers(0, 2**32)


def test_perft():
    assert [perft(depth) for depth in range(6)] == [1, 81, 720, 6336, 55080, 473256]


@pytest.mark.slow
def test_thousands_of_games_agree_with_openspiel_at_every_ply():
    game = pyspiel.load_game("ultimate_tic_tac_toe")
    rng = np.random.default_rng(0)
    results = set()
    for _ in range(3000):
        theirs, ours, board = game.new_initial_state(), rules.new_states(1, "standard"), None
        while not theirs.is_terminal():
            free = theirs.action_to_string(theirs.legal_actions()[0]).startswith("Choose")
            boards = (
                {b: theirs.child(b) for b in theirs.legal_actions()} if free else {board: theirs}
            )
            legal = [9 * b + cell for b, state in boards.items() for cell in state.legal_actions()]
            assert np.flatnonzero(rules.legal_masks(ours)).tolist() == legal
            assert (ours["side"][0], ours["result"][0]) == (theirs.current_player(), rules.RUNNING)
            move = legal[rng.integers(len(legal))]
            theirs, board = boards[move // 9].child(move % 9), move % 9
            rules.play_all(ours, np.array([move]))
        assert (
            ours["result"][0]
            == {1: rules.X_WON, -1: rules.O_WON, 0: rules.DRAWN}[theirs.returns()[0]]
        )
        assert not rules.legal_masks(ours).any()
        results.add(ours["result"][0])
    assert len(results) == 3


def test_codingame_differs_only_in_giving_draws_to_the_side_with_most_boards():
    standard, codingame = (
        random_games(np.full(3000, 81), name, np.random.default_rng(0))[0] for name in RULES
    )
    x_boards, o_boards = np.bitwise_count(standard["won"]).T
    by_boards = np.select([x_boards > o_boards, x_boards < o_boards], [1, 2], 3)
    drawn = standard["result"] == rules.DRAWN
    assert set(by_boards[drawn]) == {1, 2, 3}
    assert (codingame["result"] == np.where(drawn, by_boards, standard["result"])).all()


@pytest.mark.parametrize("name", RULES)
def test_a_win_in_one_is_seen_exactly_when_there_is_one(name):
    sees_win = numba.njit(lambda states: [can_win_at_once(state) for state in states])
    rng = np.random.default_rng(1)
    states, _ = random_games(rng.integers(40, 75, 30_000), name, rng)
    parents, moves = np.nonzero(rules.legal_masks(states))
    children = states[parents]
    rules.play_all(children, moves.copy())
    expected = np.zeros(len(states), bool)
    expected[parents[children["result"] == 1 + states["side"][parents]]] = True
    assert expected.sum() > 1000
    assert sees_win(states) == expected.tolist()


@pytest.mark.slow
def test_a_dead_draw_is_never_wrong():
    """Every way of playing on from a called draw, however foolish, ends in a draw."""
    called, _ = random_games(
        np.full(3000, 81), "standard", np.random.default_rng(0), dead_draws=True
    )
    states = called[(called["result"] == rules.DRAWN) & (called["closed"] != rules.FULL)]
    assert len(states) > 300
    states["result"], states["calls_dead_draws"] = rules.RUNNING, False
    while len(states):
        parents, moves = np.nonzero(rules.legal_masks(states))
        states = states[parents]
        rules.play_all(states, moves.copy())
        assert not np.isin(states["result"], [rules.X_WON, rules.O_WON]).any()
        keys = np.column_stack([states["marks"].reshape(-1, 18), states["forced"]])
        states = states[np.unique(keys, axis=0, return_index=True)[1]]


def test_the_codingame_rules_have_no_dead_draws():
    states, _ = random_games(
        np.full(500, 81), "codingame", np.random.default_rng(0), dead_draws=True
    )
    assert (states["closed"][states["result"] == rules.DRAWN] == rules.FULL).all()


def test_random_moves_are_uniform():
    _, histories = random_games(np.full(81_000, 1), "standard", np.random.default_rng(0))
    assert np.abs(np.bincount(histories[:, 0]) - 1000).max() < 130


@numba.njit
def image_of_code(code, symmetry):
    image = np.empty_like(code)
    transform_code(code, symmetry, image)
    return image


@given(seeds, st.integers(0, 7), st.sampled_from(RULES))
def test_symmetries_commute_with_playing_and_encoding(seed, symmetry, name):
    for position in random_game(seed, name)[::-4]:
        image = position.transformed(symmetry)
        replayed = Position(name).play(*image.moves)
        assert (image, image.result) == (replayed, replayed.result)
        assert set(image.legal_moves) == {MOVE_IMAGE[symmetry, m] for m in position.legal_moves}
        assert (image_of_code(position.encode(), symmetry) == replayed.encode()).all()


def test_the_symmetries_are_eight_and_leave_fifteen_first_moves():
    assert len({Position().play("b1").transformed(s) for s in range(8)}) == 8
    assert Position().play("a1").transformed(1) == Position().play("i1")
    firsts = states_of(*(Position().play(move) for move in range(81)))
    assert len(set(canonical_keys(encode_all(firsts)))) == 15


@given(seeds)
def test_encoding_follows_its_definition(seed):
    lines = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]
    for position in random_game(seed)[::-7]:
        expected = []
        for board in range(9):
            marks = [position[9 * board + cell] for cell in range(9)]
            digits = [0 if mark is None else 1 if mark == position.side else 2 for mark in marks]
            owners = {digits[a] for a, b, c in lines if digits[a] == digits[b] == digits[c] != 0}
            pattern = sum(digit * 3**cell for cell, digit in enumerate(digits))
            expected.append(19682 + owners.pop() if owners else 19685 if all(digits) else pattern)
        forced = 9 if position.forced_board is None else position.forced_board
        assert position.encode().tolist() == [*expected, forced]


def test_move_names():
    assert [move_name(move) for move in (0, 20, 40, 60, 80)] == ["a9", "i9", "e5", "a1", "i1"]
    assert [parse_move(move_name(move).upper()) for move in range(81)] == list(range(81))


def test_a_position_is_an_immutable_value():
    start = Position()
    assert start.play("e5") == start.play(40) != start
    assert len({start, Position(), Position("codingame")}) == 2
    assert (start.moves, start["e5"], start.play("e5")["e5"]) == ((), None, "X")
    with pytest.raises(AttributeError):
        start.side = "O"
    assert str(start.play("e5")).splitlines()[5] == "5 . . . | * X * | . . ."
    assert doctest.testmod(position_module) == (0, 2)


@pytest.mark.parametrize(
    ("moves", "cause"),
    [
        (["e5", "e5"], "the cell is taken"),
        (["e5", "a1"], "in the centre board"),
        (["j4"], "no such cell"),
        ([81], "no such cell"),
        ([-1], "no such cell"),
        ([1, 9, 2, 18, 0, 3], "the top left board is closed"),
    ],
)
def test_an_illegal_move_says_why(moves, cause):
    with pytest.raises(InputError, match=cause):
        Position().play(*moves)


def test_a_move_into_the_board_that_it_closes_frees_the_reply():
    position = Position().play(1, 9, 2, 18, 0)
    assert position.forced_board is None
    assert position.legal_moves == tuple(sorted(set(range(9, 81)) - {9, 18}))
