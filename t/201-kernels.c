/* Sharing, releasing, creating side by side and describing kernels, on the stand-in. */
#include <pthread.h>
#include <stdlib.h>

#include "handle.h"
#include "standin/standin.h"

static const char source[] = DIALECT_HEADER
    "VAL_KERNEL(k, VAL(n), int *out) { VAL_BLOCK(32); VAL_GRID(1); *out = n; }\n"
    "VAL_KERNEL(gridless, VAL(n), int *out) { VAL_BLOCK(32); *out = n; }\n"
    "struct box { double a, b; };\n"
    "VAL_KERNEL(typed, const float *in, VAL(n), unsigned short u, double d, box b, void *v) {}\n";
static const char unmodified[] =
    "template <int N> __global__ void plain(const double *in, long count) {}\n"
    "__global__ void whichever(void *in, long count, int n) {}\n";

static const valkern_spec k = {sizeof k, "k", .text = source};
static int *out;

static int launch(valkern_kernel *kernel, int n)
{
    return VALKERN_LAUNCH(kernel, NULL, n, out);
}

static int loaded(void)
{
    return standin.loads - standin.unloads;
}

static valkern_kernel *plain(const char *const *sizes, const char *fallback)
{
    return create((valkern_spec){.name = "plain<{n}>",
                                 .text = unmodified,
                                 .sizes = sizes,
                                 .fallback = fallback,
                                 .fallback_takes_sizes = 1});
}

static void sharing(void)
{
    char *copy = strdup(source);
    reopen(LIST("policy=wait"));
    valkern_kernel *first = create(k), *again = create((valkern_spec){.name = "k", .text = copy});
    OK(first == again && !launch(first, 1) && !launch(again, 1) && counters().loads == 1,
       "an equal kernel is the same object, and is loaded once");
    *strstr(copy, "n; }") = '1';
    valkern_kernel *edited = create((valkern_spec){.name = "k", .text = copy});
    OK(edited != first, "another text at the same address is not");
    free(copy);
    OK(plain(LIST("n", "m"), NULL) != plain(LIST("m", "n"), NULL) &&
           plain(LIST("n", "m"), NULL) == plain(LIST("n", "m"), NULL),
       "nor is one whose sizes come in another order");

    valkern_spec file = {.name = "f<{n}>", .path = "f.cu", .sizes = LIST("n")};
    tap_write("f.cu", "template <int N> __global__ void f() {}\n");
    valkern_kernel *before = create(file);
    OK(create(file) == before, "a file's kernel is shared too");
    tap_write("f.cu", "template <int M> __global__ void f() {}\n");
    OK(create(file) != before, "until the file changes");

    OK(!valkern_kernel_release(again) && loaded() == 1 && !launch(first, 1),
       "a release leaves the other reference working");
    OK(!valkern_kernel_release(first) && !loaded(), "the last one unloads the code");
    IS(counters().variant_launches, 3, "and its launches stay in the handle's counters");
    OK(!launch(first = create(k), 1) && counters().cache_hits == 1, "it can be created anew");
    OK(!valkern_hold(cache, 1) && !valkern_kernel_release(first) && loaded() == 1,
       "under hold a release unloads nothing");
    OK(!valkern_hold(cache, 0) && !loaded(), "until the hold ends");
    IS(valkern_kernel_release(NULL), 0, "NULL is ignored");
}

static void releasing_elsewhere(void)
{
    vk_cu_context home, other = standin_context(0);
    reopen(LIST("policy=wait"));
    valkern_kernel *kernel = create(k);
    MUST(cuCtxGetCurrent(&home) || cuCtxSetCurrent(other) || launch(kernel, 1));
    OK(!cuCtxSetCurrent(home) && !valkern_kernel_release(kernel) && loaded() == 1,
       "a release does not enter a context that may have been destroyed");
    OK(!cuCtxSetCurrent(other) && !launch(create(k), 1) && loaded() == 1,
       "that context's next load unloads the code");
    reopen(NULL);
    MUST(cuCtxSetCurrent(home));
}

static void releasing_while_compiling(void)
{
    reopen(LIST("jobs=1"));
    valkern_kernel *kernel = create(k);
    for (int n = 100; n < 150; n++)
        MUST(launch(kernel, n));
    MUST(valkern_kernel_release(kernel) || valkern_wait(cache, -1));
    OK(counters().compiles >= 1 && counters().compiles < 25,
       "a release lets the compile in hand finish, and drops those that wait");
}

