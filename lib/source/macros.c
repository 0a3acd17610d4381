/* A bounded search through the ways in which a line's macros could be expanded, in any order. */
#include "source/macros.h"

#include <string.h>

#include "base/text.h"
#include "source/scan.h"

enum { MOST_FORMS = 1024, LONGEST_FORM = 1024, MOST_ARGUMENTS = 8 };

struct macro {
    struct vk_span name;
    const char *rest; /* its parameters, if it starts with '(', and its body */
    int earlier;      /* the definition of this name before it, or -1 */
};

struct search {
    struct vk_arena arena;
    const char *forms[MOST_FORMS];
    int count;
    bool failed, gave_up;
};

void vk_macros_define(struct vk_macros *macros, const char *definition)
{
    struct macro macro = {.name = vk_scan(&definition).text};
    macro.rest = definition;
    vk_buf_add(&macros->list, &macro, sizeof macro);
}

void vk_macros_free(struct vk_macros *macros)
{
    vk_buf_free(&macros->list);
    vk_map_free(&macros->latest);
}

/* Left until a line needs it, since few sources have one. */
static bool index_names(struct vk_macros *macros)
{
    struct macro *list = (void *)macros->list.data;
    for (; macros->indexed < (int)(macros->list.size / sizeof *list); macros->indexed++) {
        struct macro *macro = &list[macros->indexed];
        macro->earlier = vk_map_get(&macros->latest, macro->name);
        if (vk_map_put(&macros->latest, macro->name, macros->indexed))
            return false;
    }
    return !macros->list.failed;
}

/* Splits "(a, b(c, d))" and returns where it ends, or NULL. */
static const char *split(const char *at, struct vk_span parts[MOST_ARGUMENTS], int *count)
{
    const char *start = NULL;
    *count = 0;
    for (int depth = 0; *at && *at != '\n' && *count < MOST_ARGUMENTS; at++) {
        if (*at == '(' && depth++ == 0) {
            start = at + 1;
        } else if (!start) {
            break;
        } else if ((*at == ',' && depth == 1) || (*at == ')' && --depth == 0)) {
            start += strspn(start, " ");
            struct vk_span part = {start, (size_t)(at - start)};
            while (part.size && part.data[part.size - 1] == ' ')
                part.size--;
            parts[(*count)++] = part;
            start = at + 1;
            if (*at == ')')
                return start;
        }
    }
    return NULL;
}

/* Adds a body without its spaces, which a header's name would not have; that also does ##. */
static void add_body(struct vk_buf *out, const char *body, const struct vk_span *params,
                     const struct vk_span *args, int count)
{
    int hashes = 0;
    for (struct vk_token token;
         (token = vk_scan(&body)).kind > VK_NEWLINE && out->size <= LONGEST_FORM;) {
        if (vk_span_is(token.text, "#")) {
            hashes++;
            continue;
        }
        struct vk_span text = token.text;
        for (int i = 0; i < count; i++)
            if (vk_span_equal(token.text, params[i]))
                text = args[i];
        vk_buf_printf(out, hashes == 1 ? "\"%.*s\"" : "%.*s", (int)text.size, text.data);
        hashes = 0;
    }
}

static void add_form(struct search *search, struct vk_buf *form)
{
    search->failed |= form->failed;
    if (search->count < MOST_FORMS && form->size <= LONGEST_FORM &&
        vk_name_index(search->forms, search->count, vk_buf_span(form)) < 0) {
        search->forms[search->count] = vk_arena_take(&search->arena, form);
        search->failed |= !search->forms[search->count++];
    }
    vk_buf_free(form);
}

static void expand_one(struct search *search, const char *form, struct vk_span use,
                       const struct macro *macro)
{
    struct vk_span params[MOST_ARGUMENTS], args[MOST_ARGUMENTS];
    int count = 0, given = 0;
    const char *body = macro->rest, *after = use.data + use.size;
    if (*body == '(') {
        body = split(body, params, &count);
        after = split(after, args, &given);
    }
    search->gave_up |=
        body && count && memmem(params[count - 1].data, params[count - 1].size, "...", 3);
    if (!body || !after || count != given)
        return;
    struct vk_buf next = {0};
    vk_buf_add(&next, form, (size_t)(use.data - form));
    add_body(&next, body + (*body == '='), params, args, count); /* '=' is a -D option's */
    vk_buf_puts(&next, after);
    add_form(search, &next);
}

/* The operand of __has_include ends before the line does. */
static size_t operand_size(const char *line)
{
    size_t size = 0;
    for (int depth = 0; line[size] && (depth += (line[size] == '(') - (line[size] == ')')) >= 0;)
        size++;
    return size;
}

int vk_macros_expand(struct vk_macros *macros, const char *line, struct vk_buf *headers)
{
    const struct macro *list = (const void *)macros->list.data;
    struct search search = {.failed = !index_names(macros)};
    struct vk_buf first = {0};
    add_body(&first, line, NULL, NULL, 0);
    vk_buf_truncate(&first, operand_size(vk_buf_text(&first)));
    add_form(&search, &first);
    for (int i = 0; i < search.count && !search.failed; i++) {
        const char *form = search.forms[i];
        size_t length = strlen(form);
        if (length > 2 && strchr("\"<", *form) && strpbrk(form + 1, "\">") == form + length - 1)
            vk_buf_add(headers, form, length + 1);
        for (struct vk_span word = {form, 0}; *word.data && search.count < MOST_FORMS;
             word = (struct vk_span){word.data + word.size + !word.size, 0}) {
            while (vk_is_name_char(word.data[word.size]))
                word.size++;
            for (int m = word.size ? vk_map_get(&macros->latest, word) : -1; m >= 0;
                 m = list[m].earlier)
                expand_one(&search, form, word, &list[m]);
        }
    }
    macros->gave_up = search.gave_up || search.count == MOST_FORMS;
    vk_arena_free(&search.arena);
    return search.failed ? vk_no_memory() : vk_buf_status(headers);
}
