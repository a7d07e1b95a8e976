#!/bin/bash
# Runs `hero-data build` on a Ray cluster across a Slurm allocation. The arguments are those of `build`:
#
#   sbatch --nodes=4 --gpus-per-node=8 --time=12:00:00 flows/build.sbatch my.yaml --out /shared/corpus
#
#SBATCH --job-name=hero-data
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@120
set -euo pipefail

# Slurm requeues a preempted job, but not one that reaches its time limit. The next run resumes the build.
trap 'scontrol requeue "$SLURM_JOB_ID"; wait' USR1

stop_children() { # An orphan could outlive the job, and hold the lock of the output directory.
    jobs -p | xargs -r kill 2>/dev/null || true
    sleep 3
    jobs -p | xargs -r kill -KILL 2>/dev/null || true
    rm -rf "$prefect_home"
}
prefect_home=$(mktemp -d) # SQLite needs a local disk.
trap stop_children EXIT
trap 'exit 1' TERM

run_interruptibly() { # Bash runs a trap during `wait`, but not during a foreground command.
    "$@" &
    wait $!
}

wait_until() {
    run_interruptibly timeout 300 bash -c 'until "$@" 2>/dev/null; do sleep 2; done' wait_until "$@"
}

create_secret() {
    od -An -N32 -tx1 /dev/urandom | tr -d ' \n'
}

HEAD_ADDRESS=$(getent ahostsv4 "$(hostname)" | awk 'NR == 1 { print $1 }')
RAY_PORT=${RAY_PORT:-6379}
PREFECT_PORT=${PREFECT_PORT:-4200}
# Other users of the cluster can reach both servers, so each run has its own credentials.
RAY_AUTH_TOKEN=$(create_secret)
export HEAD_ADDRESS RAY_PORT RAY_AUTH_TOKEN RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0 DO_NOT_TRACK=1

if [[ -z ${PREFECT_API_URL:-} ]]; then
    export PREFECT_API_URL=http://$HEAD_ADDRESS:$PREFECT_PORT/api
    PREFECT_API_AUTH_STRING=hero-data:$(create_secret)
    export PREFECT_API_AUTH_STRING
    env -C "$prefect_home" PREFECT_HOME="$prefect_home" PREFECT_SERVER_ANALYTICS_ENABLED=false \
        PREFECT_SERVER_DATABASE_CONNECTION_URL="sqlite+aiosqlite:///$prefect_home/prefect.db" \
        bash -c 'PREFECT_SERVER_API_AUTH_STRING=$PREFECT_API_AUTH_STRING exec "$@"' prefect \
        prefect server start --host "$HEAD_ADDRESS" --port "$PREFECT_PORT" --no-ui >/dev/null &
    wait_until bash -c "</dev/tcp/$HEAD_ADDRESS/$PREFECT_PORT"
fi

# shellcheck disable=SC2016 # Each node expands the variables.
srun --cpu-bind=none bash -c '
    if [[ $SLURM_NODEID == 0 ]]; then
        exec ray start --block --head --node-ip-address="$HEAD_ADDRESS" --port="$RAY_PORT" --include-dashboard=false
    fi
    exec ray start --block --address="$HEAD_ADDRESS:$RAY_PORT"' >/dev/null &
wait_until python -c "
import ray
ray.init('$HEAD_ADDRESS:$RAY_PORT')
assert len(ray.nodes()) >= $SLURM_JOB_NUM_NODES"

run_interruptibly hero-data build "$@" --ray "$HEAD_ADDRESS:$RAY_PORT"
