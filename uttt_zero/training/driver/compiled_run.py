"""Compile a run's net once, in the driver, for all the roles, and keep checking the result."""

import warnings
from dataclasses import replace
from pathlib import Path

import torch

from uttt_zero.base.errors import InputError, RunError
from uttt_zero.base.own.hashes import edited_files
from uttt_zero.base.settings import Device
from uttt_zero.compiler.front.tracing import Output, Trace
from uttt_zero.compiler.graph import MOVES, UnsupportedError
from uttt_zero.compiler.graph_file import read_graph
from uttt_zero.compiler.program import Sources, is_faster_on_torch
from uttt_zero.inference.compiling import check_trace, checked_trace, graph_of
from uttt_zero.inference.loading import fall_back
from uttt_zero.model.checkpoint import Checkpoint, model_name
from uttt_zero.training.config import TrainConfig
from uttt_zero.training.driver.ledger import Ledger
from uttt_zero.training.learner import traced_losses
from uttt_zero.training.replay import target_rows

_LEAST_STEPS, _MOST_STEPS = 64, 4096  # between checks: the gap doubles from the one to the other
_GAMES_CHECKED = 16


def compile_for_run(
    config: TrainConfig, net: Checkpoint, device: Device = "cpu"
) -> tuple[Checkpoint, Trace | None]:
    """Return the checkpoint with its compiled program, and the trace for the learner.

    The graph or the trace is None where torch has to run the net, and so is the trace where torch
    learns faster. The net's code is always traced anew, so that the run trains any edit to it.
    """
    net = replace(net, graph=None)
    is_wanted = config.backend != "torch" and device in ("cpu", "auto")
    try:
        # Checkpoints carry the graph, whatever the device.
        net = replace(net, graph=(graph := graph_of(net)))
        is_slower = config.backend == "auto" and is_faster_on_torch(read_graph(graph), True)
        trace = None if is_slower or config.backend == "torch" else checked_trace(net, True)
    except UnsupportedError as error:
        if is_wanted:
            fall_back(net, error, config.backend, "learns" if net.graph else "plays and learns")
        return net, None
    if is_wanted and not all(Sources(read_graph(graph).pool).numbers(net.weights).symmetric):
        warnings.warn(
            "the net's symmetric layers have weights that are not shared, so they run as ordinary "
            "layers, with about five times the products"
        )
    return net, trace and trace._replace(losses=traced_losses())


def warn_if_module_differs(stored: Path) -> None:
    """Warn if a user's net no longer computes what a checkpoint of it does.

    Code hashes do not cover a notebook, or a tensor that is drawn there.
    """
    try:
        with warnings.catch_warnings(action="ignore"):  # a resume has warned of edited files
            net = Checkpoint.load(stored)
    except InputError:  # a resume mends its champion later
        return
    if net.graph and not edited_files(net.origin.get("code")):
        try:
            check_trace(net, _playing_trace(net), is_training=False)
        except UnsupportedError:
            warnings.warn(
                f"your net now gives other outputs than it did in {stored}: its code has changed, "
                "or a tensor outside its state_dict. The run uses it as it is now"
            )


class ProgramWatch:
    """Checks of the programs against torch as the run goes on, on new weights and new games."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._checked = ledger, ledger.counters.steps

    def check_if_due(self, is_last: bool) -> None:
        """Check the learner's newest weights. Stop a run that has been using a wrong program."""
        ledger, net = self._ledger, self._ledger.state.learner.net
        gap = min(max(self._checked, _LEAST_STEPS), _MOST_STEPS)
        if not net.graph or net.step < (_LEAST_STEPS if is_last else self._checked + gap):
            return
        self._checked, config = net.step, ledger.config
        games = ledger.newest_games.first(_GAMES_CHECKED)
        codes = target_rows(games, config.rules, config.replay, lambda s: s.search_wdl)["position"]
        try:
            check_trace(net, _playing_trace(net), False, codes)
            if ledger.trace:
                check_trace(net, ledger.trace, True, codes)
        except UnsupportedError as error:
            cause = (
                f"at step {net.step:,}, model {model_name(net.model)} uses {error} when compiled"
            )
            if config.backend != "torch":
                raise RunError(f"{cause}. To go on, resume the run with backend=torch") from None
            warnings.warn(f"{cause}, so its checkpoints will need its code from now on")
            ledger.drop_graph()


def _playing_trace(net: Checkpoint) -> Trace:
    traced = read_graph(str(net.graph))
    heads = {name: (MOVES,) if width > 1 else () for name, width in traced.heads.items()}
    shapes: dict[int | str, tuple[int, ...]] = {0: (MOVES,), 1: (3,), **heads}  # type: ignore[dict-item]
    return Trace(traced, {name: Output(shape, torch.float32) for name, shape in shapes.items()})
