#!/usr/bin/env bash
# What sizes and arrays mean in both builds, as far as the compiler shows it, and what a fallback reads.
# shellcheck source=t/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"

helpers='template <class A, class B> struct same { enum { value = 0 }; };
template <class A> struct same<A, A> { enum { value = 1 }; };
template <class T> __device__ constexpr T larger(T a, T b) { return a < b ? b : a; }
__device__ char pick(int);
template <class T> __device__ long pick(T);
__device__ int held(const int *in, auto n)
{
#if VAL_FIXED
    int copy[n];
#else
    int copy[512];
#endif
    for (int i = 0; i < n; i++) copy[i] = in[i];
    return copy[in[0] % n];
}'
head='VAL_KERNEL(k, VAL(n), int *out, const unsigned char *length, int full)'

# kernel BODY [BEFORE [FLAG...]]
kernel() {
    printf '#include <valkern/kernel.cuh>\n%s\n%s\n%s\n{\n%b\n}\n' "$helpers" "${2:-}" "$head" "$1" >k.cu
    rm -rf cache
    run valkern warm k.cu k n=300 --arch sm_80 "${@:3}"
}
# built NAME FORM: the variant was made in silence, with sizes that are ints or classes. Only a
# class is a parameter whose type is the second template argument, T0_.
built() {
    local symbol form=ints
    symbol=$(valkern show k n=300 --cubin - | grep -aom 1 '_Z1k[[:alnum:]_]*' | head -n 1)
    [[ $symbol != *T0_* ]] || form=classes
    is "$1" "$status $(grep -c . err) $form" "0 0 $2"
}

kernel 'VAL_LET(w, n > 8 ? n : n > 4);
    static_assert(sizeof(full ? n : *length) == sizeof(int) && sizeof pick(n) == 1 && !__is_class(decltype(n)));
    static_assert(same<decltype(n), const int>::value && same<decltype((n)), const int &>::value);
#if VAL_FIXED
    static_assert(w == 300 && larger(n, 4) == 300 && decltype(n)(5) == 5);
#endif
    for (int n = 0; n < 2; n++) out[n] = *&n;
    *out += [n] { return n; }() + *&n;'
built 'a size is a const int to conditionals, overloads, traits, captures and inner names' ints
kernel 'static_assert(sizeof pick(VAL_CONST(n)) == 8 && !same<decltype(VAL_CONST(n)), decltype(VAL_CONST(n + 0))>::value);
    *out = larger(n, 4) + held(out, VAL_CONST(n + 1)) + [&](auto m) { return held(out, VAL_CONST(m / 2)); }(VAL_CONST(n));'
built 'VAL_CONST keeps a constant in a helper, and is a class in both builds' ints
kernel '*out = held(out, n) + n * n;' 'VAL_KERNEL(other, VAL(m), int *out) { *out = m; }'
built 'without it, sizes become classes' classes
kernel '*out = larger(n, 4);' '__device__ auto deduced(auto m) {
#if VAL_FIXED
    static_assert(m > 0);
#endif
    return +m; }
VAL_KERNEL(other, VAL(m), int *out) { *out = deduced(m); }'
built "but not for another kernel's sake" ints

for use in 'full ? n : *length' 'sizeof pick(n)' '__is_class(decltype(n))'; do
    kernel "*out = held(out, n) + ($use);"
    ok "classes are refused beside $use" ended 1 'k(n=300) does not compile' 'pass VAL_CONST'
done
kernel '*out = held(out, n);\n#if VAL_FIXED\n*out += full ? n : *length;\n#endif'
ok 'also where only a variant would cut a size short' ended 1 'k(n=300) does not compile'
kernel '*out = full ? VAL_CONST(n) : *length;'
ok 'and a VAL_CONST is never cut short' ended 1 'k (generic build) does not compile'

plain=$head
head='HEAD(k)'
kernel '*out = larger(n, 4) + sizeof(char[sizeof pick(n) == 1 ? 1 : -1]);' '#define HEAD(name) VAL_KERNEL(name, VAL(n), int *out)'
built "a size is an int behind a user's macro too" ints
head='VAL_KERNEL(k, same<int, long> tag, [[maybe_unused]] VAL(n), int (*rows)[4], const __grid_constant__ int2 pair, int *out)'
kernel '*out = larger(n, 4) + rows[0][0] + pair.x;'
built 'parameters may have commas, brackets and attributes' ints
kernel '*out = held(out, n) + pair.x;'
built 'also beside classes' classes
for count in 19 20 255; do
    head="VAL_KERNEL(k, $(printf 'char c%d, ' $(seq $((count - 2)))) int *out, VAL(n))"
    kernel '*out = larger(n, 4) + c17;'
    built "and there may be $count" ints
done
head='VAL_KERNEL(k, VAL(n), large data)'
kernel '' 'struct large { char bytes[32700]; };'
ok "the generic build's own parameter is named when it does not fit" ended 1 '640 bytes of parameters more'
head=$plain

