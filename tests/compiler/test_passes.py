"""The passes, on the pattern net: they keep its meaning, and they save what they should."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import SUPPORT, untrained
from nets import assert_same_on_the_cpu, outputs_and_gradients

from uttt_zero import PatternNet, layers
from uttt_zero.compiler.basis import basis_of
from uttt_zero.compiler.graph import Kind
from uttt_zero.compiler.graph_file import read_graph
from uttt_zero.compiler.native import LANES
from uttt_zero.compiler.program import Program, Sources
from uttt_zero.export.wasm_file import FINE, net_bytes
from uttt_zero.training.learner.muon import Muon, spectra_by_weight

ODD_SIZES = {"width": 37, "features": 5, "encoder_width": 7, "board_terms": 0, "blocks": 3}
SAME_SHAPES = {"width": 100, "features": 9, "destination_terms": 2}  # in the stem and the blocks
LINKED = {"width": 47, "links": 2}
ONE_UNIT = {"width": 1, "features": 1, "encoder_width": 1}


def build(model="gated", **sizes):
    torch.manual_seed(0)
    return PatternNet(
        **{k: v for k, v in untrained(model).model.items() if k != "architecture"} | sizes
    )


@pytest.mark.parametrize(
    "sizes",
    [{}, ODD_SIZES, SAME_SHAPES, ONE_UNIT, LINKED, {"symmetric": False}, {"gated": False}],
    ids=str,
)
def test_all_81_logits_and_their_gradients_are_those_of_torch(sizes):
    assert_same_on_the_cpu(build(**sizes), counts=(300, 1, 131))


def test_several_threads_give_the_same_gradients(monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    assert_same_on_the_cpu(build(), counts=(300, 1, 33))


def test_a_layer_whose_weights_part_runs_as_an_ordinary_one_from_then_on():
    compiled = assert_same_on_the_cpu(net := build())
    assert all(compiled.native.program.symmetric)
    net.stem.weight.data[0, 0] += 0.01
    found, expected = (outputs_and_gradients(net, one, 50) for one in (compiled, net))
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)
    assert compiled.native.program.symmetric.count(False) == 1


def test_frozen_weights_get_no_gradient():
    net = build("tiny")
    net.encoder.requires_grad_(False)
    assert_same_on_the_cpu(net)
    assert [w.grad is None for w in net.parameters()] == [
        not w.requires_grad for w in net.parameters()
    ]


def program_of(checkpoint, symmetric=True):
    sources = Sources((net := read_graph(checkpoint.graph)).pool)
    return Program(net, sources, (symmetric,) * len(sources.layers), lanes=16)


def test_the_encoder_costs_nothing_and_symmetry_saves_three_quarters_of_the_rest():
    trunk = 171 * 128 + 6 * 129 * 128 + 129 * 48
    others = 9 * 16 + 10 + 2 * (128 + 2 * 128) + 81 * 6  # the forced board, the gates, the policy
    assert program_of(untrained("gated"), symmetric=False).products == pytest.approx(
        trunk + others, abs=20
    )
    assert program_of(untrained("gated")).products < trunk / 4
    assert program_of(untrained("gated")).table_columns == 16 + 4 * 9


def test_rows_are_used_again_so_that_they_stay_in_the_cache():
    net = untrained("wide")
    assert program_of(net).forward.main.rows < read_graph(net.graph).graph.values / 10


def test_a_resnet_skips_its_padding_and_its_webassembly_is_mostly_weights():
    net, meetings = untrained("conv"), 25**2  # of a cell and a tap, within the grid
    assert program_of(net).products == pytest.approx(meetings * 32 * (6 + 6 * 32), rel=0.03)
    assert Kind.PADDED_LINEAR in program_of(net).forward.main.kinds
    assert len(net_bytes(net, FINE)) < 2 * FINE.weight_bytes * read_graph(net.graph).pool.size


@pytest.mark.parametrize("sizes", [{}, ODD_SIZES, SAME_SHAPES], ids=str)
def test_muon_takes_the_same_step_block_by_block(sizes):
    def change(find_spectra):
        net = build(**sizes)
        outputs_and_gradients(net, net, 200)
        before = [weight.detach().clone() for weight in net.hidden_weights()]
        Muon(net.hidden_weights(), torch.tensor(0.1), 0, spectra=find_spectra(net)).step()
        return [new - old for new, old in zip(net.hidden_weights(), before, strict=True)]

    for ours, theirs in zip(change(spectra_by_weight), change(lambda _: {}), strict=True):
        assert (ours - theirs).norm() < 1e-3 * theirs.norm()


def test_an_array_that_is_no_layout_is_refused():
    with pytest.raises(ValueError, match="a layout should be made with"):
        layers.linear(np.zeros((8, 4), int), layers.GRID)


def test_a_layout_with_any_one_wrong_entry_is_refused():
    for place in np.ndindex((layout := layers.hidden(20)).shape):
        for wrong in (-5, (layout[place] + 1) % 20, 99):
            (damaged := layout.copy())[place] = wrong
            with pytest.raises(ValueError, match="a layout should be made with"):
                basis_of(damaged)


@pytest.mark.slow
def test_the_other_width_of_vector_gives_the_same_gradients():
    """It is that of AVX-512, unless this CPU has it. LLVM fits either to the registers here."""
    script = (
        "from uttt_zero.base.kernels import intrinsics;"
        f"intrinsics.has_feature = lambda name: name == 'avx512f' and {LANES == 16};"
        "from test_passes import *; from uttt_zero.compiler.native import LANES;"
        "assert_same_on_the_cpu(build(), counts=(100, 1)); print(LANES)"
    )
    variables = os.environ | {"PYTHONPATH": str(SUPPORT)}
    command = [sys.executable, "-c", script]
    assert (
        int(subprocess.check_output(command, env=variables, cwd=Path(__file__).parent))
        == 48 - LANES
    )
