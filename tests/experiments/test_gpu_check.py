import re
import subprocess

import gpu_check
import pytest


@pytest.mark.parametrize(
    ("selfplay", "replay", "learner", "part"),
    [
        (0.5, 0.1, 0.98, "the learner"),
        (0.99, 0.1, 0.9, "self-play"),
        (0.4, 0.95, 0.3, "the replay buffer"),
        (0.4, 0.1, 0.3, "the driver"),
    ],
)
def test_the_report_names_the_part_that_limits_a_run(selfplay, replay, learner, part):
    busy = {"busy/selfplay": selfplay, "busy/replay": replay, "busy/learner": learner}
    speeds = {f"speed/{unit}": 1000 for unit in ("simulations", "games", "samples")}
    lines = [{"kind": "progress", "share": 0.1}, {"kind": "progress", "share": 0.5} | busy | speeds]
    assert gpu_check.describe_run(lines)[-1].startswith(f"limited by {part}")


@pytest.mark.parametrize(
    ("net", "small", "large", "limit"),
    [(9, 3, 8, "fixed cost"), (9, 8, 8.5, "arithmetic"), (30, 8, 8.5, "trees")],
)
def test_two_batch_sizes_tell_what_limits_self_play(net, small, large, limit):
    assert limit in gpu_check.limit_of_selfplay(net, small, large)


@pytest.mark.slow
def test_its_tests_are_collected_with_no_package_but_pytest():
    absent = ["playwright", "pyspiel", "wasmtime", "hypothesis", "nbformat", "xdist", "jsonschema"]
    script = f"import sys, pytest; sys.modules.update(dict.fromkeys({absent})); pytest.main()"
    python, _, _, *words = gpu_check.pytest_command("cuda")
    command = [python, "-c", script, "--collect-only", "--disable-plugin-autoload", *words]
    printed = subprocess.check_output(command, cwd=gpu_check.ROOT, text=True)
    assert int(re.search(r"(\d+)/\d+ tests collected \(\d+ deselected\) in", printed)[1]) > 20


def test_gpu_check_does_not_pass_by_skipping_everything(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with pytest.raises(SystemExit, match="finds no such device"):
        gpu_check.main()
