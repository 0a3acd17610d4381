#!/usr/bin/env bash
# The cache's cap, and pruning.
# shellcheck source=t/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"
# Numbers that do not compress make each entry about 24 KB.
{
    cat "$top/t/data/probe.cu"
    awk 'BEGIN { srand(1); printf "__device__ unsigned ballast[] = {"; for (i = 0; i < 5700; i++) printf "%.0fu,", rand() * 4294967295; print "};" }'
} >probe.cu
cap=$((600 * 1024))
stored() {
    run valkern list --json
    json '[b["sizes"]["n"] for b in j if b["sizes"]]'
}

(while test ! -e finished; do
    find cache -type f -printf '%s\n' 2>/dev/null | awk '{ total += $1 } END { print total + 0 }'
done >samples) &
VALKERN_MAX_SIZE=$cap VALKERN_POLICY='wait' run standin drive file=probe.cu:probe 1..260 counters
touch finished && wait
ok 'ten times the cap is compiled' ended 0 'compiles=260' 'troubles=0'
run valkern show probe n=260 --json
ok 'and was written' test "$(json '260 * j["stored_bytes"]')" -gt $((10 * cap))
ok 'the files stayed within the cap' test "$(sort -n samples | tail -n 1)" -le $cap
stored >/dev/null
is 'the newest entries are left, with the generic build' \
    "$(json '(lambda n: n[0] is None and 1 < len(n) < 30 and n[1:] == list(range(262 - len(n), 261)))([b["sizes"] and b["sizes"]["n"] for b in j])')" True

run valkern warm probe.cu probe n=301..340 --arch sm_90 --max-size $cap
ok 'warm fails rather than evict its own output' ended 1 'raise max_size'
run valkern verify
ok 'and leaves a sound cache' ended 0

export VALKERN_CACHE=$scratch/pruned
valkern warm probe.cu probe n=1..10 --arch sm_90 -j1 >/dev/null
valkern warm "$top/doc/examples/smooth.cu" smooth radius=1 --arch sm_90 >/dev/null
run valkern prune --kernel smooth
ok 'prune --kernel removes one kernel' ended 0 '1 variants removed, 10 kept'
run valkern prune --older-than 1
ok '--older-than spares what is new' ended 0 '0 variants removed'
run valkern prune --to 250K
ok '--to shrinks the file' test "$(wc -c <pruned/cache-v2.mdb)" -le $((250 * 1024))
ok 'and keeps the newest' grep -qE '^\[[4-9],.* 10\]$' <(stored)

mkfifo go
VALKERN_POLICY='wait' standin drive file=probe.cu:probe 10 pause 10 9 counters <go >program 2>&1 &
exec 3>go
until grep -q paused program; do sleep 0.05; done
run valkern prune --all
is '--all empties the cache under a running program' "$(stored)" '[]'
echo >&3
wait $!
is 'which goes on, and fills it again' "$? $(tail -n 3 program | xargs) $(stored)" \
    '0 10 variant 7 9 variant 7 pack=0 cache=1 compiles=1 generic_compiles=0 failures=0 troubles=0 [9]'
run valkern pack -o app.valpack
ok 'pack supplies the generic build that is then missing' ended 0 '1 generic builds, 1 variants'
done_testing
