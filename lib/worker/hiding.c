/* Which macros are hidden, and the lines that hide them. */
#include "worker/hiding.h"

#include <string.h>

#include "source/scan.h"

bool vk_is_toolkit_macro(const char *option)
{
    static const char *const starts[] = {"_",       "NDEBUG",      "CUDA_", "CCCL_",  "CUB_",
                                         "THRUST_", "LIBCUDACXX_", "NV_",   "CURAND_"};
    for (size_t i = 0; i < VK_COUNT(starts); i++)
        if (!strncmp(option + 2, starts[i], strlen(starts[i])))
            return true;
    return false;
}

/* Until val_defined_ is, there is nothing to hide. */
void vk_add_directive(struct vk_buf *out, const char *option)
{
    size_t name = strcspn(option, "=");
    if (option[1] == 'U')
        vk_buf_printf(out, "#undef %s\n", option + 2);
    else
        vk_buf_printf(out, "#define %.*s %s\n\n#define val_defined_\n", (int)name - 2, option + 2,
                      option[name] ? option + name + 1 : "1");
}

static struct vk_span name_of(const struct vk_hiding *hiding, int index)
{
    const char *name = hiding->macros[index] + 2;
    return (struct vk_span){name, strcspn(name, "=(")};
}

/* Of several options for one macro, the last counts. */
static bool is_hidden(const struct vk_hiding *hiding, int index)
{
    const struct vk_shown *shown = &hiding->shown;
    return hiding->macros[index][1] == 'D' && !shown->redefined[index] &&
           (shown->hide_tested || !shown->tested[index]) &&
           (index + 1 == hiding->count ||
            !vk_span_equal(name_of(hiding, index), name_of(hiding, index + 1)));
}

bool vk_hiding_any(const struct vk_hiding *hiding)
{
    for (int i = 0; i < hiding->count; i++)
        if (is_hidden(hiding, i))
            return true;
    return false;
}

bool vk_hiding_shows_tested(const struct vk_hiding *hiding)
{
    return !hiding->shown.hide_tested && memchr(hiding->shown.tested, true, (size_t)hiding->count);
}

static int hidden_named(const struct vk_hiding *hiding, struct vk_token token)
{
    for (int i = 0; token.kind == VK_NAME && i < hiding->count; i++)
        if (hiding->macros[i][2] == *token.text.data &&
            vk_span_equal(name_of(hiding, i), token.text) && is_hidden(hiding, i))
            return i;
    return -1;
}

/* Takes the next directive's first word. One in a comment only costs a macro its hiding. */
static bool next_directive(const char *text, const char **at, struct vk_span *word)
{
    while ((*at = strchr(*at, '#'))) {
        const char *before = (*at)++;
        while (before > text && (before[-1] == ' ' || before[-1] == '\t'))
            before--;
        if (before == text || strchr("\n/", before[-1])) {
            *word = vk_scan(at).text;
            return true;
        }
    }
    return false;
}

/* A default under #ifndef leaves the option's value. */
void vk_hiding_see_user(struct vk_hiding *hiding, const char *text)
{
    bool guarded[VK_MAX_OPTIONS] = {false};
    struct vk_span word;
    for (const char *at = text; hiding->count && next_directive(text, &at, &word);) {
        int index = hidden_named(hiding, vk_scan(&at));
        if (index < 0)
            continue;
        if (vk_span_is(word, "undef") || (vk_span_is(word, "define") && !guarded[index]))
            hiding->changed = hiding->shown.redefined[index] = true;
        guarded[index] = vk_span_is(word, "ifndef");
    }
}

void vk_hiding_see_toolkit(struct vk_hiding *hiding, const char *text)
{
    struct vk_span word;
    for (const char *at = text; !hiding->shown.hide_tested && next_directive(text, &at, &word);) {
        if (strncmp(word.data, "if", 2) != 0 && strncmp(word.data, "elif", 4) != 0)
            continue;
        for (struct vk_token token; (token = vk_scan(&at)).kind > VK_NEWLINE;) {
            int index = hidden_named(hiding, token);
            if (index >= 0)
                hiding->changed = hiding->shown.tested[index] = true;
        }
    }
}

void vk_hiding_write(const struct vk_hiding *hiding, bool restore, struct vk_buf *out)
{
    vk_buf_puts(out, "#ifdef val_defined_\n");
    for (int i = 0; i < hiding->count; i++) {
        if (!is_hidden(hiding, i))
            continue;
        vk_buf_printf(out, "#undef %.*s\n", (int)name_of(hiding, i).size, name_of(hiding, i).data);
        if (restore)
            vk_add_directive(out, hiding->macros[i]);
    }
    vk_buf_puts(out, "#endif\n");
}
