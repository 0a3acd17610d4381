/* Finding sizeof and reinterpret_cast, and their operands, in a user's text. */
#include "worker/respell.h"

#include <string.h>

#include "source/scan.h"

static const char *after_brackets(const char *at)
{
    int depth = 0;
    do {
        struct vk_token token = vk_scan_on(&at);
        if (token.kind == VK_END)
            break;
        if (token.kind == VK_MARK)
            depth += !!strchr("([", *token.text.data) - !!strchr(")]", *token.text.data);
    } while (depth > 0);
    return at;
}

/* Where a postfix expression ends, given where its first name or bracket does. */
static const char *after_postfix(const char *at)
{
    for (;;) {
        const char *next = at, *mark = vk_scan(&next).text.data;
        if (*mark == '(' || *mark == '[') {
            at = after_brackets(mark);
        } else if (!strncmp(mark, "->", 2) || !strncmp(mark, "::", 2) ||
                   (*mark == '.' && mark[1] != '.')) {
            at = mark + (*mark == '.' ? 1 : 2);
            vk_scan(&at);
        } else {
            return at;
        }
    }
}

/* An operand without brackets gets them. */
void vk_respell(const char *text, struct vk_buf *out)
{
    const char *copied = text;
    for (struct vk_token token; (token = vk_scan(&text)).kind != VK_END;) {
        bool cast = vk_span_is(token.text, "reinterpret_cast");
        if (!cast && !vk_span_is(token.text, "sizeof"))
            continue;
        const char *rest = text;
        struct vk_token next = vk_scan_on(&rest);
        bool bracket = *next.text.data == '(';
        if (!cast && !bracket && next.kind != VK_NAME)
            continue;
        const char *first = bracket ? after_brackets(next.text.data) : rest,
                   *end = after_postfix(first);
        if (!cast && !bracket &&
            (*vk_scan(&(const char *){end}).text.data == '#' || vk_span_is(next.text, "sizeof")))
            continue; /* pasted with ## */
        vk_buf_add(out, copied, (size_t)(token.text.data - copied));
        vk_buf_puts(out, "val_");
        copied = token.text.data;
        if (!cast && (!bracket || *vk_scan(&(const char *){first}).text.data == '[')) {
            vk_buf_printf(out, "sizeof(%.*s)", (int)(end - text), text);
            copied = text = end;
        }
    }
    vk_buf_puts(out, copied);
}
