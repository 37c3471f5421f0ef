import json
import sys

import numpy as np
import pytest
from helpers import RULES, SUPPORT, cli, random_game

from uttt_zero import InputError, Position, play_arena
from uttt_zero.arena.openings import (
    OpeningSettings,
    choose_openings,
    read_openings,
    suite,
    suite_path,
)
from uttt_zero.game.encoding import encode_all
from uttt_zero.game.symmetry import canonical_keys
from uttt_zero.records.parsing import read_file


def played(path, rules="standard"):
    return [position for _, position in read_file(path, rules)]


@pytest.mark.parametrize("rules", RULES)
def test_a_suite_has_distinct_legal_openings_and_is_the_default(rules, tmp_path):
    ours = suite(rules)
    assert len(set(canonical_keys(encode_all(ours.states)))) == len(ours.states) >= 500
    assert read_openings(str(suite_path(rules)), rules).move_lists() == ours.move_lists()
    play_arena(["random", "random"], games=6, rules=rules, workers=1, save=tmp_path / "games")
    starts = [end.moves[:8] for end in played(tmp_path / "games", rules)]
    assert starts[::2] == starts[1::2]
    assert len({*starts} & {*ours.move_lists()}) == 3


def test_past_the_suite_come_random_openings_with_a_warning():
    settings, rng = OpeningSettings(openings=None, opening_plies=None), np.random.default_rng(0)
    with pytest.warns(UserWarning, match="the rest get random ones"):
        assert len({*choose_openings(settings, 1100, "standard", rng).move_lists()}) == 1100


def test_a_users_openings_and_positions_are_each_played_and_then_again(tmp_path):
    late = random_game(0)[30]
    (file := tmp_path / "my, openings.txt").write_text(f"\ufeff1. e5 d6\r\n{late.digits}\r\n")
    words = "players=[random,uct@5]", "games=8", "workers=1", f"save={tmp_path}/games"
    assert cli("arena", f"openings={file}", *words).returncode == 0
    games = [end.moves for end in played(tmp_path / "games")]
    assert sum(moves[:2] == (40, 36) for moves in games) == 4
    assert sum(Position().play(*moves[:30]) == late for moves in games) == 4


@pytest.mark.parametrize(
    ("text", "keys", "cause"),
    [
        ("1. e5 d6\n1. e5 a1\n", {}, "line 2: .*illegal"),
        (random_game(0)[-1].digits, {}, "line 1: the game is over"),
        ("", {}, "holds no game"),
        ("e5", {"opening_plies": 4}, "not both"),
    ],
)
def test_bad_openings_are_refused_by_line(tmp_path, text, keys, cause):
    (tmp_path / "file").write_text(text)
    with pytest.raises(InputError, match=cause):
        play_arena(["random", "random"], openings=tmp_path / "file", save=None, **keys)


@pytest.mark.parametrize("behaviour", ["plain", "strict"])
def test_an_engine_is_led_through_its_opening_or_is_named_as_ignoring_it(tmp_path, behaviour):
    engine = f"engine:{sys.executable} {SUPPORT}/toy_engine.py {behaviour} {tmp_path}"
    words = f"players=[{engine},random]", "games=4", "workers=1", f"save={tmp_path}/games"
    [match] = json.loads(cli("arena", *words, "format=json").stdout)["matches"]
    opened = [end.moves[:8] in suite("standard").move_lists() for end in played(tmp_path / "games")]
    obeys = behaviour == "plain"
    assert (opened, match["ignoring_openings"]) == ([obeys] * 4, [] if obeys else [engine])
    assert match["forfeits"] == 0


@pytest.mark.slow
def test_one_timeout_in_an_opening_loses_that_game_and_the_openings_go_on(tmp_path):
    engine = f"engine:{sys.executable} {SUPPORT}/toy_engine.py 'late once' {tmp_path}"
    limits = {"first_turn_seconds": 1.5}
    [match] = play_arena([engine, "random"], games=4, workers=1, save=None, engine=limits)[
        "matches"
    ]
    assert match["ignoring_openings"] == []
    assert match["forfeit_reasons"] == {f"{engine} gave no answer in 1.5 s": 1}


def test_our_engine_plays_the_one_move_that_it_is_offered():
    turns = "4 4\n1\n3 3\n0 0\n1\n0 1\n"  # e5 d6, and then a9 b9
    assert cli("engine", "player=net@0", stdin=turns).stdout == "3 3\n0 1\n"
