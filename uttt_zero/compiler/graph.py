"""The intermediate representation: what a net computes for one position, scalar by scalar.

Each scalar is a *value* with a number, and is assigned once. Tensors and their shapes are gone: a
reshape, a slice or a broadcast has only decided which numbers an operation names as its operands.
"""

import math
from collections.abc import Iterable, Mapping
from enum import IntEnum
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from uttt_zero.base.arrays import Array
from uttt_zero.base.errors import InputError

ZERO, ONE, FIRST_INPUT = 0, 1, 2  # values that every graph has
MOVES, LOGITS = 81, 81 + 3  # a net's outputs
MOST_VALUES = 1_000_000
MOST_OPERATIONS = 5000
MOST_INDICES = 30_000_000  # in all the operands and matrices of a graph
NO_MATRIX = np.zeros((0, 0), np.int64)


class UnsupportedError(Exception):
    """The net does something that a graph cannot express. The message is a noun phrase."""


class TooLargeError(UnsupportedError):
    """The net is past one of the compiler's limits, however its operations are decomposed."""


class Kind(IntEnum):
    """What an operation does to each of its items. Stored graphs hold these numbers."""

    LINEAR = 0  # matrix @ operands. A bias is a column for ONE, and so is a lone weight.
    DOT = 1  # a * b + c * d + ...: any sum, product or small matrix product of values
    LOOKUP = 2  # the row of the matrix that the operand names
    # Functions with one result, which `back.functions` defines.
    WHERE = 3
    DIVIDE = 4
    MAXIMUM = 5
    GREATER = 6
    EQUAL = 7
    RELU = 8
    FLOOR = 9
    SQRT = 10
    EXP = 11
    LOG = 12
    SIGMOID = 13
    NORMAL_CDF = 14
    DETACH = 15
    # Only passes and the assembler make the rest.
    HADAMARD = 100  # the orthonormal Walsh-Hadamard transform of 2 or 4 operands
    TABLE_LOOKUP = 101  # a LOOKUP in the folded table. The matrix is one row of column numbers.
    OUTER = 102  # adds to a LINEAR's gradient: its operands, then the gradients of its results
    SCATTER = 103  # adds to a LOOKUP's gradient, likewise
    TABLE_SCATTER = 104
    READ = 105
    WRITE = 106
    PADDED_LINEAR = 107  # a LINEAR that skips each operand that is ZERO, as in a convolution
    # These three are in bfloat16, of which a lane holds a pair.
    ROUNDED_LINEAR = 108
    ROUNDED_OUTER = 109
    ROUNDED_LOOKUP = 110
    END = 111


class Operation(NamedTuple):
    kind: Kind
    operands: Array  # [item, arity] of values
    results: Array  # [item, width] of values, numbered consecutively
    matrix: Array  # indices into the pool, which all items share


class Symmetry(NamedTuple):
    """A linear layer's claim to commute with the 8 symmetries. `layouts` explains its arrays."""

    layer: str
    inputs: Array
    outputs: Array


class Pool(NamedTuple):
    """The numbers that matrices refer to: each weight tensor, flattened, and then the constants."""

    shapes: dict[str, tuple[int, ...]]  # by name in the state dict
    constants: Array
    symmetries: list[Symmetry]

    @property
    def size(self) -> int:
        return sum(map(math.prod, self.shapes.values())) + len(self.constants)

    def filled(self, weights: Mapping[str, Array], spare: int = 0) -> Array:
        parts = [*(weights[name].ravel() for name in self.shapes), self.constants]
        return np.concatenate([*parts, np.empty(spare, np.float32)], dtype=np.float32)

    def split(self, numbers: Array) -> dict[str, Array]:
        """Return each weight's part of an array that is laid out as the pool is."""
        starts = accumulate(map(math.prod, self.shapes.values()), initial=0)
        parts = zip(self.shapes.items(), pairwise(starts), strict=True)
        return {name: numbers[start:end].reshape(shape) for (name, shape), (start, end) in parts}


class Graph(NamedTuple):
    inputs: int
    operations: list[Operation]  # each after those that it reads
    outputs: Array  # of values

    @property
    def values(self) -> int:
        return FIRST_INPUT + self.inputs + sum(one.results.size for one in self.operations)


