/* Loading a build, and growing the table of variants. */
#include "launch/code.h"

#include <stdlib.h>

#include "base/fields.h"

static int read_launch(struct vk_code *code, const struct vk_entry *entry,
                       const struct vk_shape *shape)
{
    code->resources = entry->resources;
    if (entry->constants.count > VALKERN_MAX_SIZES)
        return vk_fail(VALKERN_ERROR_SOURCE, "it has too many sizes");
    vk_constants_to_ints(&entry->constants, code->sizes);
    if (!(code->params = vk_arena_alloc(&code->arena, entry->params.size * sizeof *code->params)))
        return vk_no_memory();
    code->param_count = vk_field_list(entry->params, code->params, (int)entry->params.size);
    if (code->param_count < 0 ||
        (shape && code->param_count != shape->param_count + (entry->kind == VK_GENERIC_ENTRY)))
        return vk_fail(VALKERN_ERROR_SOURCE, "its parameters are not those of the generic build");
    if (!shape || !entry->grid)
        return VALKERN_OK;
    struct vk_scope scope = vk_shape_scope(shape, true);
    scope.count = 0;
    int status =
        vk_expr_parse_list(&code->arena, entry->grid, &scope, code->grid, 3, &code->grid_count);
    if (!status && code->grid_count == 1)
        code->quick_grid = vk_expr_quotient(code->grid[0]);
    return status;
}

/* From PTX the driver makes its own code, so the entry's figures do not hold. */
static vk_cu_result ask_resources(struct vk_code *code)
{
    static const unsigned attributes[] = {VK_CU_FUNC_ATTRIBUTE_NUM_REGS,
                                          VK_CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
                                          VK_CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES};
    unsigned *figures[] = {&code->resources.registers, &code->resources.static_bytes,
                           &code->resources.local_bytes};
    vk_cu_result result = 0;
    for (size_t i = 0; i < VK_COUNT(figures) && !result; i++)
        result = vk_cuda.cuFuncGetAttribute((int *)figures[i], attributes[i], code->function);
    return result;
}

static int load_image(struct vk_code *code, const char *image, const char *symbol, bool ptx)
{
    vk_cu_module module = NULL;
    vk_cu_result result = vk_cuda.cuModuleLoadData(&module, image);
    code->module = result ? NULL : module;
    if (!result && !(result = vk_cuda.cuModuleGetFunction(&code->function, module, symbol)))
        result = vk_cuda.cuFuncGetAttribute(
            &code->max_threads, VK_CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, code->function);
    if (!result && ptx)
        result = ask_resources(code);
    return vk_driver_check(result, "the driver cannot load it");
}

int vk_code_load(const struct vk_entry *entry, bool ptx, const struct vk_shape *shape,
                 struct vk_context *context, struct vk_code **code)
{
    struct vk_buf image = {0};
    if (!(*code = calloc(1, sizeof **code)))
        return vk_no_memory();
    int status = read_launch(*code, entry, shape);
    if (!status && !(status = vk_decompress(ptx ? entry->ptx : entry->cubin, &image)))
        status = load_image(*code, image.data, entry->symbol, ptx);
    vk_buf_free(&image);
    unsigned own = (*code)->resources.static_bytes;
    (*code)->dynamic_limit = own < context->shared_limit ? context->shared_limit - own : 0;
    if (!status) {
        context->uses_heap |= entry->uses_heap;
        return VALKERN_OK;
    }
    vk_code_free(*code, true);
    *code = NULL;
    return vk_fail(status < 0 ? VALKERN_ERROR_FILE : status, "%s for %s: %s",
                   vk_entry_label(entry).text, vk_arch_name(entry->arch).text, valkern_error());
}

void vk_code_free(struct vk_code *code, bool unload)
{
    if (unload && code->module)
        vk_cuda.cuModuleUnload(code->module);
    vk_arena_free(&code->arena);
    free(code);
}

int vk_code_allow_large(struct vk_code *code)
{
    int status =
        vk_driver_check(vk_cuda.cuFuncSetAttribute(
                            code->function, VK_CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                            (int)code->dynamic_limit),
                        "allowing more shared memory");
    if (!status)
        code->large = true;
    return status;
}

static void insert(struct vk_table *table, struct vk_code *code, int count)
{
    size_t at = vk_hash_sizes(code->sizes, count);
    while (table->slots[at & table->mask])
        at++;
    table->slots[at & table->mask] = code;
    table->count++;
}

bool vk_table_add(struct vk_table *_Atomic *table, struct vk_code *code, int count)
{
    struct vk_table *old = *table;
    if (!old || 4 * old->count > old->mask) {
        size_t size = old ? 2 * (old->mask + 1) : 16;
        struct vk_table *grown = calloc(1, sizeof *grown + size * sizeof *grown->slots);
        if (!grown)
            return false;
        grown->outgrown = old;
        grown->mask = size - 1;
        for (size_t i = 0; old && i <= old->mask; i++)
            if (old->slots[i])
                insert(grown, old->slots[i], count);
        *table = grown;
    }
    insert(*table, code, count);
    return true;
}

void vk_table_free(struct vk_table *table)
{
    for (struct vk_table *older; table; table = older) {
        older = table->outgrown;
        free(table);
    }
}
