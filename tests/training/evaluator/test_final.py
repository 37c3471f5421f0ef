"""The net that a run ends with has held its own against the earlier ones."""

from unittest.mock import Mock

import pytest
from canned import elo_of, with_elo
from helpers import train_config, untrained
from runs import BRIEF, go_on, metrics, train

from uttt_zero.model.checkpoint import Checkpoint
from uttt_zero.training.evaluator import Gate, final_test, gate
from uttt_zero.training.evaluator.gate import FINAL_MOST_GAMES

pytestmark = pytest.mark.usefixtures("world")


@pytest.fixture(autouse=True)
def _whole_finals(monkeypatch):
    monkeypatch.setattr(gate, "FINAL_MOST_GAMES", FINAL_MOST_GAMES)


def last_net(folder):
    return Checkpoint.load(folder / "champion.safetensors")


@pytest.mark.parametrize("is_candidate_later", [True, False])
@pytest.mark.parametrize(("elo", "least", "most"), [(-30, 0, 0.1), (0, 0.88, 1)])
@pytest.mark.slow
def test_a_later_net_30_elo_weaker_wins_at_most_one_time_in_ten(
    monkeypatch, is_candidate_later, elo, least, most
):
    config, earlier = train_config("gate.max_games=2"), with_elo(untrained(), 0)
    later = with_elo(earlier, elo)
    nets = (later, earlier) if is_candidate_later else (earlier, later)
    judge, sprt = Gate(config, "cpu", earlier, 0), final_test(config.gate, is_candidate_later)
    openings, modules = judge._openings(gate.FINAL_MOST_GAMES), {id(n): n.build() for n in nets}
    monkeypatch.setattr(Gate, "_openings", lambda *_, **__: openings)
    monkeypatch.setattr(Checkpoint, "build", lambda net: modules[id(net)])
    wins = [judge.judge_final(*nets, sprt).promoted == is_candidate_later for _ in range(400)]
    assert least <= sum(wins) / len(wins) <= most


def test_small_losses_that_pass_each_gate_do_not_add_up(tmp_path, world):
    world.elo_at = lambda step: 600 - 1.5 * abs(step - 64)
    words = [
        "budget.steps=192",
        "evaluator.share=1",
        "rating.count=4",
        "gate.elo0=-80",
        "gate.elo1=0",
    ]
    summary = train(tmp_path, *words, "rating.games=400")
    passed = [line for line in metrics(tmp_path, "gate") if line["gate/promoted"]]
    assert world.elo_at(max(line["candidate"] for line in passed)) < 500
    assert elo_of(last_net(tmp_path)) > 550
    assert last_net(tmp_path).step == passed[-1]["candidate"] == summary["rating"]["step"]

    world.elo_at = lambda step: 900
    assert go_on(tmp_path, "budget.steps=208")["champion_step"] > 192


@pytest.mark.parametrize("gain", [-45, 45])
def test_a_fine_tune_hands_back_its_own_net_only_if_that_is_not_weaker(tmp_path, world, gain):
    with_elo(untrained(), 1000).save(tmp_path / "given")
    world.elo_at = lambda step: 1000 + gain
    words = [*BRIEF, f"init={tmp_path}/given", "budget.steps=96", "evaluator.share=1"]
    train(tmp_path / "run", *words, "gate.elo0=-300", "gate.elo1=-200")
    first, *_ = gates = metrics(tmp_path / "run", "gate")
    assert (first["elo0"], first["gate/promoted"]) == (-300, 1)  # the question is not the margin's
    assert any(line["final"] and line["candidate"] == 0 for line in gates)
    assert elo_of(last_net(tmp_path / "run")) == max(1000, 1000 + gain)


def test_the_net_last_deposed_outlasts_pruning_and_a_resume(tmp_path, world, monkeypatch):
    world.elo_at = lambda step: {16: 300, 32: 600, 48: 900, 64: 840}.get(step, 0)
    words = ["budget.steps=160", "evaluator.share=1", "keep.checkpoints=2", "rating.count=1"]
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(Gate, "judge_final", Mock(side_effect=KeyboardInterrupt, __name__="final"))
        train(tmp_path, *words, "gate.margin=300")
    assert last_net(tmp_path).step == 64
    assert go_on(tmp_path)["champion_step"] == 48


def test_a_lost_checkpoint_is_left_out_with_a_warning(tmp_path):
    train(tmp_path, *BRIEF, "init=net-small", "budget.steps=2")
    (tmp_path / "checkpoints/step-00000000.safetensors").unlink()
    with pytest.warns(UserWarning, match="step 0 is left out of the final"):
        assert go_on(tmp_path, "budget.steps=20")["champion_step"] == 20
