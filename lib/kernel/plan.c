/* Evaluating a kernel's statements, and laying out its arrays. */
#include "kernel/plan.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "base/text.h"

int vk_block_check(const unsigned block[3], int status)
{
    if (block[0] <= VK_BLOCK_LIMIT && block[1] <= VK_BLOCK_LIMIT && block[2] <= 64 &&
        block[0] * block[1] * block[2] <= VK_BLOCK_LIMIT)
        return VALKERN_OK;
    return vk_fail(
        status,
        "a block of %u x %u x %u threads is too large; a GPU allows 1,024 in all, and 64 in z",
        block[0], block[1], block[2]);
}

static int evaluate(struct vk_plan *plan, const struct vk_statement *statement, uint64_t *bytes)
{
    int results[4] = {1, 1, 1, 1};
    for (int i = 0; i < statement->count; i++) {
        int64_t result;
        const char *problem = vk_expr_eval(statement->exprs[i], plan->values, NULL, &result);
        if (problem)
            return vk_fail(VALKERN_ERROR_SIZES, "%s", problem);
        if (statement->kind == VK_REQUIRE && !result)
            return vk_fail(VALKERN_ERROR_SIZES, "does not hold");
        if (statement->kind >= VK_SHARED && result < 1)
            return vk_fail(VALKERN_ERROR_SIZES, "an extent is %" PRId64 ", and must be at least 1",
                           result);
        results[i] = (int)result;
    }
    if (statement->kind == VK_LET)
        plan->values[statement->slot] = results[0];
    if (statement->kind == VK_BLOCK) {
        memcpy(plan->block, results, sizeof plan->block);
        return vk_block_check(plan->block, VALKERN_ERROR_NO_BUILD);
    }
    if (vk_is_array(statement)) {
        memcpy(plan->layout.slots[statement->slot].extent, results, sizeof results);
        uint64_t count = 1;
        for (int i = 0; i < 4; i++)
            if ((count *= (uint64_t)results[i]) > INT_MAX)
                return vk_fail(VALKERN_ERROR_SIZES,
                               "integer overflow in the product of the extents");
        if ((bytes[statement->slot] = count * statement->element) >> 48)
            return vk_fail(VALKERN_ERROR_SIZES, "integer overflow in the array's size");
    }
    return VALKERN_OK;
}

static uint64_t round_up(uint64_t size, uint64_t align)
{
    return (size + align - 1) / align * align;
}

/* The strictest alignment goes first, which needs the least padding. */
static void lay_out(struct vk_plan *plan, const struct vk_shape *shape, const uint64_t *bytes)
{
    const struct vk_statement *order[VK_MAX_ARRAYS];
    int count = 0;
    for (int i = 0; i < shape->statement_count; i++) {
        const struct vk_statement *array = &shape->statements[i];
        if (array->kind == VK_LOCAL)
            plan->local_bytes += round_up(bytes[array->slot], 16) + array->align - 16;
        if (array->kind != VK_SHARED)
            continue;
        int at = count++;
        for (; at > 0 && order[at - 1]->align < array->align; at--)
            order[at] = order[at - 1];
        order[at] = array;
    }
    uint64_t offsets[VK_MAX_ARRAYS];
    for (int i = 0; i < count; i++) {
        offsets[i] = round_up(plan->pool_bytes, order[i]->align);
        plan->pool_bytes = offsets[i] + bytes[order[i]->slot];
    }
    for (int i = 0; i < count; i++)
        plan->layout.slots[order[i]->slot].back = (unsigned)(plan->pool_bytes - offsets[i]);
    plan->pool_align = count ? order[0]->align : 1;
}

int vk_plan_make(struct vk_plan *plan, const struct vk_shape *shape,
                 const struct vk_constants *sizes)
{
    uint64_t bytes[VK_MAX_ARRAYS] = {0};
    int status = VALKERN_OK;
    *plan = (struct vk_plan){0};
    vk_constants_to_ints(sizes, plan->values);
    for (int i = 0; i < shape->statement_count && !status; i++)
        if (shape->statements[i].kind != VK_GRID &&
            (status = evaluate(plan, &shape->statements[i], bytes)))
            vk_statement_fail(&shape->statements[i], status);
    if (!status)
        lay_out(plan, shape, bytes);
    if (!status && plan->local_bytes > VK_LOCAL_LIMIT)
        status = vk_fail(VALKERN_ERROR_NO_BUILD,
                         "its local arrays need %s bytes for each thread; a GPU allows %s",
                         vk_digits(plan->local_bytes).text, vk_digits(VK_LOCAL_LIMIT).text);
    if (status)
        vk_set_error("%s: %s", vk_label(shape->kernel, shape->names, sizes).text, valkern_error());
    return status;
}
