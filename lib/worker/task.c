/* Serving one request: claiming the build, compiling it unless another worker has, and committing
 * it. */
#include "worker/task.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/os.h"
#include "store/cache.h"
#include "worker/backlog.h"
#include "worker/build.h"
#include "worker/claims.h"
#include "worker/janitor.h"
#include "worker/nvrtc.h"
#include "worker/watchdog.h"

/* The cache in whose backlog this worker has left its last request, or empty. */
static char backlog[PATH_MAX];

struct task {
    const char *compilers;
    struct vk_toolchain *toolchain;
    struct vk_span frame;
    bool from_backlog;
    struct vk_request request;
    struct vk_reply reply;
    struct vk_definition definition;
    struct vk_entry entry;
    struct vk_buf warnings, store_error;
    struct vk_cache_file cache;
    struct vk_commit commit;
};

static int load_compiler(struct task *task)
{
    int status = vk_compiler_choose(task->compilers, task->request.arch, &task->request.choice);
    if (status)
        return status;
    status = vk_nvrtc_load(task->request.choice.toolchain);
    task->reply.hopeless = status != VALKERN_OK;
    return status;
}

static bool find(struct task *task)
{
    const struct vk_request *request = &task->request;
    struct vk_query query = {.definition = &task->definition,
                             .variant = !request->generic,
                             .constants = request->constants,
                             .arch = request->arch,
                             .match = VK_EXACT,
                             .toolchain = task->toolchain->id,
                             .only_toolchain = true,
                             .toolkit = task->toolchain->folder_count ? task->toolchain->folders[0]
                                                                      : NULL};
    int status = vk_db_find(&task->cache.db, &query, &task->entry);
    task->commit.heal = status == VK_DAMAGED;
    vk_db_close(&task->cache.db); /* it may be replaced during the compile */
    return status == VALKERN_OK;
}

/* Waits for a moment, or until the program has news. Returns false if it has ended. */
static bool listen_to_program(struct task *task)
{
    struct vk_buf notice = {0};
    struct pollfd socket = {task->from_backlog ? -1 : STDIN_FILENO, POLLIN, 0};
    if (poll(&socket, 1, VK_CLAIM_POLL_MS) <= 0)
        return true;
    bool alive = !vk_frame_receive(socket.fd, &notice) && notice.size == 1;
    if (alive && *notice.data == VK_YIELD)
        task->reply.yielded = true;
    else if (alive)
        task->request.pace = (enum vk_pace)((unsigned char)*notice.data % VK_YIELD);
    vk_buf_free(&notice);
    return alive;
}

/* Returns whether to compile. Another process may have done that since the program looked, or be
 * doing it now. */
static bool await_turn(struct task *task)
{
    const struct vk_request *request = &task->request;
    int64_t deadline = vk_now() + request->timeout * VK_SECOND;
    struct vk_entry wanted = {.kind = request->generic ? VK_GENERIC_ENTRY : VK_VARIANT_ENTRY,
                              .identity = request->identity,
                              .constants = request->constants,
                              .arch = request->arch};
    struct vk_key key;
    vk_entry_key(&wanted, &key);
    vk_claims_open(task->cache.db.folder);
    for (enum vk_claim claim, before = VK_CLAIMED;; before = claim) {
        claim = vk_claims_try(request->outline ? NULL : &key.hash, request->pace, request->batch);
        if ((claim == VK_CLAIMED || claim != before || request->outline) && find(task))
            return false;
        if (claim == VK_CLAIMED || vk_now() > deadline)
            return true;
        if (!listen_to_program(task)) {
            if (claim == VK_CORES_TAKEN && !request->outline) {
                vk_backlog_add(task->cache.db.folder, task->toolchain->id, key.hash, task->frame,
                               request->max_size);
                snprintf(backlog, sizeof backlog, "%s", request->cache);
            }
            task->reply.yielded = true;
        }
        if (task->reply.yielded)
            return false;
    }
}

static int commit_later(struct task *task)
{
    struct vk_entry kernel = {0};
    int status = vk_entry_of_kernel(&kernel, &task->definition, task->entry.reads);
    if (!status)
        status = vk_janitor_commit(task->request.cache, &kernel, &task->entry, task->commit);
    vk_entry_free(&kernel);
    return status;
}

