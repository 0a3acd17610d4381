/* Bytes of the claims file stand for cores and builds, as doc/formats.md lists them. Each has a
 * pulse, a byte far above it, that its holder keeps locking and unlocking: /proc tells of neither a
 * frozen container nor a stopped process in another namespace. */
#include "worker/claims.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>

#include "base/os.h"

#define PULSE (INT64_C(1) << 61)
#define BACKLOGS (INT64_C(1) << 40)
#define BUILDS (INT64_C(1) << 60)
enum { SILENT_POLLS = 4000 / VK_CLAIM_POLL_MS };

/* Each core has a byte in each row. */
enum row {
    COMPILING,
    URGENT, /* an urgent compile runs here */
    NEXT,   /* someone who is waited for wants it next */
    ROWS
};

/* What a waiter has seen of one pulse. */
struct pulse {
    bool high;
    short silent;
};

static struct {
    pthread_mutex_t lock; /* guards these against the pulse's thread */
    int fd, count;
    off_t held[ROWS + 1];
    bool high;
} claims = {.lock = PTHREAD_MUTEX_INITIALIZER, .fd = -1};

static struct {
    struct pulse cores[ROWS * CPU_SETSIZE], build;
} seen;

static int open_file(int folder)
{
    return vk_open(folder, "claims", O_RDWR | O_CREAT | O_NOFOLLOW, 0600);
}

void vk_claims_open(int folder)
{
    int fd = open_file(folder);
    memset(&seen, 0, sizeof seen);
    pthread_mutex_lock(&claims.lock);
    claims.fd = fd;
    pthread_mutex_unlock(&claims.lock);
}

void vk_claims_close(void)
{
    pthread_mutex_lock(&claims.lock);
    vk_close(&claims.fd);
    claims.count = 0;
    pthread_mutex_unlock(&claims.lock);
}

static struct flock one_byte(short type, off_t offset)
{
    return (struct flock){.l_type = type, .l_start = offset, .l_len = 1};
}

void vk_claims_pulse(void)
{
    pthread_mutex_lock(&claims.lock);
    claims.high = !claims.high;
    for (int i = 0; i < claims.count; i++) {
        struct flock lock = one_byte(claims.high ? F_WRLCK : F_UNLCK, PULSE + claims.held[i]);
        fcntl(claims.fd, F_SETLK, &lock);
    }
    pthread_mutex_unlock(&claims.lock);
}

static bool is_stopped(pid_t pid)
{
    char path[32];
    struct vk_buf text = {0};
    snprintf(path, sizeof path, "/proc/%d/stat", (int)pid);
    int fd = vk_open(AT_FDCWD, path, O_RDONLY, 0);
    const char *end = fd >= 0 && !vk_read_all(fd, 4096, &text) ? strrchr(text.data, ')') : NULL;
    bool stopped = end && (!strncmp(end, ") T", 3) || !strncmp(end, ") t", 3));
    vk_close(&fd);
    vk_buf_free(&text);
    return stopped;
}

/* Whether another worker has the byte, and is running. */
static bool is_held(off_t offset)
{
    struct pulse *pulse = offset < BUILDS ? &seen.cores[offset] : &seen.build;
    struct flock lock = one_byte(F_WRLCK, offset), beat = one_byte(F_WRLCK, PULSE + offset);
    if (fcntl(claims.fd, F_GETLK, &lock) != 0 || lock.l_type == F_UNLCK ||
        fcntl(claims.fd, F_GETLK, &beat) != 0) {
        pulse->silent = 0;
        return false;
    }
    bool high = beat.l_type != F_UNLCK;
    if (high != pulse->high)
        *pulse = (struct pulse){high, 0};
    else if (pulse->silent <= SILENT_POLLS)
        pulse->silent++;
    return pulse->silent <= SILENT_POLLS && !is_stopped(lock.l_pid);
}

