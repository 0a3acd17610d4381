/* valkern demo: the main job end to end, through the public interface, on the built-in gemm. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/os.h"
#include "cli/cli.h"
#include "cli/device.h"

/* The operands repeat this many random numbers. With the operand's size, it makes the last matrices
 * differ from the first. */
enum { PATTERN = 1000003, CHECKED = 64 };

struct demo {
    valkern_kernel *kernel;
    vk_cu_pointer a, b, c;
    size_t elements; /* in each operand */
    double *pattern;
    int n;
};

static int launch(void *context)
{
    struct demo *demo = context;
    double alpha = 1, beta = 0;
    long long stride = (long long)demo->n * demo->n, batch = (long long)demo->elements / stride;
    return VALKERN_LAUNCH(demo->kernel, NULL, demo->n, demo->n, demo->n, alpha, demo->a, stride,
                          demo->b, stride, beta, demo->c, stride, batch);
}

static int copy(void *context)
{
    const struct demo *demo = context;
    return vk_driver_check(
        vk_device.cuMemcpyDtoDAsync_v2(demo->c, demo->a, demo->elements * sizeof(double), NULL),
        "copying");
}

static int prepare(struct demo *demo)
{
    size_t free_bytes = 0, total;
    uint64_t state = vk_wall_time();
    vk_cu_result result = vk_device.cuMemGetInfo_v2(&free_bytes, &total);
    demo->elements = (size_t)64 << 20;
    while (demo->elements * sizeof(double) > free_bytes / 4 && demo->elements > PATTERN)
        demo->elements /= 2;
    if (!(demo->pattern = malloc(PATTERN * sizeof(double))))
        return vk_no_memory();
    for (size_t i = 0; i < PATTERN; i++)
        demo->pattern[i] =
            (double)((state = state * 6364136223846793005U + 1442695040888963407U) >> 11) / 0x1p52 -
            1;
    /* B is A's numbers, one further on. */
    vk_cu_pointer *operands[] = {&demo->a, &demo->b, &demo->c};
    for (size_t i = 0; i < 3 && !result; i++) {
        result = vk_device.cuMemAlloc_v2(operands[i], demo->elements * sizeof(double));
        for (size_t at = 0, skip = i, count; i < 2 && at < demo->elements && !result;
             at += count, skip = 0) {
            count = demo->elements - at < PATTERN - skip ? demo->elements - at : PATTERN - skip;
            result = vk_device.cuMemcpyHtoD_v2(*operands[i] + at * sizeof(double),
                                               demo->pattern + skip, count * sizeof(double));
        }
    }
    return vk_driver_check(result, "filling the GPU's memory");
}

/* Overwrites C, launches, and compares matrices from all over the batch with the CPU's. */
static int check(struct demo *demo, double *worst)
{
    size_t n = (size_t)demo->n, batch = demo->elements / (n * n);
    double got[16 * 16];
    int status = copy(demo);
    if (!status)
        status = launch(demo);
    for (size_t sample = 0; sample < CHECKED && !status; sample++) {
        size_t start = (batch - 1) * sample / (CHECKED - 1) * n * n;
        status = vk_driver_check(vk_device.cuMemcpyDtoH_v2(got, demo->c + start * sizeof(double),
                                                           n * n * sizeof(double)),
                                 "reading C");
        for (size_t at = 0; at < n * n && !status; at++) {
            long double sum = 0;
            for (size_t l = 0; l < n; l++)
                sum += (long double)demo->pattern[(start + at % n + l * n) % PATTERN] *
                       demo->pattern[(start + l + at / n * n + 1) % PATTERN];
            double error = fabs(got[at] - (double)sum);
            *worst = error > *worst ? error : *worst;
            if (!(error < 1e-13))
                status =
                    vk_fail(VALKERN_ERROR_DRIVER,
                            "gemm at size %zu gave %g where the CPU gives %Lg", n, got[at], sum);
        }
    }
    return status;
}

static int watch_switch(struct demo *demo)
{
    valkern_counters before = VALKERN_COUNTERS_INIT, now = VALKERN_COUNTERS_INIT;
    int status = valkern_kernel_counters(demo->kernel, &before);
    int64_t start = vk_now();
    for (int count = 1; !status; count++) {
        if (!(status = launch(demo)) && !(status = valkern_kernel_counters(demo->kernel, &now)))
            status = vk_driver_check(
                vk_device.cuMemcpyDtoH_v2(&(double){0}, demo->c, sizeof(double)), "running gemm");
        bool switched = now.variant_launches > before.variant_launches;
        if (!status && (switched || count == 1))
            printf("  size %2d, launch %4d, at %6.1f ms: %s\n", demo->n, count,
                   (double)(vk_now() - start) / 1e6,
                   switched ? "the variant has taken over"
                            : "the generic build runs while the variant compiles");
        if (switched)
            break;
        if (now.failures > before.failures || vk_now() - start > 120 * VK_SECOND)
            return vk_fail(VALKERN_ERROR_COMPILER, "no variant came; see `valkern doctor`");
    }
    return status;
}

