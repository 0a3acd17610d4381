/* The queue and its threads. */
#include "compile/queue.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/os.h"

enum { MOST_WAITING = 256, IDLE_SECONDS = 20 };

static pthread_mutex_t open_lock = PTHREAD_MUTEX_INITIALIZER;
static struct vk_queue *open_queues;

void vk_job_clear(struct vk_job *job)
{
    free(job->message);
    job->message = NULL;
    vk_entry_free(&job->entry);
}

int vk_job_fail(const struct vk_job *job)
{
    return vk_fail(job->status, "%s", job->message ? job->message : "out of memory");
}

/* A forked child has none of our threads, and must not wait for them. */
static void forget_queues(void)
{
    open_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    open_queues = NULL;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_queues);
}

void vk_queue_init(struct vk_queue *queue, const struct vk_settings *settings,
                   struct vk_store *store, int jobs)
{
    pthread_condattr_t monotonic;
    *queue = (struct vk_queue){
        .settings = settings, .store = store, .jobs = jobs, .stop = -1, .owner = getpid()};
    pthread_mutex_init(&queue->lock, NULL);
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&queue->work, &monotonic);
    pthread_cond_init(&queue->progress, &monotonic);
    pthread_condattr_destroy(&monotonic);
    pthread_mutex_lock(&open_lock);
    queue->next_open = open_queues;
    open_queues = queue;
    pthread_mutex_unlock(&open_lock);
}

static bool wait_until(struct vk_queue *queue, pthread_cond_t *condition, int64_t deadline)
{
    if (deadline < 0)
        return pthread_cond_wait(condition, &queue->lock) == 0;
    struct timespec when = {deadline / VK_SECOND, deadline % VK_SECOND};
    return pthread_cond_timedwait(condition, &queue->lock, &when) != ETIMEDOUT;
}

static void mark_broken(struct vk_queue *queue)
{
    snprintf(queue->broken, sizeof queue->broken, "%s", valkern_error());
}

unsigned vk_queue_toolchain(struct vk_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    if (!queue->searched && vk_toolchain_find(&queue->toolchain, queue->settings->nvrtc,
                                              queue->driver_version ? queue->driver_version() : 0))
        mark_broken(queue);
    queue->searched = true;
    queue->store->toolkit = queue->toolchain.id ? queue->toolchain.include : NULL;
    unsigned id = *queue->broken ? vk_fail(0U, "%s", queue->broken) : queue->toolchain.id;
    pthread_mutex_unlock(&queue->lock);
    return id;
}

static void encode(struct vk_queue *queue, const struct vk_job *job, struct vk_buf *out)
{
    const struct vk_settings *settings = queue->settings;
    struct vk_buf files = {0};
    struct vk_request request = {.arch = job->arch,
                                 .generic = !job->variant,
                                 .outline = job->outline,
                                 .verbose = job->verbose,
                                 .constants = job->constants,
                                 .max_size = settings->max_size,
                                 .keep_since = queue->keep_since,
                                 .memory = settings->worker_memory,
                                 .timeout = (unsigned)settings->compile_timeout,
                                 .batch = queue->batch};
    if (job->definition) {
        vk_definition_put_files(job->definition, true, &files);
        request.identity = job->definition->identity;
        request.files = vk_buf_span(&files);
        request.cache = job->unsaved ? NULL : vk_store_folder(queue->store);
    }

    if (job->generic) {
        request.notes = job->generic->notes;
        request.static_bytes = job->generic->resources.static_bytes;
    }
    vk_request_encode(&request, out);
    out->failed |= files.failed;
    vk_buf_free(&files);
}

static int send_request(struct vk_queue *queue, struct vk_process *process, struct vk_span request,
                        bool *hopeless)
{
    char worker[PATH_MAX];
    bool transient = false;
    process->died = false;
    if (!vk_queue_toolchain(queue))
        return VALKERN_ERROR_COMPILER;
    int status =
        process->socket >= 0 ? VALKERN_OK : vk_worker_find(queue->settings->worker, worker);
    if (!status && process->socket < 0) {
        struct vk_buf compilers = {0};
        vk_toolchain_list(&queue->toolchain, queue->settings->nvrtc,
                          queue->driver_version ? queue->driver_version() : 0, &compilers);
        transient = compilers.failed;
        status = compilers.failed ? vk_no_memory()
                                  : vk_process_start(process, worker, compilers.data, &transient);
        vk_buf_free(&compilers);
    }
    *hopeless = status && !transient;
    return status ? status : vk_process_send(process, request);
}

static void note_sent(struct vk_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    queue->unsent--;
    pthread_cond_broadcast(&queue->progress);
    pthread_mutex_unlock(&queue->lock);
}

