"""Two classic clean-ups: dead code elimination, and the fusion of sums."""

import numpy as np

from uttt_zero.compiler.graph import ONE, Builder, Graph, Kind


def without_dead_code(graph: Graph) -> Graph:
    """Drop each item that neither an output nor a gradient needs."""
    is_needed, kept = np.zeros(graph.values, bool), []
    is_needed[graph.outputs] = True
    for one in reversed(graph.operations):
        if (items := is_needed[one.results].any(1) | (one.results.size == 0)).any():
            kept.append(one._replace(operands=one.operands[items], results=one.results[items]))
            is_needed[one.operands[items]] = True
    builder, renamed = Builder(graph.inputs), np.arange(graph.values)
    for one in reversed(kept):
        builder.copy(one, renamed)
    return builder.graph(renamed[graph.outputs])


def with_fused_sums(graph: Graph) -> Graph:
    """Fuse each DOT that is only added to another DOT into that one, so that it is never stored."""
    operands = [one.operands.ravel() for one in graph.operations]
    uses = np.bincount(np.concatenate([graph.outputs, *operands]), minlength=graph.values)
    builder, renamed = Builder(graph.inputs), np.arange(graph.values)
    used_once: dict[int, list[list[int]]] = {}  # the pairs of factors of such DOTs
    for one in graph.operations:
        if one.kind != Kind.DOT:
            builder.copy(one, renamed)
            continue
        terms = []
        for item, [result] in enumerate(one.results.tolist()):
            pairs: list[list[int]] = []
            for a, b in one.operands[item].reshape(-1, 2).tolist():
                pairs += used_once.pop(a) if b == ONE and a in used_once else [[a, b]]
            if uses[result] == 1:
                used_once[result] = pairs
            terms += [[item, *pair] for pair in pairs]
        table = np.array(terms)
        table[:, 1:] = renamed[table[:, 1:]]
        renamed[one.results[:, 0]] = builder.sums(len(one.results), table)
    return without_dead_code(builder.graph(renamed[graph.outputs]))
