#!/usr/bin/env bash
# The tests that compile the dialect, the built-in kernels and the standard headers, again under
# other releases of NVRTC. CI names the oldest and the newest, in pip's two layouts.
# shellcheck source=t/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"

passes() {
    run "$top/t/$1"
    grep -A6 '^not ok' out
    ended 0 'ok 1 '
}

for variable in VALKERN_TEST_NVRTC12 VALKERN_TEST_NVRTC13; do
    if test -z "${!variable:-}"; then
        skip "NVRTC ${variable: -2}" "$variable is not set"
        continue
    fi
    export VALKERN_NVRTC=${!variable}
    run valkern doctor
    ok "NVRTC ${variable: -2} is found with its own headers" ended 0 "nvrtc    ok       ${variable: -2}." 'headers  ok'
    for test in 120-dialect.sh 500-builtins.sh ; do
        ok "NVRTC ${variable: -2} passes $test" passes $test
    done
    for file in c-headers:03 unasked:17 cxx-headers:11 cxx-headers:20; do
        run valkern warm "$top/t/data/standard/${file%:*}.cu" check --std="c++${file#*:}" --arch sm_80
        ok "NVRTC ${variable: -2} compiles ${file%:*} as C++${file#*:}" ended 0 '1 compiled'
    done
done
done_testing
