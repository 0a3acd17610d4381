/* A list of chores, and the thread that works it off. */
#include "worker/janitor.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/os.h"

/* A chore may fail after its program has ended, so this file tells the next one. */
#define COMPLAINT VK_CACHE_FILE ".error"

enum { MOST_BYTES = 256 << 20, NICENESS = 10, RETRY_SECONDS = 60 };

struct chore {
    struct chore *next;
    char cache[PATH_MAX];
    struct vk_entry kernel, build; /* empty for tidying */
    struct vk_commit commit;
};

static struct {
    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t idle;
    struct chore *chores; /* the first stays in the list until it is done */
    size_t bytes;
    int64_t retry; /* no tidying before then, since it has failed */
} janitor = {.lock = PTHREAD_MUTEX_INITIALIZER, .idle = PTHREAD_COND_INITIALIZER};

static size_t size_of(const struct chore *chore)
{
    return sizeof *chore + chore->kernel.bytes.size + chore->build.bytes.size;
}

static void free_chore(struct chore *chore)
{
    vk_entry_free(&chore->kernel);
    vk_entry_free(&chore->build);
    free(chore);
}

static int perform(struct chore *chore)
{
    struct vk_cache_file file;
    chore->commit.hurried = false;
    int status = vk_cache_file_open(&file, chore->cache, false);
    if (!status)
        status = chore->build.bytes.size
                     ? vk_cache_commit_both(&file, &chore->kernel, &chore->build, &chore->commit)
                     : vk_cache_tidy(&file, &chore->commit);
    int fd = status == VALKERN_ERROR_FILE
                 ? vk_open(file.db.folder, COMPLAINT, O_WRONLY | O_CREAT | O_EXCL, 0600)
                 : -1;
    if (fd >= 0)
        vk_write_all(fd, vk_span_of(valkern_error()));
    vk_close(&fd);
    vk_cache_file_close(&file);
    return status;
}

/* After a failure the rest would fail as well, and each only after a long time. */
static void *work(void *unused)
{
    int status = VALKERN_OK;
    setpriority(PRIO_PROCESS, (id_t)syscall(SYS_gettid), NICENESS);
    pthread_mutex_lock(&janitor.lock);
    for (struct chore *chore; (chore = janitor.chores); free_chore(chore)) {
        pthread_mutex_unlock(&janitor.lock);
        status = status ? status : perform(chore);
        pthread_mutex_lock(&janitor.lock);
        janitor.chores = chore->next;
        janitor.bytes -= size_of(chore);
    }
    janitor.retry = status ? vk_now() + RETRY_SECONDS * VK_SECOND : 0;
    pthread_cond_signal(&janitor.idle);
    pthread_mutex_unlock(&janitor.lock);
    return unused;
}

/* Takes the chore over. */
static int add(struct chore *chore, const char *cache, struct vk_commit commit)
{
    pthread_t thread;
    int error = 0;
    memcpy(chore->cache, cache, strnlen(cache, sizeof chore->cache - 1));
    chore->commit = commit;
    pthread_mutex_lock(&janitor.lock);
    struct chore **end = &janitor.chores;
    while (*end)
        end = &(*end)->next;
    if (janitor.bytes > MOST_BYTES)
        error = ENOMEM;
    else if (!janitor.chores && !(error = pthread_create(&thread, NULL, work, NULL)))
        pthread_detach(thread);
    if (error) {
        free_chore(chore);
    } else {
        *end = chore;
        janitor.bytes += size_of(chore);
    }
    pthread_mutex_unlock(&janitor.lock);
    return error ? vk_fail(VALKERN_ERROR_MEMORY, "cannot wait for the cache in %s: %s", cache,
                           vk_strerror(error))
                 : VALKERN_OK;
}

void vk_janitor_tidy(const char *cache, struct vk_commit commit)
{
    pthread_mutex_lock(&janitor.lock);
    bool due = !janitor.chores && vk_now() >= janitor.retry;
    pthread_mutex_unlock(&janitor.lock);
    struct chore *chore = due ? calloc(1, sizeof *chore) : NULL;
    if (chore)
        add(chore, cache, commit);
}

static int copy_entry(struct vk_entry *copy, const struct vk_entry *entry)
{
    vk_buf_add(&copy->bytes, entry->bytes.data, entry->bytes.size);
    return copy->bytes.failed ? vk_no_memory() : vk_entry_decode(copy);
}

int vk_janitor_commit(const char *cache, const struct vk_entry *kernel,
                      const struct vk_entry *build, struct vk_commit commit)
{
    struct chore *chore = calloc(1, sizeof *chore);
    if (!chore)
        return vk_no_memory();
    int status = copy_entry(&chore->kernel, kernel);
    if (!status && !(status = copy_entry(&chore->build, build)))
        return add(chore, cache, commit);
    free_chore(chore);
    return status;
}

void vk_janitor_complaint(int folder, struct vk_buf *message)
{
    int fd = vk_open(folder, COMPLAINT, O_RDONLY | O_NOFOLLOW, 0);
    if (fd >= 0 && unlinkat(folder, COMPLAINT, 0) == 0 &&
        (vk_read_all(fd, 2 * (size_t)PATH_MAX, message) || !message->size))
        vk_buf_puts(message, "the cache could not be rewritten");
    vk_close(&fd);
}

void vk_janitor_finish(void)
{
    pthread_mutex_lock(&janitor.lock);
    while (janitor.chores)
        pthread_cond_wait(&janitor.idle, &janitor.lock);
    pthread_mutex_unlock(&janitor.lock);
}
