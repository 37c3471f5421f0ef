"""Choosing a GPU, checking it, and whole runs on the stand-in for one."""

import json

import gpu_check
import pytest
import stand_in
import torch
from helpers import GPUS, HALF_GPUS, train_config
from runs import BRIEF, metrics, status, train
from stand_in import STAND_IN, StandInLauncher

from uttt_zero import InputError
from uttt_zero.errors import RunError
from uttt_zero.model.devices import resolve_device
from uttt_zero.model.processors import processor_of
from uttt_zero.model.torch_backend import TorchBackend
from uttt_zero.runtime.placement import cuda_cards
from uttt_zero.training.device_check import check_device
from uttt_zero.training.loss_scaler import FIRST_SCALE, LossScaler
from uttt_zero.training.muon import Muon
from uttt_zero.training.plan import Hardware, make_plan

SHORT_MATCHES = ["rating.count=1", "evaluator.simulations=1", "evaluator.share=0.01"]
RECENT_BUILD = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120", "compute_120"]


def pretend_card(monkeypatch, capability, built=RECENT_BUILD):
    facts = {
        "is_available": True,
        "device_count": 1,
        "get_device_capability": capability,
        "get_device_name": "Some Card",
        "get_arch_list": built,
    }
    for name, fact in facts.items():
        monkeypatch.setattr(torch.cuda, name, lambda *_, fact=fact: fact)


@pytest.mark.parametrize(
    ("capability", "expected"),
    [((6, 1), "float32"), ((7, 0), "float16"), ((7, 5), "float16"), ((8, 0), "bfloat16")],
)
def test_a_card_learns_in_a_type_that_it_has(monkeypatch, capability, expected):
    pretend_card(monkeypatch, capability)
    assert processor_of("cuda").learning_type == getattr(torch, expected)


@pytest.mark.parametrize(
    ("capability", "built"),
    [((7, 5), RECENT_BUILD), ((8, 9), RECENT_BUILD), ((13, 0), RECENT_BUILD), ((9, 0), ["sm_90a"])],
)
def test_a_card_with_kernels_is_taken(monkeypatch, capability, built):
    pretend_card(monkeypatch, capability, built)
    assert resolve_device("auto") == resolve_device("cuda") == "cuda"


@pytest.mark.parametrize(
    ("capability", "built"),
    [((6, 1), RECENT_BUILD), ((7, 0), RECENT_BUILD), ((12, 0), ["sm_90", "compute_90a"])],
)
def test_a_card_without_kernels_is_named(monkeypatch, capability, built):
    pretend_card(monkeypatch, capability, built)
    cause = "no kernels for the Some Card .sm_{}{}.".format(*capability)
    with pytest.raises(InputError, match=f"{cause}.*device=cpu"):
        resolve_device("cuda")
    with pytest.warns(UserWarning, match=cause):
        assert resolve_device("auto") == "cpu"


def test_a_mac_uses_its_gpu_only_if_asked_and_then_with_one_actor(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.mps, "is_available", lambda: True)
    assert (resolve_device("auto"), resolve_device("mps")) == ("cpu", "mps")
    plan = make_plan(train_config(), Hardware(10, 0, 2**36, "mps"))
    assert (plan.actors, plan.tree_threads) == (1, 1)


@pytest.mark.parametrize(
    ("kind", "cards"), [("M1", 0), ("M4-Pro", 0), ("Apple-Silicon", 0), ("T4", 1), ("M60", 1)]
)
def test_a_clusters_apple_gpu_is_no_cuda_card(kind, cards):
    assert cuda_cards({"CPU": 8.0, "GPU": 1.0, f"accelerator_type:{kind}": 1.0}) == cards


def test_loss_scaling_saves_small_gradients_and_drops_those_that_overflow():
    weight = torch.nn.Parameter(torch.ones(2))
    scaler = LossScaler([weight])

    def gradient(backward, size):
        weight.grad = None
        backward((weight.half().float() * size).sum())
        return weight.grad[0].item()

    assert gradient(torch.Tensor.backward, 1e-8) == 0
    assert gradient(scaler.backward, 1e-8) == pytest.approx(1e-8, rel=1e-3)
    assert scaler.scale > FIRST_SCALE
    assert gradient(scaler.backward, 100) == 0
    assert [gradient(scaler.backward, 100) for _ in range(4)][-1] == pytest.approx(100, rel=1e-3)


@pytest.mark.parametrize("model", ["large model.blocks=1", "conv model.channels=8 model.blocks=1"])
@pytest.mark.parametrize("device", HALF_GPUS)
def test_a_sound_device_passes_its_check(device, model):
    assert check_device(train_config(*f"model={model}".split()), device) is None


