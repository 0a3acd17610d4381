#!/usr/bin/env bash
# The compiler decides what it reads, and all that it read or sought is checked before a build is used.
# shellcheck source=t/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"
# shellcheck source=t/data/include-trees.sh
. "$top/t/data/include-trees.sh"
mkdir tmp && export TMPDIR=$scratch/tmp VALKERN_JOBS=1

# warm TREE ARGUMENT...
warm() {
    # shellcheck disable=SC2086
    run valkern warm "$1/src/k.cu" "$1<{n}>" n=1 --arch sm_90 ${options_of[$1]} "${@:2}"
}
# value [PACK] TREE [n=N]
value() {
    run valkern show "$@" --json && json 'j["shared_bytes"] // 4'
}
# gives NAME TREE V COMPILES ARGUMENT...
gives() {
    warm "$2" -o "$2.valpack" "${@:5}"
    is "$1" "$(cut -d' ' -f1 out) $(value "$2.valpack" "$2" n=1)" "$4 $3"
}

old=$top/t/data/format-1/trees.valpack
for i in "${!trees[@]}"; do
    name=${trees[i]}
    gives "$name gives what bare NVRTC does" "$name" "${right[$name]}" 1
    warm "$name" --check "$name.valpack" --nvrtc none
    ok 'its pack is found whole with no compiler' ended 0 '1 variants present'
    warm "$name" --check "$old" --nvrtc none
    if ((i < first_release_was_right)); then
        ok "the first release's build of it still hits" ended 0 '1 variants present'
    else
        ok "the first release's wrong build of it does not" ended 1 'missing: '
    fi
done
warm next --check "$old"
ok 'which --check explains' ended 1 'valkern 1.0, which may have misread #include_next in next/a/v.h'

# changes NAME TREE V REASON COMMAND: after the command, the pack is out of date for make and --check.
changes() {
    warm "$2" -o "$2.valpack" --depfile "$2.d"
    printf 'include %s\n%s:\n\t:\n' "$2.d" "$2.valpack" >Makefile
    ok "$1: before it, make has nothing to do" env -u MAKEFLAGS make -q "$2.valpack"
    touch -d '1 minute ago' "$2.valpack" && find "$2" -exec touch -h -d '2 minutes ago' {} +
    eval "$5"
    run env -u MAKEFLAGS make -q "$2.valpack"
    ok 'after it, it has' ended 1
    warm "$2" --check "$2.valpack" --nvrtc none
    ok '--check says why' ended 1 "$4"
    gives 'and it is compiled anew' "$2" "$3" 1
}
cp variadic.valpack seventeen.valpack
changes 'an edit that the scan cannot see' variadic 20 'the file variadic/src/v.h differs' "put variadic/src/v.h '#define V 20'"
changes 'its removal' variadic 1 'v.h, which is not found here' 'rm variadic/src/v.h'
changes 'its appearance' variadic 21 'without the file variadic/src/v.h' "put variadic/src/v.h '#define V 21'"
changes 'an edit behind #include_next' next 22 'the file next/b/v.h differs' "put next/b/v.h '#define V 22'"
changes "an edit beside the toolkit's headers" toolkit_like 27 'device_tables.h differs' "put toolkit_like/usr/device_tables.h '#define V (3 * A)'"
changes "a header that one of the toolkit's sought" nested 6 'nv/ on the include path' "put nested/inc/nv/target '#include_next <nv/target>'"

put variadic/src/v.h '#define V 17'
gives 'an edit that is undone hits again' variadic 17 0
run valkern pack -o latest.valpack --kernel variadic
run valkern list latest.valpack
ok 'a pack from the cache has only that state' ended 0 '1 kernels, 0 generic builds, 1 variants'
VALKERN_POLICY='wait' VALKERN_CACHE=none VALKERN_RECORD=record VALKERN_PACKS=latest.valpack run standin drive sizes=n 'name=variadic<{n}>' 3
run valkern warm --recorded record --packs latest.valpack --arch sm_90 --cache none -o by-name.valpack
is 'a new size is compiled from the pack alone, with the header that the scan missed' "$(value by-name.valpack variadic n=3)" 51
put variadic/src/v.h '#define V 23'
warm variadic -o other.valpack
run valkern pack -o both.valpack seventeen.valpack other.valpack
for v in 17 23; do
    put variadic/src/v.h "#define V $v"
    run valkern show variadic/src/k.cu 'variadic<{n}>' n=1 --packs both.valpack --cache none --json
    is "a merged pack serves each state its own code: $v" "$(json 'j["shared_bytes"] // 4')" $v
done
VALKERN_PACKS=both.valpack run standin drive sizes=n 'name=variadic<{n}>'
ok 'and by name it is ambiguous' ended 1 'ambiguous' 'v.h differs'

mkdir -p far/away && cp -a next early far/away
for name in next early; do
    warm $name --cache none -o here.valpack -lineinfo
    read -ra moved <<<"${options_of[$name]//$name\//$scratch/far/away/$name/}"
    (cd far && valkern warm "away/$name/src/k.cu" "$name<{n}>" n=1 --arch sm_90 "${moved[@]}" --cache none -o ../there.valpack -lineinfo >/dev/null)
    ok "$name: a pack is the same bytes from any folder, with -lineinfo too" cmp here.valpack there.valpack
