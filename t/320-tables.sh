#!/usr/bin/env bash
# Size tables as people and spreadsheets save them, and sizes recorded from real runs.
# shellcheck source=t/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"
cat >two.cu <<'END'
#include <valkern/kernel.cuh>
#include <answer.h>
VAL_KERNEL(two, VAL(m), VAL(n), int *out) { VAL_REQUIRE(m > 0); VAL_BLOCK(1); VAL_GRID(1); *out = answer; }
END
mkdir inc && echo '__device__ int answer = 5;' >inc/answer.h
two=(two.cu two -Iinc --arch sm_90)
valkern warm "${two[@]}" -o empty.valpack >/dev/null

# What a pack with no variants lacks is what the table asks for.
rows() {
    run valkern warm "${two[@]}" --check empty.valpack --json --table "$@"
    json '[tuple(m["sizes"].values()) for m in j["missing"]], j["failed"]' 2>/dev/null
}
same() {
    printf '%b' "$2" | eval "${3:-cat}" >table
    is "$1" "$(rows table)" '([(4, 8), (16, 1024)], 0)'
}
same 'a clean table' 'm,n\n4,8\n16,1024\n'
same 'tabs, other order, extra columns' 'note\tn\tgflops\tm\na, b\t1024\t1.5\t16\n\t8\t\t4\n'
same 'semicolons and decimal commas' 'sep=;\nm;n;t\n4,0;8;0,5\n16;1024,00;1,5\n'
same 'spaces' '  m    n\n  4    8\n 16 1024 \n'
same 'quotes' '"m","n","note"\n"4", 8 ,"a ""b"",\n5,5"\n="16","1 024",\n'
same 'a byte-order mark and CRLF' '\xef\xbb\xbfm,n\r\n4,8\r\n16,1024'
same 'UTF-16' 'm\tn\r\n4\t8\r\n16\t1024\r\n' 'iconv -t UTF-16'
same 'another letter case' ' M , N \n4,8\n16,1024\n'
same 'a title, even with the names in it' 'Sizes m n for the run,,\n\nm,n,\n4,8,\n16,1024,\n'
same 'blank and repeated rows and headers' 'm,n\n\n4,8\n,\n4,8\nm,n\n16,1024\n\n'
same '8.0 for 8' 'm,n\n4.0,+8\n016,1.024E+03\n'
same 'comments' '# from a run\n# m n\n4 8\n# and\n16 1024\n'
same 'Markdown' '| m | n |\n|---|---|\n| 4 | 8 |\n| 16 | 1024 |\n'
is 'standard input, --where on an extra column, and NAME=VALUES beside it' \
    "$(printf 'm,use\n1,1\n2,0\n3,2\n' | rows - --where 'use > 0' n=m,use*10)" '([(1, 1), (1, 10), (3, 3), (3, 20)], 0)'

refused() {
    printf '%b' "$2" >table
    run valkern warm "${two[@]}" --table table
    ok "$1" ended "${@:3}"
}
refused 'each bad row is named, and the rest is built' 'm,n\n1,2.5\n1,"1,024"\n1,\n0,1\n1,2,3\nx,1\n1,1\n1,3000000000\n' 1 \
    "table:2: n cannot be '2.5'" "table:3: n cannot be '1,024': it is ambiguous" 'table:4: n cannot be' 'two(m=0, n=1)' \
    'table:6: the row has 3 cells' "table:7: m cannot be 'x'" 'too large' '1 compiled, 0 cached, 7 failed'
refused 'a missing column' 'm,k\n1,2\n' 2 'table:1: the header has no column named n; it has: m, k'
refused 'a doubled column' 'm,n,n\n1,2,3\n' 2 'more than one column named n'
refused 'a header alone gets a warning' 'm,n\n' 0 'no set of sizes is left for two'
refused 'an empty table' '\n' 2 'is empty'

