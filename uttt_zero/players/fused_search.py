"""The single-tree search and a net's kernel in one compiled loop, with no Python between them."""

from typing import Any

from numba.extending import overload

from uttt_zero.arrays import Array
from uttt_zero.jit import kernel
from uttt_zero.model import fused_kernel, int8_kernel
from uttt_zero.model.backend import Backend, empty_prediction
from uttt_zero.model.fused import KernelBackend
from uttt_zero.search.single_tree import MOST_LEAVES, Tree, absorb, gather
from uttt_zero.search.timed import Simulate, simulator
from uttt_zero.search.tree import UNPROVEN


def fastest_simulator(backend: Backend) -> Simulate:
    if not isinstance(backend, KernelBackend):
        return simulator(backend.lane(MOST_LEAVES))
    scratch, (logits, wdl) = backend.scratch(), empty_prediction(MOST_LEAVES)
    return lambda tree, last: _simulate(tree, last, backend.weights, scratch, logits, wdl)


def _forward(weights: Any, *arguments: Any) -> None:
    """The kernel that these weights are for. Numba chooses it as it compiles the caller."""


@overload(_forward, strict=False, jit_options={"_nrt": False})
def _choose_forward(weights: Any, *arguments: Any) -> Any:
    is_int8 = weights.instance_class is int8_kernel.Weights
    forward = int8_kernel.forward if is_int8 else fused_kernel.forward
    return lambda weights, *arguments: forward(weights, *arguments)


@kernel
def _simulate(
    tree: Tree, last_visit: int, weights: Any, scratch: Any, logits: Array, wdl: Array
) -> bool:
    root = tree.nodes[0]
    while root.visits < last_visit and root.proof == UNPROVEN:
        waiting = gather(tree, last_visit)
        _forward(weights, scratch, tree.batch[:waiting], logits, wdl)
        if not absorb(tree, waiting, logits, wdl):
            return False
    return True
