/* Many processes on one cache: they share the compiles and the cores, and readers never suffer. */
#include <fcntl.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/os.h"
#include "faults/rig.h"

enum { SIZES = 5, READERS = 300 };

static struct {
    atomic_int arrived, compiles, generic_compiles, troubles, most_workers;
    atomic_bool done;
} * shared;
static int gate[2], cores[2], core_count;

static void wait_at_gate(void)
{
    char byte;
    close(gate[1]);
    shared->arrived++;
    MUST(read(gate[0], &byte, 1));
}

/* Returns how many failed. `meanwhile` runs once all are at the gate, and again once it is open. */
static int crowd(int (*body)(int), int count, void (*meanwhile)(int))
{
    pid_t children[READERS];
    int failed = 0;
    shared->arrived = 0;
    MUST(pipe2(gate, O_CLOEXEC));
    for (int i = 0; i < count; i++)
        children[i] = rig_fork(body, i);
    while (shared->arrived < count)
        vk_sleep(10 * VK_MILLISECOND);
    if (meanwhile)
        meanwhile(0);
    close(gate[0]);
    close(gate[1]);
    if (meanwhile)
        meanwhile(1);
    for (int i = 0; i < count; i++)
        failed += rig_wait(children[i]) != 0;
    return failed;
}

static int want_the_same(int rank)
{
    valkern_cache *cache;
    valkern_kernel *kernel;
    wait_at_gate();
    int status = rig_open(LIST("policy=wait"), &cache, &kernel);
    for (int i = 0; i < SIZES && !status; i++)
        status = rig_launch(kernel, 1 + (rank + i) % SIZES, true);
    valkern_counters counters = rig_counters(cache);
    shared->compiles += (int)counters.compiles;
    shared->generic_compiles += (int)counters.generic_compiles;
    valkern_close(cache);
    return status;
}

static int read_along(int rank)
{
    valkern_cache *cache;
    valkern_kernel *kernel;
    int status = rig_open(LIST("policy=wait", "nvrtc=none"), &cache, &kernel);
    wait_at_gate();
    for (int size = 1; size <= SIZES && !status; size++, vk_sleep(100 * VK_MILLISECOND))
        status = rig_launch(kernel, size, true);
    shared->troubles += (int)rig_counters(cache).troubles;
    valkern_close(cache);
    return status;
}

static void write_along(int round)
{
    int status = 0;
    for (int i = 0; i < (round ? 100 : 1) && !status; i++)
        status = rig_commit("cache", 100 * round + i, 60 * VK_SECOND);
    IS(status, 0, "a writer commits while 300 readers %s", round ? "read" : "have the cache open");
}

static int keep_writing(int unused)
{
    int status = 0;
    for (int i = 0; i < 1500 && !status; i++)
        status = rig_commit("busy", 20 + i % 40, 60 * VK_SECOND);
    shared->done = true;
    return status;
}

/* The writer reuses pages at once, since it knows of no reader. */
static void race_a_writer(void)
{
    struct vk_cache_file file;
    int reads = 0, bad = 0;
    for (int i = 0; i < 60; i++)
        MUST(rig_commit("busy", i, VK_SECOND));
    MUST(vk_cache_file_open(&file, "busy", false));
    pid_t writer = rig_fork(keep_writing, 0);
    for (; !shared->done; reads++)
        if (rig_find(&file.db, reads % 60) && bad++ < 3)
            printf("# %s\n", valkern_error());
    vk_cache_file_close(&file);
    printf("# %d reads\n", reads);
    IS(rig_wait(writer), 0, "a writer replaces entries under a reader");
    IS(bad, 0, "which finds its entry every time");
}

static int reads_to_go = -1, overtaking;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker sets these names */
int __real_vk_read_at(int fd, void *data, size_t size, uint64_t offset);