@pytest.mark.stand_in
def test_a_full_card_is_a_fault_to_try_again_after(monkeypatch):
    def wait(_):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(StandInLauncher, "wait", wait)
    with pytest.raises(torch.OutOfMemoryError):
        check_device(train_config(), STAND_IN)


@pytest.mark.parametrize(
    ("part", "method", "cause"),
    [
        (TorchBackend, "load", "a batch differs"),
        (stand_in.Recording, "replay", "a batch differs"),
        (Muon, "step", "the learner's steps differ"),
    ],
)
@pytest.mark.stand_in
def test_a_faulty_device_fails_its_check(monkeypatch, part, method, cause):
    real, wait, on_device = getattr(part, method), StandInLauncher.wait, [part is TorchBackend]

    def noting_wait(self):
        on_device.append(True)
        wait(self)
        on_device.pop()

    monkeypatch.setattr(StandInLauncher, "wait", noting_wait)
    monkeypatch.setattr(part, method, lambda *a: None if on_device[-1] else real(*a))
    with pytest.raises(RunError, match=f"{cause}.*use device=cpu"):
        check_device(train_config("model=gated"), STAND_IN)


@pytest.fixture
def runs_on_the_stand_in(monkeypatch):
    monkeypatch.setattr("uttt_zero.runtime.launch.resolve_device", lambda *_: STAND_IN)


@pytest.mark.stand_in
@pytest.mark.usefixtures("runs_on_the_stand_in")
def test_a_whole_run_takes_the_gpu_path(tmp_path):
    summary = train(tmp_path, *BRIEF, "search.simulations=4", "budget.steps=12", *SHORT_MATCHES)
    assert json.loads((tmp_path / "run.json").read_text())["plan"]["tables"] == 2
    assert (summary["state"], summary["steps"]) == ("finished", 12)
    assert metrics(tmp_path, "gate")[-1]["candidate"] == 12


@pytest.mark.stand_in
@pytest.mark.usefixtures("runs_on_the_stand_in")
def test_a_run_stops_before_its_first_game_on_a_card_that_fails(tmp_path, monkeypatch):
    def wait(_):
        raise RuntimeError("CUDA error: an illegal memory access\nand much more")

    monkeypatch.setattr(StandInLauncher, "wait", wait)
    with pytest.raises(RunError, match=r"\(CUDA error: an illegal memory access\): use device=cpu"):
        train(tmp_path, *BRIEF, "budget.games=9")
    assert (status(tmp_path)["state"], status(tmp_path)["games"]) == ("failed", 0)


@pytest.mark.parametrize("device", GPUS)
def test_a_net_with_dropout_passes_the_check(device, tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text("""
import torch, uttt_zero
class Dropping(uttt_zero.Net):
    def __init__(self):
        super().__init__()
        self.layers = torch.nn.Sequential(torch.nn.Dropout(0.9), torch.nn.Linear(10, 84))
    def forward(self, position):
        return self.layers((position % 3).to(self.layers[1].bias.dtype)).split([81, 3], 1)
""")
    monkeypatch.setenv("UTTT_ZERO_MODELS", str(tmp_path / "mine.py"))
    config = train_config().model_copy(update={"model": {"architecture": "Dropping"}})
    assert check_device(config, device) is None


@pytest.mark.parametrize(
    ("selfplay", "replay", "learner", "use", "part"),
    [
        (0.5, 0.1, 0.98, 0.9, "the learner"),
        (0.99, 0.1, 0.9, 0.95, "the card"),
        (0.99, 0.1, 0.3, 0.2, "the CPU's trees"),
        (0.4, 0.95, 0.3, 0.2, "the replay buffer"),
        (0.4, 0.1, 0.3, 0.2, "the driver"),
    ],
)
def test_the_report_names_the_part_that_limits_a_run(selfplay, replay, learner, use, part):
    busy = {"busy/selfplay": selfplay, "busy/replay": replay, "busy/learner": learner}
    speeds = {f"speed/{unit}": 1000 for unit in ("simulations", "games", "samples")}
    lines = [{"kind": "progress", "share": 0.1}, {"kind": "progress", "share": 0.5} | busy | speeds]
    *_, card, limit = gpu_check.describe_run(lines, use)
    assert card.endswith(f"{use:.0%}")
    assert limit.startswith(f"limited by {part}")


@pytest.mark.parametrize(("answer", "use"), [("7\\n93", [0.93]), ("[N/A]", [])])
def test_the_cards_use_is_read_where_it_is_told(tmp_path, monkeypatch, answer, use):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert gpu_check.card_use() == []
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\nprintf '{answer}'")
    (tmp_path / "nvidia-smi").chmod(0o755)
    assert gpu_check.card_use() == use


def test_gpu_check_does_not_pass_by_skipping_everything(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(SystemExit, match="finds no such device"):
        gpu_check.main()
