#!/usr/bin/env bash
# `valkern pack` takes a kernel's latest state, also of a header that only the compiler can find.
# shellcheck source=t/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"

cat >k.cu <<'END'
#include <valkern/kernel.cuh>
#define QUOTE(name) #name
#define HEADER(a, b) QUOTE(a##b.h)
#include HEADER(val, ue)
__device__ int answer = ANSWER;
VAL_KERNEL(k, VAL(n), int *out) { VAL_BLOCK(1); VAL_GRID(1); *out = answer; }
END
# latest ANSWER SIZES: warms with that header, packs the cache and runs from the pack alone.
latest() {
    echo "#define ANSWER $1" >value.h
    valkern warm k.cu k "n=$2" --arch sm_90 >/dev/null
    valkern pack -o app.valpack >packed
    STANDIN_GPUS=90 VALKERN_PACKS=app.valpack VALKERN_CACHE=none VALKERN_NVRTC=none \
        run standin drive name=k 1 2
}
latest 10 1,2
ok 'a header with a pasted name is packed' ended 0 '1 variant 10' '2 variant 10'
latest 20 1
ok 'after an edit, the old builds stay out' ended 0 '1 variant 20' '2 generic 20'
ok 'of the count too' grep -q '1 kernels, 1 generic builds, 1 variants' packed
latest 10 1
ok 'and after it is undone, they are the latest again' ended 0 '1 variant 10' '2 variant 10'

done_testing
