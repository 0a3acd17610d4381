#!/usr/bin/env bash
# The standard headers, and what nvcc gives with no header, under NVRTC. With a GPU the kernels' own
# checks of their results run too.
# shellcheck source=t/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"
cp "$top"/t/data/standard/* .
gpu=false
have_gpu && gpu=true

# holds FILE STD [OPTION...]
holds() {
    run valkern warm "$1.cu" check --std="c++$2" "${@:3}" --arch sm_80 --log info
    is "$1 compiles as C++$2, with no warning" "$status $(cat err)" '0 '
    $gpu || return 0
    VALKERN_POLICY='wait' run drive sizes=n '-DUNUSED={n}' --std="c++$2" "${@:3}" "file=$1.cu:check" 1
    is 'and its checks hold' "$(cat out)" '1 variant 1'
}
holds c-headers 03
holds c-headers 20
holds unasked 11
holds unasked 20 -DT=int -Dx=y
holds own-names 17
holds cxx-headers 11 -DSTANDARD=2011
holds cxx-headers 14 -DSTANDARD=2014
holds cxx-headers 20 -DSTANDARD=2020 -DN=4 -DT=float
$gpu || skip "the kernels' results" 'there is no GPU'

# kernel TEXT BODY [OPTION...]
kernel() {
    printf '%b\nextern "C" __global__ void k(float *x, int n) { %s }\n' "$1" "$2" >k.cu
    run valkern warm k.cu k --arch sm_80 "${@:3}"
}
cubin() {
    kernel "$@" -o k.valpack && valkern show k.valpack k --cubin k.cubin >/dev/null && cksum <k.cubin
}
kernel '#include <algorithm>\n#include <limits>' '*x = std::min(*x, std::numeric_limits<float>::max());' --std=c++03
ok 'C++03 has the C++ headers too' ended 0 '1 compiled'
kernel '#include <iostream>' '*x = std::max(n, 2) * std::numeric_limits<float>::epsilon();'
ok 'what one header would have brought along is supplied' ended 0 '1 compiled'
is 'supplied names and unused host headers leave no trace in the code' \
    "$(cubin '#include <string>\n#include <unistd.h>\n__host__ int unused() { return 1; }' '*x = M_PI * uint(n);')" \
    "$(cubin '' '*x = 3.141592653589793 * unsigned(n);' || echo failed)"
kernel '#include <vector>' 'std::vector<int> list;'
ok 'a host-only class is refused at its line' ended 1 'k.cu:2' 'no member "vector"'
kernel '#include <tuple>\n#include <utility>' 'std::tuple<char, int> laid_out_otherwise;'
ok "as is one that would not match the host's" ended 1 'no member "tuple"'
kernel '' '*x = M_PI * misspelt;'
is "an error names the source's own mistake alone" "$status $(grep -c 'error.*undefined' err) $(grep -c '"misspelt"' err)" '1 1 1'

cat >dialect.cu <<'END'
#include <algorithm>
#include <valkern/kernel.cuh>
VAL_KERNEL(k, VAL(n), float *out) { uint i = n; *out = std::min<int>(n, 3) * M_PI * sqrt(i); }
END
run valkern warm dialect.cu k n=1..3 --arch sm_80
ok 'the dialect has the same' ended 0 '3 compiled'
done_testing
