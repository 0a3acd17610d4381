/* The host program's own affairs: it forks, handles signals, waits for children and closes its
 * standard streams, all during a compile. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/os.h"
#include "cli/device.h"
#include "faults/rig.h"

static valkern_cache *cache;
static valkern_kernel *kernel;
static bool on_gpu;
static volatile sig_atomic_t caught[NSIG];

#define NEED(condition) \
    if (!(condition))   \
    return vk_fail(99, "line %d: %s", __LINE__, valkern_error())

static int begin_compile(int size)
{
    int status = rig_open(NULL, &cache, &kernel), before = rig_count("nvrtc.log", "+");
    tap_write("nvrtc.hang", "");
    return status || rig_launch(kernel, size, false) || !rig_await_compiles(before + 1);
}

static int end_compile(int size)
{
    unlink("nvrtc.hang");
    return valkern_wait(cache, -1) || rig_launch(kernel, size, true);
}

/* A forked child has not the threads whose stacks point to some blocks, and would report those. */
int __lsan_is_turned_off(void) /* NOLINT(bugprone-reserved-identifier): the sanitizer's name */
{
    return cache != NULL;
}

static int close_and_exit(int unused)
{
    valkern_close(cache);
    exit(0);
}

/* The real driver does not work in the child of a process that has used it. */
static int open_anew(int size)
{
    unlink("nvrtc.hang");
    if (on_gpu) {
        NEED(!valkern_open(&cache, NULL));
        int status = valkern_kernel_from_file(cache, RIG_PROBE, "probe", NULL, &kernel);
        if (!status)
            status = valkern_launch(kernel, NULL, (void *[]){&size, &(void *){NULL}});
        return status != VALKERN_ERROR_DRIVER;
    }
    return rig_open(LIST("policy=wait"), &cache, &kernel) || rig_launch(kernel, size, true);
}

static int forks(int size)
{
    NEED(!begin_compile(size));
    NEED(!rig_wait(rig_fork(close_and_exit, 0)));
#ifndef __SANITIZE_THREAD__ /* which lets no child of a threaded process start a thread */
    NEED(!rig_wait(rig_fork(open_anew, size + 100)));
#endif
    return end_compile(size);
}

static int linger(int unused)
{
    return pause();
}

static int leaves_a_child(int size)
{
    NEED(!begin_compile(size));
    rig_fork(linger, 0);
    NEED(!end_compile(size));
    valkern_close(cache);
    return !rig_settle();
}

static void count_signal(int number)
{
    int saved = errno;
    caught[number]++;
    while (number == SIGCHLD && waitpid(-1, NULL, WNOHANG) > 0)
        continue;
    errno = saved;
}

static int handles_signals(int size)
{
    struct sigaction before[32] = {0}, after, own = {.sa_handler = count_signal};
    sigset_t mask;
    pid_t worker;
    NEED(!setpgid(0, 0) && !sigaction(SIGCHLD, &own, NULL) && !sigaction(SIGINT, &own, NULL) &&
         !sigaction(SIGPIPE, &own, NULL));
    for (int number = 1; number < 32; number++)
        sigaction(number, NULL, &before[number]);
    NEED(!begin_compile(size));
    int compiles = rig_count("nvrtc.log", "+");
    NEED(!kill(-getpid(), SIGINT)); /* as Ctrl-C does */
    NEED(!end_compile(size) && caught[SIGINT] == 1 && rig_count("nvrtc.log", "+") == compiles);
    NEED(rig_workers("worker", &worker, 1) && !kill(worker, SIGKILL) && rig_settle());
    NEED(!rig_launch(kernel, size + 100, false) && !end_compile(size + 100) && !caught[SIGPIPE]);
    pthread_sigmask(SIG_SETMASK, NULL, &mask);
    for (int number = 1; number < 32; number++)
        NEED(!sigaction(number, NULL, &after) && after.sa_handler == before[number].sa_handler &&
             !sigismember(&mask, number));
    return 0;
}

static int ignores_children(int size)
{
    signal(SIGCHLD, SIG_IGN);
    return begin_compile(size) || end_compile(size);
}

static int waits_for_all(int size)
{
    NEED(!begin_compile(size));
    NEED(waitpid(-1, NULL, WNOHANG) == -1 && errno == ECHILD);
    return end_compile(size);
}

static int has_a_pipe(int size)
{
    int ends[2];
    NEED(!pipe(ends) && dup2(ends[1], STDERR_FILENO) >= 0 && !begin_compile(size));
    close(ends[1]);
    close(STDERR_FILENO);
    NEED(poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, 0) == 1);
    return end_compile(size);
}

static int closes_streams(int size)
{
    char gpu[128];
    NEED(!vk_device_open(gpu)); /* or the real driver would take their numbers */
    setenv("VALKERN_LOG", "debug", 1);
    setenv("VALKERN_RECORD", "records", 1);
    for (int fd = 0; fd < 3; fd++)
        close(fd);
    NEED(!begin_compile(size));
    for (int fd = 0; fd < 3; fd++)
        NEED(fcntl(fd, F_GETFD) == -1);
    return end_compile(size);
}

static int logs_to_a_dead_pipe(int size)
{
    int ends[2];
    setenv("VALKERN_LOG", "debug", 1);
    setenv("VALKERN_PACKS", "absent.valpack", 1);
    signal(SIGPIPE, SIG_DFL);
    NEED(!pipe(ends) && dup2(ends[1], STDERR_FILENO) >= 0 && !close(ends[0]));
    return begin_compile(size) || end_compile(size);
}

int main(void)
{
    static const struct {
        int (*host)(int);
        const char *name;
    } hosts[] = {{forks, "forks, and whose children close the handle or try their own"},
                 {leaves_a_child, "forks a child that lingers, which keeps no worker alive"},
                 {handles_signals, "handles SIGCHLD, SIGINT and SIGPIPE, and keeps its handlers"},
                 {ignores_children, "ignores SIGCHLD"},
                 {waits_for_all, "waits for all its children, and finds none"},
                 {has_a_pipe, "closes a pipe, which no worker holds open"},
                 {closes_streams, "has closed its standard streams, which stay closed"},
                 {logs_to_a_dead_pipe, "logs to a pipe that nobody reads"}};
    rig_begin();
    rig_need_compiler();
    on_gpu = rig_choose_driver();
    rig_use_proxy();
    for (int i = 0; i < (int)VK_COUNT(hosts); i++) {
        IS(rig_wait(rig_fork(hosts[i].host, i + 1)), 0, "a host is served that %s", hosts[i].name);
        unlink("nvrtc.hang");
        rig_settle();
    }
    IS(RIG_RUN("verify"), 0, "the cache verifies");
    return rig_end();
}
