/* Who compiles first. No compile ends while nvrtc.hang exists, so one that begins meanwhile has not
 * waited for the others. */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/os.h"
#include "faults/rig.h"

enum { RUNS = 25, SIZES_A_RUN = 2 };

static cpu_set_t all_cores;
static int begun;

static void use_cores(int count)
{
    cpu_set_t cores;
    CPU_ZERO(&cores);
    for (int core = 0; core < CPU_SETSIZE && CPU_COUNT(&cores) < count; core++)
        if (CPU_ISSET(core, &all_cores))
            CPU_SET(core, &cores);
    MUST(sched_setaffinity(0, sizeof cores, &cores));
}

static void hang(void)
{
    begun = rig_count("nvrtc.log", "+");
    tap_write("nvrtc.hang", "");
}

/* Whether this many have begun since hang(), and no more a while later. */
static bool have_begun(int count)
{
    rig_await_compiles(begun + count);
    vk_sleep(200 * VK_MILLISECOND);
    return rig_count("nvrtc.log", "+") == begun + count;
}

struct program {
    valkern_cache *cache;
    valkern_kernel *kernel;
    pthread_t thread;
    const int *sizes; /* to wait for, or NULL for all that is pending */
    size_t count;
    bool pinned;
    int status;
};

static struct program start(const char *setting)
{
    struct program program = {0};
    MUST(rig_open(LIST(setting), &program.cache, &program.kernel));
    return program;
}

static void *wait_for_sizes(void *argument)
{
    struct program *program = argument;
    if (program->pinned)
        use_cores(1);
    program->status = program->sizes
                          ? valkern_preload(program->kernel, program->sizes, program->count)
                          : valkern_wait(program->cache, -1);
    return NULL;
}

static void begin_wait(struct program *program, const int *sizes, size_t count)
{
    program->sizes = sizes;
    program->count = count;
    MUST(pthread_create(&program->thread, NULL, wait_for_sizes, program));
}

/* Lets all compiles end, and returns how many the program has had. */
static int finish(struct program *program)
{
    unlink("nvrtc.hang");
    MUST(program->thread && (pthread_join(program->thread, NULL) || program->status));
    MUST(valkern_wait(program->cache, -1));
    int compiles = (int)rig_counters(program->cache).compiles;
    valkern_close(program->cache);
    return compiles;
}

static void pass_own_work(void)
{
    struct program program = start(NULL);
    hang();
    for (int size = 1; size <= 3; size++)
        MUST(rig_launch(program.kernel, size, false));
    OK(have_begun(1), "on one core, background compiles run one at a time");
    begin_wait(&program, (int[]){3}, 1);
    OK(have_begun(2), "one of them begins as soon as it is waited for");
    IS(finish(&program), 3, "and all are done in the end");
}

/* Handles have workers of their own, which meet as those of two programs do. */
static void pass_others_work(const char *what, const char *setting, int queued, int awaited)
{
    struct program other = start(NULL), program = start(setting);
    hang();
    MUST(rig_launch(other.kernel, queued + 100, false) || !have_begun(1) ||
         rig_launch(program.kernel, queued, false));
    OK(have_begun(1), "a background compile waits for another program's");
    begin_wait(&program, &awaited, 1);
    OK(have_begun(2), "%s", what);
    IS(finish(&program) + finish(&other), 2 + (queued != awaited), "and none is lost");
}

static void take_over_a_build(void)
{
    struct program busy = start(NULL), other = start(NULL), program = start(NULL);
    hang();
    MUST(rig_launch(busy.kernel, 40, false) || !have_begun(1) ||
         rig_launch(other.kernel, 41, false) || !have_begun(1));
    begin_wait(&program, (int[]){41}, 1);
    OK(have_begun(2), "a build that waits in another program's background does not hold one up");
    IS(finish(&program) + finish(&other) + finish(&busy), 2, "and is compiled once");
}

static void wait_for_all(void)
{
    struct program other = start("jobs=4"), program = start(NULL);
    hang();
    for (int size = 50; size < 58; size++)
        MUST(rig_launch(other.kernel, size, false));
    MUST(!have_begun(1) || rig_launch(program.kernel, 58, false));
    begin_wait(&program, NULL, 0);
    OK(have_begun(1), "valkern_wait() shares no core");
    finish(&program);
    OK(rig_counters(other.cache).compiles < 8, "but goes before another program's queue");
    finish(&other);
}

