/* valkern_kernel_set_global(), and programs that write a variable through a call, on the stand-in.
 */
#include "handle.h"
#include "standin/standin.h"

static const char source[] = DIALECT_HEADER
    "__constant__ int table[4];\n"
    "namespace fd { __device__ double scale = 1; }\n"
    "VAL_KERNEL(k, VAL(n), int *out) { VAL_BLOCK(1); VAL_GRID(1); *out = table[n] * fd::scale; }\n";
static const char unmodified[] = "__constant__ int table[P];\n"
                                 "__constant__ int fixed[2];\n"
                                 "__global__ void u(int *out) { *out = table[0] + fixed[1]; }\n";

static valkern_kernel *kernel;
static int *out;

static void start(const char *const *settings)
{
    reopen(settings);
    kernel = create((valkern_spec){.name = "k", .text = source});
}

static int set(int value, vk_cu_stream stream)
{
    return valkern_kernel_set_global(kernel, "table", (int[4]){value}, 16, stream);
}

/* What a launch finds in the table. */
static int seen(int n, vk_cu_stream stream)
{
    return VALKERN_LAUNCH(kernel, stream, n, out) ? -1 : standin_last()->watched;
}

static void present_and_future(void)
{
    vk_cu_context home;
    start(NULL);
    OK(!set(5, NULL) && !counters().loads, "a value is taken before anything is loaded");
    OK(seen(1, NULL) == 5 && counters().generic_launches == 1, "the generic build has it");
    MUST(seen(2, NULL) < 0 || valkern_wait(cache, -1));
    OK(seen(1, NULL) == 5 && seen(2, NULL) == 5 && counters().variant_launches == 2,
       "so have the variants that take over");
    MUST(valkern_preload(kernel, (int[]){3}, 1) || valkern_hold(cache, 1));
    OK(!set(6, NULL) && seen(1, NULL) == 6 && seen(3, NULL) == 6 && seen(0, NULL) == 6,
       "under hold, a new value reaches every loaded build");
    MUST(valkern_hold(cache, 0) || cuCtxGetCurrent(&home) || cuCtxSetCurrent(standin_context(0)));
    OK(seen(1, NULL) == 0 && !set(7, NULL) && seen(1, NULL) == 7 && !cuCtxSetCurrent(home) &&
           seen(1, NULL) == 6,
       "each context has its own");
    IS(valkern_kernel_set_global(kernel, "fd::scale", &(double){2}, 8, NULL), 0,
       "a __device__ variable in a namespace goes by its C++ name");
    FAILS(valkern_kernel_set_global(kernel, "tabel", &out, 8, NULL), VALKERN_ERROR_ARGUMENT,
          "table (16 bytes)", "a wrong name lists the variables");
    FAILS(valkern_kernel_set_global(kernel, "table", &out, 8, NULL), VALKERN_ERROR_ARGUMENT,
          "fd::scale (8 bytes)", "so does a wrong size");
    FAILS(valkern_kernel_set_global(kernel, "table", &out, 0, NULL), VALKERN_ERROR_ARGUMENT,
          "has 16 bytes, but 0", "and a size of 0");
    IS(warnings, 0, "none of which warns");
}

static int seen_sized(int p)
{
    valkern_config config = {sizeof config, &p, {1}, {1}};
    return VALKERN_LAUNCH_WITH(kernel, &config, NULL, out) ? -1 : standin_last()->watched;
}

static void without_generic_build(void)
{
    reopen(NULL);
    kernel = create((valkern_spec){
        .name = "u", .text = unmodified, .options = LIST("-DP={p}"), .sizes = LIST("p")});
    FAILS(valkern_kernel_set_global(kernel, "fixed", (int[3]){0}, 12, NULL), VALKERN_ERROR_ARGUMENT,
          "fixed (8 bytes)", "an unmodified kernel refuses a wrong size before any launch");
    OK(!valkern_kernel_set_global(kernel, "table", (int[3]){30}, 12, NULL) &&
           !valkern_kernel_set_global(kernel, "table", (int[5]){50}, 20, NULL) &&
           seen_sized(3) == 30 && seen_sized(5) == 50,
       "a variable that grows with a size takes a value for each");
    OK(seen_sized(6) == -1 && strstr(valkern_error(), "table has 24 bytes in u(p=6)"),
       "and a variant that none fits is not launched");
}

static int replayed[4], replays;

static void note_replay(void)
{
    replayed[replays++ % 4] = standin_last()->watched;
}

static void in_graphs(const char *policy, bool preloaded)
{
    vk_cu_stream stream = standin_stream();
    start(LIST(policy));
    MUST(preloaded && valkern_preload(kernel, (int[]){1, 2}, 2));
    MUST(set(10, stream));
    standin_capture(stream, true);
    MUST(set(11, stream) || seen(1, stream) < 0 || set(12, stream) || seen(2, stream) < 0 ||
         seen(1, stream) < 0);
    standin_capture(stream, false);
    vk_cu_graph_exec exec = standin_instantiate(standin_graph(stream));
    bool right = seen(1, stream) == 10;
    for (int i = 0; i < 2; i++) {
        replays = 0;
        right = right && !standin_replay(exec, note_replay) && replayed[0] == 11 &&
                replayed[1] == 12 && replayed[2] == 12 && !set(13, stream);
    }
    OK(right, "%s%s: a graph sets its values each time it runs, and not before", policy,
       preloaded ? ", preloaded" : "");
    OK(!standin_replay(exec, NULL) && seen(3, stream) == 12 && !set(14, stream) &&
           seen(3, stream) == 14 && !standin_replay(exec, NULL) && seen(3, stream) == 12,
       "also for a variant that was loaded afterwards");
}

static valkern_call resolve(int n)
{
    valkern_call *call;
    MUST(valkern_resolve(kernel, NULL, NULL, (void *[]){&n, &out}, &call));
    valkern_call copy = *call;
    valkern_call_free(call);
    return copy;
}

static void through_a_call(void)
{
    start(NULL);
    MUST(valkern_preload(kernel, (int[]){1}, 1) || seen(1, NULL) < 0);
    valkern_call first = resolve(50);
    OK(first.is_variant && resolve(50).module == first.module && seen(50, NULL) == 0 && !warnings,
       "with a variable unset, a resolve waits for the variant");
    MUST(seen(1, NULL) < 0 || seen(2, NULL) < 0);
    OK(warned_once("valkern_kernel_set_global") &&
           (strstr(warning, "table") || strstr(warning, "fd::scale")),
       "another module then gives one warning, also on what was a hit");

    start(NULL);
    MUST(set(1, NULL) || valkern_kernel_set_global(kernel, "fd::scale", &(double){2}, 8, NULL));
    OK(!resolve(51).is_variant && seen(1, NULL) == 1 && !warnings,
       "with all of them set, it neither waits nor warns");
    kernel = create((valkern_spec){
        .name = "c",
        .text = DIALECT_HEADER "constexpr int none = 0;\nconst int some = 2;\n"
                               "VAL_KERNEL(c, VAL(n), int *out) { VAL_BLOCK(1); *out = some; }\n"});
    OK(!resolve(1).is_variant, "and constants of the language are no variables");
}

int main(void)
{
    tap_begin();
    MUST(vk_device_open((char[128]){0}));
    standin.watched = "table";
    present_and_future();
    without_generic_build();
    in_graphs("policy=wait", false);
    in_graphs("policy=wait", true);
    in_graphs("capture=generic", false);
    through_a_call();
    valkern_close(cache);
    return tap_end();
}
