from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import HALF_GPUS, untrained

from uttt_zero import InputError, Net, load_net
from uttt_zero.base.files import shipped, shipped_nets
from uttt_zero.base.own.code import admit
from uttt_zero.compiler.native import CAN_ROUND
from uttt_zero.game.encoding import encode_all
from uttt_zero.game.random_play import running_games
from uttt_zero.inference.cache import CachedChannel
from uttt_zero.inference.loading import create_backend, reference_of, with_graph
from uttt_zero.inference.parity import TOLERANCE, check_parity, differences
from uttt_zero.model.checkpoint import Checkpoint

MODELS = sorted(path.stem for path in (shipped("configs") / "model").glob("*.yaml"))
FLOAT32 = 1e-5  # of the largest output; 3.3e-6 was measured


@pytest.fixture(scope="module")
def codes():
    return encode_all(running_games(203)[0])


def lively_net(model, seed=0):
    """A fresh net's outputs are all nearly zero, which would agree with anything."""
    net = untrained(model, seed)
    for name, weight in net.weights.items():
        # A gated block squares its input, and links multiply it by the encoder's output. Larger
        # weights there would give huge logits.
        is_gated = net.model.get("gated") and name.startswith("blocks")
        is_linked = net.model.get("links") and name.startswith(("links", "encoder"))
        weight *= 2 if weight.ndim > 1 and not (is_gated or is_linked) else 1
        if name.endswith(("running_mean", "running_var")):
            weight += np.random.default_rng(seed).uniform(-0.2, 0.2, weight.shape)
    return net


