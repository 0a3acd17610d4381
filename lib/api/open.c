/* Opening and closing a handle. */
#include <stdlib.h>
#include <unistd.h>

#include "api/counters.h"
#include "api/registry.h"
#include "launch/site.h"

const char *valkern_version(void)
{
    return VALKERN_VERSION;
}

int valkern_open(valkern_cache **opened, const char *const *settings)
{
    if (!opened)
        return vk_fail(VALKERN_ERROR_ARGUMENT, "there is no place for the cache");
    *opened = NULL;
    valkern_cache *cache = calloc(1, sizeof *cache);
    int status = cache && (cache->registry = vk_registry_make())
                     ? vk_builder_open(&cache->builder, settings, NULL, false)
                     : vk_no_memory();
    if (status) {
        if (cache && cache->registry)
            vk_registry_free(cache->registry);
        free(cache);
        return status;
    }
    cache->builder.store.driver_version = vk_driver_version;
    vk_contexts_init(&cache->contexts, vk_forget_context);
    vk_recorder_init(&cache->recorder, cache->builder.settings.record, &cache->builder.log);
    *opened = cache;
    return VALKERN_OK;
}

void valkern_close(valkern_cache *cache)
{
    /* In a forked child our threads are gone, their locks may be held, and the driver is unusable.
     */
    if (!cache || cache->builder.queue.owner != getpid())
        return;
    vk_queue_stop(&cache->builder.queue);
    vk_log_counters(cache);
    vk_registry_free(cache->registry);
    vk_unload_unwanted(cache);
    vk_contexts_free(&cache->contexts);
    vk_recorder_free(&cache->recorder);
    vk_builder_close(&cache->builder);
    free(cache);
}

int valkern_set_log(valkern_cache *cache, valkern_log_fn *callback, void *user)
{
    if (!cache)
        return vk_fail(VALKERN_ERROR_ARGUMENT, "the cache is NULL");
    vk_log_redirect(&cache->builder.log, callback, user);
    return VALKERN_OK;
}
