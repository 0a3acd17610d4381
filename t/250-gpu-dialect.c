/* The generic build, the variant and a CPU reference agree, for every form of the dialect. */
#include <float.h>
#include <limits.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "cli/gpus.h"
#include "gpu.h"

#define DIALECT SOURCE_DIR "/t/data/dialect.cu"

enum { COUNT = 1 << 16 };
static const char *const builds[] = {"generic build", "variant", "generic build with check_bounds",
                                     "variant with check_bounds"};
static valkern_cache *caches[4];
static int numbers[COUNT];
static CUdeviceptr in, out;
static uint64_t seed = 1;

static valkern_kernel *kernel_of(int build, const char *path, const char *name, const char *option)
{
    valkern_kernel *kernel;
    MUST(valkern_kernel_from_file(caches[build], path, name, LIST(option), &kernel));
    return kernel;
}

static void smooth(int build)
{
    static const int radii[] = {1, 2, 3, 4, 7, 8, 13, 16, 31, 33, 100},
                     counts[] = {1, 255, 256, 1001};
    static float values[COUNT], got[COUNT];
    valkern_kernel *kernel =
        kernel_of(build, SOURCE_DIR "/doc/examples/smooth.cu", "smooth", "--fmad=false");
    for (int i = 0; i < COUNT; i++)
        values[i] = (float)(tap_random(&seed) % 2000) / 7;
    CUdeviceptr input = gpu_memory(values, sizeof values);
    int wrong = 0;
    MUST(valkern_preload(kernel, radii, VK_COUNT(radii)));
    for (size_t r = 0; r < VK_COUNT(radii) * VK_COUNT(counts); r++) {
        int radius = radii[r / VK_COUNT(counts)], count = counts[r % VK_COUNT(counts)];
        MUST(VALKERN_LAUNCH(kernel, NULL, radius, input, out, count));
        gpu_take(got, out, (count + 1) * sizeof *got);
        for (int i = 0; i < count; i++) {
            float sum = 0;
            for (int j = i - radius; j <= i + radius; j++)
                sum += values[j < 0 ? 0 : j >= count ? count - 1 : j];
            wrong += got[i] != sum / (float)(2 * radius + 1);
        }
        wrong += !isnan(got[count]);
    }
    CU(cuMemFree, (input));
    IS(wrong, 0, "smooth's %s equals the CPU bit for bit", builds[build]);
}

static int weighted(const int *row, int count, int factor)
{
    int sum = 0;
    for (int i = 0; i < count; i++)
        sum += factor * row[i] * (i + 1);
    return sum;
}

static void forms(int build)
{
    static const int sizes[] = {1, 1, 1, 2, 2, 1,  3,  3,  4,  5,  7,
                                3, 5, 9, 8, 8, 13, 11, 17, 33, 31, 31};
    valkern_kernel *kernel = kernel_of(build, DIALECT, "forms", NULL);
    unsigned long long blocks = 3;
    int got[96], wrong = 0;
    MUST(valkern_preload(kernel, sizes, VK_COUNT(sizes) / 2));
    for (size_t s = 0; s < VK_COUNT(sizes); s += 2) {
        int a = sizes[s], b = sizes[s + 1], c = (a + b) % 3 + 1, half = a * b * c;
        MUST(VALKERN_LAUNCH(kernel, NULL, a, in, b, out, blocks));
        gpu_take(got, out, sizeof got);
        for (int i = 0; i < 96; i++) {
            const int *x = numbers + i / 32, t = i % 32;
            int total = weighted(x, 2 * half, 1) + weighted(&x[(long)t % a * b], b, 7) +
                        5 * x[(t % a + 1) * b * c - 1] + weighted(x + half, half, 3) +
                        5 * x[t % half] + 3 * x[t % b] + 3 + 30 + 3 * (t % a == a - 1) * t;
            wrong += got[i] != total;
        }
    }
    IS(wrong, 0, "1 to 4 extents, helpers, %%, a loop and a dead branch are right in the %s",
       builds[build]);
}

static void aligned(int build)
{
    valkern_kernel *kernels[] = {kernel_of(build, DIALECT, "aligned", NULL),
                                 kernel_of(build, DIALECT, "aligned", "-DOWN_ALIGN=512")};
    int faults = 0, found;
    for (int i = 0; i < 18; i++) {
        valkern_kernel *kernel = kernels[i / 12];
        int n = (int[]){1, 7, 33, 401, 7, 401}[i / 3], extra = (int[]){0, 127, 131}[i % 3];
        valkern_config config = {sizeof config, .grid = {1}, .block = {1}, .shared_bytes = extra};
        MUST(VALKERN_LAUNCH_WITH(kernel, &config, NULL, n, extra, out));
        gpu_take(&found, out, sizeof found);
        faults += abs(found);
    }
    IS(faults, 0, "arrays are aligned and disjoint, beside the kernel's own, in the %s",
       builds[build]);
}