/* Takes the byte if it is free. Returns whether there is no reason to wait for it. */
static bool take(off_t offset)
{
    struct flock lock = one_byte(F_WRLCK, offset);
    for (int tries = 0; tries < 2; tries++) {
        if (fcntl(claims.fd, F_SETLK, &lock) == 0) {
            pthread_mutex_lock(&claims.lock);
            claims.held[claims.count++] = offset;
            pthread_mutex_unlock(&claims.lock);
            break;
        }
        if (is_held(offset))
            return false;
    }
    return true;
}

/* Gives up the bytes from `first` to `last`. */
static void drop(off_t first, off_t last)
{
    pthread_mutex_lock(&claims.lock);
    for (int i = claims.count - 1; i >= 0; i--) {
        off_t offset = claims.held[i];
        struct flock lock = one_byte(F_UNLCK, offset), beat = one_byte(F_UNLCK, PULSE + offset);
        if (offset < first || offset > last)
            continue;
        fcntl(claims.fd, F_SETLK, &beat);
        fcntl(claims.fd, F_SETLK, &lock);
        claims.held[i] = claims.held[--claims.count];
    }
    pthread_mutex_unlock(&claims.lock);
}

static off_t byte_of(enum row row, unsigned core)
{
    return (off_t)row * CPU_SETSIZE + core;
}

static bool take_core(unsigned core, enum vk_pace pace, bool share)
{
    if (!share && is_held(byte_of(COMPILING, core)))
        return false;
    if (pace == VK_URGENT) {
        bool taken = take(byte_of(URGENT, core));
        if (taken)
            take(byte_of(COMPILING, core));
        return taken;
    }
    return !is_held(byte_of(URGENT, core)) &&
           (pace == VK_AWAITED || !is_held(byte_of(NEXT, core))) && take(byte_of(COMPILING, core));
}

static bool take_any_core(enum vk_pace pace)
{
    cpu_set_t mine;
    bool in_line = claims.count > 0;
    if (sched_getaffinity(0, sizeof mine, &mine) != 0)
        return true;
    for (int share = 0; share <= (pace == VK_URGENT); share++)
        for (unsigned core = 0; core < CPU_SETSIZE; core++)
            if (CPU_ISSET(core, &mine) && take_core(core, pace, share))
                return true;
    for (unsigned core = 0; core < CPU_SETSIZE && pace != VK_IN_BACKGROUND && !in_line; core++)
        in_line = CPU_ISSET(core, &mine) && take(byte_of(NEXT, core));
    return false;
}

enum vk_claim vk_claims_try(const struct vk_hash *build, enum vk_pace pace, bool batch)
{
    uint64_t bits = 0;
    if (build)
        memcpy(&bits, build->bytes, sizeof bits);
    off_t offset = BUILDS + (off_t)(bits >> 4);
    enum vk_claim claim = build && is_held(offset)         ? VK_BUILD_TAKEN
                          : !batch && !take_any_core(pace) ? VK_CORES_TAKEN
                          : !build || take(offset)         ? VK_CLAIMED
                                                           : VK_BUILD_TAKEN;
    if (claim == VK_CLAIMED)
        drop(byte_of(NEXT, 0), byte_of(NEXT, CPU_SETSIZE - 1));
    else if (claim == VK_BUILD_TAKEN || pace == VK_IN_BACKGROUND)
        drop(0, PULSE);
    return claim;
}

/* This lock belongs to its descriptor, so it outlasts the claims of each compile. */
int vk_claim_backlog(int folder, unsigned toolchain)
{
    cpu_set_t mine;
    int fd = open_file(folder);
    bool known = sched_getaffinity(0, sizeof mine, &mine) == 0;
    for (unsigned core = 0; fd >= 0 && core < CPU_SETSIZE; core++) {
        struct flock lock = one_byte(F_WRLCK, BACKLOGS + (off_t)toolchain * CPU_SETSIZE + core);
        if ((known ? CPU_ISSET(core, &mine) : !core) && fcntl(fd, F_OFD_SETLK, &lock) == 0)
            return fd;
    }
    vk_close(&fd);
    return -1;
}
