"""Every file of a run folder missing, empty and cut: for `status`, `load_run` and a resume."""

import json
import shutil
import warnings
from pathlib import Path

import canned
import pytest
import yaml
from helpers import DATA, move_lists
from runs import BRIEF, assert_whole, contents, go_on, status, stored_games, train

from uttt_zero import InputError, load_net, load_run
from uttt_zero.cli.main import run
from uttt_zero.training.driver import ledger
from uttt_zero.training.store.health import health_warnings
from uttt_zero.training.store.metrics_log import read_lines, rewind, sample_lines
from uttt_zero.training.store.run_folder import RunFolder
from uttt_zero.training.store.status import read_status
from uttt_zero.training.store.stored_config import read_config

pytestmark = pytest.mark.usefixtures("world")

GAMES = 60
HARMS = {
    "missing": Path.unlink,
    "empty": lambda path: path.write_bytes(b""),
    "cut": lambda path: path.write_bytes(path.read_bytes()[:-5]),  # the config is still YAML
}
FILES = {
    "run.json": lambda files: files.manifest,
    "config.yaml": lambda files: files.config,
    "status.json": lambda files: files.status,
    "metrics.jsonl": lambda files: files.metrics,
    "tensorboard": lambda files: files.charts()[0],
    "champion": lambda files: files.champion,
    "checkpoint": lambda files: files.checkpoint(status(files.path)["champion_step"]),
    "newest state": lambda files: max(files.state_files().values()),
    "older state": lambda files: min(files.state_files().values()),
    "oldest games": lambda files: min(files.games_files().values()),
    "middle games": lambda files: list(files.games_files().values())[1],
    "newest games": lambda files: max(files.games_files().values()),
}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    with pytest.MonkeyPatch.context() as patch:
        canned.install(patch).dealt = 1000  # other games than a resume will get
        patch.setattr(ledger, "SAVE_SECONDS", 0)
        train(folder, *BRIEF, "replay.capacity=5000", f"budget.games={GAMES}")
    assert len(RunFolder(folder).games_files()) > 2
    return folder


@pytest.fixture
def files(finished, tmp_path):
    return RunFolder(Path(shutil.copytree(finished, tmp_path / "run")))


@pytest.fixture
def released(tmp_path):
    return RunFolder(Path(shutil.copytree(DATA / "releases/81f0161/run", tmp_path / "run")))


def warned(call, *arguments):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = call(*arguments)
    return result, [str(each.message) for each in caught]


def settings_of(folder):
    return yaml.safe_load((folder / "config.yaml").read_text()) | {"run": None, "budget": None}


def test_a_whole_folder_gets_no_warning(files):
    for folder in (
        files,
        *map(RunFolder, (DATA / "run-without-state", DATA / "releases/81f0161/run")),
    ):
        assert warned(load_run, folder.path)[1] == []
        assert all(each["kind"] != "damaged_file" for each in read_status(folder)["warnings"])


@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize("name", FILES)
def test_readers_name_the_damage_and_change_nothing(files, finished, name, harm):
    HARMS[harm](path := FILES[name](files))
    before, named = contents(files.path), name.split()[-1]
    loaded, said = warned(load_run, files.path)
    assert len(said) == 1
    assert named in said[0].replace(str(files.path), "")
    assert loaded.config == load_run(finished).config
    assert (len(loaded.games["numbers"]) < GAMES) == (named == "games")
    if path == files.status:
        with pytest.raises(InputError, match=r"status\.json is .*writes it anew"):
            run(["status", f"run.dir={files.path}"])
    elif (name, harm) != ("tensorboard", "cut"):  # which takes too long to see
        assert said[0] in [each["text"] for each in read_status(files)["warnings"]]
    assert contents(files.path) == before


@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize("name", FILES)
@pytest.mark.slow
def test_a_resume_names_the_damage_and_mends_what_it_can(files, finished, name, harm):
    HARMS[harm](path := FILES[name](files))
    left = path.exists() and path.read_bytes()
    after, said = warned(go_on, files.path)
    assert name.split()[-1] in said[0].replace(str(files.path), "")
    assert (after["state"], after["games"]) == ("finished", GAMES)
    assert settings_of(files.path) == settings_of(finished)
    if left is not False and name not in ("metrics.jsonl", "tensorboard"):
        assert path.with_name(f"{path.name}.damaged").read_bytes() == left
    if name in ("run.json", "config.yaml", "status.json", "champion", "checkpoint"):
        assert warned(load_run, files.path)[1] == []
        assert load_net(files.path).head.bias.equal(load_net(finished).head.bias)


@pytest.mark.parametrize("harm", HARMS)
def test_a_run_with_one_of_each_file_damaged_goes_on_with_its_own_settings(files, finished, harm):
    spared = ("older state", "oldest games", "middle games")
    for path in [find(files) for name, find in FILES.items() if name not in spared]:
        HARMS[harm](path)
    after, _ = warned(go_on, files.path, f"budget.games={GAMES + 10}")
    assert (after["state"], after["games"]) == ("finished", GAMES + 10)
    assert after["steps"] >= status(finished)["steps"]
    assert settings_of(files.path) == settings_of(finished)
    [still_said] = warned(load_run, files.path)[1]
    assert "lacks games" in still_said


def test_lost_charts_are_drawn_anew(files):
    HARMS["cut"](files.charts()[0])
    warned(go_on, files.path, f"budget.games={GAMES + 10}")
    assert_whole(files.path)


