#!/usr/bin/env bash
# Packs: shipping one, proving it, its bytes, and what it says when it misses.
# shellcheck source=t/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"
mkdir -p 'a b/inc' && cd 'a b' || exit 1
{ echo '#include "answer.h"' && cat "$top/t/data/probe.cu"; } >probe.cu
echo '#define ANSWER (20 + EXTRA)' >inc/answer.h
what=(probe.cu probe -Iinc -DEXTRA=1 --arch 'sm_80,sm_90')

# As on a target that has only a driver.
bare() {
    VALKERN_PACKS=$1 VALKERN_NVRTC=/nowhere VALKERN_WORKER=/nowhere VALKERN_CACHE=none run standin drive "${@:2}"
}
valkern warm probe.cu probe -Iinc -DEXTRA=9 n=50 --arch sm_75 >/dev/null
run valkern warm "${what[@]}" n=1..6 -o app.valpack --depfile app.d
run valkern list app.valpack
ok 'warm -o writes just what was asked for' ended 0 '1 kernels, 2 generic builds, 12 variants'
bare app.valpack -Iinc -DEXTRA=1 file=probe.cu:probe 3 9 10 counters
ok 'a program finds it by source: packed variants, and the generic build for other sizes' ended 0 '3 variant 21' '9 generic 21' 'pack=1'
is 'with one warning, that the sizes differ' "$(cat "$scratch/err")" 'valkern: warning: probe(n=9) is not in the packs: the kernel is there, but not these sizes'
bare app.valpack -DEXTRA=1 name=probe preload hold 1..6 counters
ok 'or by name, and preloads all of it' ended 0 '6 variant 21' 'pack=6'
STANDIN_GPUS=89 bare app.valpack -DEXTRA=1 name=probe 3
ok 'a GPU that it does not name gets the nearest cubin' ended 0 '3 variant 21'
STANDIN_GPUS=120 bare app.valpack -DEXTRA=1 name=probe 3 4
ok 'or the generic PTX' ended 0 '4 generic 21' 'PTX for sm_90'
is 'with one warning' "$(wc -l <"$scratch/err")" 1
STANDIN_GPUS=75 bare app.valpack -DEXTRA=1 name=probe
ok 'an older GPU is told which architectures there are' ended 1 'it is there for sm_80, sm_90, not for sm_75'
STANDIN_REJECT=fixed bare app.valpack -DEXTRA=1 name=probe 3
ok 'a packed variant that the driver rejects is a miss' ended 0 '3 generic 21'
VALKERN_POLICY='wait' bare app.valpack -DEXTRA=1 name=probe 3 9
ok 'under policy=wait it is the pack or nothing' ended 1 '3 variant 21' 'error 7' 'not these sizes'
VALKERN_PACKS=app.valpack VALKERN_POLICY='wait' run standin drive -DEXTRA=1 name=probe 40
ok 'with a compiler, the packed sources give other variants' ended 0 '40 variant 21'
valkern warm probe.cu probe -Iinc -DEXTRA=1 n=1 --arch sm_90a -o specific.valpack >/dev/null
bare specific.valpack -DEXTRA=1 name=probe 1
ok 'sm_90a serves sm_90' ended 0 '1 variant 21'
STANDIN_GPUS=100 bare specific.valpack -DEXTRA=1 name=probe 1
ok 'and a later GPU through plain PTX' ended 0 '1 generic 21'

bare app.valpack -Iinc -DEXTRA=2 file=probe.cu:probe
ok 'a miss names the option that differs' ended 1 'without the option -DEXTRA=2' 'with the option -DEXTRA=1'
bare app.valpack name=probe
ok 'by name too' ended 1 'error 9' 'with the option -DEXTRA=1'
run valkern warm "${what[@]}" n=1..6 --check app.valpack --nvrtc none
ok '--check passes a complete pack, with no compiler' ended 0 '12 variants present, 0 builds missing'
run valkern warm "${what[@]}" n=6..7 --arch sm_86 --check app.valpack --json
is 'and lists what another lacks' "$status $(json '[(m["arch"], m["sizes"], "architecture" in m["reason"]) for m in j["missing"]]')" \
    "1 [('sm_86', None, True), ('sm_80', {'n': 7}, False), ('sm_86', {'n': 6}, True), ('sm_86', {'n': 7}, False), ('sm_90', {'n': 7}, False)]"
printf 'app.valpack:\n\t@echo stale\n-include app.d\n' >Makefile
ok 'the dependency file has nothing to do' env -u MAKEFLAGS make -q app.valpack
echo '#define ANSWER (30 + EXTRA)' >inc/answer.h && touch -d tomorrow inc/answer.h
is 'until a header changes' "$(env -u MAKEFLAGS make -s app.valpack 2>/dev/null)" stale
run valkern warm "${what[@]}" n=1 --check app.valpack
ok '--check names the header' ended 1 'the file inc/answer.h differs'
VALKERN_PACKS=app.valpack run standin drive -Iinc -DEXTRA=1 file=probe.cu:probe 3 wait
ok "and so does a program's warning, as it compiles the new source" ended 0 '3 generic 31' 'the file inc/answer.h differs'

