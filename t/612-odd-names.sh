#!/usr/bin/env bash
# Quotes, control characters and ../ in names and paths stay text wherever they go.
# shellcheck source=t/faults/rig.sh
. "$(dirname "$0")/faults/rig.sh"

export VALKERN_POLICY=wait
odd=$'q"uo\'te \\ %s%n $(x) \e[2J\t\xe9'
mkdir -p "in/$odd" "in/line"$'\n'"break" put
cp probe.cu "in/$odd/$odd.cu"
cp probe.cu "in/line"$'\n'"break/new"$'\n'"#error line.cu"
cp probe.cu in/plain.cu
echo '#define ANSWER 9' >in/up.h
{ echo '#include "../up.h"' && cat probe.cu; } >"in/$odd/up.cu"
echo 'template <int n> __global__ void k(int *out) { *out = n; }' >in/k.cu
export VALKERN_CACHE=$scratch/put/$odd

files() {
    find . -path ./put -prune -o -path ./tap-said -o -printf '%p\0' | sort -z | cksum
}
# tame STATUS TEXT...: as `ended`, and with no escape character.
# shellcheck disable=SC2317
tame() {
    ended "$@" && ! grep -q $'\e' out err
}
before=$(files)

for source in "in/$odd/$odd.cu" in/line*/new*; do
    VALKERN_LOG=debug VALKERN_RECORD="put/records$odd" run drive "-DNOTE=a\"b\\\"\"" "file=$source:probe" 4
    ok 'an oddly named source runs from an oddly named cache' ended 0 '4 variant 7'
    ok 'with no control character in the log' tame 0
done
run drive "file=in/$odd/up.cu:probe" 4
ok 'a header reached through ../ is found' ended 0 '4 variant 9'
run valkern warm --recorded "put/records$odd" --arch sm_90 --json
is 'the records lead back to the sources' "$(json 'j["cached"], j["failed"]')" '(2, 0)'

run valkern warm in/plain.cu probe n=1 --arch sm_90 "-DNOTE=\"\\\"\\\\ "$'\e\xe9'"\"" -o "put/$odd.valpack" --json
is "warm's JSON parses" "$(json 'j["compiled"]')" 1
run valkern list --json "put/$odd.valpack"
is "list's JSON gives an option back" "$(json '"\x1b" in j[0]["options"][0]')" True
for command in list verify doctor; do
    run valkern $command
    ok "$command prints no control character" tame 0
    run valkern $command --json
    test $command = doctor || is 'and its JSON parses' "$(json 'len(j) > 0')" True
done
run valkern show "put/$odd.valpack" probe n=1
ok 'nor does show' tame 0 n=1
run valkern verify "in/$odd/$odd.cu" --json
is "verify's JSON names an odd file" "$(json '"%s%n" in j["damage"][0]')" True

run valkern warm in/plain.cu probe n=1 --arch sm_90 $'-DA=1\n#error injected'
ok 'a line break in an option is refused' ended 2 'option'
ok 'and begins no directive' test "$(grep -c 'error directive' err)" = 0
for name in ../../escape $'probe\n#error injected' "$odd" 'k<1>; int x' $'k<1>\n#error injected'; do
    for source in in/plain.cu in/k.cu; do
        run valkern warm "$source" "$name" --arch sm_90
        ok 'an odd kernel name is refused' test "$status" = 1 -o "$status" = 2
        ok 'as text' test "$(grep -c -e 'error directive' -e $'\e' err)" = 0
    done
done
printf 'n\n"%s"\n' $'\e[2J%n' >put/table.csv
run valkern warm in/plain.cu probe --table put/table.csv --arch sm_90 --json
ok 'an odd cell is reported as text' tame 1 %n
is 'and in JSON' "$(json 'j["failed"]')" 1
VALKERN_PACKS=in/$odd/absent launch 4
ok 'an odd pack is warned of as text' tame 0 absent '4 variant 7'

await no_workers
is 'nothing was written outside the cache and the named outputs' "$(files)" "$before"

done_testing
