/* Preconditioned conjugate gradients on the GPU. This is all of the solver that knows valkern. */
#ifndef SOLVER_CG_H
#define SOLVER_CG_H

#include <valkern.h>

#include "problem.h"

struct cg_options {
    const char *kernels;         /* the path of kernels.cu, or NULL to find them in a pack */
    const char *const *settings; /* for valkern_open() */
    double tolerance;            /* of the residual, relative to the first */
};

struct cg_result {
    int iterations;
    int converged; /* the residual is within the tolerance, and the error is as small as it should
                      be */
    double residual, error;
    double seconds;            /* from valkern_open() to the last iteration, on the slowest rank */
    double creating;           /* those of them that passed before every rank had its kernels */
    valkern_counters counters; /* this rank's */
};

/* Gives this rank one of its machine's GPUs. */
void cg_pick_gpu(void);

/* Every rank of MPI_COMM_WORLD calls these. A failure prints why and aborts the job. */
struct cg_result cg_solve(const struct problem *problem, const struct cg_options *options);

#endif
