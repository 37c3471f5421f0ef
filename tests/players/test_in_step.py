"""Games and positions that share a net's batches get the results that each would get alone."""

import json
import resource
import subprocess
import sys
from itertools import combinations, islice

import numpy as np
import pytest
from helpers import cli, random_game

from uttt_zero import load_player, play_arena
from uttt_zero.analysis.analyst import Analyst
from uttt_zero.analysis.opening_book import grow
from uttt_zero.arena.arena import Arena, arena_config
from uttt_zero.arena.referee import Fixture, Referee
from uttt_zero.base.config.compose import compose_job
from uttt_zero.inference.backend import DirectChannel
from uttt_zero.inference.onnx_backend import OnnxBackend
from uttt_zero.players.book import Book
from uttt_zero.players.spec import Conditions
from uttt_zero.search.play_settings import PLAYING

CONDITIONS = Conditions(rules="standard", dead_draws=True, device="cpu")
POSITIONS = [position for seed in range(3) for position in random_game(seed)[::-5]]


def fixtures(count):
    return [Fixture("a", "b", random_game(seed)[4].moves, seed) for seed in range(count)]


def games_of(referee, fixtures):
    return [game.moves for pair in referee.play(fixtures) for game in pair]


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("net-small@150", "net-small@8"),
        ("net-small@12:root=gumbel:gumbel_noise=1", "net-small@9:root=puct:temperature=1"),
        ("level:easy", "uct@30"),
        ("net-small@0", "random"),
    ],
)
def test_no_game_depends_on_how_many_are_in_step(a, b):
    referee, found = Referee({"a": a, "b": b}, CONDITIONS), []
    assert referee.seats("a", "b") >= 10
    for seats in (10, 3, 1):
        referee._seats["a"] = seats
        found.append(games_of(referee, fixtures(5)))
    assert found[0] == found[1] == found[2]
    assert len(set(found[0])) == 10


def test_each_game_in_step_has_its_own_settings():
    referee = Referee(dict.fromkeys("ab", "net-small@40"), CONDITIONS)
    wide = {"a": PLAYING["standard"].model_copy(update={"exploration": 9.0})}
    [plain] = fixtures(1)
    both = games_of(referee, [plain._replace(settings=wide), plain])
    assert both[:2] == games_of(referee, [plain._replace(settings=wide)]) != both[2:]
    assert both[2:] == games_of(referee, [plain])


def test_a_net_that_is_not_compiled_gets_whole_batches_and_plays_alike():
    compiled, wrapped, sizes = load_player("net-small@30"), load_player("net-small@30"), []
    channel = compiled.net.backend.channel(OnnxBackend.full_batch)
    backend = OnnxBackend.__new__(OnnxBackend)
    backend.channel = lambda _: DirectChannel(lambda c: sizes.append(len(c)) or channel(c))
    wrapped.thinker = type(wrapped.thinker)(backend, wrapped.budget, True, PLAYING["standard"])
    turns = dict(enumerate(position for seed in range(80) for position in random_game(seed)[9:10]))
    for player in (compiled, wrapped):
        player.new_games(range(80))
    assert compiled.moves(turns) == wrapped.moves(turns)
    assert sum(size == OnnxBackend.full_batch for size in sizes) > 25


@pytest.mark.parametrize("player", ["net-small@100", "net-small@0"])
def test_an_analysis_does_not_depend_on_the_others_in_step(player):
    analyst = Analyst(player, "standard", True, "cpu")
    assert analyst.seats > len(POSITIONS)
    together = list(analyst.analyze(POSITIONS))
    assert together == [next(analyst.analyze([position])) for position in POSITIONS]


def test_a_book_does_not_depend_on_the_lines_in_step():
    analyst, books = Analyst("net-small@100", "standard", True, "cpu"), []
    for analyst.seats in (1, 20):
        lines = grow(book := Book("standard", "", {}), analyst)
        books.append([(line := next(lines), book.moves[line]) for _ in range(30)])
    assert books[0] == books[1]


def test_a_file_s_analyses_keep_their_lines_around_a_bad_one(tmp_path):
    (tmp_path / "games").write_text("e5\n\nz9\n\ne5 d6\n")
    done = cli("analyze", f"file={tmp_path}/games", "player=net-small@20", "format=json")
    first, bad, last = map(json.loads, done.stdout.splitlines())
    assert (first["side"], bad.keys(), last["side"]) == ("O", {"line", "error"}, "X")


@pytest.mark.slow
def test_a_tuning_does_not_depend_on_its_workers(tmp_path):
    words = ["tune", "player=net-small@4", "games=400", "format=json"]
    logs = []
    for workers in (1, 2):
        assert cli(*words, f"workers={workers}", f"out={tmp_path}/{workers}").returncode == 0
        logs.append((tmp_path / f"{workers}/pairs.jsonl").read_text())
    assert logs[0] == logs[1]


def test_a_tournament_of_players_with_other_seats_stays_even_and_keeps_its_anchor():
    players = ["net-small@4", "random", "minimax@1"]
    job = compose_job("arena").with_keys({"players": players, "workers": 1, "save": None})
    arena = Arena(arena_config(job))
    assert len(list(islice(arena.play(), 3 * (1 + 2)))) == 9
    report = arena.report()
    pairings = [(match["a"], match["b"], match["games"]) for match in report["matches"]]
    assert pairings == [(a, b, 6) for a, b in combinations(players, 2)]
    assert [row["player"] for row in report["ratings"] if row["elo"] == 0] == ["minimax@1"]


def test_only_the_players_of_the_present_match_hold_memory():
    referee = Referee(dict.fromkeys("abc", "net-small@200"), CONDITIONS)
    for a, b in ("ab", "bc"):
        referee.play([Fixture(a, b, (40,), 0)])
    sizes = [sum(map(np.size, referee.player(name).thinker.engines)) for name in "abc"]
    assert sizes[0] == 0 < sizes[1]
    assert sum(array.nbytes for array in referee.player("b").thinker.engines) < 2 * 1.5e6


def test_a_player_that_was_unloaded_plays_as_before(monkeypatch):
    monkeypatch.setattr("uttt_zero.arena.referee._MOST_LOADED", 2)
    referee = Referee({name: f"net-small@{n}" for n, name in enumerate("abc", 5)}, CONDITIONS)
    first, player = games_of(referee, fixtures(2)), referee.player("a")
    referee.play([Fixture("b", "c", (40,), 0)])
    assert games_of(referee, fixtures(2)) == first
    assert referee.player("a") is not player


@pytest.mark.slow
def test_many_players_fit_under_a_limit_on_addresses():
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (3 * 2**30,) * 2)

    players = [f"net-small@{count}" for count in range(1, 21)]
    assert play_arena(players[:2], games=2, save=None)["matches"]  # which caches the kernels
    words = ["arena", f"players=[{','.join(players)}]", "games=2", "workers=1", "save=null"]
    command = [sys.executable, "-m", "uttt_zero", *words]
    done = subprocess.run(command, preexec_fn=limit, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
