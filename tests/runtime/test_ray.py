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

import psutil
import pytest
from faults import survive
from helpers import ROOT, SCRIPT, SUPPORT, move_lists, set_traps
from processes import actors_of, is_alive, wait_for
from runs import BRIEF, metrics, status, stored_games

from uttt_zero.training.replay import load_games
from uttt_zero.training.store.run_folder import RunFolder

pytestmark = pytest.mark.slow

SMOKE = ["train", "experiment=smoke", "format=json"]


@contextmanager
def live_run(folder, device):
    """A run that has passed a gate, and its processes. None may be left afterwards."""
    driver = psutil.Popen(
        [
            SCRIPT,
            *SMOKE,
            f"device={device}",
            "budget.minutes=5",
            "selfplay.actors=1",
            "run.report_seconds=0.2",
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


def has_games_of_a_new_champion(folder):
    return any(load_games(path).steps.any() for path in RunFolder(folder).games_files().values())


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_a_run_keeps_to_loopback_replaces_an_actor_and_loses_nothing_to_ctrl_c(tmp_path, device):
    folder, traps = tmp_path / "run", set_traps(tmp_path)
    with live_run(folder, device) as (driver, children):
        assert_on_loopback(driver, children)
        player, learner, replay = (
            actors_of(driver, role)[0] for role in ("selfplay", "learner", "replay")
        )
        assert player.nice() == learner.nice() == driver.nice()
        for actor in [replay] + [player, *actors_of(driver, "evaluator")] * (device == "cpu"):
            assert not any("libtorch" in part.path for part in actor.memory_maps())
        replay.kill()
        wait_for(lambda: status(folder)["restarts"]["replay"])
        steps = status(folder)["steps"]
        wait_for(lambda: status(folder)["steps"] > steps + 8)
        wait_for(lambda: has_games_of_a_new_champion(folder))
        os.killpg(driver.pid, signal.SIGINT)
        output, errors = driver.communicate(timeout=60)
    summary, games = json.loads(output), stored_games(folder)
    assert (driver.returncode, summary["state"]) == (130, "interrupted")
    assert all(summary["time"][job] > 0 for job in ("selfplay", "replay", "learner", "evaluator"))
    assert games.size == status(folder)["games"]
    assert set(tmp_path.iterdir()) == {folder, *traps}
    assert "Traceback" not in errors
    assert "\x1b" not in errors
    assert "a second" in errors


@pytest.mark.soak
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


@pytest.mark.soak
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
    assert sorted(places["workers"]) == ["0", "1"]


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


def test_a_notebook_trains_with_parts_from_a_cell_and_a_file_and_leaves_its_process_as_it_was(
    project,
):
    import nbformat  # the GPU tests in this file do without

    source = f"""
        import os, subprocess
        import numpy as np
        from uttt_zero import Callback, Position, train

        def steady(share):
            return FACTOR

        def all_drawn(game):
            return np.tile([0, 1, 0], (len(game.ply), 1))

        def after_a_corner(rng, count):
            return [Position().play("a1")] * count

        class Uploader(Callback):
            def on_start(self, start):
                self.process = subprocess.Popen(["sleep", "600"])

        FACTOR, os.environ["RAY_AUTH_TOKEN"] = 0.25, "mine"
        run = train(
            "--config-dir=conf", "experiment=mine", "budget.minutes=null", "budget.steps=40",
            "selfplay.actors=1", "gate.enabled=false", "run.report_seconds=0.01", *{BRIEF},
            "learner.schedule._target_=__main__.steady", "~learner.schedule.floor",
            "learner.workers=2", "replay.value_target._target_=__main__.all_drawn",
            "selfplay.starts._target_=__main__.after_a_corner", "replay.sampler=surprise",
            callbacks=[uploader := Uploader()],
        )
        print(np.nanmax(run.metrics["progress"]["learner/rate"]), uploader.process.poll())
        print(sum(run.status["restarts"].values()))
        print(*set(run.games["moves"][run.games["starts"]]))
        print(np.nanmin(run.metrics["progress"]["loss/value"]) < 0.3)
        uploader.process.kill()

        import ray
        from uttt_zero.runtime.local_ray import local_ray
        with local_ray(1, 0):  # as a second run does
            print(ray.get(ray.remote(lambda: os.environ["RAY_AUTH_TOKEN"] != "mine").remote()))
        print(*(os.environ.get(f"RAY_AUTH_{{name}}") for name in ("TOKEN", "MODE")))
    """
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(textwrap.dedent(source))])
    nbformat.write(notebook, "mine.ipynb")
    programs = Path(sys.executable).parent
    environment = os.environ | {"PATH": f"{programs}:{os.environ['PATH']}"}
    command = [programs / "jupyter", "execute", "--inplace", "mine.ipynb"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    outputs = nbformat.read("mine.ipynb", 4).cells[0].outputs
    printed = "".join(output.text for output in outputs if output.name == "stdout").split()
    assert float(printed[0]) == pytest.approx(0.025)
    assert printed[1:] == ["None", "0", "60", "True", "True", "mine", "None"]


def test_an_actor_shows_what_the_users_code_prints_and_where_it_stops_or_fails(project):
    (project / "chatty.py").write_text("""import sys
calls = 0
def loss(outputs, batch):
    global calls
    calls += 1
    if calls == 3:
        print("third call"), print("and a worry", file=sys.stderr)
        breakpoint()
    if calls == 5:
        print("last words"), {}["typo"]
    return outputs.wdl_logits.mean()
""")
    words = ["learner.losses.x._target_=chatty.loss", "faults.restarts=0", "selfplay.actors=1"]
    done = subprocess.run([SCRIPT, *SMOKE[:2], *BRIEF, *words], capture_output=True, text=True)
    assert done.stdout.splitlines() == ["(learner) third call", "(learner) last words"]
    assert "(learner) and a worry" in done.stderr
    assert f"at {project}/chatty.py:8. To stop there, add runtime=inline" in done.stderr
    frame = f'  File "{project}/chatty.py", line 10, in loss'
    assert f"last with: KeyError: 'typo'\n{frame}\n    print(" in done.stderr


def test_replies_that_wait_together_are_taken_in_the_order_of_their_calls():
    script = """
        from uttt_zero.runtime.local_ray import local_ray
        with local_ray(1, 0):
            import ray
            from uttt_zero.runtime.ray_actors import RayRuntime, _Future
            from uttt_zero.training.driver.runtime import Reply
            answer = ray.remote(lambda value: Reply(value, 0, 0))
            futures = [_Future([answer.remote(value)]) for value in range(12)]
            ray.get([future.replies[0] for future in futures])
            print(*(RayRuntime.next_reply(None, futures, 10)[1].value for _ in futures))
    """
    assert run_script(script).stdout.split() == [str(value) for value in range(12)]


def test_a_notebooks_back_end_for_plots_is_dropped_where_it_is_not_installed(monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "module://matplotlib_inline.backend_inline")
    script = """
        import os, sys
        if sys.argv[1] == "absent":
            sys.modules["matplotlib_inline"] = None
        import uttt_zero
        print("MPLBACKEND" in os.environ)
    """
    assert [run_script(script, one).stdout for one in ("absent", "present")] == [
        "False\n",
        "True\n",
    ]
