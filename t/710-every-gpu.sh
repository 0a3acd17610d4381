#!/usr/bin/env bash
# GPUs that NVRTC lacks, drivers that are older than a pack, and what doctor and warm say of them.
# shellcheck source=t/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"
cp "$top/t/data/probe.cu" .
probe=(probe.cu probe n=4)
export VALKERN_POLICY=wait

# launch GPU
launch() {
    STANDIN_GPUS=$1 run standin drive file=probe.cu:probe 4 counters
}
doctor() {
    STANDIN_GPUS=$1 run standin valkern doctor
}
# from PACK COMMAND...: with nothing but the pack.
from() {
    VALKERN_PACKS=$1 VALKERN_NVRTC=none VALKERN_CACHE=none "${@:2}"
}

run valkern warm "${probe[@]}" --arch sm_99
ok 'a misspelt architecture gets no nearest code' ended 1 'cannot compile for sm_99'
launch 129
ok 'a GPU of a later minor version runs' ended 0 '4 variant 7' ' compiles=1'
launch 129
ok 'and finds that in the cache' ended 0 'cache=1 compiles=0 generic_compiles=0'
launch 990
ok 'one of a later major version runs variants from PTX' ended 0 '4 variant 7' 'runs from PTX'
is 'with one warning' "$(wc -l <err)" 1
doctor 990
ok 'doctor says so' ended 0 'target   note     sm_990 gets PTX'
STANDIN_GPUS=990 run standin valkern warm "${probe[@]}" -o later.valpack
ok 'as does warm' ended 0 'cannot compile for sm_990, which gets the PTX'
from later.valpack launch 990
ok 'whose pack serves that GPU' ended 0 '4 variant 7' 'pack=1'

valkern warm "${probe[@]}" --arch sm_80 -o desktop.valpack >/dev/null
valkern warm "${probe[@]}" --arch sm_87 -o tegra.valpack >/dev/null
from desktop.valpack launch 89
ok 'a cubin serves later GPUs of its major version' ended 0 '4 variant 7'
VALKERN_POLICY=cached from desktop.valpack launch 87
ok 'but not Tegra' ended 0 '4 generic 7' PTX
VALKERN_POLICY=cached from tegra.valpack launch 89
ok "nor Tegra's them" ended 0 '4 generic 7' PTX
from desktop.valpack doctor 89
ok 'doctor passes a pack that suits' ended 0 'pack     ok'
from desktop.valpack doctor 90
ok 'notes one that has only PTX' ended 0 'pack     note' 'on sm_90, 1 of its 2 builds have only PTX'
from desktop.valpack doctor 75
ok 'and fails one that has nothing' ended 1 'pack     problem' 'on sm_75, 2 of its 2 builds have no code'

cat >hungry.cu <<'END'
template <int N> __global__ void hungry(float *x)
{
    float kept[N];
#pragma unroll
    for (int i = 0; i < N; i++)
        kept[i] = ((volatile float *)x)[i];
#pragma unroll
    for (int i = 0; i < N; i++)
        ((volatile float *)x)[i] = kept[N - 1 - i];
}
END
hungry=(hungry.cu 'hungry<{n}>' 'n=8,128' --arch sm_90)
for state in compiled cached; do
    run valkern warm "${hungry[@]}" --block 32,32
    ok "warm warns of a $state variant whose registers cannot run its block" ended 0 "2 $state" \
        '(n=128) cannot run its block of 1,024 threads on sm_90'
    is 'and of no other' "$(wc -l <err)" 1
done
run valkern warm "${hungry[@]}" --block 2*n
is 'a block may depend on the sizes' "$status $(cat err)" '0 '
run valkern warm "${hungry[@]}" --block m
ok 'but on nothing else' ended 2 "in --block 'm'"

old=${VALKERN_TEST_NVRTC12:-} new=${VALKERN_TEST_NVRTC13:-}
if test -z "$old" || test -z "$new"; then
    skip 'two releases side by side' 'VALKERN_TEST_NVRTC12 and VALKERN_TEST_NVRTC13 are not both set'
    done_testing
fi
export VALKERN_CACHE=$scratch/both
VALKERN_NVRTC=$new launch 70
ok 'NVRTC 13 alone has nothing for a V100' ended 1 'cannot compile for sm_70' "install CUDA 12's"
VALKERN_NVRTC=$new doctor 70
ok 'which doctor calls a problem' ended 1 'target   problem' 'cannot compile for sm_70'
export LD_LIBRARY_PATH=$new:$old
doctor 70
ok 'a 12 beside it mends that' ended 0 'nvrtc    ok       13' 'sm_70 is served by NVRTC 12'
launch 70
ok 'and the kernel runs' ended 0 '4 variant 7'
launch 70
ok 'from the cache next time' ended 0 'cache=1 compiles=0 generic_compiles=0'
valkern warm "$top/t/data/toolkit.cu" toolkit n=4,8 -DT=float --arch sm_70,sm_90 -j1 -o mixed.valpack >/dev/null
run valkern list mixed.valpack --json
is "one worker takes turns with the two, each with its own headers" \
    "$(json 'sorted({(e["arch"], e["nvrtc"][:2]) for e in j}), len(j)')" "([('sm_70', '12'), ('sm_90', '13')], 6)"
run valkern warm "$top/t/data/toolkit.cu" toolkit n=4,8 -DT=float --arch sm_70,sm_90
ok "and the builds of both are found again" ended 0 '0 compiled, 4 cached'
unset LD_LIBRARY_PATH

run valkern warm "$top/t/data/dialect.cu" forms --nvrtc "$old" --arch all-major -o all.valpack
run valkern list all.valpack --json
is "all-major is what the dialect can use of CUDA 12's" "$(json 'sorted(int(e["arch"][3:]) for e in j)[:5]')" '[52, 60, 70, 80, 90]'

valkern warm "${probe[@]}" --arch sm_90 --nvrtc "$old" -o 12.valpack >/dev/null
valkern warm "${probe[@]}" --arch sm_90 --nvrtc "$new" -o 13.valpack >/dev/null
valkern pack -o merged.valpack 13.valpack 12.valpack >/dev/null
run valkern list merged.valpack --json
is 'a merge keeps the builds of both releases' "$(json 'sorted(e["nvrtc"][:2] for e in j)')" "['12', '12', '13', '13']"

# The stand-in is told to refuse what NVRTC 13 signs its cubins and PTX with.
old_driver() {
    STANDIN_VERSION=12040 STANDIN_REJECT='release 13.' "$@"
}
old_driver from 13.valpack launch 90
ok "CUDA 13's pack on a CUDA 12 driver fails with the cause" ended 1 'needs a CUDA 13 driver'
old_driver from 13.valpack doctor 90
ok 'as does doctor' ended 1 'pack     problem' 'needs a CUDA 13 driver' '2 of its 2 builds are too new'
old_driver from merged.valpack launch 90
is 'the merged one serves it, with no warning' "$status $(head -n 1 out) $(cat err)" '0 4 variant 7 '
old_driver from merged.valpack doctor 90
ok 'and passes' ended 0 'pack     ok' 'needs a CUDA 12 driver'
old_driver from 13.valpack:12.valpack launch 90
is 'a list of the two serves it too' "$status $(head -n 1 out)" '0 4 variant 7'
done_testing
