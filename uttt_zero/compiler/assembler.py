"""Lay graphs out as arrays of integers, which the kernels interpret.

Each value gets a *row* of working memory, with a lane for each of a group of positions. An
instruction is a `Header`, and then the address of each operand's row. Addresses count bytes.
"""

import math
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from uttt_zero.base.arrays import Array
from uttt_zero.compiler.graph import FIRST_INPUT, NO_MATRIX, ZERO, Graph, Kind, Operation
from uttt_zero.game.constants import PATTERNS

WORD = 4  # bytes of an integer or a float
QUAD = 4  # floats that move together between a position's own memory and the lanes
CACHE_LINE = 16  # floats
NO_PAIR = -2
_LEAST_PADDING = 0.05  # the share of ZERO operands from which it pays to test each one
_LEAST_ROUNDED = 8  # rows and columns of a matrix, from which rounding saves time
_LOOKUPS = (Kind.READ, Kind.LOOKUP, Kind.TABLE_LOOKUP)
_SCATTERS = (Kind.SCATTER, Kind.TABLE_SCATTER)
_KERNEL_OF = {Kind.TABLE_LOOKUP: Kind.LOOKUP, Kind.TABLE_SCATTER: Kind.SCATTER}
ROUNDED_KERNEL_OF = {
    Kind.LINEAR: Kind.ROUNDED_LINEAR,
    Kind.OUTER: Kind.ROUNDED_OUTER,
    Kind.TABLE_LOOKUP: Kind.ROUNDED_LOOKUP,
}

Word = TypeVar("Word")


class Header(NamedTuple, Generic[Word]):
    kind: Word
    items: Word
    arity: Word
    width: Word  # the number of an item's results, or of its last operands if those are gradients
    results: Word
    matrix: Word  # the matrix's address among the weights, or among their gradients
    stride: Word  # from one row of the matrix to the next
    last_row: Word


class Code(NamedTuple):
    words: Array  # int32: the strides of a position's inputs and outputs, then the instructions
    rows: int
    kinds: set[Kind]  # the kernels that it needs


