"""The single-tree search and the fused net in one compiled loop, with no Python between them."""

from uttt_zero.arrays import Array
from uttt_zero.jit import kernel
from uttt_zero.model.backend import Backend, empty_prediction
from uttt_zero.model.fused import FusedBackend
from uttt_zero.model.fused_kernel import Scratch, Weights, forward
from uttt_zero.search.single_tree import MOST_LEAVES, Tree, absorb, gather
from uttt_zero.search.timed import Simulate, simulator
from uttt_zero.search.tree import UNPROVEN


def fastest_simulator(backend: Backend) -> Simulate:
    if not isinstance(backend, FusedBackend):
        return simulator(backend.lane(MOST_LEAVES))
    scratch, (logits, wdl) = backend.scratch(), empty_prediction(MOST_LEAVES)
    return lambda tree, last: _simulate(tree, last, backend.weights, scratch, logits, wdl)


@kernel
def _simulate(
    tree: Tree, last_visit: int, weights: Weights, scratch: Scratch, logits: Array, wdl: Array
) -> bool:
    root = tree.nodes[0]
    while root.visits < last_visit and root.proof == UNPROVEN:
        waiting = gather(tree, last_visit)
        forward(weights, scratch, tree.batch[:waiting], logits, wdl)
        if not absorb(tree, waiting, logits, wdl):
            return False
    return True
