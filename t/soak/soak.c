/* The soak run: programs create, launch and release kernels from several threads, and commands
 * warm, prune and pack, all on one small cache, while processes are killed and stopped and the
 * files are damaged. Every launch must succeed, with the code of its own source and size.
 *
 * SOAK_SECONDS is its length and SOAK_SEED seeds its choices. SOAK_DRIVER is `gpu` or `standin`;
 * without it, a GPU is used if there is one. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/os.h"
#include "faults/rig.h"
#include "standin/standin.h"

enum { PROGRAMS = 4, JOBS = PROGRAMS + 2, THREADS = 3, REVISIONS = 3, SIZES = 80, HANG = 180 };

static const char source[] = "#include <valkern/kernel.cuh>\n"
                             "#include \"revision.h\"\n"
                             "__device__ int answer = REVISION;\n"
                             "VAL_KERNEL(soak, VAL(n), int *out)\n"
                             "{\n"
                             "    VAL_BLOCK(32);\n"
                             "    VAL_GRID(1);\n"
                             "    VAL_SHARED(int, tile, n);\n"
                             "    if (threadIdx.x == 0)\n"
                             "        tile[n - 1] = 1000 * answer + n;\n"
                             "    __syncthreads();\n"
                             "    *out = tile[n - 1];\n"
                             "}\n";

static struct {
    atomic_llong launches, releases, wrong, failed, variant, generic, compiles, cache_hits,
        pack_hits;
    char gpu[128];
    vk_arch arch;
} * tally;
static long programs, commands, kills, stops, damages, deaths, hangs;

static struct job {
    pid_t id, stopped; /* the second is this process or one of its workers */
    int64_t started, resume;
    bool lost_worker;
} jobs[JOBS];

static uint64_t seed;
static const struct standin_launch *(*last_launch)(void);
static valkern_cache *cache;

static int pick(uint64_t *state, int count)
{
    return (int)(tap_random(state) % count);
}

static bool ran_right_code(int revision, int size, vk_cu_pointer out)
{
    int result = 0;
    char mark[32];
    if (!last_launch)
        return !vk_device.cuMemcpyDtoH_v2(&result, out, sizeof result) &&
               result == 1000 * (revision + 1) + size;
    const struct standin_launch *launch = last_launch();
    snprintf(mark, sizeof mark, "ILi%dE", size);
    return launch->answer == revision + 1 &&
           (strstr(launch->symbol, "ILi") ? strstr(launch->symbol, mark) != NULL
                                          : !memcmp(launch->params, &size, sizeof size));
}

static int create(int revision, valkern_kernel **kernel)
{
    char path[32];
    snprintf(path, sizeof path, "%d/soak.cu", revision);
    return valkern_kernel_from_file(cache, path, "soak", NULL, kernel);
}

/* Each thread has its own references, and now and then gives one up. */
static void *launch_many(void *own_seed)
{
    uint64_t state = *(uint64_t *)own_seed;
    vk_cu_context context;
    vk_cu_pointer out = 0;
    valkern_kernel *kernels[REVISIONS] = {0};
    if (vk_cuda.cuDevicePrimaryCtxRetain(&context, 0) || vk_device.cuCtxSetCurrent(context) ||
        (!last_launch && vk_device.cuMemAlloc_v2(&out, sizeof(int))))
        abort();
    int64_t end = vk_now() + (300 + pick(&state, last_launch ? 1500 : 4000)) * VK_MILLISECOND;
    int first = pick(&state, SIZES), spread = 1 + pick(&state, 12);
    for (int count = 0; vk_now() < end; count++, tally->launches++) {
        int revision = pick(&state, REVISIONS), size = 1 + (first + pick(&state, spread)) % SIZES;
        if ((!kernels[revision] && create(revision, &kernels[revision])) ||
            valkern_launch(kernels[revision], NULL, (void *[]){&size, &out})) {
            printf("# a launch failed: %s\n", valkern_error());
            tally->failed++;
            break;
        }
        if (!ran_right_code(revision, size, out)) {
            printf("# wrong code for revision %d, size %d\n", revision, size);
            tally->wrong++;
            break;
        }
        if (!pick(&state, revision ? 4 << 4 * revision : 2)) {
            tally->releases += !valkern_kernel_release(kernels[revision]);
            kernels[revision] = NULL;
        }
        if (count % 64 == 0)
            vk_sleep(4 * VK_MILLISECOND);
    }
    return NULL;
}

