#!/usr/bin/env bash
# A Slurm job: sbatch deploy/slurm.sbatch RUN_DIR [key=value ...]
# UNTRIED: it has never been run under Slurm. Submit it with uttt-zero's environment active.
# It starts Ray with Ray's own defaults, which listen on the cluster's network, and a fresh token.
# A job that is pre-empted is queued again, and goes on from RUN_DIR.
#SBATCH --job-name=uttt-zero
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=16
#SBATCH --gpus-per-node=1
#SBATCH --mem=32G
#SBATCH --time=04:30:00
#SBATCH --signal=B:TERM@30
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

run_dir=${1:?name the run folder}
shift
mapfile -t nodes < <(scontrol show hostnames "$SLURM_JOB_NODELIST")
port=$((20000 + SLURM_JOB_ID % 10000))
address=${nodes[0]}:$port
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0

start_ray() {
  srun --nodes=1 --ntasks=1 --nodelist="$1" --cpus-per-task="$SLURM_CPUS_PER_TASK" --no-kill \
    ray start --block --num-cpus="$SLURM_CPUS_PER_TASK" "${@:2}" &
}

start_ray "${nodes[0]}" --head --port="$port" --include-dashboard=false
for _ in {1..60}; do
  ray status --address="$address" >/dev/null 2>&1 && break
  sleep 2
done
for node in "${nodes[@]:1}"; do # the run takes each one up when it joins
  start_ray "$node" --address="$address"
done

exec uttt-zero train experiment=cluster "ray.address=$address" "run.dir=$run_dir" "$@"
