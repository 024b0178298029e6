#!/usr/bin/env bash
# The steps of `check`. Each runs in a shell of its own, which ends at the first error.
# shellcheck disable=SC2154  # `check` exports device, pack, scratch and skip_status.

# Those that harm a process come last, so that they cannot disturb a timing.
all_steps() {
  step machine 20 describe_machine
  step nccl-starts 30 on_gpu nccl_starts
  step suite-alone 60 on_gpu suite
  step suite-3-nccl 90 on_gpu suite nccl 3

  step bench-1-rank 25 on_gpu bench threads 1 --operations all_reduce,all_gather --sizes 1MiB,16MiB,128MiB
  step bench-2-nccl 35 on_gpu bench nccl 2 --operations all_reduce --sizes 1MiB,8MiB --rounds 5 --calls 10

  step heat-1-rank 15 heat threads 1
  step heat-4-threads 15 heat threads 4
  step heat-4-nccl 20 heat nccl 4
  step pauli-1-rank 20 pauli threads 1
  step pauli-3-threads 20 pauli threads 3
  step pauli-3-nccl 45 pauli nccl 3
  step pauli-noise 15 noisy_pauli threads 2
  step on-device-1-rank 15 example 'the largest gradient.*' on_device threads 1
  step on-device-3-staged 15 example 'the largest gradient.*' on_device staged 3
  step linear-layers-2-threads 20 example '.*: equal to.*' linear_layers threads 2
  step linear-layers-2-nccl 20 example '.*: equal to.*' linear_layers nccl 2

  step fail-mismatch 20 scenario nccl mismatch 2
  step fail-deadlock 20 scenario nccl deadlock 2
  step fail-kill-in-call 25 scenario nccl kill-in-call 1 5
  step fail-kill-in-call-staged 25 scenario staged kill-in-call 0 5
  step fail-kill-in-graph 25 on_gpu scenario nccl kill-in-graph 2 5
  step fail-kill-in-start-early 25 scenario nccl kill-in-start 1 50
  step fail-kill-in-start-late 25 on_gpu scenario nccl kill-in-start 0 300
  step fail-kill-in-connection 25 scenario nccl kill-in-connection 1 2
  step fail-stuck-kernel 25 scenario nccl stuck-kernel 1
  step fail-device-assertion 20 scenario nccl device-assertion 1
}

# The three ways to start a job. Each takes RANKS PROGRAM [ARGUMENT...].

threads() {
  ACTORS_RANKS=$1 "${@:2}"
}

# Processes that share a GPU pass their calls through the host.
staged() {
  actors run -n "$@"
}

# NCCL accepts processes on one GPU if it takes them to be on different hosts.
nccl() {
  # shellcheck disable=SC2016  # Each process expands these.
  ACTORS_DEVICE_STAGING=0 actors run -n "$1" \
    sh -c 'NCCL_HOSTID=gpu-check-$ACTORS_PROCESS exec "$0" "$@"' "${@:2}"
}

on_gpu() {
  if [[ $device == cpu ]]; then
    echo "SKIPPED: it needs a GPU"
    exit "$skip_status"
  fi
  "$@"
}

fail() {
  echo "FAILED: $*"
  exit 1
}

describe_machine() {
  [[ $device == cpu ]] || nvidia-smi || true
  echo "LD_LIBRARY_PATH=$LD_LIBRARY_PATH"
  ACTORS_DEVICE=$device actors info
  ldd "$pack"/bin/* >"$scratch/libraries"
  if grep 'not found' "$scratch/libraries"; then
    fail "a library is missing"
  fi
}

# Its log shows how NCCL connects the processes.
nccl_starts() {
  ACTORS_DEVICE=cuda NCCL_DEBUG=INFO nccl 3 on_device | tee "$scratch/found"
  grep -q 'nranks 3 .*Init COMPLETE' "$scratch/found" || fail "NCCL made no communicator of 3 ranks"
}

# suite [WAY RANKS]: it has calls that NCCL lacks, which are staged however it is started.
suite() {
  ACTORS_TEST_REAL_GPUS=1 "$@" env -u ACTORS_DEVICE_STAGING test-device --test-suite=gpus --duration
}

bench() {
  "$1" "$2" actors-bench --device cuda --ranks 1 "${@:3}"
}

scenario() {
  ACTORS_DEVICE=$device "$1" 3 failure-scenario "${@:2}"
}

# on_cpu PROGRAM [ARGUMENT...]: keeps what it prints on one rank in $scratch/PROGRAM, once.
on_cpu() {
  if [[ ! -f $scratch/$1 ]]; then
    ACTORS_DEVICE=cpu threads 1 "$@" >"$scratch/unfinished"
    mv "$scratch/unfinished" "$scratch/$1"
  fi
  sed 's/^/on the CPU: /' "$scratch/$1"
}

# same PATTERN PROGRAM: the text that matches is the same in $scratch/found as on the CPU.
same() {
  local expected
  expected=$(grep -oE "$1" "$scratch/$2") || fail "the CPU's result has no $1"
  [[ $(grep -oE "$1" "$scratch/found" | awk '!seen[$0]++') == "$expected" ]] ||
    fail "the result lacks the CPU's $expected"
}

# number KEY FILE: the first value of that key in a program's JSON.
number() {
  grep -oE "\"$1\": ?[-+.e0-9]+" "$2" | sed -n '1s/.*: \?//p'
}

# close KEY PROGRAM: that value is the CPU's, but for the order of a sum.
close() {
  local found expected
  found=$(number "$1" "$scratch/found") || fail "the result has no $1"
  expected=$(number "$1" "$scratch/$2") || fail "the CPU's result has no $1"
  awk -v a="$found" -v b="$expected" 'BEGIN { exit !((a - b) ^ 2 <= (1e-10 * b) ^ 2) }' ||
    fail "$1 is $found, but $expected on the CPU"
}

has_ranks() {
  [[ $(number ranks "$scratch/found") == "$1" ]] || fail "the job did not have $1 ranks"
}

heat() {
  local run=(actors-heat --size 1000x700 --steps 100 --json)
  on_cpu "${run[@]}"
  "$@" "${run[@]}" --device "$device" | tee "$scratch/found"
  has_ranks "$2"
  same '"checksum": "[0-9a-f]+"' actors-heat
}

pauli() {
  local run=(actors-pauli --kicked-ising 20 --observable Z62 --cutoff 2^-12 --json)
  pauli_as_on_cpu "$@"
}

# It has a scratch folder of its own, since the other keeps the CPU's result for `pauli`.
noisy_pauli() {
  local run=(actors-pauli --kicked-ising 7 --observable Z62 --cutoff 2^-10 --json
    --noise depolarizing=0.002 --noise amplitude-damping=0.002 --state '(0.3,0.2)')
  local scratch=$scratch/noisy
  mkdir -p "$scratch"
  pauli_as_on_cpu "$@"
}

pauli_as_on_cpu() {
  local key
  on_cpu "${run[@]}"
  [[ $device == cpu ]] || run+=(--device "$device")
  "$@" "${run[@]}" | tee "$scratch/found"
  has_ranks "$2"
  if [[ $device != cpu ]] && grep -q '"device":"CPU"' "$scratch/found"; then
    fail "it ran on the CPU"
  fi
  for key in expectation terms peak_terms; do
    close $key actors-pauli
  done
}

# example PATTERN PROGRAM WAY RANKS
example() {
  on_cpu "$2"
  ACTORS_DEVICE=$device "$3" "$4" "$2" | tee "$scratch/found"
  same "$1" "$2"
}
