/* The steps from one state of a want to the next, and the stops at which code is loaded. Loads
 * happen on the launching thread: one on a thread of ours would block the program's launches at
 * moments that it cannot foresee. */
#include "launch/variant.h"

#include <stdlib.h>

#include "base/os.h"
#include "launch/generic.h"

/* After this many compiles of a kernel, only sizes that keep coming get one, so that a flood of
 * sizes seen once cannot use up max_variants. */
enum { FREE_COMPILES = 256, REPEATED = 4 };

static bool within_budget(const struct vk_want *want)
{
    const valkern_kernel *kernel = want->site->kernel;
    return kernel->started < kernel->cache->base.settings.max_variants &&
           (kernel->started < FREE_COMPILES || want->job.priority >= REPEATED);
}

static bool admit(struct vk_job *job)
{
    struct vk_want *want = (struct vk_want *)job;
    bool admitted = job->urgent || within_budget(want);
    want->site->kernel->started += admitted;
    return admitted;
}

static void finished(struct vk_job *job, const struct vk_reply *reply)
{
    struct vk_site *site = ((struct vk_want *)job)->site;
    valkern_kernel *kernel = site->kernel;
    struct vk_log *log = &kernel->cache->base.log;
    struct vk_label label = vk_site_label(site, ((struct vk_want *)job)->plan.values);
    const char *message = job->message ? job->message : "out of memory";
    if (job->status == VALKERN_ERROR_SOURCE)
        vk_warn(log, kernel->definition.name, "source of a variant", "%s", message);
    else if (job->status)
        vk_warn(log, "compiler", message, "cannot compile %s: %s", label.text, message);
    else
        vk_log(log, VALKERN_LOG_DEBUG, "%s was %s", label.text,
               reply->compiled ? "compiled" : "compiled by another process");
    ++*(job->status ? &kernel->failures : job->compiled ? &kernel->compiles : &kernel->cache_hits);
    site->finished = true;
}

/* NULL if a variant can be compiled, or else why not. */
static const char *cannot_compile(valkern_kernel *kernel)
{
    struct vk_queue *queue = &kernel->cache->base.queue;
    if (!vk_policy_compiles(kernel->cache))
        return "no variant is stored, and the policy starts no compiler";
    if (!vk_definition_has_text(&kernel->definition))
        return "no variant is stored, and the pack holds no source";
    return vk_queue_toolchain(queue) ? NULL : queue->broken;
}

static int look_in(struct vk_want *want, int origin, bool only_toolchain)
{
    valkern_kernel *kernel = want->site->kernel;
    struct vk_base *base = &kernel->cache->base;
    want->query.toolchain = origin == VALKERN_FROM_CACHE ? vk_queue_toolchain(&base->queue) : 0;
    want->query.only_toolchain = only_toolchain;
    int status = vk_store_find(&base->store, origin, &want->query, &want->entry);
    if (!status) {
        want->state = VK_FOUND;
        want->origin = origin;
    }
    return status;
}

/* One warning for a miss: running from PTX has had its own, and a pack's account says the most. */
static void warn_of_miss(struct vk_want *want, const char *no_compile)
{
    struct vk_site *site = want->site;
    valkern_cache *cache = site->kernel->cache;
    if (site->explained || site->target->ptx)
        return;
    site->explained = true;
    struct vk_label label = vk_site_label(site, want->plan.values);
    if (!vk_warn_of_pack_miss(cache, &want->query, label.text) &&
        no_compile == cache->base.queue.broken && !vk_is_none(cache->base.settings.nvrtc))
        vk_warn(&cache->base.log, "compiler", no_compile, "cannot compile %s: %s", label.text,
                no_compile);
}

static int look(struct vk_want *want)
{
    int status = look_in(want, VALKERN_FROM_PACK, false);
    if (status != VK_ABSENT)
        return status;
    const char *no_compile = cannot_compile(want->site->kernel);
    if ((status = look_in(want, VALKERN_FROM_CACHE, !no_compile)) != VK_ABSENT)
        return status;
    want->state = VK_MISSING;
    if (!want->failure)
        warn_of_miss(want, no_compile);
    return VALKERN_OK;
}

