/* The policies, and what reaches the driver, on the stand-in. */
#define CUDA_API_PER_THREAD_DEFAULT_STREAM
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "standin/standin.h"
#include "tap.h"

static const char source[] =
    "#include <valkern/kernel.cuh>\n"
    "#include \"inc/size.h\"\n"
    "VAL_KERNEL(k, char *out, VAL(n), unsigned long count, short rows) {\n"
    "    VAL_REQUIRE(n >= 1);\n"
    "    VAL_BLOCK(THREADS, 2);\n"
    "    VAL_GRID(val::ceil_div(count, n), rows);\n"
    "    VAL_SHARED(char, tile, n);\n"
    "    tile[threadIdx.x] = *out; __syncthreads(); *out = tile[rows];\n"
    "}\n"
    "VAL_KERNEL(deep, char *out, VAL(n), unsigned long count, short rows) {\n"
    "    VAL_BLOCK(1); VAL_GRID(1); VAL_LOCAL(char, stack, n);\n"
    "    stack[count] = 1; *out = stack[rows];\n"
    "}\n"
    "VAL_KERNEL(heap, char *out, VAL(n), unsigned long count, short rows) {\n"
    "#if VAL_FIXED\n"
    "    if (n == 2) *(char **)out = new char[count];\n"
    "#endif\n"
    "}\n"
    "VAL_KERNEL(bare, char *out, VAL(n), unsigned long count, short rows) {\n"
    "#if VAL_FIXED\n"
    "    static_assert(n != 13, \"unlucky\");\n"
    "#endif\n"
    "}\n";

static valkern_cache *cache;
static valkern_kernel *kernel;
static const struct standin_launch *last;
static char *out, warning[4096];
static int warnings;

static void note_warning(void *user, int level, const char *message)
{
    warnings += level == VALKERN_LOG_WARN;
    snprintf(user, sizeof warning, "%s", message);
}

static void start(const char *name, const char *const *settings)
{
    valkern_close(cache);
    warnings = 0;
    MUST(valkern_open(&cache, settings) || valkern_set_log(cache, note_warning, warning));
    MUST(valkern_kernel_from_string(
        cache, source, name, NULL,
        LIST("inc/size.h", "#include \"../threads.h\"", "threads.h", "#define THREADS 16"),
        &kernel));
}

static int launch_with(const valkern_config *config, vk_cu_stream stream, int n,
                       unsigned long count, short rows)
{
    return VALKERN_LAUNCH_WITH(kernel, config, stream, out, n, count, rows);
}

/* 'v' for the variant, 'g' for the generic build, or the status. */
static int build_with(const valkern_config *config, vk_cu_stream stream, int n)
{
    char fixed[32];
    int status = launch_with(config, stream, n, 1, 1);
    snprintf(fixed, sizeof fixed, "fixedILi%dE", n);
    return status                           ? status
           : strstr(last->symbol, fixed)    ? 'v'
           : strstr(last->symbol, "layout") ? 'g'
                                            : '?';
}

static int build(int n)
{
    return build_with(NULL, NULL, n);
}

static valkern_counters counters(void)
{
    valkern_counters now = VALKERN_COUNTERS_INIT;
    MUST(valkern_cache_counters(cache, &now));
    return now;
}

static void policies(void)
{
    start("k", NULL);
    OK(!strcmp(valkern_kernel_sizes(kernel)[0], "n") && !valkern_kernel_sizes(kernel)[1],
       "the kernel knows its sizes");
    OK(build(100) == 'g' && last->dynamic_bytes == 100,
       "background: a new size runs the generic build on dynamic shared memory");
    OK(build(200) == 'g' && !valkern_wait(cache, -1), "and so does another");
    int loads = standin.loads;
    OK(build(100) == 'v' && last->dynamic_bytes == 0 && last->static_bytes == 100,
       "then the variant takes over, with a static array");
    IS(standin.loads - loads, 2, "that stop took up both finished variants");
    OK(build(200) == 'v' && standin.loads == loads + 2, "so the other needs none");
    valkern_counters c = counters();
    OK(c.generic_launches == 2 && c.variant_launches == 2 && c.compiles == 2 &&
           c.generic_compiles == 1 && !c.cache_hits && !warnings,
       "the counters agree");

    start("k", LIST("policy=cached"));
    IS(standin.unloads, standin.loads, "closing has unloaded everything");
    OK(build(100) == 'v' && counters().cache_hits == 1, "cached: a stored variant runs at once");
    OK(build(300) == 'g' && !valkern_wait(cache, 0) && build(300) == 'g' && !counters().compiles,
       "and no other is compiled");
    start("k", LIST("policy=generic"));
    IS(build(100), 'g', "generic: even a stored variant is not used");
    start("k", LIST("policy=wait"));
    OK(build(300) == 'v' && counters().wait_ns > 0 && counters().loads == 1,
       "wait: the variant runs first, and the generic build is never loaded");
    start("k", LIST("policy=wait", "nvrtc=none"));
    IS(build(300), 'v', "with nvrtc=none, what is stored runs");
    FAILS(build(400), VALKERN_ERROR_NO_BUILD, "nvrtc=none", "and the rest has no build");
    setenv("VALKERN_POLICY", "generic", 1);
    start("k", LIST("policy=wait"));
    IS(build(100), 'g', "the environment wins over the program");
    unsetenv("VALKERN_POLICY");
}

