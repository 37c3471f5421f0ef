"""The files in deploy/. Slurm and uttt-zero are stand-ins that only write a log."""

import os
import re
import signal
import subprocess
import tomllib
from contextlib import suppress
from pathlib import Path

import check_rayjob
import pytest
import yaml
from processes import is_alive, wait_for

from uttt_zero.base.config.compose import compose_job
from uttt_zero.training.config import TrainConfig

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
SCRIPT = ROOT / "deploy" / "slurm.sbatch"
STAND_INS = {
    "scontrol": """
        case $2 in
            hostnames) printf "%s\\n" a b c ;;
            node) echo "NodeName=$3 NodeAddr=$3.lan Arch=x86" ;;
            *) echo "$*" >>log ;;
        esac
    """,
    "srun": """
        until [[ $1 == uttt-zero ]]; do [[ $1 == --nodelist=* ]] && node=${1#*=}; shift; done
        echo $$ >"pid-$node"; echo "$node: $* with ${#RAY_AUTH_TOKEN} digits" >>log; exec "$@"
    """,
    "uttt-zero": """
        if [[ $1 == node ]]; then
            [[ -e no-head ]] && exit 1
            [[ -e no-card && $* == *c.lan*=cuda* ]] && echo 'error: device=cuda' >&2 && exit 2
            [[ -e slow-head ]] || printf '%s\\n' "uttt-zero node join=b.lan:20042" Serving
            exec sleep 60
        fi
        trap 'sleep 0.3; echo saved >>log; [[ -e ends-anyway ]] && exit 0; exit 130' TERM
        printf '%s\\n' "$@" >arguments; echo training >>log
        until [[ -s exit ]]; do sleep 0.05; done; exit "$(<exit)"
    """,
}


class SlurmJob:
    def __init__(self, folder):
        self.folder = folder
        for name, body in STAND_INS.items():
            (folder / name).write_text(f"#!/usr/bin/env bash\n{body}\n")
            (folder / name).chmod(0o755)
        (folder / "log").touch()

    def start(self, until=("training", "a: ", "c: "), cards=0):
        slurm = {"SLURM_JOB_ID": "42", "SLURM_JOB_NODELIST": "[a-c]", "SLURM_CPUS_PER_TASK": "4"}
        self.process = subprocess.Popen(
            ["bash", SCRIPT, "my runs/a", "seed=3"],
            cwd=self.folder,
            env=slurm
            | {
                "SLURMD_NODENAME": "b",
                "SLURM_GPUS_ON_NODE": str(cards),
                "PATH": f"{self.folder}:/usr/bin:/bin",
            },
            start_new_session=True,
        )
        wait_for(lambda: all(word in "\n".join(self.log) for word in until), seconds=20)

    @property
    def log(self):
        return (self.folder / "log").read_text().splitlines()

    def step(self, node):
        return int((self.folder / f"pid-{node}").read_text())

    def warn_of_time_limit(self):
        [name] = re.findall(r"^#SBATCH --signal=B:(\w+)@\d+$", SCRIPT.read_text(), re.MULTILINE)
        self.process.send_signal(signal.Signals[f"SIG{name}"])


@pytest.fixture
def job(tmp_path):
    yield (job := SlurmJob(tmp_path))
    with suppress(ProcessLookupError):
        os.killpg(job.process.pid, signal.SIGKILL)


def test_the_run_outlives_a_worker_node_and_leaves_no_step(job):
    job.start()
    start = "{0}: uttt-zero node host={0}.lan port=0 cpus=4 device=auto {1}with 64 digits".format
    assert set(job.log) == {
        start("b", ""),
        *(start(node, "join=b.lan:20042 ") for node in "ac"),
        "training",
    }
    assert "\n#SBATCH --no-kill\n" in SCRIPT.read_text()  # or Slurm itself ends the job
    os.kill(job.step("c"), signal.SIGKILL)
    with pytest.raises(subprocess.TimeoutExpired):
        job.process.wait(0.5)
    (job.folder / "exit").write_text("0")
    assert (job.process.wait(20), len(job.log)) == (0, 4)
    wait_for(lambda: not any(is_alive(job.step(node)) for node in "ab"), seconds=20)


