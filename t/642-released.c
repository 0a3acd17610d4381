/* A program that was built against the first release's header, on today's shared library. Each of
 * its structs ends at a page that cannot be touched, so a library that took today's size would
 * crash. It links nothing else of valkern's, and so prints its own TAP. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "data/release-1/valkern.h"

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})
#define AT_EDGE(type, ...) ((type *)at_edge(&(type)__VA_ARGS__, sizeof(type)))

static const char source[] =
    "#include <valkern/kernel.cuh>\n"
    "VAL_KERNEL(k, VAL(n), int *out) { VAL_BLOCK(32); VAL_GRID(n); *out = n; }\n";
static const char unmodified[] = "template <int N> __global__ void plain(int *out) { *out = N; }\n"
                                 "__global__ void whichever(int *out, int n) { *out = n; }\n";
static int count, failures;

static void ok(int passed, const char *what)
{
    printf("%sok %d - %s\n", passed ? "" : "not ", ++count, what);
    if (!passed)
        printf("# %s\n", valkern_error());
    failures += !passed;
}

static void *at_edge(const void *value, size_t size)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED || mprotect(pages + page, page, PROT_NONE))
        abort();
    return memcpy(pages + page - size, value, size);
}

int main(void)
{
    valkern_spec *spec = AT_EDGE(valkern_spec, VALKERN_SPEC_INIT);
    valkern_config *config = AT_EDGE(valkern_config, VALKERN_CONFIG_INIT);
    valkern_counters *counters = AT_EDGE(valkern_counters, VALKERN_COUNTERS_INIT);
    valkern_cache *cache = NULL;
    valkern_kernel *k = NULL, *plain = NULL;
    valkern_call *call = NULL;
    int n = 3, *out = NULL;
    setenv("VALKERN_CACHE", "none", 1);
    setenv("VALKERN_POLICY", "background", 1);
    setenv("VALKERN_WORKER", BUILD_DIR "/valkern-worker", 1);
    ok(!valkern_open(&cache, LIST("max_variants=8")) && !valkern_set_log(cache, NULL, NULL) &&
           !valkern_kernel_from_string(cache, source, "k", NULL, NULL, &k) &&
           !strcmp(valkern_kernel_sizes(k)[0], "n"),
       "it opens a handle and creates a kernel");
    ok(!VALKERN_LAUNCH(k, NULL, n, out) && !valkern_wait(cache, -1) &&
           !valkern_launch(k, NULL, (void *[]){&n, &out}) &&
           !VALKERN_LAUNCH_WITH(k, config, NULL, n, out),
       "it launches both builds");
    ok(!valkern_resolve(k, config, NULL, (void *[]){&n, &out}, &call) && call->is_variant &&
           call->grid[0] == 3 && call->block[0] == 32 && call->arg_count == 2 &&
           call->origin == VALKERN_FROM_COMPILER && call->max_threads == 32,
       "a call's members are where they were");
    valkern_call_free(call);

    spec->name = "plain<{n}>";
    spec->text = unmodified;
    spec->sizes = LIST("n");
    spec->fallback = "whichever";
    spec->fallback_takes_sizes = 1;
    config->sizes = &n;
    config->grid[0] = config->block[0] = 1;
    ok(!valkern_kernel_create(cache, spec, &plain) && !valkern_preload(plain, &n, 1) &&
           !valkern_hold(cache, 1) && !valkern_launch_with(plain, config, NULL, (void *[]){&out}),
       "its spec and its config are taken");
    ok(!valkern_cache_counters(cache, counters) && counters->struct_size == sizeof *counters &&
           counters->variant_launches == 3 && counters->generic_launches == 1 &&
           counters->compiles == 2 && !valkern_kernel_counters(plain, counters) &&
           counters->variant_launches == 1,
       "and its counters are filled in");
    valkern_close(cache);
    printf("1..%d\n", count);
    return failures > 0;
}
