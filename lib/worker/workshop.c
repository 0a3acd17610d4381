/* The folder's keeper is a shell that waits on a pipe from the worker. If it is killed as well, as
 * at the end of a batch job, the next worker removes the folder. */
#include "worker/workshop.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/limits.h"
#include "base/os.h"
#include "base/text.h"
#include "worker/watchdog.h"

#define KEEPER                                                                                \
    "trap '' TERM; read -r line; kill -TERM 0; for try in 1 2 3; do rm -rf \"$0\" && break; " \
    "sleep 1; done"
#define RUNNER "cd \"$0\" && TMPDIR=. exec \"$@\" >log 2>&1"

static int remove_item(const char *path, const struct stat *info, int kind, struct FTW *place)
{
    (void)info, (void)kind, (void)place;
    remove(path);
    return 0;
}

/* An empty folder may be one that another worker has made and not yet locked. */
static void sweep(const char *pattern)
{
    glob_t found;
    for (size_t i = glob(pattern, GLOB_NOSORT, NULL, &found) ? SIZE_MAX : 0; i < found.gl_pathc;
         i++) {
        struct stat info;
        int fd = vk_open(AT_FDCWD, found.gl_pathv[i], O_RDONLY | O_DIRECTORY | O_NOFOLLOW, 0);
        if (fd >= 0 && !fstat(fd, &info) && info.st_uid == geteuid() &&
            !faccessat(fd, "log", F_OK, 0) && !flock(fd, LOCK_EX | LOCK_NB))
            nftw(found.gl_pathv[i], remove_item, 16, FTW_DEPTH | FTW_PHYS);
        vk_close(&fd);
    }
    globfree(&found);
}

/* Returns an errno value. A `group` of 0 is a new one. */
static int start_shell(char *const *arguments, int input, pid_t group, pid_t *child)
{
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&files);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setpgroup(&attributes, group);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    int error = input >= 0 ? posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO)
                           : posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null",
                                                              O_RDONLY, 0);
    if (!error)
        error = posix_spawn(child, "/bin/sh", &files, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return error;
}

int vk_workshop_open(struct vk_workshop *workshop)
{
    const char *temporary = getenv("TMPDIR");
    char pattern[PATH_MAX];
    int ends[2] = {-1, -1};
    *workshop = (struct vk_workshop){.folder = -1, .lifeline = -1};
    temporary = temporary && *temporary == '/' ? temporary : "/tmp";
    snprintf(pattern, sizeof pattern, "%s/valkern-nvcc.??????", temporary);
    sweep(pattern);
    snprintf(workshop->path, sizeof workshop->path, "%s/valkern-nvcc.XXXXXX", temporary);
    if (!mkdtemp(workshop->path))
        return vk_fail(VALKERN_ERROR_COMPILER, "nvcc needs a folder in %s: %s; set TMPDIR",
                       temporary, vk_strerror(errno));
    int error =
        (workshop->folder = vk_open(AT_FDCWD, workshop->path, O_RDONLY | O_DIRECTORY, 0)) < 0 ||
                pipe2(ends, O_CLOEXEC)
            ? errno
            : start_shell((char *[]){"sh", "-c", KEEPER, workshop->path, NULL}, ends[0], 0,
                          &workshop->keeper);
    vk_close(&ends[0]);
    workshop->lifeline = ends[1];
    if (error) {
        rmdir(workshop->path);
        return vk_fail(VALKERN_ERROR_COMPILER, "cannot start a shell for nvcc: %s",
                       vk_strerror(error));
    }
    flock(workshop->folder, LOCK_EX);
    return vk_workshop_write(workshop, "log", vk_span_of(""));
}

void vk_workshop_close(struct vk_workshop *workshop)
{
    vk_close(&workshop->lifeline);
    while (workshop->keeper > 0 && waitpid(workshop->keeper, NULL, 0) < 0 && errno == EINTR)
        continue;
    vk_close(&workshop->folder);
}

