/* First launches: of a size that nobody has compiled, and of one on disk. On the stand-in driver
 * they show the library's own share. */
#include <stdio.h>
#include <string.h>

#include "base/os.h"
#include "base/text.h"
#include "common.h"
#include "store/entry.h"

static vk_cu_pointer in, out;
static vk_cu_result (*wait_for_gpu)(void);

static void synchronize(void)
{
    MUST(wait_for_gpu && wait_for_gpu());
}

static void never_compiled(void)
{
    enum { SIZES = 1000 };
    valkern_cache *cache;
    valkern_kernel *tick = open_kernel(&cache, NULL, KERNELS, "tick");
    double samples[SIZES], bare[SIZES];
    long long count = 32;
    int n = 199999;
    void *args[] = {&n, &out, &count};
    valkern_call *call;
    MUST(valkern_resolve(tick, NULL, NULL, args, &call));
    for (int i = 0; i < 2 * SIZES; i++) {
        n = 200000 + i / 2;
        int64_t start = vk_now();
        MUST(i % 2 ? vk_cuda.cuLaunchKernel(call->function, 1, 1, 1, 32, 1, 1, 0, NULL, call->args,
                                            NULL)
                   : (unsigned)valkern_launch(tick, NULL, args));
        (i % 2 ? bare : samples)[i / 2] = since(start);
        synchronize();
        while (since(start) < 250) /* so that the workers are committing meanwhile */
            continue;
    }
    valkern_call_free(call);
    valkern_counters counters = VALKERN_COUNTERS_INIT;
    MUST(valkern_cache_counters(cache, &counters) || !counters.compiles || counters.troubles);
    double median = quantile(samples, SIZES, 0.5);
    report(quantile(samples, SIZES, 0.99), "us", 100,
           "the first launch of a size that nobody has compiled, 99th percentile (median %.1f us, "
           "worst %.0f us)",
           median, samples[SIZES - 1]);
    report_aside(quantile(bare, SIZES, 0.99), "us", "a bare launch between those, 99th percentile");
    valkern_close(cache);
}

enum { STORED = 64 };

/* Warms smooth, and gets each variant's cubin and symbol as a program without valkern has them. */
static void store_variants(struct vk_buf *cubins, struct vk_buf *symbols)
{
    struct vk_arch_name arch = vk_arch_name(vk_device_arch(0));
    run_valkern(LIST("warm", SMOOTH, "smooth", "radius=1..64", "--arch", arch.text), NULL);
    for (int i = 0; i < STORED; i++) {
        struct vk_buf json = {0};
        char size[32];
        snprintf(size, sizeof size, "radius=%d", i + 1);
        run_valkern(LIST("show", "smooth", size, "--cubin=cubin", "--json", "--arch", arch.text),
                    NULL);
        FILE *file = fopen("cubin", "r");
        MUST(!file || vk_read_all(fileno(file), 1 << 24, &cubins[i]) || fclose(file) ||
             vk_text_read("output", 1 << 20, &json));
        const char *symbol = strstr(json.data, "\"_Z") + 1;
        vk_buf_add(&symbols[i], symbol, strcspn(symbol, "\""));
        vk_buf_free(&json);
    }
}

static double unpacking(const struct vk_buf *cubins)
{
    struct vk_buf packed = {0}, plain = {0};
    double samples[STORED];
    for (int i = 0; i < STORED; i++) {
        vk_buf_truncate(&packed, 0);
        vk_buf_truncate(&plain, 0);
        MUST(vk_compress(vk_buf_span(&cubins[i]), &packed));
        int64_t start = vk_now();
        MUST(vk_decompress(vk_buf_span(&packed), &plain));
        samples[i] = since(start);
    }
    vk_buf_free(&packed);
    vk_buf_free(&plain);
    return quantile(samples, STORED, 0.5);
}

/* A first launch's microseconds, and those of them that went into loading. */
struct first {
    double whole[STORED], loading[STORED], rest[STORED];
};

static double loading_so_far(valkern_kernel *kernel)
{
    valkern_counters counters = VALKERN_COUNTERS_INIT;
    MUST(valkern_kernel_counters(kernel, &counters));
    return (double)counters.load_ns / 1e3;
}

static double median_above(double *ours, double *bare)
{
    return quantile(ours, STORED, 0.5) - quantile(bare, STORED, 0.5);
}

static void on_disk(void)
{
    static struct vk_buf cubins[STORED], symbols[STORED];
    struct first ours, bare;
    valkern_cache *cache;
    int count = 256;
    store_variants(cubins, symbols);
    valkern_kernel *smooth = open_kernel(&cache, NULL, SMOOTH, "smooth");
    for (int i = 0; i < 2 * STORED; i++) {
        int at = i / 2, radius = at + 1;
        struct first *times = (i + radius) % 2 ? &ours : &bare;
        void *args[] = {&radius, &in, &out, &count};
        vk_cu_module module;
        vk_cu_function function = NULL;
        double before = loading_so_far(smooth);
        synchronize();
        int64_t start = vk_now();
        if (times == &ours) {
            MUST(valkern_launch(smooth, NULL, args));
        } else {
            MUST(vk_cuda.cuModuleLoadData(&module, cubins[at].data) ||
                 vk_cuda.cuModuleGetFunction(&function, module, symbols[at].data));
            bare.loading[at] = since(start);
            MUST(vk_cuda.cuLaunchKernel(function, 1, 1, 1, 256, 1, 1, 0, NULL, args, NULL));
        }
        times->whole[at] = since(start);
        if (times == &ours)
            ours.loading[at] = loading_so_far(smooth) - before;
        times->rest[at] = times->whole[at] - times->loading[at];
    }
    double a = quantile(ours.whole, STORED, 0.5), b = quantile(bare.whole, STORED, 0.5);
    if (wait_for_gpu)
        report(
            a / b, "times", 1.2,
            "the first launch of a size on disk, %.0f us, against a bare load and launch, %.0f us",
            a, b);
    report_aside(a - b, "us", "the first launch of a size on disk, above a bare load and launch");
    report_aside(median_above(ours.loading, bare.loading), "us",
                 "of that, in loading; zstd alone takes %.1f us", unpacking(cubins));
    report_aside(median_above(ours.rest, bare.rest), "us",
                 "and in planning the sizes, finding the entry and checking it");
    valkern_close(cache);
}

void time_first_launches(vk_cu_pointer input, vk_cu_pointer output, vk_cu_result (*waiter)(void))
{
    in = input;
    out = output;
    wait_for_gpu = waiter;
    on_disk();
    never_compiled();
}