static void many(void)
{
    valkern_spec specs[] = {k, k, k, k, k};
    valkern_kernel *kernels[5];
    specs[1].name = "absent";
    specs[2].name = "gridless";
    specs[3] = (valkern_spec){sizeof k, "k", "absent.cu"};
    setenv("VALKERN_CACHE", "none", 1);
    reopen(LIST("jobs=3"));
    FAILS(valkern_kernel_create_many(cache, specs, 5, kernels), VALKERN_ERROR_SOURCE,
          "specs[1]: ", "of several kernels, the first failure gives the status");
    OK(strstr(valkern_error(), "specs[3]: ") && strstr(valkern_error(), "absent.cu"),
       "and the message has the others");
    OK(!kernels[1] && !kernels[3] && kernels[2] && !launch(kernels[0], 1), "the rest are made");
    OK(kernels[0] == kernels[4] && counters().generic_compiles == 2,
       "and equal ones share one compile");
    IS(valkern_kernel_create_many(cache, NULL, 0, NULL), 0, "none is no error");
    specs[0].struct_size = 8;
    FAILS(valkern_kernel_create_many(cache, specs, 5, kernels), VALKERN_ERROR_ARGUMENT,
          "VALKERN_SPEC_INIT", "a spec of a size that no release had is refused");
    setenv("VALKERN_CACHE", "cache", 1);
}

static void *churn(void *wrong)
{
    vk_cu_context context;
    MUST(cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context));
    for (int i = 0; i < 300; i++) {
        valkern_kernel *kernel = create(k);
        *(atomic_int *)wrong += launch(kernel, 1) || valkern_kernel_release(kernel);
    }
    return NULL;
}

static void threads(void)
{
    pthread_t ids[4];
    atomic_int wrong = 0;
    reopen(NULL);
    for (int i = 0; i < 4; i++)
        MUST(pthread_create(&ids[i], NULL, churn, &wrong));
    for (int i = 0; i < 4; i++)
        pthread_join(ids[i], NULL);
    OK(!wrong && counters().variant_launches == 1200 && !loaded(),
       "threads create, launch and release one kernel at once");
}

static void parameters(void)
{
    const valkern_parameter *p;
    size_t count;
    reopen(NULL);
    MUST(valkern_kernel_parameters(create((valkern_spec){.name = "typed", .text = source}), &p,
                                   &count));
    OK(count == 6 && !strcmp(p[0].name, "in") && p[0].kind == VALKERN_KIND_POINTER &&
           p[0].bytes == 8 && p[0].element_kind == VALKERN_KIND_FLOAT && p[0].element_bytes == 4 &&
           p[0].is_const && !p[0].is_size,
       "a dialect kernel tells of a pointer");
    OK(p[1].is_size && p[1].kind == VALKERN_KIND_SIGNED && p[1].bytes == 4 &&
           p[2].kind == VALKERN_KIND_UNSIGNED && p[2].bytes == 2 &&
           p[3].kind == VALKERN_KIND_FLOAT && p[3].bytes == 8 && p[4].kind == VALKERN_KIND_STRUCT &&
           p[4].bytes == 16 && p[5].element_kind == VALKERN_KIND_VOID && !p[5].is_const,
       "and of a size, numbers and a struct");
    reopen(LIST("policy=cached"));
    FAILS(valkern_kernel_parameters(plain(LIST("n"), NULL), &p, &count), VALKERN_ERROR_NO_BUILD,
          "preload", "an unmodified kernel with no build cannot tell");
    OK(!valkern_kernel_parameters(plain(LIST("n"), "whichever"), &p, &count) && count == 2 &&
           p[0].element_kind == VALKERN_KIND_VOID && p[1].bytes == 8,
       "its fallback can, less the sizes");
    for (int stored = 0; stored < 2; stored++) {
        reopen(LIST(stored ? "nvrtc=none" : "policy=wait"));
        valkern_kernel *kernel = plain(LIST("n"), NULL);
        OK(!valkern_kernel_parameters(kernel, &p, &count) && count == 2 && !p[0].name &&
               p[0].is_const && p[0].element_bytes == 8 && p[1].kind == VALKERN_KIND_SIGNED,
           "so can a %s variant", stored ? "stored" : "made-up");
        MUST(valkern_preload(kernel, (int[]){7}, 1));
    }
}

