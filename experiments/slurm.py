"""Run the Slurm job and the submitit launcher under a real Slurm: `python experiments/slurm.py`.

It needs root, and Debian's `slurm-wlm` and `munge`. The cluster is two nodes on this machine, in
namespaces from which no route leads out, and it ends with this script. It takes about six minutes.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from faults import check
from hosts import Host, isolate
from processes import wait_for

from uttt_zero import load_run
from uttt_zero.base.files import read_json

SCRIPT = Path(__file__).resolve().parents[1] / "deploy" / "slurm.sbatch"
# Slurm changes users, which it cannot do in a user namespace.
NAMESPACES = ("unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc")
SMALL = ("experiment=smoke", "selfplay.actors=1", "search.simulations=64", "device=cpu")
CONFIG = """\
ClusterName=test
SlurmctldHost={name}(10.9.0.254)
AuthInfo=socket={scratch}/munge,cred_expire=10
StateSaveLocation={scratch}/state
SlurmctldPidFile={scratch}/controller.pid
SlurmctldLogFile={scratch}/controller.log
SlurmdSpoolDir={scratch}/spool-%n
SlurmdPidFile={scratch}/%n.pid
SlurmdLogFile={scratch}/%n.log
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=2
NodeName=a NodeAddr=10.9.0.1 CPUs=4 RealMemory=16000
NodeName=b NodeAddr=10.9.0.2 CPUs=4 RealMemory=16000
PartitionName=all Nodes=ALL Default=YES
"""


def output_of(*command: Any) -> str:
    return subprocess.check_output(command, text=True).strip()


def start_slurm(scratch: Path) -> list[Host]:
    hosts = [Host(number, scratch) for number in (1, 2)]
    output_of("ip", "address", "add", "10.9.0.254/24", "dev", "hub")
    os.environ["SLURM_CONF"] = str(scratch / "slurm.conf")
    config = CONFIG.format(scratch=scratch, name=output_of("hostname", "-s"))
    (scratch / "slurm.conf").write_text(config)
    output_of("mungekey", f"--keyfile={scratch}/munge-key-file")
    files = (
        f"--{name}={scratch}/munge-{name}"
        for name in ("key-file", "pid-file", "seed-file", "log-file")
    )
    output_of("munged", "--force", f"--socket={scratch}/munge", *files)
    output_of("slurmctld")
    for name, host in zip("ab", hosts, strict=True):
        host.output_of("slurmd", "-N", name)
    wait_for(lambda: output_of("sinfo", "--noheader", "--format=%T %D") == "idle 2", 60)
    return hosts


def submit(scratch: Path, name: str, minutes: float, *options: str) -> str:
    sizes = ("--cpus-per-task=1", "--gpus-per-node=0", "--mem=3G", f"--output={scratch}/{name}.out")
    arguments = (scratch / name, *SMALL, f"budget.minutes={minutes}")
    return output_of("sbatch", "--parsable", *sizes, *options, SCRIPT, *arguments)


def check_run(folder: Path, starts: int) -> None:
    run = load_run(folder)
    assert run.status
    numbers, games = run.games["numbers"], run.status["games"]
    resumed = len(read_json(folder / "run.json")["resumed"])
    check(run.status["state"] == "finished", f"{folder} is finished")
    check(np.array_equal(numbers, np.arange(games)), f"every game of {folder} is stored once")
    check(1 + resumed >= starts, f"{folder} was started {starts} times")
    print(f"{folder.name}: finished, with {1 + resumed} starts and {games:,} games")


def main() -> None:
    isolate(NAMESPACES)
    scratch = Path(tempfile.mkdtemp(prefix="slurm-"))
    print(f"The logs and the runs are kept in {scratch}")
    os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    os.chdir(scratch)
    hosts = start_slurm(scratch)
    # The first job cannot finish in its time. The second shares a node with it.
    limit = ("--time=2", "--signal=B:USR1@30")
    jobs = [submit(scratch, "requeued", 1.6, *limit), submit(scratch, "beside", 0.2, "--nodes=1")]
    launcher = ["hydra/launcher=submitit_slurm", "hydra.launcher.timeout_min=2"]
    launcher += ["hydra.launcher.signal_delay_s=30", "hydra.launcher.max_num_timeout=5"]
    words = [*SMALL, "budget.minutes=1.6", f"run.dir={scratch}/sweep", *launcher, "--multirun"]
    with (scratch / "sweep.out").open("w") as log:  # of warnings that there is no accounting
        subprocess.run(["uttt-zero", "train", *words], stdout=log, stderr=log, check=True)
    wait_for(lambda: not output_of("squeue", "--noheader"), 600)
    for job in jobs:
        check(
            "JobState=COMPLETED" in output_of("scontrol", "show", "job", job),
            f"job {job} ends well",
        )
    for folder, starts in (("requeued", 2), ("beside", 1), ("sweep/0", 2)):
        check_run(scratch / folder, starts)
    left = {process.name() for host in hosts for process in host.processes()}
    check(left == {"slurmd"}, f"no process is left: {left}")


if __name__ == "__main__":
    main()