done
mkdir built && warm early -o built/early.valpack --depfile built/early.d
ok 'outside the sources, the rule names folders, which Ninja reads too' test "$(grep -c wildcard built/early.d) $(grep -cxF '.:' built/early.d)" = '0 1'

tree macros 4 '#include <mma.h>\n#define V int(sizeof(T))' -DT=float --pre-include=cuda_bf16.h
gives "-D macros are hidden from the toolkit's headers, however those are included" macros 4 1
tree changed 8 '#define QUOTE(...) #__VA_ARGS__\n#include QUOTE(t.h)\n#include <cuda_fp16.h>\n#define V int(sizeof(U))' -DU=float
put changed/src/t.h '#undef U\n#define U double'
gives 'but one that the source redefines keeps its new value' changed 8 1
tree no_dev 1 '#if __has_include(<null>) || __has_include("zero") || __has_include(<tmp>)\n#define V 2\n#endif'
gives "the worker's own folder holds no headers" no_dev 1 1
tree asks 3 '#include <iostream>\n#if __has_include(<tuple>)\n#include <tuple>\n#define V std::tuple_size<std::tuple<int>>::value\n#else\n#define V 3\n#endif'
gives 'a source that asks for a host-only header gets the answer of bare NVRTC' asks 3 1
tree sized 5 '#define QUOTE_(...) #__VA_ARGS__\n#define QUOTE(x) QUOTE_(x)\n#include QUOTE(ORDER.h)' '-DORDER=order{n}'
put sized/src/order1.h '#define V 5'
gives "a header's name may depend on a size" sized 5 1
tree system 4 '#include <stdint.h>\n#define V int(sizeof(int32_t))' -I/usr/include
gives "the C library's folder does not displace the stand-ins" system 4 1

# A toolkit of its own, whose header tests a macro.
mkdir -p kit/lib kit/include
run valkern doctor
nvrtc=$(realpath "$(sed -n 's/^nvrtc .* at \(.*\), for .*/\1/p' out)")
ln "$nvrtc" kit/lib/libnvrtc.so 2>/dev/null || cp "$nvrtc" kit/lib/libnvrtc.so
ln -s "${nvrtc%/*}"/libnvrtc-builtins.so.* kit/lib
put kit/include/cuda_runtime_api.h ''
put kit/include/cuda_fp16.h 'template <class T> struct box;\n#ifdef WIDE\n#define V 3\n#else\n#define V 2\n#endif'
tree switched 3 '#include <cuda_fp16.h>' -DWIDE -DT=float
gives 'a macro that a toolkit header tests reaches it' switched 3 1 --nvrtc kit/lib/libnvrtc.so
gives "-I for the compiler's own toolkit changes nothing" switched 3 0 --nvrtc kit/lib/libnvrtc.so -Ikit/include
gives "another toolkit's headers are used if -I names them" switched 3 1 -Ikit/include
sed -i 's/V 3/V 5/' kit/include/cuda_fp16.h
gives 'and an edit to one is a miss' switched 5 1 -Ikit/include
warm switched --check switched.valpack
ok 'but the pack does not need them' ended 0 '1 variants present'

for option in --pch -pch --pch-dir=. --pch-verbose=true --pch-messages=false --instantiate-templates-in-pch=true; do
    gives "$option is left to the worker" early 9 0 $option
done
for option in --time=t.csv -time=- --fdevice-time-trace=trace --create-pch=x -use-pch=x --optix-ir --fdevice-syntax-only \
    -Xptxas=-o=x.cubin '--ptxas-options=-O2,--options-file=x'; do
    warm early $option
    ok "$option is refused by name" ended 2 "${option#*=}" 'is refused'
done

tree heavy 2 '#define QUOTE(...) #__VA_ARGS__\n#include QUOTE(v.h)\n#include <cuda/std/version>'
for v in 2 3; do
    put heavy/src/v.h "#define V $v"
    VALKERN_POLICY='wait'   standin drive sizes=n 'file=heavy/src/k.cu:heavy<{n}>' 1 2 3 >/dev/null
    is "with a precompiled header, a later variant has the header's value $v" "$(value heavy/src/k.cu 'heavy<{n}>' n=3)" $((3 * v))
done
for jobs in 1 3; do
    valkern warm heavy/src/k.cu 'heavy<{n}>' n=1..3 --arch sm_90 --cache none -j$jobs -o $jobs.valpack >/dev/null
done
ok 'and is the same bytes as without' cmp 1.valpack 3.valpack
is 'the workers left no file' "$(find tmp -mindepth 1)" ''

printf 'int a;\n// ' | iconv -t UTF-16 >broken.cu && printf '\x00\xdc' >>broken.cu
run valkern warm broken.cu k --arch sm_90
ok 'wide text that is not valid is refused, with its line' ended 1 'broken.cu:2: this is not valid UTF-16LE'
done_testing
