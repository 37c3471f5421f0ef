"""Create an inference back end from a checkpoint or a file. A compiled program needs no torch."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from uttt_zero.base.errors import InputError, UnreadableHereError
from uttt_zero.base.files import is_onnx
from uttt_zero.base.own.code import TARGET
from uttt_zero.base.settings import BackendName, Device, Rules
from uttt_zero.compiler.graph import UnsupportedError
from uttt_zero.compiler.graph_file import read_graph
from uttt_zero.compiler.program import is_faster_on_torch
from uttt_zero.inference.backend import Backend
from uttt_zero.inference.compiled_backend import CompiledBackend
from uttt_zero.inference.devices import resolve_device
from uttt_zero.inference.parity import Predict, torch_prediction
from uttt_zero.inference.rounding import may_round
from uttt_zero.model.calibration import Calibration, calibration_of
from uttt_zero.model.checkpoint import Checkpoint, model_name


class OpenedNet(NamedTuple):
    backend: Backend
    rules: Rules
    calibration: Calibration


def backend_name(net: Checkpoint, device: Device, backend: BackendName) -> str:
    """Return `compiled` for a net with a graph on the CPU, unless torch is asked for or faster."""
    if device != "cpu" or not net.graph or backend == "torch":
        return "torch"
    is_slower = backend == "auto" and is_faster_on_torch(read_graph(net.graph), is_training=False)
    return "torch" if is_slower else "compiled"


def create_backend(
    net: Checkpoint,
    device: Device,
    backend: BackendName = "auto",
    heads: Sequence[str] = (),
    prefers_speed: bool = False,
) -> Backend:
    """Return a back end whose predictions also hold these further heads of the net.

    One that `prefers_speed` gives up some precision for it.
    """
    if backend_name(net, device := resolve_device(device, backend), backend) == "compiled":
        return CompiledBackend(net, heads, prefers_speed and may_round(net, heads))
    from uttt_zero.inference.torch_backend import TorchBackend

    return TorchBackend(net, device, heads)


def with_graph(net: Checkpoint) -> Checkpoint:
    """Return a checkpoint that has a graph. An `UnsupportedError` says why there is none."""
    if net.graph:
        return net
    from uttt_zero.inference.compiling import graph_of  # imports torch

    return replace(net, graph=graph_of(net))


class Reference(NamedTuple):
    """What another form of a net is checked against."""

    name: str  # "torch", or "program" if the net's code is not at hand
    predict: Predict


def reference_of(net: Checkpoint) -> Reference:
    try:
        return Reference("torch", partial(torch_prediction, net.build()))
    except UnreadableHereError:
        if not net.graph:
            raise
    return Reference("program", predictor_of(net))


def predictor_of(net: Checkpoint) -> Predict:
    """Return a predictor that runs a checkpoint on the CPU, by its graph if it has one."""
    backend = create_backend(net, "cpu", "compiled")
    return lambda codes: backend.channel(len(codes))(codes)


def fall_back(net: Checkpoint, error: UnsupportedError, backend: BackendName, work: str) -> None:
    """Warn that the net falls back to torch, or refuse that under `backend=compiled`.

    `work` is the message's verb, such as "plays". A net with a graph falls back only to learn.
    """
    purpose = " for training" if net.graph else ""
    cause = f"model {model_name(net.model)} cannot be compiled{purpose}, because it uses {error}"
    effect = "and plays compiled" if net.graph else "which on a CPU is often 3 to 5 times slower"
    instead = f"{work} on torch, {effect}"
    if backend == "compiled":
        raise InputError(f"backend=compiled, but {cause}. With backend=auto it {instead}")
    warnings.warn(f"{cause}. It {instead}")


def open_net(
    path: Path, device: Device, heads: Sequence[str] = (), prefers_speed: bool = False
) -> OpenedNet:
    """Open a checkpoint or an ONNX file."""
    if is_onnx(path):
        return _open_onnx(path, device, heads)
    net, device = Checkpoint.load(path), resolve_device(device)
    if device == "cpu":
        try:
            net = with_graph(net)
        except UnsupportedError as error:
            fall_back(net, error, "auto", "plays")
    # The code of a user's net may be missing, or edited since, so its graph plays at any speed.
    backend: BackendName = "compiled" if device == "cpu" and TARGET in net.model else "auto"
    opened = create_backend(net, device, backend, heads, prefers_speed)
    return OpenedNet(opened, net.rules, calibration_of(net.origin))


def _open_onnx(path: Path, device: Device, heads: Sequence[str]) -> OpenedNet:
    if device not in ("auto", "cpu"):
        raise InputError(f"{path}: an ONNX file plays only on the CPU, not on device={device}")
    from uttt_zero.inference.onnx_backend import OnnxBackend

    onnx = OnnxBackend(path, heads)
    return OpenedNet(onnx, onnx.rules, onnx.calibration)
