"""A run folder may be a stranger's, and may lie among others."""

import json
import os
import shlex
import shutil
from pathlib import Path

import pytest
import yaml
from helpers import DATA, cli
from runs import BRIEF, contents, go_on, train

from uttt_zero import InputError, load_net, load_player, load_run
from uttt_zero.base.config.compose import compose_job
from uttt_zero.base.files import unused_name
from uttt_zero.cli.main import run
from uttt_zero.model.calibration import DrawCalibration
from uttt_zero.players.spec import _COUNTS
from uttt_zero.training.store.request import run_request
from uttt_zero.training.store.status import newest_run

RELEASED = DATA / "releases/e9c97fa/run"
CLEAR_SCREEN = "\x1b[2J"


@pytest.fixture(autouse=True)
def theirs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Path(shutil.copytree(RELEASED, "theirs"))


def edit(path, **fields):
    load, dump = (json.loads, json.dumps) if path.suffix == ".json" else (yaml.safe_load, yaml.dump)
    path.write_text(dump(load(path.read_text()) | fields))


def test_an_address_counts_only_if_the_command_gives_it(theirs):
    edit(theirs / "config.yaml", runtime="ray", ray={"address": "127.0.0.1:1"})

    def address(*words):
        return run_request(compose_job("train", ["run.dir=theirs", *words])).config.ray.address

    assert (address(), address("experiment=smoke"), address("ray.address=auto")) == (
        None,
        None,
        "auto",
    )


def test_its_status_cannot_steer_the_terminal_or_the_command_to_paste(theirs):
    forged = f"{CLEAR_SCREEN}\nPlay it:  evil"
    edit(theirs / "status.json", dir="engine:evil", champion="engine:evil", state=forged)
    edit(theirs / "config.yaml", model={"_target_": "theirs/evil.py.Net"})
    shown = cli("status", "run.dir=theirs").stdout
    [hint] = (line for line in shown.splitlines() if line.startswith("Play it"))
    assert shlex.split(hint)[3:] == ["arena", "players=[theirs@200,uct@10000]"]
    assert "\x1b" not in shown
    assert json.loads(cli("status", "run.dir=theirs", "format=json").stdout)["dir"] == "theirs"
    edit(theirs / "status.json", rules="standard players=[engine:evil]")
    edit(theirs / "config.yaml", **{CLEAR_SCREEN: 1})
    for command in ("status", "train"):
        done = cli(command, "run.dir=theirs")
        assert (done.returncode, "\x1b" in done.stderr) == (2, False)


@pytest.mark.parametrize(
    "name", ["metrics.jsonl", "config.yaml", "run.json", ".lock", "games", "tensorboard/linked"]
)
def test_a_link_is_not_followed(theirs, name):
    (secret := Path("home/secret")).parent.mkdir()
    secret.write_text("the user's own\n")
    link = theirs / name
    shutil.rmtree(link) if link.is_dir() else link.unlink(missing_ok=True)
    link.symlink_to((secret.parent if name == "games" else secret).absolute())
    before = contents(Path())
    with pytest.raises(InputError, match=f"{name} is a link"):
        go_on(theirs, "budget.games=80")
    if link.suffix:
        for read in (load_run, lambda folder: run(["status", f"run.dir={folder}"])):
            with pytest.raises(InputError, match=f"{name} is a link"):
                read(theirs)
    assert contents(Path()) == before


def test_a_resume_leaves_the_users_own_files_and_earlier_damaged_ones(world):
    train(folder := Path("a"), *BRIEF, "budget.games=4")
    mine = [folder / name for name in (".notes.tmp", "games/.mine.tmp", "status.json.damaged")]
    for path in (*mine, torn := folder / ".status.json.12.tmp", folder / "status.json"):
        path.write_text("mine")
    with pytest.warns(UserWarning, match="status.json is damaged"):
        go_on(folder, "budget.games=8")
    assert [path.read_text() for path in (*mine, folder / "status.json.2.damaged")] == ["mine"] * 4
    assert not torn.exists()


@pytest.mark.parametrize(
    "name", ["net", "net-small", "random", *_COUNTS, "engine:x", "level:easy", 'a",engine:x,"b']
)
def test_the_hint_plays_the_run_whatever_its_folder_is_called(theirs, name):
    theirs.rename(name)
    hint = cli("status", f"run.dir={name}").stdout.partition("Play it:")[2].splitlines()[0]
    player, _ = compose_job("arena", shlex.split(hint)[2:]).settings["players"]
    assert load_player(player).net.calibration == DrawCalibration()  # a shipped net has its own
    assert load_net(load_run(name, games=False).status["dir"]).stem.out_features == 8


def test_no_hint_is_given_for_a_name_that_cannot_be_quoted(theirs):
    theirs.rename(name := """a",'b],[engine:x""")
    assert "arena" not in cli("status", f"run.dir={name}").stdout


def test_bare_status_takes_the_run_that_was_started_last(theirs):
    for name, day in (("b", 2), ("sweep/0", 3), ("comparisons/c", 4), ("copied-last", 1)):
        shutil.copytree(theirs, folder := Path("runs", name))
        edit(folder / "run.json", started=f"2027-01-0{day}T00:00:00+00:00")
        os.utime(folder / "run.json", (100 - day, 100 - day))
    Path("runs/another-tool").mkdir()
    Path("runs/another-tool/status.json").write_text("{}")
    assert newest_run().path == Path("runs/sweep/0")
    edit(theirs / "run.json", resumed=[{"started": "2027-01-05T00:00:00.001+00:00"}])
    Path("runs/linked").symlink_to(theirs.absolute())
    assert newest_run().path == Path("runs/linked")


def test_runs_that_start_in_the_same_second_get_their_own_folders():
    assert len({unused_name() for _ in range(20)}) == 20
