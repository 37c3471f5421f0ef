"""The step that runs as one program, against torch's autograd on the torch module."""

from functools import cache

import numpy as np
import pytest
import torch
from helpers import play_games, train_config

from uttt_zero.compiler.native import CAN_ROUND
from uttt_zero.inference.processors import processor_of
from uttt_zero.model.checkpoint import Checkpoint
from uttt_zero.training.driver.compiled_run import compile_for_run
from uttt_zero.training.learner import Learner, LearnerState
from uttt_zero.training.replay import Replay

SIZE = 75  # which leaves spare lanes


@cache
def compiled():
    config = train_config("model=compact")
    replay = Replay(config.replay, "standard", 0)
    replay.add(play_games(train_config(), 6))
    net, trace = compile_for_run(config, Checkpoint.untrained(config.model, "standard", 0))
    return net, trace, replay.sample(2 * SIZE, 0, window=9999)


def two_steps(words, is_compiled, precision=torch.float32):
    net, trace, batches = compiled()
    config = train_config(f"learner.batch_size={SIZE}", "learner.value_weight=3", *words).learner
    processor = processor_of("cpu")._replace(learning_type=precision)
    arguments = {"trace": trace if is_compiled else None, "processor": processor}
    learner = Learner(config, "cpu", LearnerState(net), **arguments)
    metrics = learner.train(batches, 0).metrics
    gradients = [weight.grad for weight in learner._net.parameters()]
    return learner, [metrics["loss/policy"], metrics["loss/value"]], gradients


def largest_error(found, expected):
    return max((a - b).norm() / b.norm() for a, b in zip(found, expected, strict=True))


@pytest.mark.parametrize("words", [[], ["learner.losses.policy.weight=0"]], ids=str)
def test_the_losses_and_gradients_are_those_of_torch(words):
    (learner, losses, gradients), (_, their_losses, theirs) = (two_steps(words, c) for c in (1, 0))
    assert (learner._compiled_losses is None) == bool(words)
    np.testing.assert_allclose(losses, their_losses, rtol=1e-5)
    assert largest_error(gradients, theirs) < 1e-3


@pytest.mark.skipif(not CAN_ROUND, reason="this CPU has no fast bfloat16")
def test_bfloat16_changes_them_a_little():
    _, losses, gradients = two_steps([], True, torch.bfloat16)
    _, their_losses, theirs = two_steps([], False)
    np.testing.assert_allclose(losses, their_losses, rtol=1e-3)
    assert 1e-3 < largest_error(gradients, theirs) < 0.15
