"""Real Ray, always in a process of its own and on loopback."""

import ipaddress
import json
import os
import signal
import subprocess
import sys
import textwrap
from contextlib import contextmanager, suppress
from pathlib import Path

import nbformat
import psutil
import pytest
from faults import survive
from helpers import COMMAND, ROOT, SUPPORT, move_lists
from processes import actors_of, is_alive, wait_for
from runs import BRIEF, metrics, status, stored_games

pytestmark = pytest.mark.slow

SMOKE = ["train", "experiment=smoke", "format=json"]


@contextmanager
def live_run(folder, device):
    """A run that has passed a gate, and its processes. None may be left afterwards."""
    driver = psutil.Popen(
        [
            *COMMAND,
            *SMOKE,
            f"device={device}",
            "budget.minutes=5",
            "selfplay.actors=1",
            *BRIEF,
            f"run.dir={folder}",
        ],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        cwd=folder.parent,
        start_new_session=True,
    )
    try:
        wait_for(lambda: status(folder).get("promotions") or driver.poll() is not None)
        assert driver.poll() is None, driver.stderr.read()
        children = driver.children(recursive=True)
        yield driver, children
        wait_for(lambda: not any(is_alive(child.pid) for child in children), seconds=20)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(driver.pid, signal.SIGKILL)


def is_loopback(address):
    ip = ipaddress.ip_address(address.ip)
    return (getattr(ip, "ipv4_mapped", None) or ip).is_loopback


def assert_on_loopback(driver, children):
    sockets, words = [], []
    for process in (driver, *children):
        with suppress(psutil.NoSuchProcess):  # Ray ends its idle workers when it likes
            sockets += process.net_connections("inet")
            words += process.cmdline()
    assert any(s.status == psutil.CONN_LISTEN for s in sockets)
    assert all(is_loopback(address) for s in sockets for address in (s.laddr, s.raddr) if address)
    assert not any(word.endswith("/dashboard.py") for word in words)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_a_run_uses_every_role_on_loopback_and_ctrl_c_loses_nothing(tmp_path, device):
    folder = tmp_path / "run"
    with live_run(folder, device) as (driver, children):
        assert_on_loopback(driver, children)
        player, learner, replay = (
            actors_of(driver, role)[0] for role in ("selfplay", "learner", "replay")
        )
        assert player.nice() == learner.nice() == driver.nice()
        assert not any("libtorch" in part.path for part in replay.memory_maps())
        games_at_promotion = status(folder)["games"]
        wait_for(lambda: status(folder)["games"] > games_at_promotion + 500)
        os.killpg(driver.pid, signal.SIGINT)
        output, errors = driver.communicate(timeout=60)
    summary, games = json.loads(output), stored_games(folder)
    assert (driver.returncode, summary["state"]) == (130, "interrupted")
    assert all(summary["time"][job] > 0 for job in ("selfplay", "replay", "learner", "evaluator"))
    assert games.size == status(folder)["games"]
    assert games.steps.max() > 0  # self-play took up a new champion
    assert list(tmp_path.iterdir()) == [folder]
    assert "Traceback" not in errors
    assert "\x1b" not in errors
    assert "a second" in errors


def test_a_run_survives_a_kill_of_each_role_and_of_itself(tmp_path):
    targets = ["learner", "replay", "selfplay", "evaluator"]  # `survive` adds the whole run
    assert "each stored once" in survive(targets, tmp_path, longest_pause=3, seed=0)


def run_script(script, *arguments):
    command = [sys.executable, "-c", textwrap.dedent(script), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


def on_a_cluster(scenario, folder):
    command = [sys.executable, (SUPPORT / "cluster_scenarios.py"), scenario, folder]
    environment = os.environ | {"PYTHONPATH": f"{ROOT}:{ROOT}/experiments"}
    done = subprocess.run(command, capture_output=True, text=True, timeout=400, env=environment)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_run_uses_a_node_that_joins_outlives_one_that_is_lost_and_heeds_sigterm(tmp_path):
    on_a_cluster("lose_a_node", tmp_path)
    folder = tmp_path / "run"
    assert status(folder)["state"] == "interrupted"
    assert {line["role"] for line in metrics(folder, "fault")} == set(status(folder)["restarts"])
    assert len(set(move_lists(stored_games(folder)))) == status(folder)["games"]


def test_actors_spread_over_declared_gpus(tmp_path):
    places = json.loads(on_a_cluster("declared_gpus", tmp_path).splitlines()[-1])
    assert places["device"] == "cuda"
    assert sorted(gpu for _, gpu in places["selfplay"]) == ["0", "0", "1"]
    assert len({tuple(place) for place in places["selfplay"]}) == 3
    assert places["learner"] in places["selfplay"]


def test_ray_is_not_started_if_its_private_hook_is_gone():
    script = """
        from uttt_zero.runtime.local_ray import loopback_only
        with loopback_only():
            from ray._private.node import Node
        del Node.start_api_server
        with loopback_only():
            pass
    """
    assert "cannot be kept to loopback" in run_script(script).stderr


def test_a_notebook_trains_twice_with_a_part_from_one_of_its_cells(tmp_path):
    source = f"""
        import subprocess
        import numpy as np
        from uttt_zero import Callback, train

        def steady(share):
            return FACTOR

        class Uploader(Callback):
            def on_start(self, start):
                self.process = subprocess.Popen(["sleep", "600"])

        for FACTOR in (0.5, 0.25):
            run = train(
                "experiment=smoke", "budget.minutes=null", "budget.steps=80", "selfplay.actors=1",
                "gate.enabled=false", "learner.schedule._target_=__main__.steady", *{BRIEF},
                "run.report_seconds=0.01", callbacks=[uploader := Uploader()],
            )
            print(np.nanmax(run.metrics["progress"]["learner/rate"]), uploader.process.poll())
            uploader.process.kill()
    """
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(textwrap.dedent(source))])
    nbformat.write(notebook, tmp_path / "mine.ipynb")
    programs = Path(sys.executable).parent
    environment = os.environ | {"PATH": f"{programs}:{os.environ['PATH']}"}
    command = [programs / "jupyter", "execute", "--inplace", "mine.ipynb"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    outputs = nbformat.read(tmp_path / "mine.ipynb", 4).cells[0].outputs
    printed = "".join(output.text for output in outputs if output.name == "stdout").split()
    assert [*map(float, printed[::2])] == pytest.approx([0.003, 0.0015])
    assert printed[1::2] == ["None", "None"]
    assert len(list((tmp_path / "runs").iterdir())) == 2
