"""`uttt-zero node` across network stacks: `python network_scenarios.py NAME FOLDER`."""

import os
import resource
import signal
import sys
import time
from pathlib import Path

import psutil
from hosts import Host, isolate
from processes import wait_for
from runs import BRIEF, assert_whole, status, stored_games

from uttt_zero import __version__

HEAD = "10.9.0.1:6379"


def serving(host, *words, **variables):
    node = host.start("node", *words, log="node.log", **variables)
    wait_for(lambda: node.poll() is not None or "Serving" in host.read("node.log"), 90)
    assert node.poll() is None, host.read("node.log")
    return node


def refusal(host, *words, **variables):
    assert host.start(*words, log="refusal", **variables).wait(60) == 2, host.read("refusal")
    *rays_own, line = host.read("refusal").splitlines()
    assert len(rays_own) <= 1, rays_own
    return line


def release(folder, old, new):
    """Return the variables that make a process see another version of something."""
    folder.mkdir()
    (folder / "sitecustomize.py").write_text(f"import {old.split('.')[0]}\n{old} = {new}\n")
    return {"PYTHONPATH": f"{folder}:{os.environ['PYTHONPATH']}"}


def assert_discreet(hosts, token, but=()):
    """Ray listens only on the stated ports, and no host has looked for a way out."""
    for host in hosts:
        assert not any(token in word for one in host.processes() for word in one.cmdline())
        for line in host.output_of("ss", "-Hltnp").splitlines():
            port = int(line.split()[3].rpartition(":")[2])
            assert 6379 <= port < 7379 or any(name in line for name in but), line
        assert host.output_of("nstat", "-asz", "IpOutNoRoutes").split()[2] == "0"


def join_and_leave(first, second, third, scratch):
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, most_files))
    head = serving(first, "host=10.9.0.1", "cpus=1")
    assert head.rlimit(psutil.RLIMIT_NOFILE)[0] == min(most_files, 65_536)
    assert "Cards of 10.9.0.1: none." in first.read("node.log")
    token = first.read(".ray/auth_token").strip()
    assert f"uttt-zero node join={HEAD}" in first.read("node.log")
    assert token not in first.read("node.log")

    join, ours = ("node", f"join={HEAD}"), {"RAY_AUTH_TOKEN": token}
    for variables in ({}, {"RAY_AUTH_TOKEN": "0" * 64}):
        assert "refuses this machine (10.9.0.2), whose token" in refusal(second, *join, **variables)
    assert "10.9.0.1 does not answer on port 7000" in refusal(second, "node", "join=10.9.0.1:7000")
    assert "not one of this machine's" in refusal(second, "node", "host=10.9.0.1")
    assert "port 6379 of 10.9.0.1 is in use" in refusal(first, "node", "host=10.9.0.1")
    older = release(scratch / "older", "uttt_zero.__version__", "'0.0.1'")
    expected = f"10.9.0.1 has uttt-zero {__version__}, and this machine (10.9.0.2) has 0.0.1"
    assert expected in refusal(second, *join, **ours, **older)
    other = release(scratch / "other", "platform.python_version", "lambda: '3.10.0'")
    assert "has Python 3." in refusal(second, *join, **ours, **other)

    node = serving(second, f"join={HEAD}", "cpus=1", **ours)
    assert_discreet((first, second), token)
    for host, process in ((second, node), (first, head)):
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0, host.read("node.log")
        assert not host.processes()


def survive_the_network(first, second, third, scratch):
    """The learner has a worker on each of two hosts, so that gradients cross the link too."""
    folder = scratch / "runs" / "run"
    serving(first, "host=10.9.0.1", "cpus=1")
    token = {"RAY_AUTH_TOKEN": first.read(".ray/auth_token").strip()}
    worker = serving(second, f"join={HEAD}", "cpus=1", **token)
    words = ["train", "experiment=smoke", *BRIEF, f"ray.address={HEAD}", f"run.dir={folder}"]
    words += ["run.report_seconds=0.5"]
    driver = first.start(*words, "budget.minutes=30", "learner.workers=2", log="train.log")

    def until(condition):
        wait_for(lambda: driver.poll() is not None or condition())
        assert driver.poll() is None, first.read("train.log")

    def goes_on(actors, workers):
        sizes = {"selfplay_actors": actors, "learner_workers": workers, "simulations": 5}
        until(lambda: status(folder).get("sizes") == sizes)
        before = status(folder)
        until(lambda: all(status(folder)[n] > before[n] + 40 for n in ("games", "steps")))

    goes_on(actors=2, workers=2)
    serving(third, f"join={HEAD}", "cpus=2", **token)
    goes_on(actors=2, workers=2)
    until(lambda: any("selfplay" in one.name() for one in third.processes()))
    assert_discreet((first, second, third), token["RAY_AUTH_TOKEN"], but=["ray::learner"])

    second.set_link("down")
    time.sleep(20)
    second.set_link("up")
    goes_on(actors=2, workers=2)
    assert worker.poll() is None, second.read("node.log")

    second.kill()
    until(lambda: status(folder)["restarts"]["learner"])
    goes_on(actors=1, workers=2)

    first.kill()
    kept = stored_games(folder)
    serving(first, "host=10.9.0.1", "cpus=1")
    serving(second, f"join={HEAD}", "cpus=1", **token)
    games = f"budget.games={status(folder)['games'] + 200}"
    driver = first.start(*words, games, "learner.workers=1", log="resumed.log")
    assert driver.wait(200) == 0, first.read("resumed.log")
    assert (stored_games(folder).first(kept.size).moves == kept.moves).all()
    assert_whole(folder)
    assert "Now with 1 self-play actor, 2 learner workers" in first.read("train.log")
    assert not any(text in first.read("train.log") for text in ("\x1b", "Traceback"))
    assert not any(token["RAY_AUTH_TOKEN"].encode() in p.read_bytes() for p in folder.rglob("*.*"))
    wait_for(lambda: not third.processes())
    assert f"the head at {HEAD} is lost" in third.read("node.log")


if __name__ == "__main__":
    isolate()
    (runs := Path(sys.argv[2], "runs")).mkdir()
    hosts = [Host(number, runs.parent, runs if number > 1 else None) for number in (1, 2, 3)]
    try:
        globals()[sys.argv[1]](*hosts, runs.parent)
    finally:
        for one in hosts:
            one.kill()