static void shapes(const char *policy)
{
    int before, limit = 232448;
    start("k", LIST(policy));
    for (int again = 0; again < 2; again++)
        OK(!launch_with(NULL, NULL, 100, 5000000001, 3) && last->grid[0] == 50000001 &&
               last->grid[1] == 3 && last->grid[2] == 1 && last->block[0] == 16 &&
               last->block[1] == 2 && last->stream == (vk_cu_stream)2,
           "%s: the shape comes from 64- and 16-bit parameters, on the per-thread stream", policy);
    before = standin.launches;
    OK(!launch_with(NULL, NULL, 100, 0, 1) && !launch_with(NULL, NULL, 100, 1, 0),
       "an empty grid succeeds");
    FAILS(launch_with(NULL, NULL, 100, 1, -1), VALKERN_ERROR_SIZES, "below zero",
          "a negative grid is refused");
    FAILS(launch_with(NULL, NULL, 100, 1UL << 50, 1), VALKERN_ERROR_SIZES, "too large",
          "so is a huge one");
    FAILS(launch_with(NULL, NULL, 100, ULONG_MAX, 1), VALKERN_ERROR_SIZES, "overflow",
          "and one that overflows");
    unsigned long long compiles = counters().compiles;
    FAILS(build(0), VALKERN_ERROR_SIZES, "k(n=0): kernel.cu:4: VAL_REQUIRE(n >= 1)",
          "a size of 0 is refused");
    FAILS(build(INT_MIN), VALKERN_ERROR_SIZES, "VAL_REQUIRE", "and a negative one");
    FAILS(build(INT_MAX), VALKERN_ERROR_NO_BUILD, "2,147,483,647 bytes", "and a huge one");
    FAILS(build(limit + 1), VALKERN_ERROR_NO_BUILD,
          "needs 232,449 bytes of shared memory; this GPU allows 232,448", "and one byte too many");
    OK(standin.launches == before && !valkern_wait(cache, 0) && counters().compiles == compiles,
       "none of which launched or compiled anything");
    for (int i = 0; i < 3; i++) {
        int n = (int[]){49152, 49153, limit}[i];
        OK(build(n) > 'a' && (int)(last->dynamic_bytes + last->static_bytes) == n,
           "%d bytes of shared memory are served", n);
    }
    valkern_config config = {sizeof config, .grid = {7}, .block = {8}, .shared_bytes = 50001};
    OK(build_with(&config, NULL, 49153) > 'a' && last->grid[0] == 7 && last->block[0] == 8 &&
           last->block[1] == 1 && last->dynamic_bytes == 50016 + 49153,
       "the caller's own shape and shared bytes are used");
    config.shared_bytes = SIZE_MAX;
    FAILS(build_with(&config, NULL, 49153), VALKERN_ERROR_NO_BUILD, "allows 232,448",
          "too many of those are refused");
}

/* The driver's 48 KiB count the kernel's own array too. */
static void beside_own_array(const char *policy)
{
    start("k", LIST(policy));
    MUST(valkern_kernel_from_file(cache, SOURCE_DIR "/t/data/dialect.cu", "bytes",
                                  LIST("-DBESIDE=64"), &kernel));
    for (int n = 49152 - 64; n <= 49152 - 63; n++)
        OK(!VALKERN_LAUNCH(kernel, NULL, n, out) &&
               (int)(last->dynamic_bytes + last->static_bytes) == n + 64,
           "%s: %d bytes beside 64 of the kernel's own are served", policy, n);
}

