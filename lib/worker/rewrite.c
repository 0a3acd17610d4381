/* Rewriting a user's files for NVRTC. */
#include "worker/rewrite.h"

#include <string.h>

#include "base/text.h"
#include "source/scan.h"
#include "worker/respell.h"

bool vk_is_toolkit_macro(const char *option)
{
    static const char *const starts[] = {"_",       "NDEBUG",      "CUDA_", "CCCL_",  "CUB_",
                                         "THRUST_", "LIBCUDACXX_", "NV_",   "CURAND_"};
    for (size_t i = 0; i < VK_COUNT(starts); i++)
        if (!strncmp(option + 2, starts[i], strlen(starts[i])))
            return true;
    return false;
}

void vk_add_directive(struct vk_buf *out, const char *option)
{
    size_t name = strcspn(option, "=");
    if (option[1] == 'U')
        vk_buf_printf(out, "#undef %s\n", option + 2);
    else
        vk_buf_printf(out, "#define %.*s %s\n\n", (int)name - 2, option + 2,
                      option[name] ? option + name + 1 : "1");
}

struct rewriter {
    struct vk_arena *arena;
    const struct vk_source *source;
    struct vk_buf hide, restore; /* the lines around a toolkit header */
    struct vk_buf files;
};

static void add_file(struct rewriter *r, const char *name, struct vk_buf *text)
{
    struct vk_file file = {.name = name, .text.size = text->size};
    file.text.data = vk_arena_take(r->arena, text);
    r->files.failed |= !name || !file.text.data;
    vk_buf_add(&r->files, &file, sizeof file);
}

static bool is_toolkit_header(const struct rewriter *r, struct vk_span name)
{
    bool toolkit = vk_is_toolkit_name(name.data);
    for (int i = 0; toolkit && i < r->source->count; i++)
        toolkit = !vk_span_is(name, r->source->files[i].name);
    return toolkit;
}

static void shield(struct rewriter *r, const struct vk_file *file, struct vk_buf *out)
{
    const char *at = file->text.data, *copied = at, *counted = at;
    unsigned line = 1;
    for (struct vk_token token; r->hide.size && (token = vk_scan(&at)).kind != VK_END;) {
        if (!vk_span_is(token.text, "#") || !vk_span_is(vk_scan(&at).text, "include"))
            continue;
        const char *open = vk_scan(&(const char *){at}).text.data;
        struct vk_span name = {open + 1,
                               *open == '<' || *open == '"' ? strcspn(open + 1, ">\"\n") : 0};
        if (!name.size || name.data[name.size] == '\n' || !is_toolkit_header(r, name))
            continue;
        for (; counted < open; counted++)
            line += *counted == '\n';
        struct vk_buf text = {0}, own_name = {0};
        vk_buf_printf(&own_name, "valkern/shield-%zu", r->files.size / sizeof *file);
        vk_buf_printf(&text, "%s#line %u \"%s\"\n#include <%.*s>\n%s", r->hide.data, line,
                      file->name, (int)name.size, name.data, vk_buf_text(&r->restore));
        vk_buf_printf(out, "%.*s\"%s\"", (int)(open - copied), copied, vk_buf_text(&own_name));
        add_file(r, vk_arena_take(r->arena, &own_name), &text);
        copied = at = name.data + name.size + 1;
    }
    vk_buf_puts(out, copied);
}

/* Whether the sources might give the macro another value: all but a default under #ifndef might. */
static bool is_redefined(const struct vk_source *source, struct vk_span name)
{
    for (int i = 0; i < source->count; i++) {
        const char *at = source->files[i].text.data;
        bool tested = false;
        for (struct vk_token last = {0}, token; (token = vk_scan(&at)).kind != VK_END;
             last = token) {
            if (!vk_span_equal(token.text, name))
                continue;
            if (vk_span_is(last.text, "undef") || (vk_span_is(last.text, "define") && !tested))
                return true;
            tested = vk_span_is(last.text, "ifndef");
        }
    }
    return false;
}

/* NVRTC has no push_macro, so a hidden macro is defined again from its option. */
static void plan_hiding(struct rewriter *r, const char *const *macros, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct vk_span name = {macros[i] + 2, strcspn(macros[i] + 2, "=(")};
        bool overridden = i + 1 < count &&
                          vk_span_equal(name, (struct vk_span){macros[i + 1] + 2,
                                                               strcspn(macros[i + 1] + 2, "=(")});
        if (macros[i][1] == 'D' && !overridden && !is_redefined(r->source, name)) {
            vk_buf_printf(&r->hide, "#undef %.*s\n", (int)name.size, name.data);
            vk_add_directive(&r->restore, macros[i]);
        }
    }
}

const struct vk_source *vk_rewrite(struct vk_arena *arena, const struct vk_definition *definition,
                                   const char *const *macros, size_t count, bool guard)
{
    struct rewriter r = {.arena = arena, .source = &definition->source};
    plan_hiding(&r, macros, count);
    for (int i = 0; i < definition->source.count; i++) {
        struct vk_buf shielded = {0}, respelled = {0};
        shield(&r, &definition->source.files[i], &shielded);
        if (guard)
            vk_respell(vk_buf_text(&shielded), &respelled);
        r.files.failed |= shielded.failed || r.hide.failed || r.restore.failed;
        add_file(&r, definition->source.files[i].name, guard ? &respelled : &shielded);
        vk_buf_free(&shielded);
    }
    struct vk_source *source = vk_arena_alloc(arena, sizeof *source);
    int total = (int)(r.files.size / sizeof(struct vk_file));
    struct vk_file *files = (void *)vk_arena_take(arena, &r.files);
    vk_buf_free(&r.hide);
    vk_buf_free(&r.restore);
    if (!source || !files)
        return NULL;
    *source = (struct vk_source){files, total};
    return source;
}
