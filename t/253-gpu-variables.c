/* Variables, graph updates, releases and short-lived contexts, on the real driver. */
#include "gpu.h"
#include "handle.h"
#include "launch/site.h"

/* A result is 1000 * table[3] + 10 * n, and 1 more from a variant. */
static const char source[] = DIALECT_HEADER
    "__constant__ int table[4];\n"
    "static __device__ int count;\n"
    "VAL_KERNEL(k, VAL(n), int *out, long long delay) {\n"
    "    VAL_BLOCK(32); VAL_GRID(1); VAL_SHARED(int, tile, n);\n"
    "    for (long long end = clock64() + delay; clock64() < end;) {}\n"
    "    if (threadIdx.x == 31) tile[n - 1] = 1000 * table[3] + 10 * n + VAL_FIXED;\n"
    "    __syncthreads();\n"
    "    *out = tile[n - 1];\n"
    "}\n"
    "VAL_KERNEL(counting, VAL(n), int *out, long long delay) {\n"
    "    VAL_BLOCK(1); VAL_GRID(1); *out = count += n;\n"
    "}\n";
static const char unmodified[] =
    "__constant__ int table[4];\n"
    "template <int N> __global__ void u(int *out) { *out = 1000 * table[3] + 10 * N + 1; }\n"
    "__global__ void whichever(int *out, int n) { *out = 1000 * table[3] + 10 * n; }\n";

enum { SLOTS = 8, LONG = 40000000 };
static valkern_kernel *kernel;
static CUstream streams[2];
static CUdeviceptr out;

/* Each call gives a kernel that nothing is stored for. */
static void start(const char *name, const char *const *settings)
{
    static int number;
    char option[32];
    snprintf(option, sizeof option, "-DCOLD=%d", number++);
    reopen(settings);
    kernel = create((valkern_spec){.name = name, .text = source, .options = LIST(option)});
}

static void set(int value, CUstream stream)
{
    int table[4] = {[3] = value};
    MUST(valkern_kernel_set_global(kernel, "table", table, sizeof table, stream));
    memset(table, 0xff, sizeof table);
}

static void launch(int slot, int n, CUstream stream, long long delay)
{
    CUdeviceptr at = out + slot * sizeof(int);
    MUST(VALKERN_LAUNCH(kernel, stream, n, at, delay));
}

#define GAVE(...) gave((int[]){__VA_ARGS__}, sizeof(int[]){__VA_ARGS__})
static bool gave(const int *wanted, size_t size)
{
    int got[SLOTS];
    gpu_take(got, out, sizeof got);
    for (size_t i = 0; i < size / sizeof *got; i++)
        if (got[i] != wanted[i])
            printf("# slot %zu has %d, not %d\n", i, got[i], wanted[i]);
    return !memcmp(got, wanted, size);
}

static void in_order(void)
{
    CUevent event;
    start("k", NULL);
    set(5, streams[0]);
    launch(0, 1, streams[0], 0);
    MUST(valkern_wait(cache, -1));
    launch(1, 1, streams[0], 0);
    OK(GAVE(5010, 5011), "the variant that takes over has the generic build's value");

    MUST(valkern_preload(kernel, (int[]){2}, 1) || valkern_hold(cache, 1));
    CU(cuEventCreate, (&event, 0));
    launch(0, 1, streams[0], LONG);
    launch(1, 2, streams[0], 0);
    set(6, streams[0]);
    launch(2, 1, streams[0], 0);
    CU(cuEventRecord, (event, streams[0]));
    OK(TRY(cuEventQuery, (event)) == CUDA_ERROR_NOT_READY, "setting a value waits for no kernel");
    CU(cuStreamWaitEvent, (streams[1], event, 0));
    launch(3, 2, streams[1], 0);
    launch(4, 3, streams[1], 0);
    OK(GAVE(5011, 5021, 6011, 6021, 6030), "under hold it comes in stream order, for every build");
    CU(cuEventDestroy, (event));

    MUST(valkern_hold(cache, 0) || valkern_wait(cache, -1));
    launch(0, 1, streams[0], LONG);
    set(7, streams[0]);
    launch(1, 3, streams[0], 0);
    OK(GAVE(6011, 7031), "and for one that is loaded while it is on its way");
}

