"""Whole runs, inline, and everything that they leave behind."""

import json

import numpy as np
import pytest
from helpers import cli, move_lists, train_config
from omegaconf import OmegaConf
from runs import BRIEF, metrics, stored_games, train
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.plugins.hparams.metadata import parse_session_start_info_plugin_data

from uttt_zero.model.checkpoint import Checkpoint
from uttt_zero.training.config import TrainConfig
from uttt_zero.training.driver import learner_calls
from uttt_zero.training.metrics.tensorboard import LAYOUT

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "it's [a], run=1; ${x}"
    folder.mkdir()  # or `${x}` would be interpolated
    train(folder, "budget.games=4000", "run.report_seconds=0.5")
    return folder


def test_a_short_run_learns(folder):
    players = f'players=["{folder}@0","{folder}/checkpoints/step-00000000.safetensors@0"]'
    [match] = json.loads(
        cli("arena", players, "games=200", "save=null", "workers=1", "format=json").stdout
    )["matches"]
    assert match["elo_low"] > 100
    first, *_, last = metrics(folder, "rating")
    assert last["rating/elo"] > first["rating/elo"] + 100


def test_the_folder_holds_the_whole_run(folder):
    status = json.loads(cli("status", f"run.dir={folder}", "format=json").stdout)
    games = stored_games(folder)
    assert (status["state"], status["games"], games.size) == ("finished", 4000, 4000)
    assert status["positions"] == games.is_target.sum()
    assert status["elo"] == metrics(folder, "rating")[-1]["rating/elo"]
    assert status["warnings"] == []
    promoted = [gate["candidate"] for gate in metrics(folder, "gate") if gate["gate/promoted"]]
    assert Checkpoint.load(folder / "champion.safetensors").step == promoted[-1]
    assert len(set(games.steps)) > 2 and set(games.steps) <= {0, *promoted}  # noqa: PT018
    assert Checkpoint.load(max((folder / "checkpoints").iterdir())).step == status["steps"]
    config = OmegaConf.to_container(OmegaConf.load(folder / "config.yaml"))
    assert TrainConfig.model_validate(config).budget.games == 4000
    assert {"commit", "libraries", "plan"} <= set(json.loads((folder / "run.json").read_text()))
    assert not list(folder.rglob("*.tmp"))


def test_the_roles_of_one_process_are_busy_for_most_of_its_time(folder):
    weights = {"selfplay": 1, "replay": 1, "learner": 1, "evaluator": 2}  # its actors
    lines = metrics(folder, "progress")
    busy = [sum(line[f"busy/{role}"] * count for role, count in weights.items()) for line in lines]
    assert 0.5 < np.median(busy) < 1.01


def test_the_learner_keeps_to_its_reuse(folder):
    target = train_config().learner.reuse * 49 / 50  # one game in 50 is held out
    assert metrics(folder, "progress")[-1]["data/reuse"] == pytest.approx(target, rel=0.01)


def test_the_rate_falls_with_the_budget_and_the_window_leaves_old_games_behind(folder):
    config = train_config()
    lines = [line for line in metrics(folder, "progress") if "learner/rate" in line]
    rates = [line["learner/rate"] / config.learner.learning_rate for line in lines]
    assert max(rates) > 0.8 > 0.2 > rates[-1]
    share = lines[-1]["data/window"] / lines[-1]["positions"]
    assert share == pytest.approx(config.replay.window_share, rel=0.2)


def test_tensorboard_reads_every_figure_of_the_json_lines(folder):
    events = EventAccumulator(str(folder / "tensorboard"), {"scalars": 0}).Reload()
    lines = [
        line for kind in ("progress", "gate", "rating", "test") for line in metrics(folder, kind)
    ]
    tags = {name for line in lines for name in line if "/" in name}
    assert set(events.Tags()["scalars"]) == tags
    for tag in tags:
        expected = [line[tag] for line in lines if tag in line]
        if tag.startswith("rating/"):  # all as they are after the last fit
            curve = {point["step"]: point for point in metrics(folder, "rating")[-1]["curve"]}
            expected = [curve[line["champion"]][tag[7:]] for line in lines if tag in line]
        assert events.SummaryMetadata(tag).summary_description.endswith(".")
        assert [event.value for event in events.Scalars(tag)] == pytest.approx(expected, rel=1e-5)
    charted = [p for group in LAYOUT.values() for _, patterns in group.values() for p in patterns]
    assert all(any(tag.startswith(p) for tag in tags) for p in charted)
    assert events.Tags()["images"] == ["games/first_moves"]
    assert events.PluginTagToContent("custom_scalars")
    start = events.PluginTagToContent("hparams")["_hparams_/session_start_info"]
    assert parse_session_start_info_plugin_data(start).hparams["budget.games"].number_value == 4000


def test_a_seed_repeats_exactly(tmp_path, monkeypatch):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        monkeypatch.setattr(
            learner_calls, "STATE_SECONDS", 0 if name == "a" else 99
        )  # as if slower
        train(tmp_path / name, *BRIEF, "budget.games=80", f"seed={seed}")
    a, b, c = (move_lists(stored_games(tmp_path / name)) for name in "abc")
    assert a == b != c
    a, b = (Checkpoint.load(max((tmp_path / name / "checkpoints").iterdir())) for name in "ab")
    assert a.step > 0
    assert all(np.array_equal(a.weights[name], b.weights[name]) for name in a.weights)


@pytest.mark.parametrize(
    "overrides",
    [
        ["model=conv", "model.channels=4", "model.blocks=1", "search.simulations=4"],
        [
            "search=puct",
            "search.simulations=10",
            "search.fast_simulations=2",
            "search.fast_share=0.5",
        ],
        ["rules=codingame", "backend=torch", "learner.optimizer=adamw", "search.simulations=1"],
    ],
)
def test_each_variant_trains_for_exactly_its_steps(tmp_path, overrides):
    status = train(tmp_path, *BRIEF, "budget.steps=17", *overrides)
    assert (status["state"], status["steps"]) == ("finished", 17)
    assert Checkpoint.load(tmp_path / "champion.safetensors").rules == status["rules"]
