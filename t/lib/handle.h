/* One handle for a test, with its warnings kept. */
#ifndef VK_LIB_HANDLE_H
#define VK_LIB_HANDLE_H

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "tap.h"

#define DIALECT_HEADER "#include <valkern/kernel.cuh>\n"

static valkern_cache *cache;
static char warning[4096]; /* the last */
static atomic_int warnings;

static inline void keep_warning(void *user, int level, const char *message)
{
    snprintf(warning, sizeof warning, "%s", message);
    warnings += level == VALKERN_LOG_WARN;
}

static inline void reopen(const char *const *settings)
{
    valkern_close(cache);
    warnings = 0;
    *warning = 0;
    MUST(valkern_open(&cache, settings) || valkern_set_log(cache, keep_warning, NULL));
}

static inline valkern_kernel *create(valkern_spec spec)
{
    valkern_kernel *kernel;
    spec.struct_size = sizeof spec;
    MUST(valkern_kernel_create(cache, &spec, &kernel));
    return kernel;
}

static inline valkern_counters counters(void)
{
    valkern_counters now = VALKERN_COUNTERS_INIT;
    MUST(valkern_cache_counters(cache, &now));
    return now;
}

/* Whether there has been just one warning, with this text in it. */
static inline bool warned_once(const char *text)
{
    bool right = warnings == 1 && strstr(warning, text);
    if (!right)
        printf("# %d warnings; the last: %s\n", warnings, warning);
    return right;
}

#endif