static int compare(struct demo *demo, valkern_kernel *const kernels[2])
{
    static const int sizes[] = {4, 8, 16};
    double copy_time, times[3][2], worst = 0;
    int status = VALKERN_OK;
    demo->kernel = kernels[1];
    for (size_t i = 0; i < VK_COUNT(sizes) && !status; i++) {
        demo->n = sizes[i];
        status = watch_switch(demo);
    }
    for (size_t i = 0; i < 2 * VK_COUNT(sizes) && !status; i++) {
        demo->n = sizes[i / 2];
        demo->kernel = kernels[i % 2];
        if (!(status = check(demo, &worst)))
            status = vk_device_time(launch, demo, &times[i / 2][i % 2]);
    }
    if (status || (status = vk_device_time(copy, demo, &copy_time)))
        return status;
    double gigabytes = (double)demo->elements * sizeof(double) / 1e9,
           bandwidth = 2 * gigabytes / copy_time;
    printf("\nBoth builds agree with the CPU, to %.1e at worst. A device copy moves %.0f GB/s.\n\n"
           "  size   generic GB/s   variant GB/s   speed-up   share of copy bandwidth\n",
           worst, bandwidth);
    for (size_t i = 0; i < VK_COUNT(sizes); i++)
        printf("  %4d   %12.0f   %12.0f   %8.1f   %21.0f %%\n", sizes[i],
               3 * gigabytes / times[i][0], 3 * gigabytes / times[i][1], times[i][0] / times[i][1],
               300 * gigabytes / times[i][1] / bandwidth);
    return VALKERN_OK;
}

static int with_gpu(const struct vk_builder *builder, const char *gpu)
{
    static const char *const policies[] = {"policy=generic", "policy=background"};
    char nvrtc[PATH_MAX + 8];
    valkern_cache *caches[2] = {0};
    valkern_kernel *kernels[2];
    struct demo demo = {0};
    snprintf(nvrtc, sizeof nvrtc, "nvrtc=%s",
             builder->settings.nvrtc ? builder->settings.nvrtc : "");
    int status = prepare(&demo);
    printf("Batched matrix products in double on the %s, %zu MB for each operand, from an empty "
           "cache.\n\n",
           gpu, demo.elements * sizeof(double) >> 20);
    for (int i = 0; i < 2 && !status; i++)
        if (!(status = valkern_open(&caches[i], (const char *[]){policies[i], nvrtc, NULL})))
            status = valkern_kernel_from_name(caches[i], "gemm",
                                              (const char *[]){"-DT=double", NULL}, &kernels[i]);
    if (!status)
        status = compare(&demo, kernels);
    int code = vk_exit(status);
    valkern_close(caches[0]);
    valkern_close(caches[1]);
    for (vk_cu_pointer *operand = (vk_cu_pointer[]){demo.a, demo.b, demo.c, 0}; *operand; operand++)
        vk_device.cuMemFree_v2(*operand);
    free(demo.pattern);
    return code;
}

static int step(const struct vk_command *command, const char *const *argv)
{
    printf("\n$ valkern %s", command->name);
    for (const char *const *word = argv; *word; word++)
        printf(" %s", *word);
    putchar('\n');
    fflush(stdout);
    return vk_run(command, argv);
}

static int without_gpu(const struct vk_builder *builder)
{
    static const char *const warm[] = {"gemm",       "m=4,8,16", "n=m",   "k=m",
                                       "-DT=double", "--arch",   "sm_90", NULL};
    printf("There is no GPU here (%s),\nso this does all but the launches: it compiles the generic "
           "build and three variants\n"
           "of gemm into an empty cache, and finds them there again.\n",
           valkern_error());
    if (builder->settings.nvrtc)
        setenv("VALKERN_NVRTC", builder->settings.nvrtc, 1);
    int code = 0;
    for (int round = 0; round < 2 && !code; round++)
        code = step(&vk_warm, warm);
    if (!code && !(code = step(&vk_list, (const char *[]){NULL})))
        code = step(&vk_show, (const char *[]){"gemm", "m=16", "n=16", "k=16", NULL});
    if (!code)
        puts("\nNo kernel was launched.");
    return code;
}

static int run(struct vk_builder *builder, const struct vk_args *args)
{
    char scratch[PATH_MAX], gpu[128];
    if (args->word_count)
        return vk_usage("demo takes no argument");
    int code = vk_exit(vk_scratch_make(scratch));
    if (code)
        return code;
    setenv("VALKERN_CACHE", scratch, 1);
    unsetenv("VALKERN_POLICY");
    unsetenv("VALKERN_PACKS");
    code = vk_device_open(gpu) ? without_gpu(builder) : with_gpu(builder, gpu);
    vk_scratch_remove(scratch);
    return code;
}

const struct vk_command vk_demo = {
    "demo",
    "the main job end to end, on batched matrix products",
    "Usage: valkern demo\n\n"
    "On a GPU: checks both builds of the built-in gemm against the CPU, shows the switch from the\n"
    "generic build to the variant, and gives their speeds. With none: all but the launches.\n"
    "It uses a temporary cache.\n",
    (const struct vk_flag[]){{0}},
    false,
    run};
