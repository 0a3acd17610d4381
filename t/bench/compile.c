/* warm against a bare NVRTC loop. */
#include <math.h>
#include <stdio.h>

#include "base/os.h"
#include "common.h"

static double warm(int count, const char *cache)
{
    char sizes[32];
    snprintf(sizes, sizeof sizes, "radius=1..%d", count);
    return run_valkern(
        LIST("warm", SMOOTH, "smooth", sizes, "--arch", "sm_90", "-j1", "--cache", cache), NULL);
}

static double bare_loop(int count)
{
    struct vk_buf cubin = {0};
    int64_t start = vk_now();
    for (int radius = 1; radius <= count; radius++) {
        char option[32];
        snprintf(option, sizeof option, "-DRADIUS=%d", radius);
        compile_bare(option, vk_arch_make(90), &cubin);
    }
    vk_buf_free(&cubin);
    return since(start) / 1e6;
}

int main(void)
{
    enum { COUNT = 64 };
    double ours = INFINITY, bare = INFINITY;
    tap_begin();
    for (const char *const *cache = LIST("first", "second", "third"); *cache; cache++) {
        ours = fmin(ours, warm(COUNT, *cache));
        bare = fmin(bare, bare_loop(COUNT));
    }
    report(ours / bare, "times", 1.2,
           "warm -j1 of %d variants, %.2f s, against a bare NVRTC loop, %.2f s", COUNT, ours, bare);
    return 0;
}
