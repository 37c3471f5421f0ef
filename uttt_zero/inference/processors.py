"""What a device can do: in which types it computes, and how work is launched."""

from typing import NamedTuple

import torch

from uttt_zero.base.settings import Device
from uttt_zero.inference.launchers import CudaLauncher, Launcher, MpsLauncher


class Processor(NamedTuple):
    device: Device  # never "auto"
    launcher: type[Launcher]
    playing_type: torch.dtype
    learning_type: torch.dtype  # the dtype of a step's matrix products; the weights stay in float32


def processor_of(device: Device) -> Processor:
    if device == "cuda":
        # Tensor cores came with Volta (7), and bfloat16 with Ampere (8). Earlier cards only emulate
        # bfloat16, though `torch.cuda.is_bf16_supported()` says yes.
        major, _ = torch.cuda.get_device_capability()
        learning = torch.bfloat16 if major >= 8 else torch.float16 if major == 7 else torch.float32
        return Processor(device, CudaLauncher, torch.float16, learning)
    if device == "mps":
        return Processor(device, MpsLauncher, torch.float32, torch.float32)
    # Most CPUs only emulate bfloat16, which is far slower than float32.
    learning = torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
    return Processor(device, Launcher, torch.float32, learning)
