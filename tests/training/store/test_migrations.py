import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import yaml
from helpers import DATA
from runs import (
    BRIEF,
    assert_whole,
    contents,
    go_on,
    metrics,
    saved_state,
    train,
)

from uttt_zero import InputError, load_run
from uttt_zero.cli.main import run
from uttt_zero.training.store.run_folder import RunFolder
from uttt_zero.training.store.state import RunState


def rewrite_config(folder, old, new):
    """Change the stored settings in `config.yaml` and in every state, as if they began so."""
    text = (folder / "config.yaml").read_text()
    assert old in text
    (folder / "config.yaml").write_text(text := text.replace(old, new))
    for path in RunFolder(folder).state_files().values():
        RunState.load(path).save(path, {"config.yaml": text})


def test_a_stored_run_keeps_its_own_gate_unless_the_command_names_it(tmp_path, world):
    train(tmp_path, *BRIEF, "gate.enabled=false", "budget.games=20")
    stored = yaml.safe_load((tmp_path / "config.yaml").read_text())
    del stored["gate"]["margin"], stored["gate"]["learn"]  # as the last release wrote it
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(stored))

    def gate():
        return [load_run(tmp_path).config["gate"][key] for key in ("enabled", "margin", "learn")]

    assert go_on(tmp_path, "budget.games=30")["gates"] == 0
    assert train(tmp_path, *BRIEF, "budget.games=40")["gates"] == 0
    assert gate() == [False, None, False]
    assert train(tmp_path, *BRIEF, "budget.games=80", "gate.enabled=true")["gates"] > 0
    assert gate() == [True, None, False]
    assert {line["elo1"] for line in metrics(tmp_path, "gate") if line["candidate"]} == {25}


@pytest.mark.slow
def test_a_folder_from_before_there_were_states_opens_whole_and_goes_on(tmp_path, capsys):
    folder = Path(shutil.copytree(DATA / "run-without-state", tmp_path / "a"))
    before, old = contents(folder), load_run(folder)
    run(["status", f"run.dir={folder}"])
    assert "60 games, 3,248 positions, 18 steps" in capsys.readouterr().out
    with pytest.warns(UserWarning, match="step 18, with a fresh optimizer"):
        after = go_on(
            folder,
            "budget.games=120",
            "keep.checkpoints=2",
            "keep.games_gb=0",
            "replay.capacity=1000",
        )
    assert (after["games"], after["gates"] > 2, after["steps"] > 30) == (120, True, True)
    assert all(path.read_bytes() == data for path, data in before.items() if path.parent != folder)
    assert (folder / "metrics.jsonl").read_bytes().startswith(before[folder / "metrics.jsonl"])
    assert set(old.metrics["curve"]["step"]) <= set(load_run(folder).metrics["curve"]["step"])
    assert_whole(folder)


@pytest.mark.slow
def test_a_state_in_which_adamw_trained_the_whole_encoder_goes_on(tmp_path):
    train(tmp_path, *BRIEF, "model=symmetric", "budget.games=20")
    state, name = saved_state(tmp_path), "encoder.layers.2.weight"
    earlier = dict(state.learner.optimizer)
    earlier[f"adamw/exp_avg/{name}"] = earlier.pop(f"muon/momentum/{name}")
    newest = max(RunFolder(tmp_path).state_files().values())
    replace(state, learner=replace(state.learner, optimizer=earlier)).save(newest)
    go_on(tmp_path, "budget.games=40")
    later = saved_state(tmp_path).learner
    assert later.optimizer.keys() == state.learner.optimizer.keys()
    assert not np.array_equal(later.net.weights[name], state.learner.net.weights[name])


def test_a_run_that_took_net_small_for_init_net_goes_on(tmp_path, world):
    command = [*BRIEF, "init=net", "model=small", "budget.steps=2"]
    with pytest.raises(InputError, match="init=net is another model"):
        train(tmp_path, *command)
    train(tmp_path, *command, "init=net-small")
    rewrite_config(tmp_path, "init: net-small", "init: net")
    assert go_on(tmp_path, "budget.steps=3")["steps"] == 3
    with pytest.warns(UserWarning, match="init=net is not the net that"):
        assert train(tmp_path, *command, "budget.steps=4")["steps"] == 4


@pytest.mark.parametrize(
    ("backend", "loses_config"), [("spectral", False), ("int8", True), ("fused", False)]
)
@pytest.mark.filterwarnings("ignore:.*config.yaml is missing")
def test_a_former_back_end_reads_as_auto(tmp_path, world, capsys, backend, loses_config):
    train(tmp_path, *BRIEF, "backend=torch", "budget.games=8")
    rewrite_config(tmp_path, "backend: torch", f"backend: {backend}")
    manifest = tmp_path / "run.json"
    manifest.write_text(manifest.read_text().replace("backend=torch", f"backend={backend}"))
    if loses_config:
        (tmp_path / "config.yaml").unlink()
    assert load_run(tmp_path).config["backend"] == "auto"
    assert go_on(tmp_path, "budget.games=16")["games"] == 16
    assert "Changed backend" not in capsys.readouterr().err
    assert yaml.safe_load((tmp_path / "config.yaml").read_text())["backend"] == "auto"
    with pytest.warns(UserWarning, match="budget.games stays 16"):  # its first command, repeated
        train(tmp_path, *BRIEF, "budget.games=8")
