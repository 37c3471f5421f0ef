"""The whole benchmark: choose the net, check the back ends, and time everything."""

import platform
import re
import warnings
from pathlib import Path
from typing import Any

import torch

from uttt_zero.base.errors import InputError
from uttt_zero.base.files import shipped_nets
from uttt_zero.base.kernels.intrinsics import has_feature
from uttt_zero.base.own.code import name_of
from uttt_zero.bench import workloads
from uttt_zero.bench.workloads import measure
from uttt_zero.game.random_play import running_games
from uttt_zero.game.rules import perft
from uttt_zero.inference.backend import CPU_BATCH
from uttt_zero.inference.compiled_backend import CompiledBackend
from uttt_zero.inference.devices import resolve_device
from uttt_zero.inference.loading import OpenedNet, create_backend, reference_of
from uttt_zero.inference.net_checks import check_net
from uttt_zero.inference.parity import TOLERANCE, check_parity
from uttt_zero.model.calibration import DrawCalibration
from uttt_zero.model.checkpoint import Checkpoint
from uttt_zero.search.rules import heads_read_by
from uttt_zero.training.config import TrainConfig
from uttt_zero.training.driver.compiled_run import compile_for_run
from uttt_zero.training.plan import make_plan, this_machine

POSITIONS = 4096
_MOST_PRODUCTS = 500_000  # for each position
_INSTRUCTION_SETS = ("avx512f", "avx2", "neon")
CEILING = "ceiling: float32 on one core"


def run_benchmark(config: TrainConfig, seconds: float) -> dict[str, Any]:
    torch.set_num_threads(1)
    device = resolve_device(config.device, config.backend)
    plan = make_plan(config, [this_machine(gpus=1)], device)
    weights, net = _weights(config)
    check_net(net)
    net, trace = compile_for_run(config, net)
    positions = running_games(max(POSITIONS, plan.games))
    states, few = positions.states, positions.part(0, CPU_BATCH)

    on_cpu = create_backend(net, "cpu", config.backend)
    backends = {("torch", "cpu"): create_backend(net, "cpu", "torch"), (on_cpu.name, "cpu"): on_cpu}
    if device != "cpu":
        backends["torch", device] = create_backend(net, device)
    parity = {}
    for (name, where), backend in backends.items():
        label, channel = f"{name} on {where}", backend.channel(len(states))
        tolerance = TOLERANCE.get(name, TOLERANCE[where])
        parity[label] = check_parity(label, channel, reference_of(net).predict, states, tolerance)

    root_rule = name_of(config.search.root)
    heads = create_backend(net, "cpu", config.backend, heads_read_by(config.search)).heads
    suite = {
        "rules: perft": workloads.Workload("positions", lambda: perft(5)),
        "tree: rollout UCT": workloads.rollout_search(few),
        f"tree: {root_rule}, free evaluator": workloads.tree(config.search, few.states, heads),
    }
    for (name, where), backend in backends.items():
        for batch in (1, CPU_BATCH if where == "cpu" else plan.games):
            label = f"net: {name} on {where}, batch {batch}"
            suite[label] = workloads.inference(backend, states, batch)
    searching = create_backend(net, "cpu", config.backend, prefers_speed=True)
    if isinstance(searching, CompiledBackend) and searching.native.rounds:
        label, channel = "compiled in bfloat16", searching.channel(len(states))
        tolerance, reference = TOLERANCE["bfloat16"], reference_of(net).predict
        parity[label] = check_parity(label, channel, reference, states, tolerance, on_average=True)
        suite[f"net: {label}, batch {CPU_BATCH}"] = workloads.inference(
            searching, states, CPU_BATCH
        )
    suite[CEILING] = workloads.ceiling()
    suite["single tree on cpu, net included"] = workloads.single_tree(searching, few)
    # With a slower net, one batch of games could take minutes.
    if isinstance(on_cpu, CompiledBackend) and on_cpu.native.program.products < _MOST_PRODUCTS:
        suite |= workloads.in_step(OpenedNet(on_cpu, config.rules, DrawCalibration()), positions)
    threads = f"{plan.tree_threads} tree thread{'s' * (plan.tree_threads > 1)}"
    roles = workloads.selfplay_and_learner(config, plan, net, trace)
    suite[selfplay := f"self-play on {device}, {threads}"], suite[f"learner on {device}"] = roles
    try:
        suite |= workloads.openspiel(few, config.search.simulations)
    except InputError as error:
        warnings.warn(f"no ratios, because {error}")

    rates = measure(suite, seconds)

    def ratio(name: str, yardstick: str) -> float | None:
        compares = yardstick in suite and suite[name].unit == suite[yardstick].unit
        return rates[name] / rates[yardstick] if compares else None

    ceiling_share = None
    if isinstance(on_cpu, CompiledBackend):
        positions_a_second = rates[f"net: compiled on cpu, batch {CPU_BATCH}"]
        ceiling_share = on_cpu.native.program.products * positions_a_second / rates[CEILING]

    return {
        "cpu": _cpu_name(),
        "instruction_set": next(filter(has_feature, _INSTRUCTION_SETS), platform.machine()),
        "ceiling_share": ceiling_share,
        "device": torch.cuda.get_device_name() if device == "cuda" else device,
        "model": config.model,
        "weights": weights,
        "simulations": config.search.simulations,
        "parity": parity,
        "results": [
            {
                "name": name,
                "unit": workload.unit,
                "per_second": rates[name],
                "selfplay_ratio": ratio(name, selfplay),
                "puct_ratio": ratio(name, workloads.PYTHON_PUCT),
                "rollout_ratio": ratio(name, workloads.ROLLOUT_MCTS),
            }
            for name, workload in suite.items()
        ],
    }


def _weights(config: TrainConfig) -> tuple[str, Checkpoint]:
    """Return the name and checkpoint of a shipped net with this model, or else untrained weights.

    Trained weights are preferred, because they decide the shapes of the search trees.
    """
    for name, path in shipped_nets().items():
        checkpoint = Checkpoint.load(path)
        is_same_game = ("open" in checkpoint.rules) == ("open" in config.rules)
        if checkpoint.model == config.model and is_same_game:
            return name, checkpoint
    return "untrained", Checkpoint.untrained(config.model, config.rules, config.seed)


def _cpu_name() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"(?m)^model name\s*:(.*)", info.read_text() if info.exists() else "")
    return named[1].strip() if named else platform.processor() or platform.machine()
