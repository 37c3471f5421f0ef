"""Warm starts, learning from stored games, and reading a run."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import move_lists
from runs import BRIEF, go_on, metrics, saved_state, stored_games, train

from uttt_zero import InputError, load_run
from uttt_zero.base.files import find_checkpoint
from uttt_zero.model.checkpoint import Checkpoint
from uttt_zero.training.store import archive

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(archive, "MOST_GAMES_IN_A_FILE", 70)
        train(folder, *BRIEF, "budget.games=300", "run.report_seconds=0.2")
    return folder


def test_init_takes_a_checkpoints_weights_and_model_once(tmp_path, world):
    net = Path(shutil.copy(find_checkpoint("net"), tmp_path / "start"))
    command = [*BRIEF, f"init={net}", "rules=codingame"]
    with pytest.raises(InputError, match="is another model"):
        train(tmp_path / "run", *command, "budget.games=1", "model=conv")
    with pytest.warns(UserWarning, match="learned rules=standard, not codingame"):
        train(tmp_path / "run", *command, "budget.steps=2")
    first = Checkpoint.load(tmp_path / "run/checkpoints/step-00000000.safetensors")
    np.testing.assert_equal(first.weights, Checkpoint.load(net).weights)
    assert first.rules == "codingame"
    assert saved_state(tmp_path / "run").learner.net.origin["init"] == Checkpoint.load(net).origin
    shutil.copy(find_checkpoint("net-codingame"), net)
    with pytest.warns(UserWarning, match="is not the net that"):
        train(tmp_path / "run", *command, "budget.steps=3")
    net.unlink()
    assert train(tmp_path / "run", *command, "budget.steps=4")["steps"] == 4


def test_another_model_learns_from_stored_games_and_then_by_self_play(source, tmp_path):
    conv = ["model=conv", "model.channels=4", "model.blocks=1", "search.simulations=2"]
    conv += ["gate.enabled=false", "rating.count=1"]
    offline = [*BRIEF, *conv, f"offline.run={source}", "offline.games=200", "learner.reuse=1"]
    offline += ["learner.batch_size=128", "run.report_seconds=0.01"]
    assert train(tmp_path, *offline, "budget.games=90")["games"] == 90
    status = go_on(tmp_path, "budget.games=9999")
    assert (status["state"], status["games"], status["simulations"]) == ("finished", 200, 0)
    assert move_lists(stored_games(tmp_path)) == move_lists(stored_games(source))[100:]
    assert status["steps"] == saved_state(tmp_path).counters.learnable // 128 > 0
    first, *_, last = (line for line in metrics(tmp_path, "progress") if "loss/policy" in line)
    assert last["loss/policy"] < first["loss/policy"]

    status = go_on(tmp_path, "offline.then_selfplay=true", "budget.games=220")
    assert status["simulations"] > 0
    assert len(set(move_lists(stored_games(tmp_path)))) == 220


def test_self_play_takes_over_within_one_run(source, tmp_path, world):
    offline = [f"offline.run={source}", "offline.then_selfplay=true", "gate.enabled=false"]
    status = train(tmp_path, *BRIEF, *offline, "budget.games=330")
    assert move_lists(stored_games(tmp_path))[:300] == move_lists(stored_games(source))
    assert (status["games"], status["gates"], status["champion_step"]) == (330, 0, status["steps"])
    assert stored_games(tmp_path).steps[-1] > 0


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("rules=codingame", "holds games of rules=standard"),
        ("offline.games=301", "holds 300 games"),
    ],
)
def test_games_that_do_not_suit_are_refused(source, tmp_path, override, cause):
    with pytest.raises(InputError, match=cause):
        train(tmp_path, f"offline.run={source}", "budget.games=9", override)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("games", [40, 9999], ids=["under way", "finished"])
def test_another_run_in_the_sources_place_is_refused(source, tmp_path, world, games):
    borrowed, folder = Path(shutil.copytree(source, tmp_path / "source")), tmp_path / "run"
    command = [*BRIEF, f"offline.run={borrowed}", "offline.games=80", f"budget.games={games}"]
    for _ in range(2):
        assert train(folder, *command)["games"] == min(games, 80)
    shutil.rmtree(borrowed)
    train(borrowed, *BRIEF, "budget.games=300")
    with pytest.raises(InputError, match=r"offline.run=.* is not the run that"):
        train(folder, *command)


def test_a_run_loads_into_numpy(source):
    run = load_run(source)
    assert run.config["budget"]["games"] == 300
    assert run.games["numbers"].tolist() == list(range(300))
    start, length = run.games["starts"][150], run.games["lengths"][150]
    assert (
        tuple(run.games["moves"][start : start + length]) == move_lists(stored_games(source))[150]
    )
    losses = [line.get("loss/policy", np.nan) for line in metrics(source, "progress")]
    np.testing.assert_equal(run.metrics["progress"]["loss/policy"], losses)
    assert run.metrics["curve"]["elo"][-1] == run.metrics["rating"]["rating/elo"][-1]
    assert load_run(source, games=False).games["wdls"].shape == (0, 3)
    with pytest.raises(InputError, match="not a run"):
        load_run(source / "games")