static void nothing_in_silence(void)
{
    valkern_config config = VALKERN_CONFIG_INIT;
    int n = 1;
    reopen(NULL);
    valkern_kernel *kernel = create((valkern_spec){.name = "gridless", .text = source});
    int launches = standin.launches;
    config.grid[1] = 1;
    OK(!VALKERN_LAUNCH_WITH(kernel, &config, NULL, n, out) && !warnings,
       "a grid of no blocks is just empty");
    config.grid[1] = 0;
    for (int i = 0; i < 2; i++)
        MUST(VALKERN_LAUNCH_WITH(kernel, &config, NULL, n, out));
    OK(standin.launches == launches && warned_once("no grid"), "no grid at all gives one warning");

    reopen(NULL);
    MUST(launch(kernel = create(k), 1) || launch(kernel, 1));
    FAILS(valkern_launch(kernel, NULL, (void *[]){&n, NULL}), VALKERN_ERROR_ARGUMENT, "args[1]",
          "a NULL argument is refused on a hit");
    config.block[0] = 64;
    for (int i = 0; i < 2; i++)
        MUST(VALKERN_LAUNCH_WITH(kernel, &config, NULL, n, out));
    OK(counters().generic_launches == 2 && warned_once("VAL_BLOCK"),
       "a block above VAL_BLOCK gives one warning");
    config = (valkern_config){sizeof config, (int[]){7}, {1}, {1}};
    kernel = plain(LIST("n"), NULL);
    MUST(valkern_launch_with(kernel, &config, NULL, (void *[]){&out, &out}));
    FAILS(valkern_launch_with(kernel, &config, NULL, (void *[]){NULL, &out}),
          VALKERN_ERROR_ARGUMENT, "args[0]",
          "an unmodified kernel's hit refuses a NULL argument too");

    reopen(NULL);
    MUST(valkern_hold(cache, 1));
    FAILS(valkern_preload(kernel = create(k), NULL, 0), VALKERN_ERROR_NO_BUILD, "valkern_hold",
          "a preload under hold says that it loaded nothing");
    MUST(valkern_hold(cache, 0) || valkern_preload(kernel, NULL, 0) || valkern_hold(cache, 1));
    IS(valkern_preload(kernel, NULL, 0), 0, "unless all is loaded");
    OK(!valkern_preload(kernel, (int[]){2000}, 1) && warned_once("valkern_hold"),
       "sizes that it leaves to the generic build give a warning");
}

/* The stand-in's limit starts at 1,024 bytes. */
static void recursion(void)
{
    valkern_spec spec = {.name = "deep",
                         .text =
                             DIALECT_HEADER "__device__ __noinline__ int f(int *p, int i) { return "
                                            "i < 2 ? *p : f(p, i - 1) * f(p + 1, i - 2); }\n"
                                            "VAL_KERNEL(deep, VAL(n), int *out) {\n"
                                            "    VAL_BLOCK(1); VAL_GRID(1); VAL_LOCAL(int, mine, "
                                            "n); mine[*out] = 1; *out = f(mine, *out);\n"
                                            "}\n"};
    size_t limit = 0;
    reopen(NULL);
    OK(!launch(create(spec), 100) && counters().variant_launches == 1 && !standin.stack_raises,
       "a local array beside recursion waits for the variant");
    for (int i = 0; i < 2; i++) {
        reopen(LIST("policy=generic"));
        MUST(launch(create(spec), 100));
    }
    OK(!cuCtxGetLimit(&limit, 0) && limit >= 1024 + 400 && standin.stack_raises == 1,
       "or else the limit is raised by the array, once for all handles");
}

static void cold_under_wait(void)
{
    valkern_spec spec = {.name = "k", .text = source, .options = LIST("-DCOLD")};
    reopen(LIST("policy=wait"));
    OK(!launch(create(spec), 1) && counters().generic_compiles == 1 && counters().compiles == 1,
       "policy=wait starts cold");
    reopen(LIST("policy=generic", "nvrtc=none"));
    OK(!launch(create(spec), 1) && strstr(standin_last()->symbol, "layout"),
       "and leaves the whole generic build in the cache");
}

int main(void)
{
    tap_begin();
    MUST(vk_device_open((char[128]){0}));
    sharing();
    releasing_elsewhere();
    releasing_while_compiling();
    many();
    threads();
    parameters();
    nothing_in_silence();
    recursion();
    cold_under_wait();
    valkern_close(cache);
    return tap_end();
}