static bool sums_bytes(valkern_kernel *kernel, int n, CUdeviceptr result, CUstream stream)
{
    unsigned got[128], sum = 0;
    if (VALKERN_LAUNCH(kernel, stream, n, result) || TRY(cuStreamSynchronize, (stream)) ||
        TRY(cuMemcpyDtoH, (got, result, sizeof got)))
        return false;
    for (int i = 0; i < n; i++)
        sum += i % 251;
    for (int i = 0; i < 128; i++)
        sum -= got[i];
    return sum == 0;
}

static void limits(int build)
{
    int limit;
    CU(cuDeviceGetAttribute, (&limit, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 0));
    for (int beside = 0; beside <= 64; beside += 64) {
        valkern_kernel *kernel = kernel_of(build, DIALECT, "bytes", beside ? "-DBESIDE=64" : NULL);
        int sizes[] = {49151,          49152,          49153,         49151 - beside,
                       49152 - beside, 49153 - beside, limit - beside},
            over = limit - beside + 1;
        bool right = true;
        for (size_t i = 0; i < VK_COUNT(sizes); i++)
            right = right && sums_bytes(kernel, sizes[i], out, NULL);
        OK(right,
           "shared memory around 48 KiB and at the limit, with %d plain bytes beside, in the %s",
           beside, builds[build]);
        FAILS(VALKERN_LAUNCH(kernel, NULL, over, out), VALKERN_ERROR_NO_BUILD,
              vk_digits(limit + 1).text, "one byte more names the need");
        OK(strstr(valkern_error(), vk_digits(limit).text), "and the limit");
    }
}

struct racer {
    valkern_kernel *kernel;
    int n, rounds, failures;
    CUdeviceptr out;
    CUstream stream;
};

static void *race(void *argument)
{
    struct racer *racer = argument;
    CUcontext context;
    CU(cuStreamGetCtx, (racer->stream, &context));
    CU(cuCtxSetCurrent, (context));
    for (int i = 0; i < racer->rounds; i++)
        racer->failures += !sums_bytes(racer->kernel, racer->n, racer->out, racer->stream);
    return NULL;
}

static void two_threads(int rounds)
{
    valkern_kernel *kernel = kernel_of(0, DIALECT, "bytes", NULL);
    struct racer racers[] = {{kernel, 4 << 10, rounds, 0, out},
                             {kernel, 96 << 10, rounds, 0, out + 4096}};
    pthread_t threads[2];
    for (int i = 0; i < 2; i++) {
        CU(cuStreamCreate, (&racers[i].stream, CU_STREAM_NON_BLOCKING));
        MUST(pthread_create(&threads[i], NULL, race, &racers[i]));
    }
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    IS(racers[0].failures + racers[1].failures, 0,
       "two threads launch one generic build with 4 KiB and 96 KiB");

    /* The order of events that the threads seldom hit. */
    valkern_call *call;
    MUST(valkern_resolve(kernel, NULL, NULL, (void *[]){&racers[1].n, &out}, &call));
    MUST(!sums_bytes(kernel, racers[0].n, out, NULL));
    IS(TRY(cuLaunchKernel, (call->function, 1, 1, 1, call->block[0], 1, 1,
                            call->dynamic_shared_bytes, NULL, call->args, NULL)),
       CUDA_SUCCESS, "a small launch does not take room from a large one that is about to start");
    valkern_call_free(call);
}

static bool runs_hungry(valkern_kernel *kernel, int n, unsigned threads)
{
    valkern_config config = {sizeof config, .grid = {1}, .block = {threads}};
    unsigned held[256] = {0}, got[1024];
    int rounds = 3;
    if (VALKERN_LAUNCH_WITH(kernel, &config, NULL, n, in, out, rounds))
        return false;
    gpu_take(got, out, sizeof got);
    for (int i = 0; i < n; i++)
        held[i] = numbers[i] + threads - 1;
    for (int i = 0; i < rounds * n; i++)
        held[i % n] += 3 * held[(i + 1) % n];
    return got[threads - 1] == held[0];
}

static void registers(void)
{
    valkern_cache *cache;
    valkern_kernel *only_variant = kernel_of(1, DIALECT, "hungry", NULL), *either;
    OK(runs_hungry(only_variant, 150, 128), "a variant with many registers runs a small block");
    OK(!runs_hungry(only_variant, 150, 1024) && strstr(valkern_error(), "registers"),
       "under policy=wait a block too large for it is an error");
    MUST(valkern_open(&cache, NULL));
    MUST(valkern_kernel_from_file(cache, DIALECT, "hungry", NULL, &either));
    OK(runs_hungry(either, 150, 128) && runs_hungry(either, 150, 1024),
       "otherwise the generic build serves that block");
    valkern_close(cache);

    /* The figures that `valkern show` gives without a GPU. */
    int wrong = 0;
    for (int i = 0; i < 24; i++) {
        valkern_config config = {sizeof config, .block = {32 + 96 * (i % 3)},
                                 .shared_bytes = 9000 * (size_t)(i / 3)};
        valkern_call *call;
        struct vk_occupancy ours = {0};
        int n = i % 2 ? 150 : 40, blocks, count;
        MUST(valkern_resolve(only_variant, &config, NULL, (void *[]){&n, &in, &out, &n}, &call));
        CU(cuOccupancyMaxActiveBlocksPerMultiprocessor,
           (&blocks, call->function, (int)call->block[0], call->dynamic_shared_bytes));
        CU(cuFuncGetAttribute, (&count, CU_FUNC_ATTRIBUTE_NUM_REGS, call->function));
        vk_occupancy(vk_device_arch(0), call->block[0], call->registers, call->shared_bytes, &ours);
        wrong += (int)ours.blocks != blocks || count != call->registers;
        valkern_call_free(call);
    }
    IS(wrong, 0, "registers and occupancy equal the driver's");
}

