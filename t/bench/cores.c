/* warm on 16 cores against one, beside what NVRTC alone gains from them. */
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/os.h"
#include "common.h"

enum { CORES = 16, TURNS = 3 };

static double warm(int jobs)
{
    static int runs;
    char flag[16], cache[32];
    snprintf(flag, sizeof flag, "-j%d", jobs);
    snprintf(cache, sizeof cache, "cache%d", ++runs);
    return run_valkern(LIST("warm", SMOOTH, "smooth", "radius=1..64", "--arch",
                            "sm_75,sm_80,sm_86,sm_89,sm_90", flag, "--cache", cache),
                       NULL);
}

/* Compiles a second, when each of so many processes makes the same few. */
static double bare_rate(int processes)
{
    enum { COMPILES = 10 };
    int64_t start = vk_now();
    for (int i = 0; i < processes; i++) {
        pid_t child = fork();
        MUST(child < 0);
        if (child)
            continue;
        struct vk_buf cubin = {0};
        for (int j = 0; j < COMPILES; j++)
            compile_bare("-DRADIUS=32", vk_arch_make(90), &cubin);
        _exit(0);
    }
    for (int i = 0, status; i < processes; i++)
        MUST(wait(&status) < 0 || status);
    return 1e6 * processes * COMPILES / since(start);
}

int main(void)
{
    double many[TURNS], gains[TURNS], one = 0;
    if (vk_cores() < CORES)
        return printf("warm -j16 is not timed: there are %d cores\n", vk_cores()) < 0;
    tap_begin();
    for (int i = 0; i < TURNS; i++) {
        many[i] = warm(CORES);
        gains[i] = bare_rate(CORES) / bare_rate(1);
        one = i == TURNS / 2 ? warm(1) : one;
    }
    double median = quantile(many, TURNS, 0.5);
    report(one / median, "times", -13, "warm -j16 of 320 variants, %.2f s, against -j1, %.2f s",
           median, one);
    report_aside(quantile(gains, TURNS, 0.5), "times", "16 processes of bare NVRTC, against one");
    return 0;
}
