import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from helpers import HALF_GPUS, SUPPORT, untrained
from numba.core.codegen import get_host_cpu_features

from uttt_zero import InputError, RunError, load_net
from uttt_zero.base.files import shipped
from uttt_zero.base.simd_bytes import instruction_set
from uttt_zero.game.encoding import encode_all
from uttt_zero.game.random_play import running_games
from uttt_zero.inference.cache import CachedLane
from uttt_zero.inference.devices import create_backend
from uttt_zero.inference.parity import ROUNDED_MEAN_TOLERANCE, check_parity
from uttt_zero.model.checkpoint import Checkpoint

MODELS = sorted(path.stem for path in (shipped("configs") / "model").glob("*.yaml"))
needs_int8 = pytest.mark.skipif(instruction_set() is None, reason="no x86 CPU with AVX2")
KERNELS = ["spectral", "fused", pytest.param("int8", marks=needs_int8)]
FLOAT32 = 1e-5  # of the largest output; 3.3e-6 was measured
# Those with 8 bits are a quarter above what was measured.
ROUNDED = {"tiny": 0.029, "small": 0.022, "symmetric": 0.044, "medium": 0.069, "wide": 0.068}
ROUNDED |= {"gated": 0.075, "large": 0.1}
SHIPPED_ROUNDED = {"net": 0.034, "net-codingame": 0.034, "net-quick": 0.017, "net-small": 0.014}


@pytest.fixture(scope="module")
def codes():
    return encode_all(running_games(203)[0])


def lively_net(model, seed=0):
    """A fresh net's outputs are all nearly zero, which would agree with anything."""
    net = untrained(model, seed).build()
    with torch.no_grad():
        for name, weight in net.named_parameters():
            # A gated block squares its input, so larger weights there would give huge logits.
            is_gated = getattr(net, "gated", False) and name.startswith("blocks")
            weight *= 2 if weight.ndim > 1 and not is_gated else 1
    return net


