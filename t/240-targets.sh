#!/usr/bin/env bash
# -arch=sm_90a and its like: the target that was asked for runs, and no other. And what a record keeps.
# shellcheck source=t/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"

cat >k.cu <<'END'
#include <valkern/kernel.cuh>
#if defined(__CUDA_ARCH_FEAT_SM90_ALL) || defined(__CUDA_ARCH_FAMILY_SPECIFIC__)
__device__ int answer = 2;
#else
__device__ int answer = 1;
#endif
VAL_KERNEL(k, VAL(n), int *out) { VAL_BLOCK(1); VAL_GRID(1); *out = answer; }
VAL_KERNEL(rare, VAL(n), int *out) { VAL_BLOCK(1); VAL_GRID(1); *out = answer; }
END
export STANDIN_GPUS=90 VALKERN_POLICY='wait'
# packed PACK STEP...: with nothing but that pack.
packed() {
    VALKERN_PACKS=$1 VALKERN_CACHE=none VALKERN_NVRTC=none run standin drive "${@:2}"
}

VALKERN_RECORD=seen run standin drive file=k.cu:k 1 -arch=sm_90a file=k.cu:k 1 2 file=k.cu:k 2 file=k.cu:rare
is 'each target gets its own code, whatever the cache holds' "$(xargs <"$scratch/out")" \
    '1 variant 1 1 variant 2 2 variant 2 2 variant 1'

run valkern warm --recorded seen --arch sm_80,sm_90 -o seen.valpack
ok 'a record of both is warmed for both, and once on other GPUs' ended 0 '2 compiled, 4 cached'
packed seen.valpack -arch=sm_90a file=k.cu:k 1 file=k.cu:k 1
ok 'and its pack serves both' ended 0 '1 variant 2' '1 variant 1'
STANDIN_GPUS=80 packed seen.valpack -arch=sm_90a file=k.cu:k 1
ok 'another GPU ignores the option' ended 0 '1 variant 1'
VALKERN_POLICY=cached packed seen.valpack file=k.cu:rare 5
ok 'a kernel that was only created is in the pack too' ended 0 '5 generic 1'

valkern warm k.cu k n=1 --arch sm_90 -o plain.valpack >/dev/null
valkern warm k.cu k n=1 --arch sm_90a -o special.valpack >/dev/null
packed plain.valpack -arch=sm_90a file=k.cu:k
ok 'a plain pack does not serve sm_90a, not even by its PTX' ended 1 'it is there for sm_90, not for sm_90a'
VALKERN_POLICY=cached packed special.valpack file=k.cu:k 1
ok 'nor does sm_90a code run unasked where the source can tell' ended 0 '1 generic 1'

if valkern warm k.cu k n=1 --arch sm_100f -o family.valpack >/dev/null 2>&1; then
    STANDIN_GPUS=103 packed family.valpack -arch=sm_100f file=k.cu:k 1
    ok 'an f target serves its family from a pack' ended 0 '1 variant 2'
    STANDIN_GPUS=103 run standin drive -arch=sm_100f file=k.cu:k 3
    ok 'and is what is compiled there' ended 0 '3 variant 2'
else
    skip 'an f target serves its family' 'this NVRTC has none'
fi

done_testing
