"""Write a traced net as text for a checkpoint, and read it back, validating every index.

The text is JSON. Its `integers` are the constants' bits, each symmetry's layouts, each operation's
operands and matrix, and the outputs: as differences, which zlib compresses well, in base64.
"""

import base64
import json
import math
import zlib
from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from uttt_zero.base.arrays import Array
from uttt_zero.base.errors import InputError, UnreadableHereError
from uttt_zero.base.settings import Settings, naming_bad_keys
from uttt_zero.compiler.back.functions import FUNCTIONS, arity_of
from uttt_zero.compiler.basis import basis_of
from uttt_zero.compiler.graph import (
    FIRST_INPUT,
    LOGITS,
    MOST_INDICES,
    MOST_OPERATIONS,
    MOST_VALUES,
    Graph,
    Kind,
    Operation,
    Pool,
    Symmetry,
    TracedNet,
    check_heads,
)
from uttt_zero.compiler.passes.simplify import without_dead_code
from uttt_zero.game.constants import FORCED, SYMMETRIES

VERSION = 2  # a graph with no further heads is written as version 1, which it is
_Size = Annotated[int, Field(ge=0, le=MOST_INDICES)]
_Count = Annotated[int, Field(ge=1, le=MOST_INDICES)]


class _Outline(Settings):
    weights: dict[str, Annotated[tuple[_Size, ...], Field(max_length=16)]]
    constants: _Size
    symmetric: list[str]
    # The kind, the items, the arity, and the matrix's rows and columns.
    operations: Annotated[
        list[tuple[int, _Count, _Count, _Size, _Size]], Field(max_length=MOST_OPERATIONS)
    ]
    integers: str
    heads: dict[str, Literal[1, 81]] = Field(default_factory=dict)

    def shapes(self) -> list[tuple[int, ...]]:
        """Return the shape of each array among the integers."""
        shapes: list[tuple[int, ...]] = [(self.constants,)]
        for name in self.symmetric:
            outputs, inputs = self.weights[f"{name}.weight"]
            _require(self.weights[f"{name}.bias"] == (outputs,), "a bias has the wrong size")
            shapes += [(SYMMETRIES, inputs), (SYMMETRIES, outputs)]
        for _, items, arity, rows, columns in self.operations:
            shapes += [(items, arity), (rows, columns)]
        return [*shapes, (LOGITS + sum(self.heads.values()),)]


def graph_text(net: TracedNet) -> str:
    graph, (weights, constants, symmetries), heads = net
    arrays = [
        constants.view(np.int32),
        *(layout for one in symmetries for layout in one[1:]),
        *(part for one in graph.operations for part in (one.operands, one.matrix)),
        graph.outputs,
    ]
    integers = np.concatenate([array.ravel() for array in arrays]).astype("<i4")
    differences = np.diff(integers, prepend=np.int32(0)).tobytes()
    outline = {
        "version": VERSION if heads else 1,
        "weights": weights,
        "constants": len(constants),
        "symmetric": [one.layer for one in symmetries],
        "operations": [(o.kind, *o.operands.shape, *o.matrix.shape) for o in graph.operations],
        "integers": base64.b64encode(zlib.compress(differences)).decode(),
        **({"heads": heads} if heads else {}),
    }
    return json.dumps(outline, separators=(",", ":"))


def playing_graph(text: str, heads: Sequence[str] = ()) -> TracedNet:
    """Return the graph of the logits and of these heads. The net's other heads cost it nothing."""
    graph, pool, widths = net = read_graph(text)
    check_heads(heads, widths)
    if list(heads) == list(widths):
        return net
    logits, *parts, _ = np.split(graph.outputs, np.cumsum([LOGITS, *widths.values()]))
    outputs = np.concatenate([logits, *(parts[list(widths).index(name)] for name in heads)])
    kept = without_dead_code(graph._replace(outputs=outputs))
    return TracedNet(kept, pool, {name: widths[name] for name in heads})


@lru_cache(maxsize=4)  # a run's checkpoints all carry the same program
def read_graph(text: str) -> TracedNet:
    try:
        fields = dict(json.loads(text))
        if (version := fields.pop("version")) > VERSION:
            raise UnreadableHereError(
                f"its program has format version {version}, and this release reads up to "
                f"{VERSION}: upgrade uttt-zero"
            )
        with naming_bad_keys():
            outline = _Outline(**fields)
        return _checked(outline, _arrays(outline))
    except UnreadableHereError:
        raise
    except (InputError, ValueError, TypeError, LookupError, RecursionError, zlib.error) as error:
        raise InputError(f"its program is damaged ({str(error)[:200]})") from None


def _arrays(outline: _Outline) -> list[Array]:
    sizes = [math.prod(shape) for shape in outline.shapes()]
    _require(sum(sizes) <= 2 * MOST_INDICES, "it is too large")
    content = zlib.decompressobj().decompress(
        base64.b64decode(outline.integers), 4 * sum(sizes) + 4
    )
    _require(len(content) == 4 * sum(sizes), "it has the wrong length")
    integers = np.frombuffer(content, "<i4").cumsum(dtype=np.int32).astype(np.int64)
    parts = np.split(integers, np.cumsum(sizes)[:-1])
    return [part.reshape(shape) for part, shape in zip(parts, outline.shapes(), strict=True)]


def _checked(outline: _Outline, arrays: list[Array]) -> TracedNet:
    parts = iter(arrays)
    constants = next(parts).astype(np.int32).view(np.float32)
    symmetries = [Symmetry(name, next(parts), next(parts)) for name in outline.symmetric]
    for layout in (layout for one in symmetries for layout in one[1:]):
        basis_of(layout)  # this refuses a layout that does not move its units as the symmetries do
    pool = Pool(outline.weights, constants, symmetries)
    _require(pool.size <= 2 * MOST_INDICES, "it has too many weights")
    operations, values, places = [], FIRST_INPUT + FORCED + 1, pool.size
    for number, *_ in outline.operations:
        kind, operands, matrix = Kind(number), next(parts), next(parts)
        _require(_are_below(operands, values), "an operand is not yet computed")
        _require(_are_below(matrix, places), "a matrix names a weight that is not there")
        size = len(operands) * _width(kind, operands.shape[1], matrix)
        _require(values + size <= MOST_VALUES, "it has too many values")
        results = values + np.arange(size).reshape(len(operands), -1)
        operations.append(Operation(kind, operands, results, matrix))
        values += size
    _require(_are_below(outputs := next(parts), values), "an output is never computed")
    return TracedNet(Graph(FORCED + 1, operations, outputs), pool, outline.heads)


def _width(kind: Kind, arity: int, matrix: Array) -> int:
    """Return how many results an item has, if the operation is well formed."""
    if kind == Kind.LINEAR and matrix.size and matrix.shape[1] == arity:
        return len(matrix)
    if kind == Kind.LOOKUP and matrix.size and arity == 1:
        return int(matrix.shape[1])
    fits = arity % 2 == 0 if kind == Kind.DOT else kind in FUNCTIONS and arity == arity_of(kind)
    _require(fits and matrix.shape == (0, 0), f"an operation of kind {kind.name} is malformed")
    return 1


def _are_below(indices: Array, limit: int) -> bool:
    return bool(((indices >= 0) & (indices < limit)).all())


def _require(condition: bool, fault: str) -> None:
    if not condition:
        raise ValueError(fault)