@pytest.mark.slow
def test_games_after_a_lost_manifest_do_not_repeat_earlier_ones(files, monkeypatch):
    monkeypatch.undo()  # for real self-play
    numbers, real = [], RunFolder.begin
    monkeypatch.setattr(RunFolder, "begin", lambda *a: numbers.append(real(*a)) or numbers[-1])
    for games in (70, 80, 90):
        if games == 80:
            files.manifest.unlink()
        warned(go_on, files.path, f"budget.games={games}")
    assert 0 < numbers[0] < numbers[1] < numbers[2]
    assert len(set(move_lists(stored_games(files.path)))) == 90


def test_a_run_goes_on_without_whole_folders(files):
    for name in ("games", "state", "tensorboard"):
        shutil.rmtree(files.path / name)
    files.status.unlink()
    files.champion.unlink()
    after, said = warned(go_on, files.path, "budget.games=20")
    assert "fresh optimizer" in said[-1]
    assert after["games"] == 20


def test_lost_games_are_counted(files):
    shutil.rmtree(files.path / "games")
    assert f"lacks games 0 to {GAMES - 1}" in warned(go_on, files.path)[1][0]


@pytest.mark.parametrize("kind", ["files", "released"])
def test_a_config_cut_anywhere_is_never_taken_for_whole(request, kind):
    folder = request.getfixturevalue(kind)
    whole = folder.config.read_bytes()
    ends = [at + 1 for at, byte in enumerate(whole[:-1]) if byte == ord("\n")]
    for length in (*ends[::5], *ends[-12:], *range(len(whole) - 12, len(whole) - 1)):
        folder.config.write_bytes(whole[:length])
        if kind == "files":
            stored = read_config(folder)
            assert (stored.settings, bool(stored.damage)) == (yaml.safe_load(whole), True)
        else:
            with pytest.raises(InputError, match=r"cut short|damaged"):
                read_config(folder)


@pytest.mark.parametrize("harm", HARMS)
def test_a_released_run_without_its_config_is_refused_and_left_alone(released, harm):
    HARMS[harm](released.config)
    before = contents(released.path)
    with pytest.raises(InputError, match=r"config\.yaml .* settings are not known"):
        go_on(released.path, "budget.games=80")
    with pytest.raises(InputError, match=r"config\.yaml"):
        load_run(released.path)
    assert contents(released.path) == before


def test_another_runs_config_is_refused(released):
    released.config.write_text(released.config.read_text().replace("standard", "codingame"))
    with pytest.raises(InputError, match="cannot change rules from standard to codingame"):
        go_on(released.path, "budget.games=80")


def test_a_config_edited_by_hand_counts_as_a_change(files, capsys):
    whole = files.config.read_text()
    for old, new, cause in [
        ("seed: 0", "seed: 1", r"cannot change seed .* Undo that in .*config\.yaml"),
        ("reuse: 3.0", "reuse: lots", r"config\.yaml cannot be used.*learner\.reuse='lots'"),
    ]:
        files.config.write_text(whole.replace(old, new))
        with pytest.raises(InputError, match=cause):
            go_on(files.path)
    files.config.write_text(whole.replace("reuse: 3.0", "reuse: 1.0"), "utf-16", newline="\r\n")
    assert warned(go_on, files.path)[1] == []
    assert "learner.reuse from 3.0 to 1.0" in capsys.readouterr().err


def test_a_broken_run_json_alone_does_not_make_a_folder_ours(tmp_path):
    (tmp_path / "run.json").write_text("{")
    with pytest.raises(InputError, match="not an empty folder or a run"):
        train(tmp_path, "budget.games=1")


def test_a_log_that_an_editor_saved_loses_no_line(files):
    whole = files.metrics.read_bytes()
    files.metrics.write_bytes(b"\xef\xbb\xbf" + whole.replace(b"\n", b"\r\n\r\n").rstrip())
    assert read_lines(files.metrics) == [json.loads(line) for line in whole.splitlines()]
    assert not rewind(files.metrics, len(whole))
    assert files.metrics.read_bytes() == whole


def test_a_damaged_line_spoils_only_itself(files):
    first, second, *rest = files.metrics.read_bytes().splitlines(keepends=True)
    files.metrics.write_bytes(damaged := b"".join([first, b"\0" * 9 + second[9:], *rest]))
    lines, [said] = warned(read_lines, files.metrics)
    assert (len(lines), "at line 2" in said) == (len(rest) + 1, True)
    assert read_status(files)["warnings"][0]["kind"] == "damaged_metrics"
    warned(rewind, files.metrics, len(damaged))
    assert files.metrics.read_bytes() == b"".join([first, *rest])
    assert files.metrics.with_name("metrics.jsonl.damaged").read_bytes() == damaged


def test_the_health_of_a_long_run_is_judged_from_a_sample(files):
    lines = read_lines(files.metrics)
    last = {line["kind"]: line for line in lines}
    for step in range(3000):
        losses = {"loss/policy": 1, "loss/policy_held_out": 1 + step / 3000}
        lines.append(last["progress"] | losses | {"loss/value": 1, "loss/value_held_out": 1})
        if step % 500 == 0:
            lines.append(last["gate"] | {"gate/promoted": False, "candidate": 9999 + step})
    files.metrics.write_text("".join(json.dumps(line) + "\n" for line in lines) + '{"kind": "ga')
    sample, is_damaged = sample_lines(files.metrics)
    assert (len(sample) < 400, is_damaged, last["rating"] in sample) == (True, False, True)
    assert health_warnings(sample) == health_warnings(lines)
    assert {"rejections", "held_out_gap"} <= {each["kind"] for each in health_warnings(sample)}