static void use_every_core(void)
{
    if (CPU_COUNT(&all_cores) < 2) {
        tap_skip("waiting on several cores", "there is one");
        return;
    }
    use_cores(2);
    struct program program = start(NULL);
    program.pinned = true;
    hang();
    begin_wait(&program, (int[]){61, 62, 63, 64}, 4);
    OK(have_begun(2),
       "a caller's compiles take each core of the process, even from a pinned thread");
    finish(&program);
    use_cores(1);
}

static int run_briefly(int run)
{
    struct program program = start("jobs=2");
    for (int i = 0; i < SIZES_A_RUN; i++)
        MUST(rig_launch(program.kernel, 200 + SIZES_A_RUN * run + i, false));
    valkern_close(program.cache);
    return 0;
}

static void leave_a_backlog(void)
{
    pid_t ids[RUNS * SIZES_A_RUN];
    int failed = 0, missing = 0;
    MUST(!rig_settle());
    hang();
    for (int run = 0; run < RUNS; run++)
        failed += rig_wait(rig_fork(run_briefly, run)) != 0;
    for (int i = 0; i < 3000 && rig_workers("worker", ids, VK_COUNT(ids)) > 2; i++)
        vk_sleep(10 * VK_MILLISECOND);
    IS(failed, 0, "%d short runs on one core end during a compile", RUNS);
    IS(rig_workers("worker", ids, VK_COUNT(ids)), 2, "they leave its worker and one for the rest");
    struct program program = start(NULL);
    begin_wait(&program, (int[]){300}, 1);
    OK(have_begun(2), "the next program waits for neither");
    finish(&program);
    MUST(!rig_settle());
    program = start("policy=cached");
    for (int i = 0; i < RUNS * SIZES_A_RUN; i++)
        missing += rig_launch(program.kernel, 200 + i, true) != 0;
    finish(&program);
    IS(missing, 0, "and all that they asked for reaches the cache");
}

/* With more and more to spare, the lack strikes at each step in turn. */
static void lack_descriptors(void)
{
    static const char text[] = "#include <valkern/kernel.cuh>\n"
                               "VAL_KERNEL(k, VAL(n)) { VAL_BLOCK(32); VAL_GRID(1); }\n";
    struct rlimit was;
    int failed = 0, broken = 0, unsaved = 0, lowest = dup(0);
    MUST(close(lowest) || getrlimit(RLIMIT_NOFILE, &was));
    for (int spare = 0; spare < 4; spare++) {
        valkern_cache *cache;
        valkern_kernel *kernel;
        char option[32];
        snprintf(option, sizeof option, "-DSPARE=%d", spare);
        MUST(valkern_open(&cache, LIST("log=none")) ||
             setrlimit(RLIMIT_NOFILE, &(struct rlimit){lowest + spare, was.rlim_max}));
        failed += valkern_kernel_from_string(cache, text, "k", LIST(option), NULL, &kernel) != 0;
        MUST(setrlimit(RLIMIT_NOFILE, &was));
        broken += valkern_kernel_from_string(cache, text, "k", LIST(option), NULL, &kernel) != 0;
        valkern_close(cache);
        MUST(valkern_open(&cache, LIST("nvrtc=none")));
        unsaved += valkern_kernel_from_string(cache, text, "k", LIST(option), NULL, &kernel) != 0;
        valkern_close(cache);
    }
    OK(failed && !broken, "a moment with no free descriptor fails one call, and not the next");
    IS(unsaved, 0, "whose build is saved");
}

int main(void)
{
    rig_begin();
    rig_need_compiler();
    rig_load_standin();
    rig_use_proxy();
    MUST(sched_getaffinity(0, sizeof all_cores, &all_cores));
    use_cores(1);
    pass_own_work();
    pass_others_work("unless it is then waited for", NULL, 10, 10);
    pass_others_work("one that is waited for from the start does not", NULL, 20, 21);
    pass_others_work("even if that must take the only worker", "jobs=1", 30, 31);
    take_over_a_build();
    wait_for_all();
    use_every_core();
    leave_a_backlog();
    unsetenv("VALKERN_NVRTC");
    lack_descriptors();
    return rig_end();
}
