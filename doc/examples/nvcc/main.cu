// Runs filter.cu's kernel through its own switch and through valkern, which serves any radius.
// Usage: filter [FILTER.CU]   With no file, the kernel comes from VALKERN_PACKS.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <valkern.h>
#include <vector>

void filter(int radius, const float *in, float *out, int count);

static valkern_kernel *kernel;

static void check(int status)
{
    if (status != VALKERN_OK) {
        std::fprintf(stderr, "%s\n", valkern_error());
        std::exit(1);
    }
}

static void create(valkern_cache *cache, const char *path)
{
    const char *options[] = {"--compiler=nvcc", nullptr}, *sizes[] = {"radius", nullptr};
    valkern_spec spec = VALKERN_SPEC_INIT;
    spec.name = "box_filter<float,{radius}>";
    spec.path = path;
    spec.options = options;
    spec.sizes = sizes;
    check(valkern_kernel_create(cache, &spec, &kernel));
}

static void filter_any(int radius, const float *in, float *out, int count)
{
    valkern_config config = VALKERN_CONFIG_INIT;
    void *args[] = {&in, &out, &count};
    config.sizes = &radius;
    config.grid[0] = (count + 255) / 256;
    config.block[0] = 256;
    check(valkern_launch_with(kernel, &config, nullptr, args));
}

// Leaves the result on the host, and returns the best of several times, in milliseconds.
static float measure(decltype(filter) *run, int radius, const float *in, float *out,
                     std::vector<float> &result)
{
    cudaEvent_t start, end;
    float best = 1e30F, taken = 0;
    cudaEventCreate(&start);
    cudaEventCreate(&end);
    cudaMemset(out, 0xff, result.size() * sizeof(float));
    for (int round = 0; round < 10; round++) {
        cudaEventRecord(start);
        for (int i = 0; i < 10; i++)
            run(radius, in, out, int(result.size()));
        cudaEventRecord(end);
        cudaEventSynchronize(end);
        cudaEventElapsedTime(&taken, start, end);
        best = std::min(best, taken / 10);
    }
    if (cudaMemcpy(result.data(), out, result.size() * sizeof(float), cudaMemcpyDeviceToHost) !=
        cudaSuccess)
        std::exit(1);
    cudaEventDestroy(start);
    cudaEventDestroy(end);
    return best;
}

int main(int argc, char **argv)
{
    std::vector<float> input(1 << 26), original(input.size()), adopted(input.size());
    valkern_cache *cache;
    float *in, *out;
    for (size_t i = 0; i < input.size(); i++)
        input[i] = float(i * 2654435761U % 1000);
    if (cudaMalloc(&in, input.size() * sizeof(float)) ||
        cudaMalloc(&out, input.size() * sizeof(float)) ||
        cudaMemcpy(in, input.data(), input.size() * sizeof(float), cudaMemcpyHostToDevice))
        return 1;
    check(valkern_open(&cache, nullptr));
    create(cache, argc > 1 ? argv[1] : nullptr);
    for (int radius : {2, 8, 32}) {
        float before = measure(filter, radius, in, out, original),
              after = measure(filter_any, radius, in, out, adopted);
        std::printf("radius %2d: %s results, in %.3f times the original's %.3f ms\n", radius,
                    original == adopted ? "equal" : "other", after / before, before);
    }
    std::printf("radius  5: %.3f ms, with no case for it\n",
                measure(filter_any, 5, in, out, adopted));
    valkern_close(cache);
}
