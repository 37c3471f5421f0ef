"""Choose a device, and the back end that suits it."""

from pathlib import Path

import torch

from uttt_zero.errors import InputError
from uttt_zero.files import is_onnx
from uttt_zero.model.backend import Backend
from uttt_zero.model.calibration import DrawCalibration
from uttt_zero.model.checkpoint import Checkpoint
from uttt_zero.model.cuda_backend import CudaBackend
from uttt_zero.model.fused import FusedBackend
from uttt_zero.model.int8 import Int8Backend
from uttt_zero.model.net import Net
from uttt_zero.model.pattern import PatternNet
from uttt_zero.model.torch_backend import TorchBackend
from uttt_zero.settings import BackendName, Device, Rules
from uttt_zero.simd_bytes import instruction_set

KERNELS = {"int8": Int8Backend, "fused": FusedBackend}


def resolve_device(device: Device, backend: BackendName = "auto") -> Device:
    """`auto` becomes the best device here that the back end runs on. A missing one is refused."""
    if backend in KERNELS:
        if device not in ("auto", "cpu"):
            raise InputError(f"backend={backend} runs only on the CPU, not on device={device}")
        return "cpu"
    present: dict[Device, bool] = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    if device == "auto":
        return next(name for name in present if present[name])
    if not present[device]:
        raise InputError(f"device={device}: torch {torch.__version__} finds no such device here")
    return device


def create_backend(
    net: Net, device: Device, backend: BackendName = "auto", exact: bool = False
) -> Backend:
    """`net` is a float32 net on the CPU, and stays so. `exact` keeps `auto` from rounding it."""
    device = resolve_device(device, backend)
    if backend == "auto" and device == "cpu" and type(net) is PatternNet:
        backend = "int8" if instruction_set() and not exact else "fused"
    if backend in KERNELS:
        return KERNELS[backend](net)
    return CudaBackend(net) if device == "cuda" else TorchBackend(net, device)


def open_backend(path: Path, device: Device, exact: bool) -> tuple[Backend, Rules, DrawCalibration]:
    """For a checkpoint or an ONNX file, with its net's rules and calibration."""
    if not is_onnx(path):
        checkpoint = Checkpoint.load(path)
        backend = create_backend(checkpoint.build(), device, exact=exact)
        return backend, checkpoint.rules, DrawCalibration.of(checkpoint.origin)
    if device not in ("auto", "cpu"):
        raise InputError(f"{path}: an ONNX file plays only on the CPU, not on device={device}")
    from uttt_zero.model.onnx_backend import OnnxBackend  # so that no actor loads ONNX Runtime

    onnx = OnnxBackend(path)
    return onnx, onnx.rules, onnx.calibration


def has_fast_bfloat16(device: Device) -> bool:
    """Most CPUs only emulate it, which is far slower than float32."""
    return device == "cuda" or (device == "cpu" and torch.cpu._is_avx512_bf16_supported())


def use_threads(count: int) -> None:
    """Set how many cores torch uses in this process."""
    torch.set_num_threads(count)
    torch.set_flush_denormal(True)  # dead units decay into denormals, which are very slow
