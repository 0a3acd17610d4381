#!/usr/bin/env bash
# Profilers and debuggers find the user's own files and lines, and work with no flag on an empty cache.
# shellcheck source=t/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"
mkdir -p tree/src tree/common
cat >tree/common/put.h <<'END'
#ifndef PUT_H
#define PUT_H
__device__ inline void put(int *out, int at, int value)
{
    out[at] = value; // the store of put.h
}
#endif
END
cat >tree/src/k.cu <<'END'
#include "../common/put.h"
#include <valkern/kernel.cuh>
__device__ int answer;
VAL_KERNEL(stray, VAL(n), int *out)
{
    int unused;
    VAL_BLOCK(1);
    VAL_GRID(1);
    put(out, n > 4 ? 1 << 28 : 0, n); // the call of k.cu
}
END

# files CUBIN: those of its line table that exist.
files() {
    readelf --debug-dump=rawline "$1" 2>/dev/null |
        awk '/Directory Table/ { part = 1 } /File Name Table/ { part = 2 } /Line Number Statements/ { part = 0 }
             $1 ~ /^[0-9]+$/ && part == 1 { folder[$1] = $2 } $1 ~ /^[0-9]+$/ && part == 2 { print folder[$2] "/" $5 }' |
        xargs realpath -qe --relative-to="$scratch" | sort -u | xargs
}
for option in -lineinfo -G; do
    valkern warm tree/src/k.cu stray n=4 --arch sm_90 $option -o app.valpack >/dev/null 2>&1
    run valkern show tree/src/k.cu stray n=4 $option --cubin k.cubin
    is "$option: the line table names the files where they are" "$(files k.cubin)" 'tree/common/put.h tree/src/k.cu'
    cp -r tree moved
    run valkern show moved/src/k.cu stray n=4 $option --cubin k.cubin
    is 'and, for the same build, where a moved tree has them' "$(files k.cubin)" 'moved/common/put.h moved/src/k.cu'
    rm -r moved
done
run valkern show app.valpack stray n=4 --cubin k.cubin
ok 'with only a pack, it has their relative names' grep -qaF ../common k.cubin

valkern warm tree/src/k.cu stray n=4 --arch sm_90 -o app.valpack >/dev/null 2>&1
run valkern show app.valpack stray n=4 --ptx -
ok "show prints a variant's PTX" ended 0 '.target sm_90' '.entry'
variant=$(sed -n 's/.*\.entry \(.*\)(/\1/p' out | c++filt)
run valkern show app.valpack stray --ptx - --nvrtc none
ok "and the generic build's, with no compiler" ended 0 '.entry'
generic=$(sed -n 's/.*\.entry \(.*\)(/\1/p' out | c++filt)
ok "a profile shows the variant's size: $variant" grep -q 'stray<.*4' <<<"${variant%%(int*}"
ok "and which is the generic build: $generic" grep -q 'stray<.*generic' <<<"$generic"
run valkern show tree/src/k.cu stray n=4 --compiler-log -
ok "show prints the compiler's log, with the report of ptxas" ended 0 'tree/src/k.cu:6: warning' 'ptxas info    : Used'
run valkern show app.valpack stray n=4 --compiler-log - --nvrtc none
ok 'which needs a compiler' ended 1 'cannot be compiled again' 'nvrtc=none'
valkern pack -o bare.valpack --no-source app.valpack >/dev/null
run valkern show bare.valpack stray n=4 --ptx -
ok 'and the source' ended 1 'no source'

have_gpu || { skip 'compute-sanitizer and ncu' 'they need a GPU' && done_testing; }
program=(drive -lineinfo file=tree/src/k.cu:stray)
if may_inspect compute-sanitizer; then
    VALKERN_CACHE=$scratch/empty1 VALKERN_POLICY='wait' run compute-sanitizer "${program[@]}" 4 counters
    ok 'a program compiles and runs under plain compute-sanitizer' ended 0 '4 variant 4' 'compiles=1' '0 errors'
    VALKERN_CACHE=$scratch/empty2 run compute-sanitizer "${program[@]}" 5
    ok "its report of a stray write has the user's files and lines" grep -qE 'put.h:5' out
    ok 'and the caller' grep -qE 'k.cu:9' out
else
    skip compute-sanitizer 'it is not installed, or not allowed here'
fi
if may_inspect ncu; then
    VALKERN_CACHE=$scratch/empty3 VALKERN_POLICY='wait' run ncu "${program[@]}" 4 counters
    ok 'and under ncu' ended 0 '4 variant 4' 'compiles=1' 'stray'
    VALKERN_POLICY='wait' run ncu --import-source yes --section SourceCounters -o report "${program[@]}" 4
    mv tree gone
    run command ncu --import report.ncu-rep --page source --print-source cuda,sass
    ok "ncu's source page shows the user's files" ended 0 'the store of put.h' 'the call of k.cu'
else
    skip ncu 'it is not installed, or not allowed here'
fi
done_testing
