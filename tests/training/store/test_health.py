import re

import pytest
from helpers import train_config
from runs import train

from uttt_zero.base.settings import flatten
from uttt_zero.cli.main import run
from uttt_zero.training.store.health import health_warnings


def rated(*elos, radius=40):
    curve = [
        {"step": step, "elo": elo, "elo_low": elo - radius, "elo_high": elo + radius}
        for step, elo in enumerate(elos)
    ]
    return [{"kind": "rating", "curve": curve}]


def gated(verdicts, first_step=0):
    lines, champion = [], first_step
    for step, verdict in enumerate(verdicts, first_step + 1):
        promoted = verdict == "+"
        lines.append(
            {"kind": "gate", "candidate": step, "champion": champion, "gate/promoted": promoted}
        )
        champion = step if promoted else champion
    return lines


def reported(*gaps, variety=0.9):
    same = {
        "kind": "progress",
        "steps": 9,
        "loss/policy": 1,
        "loss/value": 1,
        "loss/value_held_out": 1,
    }
    return [same | {"loss/policy_held_out": 1 + g, "games/opening_variety": variety} for g in gaps]


def learned(*losses, steps):
    return [{"kind": "progress", "steps": steps, "loss/value": loss} for loss in losses]


@pytest.mark.parametrize(
    ("kind", "sick", "sound"),
    [
        ("falling_elo", rated(100, 900, 700), rated(100, 900, 870)),
        ("falling_elo", rated(416, 340), rated(416, 409)),
        ("falling_elo", rated(400, 100, radius=200), rated(400, 150, radius=200)),
        ("not_learning", learned(1.5, 1.07, steps=90), learned(1.5, 1.0, steps=90)),
        ("not_learning", learned(1.1, 1.09, steps=1000), learned(1.1, 1.083, steps=354)),
        ("rejections", gated("+++----"), gated("+----+---")),
        ("rejections", gated("----", first_step=10), gated("----", first_step=100)),
        ("rejections", gated("----"), gated("+") + [gated("+-")[1] | {"candidate": 0}] * 4),
        ("held_out_gap", reported(0, 0.1, 0.2), reported(0.3, 0.2, 0.2)),
        ("held_out_gap", reported(0, 0, 0.11), reported(0, 0, 0.09)),
        ("collapsed_openings", reported(0, variety=0.05), reported(0, variety=0.15)),
    ],
)
def test_each_sign_is_told_from_noise_and_names_a_real_key(kind, sick, sound):
    [warning] = health_warnings(sick)
    assert (warning["kind"], health_warnings(sound)) == (kind, [])
    assert warning["key"] in warning["text"]
    assert warning["key"] in dict(flatten(train_config().model_dump()))


def test_a_run_that_gets_worse_says_so_at_its_end_and_in_its_status(tmp_path, capsys, world):
    world.elo_at = lambda step: -3.0 * step
    train(tmp_path, "gate.enabled=false", "budget.games=300", "rating.games=400")
    summary = capsys.readouterr().out
    assert re.search(r"Warning +the Elo fell .* Try a lower learner.learning_rate", summary)
    run(["status", f"run.dir={tmp_path}"])
    assert capsys.readouterr().out == summary
