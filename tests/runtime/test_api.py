"""Training from Python."""

import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
from runs import BRIEF, INLINE

from uttt_zero import Callback, InputError, export_net, load_net, train
from uttt_zero.cli.main import run
from uttt_zero.training.store import reading

SMALL = [*INLINE[1:], *BRIEF, "budget.games=20"]


@pytest.mark.slow
def test_runs_follow_one_another_and_leave_the_process_as_it_was(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    torch.set_num_threads(2)
    try:
        on_term, first = signal.getsignal(signal.SIGTERM), train(*SMALL)
        assert (torch.get_num_threads(), signal.getsignal(signal.SIGTERM)) == (2, on_term)
    finally:
        torch.set_num_threads(1)
    with ThreadPoolExecutor() as pool:
        second = pool.submit(train, *SMALL, "seed=1", "learner.value_weight=0").result()
    assert first.status["dir"] != second.status["dir"]
    assert (len(second.games["lengths"]), second.config["seed"]) == (20, 1)
    run(["status", f"run.dir={first.status['dir']}", "format=json"])
    assert json.loads(capsys.readouterr().out) == first.status
    with pytest.warns(UserWarning, match="is finished.*Not applied: learner.reuse"):
        train(f"run.dir={first.status['dir']}", "learner.reuse=1")

    report = export_net(Path(first.status["dir"]), out=Path("a, ${b}.safetensors"))
    assert (report["to"], report["out"]) == ("safetensors", "a, ${b}.safetensors")
    assert load_net(report["out"]).head.bias.equal(load_net(first.status["dir"]).head.bias)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: train("seed=1,2", "-m"), "for the command line"),
        (lambda: train(callbacks=[Callback]), "should be an instance"),
        (lambda: export_net(too="onnx"), "too: no such key"),
    ],
)
def test_a_wrong_call_is_an_input_error(call, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=cause):
        call()
    assert not list(tmp_path.iterdir())


def test_a_runs_games_are_read_when_they_are_asked_for(tmp_path, monkeypatch, world):
    read, real = [], reading.load_games
    monkeypatch.setattr(reading, "load_games", lambda path: read.append(path) or real(path))
    monkeypatch.chdir(tmp_path)
    first = train(*SMALL, "run.dir=a")
    train("run.dir=a", "budget.games=40")
    monkeypatch.chdir("a")
    assert read == []
    assert first.games["numbers"].tolist() == [*range(20)]


def test_onnx_runtime_is_told_to_send_no_telemetry():
    script = "import os, uttt_zero; assert os.environ['ORT_DISABLE_TELEMETRY'] == '1'"
    environment = {key: value for key, value in os.environ.items() if not key.startswith("ORT_")}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
