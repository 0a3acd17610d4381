/* The evaluator knows only ints, and needs every one, so both additions are made around it. */
#include "cli/where.h"

#include <string.h>

#include "base/text.h"

static const char space[] = " \t\n";

static bool is_quote(char c)
{
    return c == '"' || c == '\'';
}

/* A name or number, or quoted text with its quotes. It is empty at anything else. */
static struct vk_span operand_at(const char *at)
{
    const char *close = is_quote(*at) ? strchr(at + 1, *at) : NULL;
    struct vk_span operand = {at, close ? (size_t)(close + 1 - at) : 0};
    while (!close && vk_is_name_char(at[operand.size]))
        operand.size++;
    return operand;
}

static const char *after(struct vk_span operand)
{
    return operand.data + operand.size + strspn(operand.data + operand.size, space);
}

int vk_where_rewrite(const char *condition, struct vk_buf *out,
                     int (*stand_in)(void *context, struct vk_span name, struct vk_span text,
                                     struct vk_buf *out),
                     void *context)
{
    int status = VALKERN_OK;
    char before = '(';
    for (const char *at = condition; *at && !status;) {
        struct vk_span left = operand_at(at), right = {at, 0};
        const char *sign = after(left);
        if (left.size && (!strncmp(sign, "==", 2) || !strncmp(sign, "!=", 2)))
            right = operand_at(after((struct vk_span){sign, 2}));
        struct vk_span name = is_quote(*at) ? right : left, text = is_quote(*at) ? left : right;
        /* Only operators that bind less tightly may stand beside the comparison. */
        if (text.size && is_quote(*text.data) && vk_is_name(name) && strchr("(&|?:,", before) &&
            strchr(")&|?:,", *after(right))) {
            status = stand_in(context, name, (struct vk_span){text.data + 1, text.size - 2}, out);
            vk_buf_printf(out, " %.2s 1", sign);
            at = right.data + right.size;
        } else if (is_quote(*at)) {
            return vk_fail(VALKERN_ERROR_ARGUMENT,
                           left.size ? "text can only be compared with a column, as in name == "
                                       "\"text\" or name != \"text\""
                                     : "a quote is not closed");
        } else {
            vk_buf_add(out, at, left.size + !left.size);
            at += left.size + !left.size;
        }
        if (!strchr(space, at[-1]))
            before = at[-1];
    }
    return status ? status : vk_buf_status(out);
}

const char *vk_where_eval(const struct vk_expr *expr, const int *values, uint64_t unknown,
                          uint64_t *needed, int64_t *result)
{
    *needed = 0;
    for (int i = 0; i < 64 && unknown >> i; i++)
        *needed |= unknown >> i & 1 && vk_expr_uses(expr, i) ? UINT64_C(1) << i : 0;
    if (!*needed)
        return vk_expr_eval(expr, values, NULL, result);
    bool either = expr->op == VK_LOGICAL_OR;
    if (!either && expr->op != VK_LOGICAL_AND && expr->op != VK_NOT && expr->op != VK_CHOOSE)
        return NULL;

    uint64_t first;
    const char *problem = vk_where_eval(expr->operand[0], values, unknown, &first, result);
    bool holds = !problem && !first && *result;
    *needed = first;
    *result = expr->op == VK_NOT ? !holds : holds;
    if (problem || expr->op == VK_NOT)
        return problem;
    if (expr->op == VK_CHOOSE)
        return first ? NULL
                     : vk_where_eval(expr->operand[2 - holds], values, unknown, needed, result);
    if (!first && holds == either)
        return NULL;
    problem = vk_where_eval(expr->operand[1], values, unknown, needed, result);
    *result = *result != 0;
    if (problem || *needed || *result != either)
        *needed |= first;
    return first ? NULL : problem;
}
