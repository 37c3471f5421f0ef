import json

import numpy as np
import pytest
from helpers import cli, endgames, random_game, solve

from uttt_zero import InputError, Position
from uttt_zero.records.labels import holds_labels, read_labels
from uttt_zero.records.text_file import game_line


def labelled(tmp_path, lines, *words):
    (tmp_path / "in").write_text("".join(lines))
    done = cli("label", f"file={tmp_path}/in", f"out={tmp_path}/out", "workers=1", *words)
    assert done.returncode == 0, done.stderr
    return list(read_labels(tmp_path / "out", "standard"))


@pytest.mark.parametrize("player", ["net@2000", "minimax@20"])
def test_the_labels_of_endgames_are_those_of_plain_minimax(tmp_path, player):
    positions = [position for position in endgames("standard") if not position.is_dead_draw][:24]
    labels = labelled(tmp_path, (f"{p.digits}\n" for p in positions), f"player={player}")
    assert [label.position for label in labels] == positions
    assert {solve(position) for position in positions} == {-1, 0, 1}
    for position, wdl, policy, best, _ in labels:
        assert wdl[0] - wdl[2] == solve(position)
        assert set(np.flatnonzero(policy)) == set(best)
        assert all(solve(position.play(move)) == -solve(position) for move in best)


def test_a_finished_game_stands_for_its_positions_and_no_file_is_replaced(tmp_path):
    game = random_game(1)
    labels = labelled(tmp_path, [game_line(game[-1].moves, "")] * 2, "player=net@0")
    assert [label.position for label in labels] == [p for p in game[:-1] if not p.is_dead_draw]
    assert "already exists" in cli("label", f"file={tmp_path}/in", f"out={tmp_path}/out").stderr


@pytest.mark.slow
def test_two_workers_give_the_labels_of_one(tmp_path):
    lines = [game_line(random_game(1)[-1].moves, "")]
    labelled(tmp_path, lines, "player=net@20")
    one = (tmp_path / "out").rename(tmp_path / "one")
    labelled(tmp_path, lines, "player=net@20", "workers=2")
    assert (tmp_path / "out").read_text() == one.read_text()


def read(tmp_path, *objects):
    text = "\r\n".join(json.dumps({"position": "e5"} | fields) for fields in objects)
    (tmp_path / "labels").write_text(f"\ufeff{text}\r\n\r\n")
    assert holds_labels(tmp_path / "labels")
    return list(read_labels(tmp_path / "labels", "standard"))


def test_every_form_of_a_label_means_the_same(tmp_path):
    weights = np.isin(np.arange(81), [36, 37]) * 3.0
    forms = [
        {"wdl": [0.5, 0.5, 0], "policy": {"d6": 0.5, "e6": 0.5}},
        {"value": 0.5, "best": [36, 37]},
        {"value": 0.5, "policy": weights.tolist(), "position": Position().play("e5").digits},
    ]
    for label in read(tmp_path, *forms):
        assert label.position == Position().play("e5")
        assert (label.wdl.tolist(), label.policy.tolist()) == ([0.5, 0.5, 0], [*weights / 6])


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"value": 2, "best": 36}, "value=2"),
        ({"wdl": [50, 30, 20], "best": 36}, "sum to 1"),
        ({"best": 36}, "needs a wdl or a value"),
        ({"value": 1}, "needs a policy"),
        ({"value": 1, "best": "a1"}, "a1 is illegal"),
        ({"value": 1, "policy": [1, 2]}, "81 weights"),
        ({"value": 1, "best": 36, "rules": "codingame"}, "rules=codingame"),
        ({"value": 1, "best": 36, "version": 2}, "format version 2"),
    ],
)
def test_a_bad_label_is_refused_by_its_line(tmp_path, fields, cause):
    with pytest.raises(InputError, match=f"line 2: .*{cause}"):
        read(tmp_path, {"value": 0, "best": 36}, fields)