same 'JSON' '[{"m": 4, "n": 8.000, "time": NaN},\n {"N": "1024", "m": 16, "tags": [1, 2]}]'
same 'JSON Lines' '{"m": 4, "n": 8}\r\n\r\n{"m": 16, "n": 1.024e3}'
same 'JSON in UTF-16' '[\n  {\n    "m": 4,\n    "n": 8\n  },\n  {"m": 16, "n": 1024},\n]\n' 'iconv -t UTF-16'
same "objects one after another, as jq prints them" '{\n "m": 4,\n "n": 8\n}\n{\n "m": 16,\n "n": 1024\n}\n'
same 'a map of rows' '{"a": {"m": 4, "n": 8}, "b": {"m": 16, "n": 1024}}'
same "a map of rows in a tuner's report" \
    '{"keys": ["m", "n"], "space": {"m": [4, 16], "n": [8, 1024]}, "cache": {"4,8": {"m": 4, "n": 8}, "16,1024": {"m": 16, "n": 1024}}}'
same 'a list in a report, with the sizes nested' \
    '{"version": 1, "results": [{"configuration": {"m": 4, "n": 8}}, {"configuration": {"m": 16, "n": 1024}}]}'
same 'a title in brackets is not JSON' '[run 3]\nm,n\n4,8\n16,1024\n'
is 'one line of JSON is one row' "$(echo '{"m": 4, "n": 8, "was": {"m": 1}}' | rows -)" '([(4, 8)], 0)'
refused 'each bad row of a list is named' '[{"m": 1}, {"m": 1, "n": 1.024}, 7, {"m": 1, "n": [1]}, {"m": 1, "n": 1e10}, {"m": 2, "n": 1},
    {"m": 1, "n": NaN}, {"m": 1, "a": {"n": 1}, "b": {"n": 2}}, {"m": 1, "n": 99999999999999999999}]' 1 \
    "table: row 1: n cannot be '': it is empty" "row 2: n cannot be '1.024': it is not a whole" 'row 3: the row is not an object' \
    'row 4: n cannot be' "row 5: n cannot be '1e10': it is too large" "row 7: n cannot be 'NaN'" 'row 8: the row has more than one' \
    'row 9: n cannot be' '1 compiled, 0 cached, 8 failed'
refused 'and each broken line' '{"m": 3, \n{"m": 3, "n": 1}\n\n{"m": 3, "n": null}\n{"m": 3, "n": 2}\n{"m": 3, "n": 1' 1 \
    'table:1: this is not valid JSON' 'table:4: n cannot be' 'table:6: this is not valid JSON' '2 compiled, 0 cached, 3 failed'
refused 'a broken document' '[\n{"m": 1, "n": 2},\n{"m": 1 "n": 3}\n]' 2 'table:3: this is not valid JSON'
refused 'one that is cut short' '{\n"rows": [\n{"m": 1, "n": 2},' 2 'table:3: this is not valid JSON'
refused 'a column that no row has' '[{"m": 1, "k": 2}]' 2 'no row has a column named n; the first has: m, k'
refused 'rows that are lists' '[[1, 2]]' 2 'must be objects'
refused 'two lists of rows' '{"best": [{"m": 1, "n": 1}], "all": [{"m": 1, "n": 2}]}' 2 "rows in both 'best' and 'all'"
refused 'an empty list gets a warning' '[]' 0 'no set of sizes is left for two'

printf 'Trials m n\nm,n,method,valid\n1,,tiny,TRUE\n2,auto,tiny,false\n3,30,"large, v2",true\n4,40,medium,False\n5,50,,true\n' >tuned.csv
cat >tuned.json <<'END'
[{"m": 1, "method": "tiny", "valid": true}, {"m": 2, "n": "auto", "method": "tiny", "valid": false},
 {"m": 3, "n": 30, "method": "large, v2", "valid": true}, {"m": 4, "n": 40, "method": "medium", "valid": false},
 {"m": 5, "n": 50, "valid": true}]
