/* Each allocation fails in turn. The linker sends valkern's own calls of the allocator here. */
#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/os.h"
#include "cli/cli.h"
#include "cli/device.h"
#include "faults/rig.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *live[1 << 14];
static int live_count, fresh_size = 100;
static struct {
    _Atomic long left; /* allocations until the one that fails */
    _Atomic bool armed;
} * fuse;

static bool fails(void)
{
    return fuse && fuse->armed && fuse->left-- == 0 && (errno = ENOMEM);
}

static void *track(void *old, void *block)
{
    pthread_mutex_lock(&lock);
    for (int i = live_count - 1; old && i >= 0; i--)
        if (live[i] == old) {
            live[i] = live[--live_count];
            break;
        }
    if (block && live_count < (int)VK_COUNT(live))
        live[live_count++] = block;
    pthread_mutex_unlock(&lock);
    return block;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker sets these names */
void *__real_malloc(size_t), *__real_calloc(size_t, size_t), *__real_realloc(void *, size_t);
char *__real_strdup(const char *);
void __real_free(void *);
int __real_vasprintf(char **, const char *, va_list);

void *__wrap_malloc(size_t size)
{
    return fails() ? NULL : track(NULL, __real_malloc(size));
}

void *__wrap_calloc(size_t count, size_t size)
{
    return fails() ? NULL : track(NULL, __real_calloc(count, size));
}

void *__wrap_realloc(void *old, size_t size)
{
    if (fails())
        return NULL;
    track(old, NULL);
    return track(NULL, __real_realloc(old, size));
}

char *__wrap_strdup(const char *text)
{
    return fails() ? NULL : track(NULL, __real_strdup(text));
}

int __wrap_vasprintf(char **text, const char *format, va_list args)
{
    int length = fails() ? -1 : __real_vasprintf(text, format, args);
    track(NULL, length < 0 ? NULL : *text);
    return length;
}

void __wrap_free(void *block)
{
    track(block, NULL);
    __real_free(block);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static int from_the_cache(void)
{
    valkern_cache *cache;
    valkern_kernel *kernel;
    valkern_call *call = NULL;
    int size = 3;
    fuse->armed = true;
    int status = rig_open(LIST("policy=cached", "record=records"), &cache, &kernel);
    for (int i = 1; i <= 4 && !status; i++)
        status = rig_launch(kernel, i == 4 ? 50 : i, false);
    if (!status)
        status = valkern_preload(kernel, NULL, 0);
    if (!status)
        status = valkern_resolve(kernel, NULL, NULL, (void *[]){&size, &call}, &call);
    valkern_call_free(call);
    valkern_close(cache);
    return status;
}

static int from_a_pack(void)
{
    valkern_cache *cache;
    valkern_kernel *kernel;
    unsetenv("VALKERN_CACHE");
    fuse->armed = true;
    int status = valkern_open(&cache, LIST("packs=all.valpack", "cache=none", "nvrtc=none"));
    if (!status)
        status = valkern_kernel_from_name(cache, "probe", NULL, &kernel);
    for (int i = 1; i <= 2 && !status; i++)
        status = rig_launch(kernel, i == 2 ? 50 : i, false);
    valkern_close(cache);
    return status;
}

static int plain_with_headers(void)
{
    valkern_cache *cache;
    valkern_kernel *kernel;
    valkern_spec spec = VALKERN_SPEC_INIT;
    valkern_config config = {sizeof config, (int[]){4}, {1}, {1}};
    spec.name = "k<{n}>";
    spec.path = "plain.cu";
    spec.options = LIST("-DM={n+1}", "-I.", "-DHEADER=\"a.h\"");
    spec.headers = LIST("b.h", "#define B 1\n");
    spec.sizes = LIST("n");
    spec.fallback = "slow";
    spec.fallback_shared = "4*n";
    fuse->armed = true;
    int status = valkern_open(&cache, LIST("policy=wait"));
    if (!status)
        status = valkern_kernel_create(cache, &spec, &kernel);
    if (!status)
        status = valkern_launch_with(kernel, &config, NULL, (void *[]){&kernel});
    valkern_close(cache);
    return status;
}

/* With memory back, the same size is served. */
static int through_a_worker(void)
{
    valkern_cache *cache;
    valkern_kernel *kernel;
    MUST(rig_open(NULL, &cache, &kernel));
    fuse->armed = true;
    int status = rig_launch(kernel, fresh_size, false);
    valkern_wait(cache, -1);
    fuse->armed = false;
    status = rig_launch(kernel, fresh_size, false) ? 99 : status;
    valkern_close(cache);
    return status;
}

/* What was there must survive, since a rewrite could mistake the failure for damage. */
static int commit(void)
{
    struct vk_cache_file file;
    fuse->armed = true;
    int status = rig_commit("store", 100, VK_SECOND);
    fuse->armed = false;
    MUST(vk_cache_file_open(&file, "store", false));
    for (int i = 0; i < 8; i++)
        status = rig_find(&file.db, i) ? 99 : status;
    vk_cache_file_close(&file);
    return status;
}

static const struct vk_command *command;
static const char *const *words;

static int run_command(void)
{
    int out = dup(STDOUT_FILENO);
    MUST(!freopen("said", "w", stdout) || dup2(STDOUT_FILENO, STDERR_FILENO) < 0);
    fuse->armed = true;
    int status = vk_run(command, words);
    fflush(stdout);
    dup2(out, STDOUT_FILENO);
    return status == VK_EXIT_FAILED || status == VK_EXIT_USAGE ? VALKERN_ERROR_MEMORY : status;
}

static int (*scenario)(void);

/* On a thread of its own, whose end frees the last error message. */
static void *play(void *result)
{
    int status = scenario();
    fuse->armed = false;
    bool apt = status == VALKERN_ERROR_MEMORY || status == VALKERN_ERROR_COMPILER;
    if (status && (!apt || fuse->left >= 0)) {
        printf("# status %d: %s\n", status, valkern_error());
        *(int *)result = 1;
    }
    return NULL;
}

static int attempt(int number)
{
    pthread_t thread;
    int result = 0;
    live_count = 0;
    fuse->left = number;
    MUST(pthread_create(&thread, NULL, play, &result) || pthread_join(thread, NULL));
    return result ? 1 : live_count ? vk_fail(2, "%d blocks leak", live_count) : 0;
}

static void sweep(int (*steps)(void), const char *name)
{
    int count = 0, bad = 0;
    scenario = steps;
    bad += rig_wait(rig_fork(attempt, 1 << 30)) != 0;
    do {
        fresh_size++;
        int status = rig_wait(rig_fork(attempt, count++));
        fuse->armed = false;
        if (status > 1)
            printf("# allocation %d: status %d\n", count - 1, status);
        bad += status != 0;
    } while (fuse->left < 0 && bad < 8);
    printf("# %d allocations\n", count - 1);
    OK(!bad && count > 1, "%s: each failure is survived or reported, with no leak", name);
}

#define SWEEP_COMMAND(name, ...) \
    (command = &vk_##name, words = LIST(__VA_ARGS__), sweep(run_command, "valkern " #name))

int main(void)
{
    char gpu[128];
    rig_begin();
    rig_need_compiler();
    fuse = rig_shared(sizeof *fuse);
    setenv("VALKERN_LOG", "none", 1);
    MUST(vk_device_open(gpu));
    MUST(RIG_RUN("warm", RIG_PROBE, "probe", "n=1..3", "--arch", "sm_90", "-o", "all.valpack"));
    for (int i = 0; i < 8; i++)
        MUST(rig_commit("store", i, VK_SECOND));
    /* The rig's kernel remembers its first look-up for good, which is no leak of a commit's. */
    struct vk_cache_file file;
    MUST(vk_cache_file_open(&file, "store", false) || rig_find(&file.db, 0));
    vk_cache_file_close(&file);
    tap_write("plain.cu", "#include HEADER\n#include \"b.h\"\n"
                          "template <int n> __global__ void k(int *out) { *out = n + A + B; }\n"
                          "__global__ void slow(int *out) { *out = 0; }\n");
    tap_write("a.h", "#define A 1\n");
    tap_write("sizes.csv", "m,n\n1,1\n2,2\n");
    sweep(from_the_cache, "launching from the cache");
    sweep(from_a_pack, "launching from a pack");
    sweep(plain_with_headers, "a plain kernel with headers");
    sweep(through_a_worker, "compiling");
    sweep(commit, "committing");
    SWEEP_COMMAND(warm, RIG_PROBE, "probe", "--table", "sizes.csv", "--where", "n>0", "--arch",
                  "sm_90", "--json");
    SWEEP_COMMAND(pack, "-o", "copy.valpack", "all.valpack");
    SWEEP_COMMAND(list, "--json", "all.valpack");
    SWEEP_COMMAND(verify, "all.valpack");
    SWEEP_COMMAND(prune, "--cache", "store");
    sweep(commit, "committing after those prunes");
    return rig_end();
}
