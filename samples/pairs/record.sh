#!/usr/bin/env bash
# Builds and records every pair, as NAME.a.wtape and NAME.b.wtape. expected.toml says what their
# diffs must give. It needs nvcc, and a GPU of sm_90 or later:  record.sh WARPTAPE OUTPUT-FOLDER
set -euo pipefail
warptape=$(realpath "$1")
output=$(realpath "$2")
samples=$(dirname "$(dirname "$(realpath "$0")")")
architecture=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader --id=0 | tr -d .)
native=-gencode=arch=compute_$architecture,code=sm_$architecture

# A tape keeps the paths that its program was built and run at, so they should mean nothing.
work=$(mktemp -d /tmp/pairs.XXX)
trap 'rm -r "$work"' EXIT

# side PROGRAM SIDE 'PAIR...' FLAG...  Without pairs, it records all that the program has.
side() {
  local folder=$work/$1-$2-${3%% *}
  mkdir -p "$folder/samples/pairs"
  cd "$folder"
  cp "$samples/check.h" samples
  cp "$samples"/pairs/*.{cuh,cu} samples/pairs
  nvcc -std=c++20 -I. "${@:4}" "$folder/samples/pairs/$1.cu" -o "$1" -lcuda
  tr ' ' '\n' <<<"${3:-$("./$1")}" |
    xargs -P 4 -I{} "$warptape" record --force -o "$output/{}.$2.wtape" -- "./$1" {}
}

started=()
start() {
  side "$@" &
  started+=($!)
}

for program in planted harmless; do
  start $program a '' "$native"
  start $program b '' "$native" -DBUILD_B
done
start library a '' "$native"
start library b '' "$native" -DBUILD_B -gencode=arch=compute_80,code=compute_80
start numerics a '' "$native"
start numerics b float_atomics "$native" -DBUILD_B
start numerics again float_atomics "$native"
start numerics b one_ulp "$native" -G
start numerics b 'fast_math_nan n_body' "$native" --use_fast_math
start numerics b wrong_architecture -gencode=arch=compute_75,code=compute_75

status=0
for job in "${started[@]}"; do wait "$job" || status=1; done
exit $status
