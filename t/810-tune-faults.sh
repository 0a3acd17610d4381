#!/usr/bin/env bash
# Bad candidates, bad samples and bad times. Each faulty candidate is faster than the right ones, so
# it would win if it went unnoticed.
# shellcheck source=t/lib/tuning.sh
. "$(dirname "$0")/lib/tuning.sh"

# fate MODE: that candidate's verdict and reason.
fate() {
    each "*(c['verdict'] + ': ' + str(c['reason']) for c in t['candidates'] if c['tuned']['mode'] == $1)"
}
has_fate() {
    ok "$1" grep -qE "^$3" <<<"$(fate "$2")"
}

faulty=-DMODES=0,3,4,5,7,8,9,10,11,12,13,15,1
sample faulty $faulty double=1
tune faulty
is 'no faulty candidate wins or ends the tuning' "$status $(each 't["winner"]["tuned"]["mode"], t["tried"], t["ruled_out"]')" '0 1 12 1'
has_fate 'one that writes just past the end' 3 'wrong: it writes where the default does not, .*after the allocation of parameter 3'
has_fate 'one that traps' 4 crashed
has_fate 'one that hangs' 5 timed_out
has_fate 'one that gives a wrong result' 7 'wrong: its results differ .* byte 0 of parameter 3 \(out\), by up to'
has_fate 'one that leaves an element unwritten' 8 'wrong: it leaves output unwritten, first at byte 3,832 '
has_fate 'one that writes its input' 9 'wrong: it writes where .* parameter 2 \(in\)'
has_fate 'one that writes far away' 10 crashed
has_fate 'one that rounds otherwise, with a hint' 11 'wrong: .*allow that with --tolerance'
has_fate 'one that needs too much shared memory' 12 'refused: .*1,000,000 bytes of shared memory'
has_fate 'one that goes wrong only after some launches' 13 wrong
run standin valkern tune faulty
ok 'the table counts them, and names some' grep -qE ' 12 +1 +0 +6 +2 +1$' out
ok 'with the reason' ended 0 'twinned_double(variety=1) with mode=5 timed out'

sample rounding -DMODES=0,11,7,8 double=1
tune rounding --tolerance 1e-5
is '--tolerance lets only the rounding pass' "$(verdicts)" '11 right right wrong wrong'
sample finished -DMODES=0,11,7,8 'done' double=1
tune finished
is 'unwritten output shows even where the memory already held the results' "$(verdicts)" '0 right wrong wrong wrong'

sample unmodified modes=0,6,7,1 scale
tune unmodified
has_fate 'one that does not compile' 6 'uncompiled: .*no such mode'
has_fate 'one that leaves a variable wrong' 7 'wrong: .* the variable visits'
is 'neither wins' "$(verdicts | cut -c1)" 1
is "valkern_tune() outlives them, and the program's memory and context are whole" \
    "$(modes $faulty tune double=2)" 1

sample varying varies scale varies double=1
tune varying
ok 'a default whose results vary is refused, with the cure' ended 1 'vary from run to run' '--tolerance'
is 'and the other sample is tuned' "$(each 't["winner"] is not None')" 'True False'
tune varying --tolerance 1e-4 --element float
is 'the cure works' "$status $(each 't["winner"]["tuned"]["mode"]')" '0 1 1'

sample trapping resolve modes=4,1 scale
tune trapping
ok 'a default that traps' ended 1 'the default fails on the sample'
sample hanging resolve -DMODES=5,1 double=1
tune hanging --timeout 0.3
ok 'a default that hangs' ended 1 'does not end within 0.3 s'

# refused NAME TEXT STEP...: the program runs on with a warning, and tune repeats the reason.
refused() {
    rm -rf refused
    sample refused "${@:3}"
    ok "$1 is refused by name" ended 0 'cannot be sampled' "$2"
    tune refused
    ok 'and tune says so too' ended 1 "$2"
}
refused 'host memory' 'parameter 3 (out) points at host memory' resolve host double=1
refused 'pinned memory' 'parameter 3 (out) points at pinned host memory' resolve pinned double=1
refused 'a texture' 'uses a texture' resolve texture
refused 'a variable that is written unseen' 'the variable calls through valkern_resolve()' resolve unset double=1
refused 'one of an unmodified kernel' 'through valkern_resolve()' resolve unset scale
refused 'a launch of unknown size' 'its grid is empty' resolve gridless scale
VALKERN_SAMPLE_SIZE=1K refused 'a huge sample' 'sample_size allows 1,024' double=1
VALKERN_SAMPLE_SIZE=6M sample short spread scale
tune short
ok 'a sample that was cut too short says so' ended 1 'take it again with a larger sample_size'
STANDIN_GPUS=90 sample captured capture double=1 capture double=1
ok 'a captured launch leaves the sample to the next' ended 0 "not sampled in a graph's capture"
is 'which takes it' "$(find captured -name '*.valsample' | wc -l)" 1
touch plain
(ulimit -f 1000 && VALKERN_CACHE=none sample limited spread scale && exit "$status")
status=$?
ok 'a sample that does not fit the disk costs only a warning' ended 0 'cannot leave a sample' 'mode 0'
is 'and leaves nothing behind' "$(ls -A limited)" ''
sample plain/folder double=1
ok 'a folder that cannot be made costs only a warning' ended 0 'cannot leave a sample' 'mode 0'

