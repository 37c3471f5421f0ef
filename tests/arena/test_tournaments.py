"""The `arena` and `engine` commands."""

import json
import os
import shlex
import signal
import subprocess
import sys
from unittest.mock import Mock

import pytest
from helpers import COMMAND, SUPPORT, cli, set_traps
from processes import is_alive, wait_for

from uttt_zero import Position, parse_position
from uttt_zero.base.hardware import usable_cpus
from uttt_zero.cli.main import run
from uttt_zero.players.engine import EngineConfig, Turn, answer_turns, read_move, write_turn

pytestmark = pytest.mark.slow


@pytest.fixture
def arena(capsys):
    def call(*arguments):
        run(["arena", "workers=1", "save=null", "format=json", *arguments])
        return json.loads(capsys.readouterr().out)

    return call


def toy(behaviour, folder):
    script = SUPPORT / "toy_engine.py"
    return "engine:" + shlex.join([sys.executable, str(script), behaviour, str(folder)])


def none_is_left(folder):
    return not any(is_alive(int(path.name)) for path in folder.iterdir())


def test_a_round_robin_is_the_same_on_any_number_of_cores(arena, tmp_path, monkeypatch):
    traps = set_traps(tmp_path)
    monkeypatch.chdir(tmp_path)
    alone = arena("players=[uct@200,random,random]", "games=20")
    spread = arena(
        "players=uct@200, random , 'random'", "games=20", f"workers={min(2, usable_cpus())}"
    )
    assert alone["matches"] == spread["matches"]
    assert set(tmp_path.iterdir()) == traps
    first, _, last = alone["matches"]
    assert (last["a"], last["b"]) == ("random", "random (2)")
    assert first["wins"] + first["draws"] + first["losses"] == first["distinct"] == 20
    assert first["independent"] == 20
    assert 0 < first["elo_low"] < first["elo"] < first["elo_high"]
    assert alone["ratings"][0]["player"] == "uct@200"
    assert alone["ratings"][0]["move_ms"] > 0


@pytest.mark.parametrize(("cards", "seen"), [(["3"], ["all"]), (["3", "5"], ["5", "all"])])
def test_on_cuda_there_is_one_process_for_each_card(arena, tmp_path, monkeypatch, cards, seen):
    monkeypatch.setattr("torch.cuda.is_initialized", lambda: True)  # as a net's loading leaves it
    monkeypatch.setattr("uttt_zero.arena.workers.usable_cards", lambda: cards)
    monkeypatch.setattr("uttt_zero.arena.workers.usable_cpus", lambda: 8)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "all")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "spy.sh").write_text("echo $CUDA_VISIBLE_DEVICES >process-$PPID")
    report = arena("players=[random,engine:sh spy.sh]", "games=8", "device=cuda", "workers=null")
    assert report["matches"][0]["games"] == 8
    assert sorted(path.read_text().strip() for path in tmp_path.glob("process-*")) == seen
    assert (tmp_path / f"process-{os.getpid()}").exists()


def test_equal_players_repeat_each_game_and_the_count_shows_it(arena):
    [match] = arena("players=[minimax@2,minimax@2]", "games=20")["matches"]
    assert (match["score"], match["distinct"]) == (0.5, 10)


@pytest.mark.parametrize("rules", ["standard", "codingame"])
def test_saved_games_give_analyze_the_same_results(tmp_path, capsys, monkeypatch, rules):
    monkeypatch.chdir(tmp_path)
    run(["arena", "players=[random,random,uct@2]", "games=20", "workers=1", f"rules={rules}"])
    [path] = tmp_path.glob("runs/arena/*.txt")
    assert f"60 games, 60 distinct, saved in runs/arena/{path.name}" in capsys.readouterr().out
    done = cli("analyze", f"file={path}", "player=net@1", "format=json")
    found = [json.loads(line)["result"] for line in done.stdout.splitlines()]
    assert found == [line.split("; ")[2].split()[0] for line in path.read_text().splitlines()[1:]]
    unfinished = [not parse_position(text).result for text in path.read_text().splitlines()[1:]]
    assert any(unfinished) == (rules == "standard")  # dead draws


@pytest.mark.parametrize(
    ("players", "decision"), [("uct@100,random", "accept"), ("random,uct@100", "reject")]
)
def test_the_sprt_stops_a_clear_match_early(arena, players, decision):
    report = arena(f"players={players}", "games=1000", "sprt=true")
    assert report["sprt"]["decision"] == decision
    assert report["matches"][0]["games"] < 100


