"""The WebAssembly that an export writes, run by wasmtime and held to torch."""

import json
from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy
from helpers import untrained

from uttt_zero import RunError, export_net
from uttt_zero.base.files import shipped_nets
from uttt_zero.base.kernels.jit import helper
from uttt_zero.export import checked, engine_wasm, web_runtime
from uttt_zero.export.wasm_file import COMPACT, FINE, WasmNet, net_bytes
from uttt_zero.game.encoding import encode_all
from uttt_zero.game.random_play import running_games
from uttt_zero.inference.loading import reference_of
from uttt_zero.inference.parity import check_parity
from uttt_zero.model.checkpoint import Checkpoint

STATES = running_games(500).states
CODES = encode_all(STATES)
# With 8 bits, a quarter above what was measured.
SHIPPED = {"net": 0.033, "net-codingame": 0.035, "net-quick": 0.025, "net-small": 0.021}


@pytest.mark.parametrize(("name", "tolerance"), SHIPPED.items())
def test_quantization_hardly_moves_a_shipped_net(name, tolerance):
    net = Checkpoint.load(shipped_nets()[name])
    for precision, most in ((COMPACT, tolerance), (FINE, tolerance / 200)):
        module = WasmNet(net_bytes(net, precision))
        check_parity(name, module.predict, reference_of(net).predict, STATES, most, on_average=True)


def test_a_positions_answer_does_not_depend_on_its_batch():
    module = WasmNet(net_bytes(untrained("symmetric"), FINE))
    alone = np.vstack([module.predict(code[None])[0] for code in CODES[:40]])
    assert np.array_equal(alone, module.predict(CODES)[0][:40])


def test_weights_that_should_be_shared_and_are_not_are_each_kept(tmp_path):
    shared = Checkpoint.load(shipped_nets()["net-quick"])
    bias = shared.weights["head.bias"] + 2 * (np.arange(len(shared.weights["head.bias"])) == 1)
    parted = replace(shared, weights=shared.weights | {"head.bias": bias.astype(np.float32)})
    sizes = [len(checked.checked_wasm(net, FINE, tmp_path / "net")[0]) for net in (shared, parted)]
    assert sizes[1] - sizes[0] > 48 * 129  # the head's matrix, whole


@pytest.fixture
def damaging(monkeypatch):
    """Exports lose some of their weights."""

    def damaged(checkpoint, precision):
        parts = safetensors.numpy.load(net_bytes(checkpoint, precision))
        parts["weights"] = parts["weights"].copy()
        parts["weights"][-20_000:-8_000:5] = 0
        return safetensors.numpy.save(parts)

    monkeypatch.setattr(checked, "net_bytes", damaged)


@pytest.mark.parametrize("to", ["js", "codingame"])
def test_a_module_that_differs_from_torch_is_not_written(damaging, tmp_path, to):
    with pytest.raises(RunError, match=f"differs from the net.*cannot go to={to}"):
        export_net("net-small", to=to, out=tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_a_site_then_says_so_and_keeps_the_floats(damaging, tmp_path):
    with pytest.warns(UserWarning, match="differs from the net.*will load ONNX Runtime"):
        report = export_net("net-small", to="web", out=tmp_path, cdn=True)
    assert (report["rounded"], report["difference"] < 1e-4) == (False, True)
    assert json.loads((tmp_path / "site.json").read_text())["script"].startswith(web_runtime.CDN)
    assert [path.name for path in tmp_path.glob("net.???*") if path.suffix != ".json"] == [
        "net.onnx"
    ]


def test_an_engine_that_calls_the_c_library_is_refused():
    calls = {"bent": (helper(lambda x: int(np.tanh(x) * 9)), float)}
    with pytest.raises(RunError, match=r"calls the C function .*tanh"):
        engine_wasm._object_file(calls)
