"""Runs that stop and go on: by their budget, a signal, a full disk, or damaged files."""

import errno
import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from helpers import move_lists
from runs import (
    BRIEF,
    assert_whole,
    contents,
    go_on,
    metrics,
    saved_state,
    status,
    stored_games,
    train,
)

from uttt_zero import InputError, load_net, load_run
from uttt_zero.base.errors import RunError
from uttt_zero.base.files import read_arrays, write_arrays
from uttt_zero.model.checkpoint import Checkpoint
from uttt_zero.training.driver import ledger
from uttt_zero.training.learner import Learner
from uttt_zero.training.replay import Games, Replay
from uttt_zero.training.store import archive
from uttt_zero.training.store.archive import surplus_steps
from uttt_zero.training.store.run_folder import RunFolder

SMALL = [*BRIEF, "replay.capacity=3000", "run.report_seconds=0.1"]
FULL = r"cannot write .*/run/\S+: the disk .* is full. The run is kept .* at \d+ games"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """Its buffer has wrapped, and its games lie in many files."""
    folder = tmp_path_factory.mktemp("finished")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(archive, "MOST_GAMES_IN_A_FILE", 20)
        train(folder, *SMALL, "budget.games=200")
    return folder


@pytest.fixture
def folder(finished, tmp_path):
    return Path(shutil.copytree(finished, tmp_path / "run"))


def spy(monkeypatch, role, method, before):
    real = getattr(role, method)
    monkeypatch.setattr(role, method, lambda self, *a: (before(self, *a), real(self, *a))[1])


@pytest.mark.slow
def test_a_finished_run_is_extended_with_all_that_it_had(folder, monkeypatch, capsys):
    before, seen = saved_state(folder), {}

    def note_start(learner, *_):
        seen.setdefault("learner", learner.state())

    spy(monkeypatch, Learner, "train", note_start)
    spy(monkeypatch, Replay, "add", lambda _, *stored: seen.setdefault("games", []).append(stored))
    after = train(folder, *SMALL, "budget.games=300")

    assert "Changed budget.games from 200 to 300" in capsys.readouterr().err
    assert seen["learner"].net.step == before.counters.steps > 0
    np.testing.assert_equal(seen["learner"].net.weights, before.learner.net.weights)
    np.testing.assert_equal(seen["learner"].optimizer, before.learner.optimizer)
    added = seen["games"]
    given = Games.join([games for games, _ in added])
    assert move_lists(given) == move_lists(stored_games(folder))[added[0][1] :]
    assert 3000 <= given.first(given.size - 100).is_target.sum() < before.counters.positions
    assert after["steps"] == int(saved_state(folder).counters.learnable * 3 / 512)
    assert (
        saved_state(folder).ratings.results[: len(before.ratings.results)] == before.ratings.results
    )
    assert after["gates"] == len(metrics(folder, "gate")) > before.counters.gates
    assert stored_games(folder).steps[200:].min() >= before.champion.step
    assert after["games"] == 300
    assert_whole(folder)


def test_a_spent_budget_changes_nothing(folder, capsys):
    before = contents(folder)
    go_on(folder, "learner.reuse=1")
    assert "is finished" in (said := capsys.readouterr().err)
    assert "Not applied: learner.reuse" in said
    assert contents(folder) == before


@pytest.mark.slow
def test_named_settings_are_applied_and_the_rest_stay(folder):
    before = saved_state(folder).counters
    changes = ["learner.batch_size=64", "learner.reuse=1", "learner.learning_rate=1e-5"]
    after = go_on(folder, "budget.games=240", "search=puct", "search.simulations=4", *changes)
    stored = load_run(folder)
    is_new = stored.metrics["progress"]["steps"] > before.steps
    assert (stored.config["search"]["root"], stored.config["model"]["width"]) == ("puct", 64)
    assert np.nanmax(stored.metrics["progress"]["learner/rate"][is_new]) <= 1e-5
    owed = before.samples_earned - before.samples + saved_state(folder).counters.learnable
    assert after["steps"] - before.steps == (owed - before.learnable) // 64


@pytest.mark.parametrize(
    "change",
    ["model.width=32", "rules=codingame", "seed=1", "learner.optimizer=adamw", "init=net"],
)
def test_a_change_that_cannot_be_applied_is_refused_by_name(folder, change):
    before = contents(folder)
    with pytest.raises(InputError, match=f"cannot change {change.partition('=')[0]} from"):
        go_on(folder, "budget.games=300", change)
    assert contents(folder) == before