static void one_dimension(void)
{
    long long count = 0;
    int n = 1;
    start("k", LIST("policy=wait"));
    MUST(valkern_kernel_from_file(cache, SOURCE_DIR "/t/bench/in-dialect.cu", "tick", NULL,
                                  &kernel));
    MUST(valkern_preload(kernel, &n, 1));
    int before = standin.launches;
    OK(!VALKERN_LAUNCH(kernel, NULL, n, out, count) && standin.launches == before,
       "a hit with an empty grid launches nothing");
    count = 65;
    OK(!VALKERN_LAUNCH(kernel, NULL, n, out, count) && last->grid[0] == 3 && last->grid[1] == 1,
       "a hit rounds its grid up");
    count = -100;
    FAILS(VALKERN_LAUNCH(kernel, NULL, n, out, count), VALKERN_ERROR_SIZES, "below zero",
          "and refuses a negative one");
    count = (1LL << 37) + 32;
    FAILS(VALKERN_LAUNCH(kernel, NULL, n, out, count), VALKERN_ERROR_SIZES, "too large",
          "and one that would wrap");
}

static void fallbacks(void)
{
    valkern_config config = {sizeof config, .grid = {1}, .block = {64}};
    valkern_call *call;
    int n = 13;
    start("k", NULL);
    OK(build(100) == 'v' && build_with(&config, NULL, 100) == 'g',
       "a block beyond the variant's bounds runs the generic build");
    start("bare", NULL);
    FAILS(build(1), VALKERN_ERROR_ARGUMENT, "no VAL_BLOCK", "a kernel with no shape needs one");
    for (int i = 0; i < 3; i++)
        OK(build_with(&config, NULL, n) == 'g' && !valkern_wait(cache, -1),
           "a variant that does not compile leaves the generic build");
    OK(counters().failures == 1 && warnings == 1 && strstr(warning, "unlucky"),
       "it is tried once, with one warning");
    MUST(valkern_resolve(kernel, &config, NULL, (void *[]){&out, &n, &out, &out}, &call));
    OK(!call->is_variant && strstr(call->reason, "unlucky") && call->arg_count == 5,
       "and its reason can be asked for");
    valkern_call_free(call);
    setenv("STANDIN_REJECT", "fixedILi100E", 1);
    start("k", NULL);
    OK(build(100) == 'g' && !valkern_wait(cache, -1) && build(100) == 'g' && build(100) == 'g' &&
           warnings == 1,
       "an image that the driver rejects is a miss");
    unsetenv("STANDIN_REJECT");
    start("k", LIST("max_variants=2"));
    for (n = 1; n <= 5; n++)
        MUST(build(n) != 'g' || valkern_wait(cache, -1));
    OK(counters().compiles == 2 && build(2) == 'v' && build(3) == 'g' && warnings == 1,
       "past max_variants, sizes run the generic build");
}

static void stacks_and_holds(void)
{
    vk_cu_stream stream = standin_stream();
    size_t limit = 0;
    start("deep", NULL);
    OK(build(500) == 'g' && build(2000) == 'v' && !standin.stack_raises,
       "locals above the stack limit wait for the variant");
    start("deep", LIST("policy=cached"));
    MUST(valkern_preload(kernel, (int[]){400}, 1) || valkern_hold(cache, 1));
    FAILS(build(3000), VALKERN_ERROR_NO_BUILD, "the limit is 1,024",
          "under hold the limit is not raised");
    MUST(valkern_hold(cache, 0));
    standin_capture(stream, true);
    OK(build_with(NULL, stream, 3000) == 'g' && !cuCtxGetLimit(&limit, 0) && limit >= 3000 &&
           !standin.spoiled_captures,
       "as a last resort it is, without spoiling a capture");
    FAILS(build(400000), VALKERN_ERROR_NO_BUILD, "bytes of stack",
          "if the driver refuses that, the error has the need");
    start("k", NULL);
    IS(build_with(NULL, stream, 600), 'v', "during a capture, background waits for the variant");
    standin_capture(stream, false);

    start("k", NULL);
    MUST(valkern_hold(cache, 1));
    FAILS(build(100), VALKERN_ERROR_NO_BUILD, "valkern_preload",
          "a hold without a preload leaves nothing to run");
    MUST(valkern_hold(cache, 0) || valkern_preload(kernel, NULL, 0) || valkern_hold(cache, 1));
    OK(last->ptx && !warnings, "a preload ends by launching the primer, which is PTX");
    int loads = standin.loads;
    OK(build(100) == 'v' && build(600) == 'v' && build(700) == 'g' && !valkern_wait(cache, -1) &&
           build(700) == 'g' && standin.loads == loads,
       "after preloading all that is stored, a hold loads nothing");
    OK(!valkern_hold(cache, 0) && build(700) == 'v', "until it ends");
    FAILS(valkern_preload(kernel, (int[]){0, 800}, 2), VALKERN_ERROR_SIZES, "n=0",
          "a preload reports a bad set");
    IS(build(800), 'v', "and does the others");
}

