"""Run a program on this CPU."""

from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from uttt_zero.base.arrays import Array, aligned_zeros
from uttt_zero.base.kernels.intrinsics import has_feature
from uttt_zero.base.kernels.jit import kernel
from uttt_zero.compiler.assembler import Code, padded
from uttt_zero.compiler.graph import TracedNet
from uttt_zero.compiler.program import Program, Sources
from uttt_zero.game.constants import PATTERNS

LANES = 32 if has_feature("avx512f") else 16  # positions in a group
_NEGLIGIBLE = 1e-15  # dead units' weights decay, and their products would be slow denormals
_HERE = Path(__file__).parent
_SOURCES = tuple(
    path.read_bytes()
    for path in (_HERE / "graph.py", _HERE / "assembler.py", *sorted(_HERE.glob("back/*.py")))
)


@intrinsic
def _interpret(_: Any, *arguments: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        from uttt_zero.compiler.back import kernels, llvm

        assert _SOURCES  # naming the sources puts them into this function's cache key
        machine = llvm.LlvmMachine(builder.module, LANES // 2)
        kernels.write_interpreter(machine)
        *arrays, count = (builder.extract_value(values[0], i) for i in range(len(kinds)))
        starts = (
            builder.ptrtoint(context.make_array(kind)(context, builder, array).data, count.type)
            for kind, array in zip(kinds, arrays, strict=False)
        )
        builder.call(machine.functions["run"], [*starts, count])

    kinds = types.StarArgTuple.from_types(arguments)
    return types.void(kinds), generate


@kernel
def interpret(
    code: Array, rows: Array, weights: Array, inputs: Array, outputs: Array, count: int
) -> None:
    """Run code on `count` positions. Inputs and outputs need room for whole groups, and a quad."""
    _interpret(code, rows, weights, inputs, outputs, count)


def working_rows(code: Code) -> Array:
    return aligned_zeros((code.rows * LANES,))


class NativeNet:
    """A traced net with its weights laid out. Any number of threads may run it at once."""

    def __init__(self, net: TracedNet, trained: Collection[str] = (), threads: int = 1) -> None:
        self._net, self._trained, self.sources = net, trained, Sources(net.pool)
        self._program: Program | None = None
        self.threads, self._map = threads, ThreadPoolExecutor(threads).map if threads > 1 else map

    @property
    def program(self) -> Program:
        assert self._program is not None, "no weights were loaded"
        return self._program

    def load(self, weights: Mapping[str, Array], patterns: Array | None = None) -> None:
        """Load new weights, and compute the table's rows for `patterns`, or by default for all."""
        values, symmetric = self.sources.numbers(weights)
        if self._program is None or symmetric != self._program.symmetric:
            self._program = Program(self._net, self.sources, symmetric, LANES, self._trained)
            self.weights = aligned_zeros((self._program.weights.size,))
            self._places = self._program.weights.places()
        matrices = self.weights[self._program.weights.table_size :]
        values.take(self._places, out=matrices, mode="wrap")
        matrices[np.abs(matrices) < _NEGLIGIBLE] = 0
        if code := self.program.forward.table:
            patterns = np.arange(PATTERNS) if patterns is None else patterns
            rows = self.run(code, patterns[:, None], self.program.table_stride)
            self.table_in(self.weights)[patterns] = rows

    def table_in(self, memory: Array) -> Array:
        """Return the part of the weights, or of their gradients, that is the table."""
        return memory[: self.program.weights.table_size].reshape(-1, self.program.table_stride)

    def run(self, code: Code, inputs: Array, width: int) -> Array:
        """Return the outputs [n, width] for inputs [n, any]."""
        outputs = np.empty((padded(len(inputs), LANES), width), np.float32)
        self._in_parts(code, inputs, lambda _, first: outputs[first:])
        return outputs[: len(inputs)]

    def accumulate(self, code: Code, inputs: Array, sums: list[Array]) -> None:
        """Run a gradient's code, with a memory of gradients for each thread to add to."""
        self._in_parts(code, inputs, lambda thread, _: sums[thread])

    def _in_parts(self, code: Code, inputs: Array, outputs: Callable[[int, int], Array]) -> None:
        # The spare lanes get zeros, so that they add nothing to a gradient.
        whole = np.zeros((padded(len(inputs), LANES) + LANES, inputs.shape[1]), np.float32)
        whole[: len(inputs)] = inputs
        share = padded(len(inputs), LANES * self.threads) // self.threads

        def run_part(thread: int) -> None:
            if (count := min(share, len(inputs) - (first := thread * share))) > 0:
                own = whole[first:].ravel(), outputs(thread, first).ravel()
                interpret(code.words, working_rows(code), self.weights, *own, count)

        list(self._map(run_part, range(self.threads)))
