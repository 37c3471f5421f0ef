"""A resume changes only what the user asked to change."""

import json
from pathlib import Path

import pytest
from runs import BRIEF, INLINE, go_on, status

from uttt_zero import InputError, load_run
from uttt_zero.base.config.compose import compose_job
from uttt_zero.base.settings import flatten
from uttt_zero.cli.main import run
from uttt_zero.training.store.changes import changed_keys
from uttt_zero.training.store.request import run_request
from uttt_zero.training.store.run_folder import RunFolder
from uttt_zero.training.store.state import RunState

SETTING = [*INLINE[2:], *BRIEF, "run.dir=a"]


@pytest.fixture(autouse=True)
def _in_a_new_folder(world, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def begin(words="experiment=smoke"):
    run(["train", *SETTING, "budget.games=4", *words.split()])


def changes(words):
    """The new value of each key that these words would change."""
    config = run_request(compose_job("train", ["run.dir=a", *words.split()])).config
    differences = changed_keys(load_run("a", games=False).config, config.model_dump())
    return {key: new for key, (_, new) in differences.items()}


def forget_what_was_asked():
    """As release 0.3.0 left the states."""
    for path in RunFolder(Path("a")).state_files().values():
        RunState.load(path).save(path, {"config.yaml": Path("a/config.yaml").read_text()})


def forget_how_keys_were_set():
    """As release 0.1.0 left the manifest."""
    forget_what_was_asked()
    manifest = json.loads(Path("a/run.json").read_text())
    for start in (manifest, *manifest["resumed"]):
        del start["set_by"]
    Path("a/run.json").write_text(json.dumps(manifest))


@pytest.mark.parametrize("forget", [None, forget_what_was_asked, forget_how_keys_were_set])
@pytest.mark.slow
def test_keys_that_the_user_set_stay_until_a_command_names_them(forget):
    begin("experiment=smoke keep.checkpoints=null search=puct learner.batch_size=64")
    go_on("a", "budget.games=8", "search.exploration=2")
    if forget:
        forget()
    for words in ("", "experiment=smoke", "search=puct", "experiment=smoke model=tiny"):
        assert changes(words) == {}
    assert changes("experiment=smoke keep={games_gb:1}") == {"keep.games_gb": 1}
    assert changes("keep.checkpoints=5") == {"keep.checkpoints": 5}
    preset = changes("experiment=quick model=tiny")
    assert preset["selfplay.restart_share"] == 0.5
    assert not {"keep.checkpoints", "learner.batch_size", "search.root", "budget.games"} & {*preset}
    search = changes("search=gumbel")
    assert (search["search.root"], "search.exploration" in search) == ("gumbel", False)
    with pytest.raises(InputError, match=r"cannot change model\."):
        changes("experiment=quick")


@pytest.mark.parametrize("larger", ["budget.games=8", "budget.games=null budget.steps=3"])
def test_the_first_command_keeps_a_budget_that_was_raised_since(larger):
    run(["train", *(first := ["experiment=smoke", *SETTING[:-1], "budget.games=4"])])
    next(Path("runs").iterdir()).rename("a")
    go_on("a", *larger.split())
    with pytest.warns(UserWarning, match="budget.* stays"):
        assert changes(" ".join([*reversed(first), "learner.reuse=1"])) == {"learner.reuse": 1}
    assert changes("budget.games=4") == {"budget.games": 4}
    assert changes(" ".join([*first, "budget.games=5"]))["budget.games"] == 5


def test_a_file_of_ones_own_counts_as_it_now_stands_but_not_against_a_named_key():
    def write(name, text):
        Path(name).write_text(f"defaults: [smoke]\n{text}")

    write("mine.yaml", "keep: {checkpoints: null}\nlearner: {reuse: 1, hold_share: 0.5}")
    begin("experiment=mine.yaml learner.hold_share=0.1")
    write("other.yaml", "learner: {value_weight: 2}")
    assert changes("experiment=smoke") == {}
    assert changes("experiment=other.yaml") == {"learner.value_weight": 2}
    write("mine.yaml", "keep: {checkpoints: 7}\nlearner: {hold_share: 0.6}")
    with pytest.warns(UserWarning, match="learner.hold_share stays 0.1"):
        assert changes("experiment=mine.yaml") == {"keep.checkpoints": 7, "learner.reuse": 3}
    forget_how_keys_were_set()
    assert changes("experiment=smoke") == {}


def test_an_edit_by_hand_stays_and_so_does_all_else_if_the_record_is_lost():
    begin()
    config = Path("a/config.yaml")
    config.write_text(config.read_text().replace("checkpoints: 100", "checkpoints: null"))
    go_on("a", "budget.games=8")
    assert "keep.checkpoints" not in changes("experiment=quick model=tiny")
    Path("a/run.json").unlink()
    with pytest.warns(UserWarning, match="run.json is missing"):
        preset = changes("experiment=quick model=tiny")
    assert (preset["selfplay.restart_share"], "keep.checkpoints" in preset) == (0.5, False)
    forget_what_was_asked()
    with pytest.warns(UserWarning, match="run.json is missing"):
        assert changes("experiment=quick") == {}


def test_a_branch_knows_its_parents_preset():
    begin()
    run(["train", "fork=a", "run.dir=b"])
    job = compose_job("train", ["experiment=smoke", "run.dir=b"])
    assert run_request(job.with_keys({"gate": {"margin": 10}})).changes == []


def test_the_state_holds_what_was_asked_even_if_that_is_not_utf_8():
    Path(folder := "caf\udce9").mkdir()
    begin(f"experiment=smoke --config-dir {folder} keep.checkpoints=7")
    Path("a/run.json").write_text(Path("a/run.json").read_text().replace("keep.", "lost."))
    assert "keep.checkpoints" not in changes("experiment=quick model=tiny")


def test_a_mapping_for_a_group_changes_only_its_own_keys():
    begin()
    assert changes("search={exploration:2}") == {"search.exploration": 2}


def test_a_preset_that_a_release_has_changed_leaves_the_run_as_it_is():
    begin()
    job = compose_job("train", ["experiment=smoke", "run.dir=a"])
    later = job.with_keys({"model": {"width": 32}, "gate": {"margin": 10}})
    assert run_request(later).changes == []


def sweep(words):
    run([*INLINE, *BRIEF, "budget.games=4", "run.dir=a", "--multirun", *words.split()])


@pytest.mark.slow
def test_a_sweep_goes_on_only_with_the_settings_that_its_runs_have():
    sweep(first := "learner.reuse=1,2 learner.hold_share=0.5")
    for other in (
        "learner.reuse=1,4 learner.hold_share=0.5",
        "learner.reuse=1,2 learner.hold_share=0.6",
        "learner.reuse=1,2",
        "learner.reuse=1 learner.hold_share=0.5 budget.games=8,12",
        f"{first} budget.games=2",
    ):
        with pytest.raises(InputError, match=r"run.dir=a/\d holds another trial"):
            sweep(other)
    with pytest.raises(InputError, match="holds another trial"):  # of the default preset
        run(["train", *SETTING, "budget.games=4", "--multirun", *first.split()])
    assert status(Path("a/0"))["games"] == 4
    sweep(f"{first} budget.games=8 keep.checkpoints=9")
    found = [dict(flatten(load_run(f"a/{job}").config)) for job in "01"]
    assert [(one["learner.reuse"], one["budget.games"]) for one in found] == [(1, 8), (2, 8)]