static void heaps(void)
{
    for (int stored = 0; stored < 2; stored++) {
        start("heap", NULL);
        MUST(valkern_preload(kernel, (int[]){1}, 1));
        OK(last->ptx && !last->heap, "a preload leaves the device's heap alone");
        MUST(valkern_preload(kernel, (int[]){2}, 1));
        OK(last->heap, "until a %s build uses it", stored ? "stored" : "new");
    }
    int launches = standin.launches;
    MUST(valkern_preload(kernel, (int[]){1}, 1));
    IS(standin.launches, launches, "and sets it up once");
}

static void full_gpu(const char *policy, int then)
{
    start("k", LIST(policy));
    standin.full = true;
    FAILS(build(100), VALKERN_ERROR_MEMORY, "CUDA error 2", "%s: a full GPU fails a first launch",
          policy);
    standin.full = false;
    OK(build(100) == then && !valkern_wait(cache, 0) && !counters().compiles,
       "once there is room, the stored build runs");
}

static void full_gpu_beside_generic(void)
{
    int generic = 0, got = 'g';
    start("k", LIST("policy=cached"));
    MUST(build(900) != 'g');
    standin.full = true;
    standin.refused_loads = 0;
    for (int i = 0; i < 100; i++)
        generic += build(100) == 'g';
    OK(generic == 100 && warnings == 1,
       "with no room for a variant, the loaded generic build runs");
    IS(standin.refused_loads, 7, "and the load is tried at each doubling of the launches");
    FAILS(valkern_preload(kernel, (int[]){100}, 1), VALKERN_ERROR_MEMORY, "CUDA error 2",
          "a preload reports it");
    standin.full = false;
    for (int i = 0; i < 200 && got == 'g'; i++)
        got = build(100);
    IS(got, 'v', "the variant takes over when there is room");
}

int main(void)
{
    char name[128];
    valkern_cache *other;
    valkern_kernel *none;
    tap_begin();
    MUST(vk_device_open(name));
    last = standin_last();
    policies();
    shapes("policy=generic");
    shapes("policy=wait");
    beside_own_array("policy=generic");
    beside_own_array("policy=wait");
    one_dimension();
    fallbacks();
    stacks_and_holds();
    heaps();
    full_gpu("policy=generic", 'g');
    full_gpu("policy=wait", 'v');
    full_gpu("policy=background", 'v');
    full_gpu_beside_generic();
    FAILS(valkern_open(&other, LIST("polcy=wait")), VALKERN_ERROR_ARGUMENT, "policy",
          "a misspelt setting gets the names that exist");
    FAILS(valkern_open(&other, LIST("max_size=big")), VALKERN_ERROR_ARGUMENT, "such as 4G",
          "a bad value, what is expected");
    FAILS(valkern_kernel_from_file(cache, "absent.cu", "k", NULL, &none), VALKERN_ERROR_FILE,
          "absent.cu", "a missing file is named");
    FAILS(valkern_kernel_from_name(cache, "gem", NULL, &none), VALKERN_ERROR_NOT_FOUND, "gemm",
          "an unknown name gets the known ones");
    FAILS(valkern_launch(NULL, NULL, NULL), VALKERN_ERROR_ARGUMENT, "NULL",
          "a NULL kernel is refused");
    FAILS(valkern_launch(kernel, NULL, NULL), VALKERN_ERROR_ARGUMENT, "NULL", "and NULL arguments");
    valkern_close(cache);
    return tap_end();
}
