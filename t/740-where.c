/* A condition that is settled without some values must come out the same whatever they are. */
#include <stdio.h>

#include "cli/where.h"
#include "tap.h"

enum { NAMES = 3, TRIALS = 3000 };
static const char *const names[] = {"a", "b", "c"};
static uint64_t seed = 1;

static void add_condition(struct vk_buf *out, int depth)
{
    static const char *const joints[] = {"&&", "||", "&&", "||", "==", "+", "?", "!"};
    const char *joint = joints[tap_random(&seed) % VK_COUNT(joints)];
    if (!depth || tap_random(&seed) % 4 == 0) {
        vk_buf_puts(out, names[tap_random(&seed) % NAMES]);
        return;
    }
    vk_buf_puts(out, "(");
    if (*joint != '!')
        add_condition(out, depth - 1);
    vk_buf_puts(out, joint);
    add_condition(out, depth - 1);
    if (*joint == '?') {
        vk_buf_puts(out, ":");
        add_condition(out, depth - 1);
    }
    vk_buf_puts(out, ")");
}

int main(void)
{
    int wrong = 0, settled = 0, open = 0;
    tap_begin();
    for (int trial = 0; trial < TRIALS; trial++) {
        struct vk_arena arena = {0};
        struct vk_buf text = {0};
        const struct vk_expr *expr;
        int values[NAMES] = {0}, missing = (int)(tap_random(&seed) % NAMES);
        uint64_t needed;
        int64_t partial, full;
        add_condition(&text, 4);
        MUST(vk_expr_parse(&arena, text.data, &(struct vk_scope){names, NAMES}, &expr));
        for (int i = 0; i < NAMES; i++)
            values[i] = (int)(tap_random(&seed) % 3);
        wrong += vk_where_eval(expr, values, 1U << missing, &needed, &partial) != NULL;
        wrong += needed && needed != 1U << missing;
        open += needed != 0;
        settled += !needed && vk_expr_uses(expr, missing);
        for (values[missing] = 0; !needed && values[missing] < 3; values[missing]++)
            if (vk_expr_eval(expr, values, NULL, &full) || full != partial)
                wrong += printf("# %s without %s\n", text.data, names[missing]) > 0;
        vk_buf_free(&text);
        vk_arena_free(&arena);
    }
    OK(!wrong, "what is settled without a value holds for every value");
    OK(settled > TRIALS / 10 && open > TRIALS / 10,
       "%d conditions were settled so, and %d were not", settled, open);
    return tap_end();
}
