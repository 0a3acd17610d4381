/* Rewriting a large cache: nobody waits for it, and nothing that is committed meanwhile is lost. */
#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/os.h"
#include "faults/rig.h"
#include "store/rewrite.h"
#include "store/writer.h"

#define FILE_NAME "cache/" VK_CACHE_FILE
enum { COUNT = 3000 };

static bool pauses;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker sets these names */
int __real_vk_writer_flush(struct vk_writer *writer);

/* A rewrite calls this once it has copied all that it chose. */
int __wrap_vk_writer_flush(struct vk_writer *writer)
{
    if (pauses)
        raise(SIGSTOP);
    pauses = false;
    return __real_vk_writer_flush(writer);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static int prune_to(int size)
{
    struct vk_cache_file file;
    int status = vk_cache_file_open(&file, "cache", false);
    if (!status)
        status = vk_cache_prune(&file, &(struct vk_prune){.size = size});
    vk_cache_file_close(&file);
    return status;
}

static int prune_with_a_pause(int size)
{
    pauses = true;
    return prune_to(size);
}

static pid_t pause_a_prune(int size)
{
    siginfo_t info;
    pid_t child = rig_fork(prune_with_a_pause, size);
    MUST(waitid(P_PID, child, &info, WSTOPPED | WEXITED | WNOWAIT) || info.si_code != CLD_STOPPED);
    return child;
}

static int resume(pid_t child)
{
    return kill(child, SIGCONT) || rig_wait(child);
}

static bool has(int number)
{
    struct vk_cache_file file;
    bool found = !vk_cache_file_open(&file, "cache", false) && !rig_find(&file.db, number);
    vk_cache_file_close(&file);
    return found;
}

static long long size_now(void)
{
    struct stat info;
    MUST(stat(FILE_NAME, &info));
    return info.st_size;
}

static long long fill(void)
{
    MUST(!rig_settle());
    rig_fill("cache", COUNT);
    MUST(size_now() <= VK_SMALL_CACHE);
    return size_now();
}

static bool is_clean(void)
{
    return !RIG_RUN("verify") && access(FILE_NAME ".new", F_OK) && access(FILE_NAME ".log", F_OK);
}

/* Whether a program can do without a compiler. */
static bool serves(int size)
{
    valkern_cache *cache;
    valkern_kernel *kernel;
    bool served = !rig_open(LIST("nvrtc=none"), &cache, &kernel) && !rig_launch(kernel, size, true);
    valkern_close(cache);
    return served;
}

static int open_cache_files(void)
{
    char target[PATH_MAX];
    int count = 0;
    DIR *all = opendir("/proc/self/fd");
    for (const struct dirent *entry; all && (entry = readdir(all));) {
        ssize_t size = readlinkat(dirfd(all), entry->d_name, target, sizeof target);
        count += size > 0 && memmem(target, size, VK_CACHE_FILE, strlen(VK_CACHE_FILE));
    }
    MUST(!all || closedir(all));
    return count;
}

/* Compiles a kernel and a variant under a cap, and returns the handle's troubles. */
static int compile(long long max_size, int size, valkern_cache **cache)
{
    valkern_kernel *kernel;
    char setting[64];
    snprintf(setting, sizeof setting, "max_size=%lld", max_size);
    MUST(rig_open(LIST(setting, "policy=wait", "log=none"), cache, &kernel) ||
         rig_launch(kernel, size, true) || valkern_wait(*cache, -1));
    return (int)rig_counters(*cache).troubles;
}

static void commit_meanwhile(void)
{
    fill();
    pid_t pruner = pause_a_prune(1 << 20);
    OK(!rig_commit("cache", COUNT, 0) && !rig_commit("cache", 0, 0),
       "a prune leaves the lock free while it copies");
    IS(resume(pruner), 0, "and ends well");
    OK(size_now() < 5 << 18 && has(COUNT - 1) && !has(1), "with the newest entries");
    OK(has(COUNT) && has(0) && is_clean(), "and those that were added or replaced meanwhile");
}

static void lose_a_rewriter(int signal)
{
    fill();
    pid_t pruner = pause_a_prune(2 << 20);
    MUST(signal == SIGKILL ? kill(pruner, SIGKILL) || !rig_wait(pruner)
                           : utimensat(AT_FDCWD, FILE_NAME ".new", (struct timespec[2]){0}, 0));
    OK(!prune_to(1 << 20) && !rig_commit("cache", COUNT, 0) && is_clean(),
       "another takes over from a rewriter that is %s",
       signal == SIGKILL ? "dead" : "long stopped");
    if (signal != SIGKILL)
        OK(!resume(pruner) && has(COUNT) && is_clean(), "whose stale copy never appears");
}

static void evict(const char *what, long long limit_in_percent)
{
    valkern_cache *cache;
    long long limit = fill() * limit_in_percent / 100;
    IS(compile(limit / 2 * 3, 1, &cache), 0, "a program compiles into a cache that is %s", what);
    for (int i = 0; i < 6000 && has(0); i++)
        vk_sleep(10 * VK_MILLISECOND);
    IS(open_cache_files(), 0, "and keeps no file of it open");
    valkern_close(cache);
    OK(rig_settle() && size_now() < limit / 8 * 5 && has(COUNT - 1) && !has(0),
       "its worker evicts the oldest entries");
    OK(serves(1) && is_clean(), "and saves the new ones");
}

static void compile_meanwhile(void)
{
    valkern_cache *cache;
    long long full = fill();
    pid_t pruner = pause_a_prune(1 << 20);
    IS(compile(full, 2, &cache), 0, "a program does not wait for an eviction from a full cache");
    valkern_close(cache);
    IS(size_now(), full, "which does not grow meanwhile");
    OK(!resume(pruner) && rig_settle() && serves(2) && is_clean(),
       "its compiles are saved afterwards, though it has ended");
}

static void compile_beside_first_release(void)
{
    valkern_cache *cache;
    fill();
    int folder = open("cache", O_RDONLY | O_CLOEXEC);
    tap_write("cache/" VK_OLD_CACHE_FILE ".new", "being written");
    MUST(flock(folder, LOCK_EX));
    IS(compile(1 << 30, 3, &cache), 0, "nor for one by the first release, which keeps the lock");
    valkern_close(cache);
    MUST(unlink("cache/" VK_OLD_CACHE_FILE ".new") || close(folder));
    OK(rig_settle() && serves(3), "and loses nothing to it");
}

static void fail_to_evict(void)
{
    valkern_cache *cache;
    long long full = fill();
    MUST(mkdir(FILE_NAME ".new", 0700));
    int troubles = compile(full, 4, &cache);
    valkern_close(cache);
    MUST(!rig_settle());
    troubles += compile(full, 4, &cache);
    valkern_close(cache);
    OK(troubles && rig_settle() && has(0), "an eviction that fails is told of, and drops nothing");
}

int main(void)
{
    rig_begin();
    rig_need_compiler();
    rig_load_standin();
    commit_meanwhile();
    lose_a_rewriter(SIGKILL);
    lose_a_rewriter(SIGSTOP);
    evict("nearly full", 105);
    evict("over a lowered cap", 50);
    compile_meanwhile();
    compile_beside_first_release();
    fail_to_evict();
    return rig_end();
}
