# shellcheck shell=bash
# What the tests of faults in bash share, beside tap.sh: as t/faults/rig.h does for those in C.
# shellcheck source=t/lib/tap.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib/tap.sh"

nvrtc=$(valkern doctor --cache none | sed -n 's/^nvrtc  *ok .* at \(.*\), for .*/\1/p')
test -n "$nvrtc" || { echo '1..0 # SKIP no NVRTC' && exit 0; }
cp "$top/t/data/probe.cu" .
ln -s "$build/valkern-worker" worker
export VALKERN_WORKER=$scratch/worker TMPDIR=$scratch
test "${VALKERN_TEST_DRIVER:-}" = gpu ||
    export LD_LIBRARY_PATH=$build/t/standin/.libs${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
export CUDA_CACHE_DISABLE=1 # or the real driver writes in the home
export ASAN_OPTIONS=${ASAN_OPTIONS:+$ASAN_OPTIONS:}verify_asan_link_order=0:exitcode=99

# launch STEP...: runs drive on the probe kernel.
launch() {
    run timeout 300 drive "file=$scratch/probe.cu:probe" "$@"
}

# warm SIZES [FLAG...]
warm() {
    run timeout 300 valkern warm "$scratch/probe.cu" probe "n=$1" --arch sm_90 -j1 "${@:2}"
}

# holds SIZE...: the cache verifies, and has these variants.
holds() {
    valkern verify && VALKERN_POLICY=wait VALKERN_NVRTC=none drive "file=$scratch/probe.cu:probe" "$@"
}

# workers: the ids of this test's own.
workers() {
    pgrep -f "^$scratch/worker"
}

# await COMMAND...: repeats it until it succeeds, for two minutes at most.
await() {
    local tries=0
    until "$@"; do
        test $((tries += 1)) -lt 12000 || return 1
        sleep 0.01
    done
}

no_workers() {
    ! workers >/dev/null
}

# use_proxy: puts t/faults/proxy.c in NVRTC's place.
use_proxy() {
    ln -s "$nvrtc" nvrtc.real
    : >nvrtc.log
    export VALKERN_NVRTC=$build/t/faults/.libs/proxy.so
}

# compiles: how many the proxy has begun.
compiles() {
    tr -cd + <nvrtc.log | wc -c
}

# worker_with NAME=VALUE...: prints the path of a worker that has these in its environment.
worker_with() {
    printf '#!/bin/sh\nexec env %s "%s" "$@"\n' "$(printf "'%s' " "$@")" "$scratch/worker" >"$scratch/wrapper"
    chmod +x "$scratch/wrapper"
    echo "$scratch/wrapper"
}

# sanitized: whether the programs reserve more address space than any ulimit -v would allow.
sanitized() {
    grep -qa -e __asan_init -e __tsan_init "$build/valkern"
}

# shellcheck disable=SC2034
inject=LD_PRELOAD=$build/t/faults/.libs/inject.so