def test_a_live_folder_and_a_foreign_one_are_refused(folder, tmp_path):
    with RunFolder(folder).locked(), pytest.raises(InputError, match="in use by another process"):
        go_on(folder, "budget.games=300")
    (tmp_path / "run.json").write_text('{"version": 1, "by": "another tool"}')
    for foreign in (folder / "games", folder / "run.json", tmp_path):
        with pytest.raises(InputError, match="not an empty folder or a run"):
            train(foreign, "budget.games=1")


@pytest.mark.parametrize("damaged", ["state", "both states", "games", "metrics", "champion"])
@pytest.mark.slow
def test_a_truncated_newest_file_is_survived(folder, damaged, recwarn, world):
    files = RunFolder(folder)
    states, games = list(files.state_files().values()), files.games_files()
    paths = {
        "state": states[1:],
        "both states": states,
        "games": [games[max(games)]],
        "metrics": [files.metrics],
        "champion": [files.champion],
    }[damaged]
    for path in paths:
        path.write_bytes(path.read_bytes()[:-20])
    after = go_on(folder, "budget.games=240")
    assert (after["state"], after["games"]) == ("finished", 240)
    assert Checkpoint.load(files.champion).step == after["champion_step"] > 0
    if damaged not in ("metrics", "champion"):
        assert all(any(path.name in str(w.message) for w in recwarn) for path in paths)
    if damaged == "games":
        assert load_run(folder).games["numbers"].tolist() == [*range(max(games)), *range(200, 240)]
    elif damaged != "metrics":
        assert_whole(folder)


def test_a_state_from_a_newer_release_is_refused_and_left_alone(folder):
    path = max(RunFolder(folder).state_files().values())
    write_arrays(path, "state", 2, *read_arrays(path, "state", 1))
    before = contents(folder)
    with pytest.raises(InputError, match="upgrade"):
        go_on(folder, "budget.games=300")
    assert contents(folder) == before


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_in_the_middle_of_a_write_waits_and_loses_nothing(
    folder, monkeypatch, stop, world
):
    def signal_once(keeper, *_):
        if keeper.state.counters.games > 230:
            signal.raise_signal(stop)

    spy(monkeypatch, ledger.Ledger, "add_steps", signal_once)
    with pytest.raises(KeyboardInterrupt):
        go_on(folder, "budget.games=999")
    assert status(folder)["state"] == "interrupted"
    assert status(folder)["steps"] == saved_state(folder).learner.net.step
    assert status(folder)["steps"] >= metrics(folder, "progress")[-1]["steps"]
    assert_whole(folder)


def test_a_full_disk_stops_the_run_and_it_goes_on(folder, monkeypatch, world):
    writes = iter(range(10))

    def fsync(_):
        if next(writes, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(RunError, match=FULL):  # noqa: PT012
        patch.setattr(os, "fsync", fsync)
        go_on(folder, "budget.games=400")
    assert go_on(folder)["games"] == 400
    assert_whole(folder)


@pytest.mark.slow
def test_a_loss_that_is_not_finite_ends_the_run_and_reaches_no_file(folder):
    with pytest.raises(RunError, match="not finite"):
        go_on(folder, "budget.games=400", "learner.learning_rate=1e30")
    assert status(folder)["state"] == "failed"
    for path in (*(folder / "checkpoints").iterdir(), folder):
        load_net(path)
    assert go_on(folder, "learner.learning_rate=0.003")["state"] == "finished"


def test_pruning_bounds_the_folder_and_spares_the_buffer_and_rated_nets(folder, monkeypatch, world):
    monkeypatch.setattr(archive, "MOST_GAMES_IN_A_FILE", 20)
    go_on(folder, "budget.games=400", "keep.checkpoints=2", "keep.games_gb=0", "evaluator.share=1")
    run = load_run(folder)
    assert 3000 <= run.games["is_target"].sum() < 8000
    assert run.games["numbers"][-1] == 399
    rated, kept = set(run.metrics["curve"]["step"]), set(RunFolder(folder).checkpoint_files())
    assert rated <= kept
    assert len(kept - rated) <= 2 < len(set(run.metrics["gate"]["candidate"]) - rated)
    assert len(RunFolder(folder).state_files()) == 2


def test_pruning_many_checkpoints_at_once_leaves_an_even_spread():
    kept = sorted({*range(100_000)} - {*surplus_steps([*range(100_000)], 100, protected={7})})
    assert (len(kept), kept[:2], kept[-1]) == (101, [0, 7], 99_999)
    assert np.diff(kept).max() < 2500


def test_the_checkpoints_that_stay_are_spread_over_the_run():
    kept = []
    for step in range(1000):
        kept.append(step)
        kept = sorted(set(kept) - set(surplus_steps(kept, 10, protected={7})))
    assert (len(kept), kept[:2], kept[-1]) == (11, [0, 7], 999)
    assert np.diff(kept).max() < 250
