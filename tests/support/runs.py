"""Start small inline runs, and read what they leave."""

import json
from pathlib import Path

import numpy as np
from helpers import move_lists
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

from uttt_zero.cli.main import run
from uttt_zero.training.replay import Games, load_games
from uttt_zero.training.store.run_folder import RunFolder
from uttt_zero.training.store.state import RunState

INLINE = ["train", "experiment=smoke", "runtime=inline", "device=cpu", "budget.minutes=null"]
BRIEF = [
    "selfplay.games=16",
    "search.simulations=5",
    "gate.max_games=8",
    "rating.games=4",
    "rating.anchor_games=4",
    "evaluator.simulations=2",
]


def status(folder):
    path = Path(folder, "status.json")
    return json.loads(path.read_text()) if path.exists() else {}


def train(folder, *overrides):
    run([*INLINE, f"run.dir={folder}", *overrides])
    return status(folder)


def go_on(folder, *overrides):
    run(["train", f"run.dir={folder}", *overrides])
    return status(folder)


def metrics(folder, kind):
    return [line for line in RunFolder(folder).read_metrics() if line["kind"] == kind]


def stored_games(folder):
    return Games.join([load_games(path) for path in RunFolder(folder).games_files().values()])


def saved_state(folder):
    return RunState.load(max(RunFolder(folder).state_files().values()))


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != ".lock")
    return {path: path.read_bytes() for path in files}


def assert_whole(folder):
    games, summary = stored_games(folder), status(folder)
    assert len(set(move_lists(games))) == games.size == summary["games"]
    assert games.is_target.sum() == summary["positions"]
    progress = metrics(folder, "progress")
    assert (np.diff([line["seconds"] for line in progress]) >= 0).all()
    events = EventAccumulator(str(folder / "tensorboard"), {"tensors": 0}).Reload()
    charted = [event.step for event in events.Tensors("speed/games")]
    assert (charted, set(charted)) == (sorted(charted), {line["games"] for line in progress})
