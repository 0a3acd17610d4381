#!/bin/bash
# Builds and runs adopt-solver.c on 1 and 4 ranks. SOLVER_SECONDS is the time for each of its cases.
# Cold compiles vary by more than the target's 3 %, so a case needs several rounds.
# shellcheck source=t/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=t/data/adopt/tools.sh
. "$top/t/data/adopt/tools.sh"

if ! have_gpu || ! can_build_solver; then
    echo 'solver: SKIPPED, it needs a GPU, MPI and the CUDA runtime'
    exit $((tap_failures > 0))
fi
set -e
kernels=$top/doc/examples/solver/kernels.cu
build_solver solver "$top/t/bench/adopt-solver.c"
for build_of in helmholtz:n=8 assemble:n=8 advance:threads=256 redirect:threads=256; do
    valkern warm "$kernels" "${build_of%:*}" "${build_of#*:}" >/dev/null
done
valkern pack -o solver.valpack >/dev/null
unset VALKERN_CACHE # it would override each run's own cold folder
seconds=${SOLVER_SECONDS:-110}
export ranks_timeout=$((120 + 2 * seconds))
for ranks in 1 4; do
    on_ranks "$ranks" ./solver "$kernels" solver.valpack "$seconds"
done