static CUgraph graph;

static CUgraphExec end_capture(void)
{
    CUgraphExec exec;
    CU(cuStreamEndCapture, (streams[0], &graph));
    CU(cuGraphInstantiateWithFlags, (&exec, graph, 0));
    return exec;
}

static void in_graphs(const char *setting, CUstreamCaptureMode mode, bool preloaded)
{
    start("k", LIST(setting));
    MUST(preloaded && valkern_preload(kernel, (int[]){1, 2}, 2));
    set(4, streams[0]);
    CU(cuStreamBeginCapture, (streams[0], mode));
    launch(0, 1, streams[0], 0);
    set(5, streams[0]);
    launch(1, 2, streams[0], 0);
    set(6, streams[0]);
    launch(2, 1, streams[0], 0);
    launch(3, 2, streams[0], 0);
    CUgraphExec exec = end_capture();
    CU(cuGraphLaunch, (exec, streams[0]));
    bool first = GAVE(4011, 5021, 6011, 6021);
    set(7, streams[0]);
    CU(cuGraphLaunch, (exec, streams[0]));
    OK(first && GAVE(7011, 5021, 6011, 6021), "%s, mode %d%s: a graph sets its values at each run",
       setting, mode, preloaded ? ", preloaded" : "");
    MUST(valkern_preload(kernel, (int[]){3}, 1));
    launch(4, 3, streams[0], 0);
    set(8, streams[0]);
    launch(5, 3, streams[0], 0);
    CU(cuGraphLaunch, (exec, streams[0]));
    launch(6, 3, streams[0], 0);
    OK(GAVE(8011, 5021, 6011, 6021, 6031, 8031, 6031), "also for a variant that came after it");
    CU(cuGraphExecDestroy, (exec));
    CU(cuGraphDestroy, (graph));
}

static void written_by_the_kernel(void)
{
    start("counting", LIST("policy=wait"));
    CU(cuStreamBeginCapture, (streams[0], CU_STREAM_CAPTURE_MODE_GLOBAL));
    MUST(valkern_kernel_set_global(kernel, "count", &(int){100}, sizeof(int), streams[0]));
    launch(0, 2, streams[0], 0);
    launch(1, 2, streams[0], 0);
    CUgraphExec exec = end_capture();
    for (int i = 0; i < 2; i++)
        CU(cuGraphLaunch, (exec, streams[0]));
    OK(GAVE(102, 104), "a static counter that a graph resets counts on between its launches");
    CU(cuGraphExecDestroy, (exec));
    CU(cuGraphDestroy, (graph));
}

static void updating(void)
{
    valkern_config config = {sizeof config, (int[]){9}, {1}, {1}};
    CUdeviceptr last = out + 2 * sizeof(int);
    CUgraph outer;
    CUgraphNode child;
    CUgraphExec nested;
    size_t pending;
    start("k", LIST("capture=generic"));
    valkern_kernel *plain = create((valkern_spec){.name = "u<{n}>",
                                                  .text = unmodified,
                                                  .sizes = LIST("n"),
                                                  .fallback = "whichever",
                                                  .fallback_takes_sizes = 1});
    set(2, streams[0]);
    MUST(valkern_kernel_set_global(plain, "table", (int[]){0, 0, 0, 3}, 16, streams[0]));
    CU(cuStreamBeginCapture, (streams[0], CU_STREAM_CAPTURE_MODE_GLOBAL));
    launch(0, 4, streams[0], LONG);
    launch(1, 13000, streams[0], 0);
    MUST(VALKERN_LAUNCH_WITH(plain, &config, streams[0], last));
    CUgraphExec exec = end_capture();
    CU(cuGraphCreate, (&outer, 0));
    CU(cuGraphAddChildGraphNode, (&child, outer, NULL, 0, graph));
    CU(cuGraphInstantiateWithFlags, (&nested, outer, 0));
    MUST(valkern_wait(cache, -1));
    CU(cuGraphLaunch, (exec, streams[0]));
    MUST(valkern_graph_update(cache, graph, exec, &pending));
    OK(GAVE(2040, 132000, 3090) && !pending, "a running graph keeps its generic builds");
    CU(cuGraphLaunch, (exec, streams[0]));
    OK(GAVE(2041, 132001, 3091), "and its next run has the variants, with the variables");
    MUST(valkern_graph_update(cache, outer, nested, &pending));
    CU(cuGraphLaunch, (nested, streams[0]));
    OK(GAVE(2041, 132001, 3091) && !pending && !warnings, "so has a child graph");
    CU(cuGraphExecDestroy, (nested));
    CU(cuGraphExecDestroy, (exec));
    CU(cuGraphDestroy, (outer));
    CU(cuGraphDestroy, (graph));
}

