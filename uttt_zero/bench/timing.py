"""Time several workloads so that their ratios can be trusted."""

import statistics
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

ROUNDS = 5


class Workload(NamedTuple):
    unit: str
    run: Callable[[], int]  # does a little work, and returns how many units it was


def measure(workloads: Mapping[str, Workload], seconds: float) -> dict[str, float]:
    """Units a second: the median of several rounds, each of which runs every workload in turn.

    A machine whose speed drifts then slows all of them alike.
    """
    for workload in workloads.values():
        workload.run()
    rates: dict[str, list[float]] = {name: [] for name in workloads}
    for _ in range(ROUNDS):
        for name, workload in workloads.items():
            start, units = time.perf_counter(), 0
            while (elapsed := time.perf_counter() - start) < seconds / ROUNDS or not units:
                units += workload.run()
            rates[name].append(units / elapsed)
    return {name: statistics.median(values) for name, values in rates.items()}