/* First of all, while the stack limit is the default. The array and the calls each fit in that, but
 * not together. */
static void recursion(void)
{
    valkern_cache *cache;
    valkern_kernel *either;
    size_t limit;
    int n = 200, levels = 16, wanted = 1, got[2];
    for (int i = 0; i < levels; i++)
        wanted += numbers[wanted % 64];
    for (int i = 1; i < n; i++)
        wanted += 1000 * (numbers[i] > numbers[i - 1]);
    MUST(valkern_open(&cache, NULL));
    MUST(valkern_kernel_from_file(cache, DIALECT, "recursive", NULL, &either));
    MUST(VALKERN_LAUNCH(either, NULL, n, in, out, levels));
    gpu_take(&got[0], out, sizeof *got);
    CU(cuCtxGetLimit, (&limit, CU_LIMIT_STACK_SIZE));
    OK(got[0] == wanted && limit == 1024, "a local array beside recursion waits for its variant");
    MUST(VALKERN_LAUNCH(kernel_of(0, DIALECT, "recursive", NULL), NULL, n, in, out, levels));
    gpu_take(&got[1], out, sizeof *got);
    IS(got[1], wanted, "and where there is none, the generic build gets the stack for both");
    valkern_close(cache);
}

static void deep(int build)
{
    valkern_kernel *kernel = kernel_of(build, DIALECT, "deep", NULL);
    int got[32], wrong = 0, huge = 1 << 20;
    /* Each of these needs more stack than the last, some by only a little. */
    for (int i = 0; i < 8; i++) {
        int n = (int[]){236, 244, 250, 256, 257, 260, 700, 1500}[i];
        MUST(VALKERN_LAUNCH(kernel, NULL, n, in, out));
        gpu_take(got, out, sizeof got);
        for (int t = 0; t < 32; t++)
            wrong += got[t] != numbers[numbers[t] % n] + numbers[n - 1] + 2 * t;
    }
    IS(wrong, 0, "local arrays around and above the stack limit are served by the %s",
       builds[build]);
    FAILS(VALKERN_LAUNCH(kernel, NULL, huge, in, out), VALKERN_ERROR_NO_BUILD, "524,288",
          "and beyond any stack they are refused");
}

static void headers(int build)
{
    const double wanted[] = {INFINITY, FLT_EPSILON, DBL_MAX, INT_MIN, M_PI, 15, 4, 3};
    double got[8];
    int n = 3, answer, wrong = 0;
    MUST(VALKERN_LAUNCH(kernel_of(build, DIALECT, "constants", NULL), NULL, n, out));
    gpu_take(got, out, sizeof got);
    for (int i = 0; i < 8; i++)
        wrong += got[i] != wanted[i];
    MUST(VALKERN_LAUNCH(kernel_of(build, SOURCE_DIR "/t/data/toolkit.cu", "toolkit", "-DT=float"),
                        NULL, n, out));
    gpu_take(&answer, out, sizeof answer);
    OK(!wrong && answer == 12, "the C headers, cuda_fp16.h and cooperative groups work in the %s",
       builds[build]);
}

/* For runs under compute-sanitizer, an argument names a cache to share, and cuts the repeats. */
int main(int argc, char **argv)
{
    tap_begin();
    tap_need_gpu();
    if (argc > 1)
        setenv("VALKERN_CACHE", argv[1], 1);
    for (int i = 0; i < COUNT; i++)
        numbers[i] = (int)(tap_random(&seed) % 10);
    in = gpu_memory(numbers, sizeof numbers);
    out = gpu_memory(NULL, sizeof numbers);
    for (int build = 0; build < 4; build++) {
        MUST(valkern_open(&caches[build],
                          LIST(build % 2 ? "policy=wait" : "policy=generic",
                               build / 2 ? "check_bounds=1" : "check_bounds=0", "jobs=8")));
        if (build == 0)
            recursion();
        if (build < 2) {
            deep(build);
            limits(build);
            headers(build);
        }
        smooth(build);
        forms(build);
        aligned(build);
    }
    two_threads(argc > 1 ? 2 : 100);
    registers();
    IS(TRY(cuCtxSynchronize, ()), CUDA_SUCCESS, "the context has survived it all");
    for (int build = 0; build < 4; build++)
        valkern_close(caches[build]);
    return tap_end();
}
