"""Compile a run's net once, in the driver, for all the roles."""

import warnings
from dataclasses import replace

from uttt_zero.base.settings import Device
from uttt_zero.compiler.front.tracing import Trace
from uttt_zero.compiler.graph import UnsupportedError
from uttt_zero.compiler.graph_file import read_graph
from uttt_zero.compiler.program import Sources
from uttt_zero.inference.compiling import checked_trace, program_of
from uttt_zero.inference.loading import fall_back
from uttt_zero.model.checkpoint import Checkpoint
from uttt_zero.training.config import TrainConfig


def compile_for_run(
    config: TrainConfig, net: Checkpoint, device: Device = "cpu"
) -> tuple[Checkpoint, Trace | None]:
    """Return the checkpoint with its compiled program, and the trace for the learner.

    The program or the trace is None where torch has to run the net. The net's code is always traced
    anew, so that the run trains any edit to it.
    """
    module, net = net.build(), replace(net, program=None)
    is_wanted = config.backend != "torch" and device in ("cpu", "auto")
    try:
        # Checkpoints carry the program, whatever the device.
        net = replace(net, program=program_of(module))
        trace = checked_trace(module, is_training=True) if config.backend != "torch" else None
    except UnsupportedError as error:
        if is_wanted:
            fall_back(net, error, config.backend, "learns" if net.program else "plays and learns")
        return net, None
    assert net.program
    if is_wanted and not all(Sources(read_graph(net.program).pool).numbers(net.weights).symmetric):
        warnings.warn(
            "the net's symmetric layers have weights that are not shared, so they run as ordinary "
            "layers, with about five times the products"
        )
    return net, trace