/* A worker that dies gets one successor, since the cause may have nothing to do with this job. */
static int exchange(struct vk_queue *queue, struct vk_process *process, const struct vk_job *job,
                    struct vk_buf *frame, struct vk_reply *reply)
{
    struct vk_buf request = {0};
    int status;
    encode(queue, job, &request);
    vk_process_check(process);
    for (int tries = 0;; tries++) {
        status = request.failed
                     ? vk_no_memory()
                     : send_request(queue, process, vk_buf_span(&request), &reply->hopeless);
        if (!tries)
            note_sent(queue);
        if (!status)
            status = vk_process_receive(process, frame);
        if (!status || !process->died || tries)
            break;
    }
    vk_buf_free(&request);
    if (!status && !vk_reply_decode(reply, vk_buf_span(frame))) {
        vk_process_release(process);
        *reply = (struct vk_reply){0};
        return vk_fail(VALKERN_ERROR_COMPILER,
                       "the compile worker sent something that is not a reply");
    }
    return status || !reply->status ? status : vk_fail(reply->status, "%s", reply->message);
}

static int take_entry(struct vk_job *job, struct vk_span bytes)
{
    vk_buf_add(&job->entry.bytes, bytes.data, bytes.size);
    if (job->entry.bytes.failed)
        return vk_no_memory();
    if (vk_entry_decode(&job->entry) ||
        !vk_span_equal(job->entry.identity, job->definition->identity) ||
        !vk_constants_equal(&job->entry.constants, &job->constants))
        return vk_fail(VALKERN_ERROR_COMPILER,
                       "the compile worker sent an entry that was not asked for");
    return VALKERN_OK;
}

static void set_outcome(struct vk_job *job, int status, const struct vk_reply *reply)
{
    struct vk_buf message = {0};
    const char *text = status ? valkern_error() : reply->message ? reply->message : "";
    vk_source_translate(job->definition ? &job->definition->source : &(struct vk_source){0}, text,
                        &message);
    job->status = status;
    job->message = strdup(vk_buf_text(&message));
    job->compiled = !status && reply->compiled;
    vk_buf_free(&message);
}

static void run(struct vk_queue *queue, struct vk_process *process, struct vk_job *job)
{
    struct vk_buf frame = {0};
    struct vk_reply reply = {0};
    int status = exchange(queue, process, job, &frame, &reply);
    if (!status && job->definition)
        status = take_entry(job, reply.entry);
    set_outcome(job, status, &reply);
    pthread_mutex_lock(&queue->lock);
    bool closing = queue->closing;
    if (status && reply.hopeless)
        mark_broken(queue);
    pthread_mutex_unlock(&queue->lock);
    if (reply.store_error && !queue->batch)
        vk_warn(queue->store->log, "cache", reply.store_error, "%s; what was compiled is not saved",
                reply.store_error);
    if (job->finished && !(closing && status))
        job->finished(job, &reply);
    vk_buf_free(&frame);
}

static uint64_t weight(const struct vk_job *job)
{
    return job->urgent ? UINT64_MAX : job->priority;
}

/* The link to the most wanted job, the oldest of equals; or to the least wanted, the newest. */
static struct vk_job **pick(struct vk_queue *queue, bool most)
{
    struct vk_job **best = &queue->waiting;
    for (struct vk_job **link = best; *link; link = &(*link)->next)
        if (most ? weight(*link) >= weight(*best) : weight(*link) < weight(*best))
            best = link;
    return best;
}

static struct vk_job *take(struct vk_queue *queue, struct vk_job **link)
{
    struct vk_job *job = *link;
    *link = job->next;
    queue->waiting_count--;
    return job;
}

static void *serve(void *argument)
{
    struct vk_queue *queue = argument;
    int timeout = queue->settings->compile_timeout;
    struct vk_process process = {
        .socket = -1, .stop = queue->stop, .patience = timeout < 28 ? timeout + 2 : 30};
    pthread_mutex_lock(&queue->lock);
    while (!queue->closing) {
        if (!queue->waiting) {
            /* An idle worker holds NVRTC's 100 MB. */
            if (!wait_until(queue, &queue->work,
                            process.socket < 0 ? -1 : vk_now() + IDLE_SECONDS * VK_SECOND))
                vk_process_release(&process);
            continue;
        }
        struct vk_job *job = take(queue, pick(queue, true));
        if (job->admit && !job->admit(job) && !job->urgent) {
            job->state = VK_IDLE;
        } else {
            job->state = VK_RUNNING;
            queue->running++;
            queue->unsent++;
            pthread_mutex_unlock(&queue->lock);
            run(queue, &process, job);
            pthread_mutex_lock(&queue->lock);
            queue->running--;
            job->state = VK_DONE;
        }
        pthread_cond_broadcast(&queue->progress);
    }
    pthread_mutex_unlock(&queue->lock);
    vk_process_release(&process);
    return NULL;
}

/* The thread blocks every signal, so that the program's handlers never run on it. */
static int add_thread(struct vk_queue *queue)
{
    sigset_t all, before;
    if (!queue->threads && !(queue->threads = calloc((size_t)queue->jobs, sizeof *queue->threads)))
        return ENOMEM;
    if (queue->stop < 0 && (queue->stop = vk_fd_lift(eventfd(0, EFD_CLOEXEC))) < 0)
        return errno;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&queue->threads[queue->thread_count], NULL, serve, queue);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    queue->thread_count += !error;
    return error;
}

