/* A spectral-element Helmholtz solver whose order is chosen at run time; see doc/solver.md. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cg.h"

#ifndef SOLVER_KERNELS
#define SOLVER_KERNELS "kernels.cu"
#endif

static const char usage[] =
    "usage: solver ORDER [ELEMENTS [KERNELS]]\n"
    "  ORDER     of the polynomials, from 1 to 15\n"
    "  ELEMENTS  along each edge of the cube (default 8)\n"
    "  KERNELS   the path of kernels.cu, or `packs` to find the kernels there by name";

static int read_number(const char *text, int *number)
{
    char *end;
    long value = strtol(text, &end, 10);
    *number = (int)value;
    return end > text && !*end && value == *number;
}

static void report(const struct problem *problem, int ranks, const struct cg_result *result)
{
    const valkern_counters *c = &result->counters;
    printf("order %d, %d^3 elements, %d^3 points, %d rank%s\n", problem->n - 1, problem->elements,
           problem->side, ranks, ranks == 1 ? "" : "s");
    printf("%s the known solution: %d iterations, residual %.1e, largest error %.1e\n",
           result->converged ? "converged to" : "FAILED to reach", result->iterations,
           result->residual, result->error);
    printf("time to solution: %.3f s, %.3f of them to create the kernels\n", result->seconds,
           result->creating);
    printf("rank 0: %llu variant and %llu generic launches; variants: %llu from packs, %llu from "
           "the cache, %llu compiled\n",
           c->variant_launches, c->generic_launches, c->pack_hits, c->cache_hits, c->compiles);
}

int main(int argc, char **argv)
{
    int rank, ranks, level, order, elements = 8, status = 2;
    struct problem problem = {0};
    /* valkern has threads, which never call MPI. */
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    const char *trouble = usage;
    if (argc >= 2 && argc <= 4 && read_number(argv[1], &order) &&
        (argc < 3 || read_number(argv[2], &elements)))
        trouble = problem_make(&problem, order, elements, rank, ranks);
    int first_in_trouble = trouble ? rank : ranks;
    MPI_Allreduce(MPI_IN_PLACE, &first_in_trouble, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    if (trouble && first_in_trouble == rank)
        fprintf(stderr, "%s\n", trouble);

    if (first_in_trouble == ranks) {
        const char *kernels = argc > 3 ? argv[3] : SOLVER_KERNELS;
        struct cg_options options = {.kernels = strcmp(kernels, "packs") != 0 ? kernels : NULL,
                                     .tolerance = 1e-10};
        cg_pick_gpu();
        struct cg_result result = cg_solve(&problem, &options);
        if (rank == 0)
            report(&problem, ranks, &result);
        status = !result.converged;
    }
    problem_free(&problem);
    MPI_Finalize();
    return status;
}