class TracedNet(NamedTuple):
    """A graph from a position's ten integers to its outputs, which begin with 81 + 3 logits."""

    graph: Graph
    pool: Pool
    heads: Mapping[str, int] = {}  # for play: the width of each further output, in order


def head_widths(heads: Mapping[str, Any], count: int) -> dict[str, int]:
    """Return the widths of those heads that a search can read: [count], or [count, 81]."""
    widths = {(count,): 1, (count, MOVES): MOVES}
    shapes = {name: tuple(getattr(head, "shape", ())) for name, head in heads.items()}
    return {name: widths[shape] for name, shape in shapes.items() if shape in widths}


def check_heads(wanted: Iterable[str], widths: Mapping[str, int]) -> None:
    for name in wanted:
        if name not in widths:
            raise InputError(
                f"the net has no head {name!r} of shape [n] or [n, 81] in evaluation mode "
                f"(it has {', '.join(widths) or 'none'})"
            )


class Builder:
    """A graph builder that merges equal items and operations (common subexpression elimination)."""

    def __init__(self, inputs: int) -> None:
        self.inputs = FIRST_INPUT + np.arange(inputs)
        self.values = FIRST_INPUT + inputs
        self._operations: dict[object, Operation] = {}

    def add(self, kind: Kind, operands: Array, width: int = 1, matrix: Array = NO_MATRIX) -> Array:
        """Return the results [..., width] of an operation on `operands` [..., arity]."""
        if not operands.size:
            return np.full((*operands.shape[:-1], width), ZERO)
        items = np.ascontiguousarray(operands, np.int64).reshape(-1, operands.shape[-1])
        key: object = len(self._operations)
        which = np.arange(len(items))
        if width:  # an operation without results adds to a gradient, so each repeat counts
            items, which = distinct_rows(items)
            key = kind, items.shape, items.tobytes(), matrix.tobytes()
        if key not in self._operations:
            results = self.values + np.arange(len(items) * width).reshape(len(items), width)
            self._operations[key] = Operation(kind, items, results, matrix)
            self.values += results.size
        return self._operations[key].results[which].reshape(*operands.shape[:-1], width)

    def apply(self, kind: Kind, *operands: Array | int) -> Array:
        """Return the results of an element-wise operation, whose operands are broadcast."""
        return self.add(kind, np.stack(np.broadcast_arrays(*operands), -1))[..., 0]

    def copy(self, operation: Operation, renamed: Array) -> None:
        """Add another graph's operation. `renamed` maps its values to ours, and is extended."""
        kind, operands, results, matrix = operation
        renamed[results] = self.add(kind, renamed[operands], results.shape[1], matrix)

    def sums(self, count: int, terms: Array) -> Array:
        """Return `count` sums of products. A row of `terms` is a sum's number and two values."""
        terms = terms[(terms[:, 1:] != ZERO).all(1)]
        terms = terms[np.argsort(terms[:, 0], kind="stable")]
        lengths, sums = np.bincount(terms[:, 0], minlength=count), np.full(count, ZERO)
        is_copy = (lengths[terms[:, 0]] == 1) & (terms[:, 2] == ONE)
        sums[terms[is_copy, 0]], terms = terms[is_copy, 1], terms[~is_copy]
        for length in np.unique(lengths[terms[:, 0]]):
            alike = terms[lengths[terms[:, 0]] == length].reshape(-1, length, 3)
            sums[alike[:, 0, 0]] = self.add(Kind.DOT, alike[:, :, 1:].reshape(-1, 2 * length))[:, 0]
        return sums

    def graph(self, outputs: Array) -> Graph:
        return Graph(len(self.inputs), list(self._operations.values()), outputs)


def distinct_rows(rows: Array) -> tuple[Array, Array]:
    """Return the distinct rows in the order that they appear, and each row's place among them."""
    keys = np.ascontiguousarray(rows).view(f"V{rows.shape[1] * rows.itemsize}")[:, 0]
    _, firsts, which = np.unique(keys, return_index=True, return_inverse=True)
    return rows[np.sort(firsts)], firsts.argsort().argsort()[which]
