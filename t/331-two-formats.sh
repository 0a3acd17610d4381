#!/usr/bin/env bash
# A cache folder that the first release has written, and may still be using.
# shellcheck source=t/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"
cp -r "$top/t/data/format-1" old && chmod -R u+w,go-w old && cp -r old/cache .
cp "$top/t/data/probe.cu" .
untouched=(cmp old/cache/cache-v1.mdb cache/cache-v1.mdb)

# format FILE: the version in its mark, an entry of 24 bytes under a key of zeros.
format() {
    python3 -c 'import re, sys; print(*{v[0] for v in re.findall(rb"(?s)\0{36}.{8}\x18\0\0\0(.)\0\0\0", open(sys.argv[1], "rb").read())})' "$1"
}
kernels() {
    run valkern list --json "$@"
    json '" ".join(sorted({b["kernel"] for b in j}))'
}

run valkern pack -o old.valpack
ok 'the old file alone can be packed' ended 0 '1 kernels'
VALKERN_POLICY='wait' run standin drive file=probe.cu:probe 1 2
ok 'new builds go to a file of their own' test "$status" = 0 -a -s cache/cache-v2.mdb
ok 'and the old one is untouched' "${untouched[@]}"
VALKERN_NVRTC=none run standin drive -DBASE=30 file=old/shipped.cu:shipped 3 15000 counters
ok 'and still hits' ended 0 '3 variant 42' 'cache=2' 'troubles=0'
is 'list shows both' "$(kernels)" 'probe shipped'
run valkern verify --json
is 'verify counts both' "$(json 'j["variants"]')" 6
valkern pack -o both.valpack >/dev/null
is 'pack takes both' "$(kernels both.valpack)" 'probe shipped'
VALKERN_CACHE=none VALKERN_NVRTC=none VALKERN_PACKS=both.valpack run standin drive -DBASE=30 name=shipped 3
ok 'and finds the old kernel by name' ended 0 '3 variant 42'

VALKERN_MAX_SIZE=256K VALKERN_POLICY='wait' run standin drive file=probe.cu:probe 3..50 counters
ok 'the cap is reached' ended 0 'compiles=48' 'troubles=0'
run valkern show probe n=1
ok 'it evicts from the new file' ended 1
ok 'and never from the old' "${untouched[@]}"
head -c 100000 /dev/zero >>cache/cache-v1.mdb
run valkern warm probe.cu probe n=51 --arch sm_90 --max-size 256K
ok 'which counts against it' ended 1 'raise max_size, or remove the older cache-v1.mdb'
cp old/cache/cache-v1.mdb cache
run valkern prune --kernel probe
ok 'a prune that drops nothing there leaves it alone' "${untouched[@]}"
is 'and the rest goes' "$(kernels)" shipped

python3 -c 'f = open("cache/cache-v1.mdb", "r+b"); text = f.read(); f.seek(0); f.write(text.replace(b"fixedILi3E", b"damage!!!!"))'
run valkern verify
ok 'verify finds damage in the old file' ended 1 'cache-v1.mdb is damaged'
run valkern prune
run valkern verify
ok 'a prune mends that' ended 0 '2 variants are sound'
is 'and leaves each file in its own format' "$(format cache/cache-v1.mdb) $(format cache/cache-v2.mdb)" '1 2'

for flag in --all --kernel=shipped --to=20K; do
    cp old/cache/cache-v1.mdb cache
    run valkern prune $flag
    is "prune $flag reaches the old file" "$(kernels)" ''
done
done_testing
