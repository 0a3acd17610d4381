/* The iteration. Memory and the stream are the CUDA runtime's; valkern only launches. */
#include "cg.h"

#include <cuda_runtime_api.h>
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { THREADS = 256, MAX_BLOCKS = 1024, MAX_ITERATIONS = 20000 };

struct solver {
    const struct problem *problem;
    int below, above; /* the neighbouring ranks, or MPI_PROC_NULL */
    int blocks;       /* of the kernels that leave a sum for each block */
    cudaStream_t stream;
    valkern_cache *cache;
    valkern_kernel *helmholtz, *assemble, *advance, *redirect;
    double *basis, *jacobi, *u, *r, *p, *w, *pieces, *halo, *sums; /* on the GPU */
    double *sent, *received, *host_sums;                           /* pinned, on the host */
};

static _Noreturn void die(const char *message)
{
    fprintf(stderr, "solver: %s\n", message);
    MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

static void check(int status)
{
    if (status != VALKERN_OK)
        die(valkern_error());
}

static void cuda(cudaError_t status)
{
    if (status != cudaSuccess)
        die(cudaGetErrorString(status));
}

static void copy(const struct solver *s, double *to, const double *from, size_t count)
{
    cuda(cudaMemcpyAsync(to, from, count * sizeof(double), cudaMemcpyDefault, s->stream));
}

/* With no `values`, it holds zeros. */
static double *gpu_array(const struct solver *s, size_t count, const double *values)
{
    void *array;
    cuda(cudaMalloc(&array, count * sizeof(double)));
    if (values)
        copy(s, array, values, count);
    else
        cuda(cudaMemsetAsync(array, 0, count * sizeof(double), s->stream));
    return array;
}

static double *pinned_array(size_t count)
{
    void *array;
    cuda(cudaMallocHost(&array, count * sizeof(double)));
    for (size_t i = 0; i < count; i++)
        ((double *)array)[i] = 0;
    return array;
}

static void allocate(struct solver *s)
{
    const struct problem *p = s->problem;
    size_t points = (size_t)p->points, planes = 2 * (size_t)p->plane;
    size_t edge = (size_t)p->elements * (size_t)p->n;
    cuda(cudaStreamCreateWithFlags(&s->stream, cudaStreamNonBlocking));
    s->basis = gpu_array(s, sizeof p->basis / sizeof(double), p->basis);
    s->jacobi = gpu_array(s, points, p->jacobi);
    s->r = gpu_array(s, points, p->rhs);
    s->u = gpu_array(s, points, NULL);
    s->p = gpu_array(s, points, NULL);
    s->w = gpu_array(s, points, NULL);
    s->pieces = gpu_array(s, edge * edge * (size_t)p->layers * (size_t)p->n, NULL);
    s->halo = gpu_array(s, planes, NULL);
    s->sums = gpu_array(s, MAX_BLOCKS, NULL);
    s->sent = pinned_array(planes);
    s->received = pinned_array(planes);
    s->host_sums = pinned_array(MAX_BLOCKS);
    cuda(cudaStreamSynchronize(s->stream));
}

static void release(struct solver *s)
{
    double *on_gpu[] = {s->basis, s->jacobi, s->u, s->r, s->p, s->w, s->pieces, s->halo, s->sums};
    for (size_t i = 0; i < sizeof on_gpu / sizeof *on_gpu; i++)
        cuda(cudaFree(on_gpu[i]));
    cuda(cudaFreeHost(s->sent));
    cuda(cudaFreeHost(s->received));
    cuda(cudaFreeHost(s->host_sums));
    cuda(cudaStreamDestroy(s->stream));
}

/* With no path, they come from the packs. On an empty cache they compile side by side. */
static void create_kernels(struct solver *s, const char *path)
{
    const char *names[] = {"helmholtz", "assemble", "advance", "redirect"};
    enum { COUNT = sizeof names / sizeof *names };
    valkern_spec specs[COUNT];
    valkern_kernel *kernels[COUNT];
    for (int i = 0; i < COUNT; i++) {
        specs[i] = (valkern_spec)VALKERN_SPEC_INIT;
        specs[i].name = names[i];
        specs[i].path = path;
    }
    check(valkern_kernel_create_many(s->cache, specs, COUNT, kernels));
    s->helmholtz = kernels[0];
    s->assemble = kernels[1];
    s->advance = kernels[2];
    s->redirect = kernels[3];
}

/* Waits for the stream, and adds up the last kernel's sums over blocks and ranks. */
static double total(const struct solver *s)
{
    double sum = 0;
    copy(s, s->host_sums, s->sums, (size_t)s->blocks);
    cuda(cudaStreamSynchronize(s->stream));
    for (int i = 0; i < s->blocks; i++)
        sum += s->host_sums[i];
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return sum;
}

/* w = A p, with the neighbours' parts in the halo. Returns p.w. The planes go through the host, so
 * MPI need not know CUDA. */
static double apply_operator(const struct solver *s)
{
    const struct problem *p = s->problem;
    int plane = p->plane, alone = s->below == MPI_PROC_NULL && s->above == MPI_PROC_NULL;
    check(VALKERN_LAUNCH(s->helmholtz, s->stream, p->n, p->elements, p->layers, p->stiffness,
                         p->mass, s->basis, s->p, s->pieces));
    check(VALKERN_LAUNCH(s->assemble, s->stream, p->n, p->elements, p->layers, s->blocks, s->pieces,
                         s->p, s->w, s->sums));
    if (alone)
        return total(s);
    copy(s, s->sent, s->w, (size_t)plane);
    copy(s, s->sent + plane, s->w + p->points - plane, (size_t)plane);
    double dot = total(s);
    MPI_Sendrecv(s->sent, plane, MPI_DOUBLE, s->below, 0, s->received + plane, plane, MPI_DOUBLE,
                 s->above, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(s->sent + plane, plane, MPI_DOUBLE, s->above, 1, s->received, plane, MPI_DOUBLE,
                 s->below, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    copy(s, s->halo, s->received, 2 * (size_t)plane);
    return dot;
}

/* Moves u along p, and returns the new r.z. */
static double advance(const struct solver *s, double alpha)
{
    int threads = THREADS;
    check(VALKERN_LAUNCH(s->advance, s->stream, threads, s->problem->points, s->problem->plane,
                         s->blocks, alpha, s->p, s->w, s->halo, s->jacobi, s->u, s->r, s->sums));
    return total(s);
}

static void iterate(const struct solver *s, double tolerance, struct cg_result *result)
{
    int threads = THREADS;
    double first = advance(s, 0), rz = first, beta = 0;
    for (result->residual = 1; result->residual > tolerance && result->iterations < MAX_ITERATIONS;
         result->iterations++) {
        check(VALKERN_LAUNCH(s->redirect, s->stream, threads, s->problem->points, beta, s->jacobi,
                             s->r, s->p));
        double next = advance(s, rz / apply_operator(s));
        beta = next / rz;
        rz = next;
        result->residual = sqrt(rz / first);
    }
}

static double largest_error(const struct solver *s)
{
    double *u = calloc((size_t)s->problem->points, sizeof *u), largest = 0;
    if (!u)
        die("out of memory");
    copy(s, u, s->u, (size_t)s->problem->points);
    cuda(cudaStreamSynchronize(s->stream));
    for (int i = 0; i < s->problem->points; i++)
        largest = isnan(u[i]) ? INFINITY : fmax(largest, fabs(u[i] - s->problem->exact[i]));
    free(u);
    MPI_Allreduce(MPI_IN_PLACE, &largest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return largest;
}

void cg_pick_gpu(void)
{
    MPI_Comm machine;
    int rank, gpus;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &rank);
    MPI_Comm_free(&machine);
    cuda(cudaGetDeviceCount(&gpus));
    cuda(cudaSetDevice(rank % gpus));
}

struct cg_result cg_solve(const struct problem *problem, const struct cg_options *options)
{
    int rank, ranks, blocks = (problem->points + THREADS - 1) / THREADS;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    struct cg_result result = {.counters = VALKERN_COUNTERS_INIT};
    struct solver s = {.problem = problem,
                       .below = rank > 0 ? rank - 1 : MPI_PROC_NULL,
                       .above = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL,
                       .blocks = blocks < MAX_BLOCKS ? blocks : MAX_BLOCKS};
    allocate(&s);

    MPI_Barrier(MPI_COMM_WORLD);
    double start = MPI_Wtime();
    check(valkern_open(&s.cache, options->settings));
    create_kernels(&s, options->kernels);
    result.creating = MPI_Wtime() - start;
    iterate(&s, options->tolerance, &result);
    result.seconds = MPI_Wtime() - start;
    MPI_Allreduce(MPI_IN_PLACE, &result.seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    MPI_Allreduce(MPI_IN_PLACE, &result.creating, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);

    /* Stopping at the tolerance leaves an error of its own, of about that size. */
    result.error = largest_error(&s);
    result.converged = result.residual <= options->tolerance &&
                       result.error <= problem_error_bound(problem) + 100 * options->tolerance;
    check(valkern_cache_counters(s.cache, &result.counters));
    valkern_close(s.cache);
    release(&s);
    return result;
}