def truth(net, codes):
    """The logits of boards that may not be played in, which the cache skips, are NaN."""
    skipped = (codes[:, 9:] != 9) & (codes[:, 9:] != np.arange(81) // 9)
    skipped |= np.repeat(codes[:, :9] >= 3**9, 9, axis=1)
    net = net.build() if isinstance(net, Checkpoint) else net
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
    channel, other_channel = backend.channel(len(codes)), backend.channel(len(codes))
    for count in (len(codes), 1, 17):
        channel.submit(codes[:count])
        other_channel.submit(codes[-count:])
        assert_close(channel.result(), truth(first, codes[:count]), tolerance)
        assert_close(other_channel.result(), truth(first, codes[-count:]), tolerance)
    before = truth(first, codes)
    backend.load(second)
    assert_close(channel(codes), truth(second, codes), tolerance)
    assert np.nanmax(np.abs(channel(codes)[0] - before[0])) > 0.3
    assert_close(truth(first, codes), before, 0)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.slow
def test_torch_on_the_cpu_agrees_with_the_net_at_any_batch_size(model, codes):
    check_backend(model, "cpu", "torch", codes, FLOAT32)


@pytest.mark.parametrize("model", MODELS)
def test_a_program_agrees_with_the_net_at_any_batch_size(model, codes):
    check_backend(model, "cpu", "compiled", codes, FLOAT32)


@pytest.mark.parametrize("name", shipped_nets())
def test_a_shipped_net_runs_compiled_in_its_fourier_basis_and_its_batch_never_matters(name, codes):
    net, states = Checkpoint.load(shipped_nets()[name]), running_games(203).states
    channel = (backend := create_backend(net, "cpu")).channel(len(states))
    assert all(backend.native.program.symmetric)
    tolerance = TOLERANCE["compiled" if name.endswith("-1") else "cpu"]  # theirs have drifted
    check_parity(name, channel, reference_of(net).predict, states, tolerance)
    together = channel(codes)[1].copy()
    assert np.array_equal(together, [channel(code[None])[1][0].copy() for code in codes])


def test_a_channel_follows_new_weights_that_are_no_longer_shared(codes):
    channel = (backend := create_backend(net := lively_net("gated"), "cpu")).channel(len(codes))
    bias = net.weights["stem.bias"] + (np.arange(128) == 1).astype(np.float32)
    backend.load(parted := replace(net, weights=net.weights | {"stem.bias": bias}))
    assert_close(channel(codes), truth(parted, codes), FLOAT32)


def test_the_compiled_back_end_is_refused_on_a_gpu():
    with pytest.raises(InputError, match="backend=compiled runs only on the CPU"):
        create_backend(untrained(), "cuda", "compiled")


@pytest.mark.parametrize("device", HALF_GPUS[1:])
@pytest.mark.parametrize("model", MODELS)
@pytest.mark.slow
def test_gpu_back_ends_agree_with_the_net_at_any_batch_size(model, device, codes):
    check_backend(model, device, "auto", codes[::5].copy(), 2e-2)


def test_a_cached_channel_asks_only_for_what_it_has_not_seen(codes):
    net, asked = lively_net("tiny"), []
    inner = create_backend(net, "cpu").channel(len(codes))
    channel = CachedChannel(lambda batch: (asked.append(len(batch)), inner(batch))[1], len(codes))
    for batch in (codes, codes[::-1].copy()):
        assert_close(channel(batch), truth(net, batch), FLOAT32)
    channel.forget()
    channel(codes)
    assert (codes[:, 9] == 9).sum() > 10
    assert asked[0] == asked[-1] == len(codes)
    assert sum(asked[1:-1]) <= 3  # two may want the same entry


def test_the_cache_tells_apart_positions_that_differ_only_in_the_forced_board():
    net = Checkpoint.load(shipped_nets()["net-small"])
    channel = CachedChannel(create_backend(net, "cpu").channel(1), 1)
    for forced in range(10):
        code = np.array([[1, 2, 0, 0, 0, 0, 0, 0, 0, forced]], np.int16)
        assert_close(channel(code), truth(net, code), FLOAT32)


@pytest.mark.parametrize("model", ["small", "gated"])
def test_the_pattern_net_trains_on_what_it_plays_with(model, codes):
    net = lively_net(model).build()
    assert_close(truth(net.train(), codes), truth(net.for_inference(), codes), 1e-5)


@pytest.mark.parametrize("model", ["tiny", "conv"])
def test_a_checkpoint_comes_back_whole(model, tmp_path, codes):
    saved = untrained(model, rules="codingame")
    saved.save(tmp_path / "champion.safetensors")
    loaded = Checkpoint.load(tmp_path / "champion.safetensors")
    assert (loaded.model, loaded.rules, loaded.origin) == (saved.model, "codingame", {"step": 0})
    assert_close(truth(load_net(tmp_path), codes), truth(saved.build(), codes), 0)
    assert [path.name for path in tmp_path.iterdir()] == ["champion.safetensors"]


class Difference(Net):
    """Its value is the difference of two large numbers, which bfloat16 would round alike."""

    def __init__(self, offset):
        super().__init__()
        self.offset, self.layer = offset, torch.nn.Linear(20, 84, bias=False)
        self.layer.weight.data = torch.eye(84, 10).flip(0).repeat(1, 2)
        self.layer.weight.data[:, 10:] *= -1
        self.layer.weight.data /= 1024  # as small as an untrained net's

    def forward(self, position):
        large = torch.cat([position % 3, position % 2], 1).float() + self.offset
        return self.layer(large).split([81, 3], 1)


@pytest.mark.skipif(not CAN_ROUND, reason="this CPU has no fast bfloat16")
@pytest.mark.parametrize(("name", "most"), [("net", 6.3e-3), ("net-small", 5e-3)])
def test_a_search_gets_nearly_the_same_answers_in_bfloat16_in_any_batch(name, most):
    net, states = Checkpoint.load(shipped_nets()[name]), running_games(300).states
    rounded = create_backend(net, "cpu", prefers_speed=True).channel(300)
    assert 1e-4 < differences("", rounded, reference_of(net).predict, states).mean() < most
    alone = rounded(encode_all(states[77:78])).logits.copy()
    assert np.array_equal(alone[0], rounded(encode_all(states)).logits[77])


class Indexed(Net):
    """Its table holds a part of an index, and its embedding starts too small to be noticed."""

    def __init__(self):
        super().__init__()
        self.embedding, self.bias = (
            torch.nn.Embedding(2000, 84),
            torch.nn.Parameter(torch.randn(84)),
        )
        self.embedding.weight.data *= 1e-6

    def forward(self, position):
        indices = position[:, :9] % 1000 + 1000 * (position[:, 9:] == torch.arange(9))
        return (self.embedding(indices).sum(1) + self.bias).split([81, 3], 1)


def test_an_index_is_never_rounded(codes):
    admit({"model": (model := {"_target_": f"{__name__}.Indexed"})})
    net = with_graph(Checkpoint.of(Indexed(), model, "standard"))
    backend = create_backend(net, "cpu", prefers_speed=True)
    net.weights["embedding.weight"] *= 1e6
    backend.load(net)
    assert_close(backend.channel(len(codes))(codes), truth(net, codes), 1e-4)


@pytest.mark.parametrize("offset", [0, 4096])
def test_a_net_that_needs_float32_keeps_it(offset):
    model = {"_target_": f"{__name__}.Difference", "offset": offset}
    admit({"model": model})
    net = with_graph(Checkpoint.of(Difference(offset), model, "standard"))
    assert create_backend(net, "cpu", prefers_speed=True).native.rounds == (
        CAN_ROUND and not offset
    )
