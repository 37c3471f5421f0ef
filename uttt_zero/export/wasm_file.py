"""The file that JavaScript loads: a program's packed data, and the module that runs it."""

import json
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy
import wasmtime
from scipy.special import softmax

from uttt_zero.base.arrays import Array, Prediction
from uttt_zero.compiler.graph_file import playing_graph
from uttt_zero.compiler.wasm_module import WasmModule
from uttt_zero.game.rules import MOVES
from uttt_zero.model.checkpoint import Checkpoint

KIND, VERSION = "wasm", 2


class Precision(NamedTuple):
    weight_bytes: int
    # This bounds the mean, over positions, of the largest difference in a probability. Quantization
    # moves a rare position far more than the rest, so a bound on the maximum would be loose enough
    # to hide a fault.
    tolerance: float


FINE = Precision(2, 0.001)
# For a bot, whose length is limited. Up to this error, rounding was measured to cost about 10 Elo.
COMPACT = Precision(1, 0.05)


def net_bytes(checkpoint: Checkpoint, precision: Precision) -> bytes:
    assert checkpoint.graph
    module = WasmModule(playing_graph(checkpoint.graph), checkpoint.weights, precision.weight_bytes)
    binary = np.frombuffer(wasmtime.wat2wasm(module.text()), np.uint8)
    arrays = {"weights": np.frombuffer(module.packed, np.uint8), "simd": binary}
    header = json.dumps({"kind": KIND, "version": VERSION, "rules": checkpoint.rules})
    return safetensors.numpy.save(arrays, metadata={"uttt_zero": header})


class WasmNet:
    """A runner for an exported file's WebAssembly module, which calls it as JavaScript would."""

    def __init__(self, content: bytes) -> None:
        parts = {name: part.tobytes() for name, part in safetensors.numpy.load(content).items()}
        # By default wasmtime reserves over 4 GB of addresses, which `ulimit -v` may forbid.
        config = wasmtime.Config()
        config.memory_reservation = config.memory_reservation_for_growth = 0
        config.memory_guard_size, config.parallel_compilation = 2**16, False
        try:
            self._store = wasmtime.Store(wasmtime.Engine(config))
            module = wasmtime.Module(self._store.engine, parts["simd"])
            instance: Any = wasmtime.Instance(self._store, module, [])
        except wasmtime.WasmtimeError as error:
            cause = " ".join(str(error).split())
            raise OSError(f"the net's WebAssembly cannot be checked here: {cause}") from None
        self._exports = instance.exports(self._store)
        self._write("packed", parts["weights"])
        self._exports["unpack"](self._store, self._constant("packed"))

    def predict(self, codes: Array) -> Prediction:
        capacity, rows = self._constant("capacity"), []
        for chunk in np.split(codes, range(capacity, len(codes), capacity)):
            self._write("positions", chunk.astype("<i4").tobytes())
            self._exports["predict"](self._store, len(chunk))
            rows.append([self._read("logits", len(chunk), MOVES), self._read("wdl", len(chunk), 3)])
        outputs: Array = np.block(rows)
        return Prediction(outputs[:, :MOVES], softmax(outputs[:, MOVES:], axis=1))

    def _constant(self, name: str) -> int:
        return self._exports[name].value(self._store)

    def _write(self, name: str, content: bytes) -> None:
        self._exports["memory"].write(self._store, content, self._constant(name))

    def _read(self, name: str, rows: int, columns: int) -> Array:
        start = self._constant(name)
        content = self._exports["memory"].read(self._store, start, start + 4 * rows * columns)
        return np.frombuffer(content, "<f4").reshape(rows, columns)
