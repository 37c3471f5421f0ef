#!/usr/bin/env bash
# A Slurm job: sbatch deploy/slurm.sbatch RUN_DIR [key=value ...]
# Submit it from an environment that has uttt-zero on its PATH. For nodes without cards, put
# --gpus-per-node=0 before the script's name, and experiment=cpu_cluster after RUN_DIR.
# The run outlives any node but this script's own. If that is lost, or the job is pre-empted or out
# of time, the job is queued again and goes on from RUN_DIR.
#SBATCH --job-name=uttt-zero
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=16
#SBATCH --gpus-per-node=1
#SBATCH --mem=32G
#SBATCH --time=04:30:00
#SBATCH --signal=B:USR1@120
#SBATCH --no-kill
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

run_dir=${1:?name the run folder}
shift
head=$SLURMD_NODENAME # with the driver, so that no other node is needed
RAY_AUTH_TOKEN=$(od -An -N32 -tx1 /dev/urandom | tr -d ' \n')
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token
logs=$(mktemp -d)

driver='' stopped_by=''
stop() { # the driver saves the run when it gets TERM
  stopped_by=$1
  [[ -z $driver ]] || kill -TERM "$driver" 2>/dev/null || true
}
trap 'stop time' USR1
trap 'stop slurm' TERM
trap 'kill $(jobs -p) 2>/dev/null || true; rm -r "$logs"' EXIT

# A job that was given cards must not spend its hours on the CPUs, as it would with the wrong torch.
device=auto
[[ ${SLURM_GPUS_ON_NODE:-0} == 0 || " $* " == *" device=cpu "* ]] || device=cuda

declare -A steps
start_node() { # port=0 takes any free range, so that jobs can share a node
  local address
  address=$(scontrol show node "$1" | sed -n 's/.*NodeAddr=\([^ ]*\).*/\1/p')
  srun --nodes=1 --ntasks=1 --nodelist="$1" --cpus-per-task="$SLURM_CPUS_PER_TASK" --no-kill \
    uttt-zero node "host=$address" port=0 "cpus=$SLURM_CPUS_PER_TASK" "device=$device" "${@:2}" \
    2>&1 | tee "$logs/$1" &
  steps[$1]=$!
}
await_node() {
  until [[ $stopped_by ]] || grep -qs ^Serving "$logs/$1"; do
    if ((SECONDS > 300)) || ! kill -0 "${steps[$1]}" 2>/dev/null; then
      echo "error: Ray did not start on $1" >&2
      if grep -qs '^error: device=cuda' "$logs/$1"; then exit 2; fi
      return 1
    fi
    sleep 0.2 || true
  done
}

start_node "$head"
await_node "$head"
if [[ -z $stopped_by ]]; then
  address=$(sed -n 's/.*node join=//p' "$logs/$head")
  for node in $(scontrol show hostnames "$SLURM_JOB_NODELIST"); do
    [[ $node == "$head" ]] || start_node "$node" "join=$address"
  done
  # The run is sized for the nodes that are there at its start, and does without one that fails.
  for node in "${!steps[@]}"; do await_node "$node" || true; done
fi

status=130
if [[ -z $stopped_by ]]; then
  uttt-zero train experiment=cluster "ray.address=$address" "run.dir=$run_dir" "$@" &
  driver=$!
  [[ -z $stopped_by ]] || stop "$stopped_by"
  # A signal ends `wait` early, while the driver is still saving.
  while kill -0 "$driver" 2>/dev/null; do wait "$driver" || true; done
  wait "$driver" && status=0 || status=$?
fi

if [[ $stopped_by == time ]] && ((status)); then
  scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
