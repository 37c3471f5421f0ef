"""Keep compiled kernels on disk, in one file for each kernel, key and set of argument types."""

import fcntl
import os
import re
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from llvmlite.binding import get_host_cpu_name
from platformdirs import user_cache_path

from uttt_zero.base.files import write_atomically
from uttt_zero.base.kernels.compiling import compiling
from uttt_zero.base.kernels.key import Reach, field_names
from uttt_zero.base.kernels.numba_hooks import host_features

MOST_BYTES, MOST_DAYS_UNUSED = 100_000_000, 30
_ENTRY = re.compile(r".+-[0-9a-f]{20}\.(kernel|lock)")


class KernelFiles:
    """One kernel's files in the cache, by its arguments' types. `parts` also decide its code."""

    def __init__(self, kernel: Any, *parts: Any) -> None:
        self._kernel, self._parts = kernel, parts

    @contextmanager
    def turn_to_compile(self, kinds: Any) -> Iterator[None]:
        """Lock an uncached kernel, so that only one process compiles it while the others wait."""
        with ExitStack() as stack:
            if not (path := self._path(kinds)).exists():
                stack.enter_context(compiling())
                with suppress(OSError):  # without a lock, each process compiles it
                    path.parent.mkdir(parents=True, exist_ok=True)
                    lock = stack.enter_context(path.with_suffix(".lock").open("w"))
                    stack.callback(path.with_suffix(".lock").unlink, missing_ok=True)
                    fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def read(self, kinds: Any) -> bytes:
        content = (path := self._path(kinds)).read_bytes()
        with suppress(OSError):
            os.utime(path)  # `prune` takes this for the time of last use
        return content

    def write(self, kinds: Any, content: bytes) -> None:
        try:
            write_atomically(self._path(kinds), content)
        except OSError as error:
            _warn_of_no_cache(error.strerror)
        else:
            prune(cache_folder())

    @cached_property
    def _code_key(self) -> str:
        return Reach(self._kernel, *self._parts).digest

    def _path(self, kinds: Any) -> Path:
        arguments = [(str(kind), field_names(kind)) for kind in kinds]
        key = Reach(self._code_key, arguments, compiler()).digest
        return cache_folder() / f"{self._kernel.__module__}.{self._kernel.__name__}-{key}.kernel"


def cache_folder() -> Path:
    return Path(numba.config.CACHE_DIR or user_cache_path("uttt-zero"))


@cache
def compiler() -> tuple[object, ...]:
    """Return what decides a kernel's machine code, apart from the kernel itself."""
    asked = numba.config
    settings = (asked.BOUNDSCHECK, asked.CPU_NAME, asked.CPU_FEATURES, int(asked.OPT))
    versions = (sys.version, numba.__version__, llvmlite.__version__, np.__version__)
    options = [Path(__file__).with_name(name).read_bytes() for name in ("jit.py", "numba_hooks.py")]
    return *settings, *versions, options, get_host_cpu_name(), host_features()


def prune(folder: Path) -> None:
    """Delete what has long been unused, and then the least recently used beyond the size limit."""
    size, oldest = 0, time.time() - MOST_DAYS_UNUSED * 86_400
    with suppress(OSError):  # another process is pruning too
        entries = [path for path in folder.iterdir() if _ENTRY.fullmatch(path.name)]
        for used, path in sorted(((path.stat().st_mtime, path) for path in entries), reverse=True):
            size += path.stat().st_size
            if used < oldest or size > MOST_BYTES:
                path.unlink()


@cache
def _warn_of_no_cache(cause: str) -> None:
    warnings.warn(
        f"kernels cannot be cached in {cache_folder()} ({cause}), so each process compiles them: "
        "NUMBA_CACHE_DIR can name another folder"
    )
