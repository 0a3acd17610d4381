/* Serving one request: claiming the build, compiling it unless another worker has, and committing
 * it. */
#include "worker/task.h"

#include <stdio.h>
#include <string.h>

#include "base/os.h"
#include "store/cache.h"
#include "worker/build.h"
#include "worker/claims.h"
#include "worker/nvrtc.h"
#include "worker/watchdog.h"

struct task {
    const char *compilers;
    struct vk_toolchain *toolchain;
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

/* Another process may have compiled it since the program looked, or be compiling it now. */
static bool claim_and_find(struct task *task, int64_t deadline)
{
    const struct vk_request *request = &task->request;
    struct vk_query query = {.definition = &task->definition,
                             .variant = !request->generic,
                             .constants = request->constants,
                             .arch = request->arch,
                             .match = VK_EXACT,
                             .toolchain = task->toolchain->id,
                             .only_toolchain = true,
                             .toolkit = task->toolchain->include};
    struct vk_entry wanted = {.kind = request->generic ? VK_GENERIC_ENTRY : VK_VARIANT_ENTRY,
                              .identity = request->identity,
                              .constants = request->constants,
                              .arch = request->arch};
    struct vk_key key;

    vk_claims_open(task->cache.db.folder);
    if (!vk_entry_key(&wanted, &key))
        vk_claim_build(key.hash, deadline);
    int status = vk_db_find(&task->cache.db, &query, &task->entry);
    task->commit.heal = status == VK_DAMAGED;
    return status == VALKERN_OK;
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
    int status = vk_cache_commit(&task->cache, &task->definition, &task->entry, &task->commit);
    stalled = status == VALKERN_ERROR_TIMEOUT;
    if (status)
        vk_buf_puts(&task->store_error, valkern_error());
}

static int build_and_commit(struct task *task)
{
    const struct vk_request *request = &task->request;
    int64_t deadline = vk_now() + request->timeout * VK_SECOND;
    int stored =
        request->cache ? vk_cache_file_open(&task->cache, request->cache, true) : VALKERN_OK;
    bool cached = request->cache && !stored;
    if (stored)
        vk_buf_puts(&task->store_error, valkern_error());
    if (cached && claim_and_find(task, deadline))
        return VALKERN_OK;
    if (cached && !request->batch)
        vk_claim_core(deadline);

    vk_watchdog_time(true);
    int status = load_compiler(task);
    if (!status)
        status = vk_build(request, &task->definition, task->toolchain->id, &task->entry,
                          &task->warnings);
    vk_watchdog_time(false);
    task->reply.compiled = !status;
    if (status || !cached)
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

bool vk_task_serve(struct vk_span frame, const char *compilers, struct vk_toolchain *toolchain)
{
    struct task task = {.compilers = compilers, .toolchain = toolchain};
    if (!vk_request_decode(&task.request, frame))
        return false;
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
