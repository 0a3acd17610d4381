/* Launches from C++ or Fortran, whichever this is linked with, give the right numbers on a GPU. */
#include <unistd.h>

#include "gpu.h"

/* The first launches scale(64, 2.5, data, 64) of scale.cu; the second, own_shared<{p*q}> of kinds.h
 * with the sizes 4 and 3, and a box whose count is 100. An error ends the test. */
void launch_dialect(CUdeviceptr data);
void launch_unmodified(CUdeviceptr out);
/* Creates both kernels of weighted.cu, sets the weights to 1, 2, 3 and 4, and has weigh(6, in, out)
 * captured between the two calls below. Then it runs the graph, updates it, and runs it again. */
void launch_graph(CUstream stream, CUdeviceptr in, CUdeviceptr out);

static CUdeviceptr weighed;
static int right_sums;

void begin_capture(CUstream stream)
{
    CU(cuStreamBeginCapture, (stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
}

void end_capture(CUstream stream, CUgraph *graph, CUgraphExec *exec)
{
    CU(cuStreamEndCapture, (stream, graph));
    CU(cuGraphInstantiateWithFlags, (exec, *graph, 0));
}

void run_graph(CUstream stream, CUgraphExec exec)
{
    int sum;
    CU(cuGraphLaunch, (exec, stream));
    gpu_take(&sum, weighed, sizeof sum);
    right_sums += sum == 1 + 2 + 3 + 4 + 1 + 200;
}

int main(void)
{
    tap_begin();
    tap_need_gpu();
    MUST(symlink(SOURCE_DIR "/t/data/adopt", "kernels"));
    for (const char *const *policy = LIST("generic", "wait"); *policy; policy++) {
        float data[64] = {4};
        CUdeviceptr memory = gpu_memory(data, sizeof data);
        setenv("VALKERN_POLICY", *policy, 1);
        launch_dialect(memory);
        gpu_take(data, memory, sizeof data);
        OK(data[0] == 10 && data[63] == 10, "policy=%s: a dialect kernel", *policy);
    }
    int sum;
    CUdeviceptr out = gpu_memory(NULL, sizeof sum);
    launch_unmodified(out);
    gpu_take(&sum, out, sizeof sum);
    IS(sum, 4 * 3 + 100, "an unmodified kernel, with a struct and shared bytes");
    CUstream stream;
    int in[] = {1, 1, 1, 1, 1, 100};
    setenv("VALKERN_POLICY", "background", 1);
    CU(cuStreamCreate, (&stream, CU_STREAM_DEFAULT));
    weighed = gpu_memory(NULL, sizeof sum);
    launch_graph(stream, gpu_memory(in, sizeof in), weighed);
    IS(right_sums, 2, "a graph uses a variable before and after its update");
    return tap_end();
}
