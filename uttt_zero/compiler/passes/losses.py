"""Join a net and its losses into one graph, whose gradient needs no forward pass before it."""

import numpy as np

from uttt_zero.compiler.graph import FIRST_INPUT, LOGITS, Builder, Kind, TracedNet
from uttt_zero.compiler.passes.simplify import without_dead_code

# The name of a new weight, which scales each loss. Its gradient is therefore the losses themselves.
LOSS_WEIGHTS = ".loss_weights"


def with_losses(net: TracedNet, losses: TracedNet) -> TracedNet:
    """Return a net from a position and its targets to the weighted sum of the losses.

    `losses` has no weights, and its inputs are the logits and then the targets.
    """
    (graph, pool, _), count = net, len(losses.graph.outputs)
    builder = Builder(graph.inputs + losses.graph.inputs - LOGITS)
    of_net, of_losses = np.arange(graph.values), np.arange(losses.graph.values)
    for one in graph.operations:
        builder.copy(one._replace(matrix=count + one.matrix), of_net)
    inputs = np.append(of_net[graph.outputs[:LOGITS]], builder.inputs[graph.inputs :])
    of_losses[FIRST_INPUT : FIRST_INPUT + len(inputs)] = inputs
    for one in losses.graph.operations:
        builder.copy(one._replace(matrix=count + pool.size + one.matrix), of_losses)
    total = builder.add(Kind.LINEAR, of_losses[losses.graph.outputs], 1, np.arange(count)[None])
    joined = pool._replace(
        shapes={LOSS_WEIGHTS: (count,), **pool.shapes},
        constants=np.append(pool.constants, losses.pool.constants),
    )
    return TracedNet(without_dead_code(builder.graph(total)), joined)
