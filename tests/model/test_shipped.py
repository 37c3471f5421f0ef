"""The shipped nets: which one `net` is, and what their model cards promise."""

import json
import warnings

import pytest
import torch
from helpers import RULES
from runs import BRIEF, train

from uttt_zero import InputError, Position, analyze, load_net
from uttt_zero.base.files import find_checkpoint, shipped, shipped_nets
from uttt_zero.cli.main import run
from uttt_zero.model.checkpoint import Checkpoint


@pytest.mark.parametrize("rules", RULES)
@pytest.mark.slow
def test_net_is_the_one_for_the_rules_in_use(rules, tmp_path, capsys):
    own = Checkpoint.load(shipped_nets()[f"net-{rules}"])
    position = Position(rules).play("e5")
    with torch.no_grad():
        wdl = own.build()(torch.tensor(position.encode())[None])[1].softmax(1)[0].tolist()
    with warnings.catch_warnings(action="error", category=UserWarning):
        assert analyze(position, "net@0").wdl == pytest.approx(wdl, abs=1e-4)
        assert torch.equal(load_net(rules=rules).head.bias, own.build().head.bias)
        run(["export", f"rules={rules}", f"out={tmp_path}/net.safetensors", "format=json"])
        assert json.loads(capsys.readouterr().out)["rules"] == own.rules == rules
        train(tmp_path / "run", *BRIEF, "init=net", f"rules={rules}", "budget.games=2")
    start = Checkpoint.load(tmp_path / "run/checkpoints/step-00000000.safetensors")
    assert start.origin["init"] == own.origin


@pytest.mark.parametrize(
    ("rules", "generation", "step"),
    [
        ("standard", 1, 8945),
        ("standard", 2, 7930),
        ("codingame", 1, 11070),
        ("codingame", 2, 35283),
    ],
)
def test_earlier_generations_keep_their_names(rules, generation, step):
    net = Checkpoint.load(find_checkpoint(f"net-{rules}-{generation}"))
    assert (net.rules, net.step) == (rules, step)


def test_unknown_rules_choose_no_net():
    with pytest.raises(InputError, match="rules='mine'"):
        load_net(rules="mine")


def test_each_net_is_under_4_mb_and_has_a_card():
    cards = (shipped("checkpoints") / "README.md").read_text()
    for name, path in shipped_nets().items():
        assert path.stat().st_size < 4e6
        assert name == "net" or f"| `{name}` " in cards
