/* Opening, launching and closing 10,000 times leaves nothing behind. */
#include <dirent.h>
#include <errno.h>

#include <stdio.h>
#include <sys/wait.h>

#include "base/os.h"
#include "faults/rig.h"
#include "heap.h"
#include "standin/standin.h"

static int count_entries(const char *path)
{
    int count = 0;
    DIR *folder = opendir(path);
    while (folder && readdir(folder))
        count++;
    MUST(!folder || closedir(folder));
    return count;
}

/* Now and then a worker starts, and the handle is closed with or without waiting for it. */
static int cycle(int round)
{
    valkern_cache *cache;
    valkern_kernel *kernel;
    int status = rig_open(LIST(round % 2 ? "packs=all.valpack" : "packs=", "log=none",
                               round % 100 ? "record=" : "record=records"),
                          &cache, &kernel);
    if (!status)
        status = rig_launch(kernel, 1, true);
    if (!status && round % 250 == 0)
        status = rig_launch(kernel, 2 + round / 250, false);
    if (!status && round % 500 == 0)
        status = valkern_wait(cache, -1);
    valkern_close(cache);
    return status;
}

int main(void)
{
    enum { WARM_UP = 1000, ROUNDS = 10000 };
    int failed = 0;
    rig_begin();
    rig_need_compiler();
    rig_choose_driver();
    MUST(RIG_RUN("warm", RIG_PROBE, "probe", "n=1", "--arch", "sm_90", "-o", "all.valpack"));
    for (int round = 0; round < WARM_UP; round++)
        MUST(cycle(round));
    MUST(!rig_settle());
    int files = count_entries("/proc/self/fd"), threads = count_entries("/proc/self/task");
    long heap = heap_bytes();
    for (int round = WARM_UP; round < WARM_UP + ROUNDS; round++)
        failed += cycle(round) != 0;
    long growth = heap_bytes() - heap;
    IS(failed, 0, "%d handles are opened, used and closed", ROUNDS);
    /* The smallest block is 32 bytes. */
    OK(growth < 8L * ROUNDS, "the heap does not grow with them");
    IS(count_entries("/proc/self/fd"), files, "no descriptor is left");
    /* A thread is listed for a moment after it has been joined. */
    for (int i = 0; i < 1000 && count_entries("/proc/self/task") > threads; i++)
        vk_sleep(10 * VK_MILLISECOND);
    IS(count_entries("/proc/self/task"), threads, "no thread");
    OK(waitpid(-1, NULL, WNOHANG) == -1 && errno == ECHILD, "no child");
    const __typeof__(standin) *counts = rig_standin("standin");
    if (counts)
        IS(counts->unloads, counts->loads, "no module");
    else
        tap_skip("no module", "the real driver does not count them, but keeps them on the heap");
    return rig_end();
}
