// The launches of t/442-binding-gpu.c, in C++.
#include <valkern.hpp>

extern "C" void launch_dialect(unsigned long long data)
{
    const valkern::typed_kernel<int, double, unsigned long long, int> scale =
        valkern::cache().from_file("kernels/scale.cu", "scale");
    scale(nullptr, 64, 2.5f, data, 64);
}

extern "C" void launch_unmodified(unsigned long long out)
{
    struct {
        char tag;
        double width;
        int count;
    } box = {1, 2, 100};
    const valkern::kernel own =
        valkern::cache().from_file("kernels/kinds.h", "own_shared<{p*q}>", {}, {"p", "q"});
    own(valkern::config().sizes({4, 3}).grid(1).block(32).shared_bytes(400), nullptr, out, box);
}

extern "C" {
void begin_capture(CUstream_st *stream);
void end_capture(CUstream_st *stream, CUgraph_st **graph, CUgraphExec_st **exec);
void run_graph(CUstream_st *stream, CUgraphExec_st *exec);
}

extern "C" void launch_graph(CUstream_st *stream, unsigned long long in, unsigned long long out)
{
    const valkern::cache cache({"capture=generic"});
    valkern::kernel weigh = cache.create_many("kernels/weighted.cu", {"weigh", "clear"})[0];
    CUgraph_st *graph;
    CUgraphExec_st *exec;
    weigh.set_global("weights", std::vector<int>{1, 2, 3, 4}, stream);
    begin_capture(stream);
    weigh(stream, 6, in, out);
    end_capture(stream, &graph, &exec);
    run_graph(stream, exec);
    if (cache.wait() && !cache.graph_update(graph, exec) && weigh.counters().loads == 2)
        run_graph(stream, exec);
    weigh.release();
}