static bool make_room(struct vk_queue *queue, const struct vk_job *job)
{
    if (!queue->waiting || queue->waiting_count < MOST_WAITING)
        return true;
    /* A size seen once beats nothing, and the walk would be most of its launch's cost. */
    if (weight(job) <= 1)
        return false;
    struct vk_job **least = pick(queue, false);
    if (weight(*least) >= weight(job))
        return job->urgent;
    take(queue, least)->state = VK_IDLE;
    return true;
}

void vk_queue_submit(struct vk_queue *queue, struct vk_job *job, bool urgent)
{
    int error = 0;
    pthread_mutex_lock(&queue->lock);
    job->urgent = urgent || (job->urgent && job->state != VK_IDLE);
    if (job->state == VK_IDLE && make_room(queue, job)) {
        if (queue->thread_count < queue->jobs &&
            queue->waiting_count + queue->running >= queue->thread_count)
            error = add_thread(queue);
        if (queue->thread_count) {
            job->state = VK_QUEUED;
            job->next = queue->waiting;
            queue->waiting = job;
            queue->waiting_count++;
            pthread_cond_signal(&queue->work);
        } else {
            set_outcome(job,
                        vk_fail(VALKERN_ERROR_COMPILER, "cannot start a thread for compiling: %s",
                                vk_strerror(error)),
                        &(struct vk_reply){0});
            job->state = VK_DONE;
        }
    }
    pthread_mutex_unlock(&queue->lock);
}

bool vk_queue_wait(struct vk_queue *queue, const struct vk_job *job, int64_t timeout)
{
    int64_t deadline = timeout < 0 ? -1 : vk_now() + timeout;
    bool pending, in_time = true;
    pthread_mutex_lock(&queue->lock);
    while ((pending = job ? job->state == VK_QUEUED || job->state == VK_RUNNING
                          : queue->waiting || queue->running) &&
           in_time)
        in_time = wait_until(queue, &queue->progress, deadline);
    pthread_mutex_unlock(&queue->lock);
    return !pending;
}

int vk_queue_run(struct vk_queue *queue, struct vk_job *job)
{
    vk_queue_submit(queue, job, true);
    vk_queue_wait(queue, job, -1);
    return job->status ? vk_job_fail(job) : VALKERN_OK;
}

bool vk_queue_cancel(struct vk_queue *queue, struct vk_job *job)
{
    pthread_mutex_lock(&queue->lock);
    if (job->state == VK_QUEUED && queue->running + queue->waiting_count > queue->thread_count) {
        struct vk_job **link = &queue->waiting;
        while (*link != job)
            link = &(*link)->next;
        take(queue, link)->state = VK_IDLE;
        pthread_cond_broadcast(&queue->progress);
    }
    bool over = job->state == VK_IDLE || job->state == VK_DONE;
    pthread_mutex_unlock(&queue->lock);
    return over;
}

void vk_queue_clear(struct vk_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    while (queue->waiting)
        take(queue, &queue->waiting)->state = VK_IDLE;
    pthread_cond_broadcast(&queue->progress);
    pthread_mutex_unlock(&queue->lock);
}

/* A program that launches once and ends would otherwise never fill the cache. This waits for no
 * compile, only for workers to start: a millisecond or so. */
static void hand_over(struct vk_queue *queue)
{
    int64_t deadline = vk_now() + 250 * VK_MILLISECOND;
    while ((queue->unsent || (queue->waiting && queue->running < queue->thread_count)) &&
           wait_until(queue, &queue->progress, deadline))
        continue;
}

__attribute__((destructor)) static void hand_over_at_exit(void)
{
    /* exit() may come from a signal handler that has interrupted a holder of these locks. */
    struct timespec soon;
    clock_gettime(CLOCK_REALTIME, &soon);
    soon.tv_sec++;
    if (pthread_mutex_timedlock(&open_lock, &soon) != 0)
        return;
    for (struct vk_queue *queue = open_queues; queue; queue = queue->next_open)
        if (pthread_mutex_timedlock(&queue->lock, &soon) == 0) {
            hand_over(queue);
            pthread_mutex_unlock(&queue->lock);
        }
    pthread_mutex_unlock(&open_lock);
}

void vk_queue_stop(struct vk_queue *queue)
{
    if (queue->closing)
        return;
    pthread_mutex_lock(&open_lock);
    struct vk_queue **link = &open_queues;
    while (*link != queue)
        link = &(*link)->next_open;
    *link = queue->next_open;
    pthread_mutex_unlock(&open_lock);

    pthread_mutex_lock(&queue->lock);
    hand_over(queue);
    queue->closing = true;
    pthread_cond_broadcast(&queue->work);
    pthread_mutex_unlock(&queue->lock);
    if (queue->stop >= 0)
        eventfd_write(queue->stop, 1);
    for (int i = 0; i < queue->thread_count; i++)
        pthread_join(queue->threads[i], NULL);
}

void vk_queue_close(struct vk_queue *queue)
{
    vk_queue_stop(queue);
    free(queue->threads);
    vk_close(&queue->stop);
    pthread_cond_destroy(&queue->work);
    pthread_cond_destroy(&queue->progress);
    pthread_mutex_destroy(&queue->lock);
}
