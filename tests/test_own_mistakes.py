"""Errors and warnings about a user's own code name their cause."""

import copy
import json
import re

import pytest
import torch
import yaml
from helpers import cli, forget_code
from runs import BRIEF, INLINE

from uttt_zero import Callback, InputError, Net, load_net, play_arena, train
from uttt_zero.base.config.compose import compose_job
from uttt_zero.base.own.code import admit
from uttt_zero.base.own.hashes import code_hashes, edited_files, modules_of
from uttt_zero.training.store.request import run_request


class Typed(Net):
    def __init__(self, kind, width=1):
        super().__init__()
        self.kind, self.layer = getattr(torch, kind), torch.nn.Linear(10, 84)

    def forward(self, position):
        return self.layer(position.float()).to(self.kind).split([81, 3], 1)


@pytest.mark.parametrize("split", [str.split, lambda text: [text]])
def test_a_model_may_be_given_as_one_mapping(split):
    job = compose_job(
        "train", split("model={_target_: mine.Bag, width: 8, sizes: [1, 2], a: 'b,c'}")
    )
    assert job.settings["model"] == {
        "_target_": "mine.Bag",
        "width": 8,
        "sizes": [1, 2],
        "a": "b,c",
    }
    assert compose_job("train", split("model={width: 8}")).settings["model"]["blocks"] == 2


def test_a_net_that_returns_integers_is_refused(tmp_path):
    words = f"model._target_={__name__}.Typed", "model.kind=int64", "model.width=1"
    done = cli(*INLINE, *words, "budget.games=9", f"run.dir={tmp_path}")
    assert "should return logits in floating point, not torch.int64" in done.stderr


def test_a_presets_model_keys_that_a_target_drops_are_named():
    words = [f"model._target_={__name__}.Typed", "model.kind=float32"]
    with pytest.warns(UserWarning, match="model=compact, so your net is not given its width:"):
        run_request(compose_job("train", words))
    with pytest.warns(UserWarning, match="model=wide, so your net is not given its blocks, f"):
        run_request(compose_job("train", ["model=wide", *words, "model.width=2"]))


@pytest.mark.parametrize(
    ("player", "cause"),
    [
        (torch.nn.Linear(1, 1), "Save it with save_net"),
        (json, "or an object with move"),
        ("mine.py", "a Python module is no player"),
    ],
)
def test_a_module_is_no_player(player, cause):
    with pytest.raises(InputError, match=cause):
        play_arena([player, "random"], save=None)


@pytest.mark.usefixtures("world")
def test_a_callback_can_read_copy_and_log_the_config_but_not_change_it(tmp_path):
    class Meddler(Callback):
        def on_start(self, start):
            self.config = start.config

    train(
        *INLINE[1:], *BRIEF, "budget.games=4", f"run.dir={tmp_path}", callbacks=[seen := Meddler()]
    )
    with pytest.raises(TypeError, match="read-only"):
        seen.config["learner"]["reuse"] = 9
    (own := copy.deepcopy(seen.config))["learner"]["reuse"] = 9
    assert yaml.safe_load(yaml.safe_dump(seen.config)) == json.loads(json.dumps(seen.config)) != own


@pytest.mark.slow
def test_a_resume_or_a_load_after_an_edit_says_so_once(project, recwarn):
    words = [*INLINE, *BRIEF, "model={_target_: mine.CellMlp, width: 8, layers: 1}", "run.dir=run"]
    assert "changed since" not in cli(*words, "budget.games=4").stderr
    source = project / "mine.py"
    source.write_bytes(source.read_bytes().replace(b"\n", b"\r\n"))
    load_net("run")
    assert not recwarn
    source.write_text(source.read_text().replace("x + layer(", "x - layer("))
    forget_code(project)
    assert "mine.py changed since run/champion" in cli("evaluate", "checkpoint=run").stderr
    resumed = cli(*words, "budget.games=8")
    assert (resumed.returncode, "mine.py changed since run last ran" in resumed.stderr) == (
        0,
        True,
    ), resumed.stderr
    assert "changed since" not in cli("evaluate", "checkpoint=run").stderr


def test_the_hashes_follow_imports_of_every_kind_and_never_fail(project):
    files = {
        "pack/__init__.py": "",
        "pack/part.py": "from . import near\nfrom loose.util import K\ndef f(): import wandb, late",
        "pack/near.py": "",
        "pack/unused.py": "def (",
        "loose/util.py": "K = 1",
        "wandb/log.txt": "",
        "late.py": "import late",
    }
    for name, text in files.items():
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).write_text(text)
    admit({"_target_": "pack.part.f"})
    hashes = code_hashes(modules_of(["pack.part.f"]))
    assert {name.replace(".", "/") + ".py" for name in hashes} == files.keys() - {"wandb/log.txt"}
    (project / "late.py").write_text("")
    assert edited_files(hashes | {"/dev/zero": "", "../x": ""}) == ["late.py"]


WRONG = """from typing import NamedTuple
import torch, uttt_zero
class Narrow(uttt_zero.Net):
    def __init__(self, fails=False):
        super().__init__()
        self.layer = torch.nn.Linear(9, 84, nonsense=1) if fails else torch.nn.Linear(9, 84)
    def forward(self, position):
        return self.layer(position.float()).split([81, 3], 1)
def gap(outputs, batch):
    return outputs.wdl_logits - batch.policy
def loss(outputs, batch):
    return gap(outputs, batch).mean()
def vector(outputs, batch):
    return outputs.wdl_logits.sum(1)
def flat(outputs, batch):
    return (outputs.wdl_logits * 0).sqrt().mean()
class Field(NamedTuple):
    c: float = 1.0
    def select(self, node, moves):
        return node.vists
class Name(NamedTuple):
    c: float = 1.0
    def select(self, node, moves):
        return mvoes["prior"].argmax()
class Writer(uttt_zero.Callback):
    def on_start(self, start):
        open("no/such/folder", "w")
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "cause", "lines"),
    [
        ("model._target_=wrong.Narrow", "shapes cannot be multiplied", [8]),
        ("model._target_=wrong.Narrow model.fails=true", "nonsense", [6]),
        ("learner.losses.x._target_=wrong.loss", "must match the size", [12, 10]),
        ("learner.losses.x._target_=wrong.vector", "one finite number", [13]),
        ("learner.losses.x._target_=wrong.flat", "gradient of the loss x", [15]),
        ("search.select._target_=wrong.Field", "vists", [20]),
        ("search.select._target_=wrong.Name", "'mvoes' is not defined", [24]),
        ("callbacks.x._target_=wrong.Writer", "No such file", [27]),
    ],
)
def test_a_mistake_shows_the_frames_of_the_users_file_and_no_others(project, words, cause, lines):
    (project / "wrong.py").write_text(WRONG)
    done = cli(*INLINE, *BRIEF, "budget.games=4", *words.split())
    assert (bool(done.returncode), cause in done.stderr) == (True, True), done.stderr
    frames = re.findall(r'File "(.*)", line (\d+), in .*\n +(.*)', done.stderr)
    source = WRONG.splitlines()
    assert frames == [(str(project / "wrong.py"), str(n), source[n - 1].strip()) for n in lines]
