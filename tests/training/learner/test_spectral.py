"""The spectral kernels against plain torch. `test_models.py` has them as a back end."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import SUPPORT, untrained

from uttt_zero import load_net
from uttt_zero.base.simd_packs import PACK
from uttt_zero.game.encoding import encode_all
from uttt_zero.game.random_play import running_games
from uttt_zero.game.rules import legal_masks
from uttt_zero.inference.cpu.spectral.layout import Layout
from uttt_zero.inference.devices import create_backend, create_batch_backend
from uttt_zero.inference.parity import check_parity
from uttt_zero.model.checkpoint import Checkpoint
from uttt_zero.model.equivariance import SharedGradients
from uttt_zero.training.learner import SpectralForward
from uttt_zero.training.learner.muon import Muon
from uttt_zero.training.learner.spectral.blocks import blockwise_by_weight

ODD_SIZES = {"width": 37, "features": 5, "encoder_width": 7, "board_terms": 0, "blocks": 3}
SAME_SHAPES = {"width": 100, "features": 9, "destination_terms": 2}  # in the stem and the blocks
SHAPES = [
    ("gated", {}),
    ("gated", ODD_SIZES),
    ("gated", SAME_SHAPES),
    ("gated", {"symmetric": False}),
    ("symmetric", {}),
    ("tiny", {}),
]


def build(model, sizes):
    return Checkpoint.untrained(untrained(model).model | sizes, "standard", 0).build()


def outputs_and_gradients(net, forward, count):
    states = running_games(count)[0]
    logits, wdl = forward(torch.tensor(encode_all(states)).long())
    outputs = torch.cat([logits[torch.tensor(legal_masks(states))], wdl.flatten()])
    net.zero_grad()
    outputs.backward(torch.randn(len(outputs), generator=torch.Generator().manual_seed(0)))
    SharedGradients(net.weight_orbits()).apply()
    return [outputs.detach(), *(weight.grad for weight in net.parameters())]


def assert_same_gradients(net):
    forward = SpectralForward(net)
    for count in (300, 1, 131):  # a smaller batch finds the last one's values on its tapes
        found, expected = (outputs_and_gradients(net, one, count) for one in (forward, net))
        for ours, theirs in zip(found, expected, strict=True):
            assert (ours - theirs).norm() < 1e-4 * theirs.norm()


@pytest.mark.parametrize(("model", "sizes"), SHAPES)
def test_outputs_and_gradients_are_those_of_torch(model, sizes):
    assert_same_gradients(build(model, sizes))


def test_several_threads_give_the_same_gradients(monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    assert_same_gradients(build("gated", {}))


@pytest.mark.slow
@pytest.mark.skipif(PACK == 32, reason="the other tests have these packs here")
def test_the_wider_packs_of_avx512_give_the_same_gradients(tmp_path):
    """LLVM splits them over whatever registers there are."""
    script = (
        "from uttt_zero.base import simd; simd.has_feature = lambda name: name == 'avx512f';"
        "from test_spectral import *;"
        "assert_same_gradients(build('gated', {})); print(PACK)"
    )
    variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "PYTHONPATH": str(SUPPORT)}
    command = [sys.executable, "-c", script]
    assert int(subprocess.check_output(command, env=variables, cwd=Path(__file__).parent)) == 32


@pytest.mark.parametrize("sizes", [{}, ODD_SIZES, SAME_SHAPES])
def test_muon_takes_the_same_step_block_by_block(sizes):
    def change(find_shortcuts):
        net = build("gated", sizes)
        outputs_and_gradients(net, net, 200)
        before = [weight.detach().clone() for weight in net.hidden_weights()]
        Muon(net.hidden_weights(), torch.tensor(0.1), 0, shortcuts=find_shortcuts(net)).step()
        return [new - old for new, old in zip(net.hidden_weights(), before, strict=True)]

    for ours, theirs in zip(change(blockwise_by_weight), change(lambda _: {}), strict=True):
        assert (ours - theirs).norm() < 1e-3 * theirs.norm()


def test_a_symmetric_net_needs_under_a_quarter_of_the_products():
    def products(symmetric):
        return Layout(build("gated", {"symmetric": symmetric}).sizes).products

    assert products(False) == 171 * 129 + 6 * 129 * 129 + 129 * 49
    assert products(True) < products(False) / 4


def test_batches_of_a_symmetric_net_go_to_the_spectral_kernel_and_single_trees_do_not():
    assert create_batch_backend(load_net(), "cpu").name == "spectral"
    assert create_batch_backend(load_net(), "cpu", "torch").name == "torch"
    assert create_batch_backend(load_net("net-small"), "cpu").name != "spectral"
    assert create_backend(load_net(), "cpu").name != "spectral"


def test_a_net_that_learned_in_bfloat16_is_symmetric_enough_and_its_batch_never_matters():
    states = running_games(203)[0]
    lane = create_backend(load_net(), "cpu", "spectral").lane(len(states))
    assert check_parity("spectral", lane, load_net(), states, tolerance=1) < 1e-3
    together = lane(codes := encode_all(states))[1].copy()
    assert np.array_equal(together, [lane(code[None])[1][0].copy() for code in codes])
