"""Reverse-mode automatic differentiation, as one more pass from a graph to a graph.

The new graph computes the forward values again, which keeps them in the cache and needs no tape.
"""

import math
from typing import TypeAlias

import numpy as np

from uttt_zero.base.arrays import Array
from uttt_zero.compiler.graph import ONE, ZERO, Builder, Graph, Kind, Operation
from uttt_zero.compiler.passes.simplify import without_dead_code

# Values, and two factors whose product adds to their gradients. The three are broadcast.
Term: TypeAlias = tuple[Array, Array | int, Array | int]
CONSTANTS = (-1.0, -0.5, 0.5, 1 / math.sqrt(2 * math.pi))

_ACCUMULATES = {
    Kind.LINEAR: Kind.OUTER,
    Kind.LOOKUP: Kind.SCATTER,
    Kind.TABLE_LOOKUP: Kind.TABLE_SCATTER,
}


def gradient_of(graph: Graph, is_trained: Array, constants: Array) -> Graph:
    """Return a graph that adds to the gradient of each matrix that has a trained place.

    Its inputs are those of `graph`, and then the gradients of the outputs. `constants` has the
    places of `CONSTANTS` in the pool.
    """
    builder, renamed = Builder(graph.inputs + len(graph.outputs)), np.arange(graph.values)
    forward = []
    for one in graph.operations:
        builder.copy(one, renamed)
        forward.append(one._replace(operands=renamed[one.operands], results=renamed[one.results]))
    terms = _rows((renamed[graph.outputs], builder.inputs[graph.inputs :], ONE))
    for one in reversed(forward):
        first, count = one.results[0, 0], one.results.size
        is_own = (terms[:, 0] >= first) & (terms[:, 0] < first + count)
        d_results = builder.sums(count, terms[is_own] - [first, 0, 0]).reshape(one.results.shape)
        terms = terms[~is_own]
        if (d_results == ZERO).all():
            continue
        if one.kind == Kind.TABLE_LOOKUP or is_trained[one.matrix].any():
            builder.add(_ACCUMULATES[one.kind], np.hstack([one.operands, d_results]), 0, one.matrix)
        terms = np.vstack([terms, *map(_rows, _chain_rule(builder, one, d_results, constants))])
    return without_dead_code(builder.graph(np.zeros(0, int)))


def _rows(term: Term) -> Array:
    return np.stack(np.broadcast_arrays(*term), -1).reshape(-1, 3)


def _chain_rule(builder: Builder, one: Operation, d: Array, constants: Array) -> list[Term]:
    """Return what an operation adds to its operands' gradients, given `d` of its results."""
    apply, x, y = builder.apply, one.operands, one.results
    a, b = x[:, :1], x[:, 1:2]

    def constant(number: float) -> Array:
        place = constants[CONSTANTS.index(number)]
        return builder.add(Kind.LINEAR, np.array([[ONE]]), 1, place.reshape(1, 1))

    def times(first: Array, second: Array) -> Array:
        return apply(Kind.DOT, first, second)

    def chosen(test: Array, first: Array, second: Array) -> list[Term]:
        shares = apply(Kind.WHERE, test, d, ZERO), apply(Kind.WHERE, test, ZERO, d)
        return [(first, shares[0], ONE), (second, shares[1], ONE)]

    match one.kind:
        case Kind.LINEAR if (wanted := (x != ONE).any(0)).any():
            matrix = one.matrix[:, wanted].T
            return [(x[:, wanted], builder.add(Kind.LINEAR, d, len(matrix), matrix), ONE)]
        case Kind.HADAMARD:
            return [(x, builder.add(Kind.HADAMARD, d, d.shape[1]), ONE)]
        case Kind.DOT:
            return [(x[:, ::2], d, x[:, 1::2]), (x[:, 1::2], d, x[:, ::2])]
        case Kind.WHERE:
            return chosen(a, b, x[:, 2:])
        case Kind.MAXIMUM:
            return chosen(apply(Kind.GREATER, b, a), b, a)
        case Kind.RELU:
            return [(a, apply(Kind.WHERE, y, d, ZERO), ONE)]
        case Kind.DIVIDE:
            share = apply(Kind.DIVIDE, d, b)
            return [(a, share, ONE), (b, share, times(y, constant(-1)))]
        case Kind.SQRT:  # the slope at zero is taken as zero, as in torch's norms
            slope = apply(Kind.WHERE, y, apply(Kind.DIVIDE, constant(0.5), y), ZERO)
            return [(a, d, slope)]
        case Kind.EXP:
            return [(a, d, y)]
        case Kind.LOG:
            return [(a, apply(Kind.DIVIDE, d, a), ONE)]
        case Kind.SIGMOID:
            return [(a, times(d, y), apply(Kind.DOT, ONE, ONE, y, constant(-1)))]
        case Kind.NORMAL_CDF:
            bell = apply(Kind.EXP, times(times(a, a), constant(-0.5)))
            return [(a, times(d, constant(CONSTANTS[-1])), bell)]
    return []  # the other kinds have zero slope, or stop the gradient
