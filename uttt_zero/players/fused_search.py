"""The single-tree search and a net's kernel in one compiled loop, with no Python between them."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

from uttt_zero.base.arrays import Array
from uttt_zero.base.jit import by_class, kernel
from uttt_zero.base.spin_lock import acquire, release
from uttt_zero.inference.backend import Backend, empty_prediction
from uttt_zero.inference.cpu import fused_kernel, int8_kernel
from uttt_zero.inference.cpu.fused import KernelBackend
from uttt_zero.inference.cpu.spectral import backend as spectral_kernel
from uttt_zero.inference.cpu.spectral.backend import SpectralBackend
from uttt_zero.search.single_tree import BATCH_VISITS, MOST_LEAVES, Tree, absorb, gather, new_batch
from uttt_zero.search.timed import Simulate, simulator
from uttt_zero.search.tree import UNPROVEN

_VISITS_PER_THREAD = 512  # in a smaller tree, their virtual losses would crowd it

_FORWARDS = {part.Weights: part.forward for part in (fused_kernel, int8_kernel, spectral_kernel)}
_forward = by_class(_FORWARDS.__getitem__)


def fastest_simulator(backend: Backend, spectral: SpectralBackend | None = None) -> Simulate:
    """`spectral` has the same net, and takes over once the batches are large."""
    if not isinstance(backend, KernelBackend):
        return simulator(backend.lane(MOST_LEAVES))
    small = _compiled(backend)
    if spectral is None:
        return small
    large = _compiled(spectral)

    def simulate(tree: Tree, last_visit: int) -> bool:
        if tree.nodes["visits"][0] < BATCH_VISITS:
            return small(tree, min(last_visit, BATCH_VISITS))
        return large(tree, last_visit)

    return simulate


def on_threads(simulators: list[Simulate]) -> Simulate:
    """Compiled simulators, which grow one tree together."""
    pool, batches = ThreadPoolExecutor(len(simulators)), [new_batch() for _ in simulators]

    def simulate(tree: Tree, last_visit: int) -> bool:
        count = min(int(tree.nodes["visits"][0]) // _VISITS_PER_THREAD, len(simulators))
        if count < 2:
            return simulators[0](tree, min(last_visit, 2 * _VISITS_PER_THREAD))
        started = [
            pool.submit(own, tree._replace(**batch), last_visit)  # type: ignore[arg-type]
            for own, batch in zip(simulators[:count], batches, strict=False)
        ]
        return all([thread.result() for thread in started])  # noqa: C419 (each must end)

    return simulate


def _compiled(backend: KernelBackend | SpectralBackend) -> Simulate:
    scratch, (logits, wdl) = backend.scratch(), empty_prediction(MOST_LEAVES)
    return lambda tree, last: _simulate(tree, last, backend.weights, scratch, logits, wdl)


@kernel
def _simulate(
    tree: Tree, last_visit: int, weights: Any, scratch: Any, logits: Array, wdl: Array
) -> bool:
    waiting = 0
    while True:
        acquire(tree.lock)
        is_finite = absorb(tree, waiting, logits, wdl)
        goes_on = is_finite and tree.nodes[0].proof == UNPROVEN
        waiting = gather(tree, last_visit) if goes_on else 0
        release(tree.lock)
        if waiting == 0:
            return is_finite
        _forward(weights, scratch, tree.batch[:waiting], logits, wdl)
