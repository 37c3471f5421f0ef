"""The CPUs and memory that this process may use, which a container or Slurm may limit."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, TypeAlias

import psutil
from pydantic import AfterValidator, PositiveInt

_CGROUPS = Path("/sys/fs/cgroup")
_OWN_CGROUPS = Path("/proc/self/cgroup")


def usable_cpus() -> int:
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quotas = (
        *_cgroup_limits("", "cpu.max"),
        *_cgroup_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us"),
    )
    return min(cpus, _slurm_cpus() or cpus, *(max(1, quota // period) for quota, period in quotas))


def _at_most_cores(count: int) -> int:
    if count > usable_cpus():
        raise ValueError(f"there are only {usable_cpus()} cores")
    return count


# A config's number of workers or threads. None lets the program choose as many as are useful.
Cores: TypeAlias = Annotated[PositiveInt, AfterValidator(_at_most_cores)] | None


def usable_memory() -> int:
    """Return the bytes of memory that this process may use."""
    total = psutil.virtual_memory().total
    limits = (*_cgroup_limits("", "memory.max"), *_cgroup_limits("memory", "memory.limit_in_bytes"))
    mebibytes = _slurm("MEM_PER_NODE") or _slurm("MEM_PER_CPU") * _slurm_cpus()
    return min(total, mebibytes * 2**20 or total, *(limit for [limit] in limits))


def _cgroup_limits(controller: str, *names: str) -> Iterator[list[int]]:
    """Yield the limits of this process's cgroup and of its ancestors, since all of them apply.

    `controller` is empty for cgroup version 2.
    """
    lines = _OWN_CGROUPS.read_text().splitlines() if _OWN_CGROUPS.exists() else []
    for _, controllers, path in (line.split(":", 2) for line in lines):
        if controller in controllers.split(","):
            # A container may see its own group as the root, and then only that one exists.
            for group in (own := Path(path.lstrip("/")), *own.parents):
                files = [_CGROUPS / controller / group / name for name in names]
                if all(os.access(file, os.R_OK) for file in files):
                    words = " ".join(file.read_text() for file in files).split()
                    if words[0].isdecimal():  # no limit is `max`, or -1
                        yield [int(word) for word in words]


def _slurm_cpus() -> int:
    return _slurm("CPUS_PER_TASK") or _slurm("CPUS_ON_NODE")


def _slurm(name: str) -> int:
    """Return the value of the variable `SLURM_<name>`, or 0 if it sets no limit.

    These variables matter because not every cluster enforces a job's share through cgroups.
    """
    value = os.environ.get(f"SLURM_{name}", "")
    return int(value) if value.isdecimal() else 0