kernel '*out = AS(const int *)(out)[1] + reinterpret_cast<long>(reinterpret_cast<same<int, int> *>(flags.few));' \
    '__device__ struct { int few : 3; } flags;
#define AS(T) reinterpret_cast<T>'
built 'reinterpret_cast works in a macro, and on a bit-field' ints
kernel 'VAL_SHARED(type, a, n, 2); int x = full;
    *out = [=] { return reinterpret_cast<const type &>(x); }() + *reinterpret_cast<type *>(a) + held(out, n);' \
    '' -Dtype=float -Dgeneric=1 -Dtypes=2 -Denter=3 -Doperand=4
built "and in a lambda, beside macros with everyday names" classes
initializer='__constant__ float table[8]; __constant__ const int *bits = reinterpret_cast<const int *>(table);'
echo "$initializer template <int n> __global__ void k(int *out) { *out = bits[n]; }" >plain.cu
if valkern warm plain.cu 'k<{n}>' n=1 --arch sm_80 >/dev/null 2>&1; then
    kernel '*out = bits[n];' "$initializer"
    built 'and in an initializer' ints
else
    skip 'and in an initializer' 'this NVRTC does not allow it there'
fi
kernel 'VAL_SHARED(int, a, n, 2, 2); *out = sizeof *a;'
ok 'sizeof of a plane is refused' ended 1 'would differ between the builds'

overloads='template <int N> __device__ int count(int (&)[N]) { return N; }
__device__ int count(const auto &...) { return 0; }
__device__ int first(auto array) { return array[1][0]; }'
kernel 'VAL_SHARED(int, a, n); *out = count(a);' "$overloads"
ok "a kernel that sees an array's bounds runs only as variants" ended 0 'no generic build that can run' '1 compiled'
kernel 'VAL_LOCAL(int, a, 2, n); *out = [](auto &row) { return bound<decltype(row)>::value; }(a[1]);' \
    'template <class T> struct bound { enum { value = 0 }; }; template <int N> struct bound<int (&)[N]> { enum { value = N }; };'
ok 'as does one that takes them from a trait' ended 0 'no generic build that can run' '1 compiled'
kernel 'VAL_SHARED(int, a, 2, n); a[full][*out] = 1; *out = first(a) + count(out);' "$overloads"
built 'one that only could keeps its generic build' ints
kernel 'VAL_SHARED(int, a, 2, n); *out = *(int *)a + is_pointer<int>::value;' \
    'template <class T> struct is_pointer { enum { value = 0 }; };'
built 'as does one whose arrays reach no trait' ints

registers() {
    run valkern show k "$@" --json
    json 'j["registers"]'
}
hungry='VAL_BLOCK(THREADS); VAL_LOCAL(int, a, n / 3); VAL_UNROLL for (int i = 0; i < n / 3; i++) a[i] = out[i];
    for (int t = 0; t < full; t++) { VAL_UNROLL for (int i = 1; i < n / 3; i++) a[i] += a[i - 1] * a[n / 3 - i]; }
    VAL_UNROLL for (int i = 0; i < n / 3; i++) out[i] = a[i];'
kernel "$hungry" '' -DTHREADS=256 --maxrregcount=24
is '--maxrregcount holds beside VAL_BLOCK, and in the generic build' "$(registers n=300) $(($(registers) <= 24))" '24 1'
kernel "$hungry" '' -DTHREADS=640 --maxrregcount=104
is "and the block's own limit holds where it is lower" "$(registers n=300)" 96

cat >fallback.cu <<'END'
#ifndef WIDTH
#define WIDTH 4
#endif
#ifndef HEIGHT
#define HEIGHT 5
#endif
static_assert(WIDTH % 2 == 0);
__constant__ int spare[HEIGHT], table[2] = {WIDTH, 1}, other[2];
extern "C" __global__ void fast(int *x) { *x = WIDTH * HEIGHT + spare[*x]; }
extern "C" __global__ void direct(int *x) { *x = WIDTH; }
extern "C" __global__ void through_data(int *x) { *x = table[*x]; }
extern "C" __global__ void clean(int *x) { *x = other[*x]; }
END
with_fallback() {
    run valkern warm fallback.cu fast '-DWIDTH={w}' '-DHEIGHT={h}' w=2 h=3 --fallback "$1" --arch sm_80
}
with_fallback direct
ok "a fallback that takes a size macro's default gets a warning with its name" ended 0 'direct reads WIDTH, which'
with_fallback direct
ok 'on a warm cache too' ended 0 'direct reads WIDTH, which' '0 compiled'
with_fallback through_data
ok 'also if it reads it through a table' ended 0 'through_data reads WIDTH, which'
with_fallback clean
is 'and one that only shares the file gets none' "$status $(grep -c 'reads' err)" '0 0'
done_testing
