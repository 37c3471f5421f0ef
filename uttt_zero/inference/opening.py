"""The back ends for a file. A pattern net on the CPU needs no torch, and so starts quickly."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from uttt_zero.base.arrays import Array
from uttt_zero.base.errors import InputError
from uttt_zero.base.files import is_onnx
from uttt_zero.base.settings import Device, Rules
from uttt_zero.base.simd_bytes import instruction_set
from uttt_zero.inference.backend import Backend
from uttt_zero.inference.cpu.int8 import quickest_kernel
from uttt_zero.inference.cpu.spectral.backend import SpectralBackend
from uttt_zero.model.calibration import Calibration, calibration_of
from uttt_zero.model.checkpoint import Checkpoint
from uttt_zero.model.layouts import shares_weights
from uttt_zero.model.pattern_arrays import PatternArrays, PatternSizes


class OpenedNet(NamedTuple):
    backend: Backend
    rules: Rules
    calibration: Calibration
    spectral: SpectralBackend | None = None  # if it is the quicker one for a full batch


def open_net(path: Path, device: Device, exact: bool, in_batches: bool) -> OpenedNet:
    """A checkpoint or an ONNX file. `exact` rules out rounding its weights."""
    if is_onnx(path):
        return _open_onnx(path, device)
    checkpoint = Checkpoint.load(path)
    known = checkpoint.rules, calibration_of(checkpoint.origin)
    if device != "cpu" or not (sizes := PatternSizes.of(checkpoint.model)):
        from uttt_zero.inference.devices import create_backend

        return OpenedNet(create_backend(checkpoint.build(), device, exact=exact), *known)
    arrays = PatternArrays.of(sizes, checkpoint.weights)
    is_suited = in_batches and spectral_is_quicker(sizes, checkpoint.weights, exact)
    spectral = SpectralBackend(arrays) if is_suited else None
    return OpenedNet(quickest_kernel(exact)(arrays), *known, spectral)


def spectral_is_quicker(sizes: PatternSizes, weights: Mapping[str, Array], exact: bool) -> bool:
    """With VNNI, bytes take a third of the instructions that they do with AVX2."""
    prefers_bytes = not exact and instruction_set() in ("avx512vnni", "avxvnni")
    return sizes.symmetric and not prefers_bytes and shares_weights(sizes, weights)


def _open_onnx(path: Path, device: Device) -> OpenedNet:
    if device not in ("auto", "cpu"):
        raise InputError(f"{path}: an ONNX file plays only on the CPU, not on device={device}")
    from uttt_zero.inference.onnx_backend import OnnxBackend

    onnx = OnnxBackend(path)
    return OpenedNet(onnx, onnx.rules, onnx.calibration)