/* Takes up the job's outcome, if it has one. */
static void collect(struct vk_want *want)
{
    struct vk_job *job = &want->job;
    if (want->state != VK_COMPILING || job->state != VK_DONE)
        return;
    if (job->status) {
        free(want->failure);
        want->failure = job->message;
        job->message = NULL;
        want->state = VK_FAILED;
        look_in(want, VALKERN_FROM_CACHE, false); /* another toolchain's is better than none */
    } else {
        want->entry = job->entry;
        job->entry = (struct vk_entry){0};
        want->origin = VALKERN_FROM_COMPILER;
        want->state = VK_FOUND;
    }
}

/* An image that the driver rejects is a miss, and the search goes on without it. */
static void reject(struct vk_want *want)
{
    valkern_kernel *kernel = want->site->kernel;
    struct vk_query *query = &want->query;
    vk_warn(&kernel->cache->base.log, kernel->definition.name, "load", "%s", valkern_error());
    kernel->failures++;
    if (!want->failure)
        want->failure = strdup(valkern_error());
    query->rejected[query->rejected_count++] = want->entry.checksum;
    want->state = want->job.state == VK_DONE || query->rejected_count == VK_COUNT(query->rejected)
                      ? VK_FAILED
                      : VK_NEW;
}

/* Called with the context's `stop` and the site's lock, which it lets go for the load itself. */
static int load(struct vk_want *want)
{
    struct vk_site *site = want->site;
    valkern_kernel *kernel = site->kernel;
    struct vk_code *code;
    want->state = VK_LOADING;
    pthread_mutex_unlock(&site->lock);
    int status = vk_code_load(&want->entry, false, site->shape, site->context, &code);
    pthread_mutex_lock(&site->lock);
    if (status == VALKERN_ERROR_MEMORY) {
        want->state = VK_FOUND;
        want->next_load = 2 * want->job.priority;
        vk_warn(&kernel->cache->base.log, kernel->definition.name, "memory", "%s", valkern_error());
        return status;
    }
    if (status) {
        reject(want);
    } else {
        code->origin = want->origin;
        code->next = site->codes;
        want->code = site->codes = code;
        want->state = VK_LOADED;
        kernel->loads++;
        if (want->origin != VALKERN_FROM_COMPILER)
            ++*(want->origin == VALKERN_FROM_PACK ? &kernel->pack_hits : &kernel->cache_hits);
        if (kernel->fallback.name &&
            vk_fallback_check(kernel, &site->target->entry, &want->entry)) {
            kernel->fallback_differs = true;
            vk_warn(&kernel->cache->base.log, kernel->definition.name, "fallback",
                    "%s; it will not be used", valkern_error());
        }
    }
    vk_entry_free(&want->entry);
    return VALKERN_OK;
}

static void load_finished(struct vk_site *site)
{
    if (!site || !atomic_exchange(&site->finished, false))
        return;
    pthread_mutex_lock(&site->lock);
    for (size_t i = 0; i < VK_WANT_BUCKETS; i++)
        for (struct vk_want *want = site->wants[i]; want; want = want->next) {
            collect(want);
            if (want->state == VK_FOUND && want->origin == VALKERN_FROM_COMPILER)
                load(want);
        }
    pthread_mutex_unlock(&site->lock);
}

/* Loads the want, or with NULL the generic build. The context has then been drained, so every other
 * finished variant is loaded at no further wait. */
static int stop_and_load(struct vk_site *site, struct vk_want *want)
{
    int64_t start = vk_now();
    int status = VALKERN_OK;
    pthread_mutex_lock(&site->context->stop);
    unsigned mode = vk_capture_relax();
    if (want) {
        pthread_mutex_lock(&site->lock);
        if (want->state == VK_FOUND)
            status = load(want);
        pthread_mutex_unlock(&site->lock);
    } else {
        status = vk_generic_load(site);
    }
    for (valkern_kernel *kernel = site->kernel->cache->kernels; kernel && !status;
         kernel = kernel->next)
        load_finished(vk_site_find(kernel, site->context_id));
    vk_capture_restore(mode);
    pthread_mutex_unlock(&site->context->stop);
    site->kernel->load_ns += (uint64_t)(vk_now() - start);
    return status;
}

