"""Run a program on this CPU."""

from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from uttt_zero.base.arrays import Array, aligned_zeros
from uttt_zero.base.kernels.intrinsics import get, has_feature, put
from uttt_zero.base.kernels.jit import inline, kernel
from uttt_zero.compiler.assembler import NO_PAIR, ROUNDED_KERNEL_OF, Code, padded
from uttt_zero.compiler.graph import TracedNet
from uttt_zero.compiler.program import Program, Sources
from uttt_zero.game.constants import PATTERNS

LANES = 32 if has_feature("avx512f") else 16  # positions in a group
# AMD's processors, which alone have SSE4a, multiply bfloat16 at twice the rate of float32.
CAN_ROUND = LANES == 32 and has_feature("avx512bf16") and has_feature("sse4a")
_LACKING = () if CAN_ROUND else tuple(map(int, ROUNDED_KERNEL_OF.values()))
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
        kernels.write_interpreter(machine, [k for k in kernels.KERNELS if k not in _LACKING])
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


@kernel
def _lay_out(values: Array, places: Array, matrices: Array) -> None:
    """Write each word of the matrices, which are uint32, as `Memory.places` describes it."""
    for word in range(len(matrices)):
        bits, second = _bits_at(values, get(places, 2 * word)), get(places, 2 * word + 1)
        if second != NO_PAIR:
            bits = _bfloat16(bits) | _bfloat16(_bits_at(values, second)) << 16
        put(matrices, word, bits)


@kernel
def _round_rows(rows: Array, patterns: Array, table: Array) -> None:
    """Write the patterns' rows, as uint32, into a table of uint16."""
    for i, pattern in enumerate(patterns):
        source, target = rows[i], table[pattern]
        for column in range(len(target)):
            target[column] = _bfloat16(source[column])


@inline
def _bits_at(values: Array, place: int) -> int:
    return int(np.float32(0 if abs(values[place]) < _NEGLIGIBLE else values[place]).view(np.uint32))


@inline
def _bfloat16(bits: int) -> int:
    return (bits + 2**15) >> 16


def working_rows(code: Code) -> Array:
    return aligned_zeros((code.rows * LANES,))


class NativeNet:
    """A traced net with its weights laid out. Any number of threads may run it at once."""

    def __init__(
        self, net: TracedNet, trained: Collection[str] = (), threads: int = 1, rounds: bool = False
    ) -> None:
        self.rounds = rounds and CAN_ROUND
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
            self._program = Program(
                self._net, self.sources, symmetric, LANES, self._trained, self.rounds
            )
            self.weights = aligned_zeros((self._program.weights.size,))
            self._places = self._program.weights.places()
            self._sums: list[Array] = []  # each thread's memory of gradients
        matrices = self.weights[self._program.weights.table_size :]
        _lay_out(values, self._places, matrices.view(np.uint32))
        if code := self.program.forward.table:
            patterns = np.arange(PATTERNS) if patterns is None else patterns
            rows = self.run(code, patterns[:, None], self.program.table_stride)
            if self.program.rounds_table:
                table = self._table_in(self.weights.view(np.uint16))
                _round_rows(rows.view(np.uint32), patterns, table)
            else:
                self._table_in(self.weights)[patterns] = rows

    def run(self, code: Code, inputs: Array, width: int) -> Array:
        """Return the outputs [n, width] for inputs [n, any]."""
        outputs = np.empty((padded(len(inputs), LANES), width), np.float32)
        self._in_parts(code, _with_room([inputs]), len(inputs), lambda _, first: outputs[first:])
        return outputs[: len(inputs)]

    def gradients(self, inputs: Sequence[Array], patterns: Array) -> dict[str, Array]:
        """Return each weight's gradient. `inputs` end with the gradients of the outputs."""
        program, d_values = self.program, np.zeros(self.sources.size, np.float32)
        if not self._sums:
            self._sums = [aligned_zeros((program.gradients.size,)) for _ in range(self.threads)]
            self._gradient_places = program.gradients.places()
        self._in_parts(program.backward.main, _with_room(inputs), len(inputs[0]), self._own_sums)
        if code := program.backward.table:
            rows = _room(len(patterns), 1 + program.table_columns)
            for sums in self._sums:
                _take_rows(self._table_in(sums), patterns, rows)
            self._in_parts(code, rows, len(patterns), self._own_sums)
        for sums in self._sums:
            _take_words(sums[program.gradients.table_size :], self._gradient_places, d_values)
        return self.sources.gradients(d_values)

    def _own_sums(self, thread: int, first: int) -> Array:
        return self._sums[thread]

    def _table_in(self, memory: Array) -> Array:
        """Return the part of the weights, or of their gradients, that is the table."""
        return memory[: self.program.weights.table_size].reshape(-1, self.program.table_stride)

    def _in_parts(
        self, code: Code, inputs: Array, count: int, outputs: Callable[[int, int], Array]
    ) -> None:
        share = padded(count, LANES * self.threads) // self.threads

        def run_part(thread: int) -> None:
            if (own_count := min(share, count - (first := thread * share))) > 0:
                own = inputs[first:].ravel(), outputs(thread, first).ravel()
                interpret(code.words, working_rows(code), self.weights, *own, own_count)

        list(self._map(run_part, range(self.threads)))


def _room(count: int, width: int) -> Array:
    """Return memory for inputs. The spare lanes have zeros, so they add nothing to a gradient."""
    return np.zeros((padded(count, LANES) + LANES, width), np.float32)


def _with_room(columns: Sequence[Array]) -> Array:
    inputs = _room(len(columns[0]), sum(one.shape[1] for one in columns))
    np.concatenate(columns, axis=1, out=inputs[: len(columns[0])])
    return inputs


@kernel
def _take_rows(table: Array, patterns: Array, rows: Array) -> None:
    """Move the patterns' gradients from the table to the inputs of its own gradient's code."""
    for i, pattern in enumerate(patterns):
        rows[i, 0], source, target = pattern, table[pattern], rows[i, 1:]
        for column in range(len(target)):
            target[column] += source[column]
            source[column] = 0


@kernel
def _take_words(matrices: Array, places: Array, values: Array) -> None:
    for word in range(len(matrices)):
        values[places[word, 0]] += matrices[word]
        matrices[word] = 0