/* A reader that is descheduled between two pages, while several commits pass it. */
int __wrap_vk_read_at(int fd, void *data, size_t size, uint64_t offset)
{
    if (reads_to_go >= 0 && reads_to_go-- == 0)
        for (int i = 0; i < 3 + overtaking % 4; i++)
            MUST(rig_commit("growing", 1000 + 8 * overtaking + i, VK_SECOND));
    return __real_vk_read_at(fd, data, size, offset);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void overtake_a_reader(void)
{
    int bad = 0;
    for (overtaking = 0; overtaking < 300; overtaking++) {
        struct vk_cache_file file;
        unlink("growing/" VK_CACHE_FILE);
        for (int i = 0; i < 2 + overtaking % 7; i++)
            MUST(rig_commit("growing", overtaking + i, VK_SECOND));
        MUST(vk_cache_file_open(&file, "growing", false));
        reads_to_go = 2 + overtaking % 3;
        bad += rig_find(&file.db, overtaking) != VALKERN_OK;
        reads_to_go = -1;
        vk_cache_file_close(&file);
    }
    IS(bad, 0, "a reader whose pages are reused in the middle of a search finds its entry");
}

enum { WALKED = 150 };

static int count_visit(void *visits, struct vk_entry *entry)
{
    if (entry->constants.bits[0] < WALKED)
        ((int *)visits)[entry->constants.bits[0]]++;
    return VALKERN_OK;
}

static void overtake_a_walk(void)
{
    int damaged = 0, wrong = 0;
    for (overtaking = 0; overtaking < 100; overtaking++) {
        struct vk_cache_file file;
        int visits[WALKED] = {0};
        rig_fill("growing", WALKED);
        MUST(vk_cache_file_open(&file, "growing", false) || vk_db_refresh(&file.db));
        reads_to_go = 3 * overtaking;
        damaged += vk_db_each(&file.db, &(struct vk_key){.kind = VK_VARIANT_ENTRY}, VK_KEY_KIND,
                              count_visit, visits) != VALKERN_OK;
        reads_to_go = -1;
        for (int i = 0; i < WALKED; i++)
            wrong += visits[i] != 1;
        vk_cache_file_close(&file);
    }
    IS(damaged, 0, "a walk whose pages are reused meets no damage");
    IS(wrong, 0, "and visits each entry once");
}

static void open_twice(void)
{
    valkern_cache *direct, *linked;
    valkern_kernel *first, *second;
    unsetenv("VALKERN_CACHE");
    MUST(symlink("cache", "link"));
    MUST(rig_open(LIST("cache=cache", "policy=wait"), &direct, &first));
    MUST(rig_open(LIST("cache=link", "policy=wait"), &linked, &second));
    OK(!rig_launch(first, 11, true) && !rig_launch(second, 11, true) &&
           !rig_launch(second, 12, true) && !rig_launch(first, 12, true),
       "two handles on one cache, one through a link, are served");
    OK(rig_counters(direct).compiles == 1 && rig_counters(linked).compiles == 1,
       "each from the other's compile");
    valkern_close(direct);
    OK(!rig_launch(second, 13, true) && !rig_counters(linked).troubles,
       "closing one leaves the other whole");
    valkern_close(linked);
    IS(RIG_RUN("verify", "--cache", "cache"), 0, "the cache verifies");
}

static int miss_on_one_core(int rank)
{
    valkern_cache *cache;
    valkern_kernel *kernel;
    cpu_set_t core;
    char name[32];
    pid_t ids[4];
    CPU_ZERO(&core);
    CPU_SET(cores[rank % core_count], &core);
    MUST(sched_setaffinity(0, sizeof core, &core));
    snprintf(name, sizeof name, "worker-%d", rank);
    rig_name_workers(name);
    wait_at_gate();
    int status = rig_open(NULL, &cache, &kernel);
    for (int i = 0; i < 3 && !status; i++)
        status = rig_launch(kernel, 100 + 3 * rank + i, false);
    if (!status)
        status = valkern_wait(cache, -1);
    if (rig_workers(name, ids, VK_COUNT(ids)) > 1)
        shared->most_workers = 2;
    valkern_close(cache);
    return status;
}

static void pin_ranks(void)
{
    cpu_set_t allowed;
    int running = 0, most = 0;
    MUST(sched_getaffinity(0, sizeof allowed, &allowed));
    for (int core = 0; core < CPU_SETSIZE && core_count < 2; core++)
        if (CPU_ISSET(core, &allowed))
            cores[core_count++] = core;
    rig_use_proxy();
    IS(crowd(miss_on_one_core, 8, NULL), 0, "eight ranks, pinned to %d cores, all miss",
       core_count);
    FILE *log = fopen("nvrtc.log", "r");
    for (int mark; log && (mark = getc(log)) != EOF; most = running > most ? running : most)
        running += mark == '+' ? 1 : -1;
    MUST(!log || fclose(log));
    OK(shared->most_workers < 2, "no rank has two workers");
    OK(most >= 1 && most <= core_count, "compiles do not outnumber the cores");
}

int main(void)
{
    rig_begin();
    rig_need_compiler();
    bool on_gpu = rig_choose_driver();
    shared = rig_shared(sizeof *shared);
    IS(crowd(want_the_same, 64, NULL), 0, "64 processes start on an absent cache, and are served");
    IS(shared->compiles, SIZES, "each variant is compiled once");
    IS(shared->generic_compiles, 1, "and so is the generic build");
    IS(RIG_RUN("verify"), 0, "the cache verifies");

    if (on_gpu) {
        tap_skip("300 readers", "their contexts would not fit on one GPU");
    } else {
        IS(crowd(read_along, READERS, write_along), 0, "300 readers get their variants");
        IS(shared->troubles, 0, "without a warning");
    }
    race_a_writer();
    overtake_a_reader();
    overtake_a_walk();
    pin_ranks();
    open_twice();
    return rig_end();
}