def padded(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


class Memory:
    """An array of floats that starts with the folded table, and goes on with matrices."""

    def __init__(self, table_size: int) -> None:
        self.table_size = self.size = table_size
        # Each matrix is listed with its start, and the kind of operation that reads it.
        self.matrices: list[tuple[int, Array, Kind]] = []
        self._starts: dict[object, int] = {}

    def address(self, matrix: Array, kind: Kind) -> int:
        """Return where a matrix lies. With a third axis, each word holds a pair of bfloat16."""
        if (key := (matrix.shape, matrix.tobytes())) not in self._starts:
            self._starts[key] = self.size
            self.matrices.append((self.size, matrix, kind))
            words = math.prod(matrix.shape[:2]) + QUAD  # a quad may run over its end
            self.size += padded(words, CACHE_LINE)
        return WORD * self._starts[key]

    def places(self) -> Array:
        """Return the pool indices [word, 2] after the table. Padding has -1, the last index.

        The second is NO_PAIR where a word is one float.
        """
        places = np.tile(np.array([-1, NO_PAIR], np.int32), (self.size, 1))
        for start, matrix, _ in self.matrices:
            words = matrix.reshape(math.prod(matrix.shape[:2]), -1)
            places[start : start + len(words), : words.shape[1]] = words
        return places[self.table_size :].copy()


class Assembler:
    """An assembler for graphs that share one memory of weights, and one of gradients.

    To use bfloat16 for large matrices of weights, give it `rounded`, which says of each place in
    the pool whether it is a weight.
    """

    def __init__(
        self, lanes: int, table_columns: int, rounded: Array | None, rounds_table: bool
    ) -> None:
        self.lanes, self.table_stride = lanes, padded(table_columns, CACHE_LINE)
        self._rounded, self._rounds_table = rounded, rounds_table
        table_size = padded(PATTERNS, lanes) * self.table_stride
        self.weights, self.gradients = Memory(table_size), Memory(table_size)

    def assemble(self, graph: Graph, output_stride: int) -> Code:
        inputs, nothing = FIRST_INPUT + np.arange(graph.inputs)[None], np.zeros((1, 0), int)
        operations = [Operation(Kind.READ, nothing, inputs, NO_MATRIX), *graph.operations]
        if graph.outputs.size:
            operations.append(Operation(Kind.WRITE, graph.outputs[None], nothing, NO_MATRIX))
        kinds = [*map(self._kernel_of, operations)]
        # A rounded kernel keeps its pairs in rows of its own.
        arities = [one.operands.shape[1] for one in operations if one.kind in ROUNDED_KERNEL_OF]
        pairs = 0 if self._rounded is None else max(arities, default=0) // 2 + 1
        reserved = FIRST_INPUT + self.lanes + pairs
        rows, count = _allocate_rows(operations, kinds, graph.values, reserved)
        addresses = WORD * self.lanes * rows
        words: list[Any] = [[WORD * graph.inputs, WORD * output_stride]]
        for one, kind in zip(operations, kinds, strict=True):
            operands, width = self._operands(one, kind)
            address, stride, last_row = self._matrix(one, kind, graph.inputs, output_stride)
            results = addresses[one.results[0, 0]] if one.results.size else 0
            items, arity = operands.shape
            header = Header(kind, items, arity, width, results, address, WORD * stride, last_row)
            words += [list(header), addresses[operands].ravel()]
        return Code(np.concatenate([*words, [Kind.END]]).astype(np.int32), count, {*kinds})

    def _kernel_of(self, one: Operation) -> Kind:
        if one.kind == Kind.LINEAR and (one.operands == ZERO).mean() > _LEAST_PADDING:
            return Kind.PADDED_LINEAR
        if self._rounded is not None and one.kind in ROUNDED_KERNEL_OF:
            is_large = min(one.matrix.shape) >= _LEAST_ROUNDED and self._rounded[one.matrix].any()
            if self._rounds_table if one.kind == Kind.TABLE_LOOKUP else is_large:
                return ROUNDED_KERNEL_OF[one.kind]
        return _KERNEL_OF.get(one.kind, one.kind)

    def _operands(self, one: Operation, kernel: Kind) -> tuple[Array, int]:
        """Return the operands, with zeros up to a whole number of vectors, and the width."""
        arity = one.operands.shape[1]
        if one.results.size:
            padding = [(0, 0), (0, arity % 2 * (kernel == Kind.ROUNDED_LINEAR))]
            return np.pad(one.operands, padding, constant_values=ZERO), _width(one, kernel)
        if one.kind == Kind.OUTER:
            own, multiple = len(one.matrix), self.lanes // 2
        else:
            own, multiple = arity - (one.kind in _SCATTERS), QUAD
        padding = [(0, 0), (0, padded(own, multiple) - own)]
        return np.pad(one.operands, padding, constant_values=ZERO), padded(own, multiple)

    def _matrix(
        self, one: Operation, kernel: Kind, input_stride: int, output_stride: int
    ) -> tuple[int, int, int]:
        """Return the address, the stride and the last row of what an operation reads or adds to."""
        memory, matrix = self.weights if one.results.size else self.gradients, one.matrix
        match one.kind:
            case Kind.READ | Kind.WRITE:
                return 0, input_stride if one.kind == Kind.READ else output_stride, 0
            case Kind.TABLE_LOOKUP | Kind.TABLE_SCATTER:
                in_word = 1 + (kernel == Kind.ROUNDED_LOOKUP)
                return WORD * matrix[0, 0] // in_word, self.table_stride // in_word, PATTERNS - 1
            case Kind.LINEAR if kernel == Kind.ROUNDED_LINEAR:
                matrix = np.pad(matrix, [(0, 0), (0, matrix.shape[1] % 2)], constant_values=-1)
                matrix = matrix.reshape(len(matrix), -1, 2).transpose(1, 0, 2)
            case Kind.LINEAR:
                matrix = matrix.T
            case Kind.OUTER:
                padding = [(0, 0), (0, -len(matrix) % (self.lanes // 2))]
                matrix = np.pad(matrix.T, padding, constant_values=-1)
        if not matrix.size:
            return 0, 0, 0
        return memory.address(matrix, one.kind), matrix.shape[1], len(matrix) - 1


def _width(one: Operation, kernel: Kind) -> int:
    multiple = 2 * QUAD if kernel == Kind.ROUNDED_LOOKUP else QUAD if one.kind in _LOOKUPS else 1
    return padded(one.results.shape[1], multiple)


def _allocate_rows(
    operations: list[Operation], kernels: list[Kind], values: int, reserved: int
) -> tuple[Array, int]:
    """Return each value's row, and how many rows there are.

    This is register allocation. An operation's results take the first run of rows whose values
    have been read for the last time, so that the rows in use stay in the nearest cache. The
    `reserved` ones hold ZERO and ONE, and then are the kernels' own.
    """
    last_use = np.zeros(values, int)
    for time, one in enumerate(operations):
        last_use[one.results], last_use[one.operands] = time, time
    rows, busy_until = np.arange(values), np.full(reserved, len(operations))
    for time, one in enumerate(operations):
        if size := len(one.results) * _width(one, kernels[time]):
            taken = np.r_[np.flatnonzero(busy_until >= time), len(busy_until) + size]
            start = taken[np.argmax(np.diff(taken) > size)] + 1
            busy_until = np.pad(busy_until, (0, max(0, start + size - len(busy_until))))
            run = start + np.arange(size).reshape(len(one.results), -1)
            rows[one.results] = run[:, : one.results.shape[1]]
            busy_until[rows[one.results]] = last_use[one.results]
    return rows, len(busy_until)