def truth(net, codes):
    """The logits of boards that may not be played in, which a back end may skip, are NaN."""
    skipped = (codes[:, 9:] != 9) & (codes[:, 9:] != np.arange(81) // 9)
    skipped |= np.repeat(codes[:, :9] >= 3**9, 9, axis=1)
    with torch.no_grad():
        logits, wdl = net(torch.tensor(codes).long())
    return np.where(skipped, np.nan, logits.numpy()), wdl.softmax(1).numpy()


def assert_close(found, expected, tolerance):
    for ours, theirs in zip(found, expected, strict=True):
        assert ours.dtype == np.float32
        matters = ~np.isnan(theirs)
        atol = tolerance * np.nanmax(np.abs(theirs))
        np.testing.assert_allclose(ours[matters], theirs[matters], atol=atol)


def check_backend(model, device, name, codes, tolerance):
    first, second = lively_net(model), lively_net(model, seed=1)
    backend = create_backend(first, device, name)
    lane, other_lane = backend.lane(len(codes)), backend.lane(len(codes))
    for count in (len(codes), 1, 17):
        lane.submit(codes[:count])
        other_lane.submit(codes[-count:])
        assert_close(lane.result(), truth(first, codes[:count]), tolerance)
        assert_close(other_lane.result(), truth(first, codes[-count:]), tolerance)
    before = truth(first, codes)
    backend.load(second)
    assert_close(lane(codes), truth(second, codes), tolerance)
    assert np.nanmax(np.abs(lane(codes)[0] - before[0])) > 0.3
    assert_close(truth(first, codes), before, 0)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.slow
def test_torch_on_the_cpu_agrees_with_the_net_at_any_batch_size(model, codes):
    check_backend(model, "cpu", "torch", codes, FLOAT32)


@pytest.mark.parametrize("backend", KERNELS)
@pytest.mark.parametrize("model", sorted({*MODELS} - {"conv"}))
def test_kernels_agree_with_the_net_at_any_batch_size(model, backend, codes):
    check_backend(model, "cpu", backend, codes, ROUNDED[model] if backend == "int8" else FLOAT32)


@needs_int8
@pytest.mark.parametrize(("name", "tolerance"), SHIPPED_ROUNDED.items())
def test_rounding_moves_a_shipped_net_less_than_a_scale_that_is_a_tenth_out(name, tolerance):
    net, states = load_net(name), running_games(4096).states
    lane = (backend := create_backend(net, "cpu", "int8")).lane(len(states))
    assert tolerance <= ROUNDED_MEAN_TOLERANCE
    check_parity(name, lane, net, states, tolerance, on_average=True)
    backend.weights.head.steps[:] *= 1.1
    with pytest.raises(RunError, match="differs from torch"):
        check_parity(name, lane, net, states, tolerance, on_average=True)


@needs_int8
def test_rounding_never_depends_on_the_batch(codes):
    lane = create_backend(load_net(), "cpu", "int8").lane(len(codes))
    together = lane(codes)[1].copy()
    assert np.array_equal(together, [lane(code[None])[1][0].copy() for code in codes])


@needs_int8
@pytest.mark.parametrize("missing", [("avx512",), ("avx512", "avxvnni")])
@pytest.mark.slow
def test_older_cpus_sum_bytes_as_numpy_does(missing):
    features = [
        f"-{one[1:]}" if one[1:].startswith((*missing, "avx10", "amx")) else one
        for one in get_host_cpu_features().split(",")
    ]
    script = SUPPORT / "byte_products.py"
    variables = os.environ | {"NUMBA_CPU_FEATURES": ",".join(features)}
    used = subprocess.check_output([sys.executable, script], env=variables, text=True).strip()
    assert used == ("avxvnni" if "+avxvnni" in features else "avx2")


@pytest.mark.parametrize("device", HALF_GPUS[1:])
@pytest.mark.parametrize("model", MODELS)
@pytest.mark.slow
def test_gpu_back_ends_agree_with_the_net_at_any_batch_size(model, device, codes):
    check_backend(model, device, "auto", codes[::5].copy(), 2e-2)


def test_a_cached_lane_asks_only_for_what_it_has_not_seen(codes):
    net, asked = lively_net("tiny"), []
    inner = create_backend(net, "cpu", "fused").lane(len(codes))
    lane = CachedLane(lambda batch: (asked.append(len(batch)), inner(batch))[1], len(codes))
    for batch in (codes, codes[::-1].copy()):
        assert_close(lane(batch), truth(net, batch), FLOAT32)
    lane.forget()
    lane(codes)
    assert (codes[:, 9] == 9).sum() > 10
    assert asked[0] == asked[-1] == len(codes)
    assert sum(asked[1:-1]) <= 3  # two may want the same entry


def test_the_cache_tells_apart_positions_that_differ_only_in_the_forced_board():
    net = load_net("net-small")
    lane = CachedLane(create_backend(net, "cpu", "fused").lane(1), 1)
    for forced in range(10):
        code = np.array([[1, 2, 0, 0, 0, 0, 0, 0, 0, forced]], np.int16)
        assert_close(lane(code), truth(net, code), FLOAT32)


@pytest.mark.parametrize("gated", [False, True])
@pytest.mark.parametrize("backend", KERNELS)
def test_kernels_take_sizes_that_fill_no_vector(backend, gated, codes):
    model = untrained().model | {"width": 70, "features": 5, "encoder_depth": 3, "gated": gated}
    net = Checkpoint.untrained(model, "standard", 0).build()
    lane = create_backend(net, "cpu", backend).lane(len(codes))
    assert_close(lane(codes), truth(net, codes), 0.007 if backend == "int8" else FLOAT32)


@pytest.mark.parametrize("backend", ["spectral", "fused", "int8"])
def test_kernels_refuse_a_conv_net(backend):
    with pytest.raises(InputError, match=f"backend={backend}"):
        create_backend(untrained("conv").build(), "cpu", backend)


def test_without_avx2_the_floats_are_used_and_bytes_are_refused(monkeypatch):
    monkeypatch.setattr("uttt_zero.inference.cpu.int8.instruction_set", lambda: None)
    assert create_backend(untrained().build(), "cpu").name == "fused"
    with pytest.raises(InputError, match="AVX2"):
        create_backend(untrained().build(), "cpu", "int8")


@pytest.mark.parametrize("model", ["small", "gated"])
def test_the_pattern_net_trains_on_what_it_plays_with(model, codes):
    net = lively_net(model)
    assert_close(truth(net.train(), codes), truth(net.for_inference(), codes), 1e-5)


@pytest.mark.parametrize("model", ["tiny", "conv"])
def test_a_checkpoint_comes_back_whole(model, tmp_path, codes):
    saved = untrained(model, rules="codingame")
    saved.save(tmp_path / "champion.safetensors")
    loaded = Checkpoint.load(tmp_path / "champion.safetensors")
    assert (loaded.model, loaded.rules, loaded.origin) == (saved.model, "codingame", {"step": 0})
    assert_close(truth(load_net(tmp_path), codes), truth(saved.build(), codes), 0)
    assert [path.name for path in tmp_path.iterdir()] == ["champion.safetensors"]
