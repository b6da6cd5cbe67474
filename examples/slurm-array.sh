#!/usr/bin/env bash
# Runs a study as a Slurm array, one shard per task, and merges the shards when all have finished:
#
#   examples/slurm-array.sh STUDY SHARDS OUT [options for limbic montecarlo]
#
# OUT must be on a file system that all nodes share. After a time-out or a node failure, run the same command again:
# each shard resumes. Choose the partition, account and time limit with Slurm's SBATCH_* environment variables.
set -euo pipefail
[ $# -ge 3 ] || { echo "usage: $0 STUDY SHARDS OUT [OPTION...]" >&2; exit 2; }
study=$1 shards=$2 out=$3
shift 3
mkdir -p "$out/logs"

array=$(sbatch --parsable --job-name=limbic --array="1-$shards" --output="$out/logs/shard-%a.log" \
  /dev/stdin "$study" "$shards" "$out" "$@" <<'JOB'
#!/bin/bash
exec limbic montecarlo "$1" --shard "$SLURM_ARRAY_TASK_ID/$2" --out "$3/shard-$SLURM_ARRAY_TASK_ID" \
  --threads "${SLURM_CPUS_PER_TASK:-1}" "${@:4}"
JOB
)

sbatch --job-name=limbic-merge --dependency="afterok:${array%%;*}" --kill-on-invalid-dep=yes \
  --output="$out/logs/merge.log" /dev/stdin "$out" <<'JOB'
#!/bin/bash
exec limbic merge "$1"/shard-* --out "$1/all"
JOB
