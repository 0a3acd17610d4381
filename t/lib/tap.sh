# shellcheck shell=bash
# TAP output and a scratch folder for tests in bash. A test sources this, and ends with done_testing.
# $top is the source tree and $build the build tree, whose valkern is on PATH.
set -u
top=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
build=${VALKERN_BUILD:-$top/build}
scratch=$(mktemp -d "${TMPDIR:-/tmp}/valkern-test.XXXXXX")
trap 'cd /; chmod -R u+rwx "$scratch"; rm -rf "$scratch" 2>/dev/null' EXIT
cd "$scratch" || exit 1
unset VALKERN_PACKS VALKERN_POLICY VALKERN_RECORD VALKERN_MAX_SIZE VALKERN_MAX_VARIANTS VALKERN_JOBS \
    VALKERN_CHECK_BOUNDS VALKERN_LOG
export VALKERN_CACHE=$scratch/cache PATH=$build:$build/t:$PATH
: >"$scratch/out"
: >"$scratch/err"
tap_count=0 tap_failures=0 status=0

# run COMMAND...: leaves its status in $status, and its output in $scratch/out and $scratch/err.
run() {
    "$@" >"$scratch/out" 2>"$scratch/err"
    status=$?
}

# ok NAME COMMAND...: the command succeeds.
ok() {
    local name=$1
    shift
    tap_count=$((tap_count + 1))
    if "$@" >"$scratch/tap-said" 2>&1; then
        echo "ok $tap_count - $name"
    else
        tap_failures=$((tap_failures + 1))
        echo "not ok $tap_count - $name"
        echo "#   failed: $*" | head -n 1
        tail -q -n 15 "$scratch/tap-said" "$scratch/out" "$scratch/err" | cut -c1-300 | sed 's/^/#   /'
    fi
}

# is NAME GOT WANTED
is() {
    ok "$1" test "$2" = "$3"
}

# ended STATUS TEXT...: the last run had that status, so no crash, and printed each text.
ended() {
    test "$status" = "$1" || { echo "status $status" && return 1; }
    shift
    local text
    for text; do
        grep -qF -e "$text" "$scratch/out" "$scratch/err" || { echo "no '$text'" && return 1; }
    done
}

# json EXPRESSION: a Python expression over the last run's output, which is `j`.
json() {
    python3 -c 'import json, sys; j = json.load(open(sys.argv[1])); print(eval(sys.argv[2]))' "$scratch/out" "$1"
}

skip() {
    tap_count=$((tap_count + 1))
    echo "ok $tap_count - $1 # SKIP $2"
}

# have_gpu: whether there is a real one. Under VALKERN_REQUIRE_GPU=1 the lack of one is a failure.
have_gpu() {
    valkern doctor --nvrtc none | grep -q '^gpu  *ok' && return
    test "${VALKERN_REQUIRE_GPU:-}" = 1 && ok 'VALKERN_REQUIRE_GPU=1 needs a GPU' false
    return 1
}

# Other tests share the GPU. So this leaves its clocks alone, and asks for no hardware counters, which they would spoil.
ncu() {
    command ncu --clock-control none --section LaunchStats "$@"
}

# may_inspect TOOL: whether ncu or compute-sanitizer is installed, and this user and GPU allow it.
may_inspect() {
    type -P "$1" >/dev/null &&
        ! VALKERN_CACHE=$scratch/inspected "$1" drive "file=$top/t/data/probe.cu:probe" 1 2>&1 |
        grep -qE 'ERR_NVGPUCTRPERM|Failed to initialize the profiler|Device not supported'
}

# standin COMMAND...: runs it on the stand-in driver. So that the stand-in cannot drift,
# VALKERN_TEST_DRIVER=gpu takes the real one wherever no STANDIN_ variable asks for something special.
standin() {
    if test "${VALKERN_TEST_DRIVER:-}" = gpu && test -z "${!STANDIN_*}" && [[ $* != *STANDIN_* ]]; then
        "$@"
        return
    fi
    LD_LIBRARY_PATH=$build/t/standin/.libs${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} "$@"
}

done_testing() {
    echo "1..$tap_count"
    exit $((tap_failures > 0))
}