sample whole double=1..2
good=$(echo whole/*.valsample | cut -d' ' -f1) victim=$(echo whole/*.valsample | cut -d' ' -f2)
size=$(stat -c %s "$victim")
mkdir damaged
cp "$good" damaged/good.valsample
for at in 0 16 24 32 40 4100 $((size - 3000)) $((size - 1)); do
    cp "$victim" "damaged/flipped-$at.valsample"
    printf '\377' | dd of="damaged/flipped-$at.valsample" bs=1 seek=$at conv=notrunc status=none
done
for at in 0 20 5000 $((size - 1)); do
    head -c $at "$victim" >"damaged/short-$at.valsample"
done
truncate -s 1T damaged/huge.valsample
tune damaged
is 'each damaged sample is named, and the good one is tuned' \
    "$status $(grep -cE 'is damaged|not a sample' err) $(each '*([t["sample"]] if t["winner"] else [])')" '1 13 damaged/good.valsample'
mangle "$victim" 24
STANDIN_GPUS=90 tune mangled-*.valsample --trials 1
is 'damage under a right checksum is refused or harmless' \
    "$status $(json 'sum(bool(t["error"] or t["winner"]) for t in j["tunings"])') $(grep -c 'description does not match' err)" '1 24 0'
echo garbage >"$victim"
sample whole double=1..2
is 'the program takes a damaged sample again' "$(stat -c %s "$victim")" "$size"

# Starts the tuner, and returns once the stand-in has launched the third candidate.
start_tuner() {
    rm -f trace whole/*.valtimes
    STANDIN_PAUSE=40 STANDIN_TRACE=$PWD/trace standin exec valkern tune "$good" -j1 >out 2>err &
    timeout 60 bash -c 'until grep -qs mode=1 trace; do sleep 0.02; done'
    replay=$(tail -n1 trace | sed 's/.*pid=//')
}
await_tuner() {
    wait $! 2>/dev/null
    status=$?
}
start_tuner
kill -KILL $!
await_tuner
ok 'a killed tuner leaves no process on the GPU' \
    timeout 10 bash -c "while grep -qs . /proc/$replay/maps; do sleep 0.05; done"
printf 'right 1e-' >>"$(echo whole/*.valtimes)"
STANDIN_GPUS=90 tune "$good"
is 'and a rerun goes on from there' "$(each 't["resumed"], t["tried"]') $(verdicts)" '2 3 1 right right right'
start_tuner
kill "$replay" && sleep 0.1
ok "the replay leaves a batch system's signal to the tuner" kill -0 "$replay"
kill $! && sleep 0.01 && kill $! 2>/dev/null
await_tuner
ok 'which stops in good order, though the signal comes twice' ended 143 'the times so far are kept'

# The launches that learn from the default, probe it, check a candidate, and run the final.
rm trace
STANDIN_TRACE=$PWD/trace tune "$good" --again
for launch in 1 6 "$(grep -nm1 mode=1 trace | cut -d: -f1)" "$(wc -l <trace)"; do
    rm trace
    STANDIN_DIES_AT=$launch STANDIN_TRACE=$PWD/trace tune "$good" --again
    is "a replay that is killed at launch $launch is replaced, and nothing is blamed" \
        "$(verdicts) $(cut -d' ' -f3 trace | uniq | wc -l) $(cat err)" '1 right right right 2 '
done
STANDIN_DIES_IN=1 tune "$good" --again
is 'but a candidate that ends it each time has crashed' "$(verdicts)" '2 right right crashed'

mkdir proxied
ln -s "$(valkern doctor --cache none | sed -n 's/^nvrtc  *ok .* at \(.*\), for .*/\1/p')" proxied/nvrtc.real
sample slow --fmad=false double=1
mv slow/*.valsample slow/1.valsample && cp "$good" slow/2.valsample
proxied() {
    TMPDIR=$PWD/proxied standin "$@" --nvrtc "$build/t/faults/.libs/proxy.so" --cache proxied/cache -j2
}
proxied valkern tune slow/1.valsample --compile-only --trials 1 >/dev/null
proxied valkern tune slow/2.valsample --compile-only >/dev/null
touch proxied/nvrtc.stall
proxied exec valkern tune slow --trials 3 >out 2>err &
ok 'a compile that does not end keeps the GPU from no other sample' \
    timeout 60 bash -c 'until valkern list --cache proxied/cache --export - | grep -q ^twinned; do sleep 0.05; done'
ok 'it keeps the tuner waiting' kill $!
ok 'but does not hold up a stop' timeout 20 tail --pid $! -s 0.05 -f /dev/null
rm proxied/nvrtc.stall
wait $!

sample large spread scale
STANDIN_MEMORY=8 tune large "$good"
ok 'a full GPU says so' ended 1 'the GPU has no room for the sample'
STANDIN_MEMORY=20 tune large --trials 2
is "with room for one copy, the others stay in the host's memory" "$status $(each 't["right"]')" '0 2'
STANDIN_GPUS=90,90 STANDIN_MEMORY=0,64 tune "$good" --again
is 'and another GPU takes over from a full one' "$status $(verdicts)" '0 1 right right right'

for _ in 1 2; do
    STANDIN_PAUSE=10 STANDIN_TRACE=$PWD/turns standin sampled tune double=1 >/dev/null &
done
wait
is 'two tuners take turns on a GPU: the first five launches of each are together' "$(awk '
    ++n[$3] == 1 { first[$3] = NR } n[$3] == 5 { print NR - first[$3] }' turns | xargs)" '4 4'

STANDIN_BUSY=1 tune "$good" --again
ok 'a busy GPU makes the times noisy' ended 0 '"noisy": true' 'the times are noisy: another program had the GPU'
STANDIN_JITTER=40 tune "$good"
ok 'so do times that scatter; and noisy times are not kept' ended 0 'the times are noisy: they vary by' '"resumed": 0'
done_testing
