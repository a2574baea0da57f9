#!/usr/bin/env bash
# Records the samples again: samples/record.sh [c|cpp|rust|codspeed|php]...
set -euo pipefail

samples=$(cd "$(dirname "$0")" && pwd)
scratch=$(realpath "$(mktemp -d)")
trap 'rm -rf "$scratch"' EXIT

# No inlining and no tail calls, so that the calls in a profile are the calls in the source.
cflags=(-g -O1 -fno-inline -fno-optimize-sibling-calls "-fdebug-prefix-map=$scratch=/samples")

# An empty environment, because the loader's cost grows with it.
callgrind() {
    local out=$1
    shift
    env -i "$(command -v valgrind)" -q --tool=callgrind "--callgrind-out-file=$out" "$@" >/dev/null
}

record_c() {
    gcc "${cflags[@]}" main.c words.c formulas.c -o jobs
    callgrind flat.out ./jobs
    callgrind stacks.out --separate-callers=100 ./jobs
    callgrind instr.out --dump-instr=yes --collect-jumps=yes ./jobs
}

record_cpp() {
    # Static, or linking libstdc++ at start-up would cost more than the program.
    g++ "${cflags[@]}" -static shapes.cpp -o shapes
    callgrind flat.out ./shapes
}

record_rust() {
    rustc -C opt-level=1 -C symbol-mangling-version=v0 quotes.rs
    callgrind flat.out ./quotes
    callgrind stacks.out --separate-callers=100 ./quotes
}

record_codspeed() {
    gcc "${cflags[@]}" -O0 bench.c -o bench
    # The flags of CodSpeed's runner that stock valgrind has. The shell leaves a PID.out too.
    callgrind %p.out --trace-children=yes --cache-sim=yes \
        --I1=32768,8,64 --D1=32768,8,64 --LL=8388608,16,64 \
        --instr-atstart=no --collect-systime=nsec --read-inline-info=yes \
        --compress-strings=no --combine-dumps=yes --dump-line=no \
        /bin/sh -c './bench; exit'
}

record_php() {
    php -d xdebug.mode=profile -d xdebug.use_compression=0 -d xdebug.output_dir=. \
        -d xdebug.profiler_output_name=xdebug.out page.php >/dev/null
}

[[ $# -gt 0 ]] || set -- c cpp rust codspeed php
shopt -s nullglob
for sample; do
    cp -r "$samples/$sample" "$scratch/"
    cd "$scratch/$sample"
    rm -f ./*.out ./*.map
    "record_$sample"
    rm -f "$samples/$sample"/*.{out,map}
    for file in *.out *.map; do
        # Profilers write the absolute path of what they ran.
        sed "s|$scratch|/samples|g" "$file" >"$samples/$sample/$file"
    done
done
