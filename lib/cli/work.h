/* What a `warm` is to build, however that was said, and how it went. */
#ifndef VK_CLI_WORK_H
#define VK_CLI_WORK_H

#include "build/fallback.h"
#include "build/naming.h"
#include "cli/cli.h"
#include "cli/gpus.h"
#include "cli/rows.h"

struct vk_task {
    struct vk_task *next;
    struct vk_definition definition;
    struct vk_rows rows;

    /* Where the rows come from: a recipe, or recorded launches as " m=4 n=8" strings. A fallback
     * has none. */
    const struct vk_recipe *recipe;
    struct vk_buf launches;

    /* For each of the work's architectures. An unmodified kernel has no generic build here. */
    struct vk_entry generics[VK_MAX_ARCHS];
    struct vk_interface interfaces[VK_MAX_ARCHS];
    const char *const *size_names;
};

/* One build: a row of a task, or its generic build. */
struct vk_item {
    struct vk_task *task;
    const int *sizes; /* NULL for the generic build */
    int arch;         /* an index */
};

struct vk_work {
    struct vk_builder *builder;
    struct vk_task *tasks;
    struct vk_archs archs;
    /* `shard` names the output. The work is cut into `shards` shares, and this process does every
     * `ranks`-th from the first to the last. */
    size_t shard, shards, first_share, last_share, ranks;
    const char *block;    /* --block, or NULL */
    struct vk_buf inputs; /* the tables and records that were read, each ending in a NUL */

    size_t compiled, cached, failed; /* variants */
    struct vk_buf failures;          /* their messages, each ending in a NUL */
    bool rewrote;
};

struct vk_task *vk_work_add_task(struct vk_work *work);
void vk_work_free(struct vk_work *work);
/* Counts a failed variant, with valkern_error() as the reason. Takes a struct vk_work. */
void vk_work_fail(void *work);

/* Prints the failures, and with `json` the counts and the closing brace of an object. */
void vk_work_report(const struct vk_work *work, bool json);

/* Calls `visit` for each generic build, or for each variant of this shard, until one fails. */
int vk_work_each(struct vk_work *work, bool generic,
                 int (*visit)(struct vk_work *, struct vk_item, void *), void *context);

/* Reads the interfaces from the generic builds at hand, and makes the task's rows. */
int vk_task_make_rows(struct vk_work *work, struct vk_task *task);

struct vk_query vk_item_query(const struct vk_work *work, struct vk_item item);
struct vk_label vk_item_label(struct vk_item item);
/* Looks an item up, and counts a variant that is there, or that can never be built. VK_ABSENT is
 * left for what could be built and is missing. */
int vk_item_find(struct vk_work *work, struct vk_item item, int origin,
                 const struct vk_query *query, struct vk_entry *entry);

/* lib/cli/recorded.c: adds the tasks that the records in a folder call for. `files` stand in for
 * recorded sources of the same base name, and `options` are added to the recorded ones. */
int vk_work_read_records(struct vk_work *work, const char *folder, const char *const *files,
                         const char *const *options);

/* lib/cli/build.c: brings all of the work into the cache. A failed variant is only counted. */
int vk_work_build(struct vk_work *work);

/* lib/cli/check.c: lists what the pack lacks, and returns the exit status. */
int vk_work_check(struct vk_work *work, const char *pack, bool json);

/* lib/cli/shard.c: reads "I/N" or "auto". */
int vk_work_set_shard(struct vk_work *work, const char *text);
/* Whether the variant with this number is this shard's. */
bool vk_work_takes(const struct vk_work *work, size_t number);

#endif
