import json

import numpy as np
import pytest
import torch
from helpers import cli, train_config

from uttt_zero.bench import suite, workloads

pytestmark = pytest.mark.slow

KNOWN_RATES = {
    "net: compiled on cpu, batch 256": 1e6,
    "ceiling: float32 on one core": 1e11,
    "self-play on cpu, 1 tree thread": 600,
    "arena: net@16": 150,
    "OpenSpiel: Python PUCT, free evaluator": 100,
    "OpenSpiel: C++ rollout MCTS": 200,
}


def test_a_rate_is_the_median_of_rounds_of_units_a_second(monkeypatch):
    now, costs = [0.0], iter([9, 1, 4, 2, 50, 0.5])  # the first call only warms up

    def work():
        now[0] += next(costs)
        return 10

    monkeypatch.setattr(workloads.time, "perf_counter", lambda: now[0])
    assert workloads.measure({"a": workloads.Workload("x", work)}, seconds=1) == {"a": 5}


def test_bench_times_every_part_beside_openspiel(monkeypatch):
    def measure(workloads, seconds):
        for workload in workloads.values():
            assert np.float32(1e-38) / 100 > 0  # players pay for denormals, so their timings must
            assert workload.run() > 0
        return dict.fromkeys(workloads, 1) | KNOWN_RATES

    monkeypatch.setattr(suite, "measure", measure)
    torch.set_flush_denormal(False)  # as in a new process
    report = json.loads(cli("bench", "device=cpu", "format=json").stdout)
    rates = {row["name"]: row["per_second"] for row in report["results"]}
    parts = {name.replace(":", " ").split()[0] for name in rates}
    assert parts == {
        "rules",
        "tree",
        "net",
        "self-play",
        "learner",
        "single",
        "arena",
        "label",
        "ceiling",
        "OpenSpiel",
    }
    assert report["weights"] == "net-compact"
    assert report["model"] == train_config("experiment=quick").model
    assert 0 < report["parity"]["compiled on cpu"] < 1e-4
    assert report["ceiling_share"] == pytest.approx(0.312, abs=0.001)  # 31,200 products a position
    ratios = {row["name"]: (row["puct_ratio"], row["rollout_ratio"]) for row in report["results"]}
    assert ratios["self-play on cpu, 1 tree thread"] == (6, 3)
    assert {r["name"]: r["selfplay_ratio"] for r in report["results"]}["arena: net@16"] == 0.25
    assert ratios["learner on cpu"] == (None, None)  # samples are not simulations
