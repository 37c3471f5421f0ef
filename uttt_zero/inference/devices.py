"""Choose a device. Only a choice other than the CPU imports torch."""

import os
import re
import warnings
from contextlib import AbstractContextManager

from uttt_zero.base.errors import InputError
from uttt_zero.base.process import variables_set
from uttt_zero.base.settings import BackendName, Device
from uttt_zero.inference.cards import (
    LEAST_DRIVER,
    VISIBLE,
    Card,
    card_ids,
    find_driver,
    suitable_build,
)


def resolve_device(device: Device, backend: BackendName = "auto") -> Device:
    """Return the device to use, which for `auto` is the best one here. Refuse a missing device."""
    if backend == "compiled" and device not in ("auto", "cpu"):
        raise InputError(f"backend={backend} runs only on the CPU, not on device={device}")
    if backend == "compiled" or device == "cpu":
        return "cpu"
    import torch

    if device in ("auto", "cuda"):  # never MPS, which has not been seen to beat the CPU's kernels
        cards, problem = _select_cards()
        if cards:
            return "cuda"
        if device == "auto":
            if problem:
                warnings.warn(f"running on the CPU, because {problem}")
            return "cpu"
        if problem:
            raise InputError(f"device=cuda: {problem}. Or use device=cpu")
    elif getattr(torch, device).is_available():
        return device
    raise InputError(f"device={device}: torch {torch.__version__} finds no such device here")


def usable_cards() -> list[str]:
    """Return the CUDA cards that torch can use, as CUDA_VISIBLE_DEVICES names them.

    If there are others beside them, a warning names those, and that variable is set to hide them
    from every process that starts later, and from this one unless CUDA has started in it.
    """
    return _select_cards()[0]


def cards_hidden() -> AbstractContextManager[None]:
    """Hide the GPUs from torch, which would open them even for an optimizer's step on the CPU.

    If CUDA starts in this block, the process never sees a card again.
    """
    return variables_set({VISIBLE: ""})


def use_threads(count: int) -> None:
    """Set how many cores torch uses in this process."""
    import torch

    torch.set_num_threads(count)
    torch.set_flush_denormal(True)  # dead units decay into denormals, which are very slow


def _select_cards() -> tuple[list[str], str | None]:
    """Return the usable cards, and if a card here is not among them, why not and the fix."""
    import torch

    if torch.version.hip:  # AMD's cards, which torch also calls CUDA
        return card_ids(os.environ.get(VISIBLE), torch.cuda.device_count()), None
    driver = find_driver()
    obstacles = {card: _obstacle(card, driver.cuda) for card in driver.cards}
    usable = [card.id for card, obstacle in obstacles.items() if not obstacle]
    refused = [card for card, obstacle in obstacles.items() if obstacle]
    problem = driver.fault
    if refused:
        newest = max(refused, key=lambda card: card.capability)
        problem = f"torch {torch.__version__} {obstacles[newest]}: {_fix(newest, driver.cuda)}"
    if usable and refused:
        os.environ[VISIBLE] = ",".join(usable)
        warnings.warn(f"using {len(usable)} of {len(obstacles)} cards, because {problem}")
    if usable and not torch.cuda.is_available():
        return [], f"torch {torch.__version__} cannot start CUDA: try again in a new process"
    return usable, problem


def _obstacle(card: Card, driver_cuda: int) -> str | None:
    """Say what keeps this torch off the card, without starting CUDA."""
    import torch

    if not torch.version.cuda:
        return f"is a build without CUDA, which cannot use the {card.name}"
    if (needed := int(torch.version.cuda.partition(".")[0])) > driver_cuda:
        version = LEAST_DRIVER.get(needed, f"for CUDA {needed}")
        return f"needs NVIDIA driver {version} or later, and the {card.name} has an older one"
    # `torch.cuda.get_arch_list` may start CUDA, depending on the version of torch.
    built = (torch._C._cuda_getArchFlags() or "").split()
    if any(_runs_on(architecture, *card.capability) for architecture in built):
        return None
    major, minor = card.capability
    return f"has no kernels for the {card.name} (sm_{major}{minor}), only for {', '.join(built)}"


def _fix(card: Card, driver_cuda: int) -> str:
    if build := suitable_build(driver_cuda, card.capability):
        index = "PyPI" if build == "default" else f"https://download.pytorch.org/whl/{build}"
        return f"run `make install TORCH={build}`, or reinstall torch from {index}"
    if suitable_build(max(LEAST_DRIVER), card.capability):
        return "update the driver"
    return "the card is too old for any build of it"


def _runs_on(architecture: str, major: int, minor: int) -> bool:
    """Return whether code built for `architecture` runs on a card of this compute capability.

    Machine code (`sm_`) serves later cards of its generation, and PTX (`compute_`) all later ones.
    """
    kind, its_major, its_minor, only = re.findall(r"(\w+)_(\d+)(\d)(\w?)", architecture)[0]
    built_for = int(its_major), int(its_minor)
    if only == "a":
        return built_for == (major, minor)
    is_portable = (kind, only) == ("compute", "")
    return built_for <= (major, minor) and (built_for[0] == major or is_portable)