int vk_generic_get(struct vk_site *site)
{
    if (site->generic_failure)
        return vk_fail(VALKERN_ERROR_NO_BUILD, "%s", site->generic_failure);
    return site->generic ? VALKERN_OK : stop_and_load(site, NULL);
}

/* Returns why no compile is under way, or NULL. */
static const char *start_compile(struct vk_want *want, bool urgent)
{
    struct vk_site *site = want->site;
    valkern_kernel *kernel = site->kernel;
    struct vk_job *job = &want->job;
    const char *why = cannot_compile(kernel);
    if (why)
        return why;
    if (!urgent && !within_budget(want)) {
        if (kernel->started < kernel->cache->base.settings.max_variants)
            return "after so many compiles, only sizes that keep coming get one";
        if (job->priority == 1)
            vk_warn(&kernel->cache->base.log, kernel->definition.name, "max_variants",
                    "%s has reached max_variants (%d); "
                    "further sizes run the generic build",
                    kernel->definition.name, kernel->cache->base.settings.max_variants);
        return "the kernel has reached max_variants";
    }
    job->definition = &kernel->definition;
    job->generic = site->shape ? &site->target->entry : NULL;
    job->variant = true;
    job->constants = want->query.constants;
    job->arch = site->target->arch;
    job->admit = admit;
    job->finished = finished;
    vk_queue_submit(&kernel->cache->base.queue, job, urgent);
    want->state = VK_COMPILING;
    return NULL;
}

static void wait_for_compile(struct vk_want *want)
{
    valkern_kernel *kernel = want->site->kernel;
    int64_t start = vk_now();
    vk_queue_submit(&kernel->cache->base.queue, &want->job, true);
    pthread_mutex_unlock(&want->site->lock);
    vk_queue_wait(&kernel->cache->base.queue, &want->job, -1);
    pthread_mutex_lock(&want->site->lock);
    kernel->wait_ns += (uint64_t)(vk_now() - start);
}

/* Returns with *reason set if the want can get no further now. */
static int step(struct vk_want *want, enum vk_urgency urgency, const char **reason)
{
    struct vk_site *site = want->site;
    bool held = site->kernel->cache->held, wait = urgency == VK_WAIT_FOR && !held;
    int status = VALKERN_OK;
    collect(want);
    switch (want->state) {
    case VK_NEW:
        return look(want);
    case VK_MISSING:
        if ((*reason = start_compile(want, urgency != VK_IF_READY)) && want->failure)
            want->state = VK_FAILED;
        break;
    case VK_COMPILING:
        if (wait)
            wait_for_compile(want);
        else
            *reason =
                want->job.state == VK_IDLE ? "the compile queue is full"
                : held ? "the variant is being compiled, and valkern_hold() forbids waiting for it"
                       : "the variant is being compiled";
        break;
    case VK_FOUND:
    case VK_LOADING:
        if (held || urgency == VK_START || (want->state == VK_LOADING && !wait)) {
            *reason =
                held ? "valkern_hold() forbids loading the variant" : "the variant is being loaded";
            break;
        }
        if (!wait && want->job.priority < want->next_load) {
            *reason = VK_NO_MEMORY_FOR_VARIANT;
            break;
        }
        pthread_mutex_unlock(&site->lock);
        status = stop_and_load(site, want);
        pthread_mutex_lock(&site->lock);
        break;
    default:
        *reason = want->failure ? want->failure : "out of memory";
    }
    return status;
}

int vk_variant_get(struct vk_want *want, enum vk_urgency urgency, struct vk_code **code,
                   const char **reason)
{
    int status = VALKERN_OK;
    *reason = NULL;
    pthread_mutex_lock(&want->site->lock);
    uint64_t launches = want->job.priority;
    if (want->state == VK_COMPILING && want->job.state == VK_IDLE)
        want->state = VK_MISSING;
    /* Another process may have stored it since: look again at each doubling, and before giving up.
     */
    if (want->state == VK_MISSING &&
        ((launches >= 16 && !(launches & (launches - 1))) || urgency == VK_WAIT_FOR))
        want->state = VK_NEW;
    while (!status && !want->code && !*reason)
        status = step(want, urgency, reason);
    *code = want->code;
    pthread_mutex_unlock(&want->site->lock);
    return status;
}