def test_at_the_time_limit_the_run_is_saved_and_then_queued_again(job):
    job.start()
    job.warn_of_time_limit()
    assert (job.process.wait(20), job.log[-2:]) == (130, ["saved", "requeue 42"])
    assert "\n#SBATCH --requeue\n" in SCRIPT.read_text()
    command, *overrides = (job.folder / "arguments").read_text().splitlines()
    config = compose_job(command, overrides).typed(TrainConfig)
    assert (config.run.dir, config.seed, config.ray.address) == ("my runs/a", 3, "b.lan:20042")


def test_a_time_limit_before_the_run_has_started_queues_it_again_too(job):
    (job.folder / "slow-head").touch()
    job.start(until=["b: "])
    job.warn_of_time_limit()
    assert (job.process.wait(20), job.log[1:]) == (130, ["requeue 42"])


@pytest.mark.parametrize(("ending", "status"), [("cancel", 130), ("fail", 2), ("just in time", 0)])
def test_no_other_ending_queues_it_again(job, ending, status):
    job.start()
    if ending == "cancel":
        job.process.terminate()
    elif ending == "fail":
        (job.folder / "exit").write_text("2")
    else:
        (job.folder / "ends-anyway").touch()
        job.warn_of_time_limit()
    assert job.process.wait(20) == status
    assert ("saved" in job.log, "requeue 42" in job.log) == (ending != "fail", False)


def test_a_head_that_does_not_start_ends_the_job(job, capfd):
    (job.folder / "no-head").touch()
    job.start(until=[])
    assert (job.process.wait(20), len(job.log)) == (1, 1)
    assert "Ray did not start on b" in capfd.readouterr().err


def test_a_job_with_cards_is_refused_if_any_node_cannot_use_its_own(job):
    (job.folder / "no-card").touch()
    job.start(until=[], cards=1)
    assert (job.process.wait(20), "training" in job.log) == (2, False)


def test_the_ray_job_names_the_ray_that_its_image_gets_and_a_valid_run():
    spec = yaml.safe_load(check_rayjob.JOB.read_bytes())["spec"]
    assert (
        f"\nray=={spec['rayClusterSpec']['rayVersion']}\n" in (ROOT / "constraints.txt").read_text()
    )
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert project["optional-dependencies"]["cluster"] == ["ray[default]"]
    assert "'.[cluster]'" in (ROOT / "deploy" / "Dockerfile").read_text()
    _, command, *overrides = spec["entrypoint"].split()
    config = compose_job(command, overrides).typed(TrainConfig)
    assert config.run.dir.startswith("/runs/")


def test_the_ray_jobs_pods_get_a_token_and_find_the_driver():
    cluster = yaml.safe_load(check_rayjob.JOB.read_bytes())["spec"]["rayClusterSpec"]
    assert cluster["authOptions"] == {"mode": "token"}
    image = (ROOT / "deploy" / "Dockerfile").read_text()
    assert "\nENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64\n" in image


def test_the_schema_check_finds_unknown_fields_and_wrong_types():
    groups = {"items": {"properties": {"replicas": {"type": "integer"}}}}
    schema = {"properties": {"apiVersion": {}, "kind": {}, "groups": groups}}
    versions = [{"name": "v1", "schema": {"openAPIV3Schema": schema}}]
    definition = {"spec": {"group": "ray.io", "names": {"kind": "RayJob"}, "versions": versions}}
    job = {"apiVersion": "ray.io/v1", "kind": "RayJob", "groups": [{"replicas": 2}]}
    assert check_rayjob.faults(job, definition) == []
    for change in ({"groups": [{"replica": 2}]}, {"groups": [{"replicas": "2"}]}, {"kind": "Job"}):
        assert len(check_rayjob.faults(job | change, definition)) == 1
