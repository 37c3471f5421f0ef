"""Workers in forked processes, joined by gloo on loopback."""

import multiprocessing
import os
from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import play_games, train_config, untrained

from uttt_zero.base.own.code import admit
from uttt_zero.compiler.layouts import MOST_ASYMMETRY
from uttt_zero.inference.processors import processor_of
from uttt_zero.model.checkpoint import Checkpoint
from uttt_zero.model.equivariance import symmetric_layers
from uttt_zero.training.driver.compiled_run import compile_for_run
from uttt_zero.training.learner import Learner, LearnerState, batch_shares
from uttt_zero.training.replay import Batch, Replay

STEPS, SIZE = 4, 65
OWN = ["model._target_=mine.CellMlp", "model.width=8", "model.layers=1"]
OWN += ["learner.losses.owners._target_=mine.owner_loss"]
OWN += ["learner.optimizer._target_=torch.optim.SGD"]


@pytest.fixture(scope="module")
def batches():
    replay = Replay(train_config().replay, "standard", 0)
    replay.add(play_games(train_config(), 12))
    return replay.sample(STEPS * SIZE, 0, window=9999)


def work(rank, workers, store, results, make, batches):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo" if os.uname().sysname == "Linux" else "lo0"
    store = torch.distributed.FileStore(str(store), workers)
    torch.distributed.init_process_group("gloo", store=store, rank=rank, world_size=workers)
    shares = batch_shares(SIZE, workers)
    own = np.arange(STEPS * SIZE).reshape(STEPS, SIZE)[:, sum(shares[:rank]) :][:, : shares[rank]]
    part = batches._replace(train=Batch(*(array[own.ravel()] for array in batches.train)))
    learner = make(workers)
    results.put((learner.train(part, 0).metrics, learner.state()))


@pytest.mark.parametrize(("words", "workers"), [(["model=symmetric"], 2), (OWN, 3)])
def test_several_workers_give_the_weights_of_one(project, batches, words, workers):
    config = train_config(f"learner.batch_size={SIZE}", "learner.learning_rate=0.1", *words)
    admit(config.model_dump())
    net, trace = compile_for_run(config, Checkpoint.untrained(config.model, "standard", 0))

    def make(workers):
        exact = processor_of("cpu")._replace(learning_type=torch.float32)
        return Learner(
            config.learner, "cpu", LearnerState(net), trace=trace, workers=workers, processor=exact
        )

    alone = make(1).train(batches, 0, with_state=True)
    forking = multiprocessing.get_context("fork")
    arguments = workers, project / "store", (results := forking.Queue()), make, batches
    for rank in range(workers):
        forking.Process(target=work, args=(rank, *arguments), daemon=True).start()
    for metrics, state in (results.get(timeout=60) for _ in range(workers)):
        assert (state.samples, state.net.step) == (STEPS * SIZE, STEPS)
        for name in (name for name in metrics if name.startswith(("loss/", "learner/"))):
            assert metrics[name] == pytest.approx(alone.metrics[name], rel=1e-4)
        for name, weight in alone.state.net.weights.items():
            moved = np.linalg.norm(weight - net.weights[name])
            assert np.linalg.norm(state.net.weights[name] - weight) < 0.01 * moved


class Careless(torch.optim.SGD):
    """Rounds each weight in a way of its own, as bfloat16 does."""

    @torch.no_grad()
    def step(self):
        for weight in self.param_groups[0]["params"]:
            weight.mul_(1 + 1e-3 * torch.randn_like(weight))


def asymmetry(net, name):
    layer = symmetric_layers(net.build())[name]
    weight = layer.weight.detach().flatten()
    return (weight[layer.images()[layer.weight]] - weight).norm() / weight.norm()


def test_shared_weights_are_tied_after_each_step_unless_they_began_apart(batches):
    own = {"_target_": f"{__name__}.Careless"}
    admit(own)
    config = train_config().changed("learner", batch_size=SIZE, optimizer=own).learner
    net = untrained("symmetric")
    parted = net.weights["head.weight"] + np.eye(*net.weights["head.weight"].shape, dtype="f")
    net = replace(net, weights=net.weights | {"head.weight": parted})
    trained = Learner(config, "cpu", LearnerState(net)).train(batches, 0, with_state=True).state.net
    assert asymmetry(trained, "stem") == 0
    assert asymmetry(trained, "head") > 1000 * MOST_ASYMMETRY
