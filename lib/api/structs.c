/* The first release's sizes, named by the member that each struct then ended with. */
#include "api/structs.h"

#include <string.h>

#define END_OF(type, member) (offsetof(type, member) + sizeof(((type *)0)->member))

static int check(size_t size, size_t first, size_t today, const char *name, const char *macro)
{
    if (size >= first && size <= today && size % sizeof(size_t) == 0)
        return VALKERN_OK;
    return vk_fail(VALKERN_ERROR_ARGUMENT,
                   "the %s's struct_size is wrong (%zu): initialize it with %s%s", name, size,
                   macro, size > today ? ", and use a library no older than valkern.h" : "");
}

/* Every such struct starts with its size. */
static int take(void *whole, size_t today, const void *given, size_t first, const char *name,
                const char *macro)
{
    size_t size = *(const size_t *)given;
    int status = check(size, first, today, name, macro);
    memset(whole, 0, today);
    memcpy(whole, given, status ? 0 : size);
    *(size_t *)whole = today;
    return status;
}

int vk_take_spec(valkern_spec *spec, const valkern_spec *given)
{
    return take(spec, sizeof *spec, given, END_OF(valkern_spec, fallback_takes_sizes), "spec",
                "VALKERN_SPEC_INIT");
}

int vk_take_config(valkern_config *config, const valkern_config *given)
{
    return take(config, sizeof *config, given, END_OF(valkern_config, shared_bytes), "config",
                "VALKERN_CONFIG_INIT");
}

int vk_give_counters(valkern_counters *given, const valkern_counters *counters)
{
    size_t size = given->struct_size;
    int status = check(size, END_OF(valkern_counters, troubles), sizeof *counters,
                       "valkern_counters", "VALKERN_COUNTERS_INIT");
    memcpy(given, counters, status ? 0 : size);
    given->struct_size = size;
    return status;
}
