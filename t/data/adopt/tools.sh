# shellcheck shell=bash disable=SC2154
# What the tests that build programs share. It follows lib/tap.sh.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
unset MAKEFLAGS MAKELEVEL MFLAGS

# configured NAME: the value that configure gave it.
configured() {
    sed -n "s/^$1 = *//p" "$build/Makefile"
}

can_build_solver() {
    command -v mpicc >/dev/null && command -v mpirun >/dev/null &&
        test -f "$(configured CUDA_DIR)/include/cuda_runtime_api.h"
}

# build_solver OUTPUT MAIN: the solver against the build tree, with this file as its main program.
build_solver() {
    local cuda solver=$top/doc/examples/solver flags
    cuda=$(configured CUDA_DIR)
    read -ra flags <<<"$(configured CFLAGS) $(configured LDFLAGS)"
    mpicc -O2 -Wall "${flags[@]}" -o "$1" "$2" "$solver/cg.c" "$solver/problem.c" -I"$solver" \
        -I"$top/include" -idirafter "$cuda/include" -L"$build/.libs" -L"$cuda/lib64" -L"$cuda/lib" \
        -Wl,-rpath,"$build/.libs:$cuda/lib64:$cuda/lib" -lvalkern -lcudart -lm
}

# on_ranks COUNT COMMAND...: unbound, so that a compile need not share its rank's core. Under the
# sanitizers MPI leaks, and the driver needs the shadow gap.
on_ranks() {
    ASAN_OPTIONS=${ASAN_OPTIONS:+$ASAN_OPTIONS:}detect_leaks=0:protect_shadow_gap=0 \
        OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader \
        timeout "${ranks_timeout:-120}" mpirun --oversubscribe --bind-to none -n "$@" </dev/null
}
