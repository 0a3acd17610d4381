# shellcheck shell=bash
# Small include trees, each in a folder of its name. The kernel NAME<{n}> in NAME/src/k.cu has n times V
# ints of shared memory, so its entry tells what the preprocessor made of V. t/data/format-1/trees.valpack
# holds what the first release built of each for n=1: never change a tree.

# put FILE TEXT
put() {
    mkdir -p "$(dirname "$1")" && printf '%b\n' "$2" >"$1"
}

# tree NAME V LINES OPTION...: V is the right value. Any other files follow, by put.
declare -A right options_of
trees=()
# shellcheck disable=SC2034 # the tests read these
tree() {
    trees+=("$1") right[$1]=$2 options_of[$1]=${*:4}
    put "$1/src/k.cu" "$3\n#ifndef V\n#define V 1\n#endif\ntemplate <int N> __global__ void $1(int *out)\n{
    __shared__ int tile[N * V];\n    tile[threadIdx.x] = out[0];\n    __syncthreads();\n    out[1] = tile[out[2]];\n}"
}

tree nested 6 '#include "../common/a.h"\n#include <lib/b.h>\n#include <stdint.h>\n#include <cuda/std/version>' -Inested/inc
put nested/common/a.h '#pragma once\n#define A 2'
put nested/inc/lib/b.h '#include "c.h"\n#define V (A * C)'
put nested/inc/lib/c.h '#include "../../common/a.h"\n#define C 3'
tree computed 7 '#define QUOTE_(x) #x\n#define QUOTE(x) QUOTE_(x)\n#include QUOTE(sub/NAME.h)\n#ifdef EXTRA\n#include EXTRA\n#endif' -DNAME=seven
put computed/src/sub/seven.h '#define V 7'
tree tested 8 '#define HAS(x) __has_include(x)\n#if __has_include("../here.h") && !HAS(<gone.h>) && HAS("near.h")\n#include "near.h"\n#endif'
put tested/here.h ''
put tested/src/near.h '#define V 8'
tree early 9 '' --pre-include=early/first.h --pre-include=second.h -Iearly/inc
put early/first.h '#define A 4'
put early/inc/second.h '#define V (A + 5)'
tree same_link 10 '#include "one/v.h"\n#include "two/v.h"'
put same_link/src/one/v.h '#pragma once\n#define V 10'
mkdir same_link/src/two && ln -s ../one/v.h same_link/src/two/
tree windows 11 '#include "sub\\v.h"'
put windows/src/sub/v.h '#define V 11'
# shellcheck disable=SC2034
first_release_was_right=${#trees[@]}

tree own_standard 12 '#include <math.h>' -Iown_standard/compat
put own_standard/compat/math.h '#define V 12'
tree behind_macro 13 '#include <lib/config.h>' -Ibehind_macro/inc
put behind_macro/inc/lib/config.h '#define HAS(x) __has_include(x)\n#if HAS("tuned.h")\n#include "tuned.h"\n#endif'
put behind_macro/inc/lib/tuned.h '#define V 13'
tree next 14 '#include <v.h>' -Inext/a -Inext/b
put next/a/v.h '#pragma once\n#include_next <v.h>'
put next/b/v.h '#define V 14'
tree two_folders 15 '#ifdef SINGLE\n#include "f32/impl.h"\n#else\n#include "f64/impl.h"\n#endif'
put two_folders/impl.h '#include "v.h"'
put two_folders/src/f32/v.h '#define V 2'
put two_folders/src/f64/v.h '#define V 15'
ln -s ../../impl.h two_folders/src/f32/ && ln -s ../../impl.h two_folders/src/f64/
tree elsewhere 16 '#include "tune.h"\n#include <l.h>' -Ielsewhere/lib
put elsewhere/src/tune.h ''
put elsewhere/lib/l.h '#if !__has_include("tune.h")\n#define V 16\n#endif'
tree variadic 17 '#define QUOTE(...) #__VA_ARGS__\n#if __has_include(QUOTE(v.h))\n#include QUOTE(v.h)\n#endif'
put variadic/src/v.h '#define V 17'
tree toolkit_like 18 '#if __has_include(<vector_math.h>)\n#include <vector_math.h>\n#include <device_tables.h>\n#endif' -Itoolkit_like/usr/app -Itoolkit_like/usr
put toolkit_like/usr/cuda_runtime_api.h ''
put toolkit_like/usr/app/vector_math.h '#define A 9'
put toolkit_like/usr/device_tables.h '#define V (2 * A)'
tree own_cccl 19 '#include <cuda/std/version>' -Iown_cccl/cccl
put own_cccl/cccl/nv/target '#define V 19\n#include_next <nv/target>'
