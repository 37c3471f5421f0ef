"""SPSA on a known hill, and `uttt-zero tune` on real games."""

import json
import shlex

import numpy as np
import pytest
from filelock import FileLock

from uttt_zero import InputError, load_player
from uttt_zero.arena.statistics import expected_score
from uttt_zero.cli.main import run
from uttt_zero.measuring.spsa import Knob, Spsa
from uttt_zero.search.play_settings import PLAYING


def test_spsa_climbs_to_a_known_top_through_the_noise_of_games_and_keeps_its_bounds():
    rng, tops = np.random.default_rng(0), {"a": 3.0, "b": -0.2, "c": -1.0}
    knobs = {"a": Knob(1, 1, 0, 9), "b": Knob(0, 0.1, -9, 9), "c": Knob(1, 1, 0, 9)}
    spsa = Spsa(knobs)

    def elo(signs):
        values = spsa.perturbed(signs, spsa.path[max(0, len(spsa.path) - 64)])  # as in a tuning
        return -10 * sum(((values[key] - tops[key]) / knobs[key].step) ** 2 for key in tops)

    for _ in range(2000):
        signs = rng.choice([-1, 1], 3)
        spsa.update(signs, 2 * rng.binomial(2, expected_score(elo(signs) - elo(-signs))) - 2)
    found = spsa.estimate()
    assert found["a"] == pytest.approx(3, abs=0.5)
    assert found["b"] == pytest.approx(-0.2, abs=0.05)
    assert 0 <= found["c"] < 0.3


@pytest.fixture
def tune(tmp_path, capsys):
    def call(*arguments, out="a"):
        fixed = ["player=net-small@8", "workers=1", "format=json", f"out={tmp_path / out}"]
        run(["tune", *fixed, *arguments])
        return json.loads(capsys.readouterr().out)

    return call


@pytest.mark.slow
def test_a_ruinous_setting_is_tuned_away_and_the_result_is_a_player(tune, tmp_path):
    start = "player=net-small@30:exploration=30:caution=99"  # so the most visited move is played
    report = tune(start, "games=100", "steps.exploration=29", "steps.first_play_reduction=null")
    assert report["tuned"]["exploration"] < 20
    assert report["tuned"]["first_play_reduction"] == report["start"]["first_play_reduction"]
    assert load_player(report["player"]).thinker.settings.model_dump() == report["tuned"]
    assert (tmp_path / "a/tuning.png").read_bytes().startswith(b"\x89PNG")


def test_the_match_that_it_suggests_can_be_played(tmp_path, capsys):
    run(["tune", "player=net-small@2", "games=2", f"out={tmp_path}"])
    _, *words = shlex.split(capsys.readouterr().out.splitlines()[-1])
    run([*words[:-1], "games=2", "save=null", "format=json"])
    assert json.loads(capsys.readouterr().out)["matches"][0]["games"] == 2


@pytest.mark.slow
def test_a_tuning_goes_on_as_if_it_had_not_stopped(tune, tmp_path, monkeypatch):
    whole, log = tune("games=16", out="b"), tmp_path / "a/pairs.jsonl"
    assert tune("games=6")["tuned"] != whole["tuned"]
    log.write_bytes(b"\xef\xbb\xbf" + log.read_bytes().strip().replace(b"\n", b"\r\n"))
    monkeypatch.setitem(PLAYING, "standard", PLAYING["codingame"])  # as a new release might
    for games in (16, 16, 4):
        assert tune(f"games={games}") | {"plot": whole["plot"]} == whole


@pytest.mark.slow
def test_another_subject_or_a_damaged_log_is_refused_and_left_alone(tune, tmp_path):
    tune("games=4")
    whole = (log := tmp_path / "a/pairs.jsonl").read_text()
    changes = {"player=net@8": "net", "player=net-small@9": "budget", "opening_plies=5": "opening"}
    changes |= {"steps.exploration=1": "knobs", "player=net-small@8:caution=3": "start"}
    for change, named in changes.items():
        with pytest.raises(InputError, match=f"was begun with {named}"):
            tune(change)
    with FileLock(tmp_path / "a/.lock"), pytest.raises(InputError, match="in use"):
        tune()
    newer = whole.replace('"version": 1', '"version": 2')
    causes = {whole[:-4]: "line 3 is damaged", "mine": "not the log", newer: "upgrade"}
    for text, cause in causes.items():
        log.write_text(text)
        with pytest.raises(InputError, match=cause):
            tune()
        assert log.read_text() == text
    log.write_text("")
    assert tune("games=4")["games"] == 4


def test_the_jobs_of_a_sweep_share_no_folder(tune, tmp_path):
    with pytest.raises(InputError, match="jobs 0 and 1 would share out="):
        tune("seed=1,2", "--multirun")
    assert not any(tmp_path.iterdir())


@pytest.mark.slow
def test_the_match_that_it_proposes_has_the_tunings_conditions(tmp_path, capsys):
    conditions = ["dead_draws=false", "opening_plies=7"]
    run(["tune", "player=net-small@8", "games=2", "workers=1", f"out={tmp_path}", *conditions])
    assert set(conditions) <= set(capsys.readouterr().out.splitlines()[-1].split())


@pytest.mark.parametrize(
    ("argument", "cause"),
    [
        ("player=uct@10", "a net that searches"),
        ("player=net-small@0", "a net that searches"),
        ("player=level:very-strong", "a net that searches"),
        ("+steps.luck=1", "steps.luck"),
        ("games=3", "games=3"),
    ],
)
@pytest.mark.slow
def test_bad_input_is_refused_before_anything_is_written(tune, tmp_path, argument, cause):
    with pytest.raises(InputError, match=cause):
        tune(argument)
    assert not any(tmp_path.iterdir())


def test_a_picture_of_the_users_is_not_overwritten(tmp_path):
    (tmp_path / "tuning.png").write_text("mine")
    with pytest.raises(InputError, match=r"tuning.png already exists"):
        run(["tune", "player=net-small@20", "games=2", f"out={tmp_path}"])
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
