"""`analyze stream=true`, as another program uses it."""

import json
import os
import subprocess
import sys

import pytest
from helpers import cli, docs_examples, random_game

from uttt_zero import Position, analyze, move_name, review
from uttt_zero.analysis.analyst import DEFAULT_PLAYER, Analyst
from uttt_zero.records import text_file
from uttt_zero.search.play_settings import Budget

STREAM = ["analyze", "stream=true", "format=json"]


@pytest.fixture
def answers(tmp_path):
    def ask(lines, *words):
        texts = (line if isinstance(line, str) else json.dumps(line) for line in lines)
        (tmp_path / "requests").write_text("\n".join(texts), "utf-8")
        done = cli(*STREAM, f"file={tmp_path / 'requests'}", *words)
        found = list(map(json.loads, done.stdout.splitlines()))
        assert [answer.pop("line") for answer in found] == [*range(1, len(lines) + 1)]
        assert done.returncode == 2 * any("error" in answer for answer in found)
        return found

    return ask


def as_json(analysis):
    return json.loads(json.dumps(analysis.to_dict()))


@pytest.mark.slow
def test_the_docs_client_is_answered_while_its_pipe_is_open():
    [client] = docs_examples("analysis.md")
    path = os.pathsep.join([os.path.split(sys.executable)[0], os.environ["PATH"]])
    command, variables = [sys.executable, "-c", client], os.environ | {"PATH": path}
    printed = subprocess.check_output(command, env=variables, text=True, timeout=100)
    # A request's budget leaves the player's precision, which may not be that of net@1000.
    position, analyst = Position(), Analyst(DEFAULT_PLAYER, "standard", True, "cpu")
    for line in printed.splitlines():
        position = position.play(best := next(analyst.analyze([position], Budget(1000))).best)
        assert line.startswith(f"{len(position.moves) - 1} {move_name(best)} ")
    assert len(position.moves) == 4


def test_an_answer_depends_on_its_own_budget_and_rules_alone(answers):
    asked = [
        (Position(rules).play(*random_game(seed)[ply].moves), simulations)
        for seed, rules in enumerate(["standard", "codingame", "standard"])
        for ply, simulations in [(3, None), (30, 3000), (20, 5), (35, None), (0, 5)]
    ]
    lines = [
        {"id": n, "moves": one.moves, "rules": one.rules, "simulations": simulations}
        for n, (one, simulations) in enumerate(asked)
    ]
    assert answers(lines, "notation=index", "player=net@40") == [
        {"id": n, **as_json(analyze(one, f"net@{simulations or 40}"))}
        for n, (one, simulations) in enumerate(asked)
    ]


def test_a_search_ends_at_the_first_of_its_limits(answers):
    limits = [{"seconds": 0.05}, {"seconds": 60, "simulations": 9}]
    limits += [{"seconds": 0.001, "simulations": 10**6}]
    found = answers([{"moves": "e5", **limit} for limit in limits], "player=net@2")
    timed, counted, cut = (answer["simulations"] for answer in found)
    assert (timed > 2, counted, cut < 10**5) == (True, 9, True)


BAD = [
    ({"moves": "e5 e5"}, "move 2: e5 is illegal"),
    ({"moves": "e5", "maxVisits": 5}, "maxVisits: no such key"),
    ({"moves": "e5", "simulations": 0}, "simulations=0"),
    ({"moves": "e5", "simulations": True}, "simulations=True"),
    ({"moves": "e5", "seconds": float("nan")}, "seconds=nan"),
    ({"moves": "e5", "simulations": 5}, "a player that searches"),
    ({"moves": "e5", "rules": "open"}, "Train a net for these rules"),
    ({"moves": [], "position": "e5"}, "beside moves"),
    ({"moves": 40, "position": Position().digits}, "a string or a list"),
    ({}, 'no "moves" or "position"'),
]


def test_a_bad_line_gets_an_error_with_its_id_and_the_next_its_answer(answers):
    lines = [{"id": f"É{n}", **fields} for n, (fields, _) in enumerate(BAD)]
    nameless = ['{"id": 1, "moves":', {"id": [1]}, "# e5", "\0", '["e5 d6 a7", "e5 d6 a8"]']
    *found, last = answers(
        [*lines, *nameless, "e5 " + " " * 300_000, "e5"], "player=net-standard@0"
    )
    for n, (_, cause) in enumerate(BAD):
        assert (found[n]["id"], cause in found[n]["error"]) == (f"É{n}", True), found[n]
    assert all(answer.keys() == {"error"} for answer in found[len(BAD) :])
    assert last == as_json(analyze("e5", "net@0"))


def test_lines_are_read_alone_wherever_the_pipe_cuts_them(answers, monkeypatch):
    monkeypatch.setattr(text_file, "_BYTES_AT_ONCE", 2)
    after = {"id": "é→", "position": Position().play("e5").digits, "moves": ["d6"]}
    found = answers(
        ["\ufeffe5\r", "d6", "", {"moves": ""}, json.dumps(after, ensure_ascii=False)],
        "player=net@0",
    )
    games = [["e5"], ["d6"], [], [], ["e5", "d6"]]
    assert [one["position"] for one in found] == [Position().play(*game).digits for game in games]
    assert found[-1]["id"] == "é→"


def test_reviews_in_step_are_those_of_each_game_alone(answers):
    games = [random_game(seed)[ply] for seed, ply in enumerate([9, 0, 4])]
    lines = [{"moves": game.moves, "simulations": 20} for game in games]
    lines.insert(1, games[0].digits)
    found = answers(lines, "notation=index", "review=true", "player=net@5")
    assert "needs a list of moves" in found.pop(1)["error"]
    for game, answer in zip(games, found, strict=True):
        assert answer["review"] == json.loads(json.dumps([*map(vars, review(game, "net@20"))]))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "needs file="),
        (["file=-", "player=uct"], "only a net"),
        (["file=nothing", "player=net@0"], "cannot read nothing"),
    ],
)
def test_a_service_that_cannot_work_does_not_start(words, cause):
    done = cli(*STREAM, *words)
    assert (done.returncode, done.stdout, cause in done.stderr) == (2, "", True)
