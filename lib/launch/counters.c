/* The counters, for the program and for the table at close. */
#include "launch/handles.h"

static void add(valkern_counters *sum, const valkern_kernel *kernel)
{
    for (int i = 0; i < VK_STRIPES; i++) {
        sum->variant_launches += kernel->stripes[i].variant;
        sum->generic_launches += kernel->stripes[i].generic;
    }
    sum->pack_hits += kernel->pack_hits;
    sum->cache_hits += kernel->cache_hits;
    sum->compiles += kernel->compiles;
    sum->generic_compiles += kernel->generic_compiles;
    sum->failures += kernel->failures;
    sum->loads += kernel->loads;
    sum->wait_ns += kernel->wait_ns;
    sum->load_ns += kernel->load_ns;
}

static int reset(const void *handle, valkern_counters *counters)
{
    if (!handle || !counters || counters->struct_size != sizeof *counters)
        return vk_fail(
            VALKERN_ERROR_ARGUMENT,
            "the handle is NULL, or the counters are not initialized with VALKERN_COUNTERS_INIT");
    *counters = (valkern_counters)VALKERN_COUNTERS_INIT;
    return VALKERN_OK;
}

int valkern_kernel_counters(const valkern_kernel *kernel, valkern_counters *counters)
{
    int status = reset(kernel, counters);
    if (!status)
        add(counters, kernel);
    return status;
}

int valkern_cache_counters(valkern_cache *cache, valkern_counters *counters)
{
    int status = reset(cache, counters);
    if (status)
        return status;
    for (const valkern_kernel *kernel = cache->kernels; kernel; kernel = kernel->next)
        add(counters, kernel);
    counters->troubles = cache->base.log.troubles;
    return VALKERN_OK;
}

void vk_log_counters(valkern_cache *cache)
{
    struct vk_log *log = &cache->base.log;
    if (cache->kernels)
        vk_log(log, VALKERN_LOG_INFO, "%-20s %10s %10s %6s %6s %8s %6s %9s %9s", "kernel",
               "variant", "generic", "pack", "cache", "compiled", "failed", "wait ms", "load ms");
    for (const valkern_kernel *kernel = cache->kernels; kernel; kernel = kernel->next) {
        valkern_counters c = VALKERN_COUNTERS_INIT;
        add(&c, kernel);
        vk_log(log, VALKERN_LOG_INFO, "%-20s %10llu %10llu %6llu %6llu %8llu %6llu %9.1f %9.1f",
               kernel->definition.name, c.variant_launches, c.generic_launches, c.pack_hits,
               c.cache_hits, c.compiles, c.failures, (double)c.wait_ns / 1e6,
               (double)c.load_ns / 1e6);
    }
}
