"""`play_arena`, and each player's own search."""

import json
import subprocess
import sys

import pytest
from helpers import random_game

from uttt_zero import InputError, load_player, play_arena
from uttt_zero.cli.main import run
from uttt_zero.game.notation import move_name


class Last:
    def __init__(self):
        self.seeds = []

    def new_game(self, seed):
        self.seeds.append(seed)

    def move(self, position):
        return move_name(position.legal_moves[-1])


def first(position):
    return position.legal_moves[0]


def test_it_returns_what_the_command_prints(capsys):
    run(
        [
            "arena",
            "players=[uct@9,random]",
            "games=4",
            "seed=3",
            "save=null",
            "workers=1",
            "format=json",
        ]
    )
    printed = json.loads(capsys.readouterr().out)
    report = play_arena(["uct@9", "random"], games=4, seed=3, save=None, workers=1)
    assert (report["matches"], report.keys()) == (printed["matches"], printed.keys())


def test_objects_and_functions_play(tmp_path):
    players = [load_player("uct@300"), mine := Last(), first]
    report = play_arena(players, games=6, save=tmp_path / "games.txt")
    assert [(m["a"], m["b"], m["score"] > 0.7) for m in report["matches"][:2]] == [
        ("UctPlayer", "Last", True),
        ("UctPlayer", "first", True),
    ]
    assert len(set(mine.seeds)) == 12 == (tmp_path / "games.txt").read_text().count(": Last")


@pytest.mark.parametrize(
    ("players", "keys", "cause"),
    [
        ([lambda _: 40, "random"], {}, "player <lambda> chose 40: e5 is illegal"),
        ([lambda _: None, "random"], {}, "chose None"),
        ([Last, "random"], {}, "should be text, a function, or an object with move"),
        ([first, "random"], {"workers": 2}, "plays in one process"),
        ("random", {}, "should be a list"),
        (["random", "random"], {"gamse": 2}, "gamse: no such key"),
    ],
)
def test_a_wrong_player_is_refused_by_name(players, keys, cause):
    with pytest.raises(InputError, match=cause):
        play_arena(players, games=2, save=None, **keys)


@pytest.mark.slow
def test_a_plain_script_is_not_run_again_by_the_workers(tmp_path):
    (tmp_path / "script.py").write_text(
        "from uttt_zero import play_arena\n"
        "print('once', flush=True)\n"
        "play_arena(['uct@2', 'random'], games=4, workers=2, save=None)\n"
    )
    done = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "once\n")


def test_each_setting_changes_a_players_moves():
    def moves(settings, seed=0):
        player = load_player(f"net-small@30{settings}", seed=seed)
        return tuple(player.move(position) for position in random_game(1)[:30])

    assert moves("") == moves(":exploration=0.64:search.first_play_reduction=23e-2")
    others = [
        ":exploration=9",
        ":first_play_reduction=2",
        ":exploration_growth=9",
        ":policy_temperature=9",
        ":caution=9",
        ":root=gumbel",
    ]
    others += [":root=gumbel:considered_moves=1", ":root=puct:temperature=1:temperature_plies=99"]
    assert moves("") not in map(moves, others)
    assert moves(others[2]) != moves(others[3])
    assert moves(others[-1]) == moves(others[-1]) != moves(others[-1], seed=1)
    with pytest.warns(UserWarning, match="temperature is ignored"):
        moves(":root=gumbel:temperature=1")