END
# picks WANTED CONDITION [ARGUMENT...]
picks() {
    is "--where ${*:2}" "$(rows tuned.csv --where "${@:2}") $(rows tuned.json --where "${@:2}")" "$1 $1"
}
picks '([(3, 30)], 0)' 'method == "large, v2"'
picks '([(3, 30), (5, 50)], 0)' "'tiny'!=method && valid"
picks '([(4, 40)], 0)' 'valid == false' --where 'n != "auto"'
picks '([(4, 40), (5, 50)], 0)' 'n > 30 && !(method == "tiny")'
picks '([(5, 50)], 0)' 'method == "tiny" ? false : method == "" || n < 0'
picks '([(3, 30)], 1)' 'valid && n < 40'
picks '([], 2)' 'method == "tiny"'
picks '([], 0)' 'method == "Medium"'
ok 'which gets a warning' grep -q "tuned.json: row 4: method is 'medium', which --where does not take for 'Medium'" err
is 'values that depend on a missing one are missing too' \
    "$(printf 'm,k,use\n1,,no\n2,3,yes\n4,,yes\n' | rows - n=k..k+1 --where 'use == "yes"') $(grep -c "input:4: k cannot be ''" err)" \
    '([(2, 3), (2, 4)], 1) 1'
for condition in 'method < "a"' 'm + method == "a"' '"a" == "a"' 'method == "a'; do
    run valkern warm "${two[@]}" --table tuned.csv --where "$condition"
    ok "--where $condition is refused" ended 2 "in --where '$condition'"
done
run valkern warm "${two[@]}" m=1 n=1 --where 'n == "a"'
ok 'only a table has text' ended 2 'n has no text'


printf '__device__ int answer = 6;\ntemplate <int n> __global__ void plain(int *out) { *out = n; }\n__global__ void slow(int *) {}\n' >plain.cu
cp "$top/t/data/probe.cu" .
valkern warm plain.cu 'plain<{p}>' p=1 --fallback slow --arch sm_90 -o plain.valpack >/dev/null
program() {
    run standin drive -Iinc file=two.cu:two 2,3 "$1,4" 2,3 -DANSWER=8 string=probe.cu:probe 5 \
        sizes=p fallback=slow 'file=plain.cu:plain<{p}>' 2 counters exit
}
for rank in 5 6 7; do
    VALKERN_RECORD=record VALKERN_POLICY=generic program $rank
done
is 'each process leaves one file' "$(find record -type f | wc -l)" 3
mkdir elsewhere && cd elsewhere || exit 1
printf 'launch 0123' >>"$(find ../record -type f | head -n 1)"
run valkern warm --recorded ../record --arch sm_90 --cache fresh -o ../recorded.valpack --json
is 'warm --recorded builds exactly those sizes, from any folder' "$status $(json 'j["compiled"], j["failed"]')" '0 (6, 0)'
ok 'and says which line was cut short' ended 0 'cut short'
cd .. || exit 1
VALKERN_PACKS=recorded.valpack VALKERN_CACHE=none VALKERN_NVRTC=none program 6
is 'the next run has no miss' "$(grep -c ' variant' out) $(grep -c 'generic ' out) $(cat err)" '5 0 '

VALKERN_RECORD=by-name VALKERN_PACKS=recorded.valpack VALKERN_CACHE=none VALKERN_NVRTC=none run standin drive name=two 9,9
mv two.cu inc elsewhere
run valkern warm --recorded by-name --arch sm_90 --cache none -o x
ok 'a source that is gone is asked for' ended 1 'the source of the recorded kernel two'
run valkern warm --recorded by-name --arch sm_90 --cache none -o x --packs recorded.valpack
ok 'a pack can supply it' ended 0 '1 compiled'
run valkern warm --recorded record elsewhere/two.cu -Ielsewhere/inc --arch sm_90 --check recorded.valpack
ok 'or the file in its new place' ended 0 '6 variants present'
VALKERN_RECORD=/dev/null/record run standin drive file=probe.cu:probe 1 2
ok 'a record that cannot be written is only a warning' ended 0 '2 generic 7' 'cannot record'
done_testing