/* A stopped holder of the lock costs a program one long wait, and not one for each variant. */
static void commit(struct task *task)
{
    static bool stalled;
    const struct vk_request *request = &task->request;
    task->cache.patience = request->batch ? 60 * VK_SECOND
                           : stalled      ? VK_SECOND / 10
                                          : 3 * VK_SECOND;
    task->commit.max_size = request->max_size;
    task->commit.keep_since = request->keep_since;
    task->commit.hurried = !request->batch;
    int status = vk_cache_commit(&task->cache, &task->definition, &task->entry, &task->commit);
    stalled = status == VALKERN_ERROR_TIMEOUT;
    if (status == VK_BUSY && !(status = commit_later(task)))
        vk_janitor_complaint(task->cache.db.folder, &task->store_error);
    if (status)
        vk_buf_puts(&task->store_error, valkern_error());
    if (stalled && !request->batch && !commit_later(task))
        task->reply.postponed = true;
    if (!status && task->commit.untidy)
        vk_janitor_tidy(request->cache, task->commit);
}

static int build_and_commit(struct task *task)
{
    const struct vk_request *request = &task->request;
    int stored =
        request->cache ? vk_cache_file_open(&task->cache, request->cache, true) : VALKERN_OK;
    bool cached = request->cache && !stored;
    if (stored)
        vk_buf_puts(&task->store_error, valkern_error());
    if (cached && !await_turn(task))
        return VALKERN_OK;

    vk_watchdog_time(true);
    int status = load_compiler(task);
    if (!status)
        status = vk_build(request, &task->definition, task->toolchain->id, &task->entry,
                          &task->warnings);
    vk_watchdog_time(false);
    task->reply.compiled = !status;
    if (status || !cached || request->outline)
        return status;
    commit(task);
    return VALKERN_OK;
}

static int perform(struct task *task)
{
    struct vk_reply *reply = &task->reply;
    char first[PATH_MAX];
    snprintf(first, sizeof first, "%.*s", (int)strcspn(task->compilers, "\n"), task->compilers);
    int status = task->toolchain->id ? VALKERN_OK : vk_toolchain_find(task->toolchain, first, 0);
    if (!status && !task->request.identity.size) {
        if (!(status = load_compiler(task)))
            reply->arch_count = vk_nvrtc_archs(reply->archs, (int)VK_COUNT(reply->archs));
        reply->nvrtc_version = vk_nvrtc_version();
        return status;
    }
    if (!status)
        status =
            vk_definition_decode(&task->definition, task->request.identity, task->request.files);
    if (!status && !vk_definition_has_text(&task->definition))
        status = vk_fail(VALKERN_ERROR_COMPILER, "the pack holds no source for %s",
                         task->definition.name);
    return status ? status : build_and_commit(task);
}

static bool serve(struct task task)
{
    if (!vk_request_decode(&task.request, task.frame))
        return false;
    if (task.from_backlog)
        task.request.pace = VK_IN_BACKGROUND;
    vk_db_init(&task.cache.db, -1, "");
    vk_watchdog_begin(&task.request);
    int status = perform(&task);
    vk_claims_close();
    vk_cache_file_close(&task.cache);
    task.reply.status = status < 0 ? VALKERN_ERROR_COMPILER : status;
    task.reply.message = status ? valkern_error() : task.warnings.data;
    task.reply.store_error = task.store_error.data;
    task.reply.entry = vk_buf_span(&task.entry.bytes);
    task.reply.rewrote = task.commit.rewrote;
    vk_watchdog_reply(&task.reply);
    vk_definition_free(&task.definition);
    vk_entry_free(&task.entry);
    vk_buf_free(&task.warnings);
    vk_buf_free(&task.store_error);
    return true;
}

bool vk_task_serve(struct vk_span frame, const char *compilers, struct vk_toolchain *toolchain)
{
    /* A notice may have crossed the last reply. */
    return frame.size == 1 ||
           serve((struct task){.compilers = compilers, .toolchain = toolchain, .frame = frame});
}

static void serve_from_backlog(void *model, struct vk_span frame)
{
    struct task task = *(const struct task *)model;
    task.frame = frame;
    serve(task);
}

void vk_task_finish(const char *compilers, struct vk_toolchain *toolchain)
{
    if (*backlog)
        vk_backlog_drain(
            backlog, toolchain->id, serve_from_backlog,
            &(struct task){.compilers = compilers, .toolchain = toolchain, .from_backlog = true});
    vk_janitor_finish();
}