@pytest.mark.parametrize("behaviour", ["plain", "chatty", "linger"])
def test_an_engine_plays_varied_games_and_is_ended(arena, tmp_path, behaviour):
    [match] = arena(f"players=[net@200,{toy(behaviour, tmp_path)}]", "games=6")["matches"]
    assert (match["forfeits"], match["wins"]) == (0, 6)
    assert match["distinct"] > 3
    wait_for(lambda: none_is_left(tmp_path), 5)


def test_two_engines_that_repeat_themselves_decide_no_test_and_get_a_warning(capsys, tmp_path):
    players = f"players=[{toy('plain', tmp_path)},{toy('strict', tmp_path)}]"
    run(["arena", players, "games=24", "sprt=true", "elo1=400", "save=null", "workers=1"])
    screen = capsys.readouterr().out
    assert "count the 24 as 2.0" in screen
    assert "did not play the move that an opening listed" in screen
    assert "SPRT: undecided" in screen


@pytest.mark.parametrize(
    ("behaviour", "reason"),
    [
        ("crash", "exited with status 1, saying 'out of ideas'"),
        ("hang", "gave no answer in 0.5 s"),
        ("illegal", "played the illegal move"),
        ("babble", "answered '[bold]hello', which is not a move"),
    ],
)
def test_an_engine_at_fault_loses_with_the_reason_shown(capsys, tmp_path, behaviour, reason):
    players = f"players=[random,{toy(behaviour, tmp_path)}]"
    seconds = 0.5 if behaviour == "hang" else 60
    run(["arena", players, "games=2", "save=null", f"engine.turn_seconds={seconds}"])
    screen = capsys.readouterr().out
    assert "2-0-0" in screen
    assert reason in screen
    wait_for(lambda: none_is_left(tmp_path), 5)


@pytest.mark.skipif(usable_cpus() < 2, reason="needs worker processes")
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_engine_outlives_an_arena_that_is_stopped(tmp_path, ending):
    arguments = [
        f"players=[random,{toy('hang', tmp_path)}]",
        "engine.turn_seconds=600",
        "workers=2",
    ]
    process = subprocess.Popen([*COMMAND, "arena", "save=null", *arguments], stderr=subprocess.PIPE)
    wait_for(lambda: len(list(tmp_path.iterdir())) == 4)
    process.send_signal(ending)
    assert b"Traceback" not in process.communicate(timeout=30)[1]
    wait_for(lambda: none_is_left(tmp_path), 10)


def test_our_engine_plays_in_our_arena(arena):
    ours = "engine:" + shlex.join([*COMMAND, "engine", "player=uct@300", "seed=0"])
    [match] = arena(f"players=[{ours},random]", "games=2", "rules=codingame")["matches"]
    assert (match["forfeits"], match["wins"]) == (0, 2)


def test_the_engine_speaks_rows_and_columns_from_the_top_left():
    turn = "\r\n".join(
        ["0 5", "9", *(f"{row} {column}" for row in (0, 1, 2) for column in (6, 7, 8)), ""]
    )
    assert write_turn(Turn(11, Position().play("f9").legal_moves)) == turn.replace("\r", "")
    done = cli("engine", stdin=turn)
    assert done.returncode == 0
    assert read_move(done.stdout) // 9 == 2


def test_only_a_later_game_gets_the_first_turns_clock_for_loading_has_spent_it():
    player = Mock(**{"move.return_value": 40})
    keys = {"rules": "codingame", "dead_draws": True, "seed": 0, "device": "cpu", "side": None}
    lines = 2 * write_turn(Turn(None, Position().legal_moves)).splitlines()
    config = EngineConfig(player="", clock_share=0.5, ponder=False, book=False, **keys)
    list(answer_turns(iter(lines), player, {}, config))
    assert [call.args[1] for call in player.move.call_args_list] == [0.05, 0.5]


@pytest.mark.parametrize(
    ("stdin", "cause"),
    [
        ("hello\n", "expected a row"),
        ("4 4\n2\n3 3\n", "ended in the middle"),
        ("4 4\n1\n0 0\n", "legal moves"),
    ],
)
def test_the_engine_names_a_fault_in_its_input(stdin, cause):
    done = cli("engine", "player=random", stdin=stdin)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr
