/* Contexts, threads, graphs, holds and closing, on the real driver. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "gpu.h"

#define DIALECT SOURCE_DIR "/t/data/dialect.cu"

static valkern_cache *cache;
static valkern_kernel *probe;

static void open_probe(const char *policy)
{
    valkern_close(cache);
    MUST(valkern_open(&cache, LIST(policy)));
    MUST(valkern_kernel_from_file(cache, SOURCE_DIR "/t/data/probe.cu", "probe", NULL, &probe));
}

static bool serves(int n, CUstream stream)
{
    CUdeviceptr out = gpu_memory(NULL, 4);
    int answer = 0, status = VALKERN_LAUNCH(probe, stream, n, out);
    gpu_take(&answer, out, 4);
    CU(cuMemFree, (out));
    return !status && answer == 7;
}

static CUcontext new_context(void)
{
    CUcontext context;
#if CUDA_VERSION >= 13000
    CU(cuCtxCreate, (&context, NULL, 0, 0));
#else
    CU(cuCtxCreate, (&context, 0, 0));
#endif
    return context;
}

struct bare {
    CUstream stream;
    CUdeviceptr out;
    int status;
};

static void *launch_bare(void *argument)
{
    struct bare *bare = argument;
    int n = 3;
    CUcontext after = NULL;
    bare->status = VALKERN_LAUNCH(probe, bare->stream, n, bare->out);
    bare->status |= TRY(cuCtxGetCurrent, (&after)) || after;
    return NULL;
}

static bool serves_new_thread(CUstream stream)
{
    struct bare bare = {stream, gpu_memory(NULL, 4)};
    pthread_t thread;
    int answer;
    MUST(pthread_create(&thread, NULL, launch_bare, &bare) || pthread_join(thread, NULL));
    gpu_take(&answer, bare.out, 4);
    return !bare.status && answer == 7;
}

static void contexts(const char *policy)
{
    CUcontext primary;
    CUstream stream;
    int count;
    open_probe(policy);
    CU(cuCtxGetCurrent, (&primary));
    CUcontext other = new_context();
    bool right = true;
    for (int i = 0; i < 6; i++) {
        CU(cuCtxSetCurrent, (i % 2 ? other : primary));
        right = right && serves(3, NULL) && serves(3, CU_STREAM_PER_THREAD);
    }
    OK(right, "%s: two contexts in turn", policy);
    CU(cuStreamCreate, (&stream, 0));
    OK(serves_new_thread(stream), "%s: a thread with no context gets its stream's", policy);
    CU(cuCtxDestroy, (other));
    CU(cuDevicePrimaryCtxReset, (0));
    CU(cuDevicePrimaryCtxRetain, (&primary, 0));
    CU(cuCtxSetCurrent, (primary));
    OK(serves(3, NULL), "%s: after a reset of the primary context", policy);
    CU(cuDeviceGetCount, (&count));
    IS(serves_new_thread(NULL), count == 1, "%s: with no stream either, it gets the only GPU's",
       policy);
}

static atomic_bool stop;
static atomic_int disturbed;

static void *disturb(void *argument)
{
    struct bare *bare = argument;
    for (int n = 1000; !stop; n = 1000 + (n + 1) % 8, usleep(200))
        disturbed += VALKERN_LAUNCH(probe, bare->stream, n, bare->out) != 0;
    return NULL;
}

/* The second kernel's local array is above the stack limit, so the generic policy raises that too.
 */
