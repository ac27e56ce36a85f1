#!/usr/bin/env bash
# Makes this folder's tapes again, and the cuda-gdb transcript that the tests replay. It needs a GPU,
# nvcc and cuda-gdb:  record.sh WARPTAPE OUTPUT-FOLDER
set -euo pipefail
warptape=$(realpath "$1")
output=$(realpath "$2")
samples=$(dirname "$(dirname "$(realpath "$0")")")

# A tape keeps the paths that its program was built and run at, so they should mean nothing.
mkdir /tmp/heat
trap 'rm -r /tmp/heat' EXIT
cd /tmp/heat
mkdir samples spy
cp "$samples/check.h" samples
cp "$samples/heat/heat.cu" .
nvcc -G -arch=native -I. heat.cu -o heat-good &
nvcc -G -arch=native -I. heat.cu -o heat-bad -DPLANT_BUG
wait

cat >spy/cuda-gdb <<END
#!/bin/bash
exec "$(command -v cuda-gdb)" "\$@" < <(tee commands.txt) > >(tee replies.txt)
END
chmod +x spy/cuda-gdb
for name in heat-bad heat-good; do
  PATH=$PWD/spy:$PATH "$warptape" record --force -o "$output/$name.wtape" \
    --live --break heat.cu:42 -- ./$name 512
done
cp commands.txt "$output/heat-good.commands.txt"
grep -vE '^(=library-|~"(Reading symbols|\(No debugging))' replies.txt >"$output/heat-good.replies.txt"
