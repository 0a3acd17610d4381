/* A commit to a damaged cache. liblmdb trusts every page, so the writer must check all that it will
 * follow, and rewrite the file if anything is wrong. DAMAGE_STEP=1 tries every byte. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/os.h"
#include "faults/rig.h"

enum { ENTRIES = 16, PAGE = 4096 };

static struct vk_buf sound;
static char path[] = "cache/" VK_CACHE_FILE;
static int *progress;

static void put_file(size_t size, size_t at, int mask)
{
    int fd = open(path, O_WRONLY | O_CREAT, 0600);
    sound.data[at] = (char)(sound.data[at] ^ mask);
    MUST(fd < 0 || vk_write_all(fd, (struct vk_span){sound.data, size}) ||
         ftruncate(fd, (off_t)size) || close(fd));
    sound.data[at] = (char)(sound.data[at] ^ mask);
}

/* Several commits, since pages that one frees are reused by the next but one. Old entries may be
 * gone, but those that are found must be right. */
static int commit_and_read(int number)
{
    struct vk_cache_file file;
    int status = vk_cache_file_open(&file, "cache", false);
    const int numbers[] = {ENTRIES + number % 50, number % ENTRIES, 100 + number % 7};
    for (size_t i = 0; i < VK_COUNT(numbers) && !status; i++)
        if (!(status = rig_commit("cache", numbers[i], VK_SECOND)))
            status = rig_find(&file.db, numbers[i]);
    for (int i = 0; i < ENTRIES && !status; i++)
        status = rig_find(&file.db, i) > 0;
    vk_cache_file_close(&file);
    return status;
}

static size_t step(void)
{
    const char *text = getenv("DAMAGE_STEP");
    return text ? strtoul(text, NULL, 10) : 211;
}

/* The headers' fields, each page's head and its last node are where structure lies. */
static bool is_tried(size_t at)
{
    size_t within = at % PAGE;
    return at % step() == 0 || within < (at / PAGE < 2 ? 152 : 20) ||
           (within >= PAGE - 64 && within % 4 == 0);
}

static int change_bytes(int first)
{
    int status = 0;
    for (size_t at = first; at < sound.size && !status; at++) {
        uint64_t seed = at;
        if (!is_tried(at))
            continue;
        progress[0] = (int)at;
        progress[1]++;
        put_file(sound.size, at, 1 << tap_random(&seed) % 8);
        status = commit_and_read((int)at);
    }
    return status;
}

static int cut_short(int first)
{
    int status = 0;
    for (size_t size = first; size < sound.size && !status; size++) {
        if (size % (PAGE / 2) > 1 && size % PAGE != PAGE - 1 && size % PAGE != 100)
            continue;
        progress[0] = (int)size;
        progress[1]++;
        put_file(size, 0, 0);
        status = commit_and_read((int)size);
    }
    return status;
}

static int count_failures(int (*sweep)(int))
{
    int failures = 0;
    progress[1] = 0;
    for (int first = 0, status; (status = rig_wait(rig_fork(sweep, first))) && ++failures < 20;
         first = progress[0] + 1)
        printf("# status %d at page %d, byte %d\n", status, progress[0] / PAGE, progress[0] % PAGE);
    printf("# %d damaged files\n", progress[1]);
    return failures;
}

static void heal_through_a_worker(const char *what, off_t size, off_t at)
{
    valkern_cache *cache;
    valkern_kernel *kernel;
    put_file(size, at, at ? 0xff : 0);
    OK(!rig_open(LIST("policy=wait", "log=none"), &cache, &kernel) &&
           !rig_launch(kernel, 3, true) && !RIG_RUN("verify"),
       "a worker heals a cache that %s", what);
    valkern_close(cache);
}

int main(void)
{
    /* Thousands of commits would otherwise wait for the disk. */
    if (access("/dev/shm", W_OK) == 0)
        setenv("TMPDIR", "/dev/shm", 1);
    rig_begin();
    rig_need_compiler();
    rig_choose_driver();
    progress = rig_shared(2 * sizeof *progress);
    for (int i = 0; i < ENTRIES; i++)
        MUST(rig_commit("cache", i, VK_SECOND));
    int fd = open(path, O_RDONLY);
    MUST(vk_read_all(fd, 1 << 24, &sound) || close(fd));
    IS(count_failures(change_bytes), 0, "commits to a cache with a changed byte succeed");
    IS(count_failures(cut_short), 0, "and to one that is cut short");
    heal_through_a_worker("is empty", 0, 0);
    heal_through_a_worker("has lost its second half", (off_t)sound.size / 2, 0);
    heal_through_a_worker("has a bad header", (off_t)sound.size, 17);
    vk_buf_free(&sound);
    return rig_end();
}