int vk_workshop_write(const struct vk_workshop *workshop, const char *name, struct vk_span data)
{
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%.*s", workshop->path, vk_folder_length(name), name);
    int fd = -1, error = vk_make_folders(path, 0700);
    if (!error)
        error = (fd = vk_open(workshop->folder, name, O_WRONLY | O_CREAT | O_TRUNC, 0600)) < 0
                    ? errno
                    : vk_write_all(fd, data);
    vk_close(&fd);
    return error ? vk_fail(VALKERN_ERROR_COMPILER, "cannot write %s in %s: %s", name,
                           workshop->path, vk_strerror(error))
                 : VALKERN_OK;
}

int vk_workshop_read(const struct vk_workshop *workshop, const char *name, struct vk_buf *out)
{
    int fd = vk_open(workshop->folder, name, O_RDONLY, 0),
        error = fd < 0 ? errno : vk_read_all(fd, VK_MAX_ENTRY_BYTES, out);
    vk_close(&fd);
    return error ? vk_fail(VALKERN_ERROR_COMPILER, "cannot read nvcc's %s: %s", name,
                           vk_strerror(error))
                 : VALKERN_OK;
}

static uint64_t resident_bytes(pid_t group)
{
    glob_t found;
    uint64_t bytes = 0;
    for (size_t i = glob("/proc/[0-9]*", GLOB_NOSORT, NULL, &found) ? SIZE_MAX : 0;
         i < found.gl_pathc; i++) {
        char path[64];
        if (getpgid((pid_t)strtol(vk_base_name(found.gl_pathv[i]), NULL, 10)) != group)
            continue;
        snprintf(path, sizeof path, "%s/statm", found.gl_pathv[i]);
        bytes += vk_resident_bytes(path);
    }
    globfree(&found);
    return bytes;
}

static int await(const struct vk_workshop *workshop, pid_t child, int *outcome)
{
    uint64_t memory = vk_watchdog_memory();
    for (unsigned tick = 1; waitpid(child, outcome, WNOHANG) == 0; tick++) {
        if (tick % 20 == 0 && resident_bytes(workshop->keeper) > memory) {
            kill(child, SIGKILL);
            waitpid(child, NULL, 0);
            return vk_fail(VALKERN_ERROR_COMPILER,
                           "the compile took more memory than worker_memory, %s bytes",
                           vk_digits(memory).text);
        }
        vk_sleep(5 * VK_MILLISECOND);
    }
    return VALKERN_OK;
}

int vk_workshop_run(const struct vk_workshop *workshop, const struct vk_buf *words,
                    struct vk_buf *log)
{
    struct vk_buf arguments = {0};
    pid_t child;
    int outcome = 0;
    vk_buf_add(&arguments, (const char *[]){"sh", "-c", RUNNER, workshop->path},
               4 * sizeof(char *));
    vk_buf_add(&arguments, words->data, words->size);
    vk_buf_add(&arguments, &(const char *){NULL}, sizeof(char *));
    int error =
        arguments.failed || words->failed
            ? ENOMEM
            : start_shell((char *const *)(void *)arguments.data, -1, workshop->keeper, &child);
    vk_buf_free(&arguments);
    int status = error
                     ? vk_fail(VALKERN_ERROR_COMPILER, "cannot start nvcc: %s", vk_strerror(error))
                     : await(workshop, child, &outcome);
    if (status || (status = vk_workshop_read(workshop, "log", log)) || !outcome)
        return status;
    if (WIFSIGNALED(outcome))
        return vk_fail(VALKERN_ERROR_COMPILER, "nvcc crashed or was killed");
    if (WEXITSTATUS(outcome) == 126 || WEXITSTATUS(outcome) == 127)
        return vk_fail(VALKERN_ERROR_COMPILER,
                       "cannot run nvcc, which must be in NVRTC's toolkit, CUDA_HOME or PATH: %s",
                       vk_buf_text(log));
    return VALKERN_ERROR_SOURCE;
}
