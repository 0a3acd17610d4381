/* Comparing a query with its nearest neighbours in the store, from the last field to the first. */
#include "store/explain.h"

#include <string.h>

/* Of a kernel's revisions or sets of options, which may be thousands. */
enum { MOST_COMPARED = 10 };

struct survey {
    const struct vk_query *query;
    struct vk_buf text;
    struct vk_buf edit; /* how the files differ from those of an entry with the same identity */
    vk_arch last;
    bool same_kernel, present;
};

static bool is_same_kernel(struct survey *survey, const struct vk_entry *entry)
{
    const struct vk_definition *wanted = survey->query->definition;
    if (!vk_span_equal(entry->identity, wanted->identity))
        return false;
    if ((entry->kind == VK_KERNEL_ENTRY && !entry->reads.size) ||
        !vk_entry_check(entry, wanted, NULL))
        return true;
    if (!survey->edit.size)
        vk_buf_puts(&survey->edit, valkern_error());
    return false;
}

static int note_arch(void *context, struct vk_entry *entry)
{
    struct survey *survey = context;
    if (!is_same_kernel(survey, entry))
        return VALKERN_OK;
    survey->present |= survey->query->match == VK_EXACT
                           ? entry->arch == survey->query->arch
                           : vk_arch_suits(entry->arch, survey->query->arch);
    if (entry->arch != survey->last)
        vk_buf_join(&survey->text, ", ", vk_arch_name(survey->last = entry->arch).text);
    return VALKERN_OK;
}

static int note_same_kernel(void *context, struct vk_entry *entry)
{
    struct survey *survey = context;
    survey->same_kernel |= is_same_kernel(survey, entry);
    return VALKERN_OK;
}

/* Keeps the shortest account, which is that of the nearest revision. */
static int note_difference(void *context, struct vk_entry *entry)
{
    struct survey *survey = context;
    const struct vk_definition *wanted = survey->query->definition;
    struct vk_definition definition;
    struct vk_buf how = {0};
    if (!vk_entry_definition(entry, &definition))
        vk_definition_difference(wanted, &definition, &how);
    if (how.size && (!survey->text.size || how.size < survey->text.size)) {
        vk_buf_truncate(&survey->text, 0);
        vk_buf_puts(&survey->text, how.data);
    }
    vk_buf_free(&how);
    vk_definition_free(&definition);
    return VALKERN_OK;
}

const char *vk_explain_miss(struct vk_store *store, int origin, const struct vk_query *query,
                            struct vk_buf *out)
{
    struct survey survey = {.query = query};
    const char *field = NULL;
    struct vk_key key = vk_key_start(query->variant ? VK_VARIANT_ENTRY : VK_GENERIC_ENTRY,
                                     query->definition->hash, &query->constants, 0);
    vk_store_each(store, origin, &key, VK_KEY_SIZES, note_arch, &survey);
    if (survey.present) {
        field = NULL; /* it is there, and the trouble is of another kind */
    } else if (survey.text.size) {
        vk_buf_printf(out, "the architecture differs: it is there for %s, not for %s",
                      survey.text.data, vk_arch_name(query->arch).text);
        field = "architecture";
    } else {
        key = vk_key_start(VK_KERNEL_ENTRY, query->definition->hash, NULL, 0);
        if (!survey.edit.size)
            vk_store_each(store, origin, &key, VK_KEY_KERNEL, note_same_kernel, &survey);
        if (!survey.same_kernel && survey.edit.size)
            vk_buf_puts(&survey.text, survey.edit.data);
        for (int near = 1; near >= 0 && !survey.same_kernel && !survey.text.size; near--)
            vk_store_each_named(store, origin,
                                &(struct vk_name_query){query->definition, near, MOST_COMPARED},
                                note_difference, &survey);
        if (survey.same_kernel)
            vk_buf_puts(out, query->variant ? "the kernel is there, but not these sizes"
                                            : "the kernel is there, but not this build");
        else if (survey.text.size)
            vk_buf_printf(out, "a kernel of that name is there, but %s", survey.text.data);
        field = survey.same_kernel ? "sizes" : survey.text.size ? "source" : NULL;
    }
    vk_buf_free(&survey.text);
    vk_buf_free(&survey.edit);
    return field;
}

static int note_kernel(void *context, struct vk_entry *entry)
{
    struct vk_buf *out = context;
    struct vk_definition definition = {0};
    if (out->size >= 2000)
        return VK_ABSENT;
    if (!vk_definition_decode(&definition, entry->identity, vk_span_of(""))) {
        vk_buf_join(out, ", ", definition.name);
        for (int i = 0; i < definition.options.count; i++)
            vk_buf_join(out, " ", definition.options.list[i]);
        vk_buf_puts(out, definition.check_bounds ? " (check_bounds=1)" : "");
    }
    vk_definition_free(&definition);
    return VALKERN_OK;
}

void vk_list_kernels(struct vk_store *store, int origin, struct vk_buf *out)
{
    vk_store_each(store, origin, &(struct vk_key){.kind = VK_KERNEL_ENTRY}, VK_KEY_KIND,
                  note_kernel, out);
}
