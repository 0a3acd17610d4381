/* What --where has beyond a size expression: text, and rows that lack values. */
#ifndef VK_CLI_WHERE_H
#define VK_CLI_WHERE_H

#include "expr/expr.h"

/* Adds the condition to `out`. For each comparison of a name with quoted text it calls `stand_in`,
 * which adds the name of a value that is 1 where the two are equal. Fails with ARGUMENT. */
int vk_where_rewrite(const char *condition, struct vk_buf *out,
                     int (*stand_in)(void *context, struct vk_span name, struct vk_span text,
                                     struct vk_buf *out),
                     void *context);

/* Evaluates without the values that have a bit in `unknown`. If the result depends on some, their
 * bits are left in *needed; `false && x` and `x && false` need no x. Returns as vk_expr_eval(). */
const char *vk_where_eval(const struct vk_expr *expr, const int *values, uint64_t unknown,
                          uint64_t *needed, int64_t *result);

#endif