static int program(int unused)
{
    static const char *const policies[] = {"policy=background", "policy=background", "policy=wait",
                                           "policy=cached"};
    char gpu[128];
    pthread_t threads[THREADS];
    uint64_t seeds[THREADS];
    int status = vk_device_open(gpu);
    if (!status)
        status = valkern_open(&cache, LIST(policies[pick(&seed, 4)], "log=none",
                                           pick(&seed, 2) ? "packs=soak.valpack" : "packs=",
                                           pick(&seed, 2) ? "jobs=1" : "jobs=2"));

    if (status)
        return status;
    for (int i = 0; i < THREADS; i++) {
        seeds[i] = tap_random(&seed);
        if (pthread_create(&threads[i], NULL, launch_many, &seeds[i]))
            abort();
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    valkern_counters counters = rig_counters(cache);
    tally->variant += (long long)counters.variant_launches;
    tally->generic += (long long)counters.generic_launches;
    tally->compiles += (long long)counters.compiles;
    tally->cache_hits += (long long)counters.cache_hits;
    tally->pack_hits += (long long)counters.pack_hits;
    if (pick(&seed, 2))
        valkern_close(cache);
    exit(0);
}

static pid_t start_command(void)
{
    char path[32], sizes[32];
    int first = 1 + pick(&seed, SIZES - 8);
    struct vk_arch_name arch = vk_arch_name(tally->arch);
    snprintf(path, sizeof path, "%d/soak.cu", pick(&seed, REVISIONS));
    snprintf(sizes, sizeof sizes, "n=%d..%d", first, first + pick(&seed, 8));
    const char *const *choices[] = {
        LIST("warm", path, "soak", sizes, "--arch", arch.text, "-j2"),
        LIST("warm", path, "soak", sizes, "--arch", arch.text, "-j1"),
        LIST("warm", path, "soak", sizes, "--arch", arch.text, "-j1", "-o", "soak.valpack"),
        LIST("pack", "-o", "soak.valpack"),
        LIST("prune", "--to", pick(&seed, 4) ? "250K" : "60K"),
        LIST("list"),
        LIST("verify"),
        LIST("verify", "soak.valpack")};
    return rig_command(choices[pick(&seed, VK_COUNT(choices))]);
}

static const char *worker_name(int slot)
{
    static char name[32];
    snprintf(name, sizeof name, "worker-%d", slot);
    return name;
}

static void start(int slot)
{
    struct job *job = &jobs[slot];
    rig_name_workers(worker_name(slot));
    tap_random(&seed);
    job->id = slot < PROGRAMS ? rig_fork(program, slot) : start_command();
    job->started = vk_now();
    job->lost_worker = false;
    ++*(slot < PROGRAMS ? &programs : &commands);
}

/* Workers are reaped here too, so a crash of one is seen even though its successor hides it. A
 * command may fail: its files are being damaged. */
static void reap(void)
{
    int status;
    for (pid_t id; (id = waitpid(-1, &status, WNOHANG)) > 0;) {
        int worst = 0;
        for (int slot = 0; slot < JOBS; slot++) {
            if (jobs[slot].stopped == id)
                jobs[slot].stopped = 0;
            if (jobs[slot].id == id) {
                jobs[slot].id = 0;
                worst = slot >= PROGRAMS;
            }
        }
        if (WIFEXITED(status) ? WEXITSTATUS(status) > worst : WTERMSIG(status) != SIGKILL) {
            printf("# process %d ended with wait status %#x\n", id, status);
            deaths++;
        }
    }
}

/* Under the writers' lock: a file cut in the middle of a commit may rightly kill that worker. */
static void damage(const char *path)
{
    struct stat info;
    int folder = open("cache", O_RDONLY), fd = -1, how = pick(&seed, 16);
    if (!flock(folder, LOCK_EX | LOCK_NB) && (fd = open(path, O_RDWR)) >= 0 && !fstat(fd, &info) &&
        info.st_size) {
        off_t at = pick(&seed, (int)info.st_size);
        uint64_t junk = tap_random(&seed);
        if (how >= 10) /* the head of a page, where its structure is */
            at = at / 4096 * 4096 + pick(&seed, 160);
        damages += how == 0   ? !unlink(path)
                   : how == 1 ? !ftruncate(fd, at)
                              : pwrite(fd, &junk, how % 2 ? 1 : sizeof junk, at) > 0;
    }
    vk_close(&fd);
    vk_close(&folder);
}

static void strike(void)
{
    int slot = pick(&seed, JOBS), what = pick(&seed, 20);
    struct job *job = &jobs[slot];
    pid_t workers[8], target = job->id;
    if (what < 4) {
        damage(what ? "cache/" VK_CACHE_FILE : "soak.valpack");
        return;
    }
    if (what >= 8) {
        int count = rig_workers(worker_name(slot), workers, VK_COUNT(workers));
        target = count ? workers[pick(&seed, count)] : 0;
    }
    if (target && what % 2 && !job->stopped && !kill(target, SIGSTOP)) {
        job->stopped = target;
        job->resume = vk_now() + pick(&seed, 500) * VK_MILLISECOND;
        stops++;
    } else if (target && what % 2 == 0 && (what < 8 || !job->lost_worker)) {
        /* A compile that loses two workers has failed, which policy=wait must report. */
        job->lost_worker = true;
        kills += !kill(target, SIGKILL);
    }
}

/* Returns whether any job is still there. */
static bool tend(bool restart)
{
    bool busy = false;
    reap();
    for (int slot = 0; slot < JOBS; slot++) {
        struct job *job = &jobs[slot];
        if (job->stopped && vk_now() > job->resume) {
            kill(job->stopped, SIGCONT);
            job->stopped = 0;
        }
        if (job->id && vk_now() > job->started + HANG * VK_SECOND)
            hangs += !kill(job->id, SIGKILL);
        if (!job->id && restart && !pick(&seed, slot < PROGRAMS ? 1 : 8))
            start(slot);
        busy |= job->id || job->stopped;
    }
    return busy;
}

/* In a child, since a process that has started the driver must not fork. */
static int look_for_gpu(int unused)
{
    if (!vk_device_open(tally->gpu))
        tally->arch = vk_device_arch(0);
    return 0;
}

static void choose_driver(const char *wanted)
{
    if (strcmp(wanted, "standin") != 0)
        rig_wait(rig_fork(look_for_gpu, 0));
    if (!tally->arch && strcmp(wanted, "gpu") != 0) {
        rig_load_standin();
        MUST(!(*(void **)&last_launch = rig_standin("standin_last")));
        rig_wait(rig_fork(look_for_gpu, 0));
    }
    MUST(tally->arch ? 0 : vk_fail(1, "there is no GPU"));
}

static void write_sources(void)
{
    char path[32], text[32];
    for (int i = 0; i < REVISIONS; i++) {
        snprintf(path, sizeof path, "%d", i);
        MUST(mkdir(path, 0700));
        snprintf(path, sizeof path, "%d/soak.cu", i);
        tap_write(path, source);
        snprintf(path, sizeof path, "%d/revision.h", i);
        snprintf(text, sizeof text, "#define REVISION %d\n", i + 1);
        tap_write(path, text);
    }
}

static const char *setting(const char *name, const char *otherwise)
{
    const char *value = getenv(name);
    return value && *value ? value : otherwise;
}

int main(void)
{
    long seconds = strtol(setting("SOAK_SECONDS", "60"), NULL, 10);
    seed = strtoull(setting("SOAK_SEED", "1"), NULL, 10);
    rig_begin();
    rig_need_compiler();
    alarm(seconds + 3L * HANG);
    tally = rig_shared(sizeof *tally);
    choose_driver(setting("SOAK_DRIVER", ""));
    write_sources();
    setenv("VALKERN_MAX_SIZE", "512K", 1);
    MUST(prctl(PR_SET_CHILD_SUBREAPER, 1));
    printf("# %ld seconds with seed %llu on the %s\n", seconds, (unsigned long long)seed,
           tally->gpu);

    /* On a slow machine it goes on until each kind of thing has happened. */
    int64_t end = vk_now() + seconds * VK_SECOND;
    for (bool going = true; tend(going) || going; vk_sleep(20 * VK_MILLISECOND)) {
        bool enough = kills && stops && damages && tally->variant;
        going = going && vk_now() < end + (enough ? 0 : HANG * VK_SECOND);
        if (going && !pick(&seed, last_launch ? 4 : 8))
            strike();
    }
    rig_settle();
    reap();

    printf("# %lld launches and %lld releases by %ld programs, beside %ld commands\n",
           tally->launches, tally->releases, programs, commands);
    printf("# programs that were not killed: %lld variant and %lld generic launches, "
           "%lld compiles, %lld cache hits, %lld pack hits\n",
           tally->variant, tally->generic, tally->compiles, tally->cache_hits, tally->pack_hits);
    printf("# faults: %ld kills, %ld stops, %ld damaged files\n", kills, stops, damages);
    OK(kills && stops && damages && tally->variant && tally->releases,
       "variants ran amid releases and each kind of fault");
    IS(tally->wrong, 0, "no wrong code");
    IS(tally->failed, 0, "no failed launch");
    IS(deaths + rig_count("said", "Sanitizer") + rig_count("said", "runtime error"), 0,
       "no signal, and no program that failed");
    IS(hangs, 0, "no hang");
    OK(!RIG_RUN("prune") && !RIG_RUN("verify"), "the cache verifies after a prune");
    return rig_end();
}