valkern pack -o new.valpack >/dev/null
bare new.valpack -DEXTRA=1 name=probe 3
ok "pack takes each kernel's latest revision" ended 0 '3 variant 31'
bare new.valpack:app.valpack -DEXTRA=1 name=probe
ok 'two revisions make a name ambiguous' ended 1 'error 9' 'ambiguous' 'answer.h'
echo '#define ANSWER (20 + EXTRA)' >inc/answer.h
valkern warm "${what[@]}" n=1 >/dev/null
valkern pack -o new.valpack --kernel probe --no-source >/dev/null
VALKERN_PACKS=new.valpack VALKERN_CACHE=none run standin drive -DEXTRA=1 name=probe 3 why=41
ok 'undoing an edit makes the old one the latest again, and --no-source leaves none' ended 0 '3 variant 21' 'holds no source'
run valkern pack -o new.valpack --kernel prob
ok 'a misspelt --kernel is an error' ended 1 'no kernel named prob'

cp -r . "$scratch/other" && cd "$scratch/other" || exit 1
valkern warm ./probe.cu probe -D EXTRA=1 -I "$PWD/inc" n=6,5,1..4,2 --arch sm_90 --arch sm_80 -j1 --cache none -o again.valpack >/dev/null
ok 'another folder, order, -j and cache give the same bytes' cmp app.valpack again.valpack
for shard in 0 1 2 3 4; do
    valkern warm "${what[@]}" n=1..6 --shard $shard/5 -o 'part{shard}.valpack' --json >"$scratch/out"
    json 'j["compiled"] + j["cached"]'
done >shares
is 'shards split the work evenly' "$(xargs <shares)" '3 3 2 2 2'
valkern pack -o merged.valpack part{3,1,4,0,2,1}.valpack >/dev/null
ok 'and merged in any order they give the same bytes' cmp app.valpack merged.valpack
SLURM_PROCID=3 SLURM_NTASKS=5 valkern warm "${what[@]}" n=1..6 --shard auto -o 'slurm{shard}.valpack' >/dev/null
ok "--shard auto reads Slurm's variables" cmp part3.valpack slurm3.valpack
run valkern warm "${what[@]}" n=1 --shard 5/5
ok 'shards count from 0' ended 2 'counted from 0'
if command -v mpirun >/dev/null; then
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 run mpirun --oversubscribe -n 3 \
        valkern warm "${what[@]}" n=1..6 --cache "$PWD/mpi" --shard auto -o 'rank{shard}.valpack'
    is 'under mpirun each rank compiles its share' "$(grep -c '^4 compiled' "$scratch/out")" 3
    valkern pack -o merged.valpack rank[012].valpack >/dev/null
    ok 'and those merge to the same bytes' cmp app.valpack merged.valpack
else
    skip 'sharding under MPI' 'no mpirun'
fi

printf '#include <assert.h>\nstatic __device__ int hidden;\ntemplate <int n> __global__ void k(int *p) { assert(p); *p = hidden++ + n; }\n' >static.cu
for copy in 1 2; do
    mkdir $copy && cp static.cu $copy
    (cd $copy && valkern warm static.cu 'k<{n}>' n=1 -lineinfo --arch sm_90 --cache none -o p >/dev/null)
done
ok 'static symbols, assert and -lineinfo leave them the same too' cmp 1/p 2/p

head -c 9000 app.valpack >short.valpack
run valkern pack -o merged.valpack part0.valpack short.valpack
ok 'a damaged input fails a merge' ended 1 'short.valpack is damaged'
(ulimit -f 16 && valkern pack -o merged.valpack app.valpack) >"$scratch/out" 2>&1
status=$?
ok 'so does a file size limit' ended 1 'File too large'
ok 'both leave the old file as it was' cmp app.valpack merged.valpack
is 'and no draft' "$(find . -name '.valpack*')" ''
if command -v mdb_stat >/dev/null; then
    cp app.valpack lmdb.valpack
    ok "LMDB's own tools read a pack" mdb_stat -n lmdb.valpack
fi

mkdir frozen && cp app.valpack frozen && chmod 444 frozen/* && chmod 555 frozen
# Run by root, the real driver would create a home that is merely absent.
HOME=/dev/null/home TMPDIR=$PWD VALKERN_PACKS=frozen/app.valpack run standin env -u VALKERN_CACHE -u XDG_CACHE_HOME drive -DEXTRA=1 name=probe 3 9 wait 9
ok 'with no home, a read-only pack serves, and a private folder takes the rest' ended 0 '3 variant' '9 variant' "using $PWD/valkern-"
is 'nothing is put beside the pack' "$(ls -A frozen)" app.valpack
if unshare -rm true 2>/dev/null; then
    # shellcheck disable=SC2016
    HOME=$PWD VALKERN_PACKS=frozen/app.valpack run standin unshare -rm sh -c \
        'for m in / /dev/shm /tmp /var/tmp; do mount -o remount,bind,ro $m 2>/dev/null; done; ! touch x 2>/dev/null && exec "$@"' - \
        env -u VALKERN_CACHE -u XDG_CACHE_HOME drive -DEXTRA=1 name=probe 3 8 wait 8
    ok 'a read-only root is served too' ended 0 '3 variant' '8 variant' 'there is no cache'
else
    skip 'a read-only root' 'no user namespaces'
fi
done_testing
