/* capture=generic and valkern_graph_update(), on the stand-in. */
#include "handle.h"
#include "standin/standin.h"

static const char source[] =
    DIALECT_HEADER "VAL_KERNEL(k, char *out, VAL(n), int count) {\n"
                   "    VAL_BLOCK(32); VAL_GRID(count); VAL_SHARED(char, tile, n);\n"
                   "#if VAL_FIXED\n"
                   "    static_assert(n != 13, \"unlucky\");\n"
                   "#endif\n"
                   "    tile[threadIdx.x] = *out; __syncthreads(); *out = tile[count];\n"
                   "}\n";
static const char unmodified[] = "template <int N> __global__ void plain(char *out) {}\n"
                                 "__global__ void sized(char *out, int n) {}\n"
                                 "__global__ void blind(char *out) {}\n";

static valkern_kernel *kernel;
static vk_cu_stream stream;
static vk_cu_graph graph;
static char *out;
static struct standin_launch ran[8];
static int ran_count;

static void note_launch(void)
{
    ran[ran_count++] = *standin_last();
}

/* A letter for each launch: 'v' for a variant, and 'g' for a generic build or a fallback. */
static bool runs(vk_cu_graph_exec exec, const char *letters)
{
    ran_count = 0;
    bool right = !standin_replay(exec, note_launch) && ran_count == (int)strlen(letters);
    for (int i = 0; right && i < ran_count; i++)
        right = letters[i] == (strstr(ran[i].symbol, "Li") ? 'v' : 'g');
    return right;
}

static void begin(const char *const *settings)
{
    reopen(settings);
    kernel = create((valkern_spec){.name = "k", .text = source});
    standin_capture(stream, true);
}

static void launch(const valkern_config *config, int n, int count)
{
    MUST(VALKERN_LAUNCH_WITH(kernel, config, stream, out, n, count));
}

static vk_cu_graph_exec end(void)
{
    standin_capture(stream, false);
    return standin_instantiate(graph = standin_graph(stream));
}

static long pending(vk_cu_graph_exec exec)
{
    size_t count = 99;
    MUST(valkern_graph_update(cache, graph, exec, &count));
    return (long)count;
}

static void dialect(void)
{
    begin(LIST("capture=generic"));
    unsigned long long waited = counters().wait_ns;
    launch(NULL, 100, 3);
    launch(&(valkern_config){sizeof(valkern_config), NULL, {7}, {8}, 64}, 60000, 5);
    launch(NULL, 100, 4);
    vk_cu_graph_exec exec = end(), other = standin_instantiate(graph);
    OK(runs(exec, "ggg") && counters().wait_ns == waited, "capture=generic waits for no compile");
    MUST(valkern_hold(cache, 1) || valkern_wait(cache, -1));
    OK(pending(exec) == 3 && runs(exec, "ggg"), "under hold an update loads nothing");
    MUST(valkern_hold(cache, 0));
    OK(pending(exec) == 0 && runs(exec, "vvv"), "afterwards it moves every node");
    OK(ran[0].grid[0] == 3 && ran[0].block[0] == 32 && !ran[0].dynamic_bytes &&
           ran[0].static_bytes == 100 && ran[2].grid[0] == 4 &&
           !memcmp(ran[2].params + 8, (int[]){100, 4}, 8),
       "each keeps its own arguments and grid, and gets the variant's shared memory");
    OK(ran[1].grid[0] == 7 && ran[1].block[0] == 8 && ran[1].dynamic_bytes == 60064,
       "as does one with a config, above 48 KiB");
    OK(runs(other, "ggg") && !pending(other) && runs(other, "vvv"),
       "another instance of the graph is updated by itself");
    exec = standin_instantiate(graph = standin_nest(graph));
    OK(runs(exec, "ggg") && !pending(exec) && runs(exec, "vvv") &&
           !memcmp(ran[2].params + 8, (int[]){100, 4}, 8),
       "and so is a child graph");
    IS(warnings, 0, "with no warning");
    FAILS(valkern_graph_update(cache, graph, NULL, NULL), VALKERN_ERROR_ARGUMENT, "NULL",
          "a NULL instance is refused");
}

static void never(void)
{
    begin(LIST("capture=generic"));
    launch(NULL, 13, 1);
    launch(&(valkern_config){sizeof(valkern_config), .block = {64}}, 14, 1);
    launch(NULL, 14, 1);
    vk_cu_graph_exec exec = end();
    MUST(valkern_wait(cache, -1));
    OK(!pending(exec) && runs(exec, "ggv") && warnings == 2,
       "a variant that fails or does not fit is warned of, and is not pending");
    begin(NULL);
    launch(NULL, 15, 1);
    exec = end();
    OK(runs(exec, "v") && !pending(exec), "by default a capture waits, and leaves nothing to do");
}

static void fallbacks(void)
{
    valkern_config config = {sizeof config, (int[]){6}, {2}, {4}, 16};
    valkern_spec spec = {.name = "plain<{n}>",
                         .text = unmodified,
                         .sizes = LIST("n"),
                         .fallback = "sized",
                         .fallback_shared = "8*n",
                         .fallback_takes_sizes = 1};
    begin(LIST("capture=generic"));
    MUST(VALKERN_LAUNCH_WITH(create(spec), &config, stream, out));
    spec.fallback = "blind";
    spec.fallback_takes_sizes = 0;
    config.sizes = (int[]){7};
    MUST(VALKERN_LAUNCH_WITH(create(spec), &config, stream, out));
    vk_cu_graph_exec exec = end();
    OK(runs(exec, "gv") && ran[0].dynamic_bytes == 64,
       "a fallback is captured only if its node will tell the sizes");
    OK(!valkern_wait(cache, -1) && !pending(exec) && runs(exec, "vv") &&
           strstr(ran[0].symbol, "Li6E") && ran[0].dynamic_bytes == 16 && ran[0].grid[0] == 2,
       "and then moves to their variant");
}

int main(void)
{
    tap_begin();
    MUST(vk_device_open((char[128]){0}));
    stream = standin_stream();
    dialect();
    never();
    fallbacks();
    valkern_close(cache);
    return tap_end();
}
