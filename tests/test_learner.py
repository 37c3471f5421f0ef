import math

import numpy as np
import pytest
import torch
from helpers import GPUS, HALF_GPUS, play_games, train_config

from uttt_zero.errors import RunError
from uttt_zero.model.checkpoint import Checkpoint
from uttt_zero.training.learner import Learner, LearnerState, learning_rate
from uttt_zero.training.losses import compute_losses
from uttt_zero.training.muon import ITERATIONS, Muon
from uttt_zero.training.replay import Replay


@pytest.fixture(scope="module")
def lesson():
    config = train_config("replay.hold_out_every=4")
    replay = Replay(config.replay, "standard", 0)
    replay.add(play_games(config, 12))
    return replay.sample(16 * 64, 64, window=9999)


def untrained(model):
    sizes = {"channels": 8, "blocks": 1} if model == "conv" else {}
    return Checkpoint.untrained(train_config(f"model={model}").model | sizes, "standard", 0)


def learner(*overrides, model="tiny", device="cpu", state=None):
    config = train_config("learner.batch_size=64", "learner.learning_rate=0.005", *overrides)
    return Learner(config.learner, device, state or LearnerState(untrained(model)))


def test_losses_are_cross_entropies_over_legal_moves_alone():
    logits = torch.full((1, 81), 500.0)
    logits[0, :3] = torch.tensor([0.0, math.log(3), math.log(4)])
    policies = torch.zeros((1, 81), dtype=torch.uint8)
    policies[0, :3] = torch.tensor([101, 201, 1])  # 1/5, 4/5 and 0
    wdl_logits = torch.tensor([[0.5, 0.25, 0.25]]).log()
    losses = compute_losses(
        lambda _: (logits, wdl_logits), torch.zeros(1, 10), policies, torch.tensor([[0.5, 0.5, 0]])
    )
    assert losses.policy.item() == pytest.approx(-0.2 * math.log(1 / 8) - 0.8 * math.log(3 / 8))
    assert losses.value.item() == pytest.approx(1.5 * math.log(2))


@pytest.mark.parametrize("device", ["cpu", *GPUS])
@pytest.mark.parametrize(
    ("model", "optimizer"), [("tiny", "muon"), ("tiny", "adamw"), ("conv", "muon")]
)
def test_every_weight_learns_and_the_losses_fall(lesson, model, optimizer, device):
    student = learner(f"learner.optimizer={optimizer}", model=model, device=device)
    first, *_, last = (student.train(lesson, progress=0).figures for _ in range(8))
    assert last["loss/policy"] < first["loss/policy"] - 0.05
    assert last["loss/value"] < first["loss/value"] - 0.05
    trained, start = student.state().net, untrained(model)
    held_out = compute_losses(trained.build(), *map(torch.tensor, lesson.held_out[:3]))
    assert last["loss/policy_held_out"] == pytest.approx(held_out.policy.item(), abs=5e-3)
    assert trained.step == last["data/staleness"] == 128
    assert not any(np.array_equal(trained.weights[name], w) for name, w in start.weights.items())


@pytest.mark.parametrize("device", ["cpu", *GPUS])
@pytest.mark.parametrize("model", ["tiny", "conv"])
def test_a_new_learner_goes_on_from_a_state_as_the_old_one_would(lesson, model, device):
    old = learner(model=model, device=device)
    new = learner(device=device, state=old.train(lesson, 0, with_state=True).state)
    ours, theirs = (one.train(lesson, 0.5, with_state=True).state for one in (new, old))
    assert ours.samples == theirs.samples == 2 * 16 * 64
    for name, weight in theirs.net.weights.items():
        np.testing.assert_allclose(ours.net.weights[name], weight, atol=0.02 * (device != "cpu"))


@pytest.mark.parametrize("device", HALF_GPUS)
def test_the_graphed_step_follows_the_cpu_through_a_change_of_rate(lesson, device):
    on_cpu, on_gpu = learner(), learner(device=device)
    for progress in (0, 0, 0, 1, 1):
        expected = on_cpu.train(lesson, progress).figures
        assert on_gpu.train(lesson, progress).figures == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("shape", [(32, 32), (16, 48), (48, 16)])
def test_muon_agrees_with_torchs(shape):
    torch.manual_seed(0)
    start = torch.randn(shape)
    ours, theirs = torch.nn.Parameter(start.clone()), torch.nn.Parameter(start.clone())
    optimizers = (
        Muon([ours], torch.tensor(0.01), weight_decay=0.1),
        torch.optim.Muon(
            [theirs], lr=0.01, weight_decay=0.1, adjust_lr_fn="match_rms_adamw", ns_steps=ITERATIONS
        ),
    )
    for _ in range(5):
        ours.grad = torch.randn(shape)
        theirs.grad = ours.grad.clone()
        for optimizer in optimizers:
            optimizer.step()
    assert (ours - theirs).norm() < 0.05 * (theirs - start).norm()  # theirs is in bfloat16


def test_the_rate_warms_up_holds_and_falls():
    config = train_config("learner.learning_rate=1", "learner.hold_share=0.4").learner
    points = [(14, 0), (99, 0), (99, 0.4), (99, 0.7), (99, 1)]
    assert [learning_rate(config, *point) for point in points] == pytest.approx(
        [0.5, 1, 1, 0.5, 0.02]
    )
    assert learning_rate(config.model_copy(update={"hold_share": 1.0}), 99, 1) == 1


def test_a_loss_that_is_not_finite_never_becomes_a_checkpoint(lesson):
    student = learner()
    poisoned = lesson._replace(train=lesson.train._replace(wdls=lesson.train.wdls * np.nan))
    with pytest.raises(RunError, match="loss is not finite"):
        student.train(poisoned, 0)
    with pytest.raises(RunError, match="weights are not finite"):
        student.state()
