"""Ask NVIDIA's driver for its cards, and choose the build of torch that suits them.

`make` runs this file before anything is installed, so it imports only the standard library.
"""

import ctypes
import json
import os
import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import NamedTuple

VISIBLE = "CUDA_VISIBLE_DEVICES"
LEAST_DRIVER = {12: 525, 13: 580}  # by the major version of CUDA
# The pinned torch's builds, best first: each one's CUDA, and its oldest and newest capability.
_BUILDS = {
    "default": (13, (7, 5), (99, 0)),
    "cu126": (12, (5, 0), (9, 0)),
    "cu129": (12, (7, 5), (99, 0)),
}
_DEVICE_FILES = Path("/dev")
_STUB_LIBRARY, _NO_DEVICE = 34, 100  # values of CUresult
_CAPABILITY_MAJOR, _CAPABILITY_MINOR = 75, 76  # values of CUdevice_attribute


class Card(NamedTuple):
    id: str  # as CUDA_VISIBLE_DEVICES names it
    name: str
    capability: tuple[int, int]


class Driver(NamedTuple):
    cuda: int = 0  # the latest major version that it runs, or 0 if there is no driver
    cards: tuple[Card, ...] = ()  # those that CUDA_VISIBLE_DEVICES leaves, in CUDA's order
    fault: str | None = None  # why it cannot list them, and the fix


def find_driver() -> Driver:
    return _find_driver(os.environ.get(VISIBLE))


def card_ids(visible: str | None, count: int) -> list[str]:
    """Return the names of the `count` cards that this value of CUDA_VISIBLE_DEVICES leaves."""
    # CUDA stops at the first name that is no card's.
    return visible.split(",")[:count] if visible else [str(index) for index in range(count)]


def suitable_build(cuda: int, capability: tuple[int, int]) -> str | None:
    """Return the value of `make`'s TORCH for a card under a driver that runs this CUDA."""
    for build, (its_cuda, oldest, newest) in _BUILDS.items():
        if its_cuda <= cuda and oldest <= capability <= newest:
            return build
    return None


def choose_build(driver: Driver) -> tuple[str, str]:
    """Return the value of `make`'s TORCH for the newest card here, and the reason."""
    if sys.platform != "linux":
        return "default", "this system has no other"
    if not driver.cuda:
        return "cpu", driver.fault or "this machine has no NVIDIA driver"
    # A driver that shows no card may be a login node's. Every build runs on an Ampere card.
    unseen = Card("", "cards that it may run elsewhere", (8, 0))
    card = max(driver.cards, key=lambda card: card.capability, default=unseen)
    subject = f"NVIDIA's driver for CUDA {driver.cuda} and the {card.name}"
    if build := suitable_build(driver.cuda, card.capability):
        return build, f"it suits {subject}"
    return "cpu", f"no other suits {subject}"


@cache
def _find_driver(visible: str | None) -> Driver:
    """Query the driver in a subprocess, as CUDA reads CUDA_VISIBLE_DEVICES only once a process."""
    if visible == "":
        return Driver()
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        if not any(_DEVICE_FILES.glob("nvidia[0-9]*")):
            return Driver()
        return Driver(
            fault="there is an NVIDIA card, but its driver's libcuda.so.1 cannot be loaded: "
            "add that file's folder to LD_LIBRARY_PATH"
        )
    answer = subprocess.run([sys.executable, "-I", __file__, "ask"], capture_output=True, text=True)
    if answer.returncode:
        cause = answer.stderr.strip().rpartition("\n")[2] or f"status {answer.returncode}"
        return Driver(fault=f"NVIDIA's driver does not start ({cause}): see what nvidia-smi says")
    cuda, found = json.loads(answer.stdout)
    pairs = zip(card_ids(visible, len(found)), found, strict=True)
    return Driver(cuda, tuple(Card(id, name, (major, minor)) for id, (name, major, minor) in pairs))


def _ask_driver() -> tuple[int, list[tuple[str, int, int]]]:
    """Return the driver's CUDA, and each card's name and capability. This opens no context."""
    library = ctypes.CDLL("libcuda.so.1")

    def check(result: int) -> None:
        if result:
            sys.exit(f"CUDA error {result}")

    def number(function: str, *arguments: int) -> int:
        check(library[function](ctypes.byref(value := ctypes.c_int()), *arguments))
        return value.value

    # The CUDA toolkit ships a stub library for linking.
    if (result := library.cuInit(0)) == _STUB_LIBRARY:
        return 0, []
    cuda, cards = number("cuDriverGetVersion") // 1000, list[tuple[str, int, int]]()
    if result == _NO_DEVICE:
        return cuda, cards
    check(result)
    for index in range(number("cuDeviceGetCount")):
        device, name = number("cuDeviceGet", index), ctypes.create_string_buffer(256)
        check(library.cuDeviceGetName(name, len(name), device))
        major = number("cuDeviceGetAttribute", _CAPABILITY_MAJOR, device)
        minor = number("cuDeviceGetAttribute", _CAPABILITY_MINOR, device)
        cards.append((name.value.decode(), major, minor))
    return cuda, cards


if __name__ == "__main__":
    if sys.argv[1:] == ["ask"]:
        print(json.dumps(_ask_driver()))
    else:
        os.environ.pop(VISIBLE, None)  # the build is for the machine, and not for this shell
        print(*choose_build(find_driver()))
