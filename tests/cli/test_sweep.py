"""`--multirun`, with Hydra's own launchers and sweepers."""

import json
from pathlib import Path

import pytest
import yaml
from helpers import cli, set_traps
from runs import BRIEF, INLINE, status

from uttt_zero import InputError, load_run
from uttt_zero.cli.main import run

pytestmark = pytest.mark.slow

SWEEP = [*INLINE, *BRIEF, "budget.games=5", "--multirun"]


@pytest.mark.parametrize(
    ("words", "folders"),
    [
        ("run.dir=a", ["a/0", "a/1"]),
        ("run.dir=a/${seed}", ["a/3", "a/4"]),
        (
            "hydra.sweep.dir=a hydra.sweep.subdir=seed-${seed}",
            ["a/multirun.yaml", "a/seed-3", "a/seed-4"],
        ),
    ],
)
def test_each_job_has_its_folder_and_nothing_else_is_left(
    tmp_path, monkeypatch, capsys, world, words, folders
):
    monkeypatch.chdir(tmp_path)
    run([*SWEEP, "seed=3,4", *words.split(), "format=json"])
    assert sorted(map(str, [*Path().glob("*"), *Path().glob("*/*")])) == ["a", *folders]
    assert [load_run(folder).config["seed"] for folder in folders[-2:]] == [3, 4]
    assert [json.loads(line)["dir"] for line in capsys.readouterr().out.splitlines()] == folders[
        -2:
    ]


def test_a_file_of_the_users_with_the_name_of_hydras_record_is_left(tmp_path, world):
    words = [*SWEEP, "seed=3", f"hydra.sweep.dir={tmp_path}"]
    for _ in range(2):
        run(words)
    (mine := tmp_path / "multirun.yaml").write_text("defaults: [train]")
    with pytest.raises(InputError, match=r"multirun.yaml is not an earlier sweep's record"):
        run(words)
    assert mine.read_text() == "defaults: [train]"


@pytest.mark.parametrize(
    "words", ["experiment=conf/experiment/mine.yaml", "experiment=mine -cd conf"]
)
def test_submitit_runs_the_jobs_with_a_users_files(project, words):
    own = [*words.split(), "search.root=gumbel", "gate.enabled=false"]
    traps = set_traps(project)
    done = cli("train", *own, *SWEEP[2:], "seed=3,4", "hydra/launcher=submitit_local")
    assert done.returncode == 0, done.stderr
    assert not [trap for trap in traps if Path(f"{trap}.ran").exists()]
    [sweep] = Path("runs").iterdir()
    assert str(sweep) in done.stderr.splitlines()[-1]
    assert len(list(sweep.glob(".submitit/*/*_log.out"))) == 2
    for number, seed in enumerate((3, 4)):
        found = load_run(sweep / str(number))
        assert (found.config["seed"], found.status["state"]) == (seed, "finished")
        assert (sweep / str(number) / "elo.csv").exists()


def test_optuna_maximises_the_final_elo(tmp_path, monkeypatch, world):
    monkeypatch.chdir(tmp_path)
    words = [*SWEEP, "run.dir=a", "hydra/sweeper=optuna", "hydra.sweeper.n_trials=3"]
    words += ["search.exploration=interval(0.1,3)", "seed=range(0,99)"]
    run([*words, "hydra.sweeper.sampler.seed=0"])
    elos = [status(Path(f"a/{number}"))["elo"] for number in range(3)]
    found = yaml.safe_load(Path("a/optimization_results.yaml").read_text())
    assert found["best_value"] == max(elos) > min(elos)
    best = load_run(f"a/{elos.index(max(elos))}").config
    assert found["best_params"]["search.exploration"] == best["search"]["exploration"]
    with pytest.raises(InputError, match=r"cannot change seed|another trial"):
        run([*words, "hydra.sweeper.sampler.seed=1"])
