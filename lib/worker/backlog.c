/* Each request is a file, named after its toolchain and its build. */
#include "worker/backlog.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "base/limits.h"
#include "base/os.h"
#include "store/folder.h"
#include "worker/claims.h"

#define PREFIX "later-"

/* A request that is older was left by a worker that was killed, and is no longer of interest. */
enum { MOST_REQUESTS = 256, MOST_SECONDS = 24 * 3600, NAME_SIZE = 64, NICENESS = 5 };

struct census {
    uint64_t count, bytes;
    char oldest[NAME_SIZE]; /* of those for the toolchain, or empty */
};

static int is_request(const struct dirent *file)
{
    return !strncmp(file->d_name, PREFIX, strlen(PREFIX)) && strlen(file->d_name) < NAME_SIZE;
}

static struct census take_census(int folder, unsigned toolchain)
{
    struct census census = {0};
    struct dirent **files = NULL;
    struct stat info;
    char own[NAME_SIZE];
    size_t length = (size_t)snprintf(own, sizeof own, PREFIX "%08x-", toolchain);
    time_t oldest = 0;
    for (int left = scandirat(folder, ".", &files, is_request, NULL); left > 0;
         free(files[--left])) {
        const char *name = files[left - 1]->d_name;
        if (fstatat(folder, name, &info, AT_SYMLINK_NOFOLLOW) != 0 ||
            (info.st_mtime < time(NULL) - MOST_SECONDS && unlinkat(folder, name, 0) == 0))
            continue;
        census.count++;
        census.bytes += (uint64_t)info.st_size;
        if (!strncmp(name, own, length) && S_ISREG(info.st_mode) &&
            (!*census.oldest || info.st_mtime < oldest)) {
            memcpy(census.oldest, name, strlen(name) + 1);
            oldest = info.st_mtime;
        }
    }
    free(files);
    return census;
}

void vk_backlog_add(int folder, unsigned toolchain, struct vk_hash build, struct vk_span frame,
                    uint64_t max_size)
{
    char name[NAME_SIZE], draft[NAME_SIZE], hex[2 * sizeof build + 1];
    struct census census = take_census(folder, toolchain);
    if (census.count >= MOST_REQUESTS || census.bytes + frame.size > max_size / 64)
        return;
    snprintf(name, sizeof name, PREFIX "%08x-%s", toolchain, vk_hex(hex, &build, sizeof build));
    snprintf(draft, sizeof draft, PREFIX "draft-%s", hex);
    int fd = vk_open(folder, draft, O_WRONLY | O_CREAT | O_EXCL, 0600);
    if (fd >= 0 && (vk_write_all(fd, frame) || renameat(folder, draft, folder, name) != 0))
        unlinkat(folder, draft, 0);
    vk_close(&fd);
}

/* Whoever removes the file has the request, so one that kills its worker is tried only once. */
static bool take_request(int folder, const char *name, struct vk_buf *frame, bool *stuck)
{
    int fd = vk_open(folder, name, O_RDONLY | O_NOFOLLOW, 0);
    bool taken = unlinkat(folder, name, 0) == 0;
    *stuck = !taken && errno != ENOENT;
    vk_buf_truncate(frame, 0);
    taken = taken && fd >= 0 && !vk_read_all(fd, VK_MAX_ENTRY_BYTES, frame);
    vk_close(&fd);
    return taken;
}

/* The last look comes after the claim is given up, for a request whose worker found it taken. */
void vk_backlog_drain(const char *cache, unsigned toolchain,
                      void (*serve)(void *context, struct vk_span frame), void *context)
{
    struct vk_buf frame = {0};
    bool stuck = false;
    int folder, claim;
    if (vk_folder_open(cache, false, &folder))
        return;
    setpriority(PRIO_PROCESS, 0, NICENESS);
    while (!stuck && take_census(folder, toolchain).oldest[0] &&
           (claim = vk_claim_backlog(folder, toolchain)) >= 0) {
        for (struct census census; !stuck && (census = take_census(folder, toolchain)).oldest[0];)
            if (take_request(folder, census.oldest, &frame, &stuck))
                serve(context, vk_buf_span(&frame));
        vk_close(&claim);
    }
    vk_buf_free(&frame);
    vk_close(&folder);
}
