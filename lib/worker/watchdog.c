/* The watchdog. It counts its own ticks, so that time spent suspended is not held against a
 * compile. */
#include "worker/watchdog.h"

#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/os.h"
#include "base/text.h"
#include "worker/claims.h"

enum { TICKS_PER_SECOND = 20 };

static struct {
    pthread_mutex_t lock; /* guards the rest, and writes to the socket */
    pthread_cond_t wake;
    int socket;
    bool busy, timing;
    uint64_t ticks, memory;
    unsigned timeout;
} dog = {.lock = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER};

static void send_reply(const struct vk_reply *reply)
{
    struct vk_buf frame = {0};
    vk_reply_encode(reply, &frame);
    if (frame.failed)
        _exit(1);
    vk_frame_send(dog.socket, vk_buf_span(&frame));
    vk_buf_free(&frame);
}

uint64_t vk_resident_bytes(const char *statm)
{
    char line[128] = "", *second;
    FILE *file = fopen(statm, "re");
    if (file && !fgets(line, sizeof line, file))
        *line = 0;
    if (file)
        fclose(file);
    return strtoull(line, &second, 10)
               ? strtoull(second, NULL, 10) * (uint64_t)sysconf(_SC_PAGESIZE)
               : 0;
}

static void check_limits(void)
{
    if (++dog.ticks > (uint64_t)dog.timeout * TICKS_PER_SECOND)
        vk_set_error("the compile took longer than compile_timeout, %u seconds", dog.timeout);
    else if (vk_resident_bytes("/proc/self/statm") > dog.memory)
        vk_set_error("the compile took more memory than worker_memory, %s bytes",
                     vk_digits(dog.memory).text);
    else
        return;
    send_reply(&(struct vk_reply){.status = VALKERN_ERROR_COMPILER, .message = valkern_error()});
    _exit(1);
}

static void *watch(void *unused)
{
    for (unsigned beat = 1;; beat++) {
        vk_sleep(VK_SECOND / TICKS_PER_SECOND);
        pthread_mutex_lock(&dog.lock);
        while (!dog.busy)
            pthread_cond_wait(&dog.wake, &dog.lock);
        if (dog.timing)
            check_limits();
        vk_claims_pulse();
        /* A stopped program reads nothing, and a full socket must not stop this thread. */
        if (beat % TICKS_PER_SECOND == 0 &&
            poll(&(struct pollfd){dog.socket, POLLOUT, 0}, 1, 0) > 0)
            vk_frame_send(dog.socket, vk_span_of(""));
        pthread_mutex_unlock(&dog.lock);
    }
    return unused;
}

bool vk_watchdog_start(int socket)
{
    pthread_t thread;
    dog.socket = socket;
    return pthread_create(&thread, NULL, watch, NULL) == 0;
}

void vk_watchdog_begin(const struct vk_request *request)
{
    pthread_mutex_lock(&dog.lock);
    dog.busy = true;
    dog.timeout = request->timeout;
    dog.memory = request->memory;
    pthread_cond_signal(&dog.wake);
    pthread_mutex_unlock(&dog.lock);
}

void vk_watchdog_time(bool on)
{
    pthread_mutex_lock(&dog.lock);
    dog.timing = on;
    dog.ticks = 0;
    pthread_mutex_unlock(&dog.lock);
}

uint64_t vk_watchdog_memory(void)
{
    pthread_mutex_lock(&dog.lock);
    uint64_t memory = dog.memory;
    pthread_mutex_unlock(&dog.lock);
    return memory;
}

void vk_watchdog_reply(const struct vk_reply *reply)
{
    pthread_mutex_lock(&dog.lock);
    dog.busy = false;
    send_reply(reply);
    pthread_mutex_unlock(&dog.lock);
}