static void capture(const char *policy, CUstreamCaptureMode mode, int n)
{
    static int zeros[4096];
    struct bare other = {.out = gpu_memory(NULL, 4)};
    CUdeviceptr out = gpu_memory(NULL, 256), in = gpu_memory(zeros, sizeof zeros), second = out + 4;
    valkern_kernel *deep;
    valkern_counters counters = VALKERN_COUNTERS_INIT;
    CUstream stream;
    CUgraph graph = NULL;
    CUgraphExec runnable;
    pthread_t thread;
    int got[33];
    open_probe(policy);
    MUST(valkern_kernel_from_file(cache, DIALECT, "deep", NULL, &deep));
    CU(cuStreamCreate, (&stream, CU_STREAM_NON_BLOCKING));
    CU(cuStreamCreate, (&other.stream, CU_STREAM_NON_BLOCKING));
    stop = false;
    CU(cuStreamBeginCapture, (stream, mode));
    MUST(pthread_create(&thread, NULL, disturb, &other));
    int status =
        VALKERN_LAUNCH(probe, stream, n, out) | VALKERN_LAUNCH(deep, stream, n, in, second);
    usleep(50000);
    status |= (int)TRY(cuStreamEndCapture, (stream, &graph));
    stop = true;
    pthread_join(thread, NULL);
    if (!OK(!status && !disturbed,
            "%s: misses during capture mode %d, beside another thread's, leave it valid", policy,
            mode))
        return;
    CU(cuGraphInstantiateWithFlags, (&runnable, graph, 0));
    bool right = true;
    for (int replay = 0; replay < 2; replay++) {
        CU(cuGraphLaunch, (runnable, stream));
        gpu_take(got, out, sizeof got);
        right = right && got[0] == 7 && got[32] == 62;
    }
    valkern_kernel_counters(deep, &counters);
    OK(right && counters.variant_launches == (policy[7] == 'b'),
       "and it replays, with the variant if one can be compiled");
    CU(cuGraphExecDestroy, (runnable));
    CU(cuGraphDestroy, (graph));
}

/* Whether a launch of size n runs beside one that spins until it has. That one gives up after some
 * seconds, so a deadlock shows as a flag that it never saw. */
static bool meets(valkern_kernel *meet, const CUstream *streams, int n)
{
    CUdeviceptr flags = gpu_memory((int[2]){0}, 8);
    int seen[2], one = 1, zero = 0;
    MUST(VALKERN_LAUNCH(meet, streams[0], one, flags, zero));
    MUST(VALKERN_LAUNCH(meet, streams[1], n, flags, one));
    gpu_take(seen, flags, sizeof seen);
    CU(cuMemFree, (flags));
    return seen[1] == 1;
}

/* Each step does one more thing for the first time, so a failure names what waited. */
static void hold(const char *option)
{
    valkern_kernel *meet;
    CUstream streams[2];
    open_probe("policy=background");
    MUST(valkern_kernel_from_file(cache, DIALECT, "meet", LIST(option), &meet));
    for (int i = 0; i < 2; i++)
        CU(cuStreamCreate, (&streams[i], CU_STREAM_NON_BLOCKING));
    MUST(valkern_preload(meet, (int[]){1, 2}, 2) || valkern_hold(cache, 1));
    OK(meets(meet, streams, 1), "%s: under hold, a variant runs beside itself on a new stream",
       option);
    OK(meets(meet, streams, 2), "so does a preloaded variant's first launch");
    OK(meets(meet, streams, 9), "and a new size, in the generic build's first launch");
    MUST(valkern_wait(cache, -1));
    OK(meets(meet, streams, 9), "and that size again, once its variant is ready");
}

static void closing(void)
{
    CUdeviceptr out = gpu_memory(NULL, 4);
    int n = 3, answer;
    open_probe("policy=wait");
    for (int i = 0; i < 500; i++)
        MUST(VALKERN_LAUNCH(probe, NULL, n, out));
    open_probe("policy=wait");
    gpu_take(&answer, out, 4);
    IS(answer, 7, "closing with kernels still queued lets them finish");
    CUcontext other = new_context();
    MUST(!serves(3, NULL));
    CU(cuCtxDestroy, (other));
    open_probe("policy=wait");
    OK(serves(3, NULL), "closing after a context is destroyed does no harm");
}

/* Registered before the driver's own handlers, so it runs after them. A crash here fails the test.
 */
static void close_at_exit(void)
{
    valkern_close(cache);
}

int main(void)
{
    tap_begin();
    atexit(close_at_exit);
    tap_need_gpu();
    hold("-UHEAP");
    IS(TRY(cuCtxSetLimit, (CU_LIMIT_MALLOC_HEAP_SIZE, 16 << 20)), CUDA_SUCCESS,
       "the heap's size can still be set");
    hold("-DHEAP");
    contexts("policy=generic");
    contexts("policy=wait");
    for (int mode = 0; mode < 3; mode++)
        capture("policy=generic", mode, 300 + 100 * mode);
    for (int mode = 0; mode < 3; mode++)
        capture("policy=background", mode, 700 + 100 * mode);
    closing();
    return tap_end();
}
