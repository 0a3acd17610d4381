/* Tasks and their items. */
#include "cli/work.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/os.h"
#include "base/text.h"
#include "cli/output.h"

struct vk_task *vk_work_add_task(struct vk_work *work)
{
    struct vk_task **link = &work->tasks;
    while (*link)
        link = &(*link)->next;
    return *link = calloc(1, sizeof **link);
}

void vk_work_free(struct vk_work *work)
{
    for (struct vk_task *task; (task = work->tasks); free(task)) {
        work->tasks = task->next;
        for (int i = 0; i < VK_MAX_ARCHS; i++) {
            vk_entry_free(&task->generics[i]);
            vk_interface_free(&task->interfaces[i]);
        }
        vk_definition_free(&task->definition);
        vk_buf_free(&task->rows.values);
        vk_buf_free(&task->launches);
    }
    vk_buf_free(&work->inputs);
    vk_buf_free(&work->failures);
}

void vk_work_fail(void *context)
{
    struct vk_work *work = context;
    work->failed++;
    if (work->failures.size < 16 << 20)
        vk_buf_add(&work->failures, valkern_error(), strlen(valkern_error()) + 1);
}

void vk_work_report(const struct vk_work *work, bool json)
{
    enum { MOST_SHOWN = 50 };
    const char *all = vk_buf_text(&work->failures), *end = all + work->failures.size;
    size_t shown = 0;
    for (const char *at = all; at < end && shown < MOST_SHOWN; at += strlen(at) + 1, shown++)
        vk_say("%s", at);
    if (work->failed > shown)
        vk_say("and %zu more failed; --json lists them", work->failed - shown);
    if (!json)
        return;
    printf("\"compiled\": %zu, \"cached\": %zu, \"failed\": %zu, \"failures\": [", work->compiled,
           work->cached, work->failed);
    for (const char *at = all; at < end; at += strlen(at) + 1) {
        fputs(at > all ? ",\n " : "", stdout);
        vk_json_text(at);
    }
    puts("]}");
}

static vk_arch arch_of(const struct vk_work *work, const struct vk_task *task, int index)
{
    return vk_arch_wanted(task->definition.options.target, work->archs.list[index]);
}

/* A kernel that was recorded with and without -arch is two tasks, but one on the other GPUs. And
 * the GPUs of a family share an `f` target. */
static bool is_repeated(const struct vk_work *work, const struct vk_task *task, int index)
{
    for (const struct vk_task *other = work->tasks; other != task->next; other = other->next) {
        if (!vk_hash_equal(other->definition.hash, task->definition.hash))
            continue;
        for (int i = 0; i < (other == task ? index : work->archs.count); i++)
            if (arch_of(work, other, i) == arch_of(work, task, index))
                return true;
    }
    return false;
}

/* Dealing sorted rows out in turn gives each shard its share of the large sizes too. */
int vk_work_each(struct vk_work *work, bool generic,
                 int (*visit)(struct vk_work *, struct vk_item, void *), void *context)
{
    int status = VALKERN_OK;
    size_t number = 0;
    for (struct vk_task *task = work->tasks; task; task = task->next)
        for (int arch = 0; arch < work->archs.count; arch++) {
            if (is_repeated(work, task, arch))
                continue;
            if (generic && task->definition.form != VK_UNMODIFIED && !status)
                status = visit(work, (struct vk_item){task, NULL, arch}, context);
            for (size_t row = 0; !generic && row < task->rows.count && !status && !vk_interrupted;
                 row++)
                if (vk_work_takes(work, number++))
                    status = visit(work, (struct vk_item){task, vk_row(&task->rows, row), arch},
                                   context);
        }
    return status;
}

static int add_launch(struct vk_task *task, const char *line)
{
    int row[VALKERN_MAX_SIZES], found = 0;
    for (struct vk_span word; vk_next_item(&line, ' ', &word);) {
        struct vk_span name = {word.data, strcspn(word.data, "= ")};
        int index = vk_name_index(task->size_names, task->rows.width, name);
        if (index >= 0 && name.size < word.size) {
            row[index] = (int)strtol(word.data + name.size + 1, NULL, 10);
            found |= 1 << index;
        }
    }
    if (found == (1 << task->rows.width) - 1)
        return vk_rows_add(&task->rows, row);
    return vk_fail(VALKERN_ERROR_SOURCE, "%s has other sizes now than when it was recorded",
                   task->definition.name);
}

int vk_task_make_rows(struct vk_work *work, struct vk_task *task)
{
    int status = VALKERN_OK, count = 0;
    for (int i = 0; i < work->archs.count && !status; i++) {
        struct vk_interface *interface = &task->interfaces[i];
        struct vk_outline outline = vk_outline_of(&task->generics[i]);
        vk_warn_of_notes(work->builder, &task->generics[i]);
        bool told = task->definition.form == VK_UNMODIFIED ||
                    (task->definition.form == VK_DIALECT && task->generics[i].bytes.size);
        if (told && !(status = vk_interface_read(interface, &task->definition, NULL, &outline))) {
            task->size_names = interface->names;
            count = interface->key.count;
        }
    }
    if (status || !task->size_names)
        return status;
    /* With no sizes given at all, only the generic build is wanted. */
    if (task->recipe && (*task->recipe->assignments || task->recipe->table || !count ||
                         task->definition.form == VK_UNMODIFIED)) {
        status =
            vk_rows_make(&task->rows, task->recipe, task->definition.name, task->size_names, count);
        if (!status && !task->rows.count && !work->failed)
            vk_warn(&work->builder->log, task->definition.name, "no rows",
                    "no set of sizes is left for %s: is the table empty, or --where never true?",
                    task->definition.name);
        return status;
    }
    task->rows.width = count;
    for (size_t at = 0; at < task->launches.size && !status;
         at += strlen(task->launches.data + at) + 1)
        status = add_launch(task, task->launches.data + at);
    vk_rows_sort(&task->rows);
    return status;
}

static struct vk_constants constants_of(struct vk_item item)
{
    return vk_constants_of_ints(item.sizes, item.sizes ? item.task->rows.width : 0);
}

struct vk_query vk_item_query(const struct vk_work *work, struct vk_item item)
{
    return (struct vk_query){.definition = &item.task->definition,
                             .variant = item.sizes != NULL,
                             .constants = constants_of(item),
                             .arch = arch_of(work, item.task, item.arch),
                             .match = VK_EXACT};
}

struct vk_label vk_item_label(struct vk_item item)
{
    struct vk_constants constants = constants_of(item);
    return vk_label(item.task->definition.name, item.task->size_names,
                    item.sizes ? &constants : NULL);
}

/* Fails if no GPU of the item's architecture could run these sizes. */
static int check_sizes(const struct vk_work *work, struct vk_item item)
{
    const struct vk_interface *interface = &item.task->interfaces[item.arch];
    vk_arch arch = work->archs.list[item.arch];
    struct vk_arch_name name = vk_arch_name(arch);
    struct vk_constants constants = constants_of(item);
    struct vk_plan plan;
    return interface->form
               ? vk_interface_plan(interface, &constants,
                                   (struct vk_shared_limit){vk_shared_limit(arch), name.text},
                                   &plan)
               : VALKERN_OK;
}

int vk_item_find(struct vk_work *work, struct vk_item item, int origin,
                 const struct vk_query *query, struct vk_entry *entry)
{
    int status = vk_builder_find(work->builder, origin, query, false, entry);
    work->cached += !status && item.sizes;
    if (status != VK_ABSENT || !item.sizes || !check_sizes(work, item))
        return status;
    vk_work_fail(work);
    return VALKERN_OK;
}