static void through_a_call(void)
{
    valkern_call *call;
    CUdeviceptr table;
    start("k", NULL);
    MUST(valkern_resolve(kernel, NULL, NULL, (void *[]){&(int){1}, &out, &(long long){0}}, &call));
    CU(cuModuleGetGlobal, (&table, NULL, call->module, "table"));
    CU(cuMemcpyHtoD, (table, (int[]){0, 0, 0, 9}, 16));
    CU(cuCtxSynchronize, ());
    valkern_call_free(call);
    launch(0, 1, streams[0], 0);
    MUST(valkern_wait(cache, -1));
    launch(1, 1, streams[0], 0);
    OK(GAVE(9011, 9011) && !warnings, "what is written through one call lasts, on a cold cache");
}

static void releasing(void)
{
    start("k", LIST("policy=wait"));
    launch(0, 1, streams[0], LONG);
    launch(1, 1, streams[0], 0);
    MUST(valkern_kernel_release(kernel));
    OK(GAVE(11, 11), "a release lets queued launches finish");
}

static void short_lived_contexts(void)
{
    enum { AT_ONCE = 20 };
    CUcontext home, made[AT_ONCE + 1];
    CUdeviceptr home_out = out;
    bool right = true;
    int sites = 0;
    start("k", LIST("policy=wait"));
    CU(cuCtxGetCurrent, (&home));
    set(1, NULL);
    for (int i = 0; i <= AT_ONCE; i++) {
        for (int j = 0; i == AT_ONCE && j < AT_ONCE - 1; j++)
            CU(cuCtxDestroy, (made[j]));
#if CUDA_VERSION >= 13000
        CU(cuCtxCreate, (&made[i], NULL, 0, 0));
#else
        CU(cuCtxCreate, (&made[i], 0, 0));
#endif
        out = gpu_memory(NULL, SLOTS * sizeof(int));
        set(i, NULL);
        launch(0, 1, NULL, 0);
        right = right && GAVE(1000 * i + 11);
    }
    for (const struct vk_site *site = kernel->sites; site; site = site->next)
        sites += site->context != NULL;
    OK(right && sites <= 18, "of many contexts, those that were destroyed are forgotten");
    unsigned long long loads = counters().loads;
    CU(cuCtxSetCurrent, (made[AT_ONCE - 1]));
    out = gpu_memory(NULL, SLOTS * sizeof(int));
    launch(0, 1, NULL, 0);
    OK(GAVE(1000 * (AT_ONCE - 1) + 11) && counters().loads == loads, "and one that lives is not");
    CU(cuCtxDestroy, (made[AT_ONCE - 1]));
    CU(cuCtxDestroy, (made[AT_ONCE]));
    CU(cuCtxSetCurrent, (home));
    out = home_out;
}

int main(void)
{
    tap_begin();
    tap_need_gpu();
    out = gpu_memory(NULL, SLOTS * sizeof(int));
    CU(cuStreamCreate, (&streams[0], CU_STREAM_DEFAULT));
    CU(cuStreamCreate, (&streams[1], CU_STREAM_NON_BLOCKING));
    in_order();
    in_graphs("policy=background", CU_STREAM_CAPTURE_MODE_GLOBAL, false);
    in_graphs("policy=wait", CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, false);
    in_graphs("capture=generic", CU_STREAM_CAPTURE_MODE_RELAXED, true);
    written_by_the_kernel();
    through_a_call();
    releasing();
    short_lived_contexts();
    updating();
    valkern_close(cache);
    return tap_end();
}
