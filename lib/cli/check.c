/* warm --check: what a pack lacks, and why. It compiles nothing and needs no compiler. */
#include <stdio.h>

#include "cli/output.h"
#include "cli/work.h"
#include "store/explain.h"

struct check {
    bool json;
    size_t missing;
    struct vk_entry entry;
};

static void report(struct vk_work *work, struct vk_item item, const struct vk_query *query,
                   struct check *check)
{
    struct vk_buf why = {0}, names = {0};
    if (!vk_explain_miss(&work->builder->store, VALKERN_FROM_PACK, query, &why))
        vk_buf_puts(&why, "the pack has no such kernel, or its entry is damaged");
    if (check->json) {
        for (int i = 0; i < query->constants.count; i++)
            vk_buf_join(&names, ",", item.task->size_names[i]);
        printf("%s\n  {\"kernel\": ", check->missing ? "," : "");
        vk_json_text(query->definition->name);
        printf(", \"arch\": \"%s\", \"sizes\": ", vk_arch_name(query->arch).text);
        vk_json_sizes(vk_buf_text(&names), query->variant ? &query->constants : NULL);
        fputs(", \"reason\": ", stdout);
        vk_json_text(vk_buf_text(&why));
        fputs("}", stdout);
    } else {
        printf("missing: %s for %s: ", vk_item_label(item).text, vk_arch_name(query->arch).text);
        vk_print_text(vk_buf_text(&why), 0);
        putchar('\n');
    }
    check->missing++;
    vk_buf_free(&why);
    vk_buf_free(&names);
}

static int check_item(struct vk_work *work, struct vk_item item, void *context)
{
    struct check *check = context;
    struct vk_query query = vk_item_query(work, item);
    int status = vk_item_find(work, item, VALKERN_FROM_PACK, &query, &check->entry);
    if (status != VK_ABSENT)
        return status;
    report(work, item, &query, check);
    return VALKERN_OK;
}

/* Any architecture's generic build names the sizes. With none, that build is all there is to
 * report. */
static int find_shape(struct vk_work *work, struct vk_item item, void *unused)
{
    struct vk_query query = vk_item_query(work, item);
    struct vk_entry *generic = &item.task->generics[item.arch];
    int status = vk_store_find(&work->builder->store, VALKERN_FROM_PACK, &query, generic);
    query.match = VK_ANY_ARCH;
    if (status == VK_ABSENT)
        status = vk_store_find(&work->builder->store, VALKERN_FROM_PACK, &query, generic);
    (void)unused;
    return status == VK_ABSENT ? VALKERN_OK : status;
}

int vk_work_check(struct vk_work *work, const char *pack, bool json)
{
    struct check check = {.json = json};
    int status = vk_cli_use_pack(work->builder, pack);
    if (!status)
        status = vk_work_each(work, true, find_shape, NULL);
    for (struct vk_task *task = work->tasks; task && !status; task = task->next)
        status = vk_task_make_rows(work, task);
    if (status)
        return vk_exit(status);
    fputs(json ? "{\"missing\": [" : "", stdout);
    if (!(status = vk_work_each(work, true, check_item, &check)))
        status = vk_work_each(work, false, check_item, &check);
    vk_entry_free(&check.entry);
    if (json)
        fputs("],\n ", stdout);
    vk_work_report(work, json);
    if (!json) {
        vk_print_text(pack, 0);
        printf(": %zu variants present, %zu builds missing, %zu failed\n", work->cached,
               check.missing, work->failed);
    }
    return status ? vk_exit(status) : check.missing || work->failed ? VK_EXIT_FAILED : 0;
}
