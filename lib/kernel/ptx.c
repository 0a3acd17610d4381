/* Splitting PTX into its functions and variables, and following the references between them. */
#include "kernel/ptx.h"

#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "base/text.h"

struct item {
    struct vk_span text; /* what follows its name */
    enum { UNSEEN, OPEN, DONE } state;
};

struct module {
    struct vk_buf items;
    struct vk_map names; /* of the items */
    struct vk_map seen;  /* numbers each name and register in the order of first use */
    struct vk_buf essence;
    bool recurses;
};

static bool is_word_char(char c)
{
    return vk_is_name_char(c) || c == '$' || c == '%' || c == '.';
}

/* A word, a string or one mark; empty at the end. Comments and .loc lines are passed over. */
static struct vk_span next_token(const char **at)
{
    const char *start = *at + strspn(*at, " \t\n");
    while (!strncmp(start, "//", 2) || (!strncmp(start, ".loc", 4) && !is_word_char(start[4]))) {
        start += strcspn(start, "\n");
        start += strspn(start, " \t\n");
    }
    const char *end = start + (*start != 0);
    if (*start == '"') {
        end += strcspn(end, "\"\n");
        end += *end == '"';
    }
    while (is_word_char(*start) && is_word_char(*end))
        end++;
    *at = end;
    return (struct vk_span){start, (size_t)(end - start)};
}

static bool is_name(struct vk_span token)
{
    return token.size && is_word_char(*token.data) && !strchr(".0123456789", *token.data);
}

/* Takes a function or a variable off the text. A definition replaces an earlier declaration. */
static int read_item(struct module *module, const char **at, bool function)
{
    struct vk_span name = {0}, token;
    int round = 0, curly = 0;
    while ((token = next_token(at)).size) {
        char c = *token.data;
        round += (c == '(') - (c == ')');
        curly += (c == '{') - (c == '}');
        if (!name.size && !round && is_name(token))
            name = token;
        if (!curly && (c == ';' || (c == '}' && function)))
            break;
    }
    if (!name.size)
        return VALKERN_OK;
    const char *rest = name.data + name.size;
    struct item item = {{rest, (size_t)(*at - rest)}, UNSEEN};
    int index = (int)(module->items.size / sizeof item);
    vk_buf_add(&module->items, &item, sizeof item);
    return module->items.failed ? vk_no_memory() : vk_map_put(&module->names, name, index);
}

static int read_module(struct module *module, const char *at)
{
    int status = VALKERN_OK, curly = 0;
    for (struct vk_span token; !status && (token = next_token(&at)).size;) {
        bool function = vk_span_is(token, ".entry") || vk_span_is(token, ".func");
        curly += (*token.data == '{') - (*token.data == '}');
        if (!curly && (function || vk_span_is(token, ".global") || vk_span_is(token, ".const") ||
                       vk_span_is(token, ".shared")))
            status = read_item(module, &at, function);
    }
    return status;
}

/* Registers, labels and mangled names: the compiler chose them, or they hold a type's name. */
static bool is_arbitrary(struct vk_span token)
{
    return *token.data == '_' || *token.data == '$' ||
           (*token.data == '%' && strchr("0123456789", token.data[token.size - 1]) &&
            strchr("rpfh", token.data[1]));
}

static void add_token(struct module *module, struct vk_span token)
{
    if (is_arbitrary(token)) {
        int number = vk_map_get(&module->seen, token);
        if (number < 0 && vk_map_put(&module->seen, token, number = (int)module->seen.count))
            module->essence.failed = true;
        vk_buf_printf(&module->essence, "#%d ", number);
    } else {
        vk_buf_add(&module->essence, token.data, token.size);
        vk_buf_puts(&module->essence, " ");
    }
}

/* Declarations of parameters and registers are left out: their uses tell all that matters. */
static void visit(struct module *module, struct vk_span name, int depth)
{
    int index = is_name(name) ? vk_map_get(&module->names, name) : -1;
    struct item *item = index < 0 ? NULL : (struct item *)(void *)module->items.data + index;
    if (!item || item->state == DONE)
        return;
    if (item->state == OPEN || depth > 1000) {
        module->recurses |= item->text.data[item->text.size - 1] == '}';
        return;
    }
    item->state = OPEN;
    const char *at = item->text.data, *end = at + item->text.size;
    for (struct vk_span token; at < end && (token = next_token(&at)).size;) {
        if (vk_span_is(token, ".param") || vk_span_is(token, ".reg")) {
            at += strcspn(at, ",;)");
            continue;
        }
        module->recurses |=
            vk_span_is(token, ".callprototype") || vk_span_is(token, ".calltargets");
        add_token(module, token);
        visit(module, token, depth + 1);
    }
    item->state = DONE;
}

static int walk(const char *ptx, const char *symbol, bool *recurses, struct vk_hash *hash)
{
    struct module module = {0};
    int status = read_module(&module, ptx);
    if (!status) {
        visit(&module, vk_span_of(symbol), 0);
        status = vk_buf_status(&module.essence);
    }
    *recurses = module.recurses;
    *hash = vk_hash128(vk_buf_span(&module.essence));
    vk_buf_free(&module.items);
    vk_buf_free(&module.essence);
    vk_map_free(&module.names);
    vk_map_free(&module.seen);
    return status;
}

bool vk_ptx_recurses(const char *ptx, const char *symbol)
{
    bool recurses = false;
    return strstr(ptx, ".func") && (walk(ptx, symbol, &recurses, &(struct vk_hash){0}) || recurses);
}

int vk_ptx_fingerprint(const char *ptx, const char *symbol, struct vk_hash *hash)
{
    return walk(ptx, symbol, &(bool){0}, hash);
}

/* Adds a hash of each name in the .file lines, which are numbered from 1; or 0 for the dialect's.
 */
static void hash_files(const char *ptx, struct vk_buf *hashes)
{
    static const char mark[] = "\t.file\t", ours[] = "valkern/";
    for (const char *at = ptx; (at = strstr(at, mark));) {
        at += strcspn(at, "\"");
        struct vk_span name = next_token(&at);
        const char *last = memrchr(name.data, '/', name.size);
        bool dialect = last && last + 1 - name.data >= (ptrdiff_t)strlen(ours) &&
                       !strncmp(last + 1 - strlen(ours), ours, strlen(ours)) &&
                       !strncmp(at - 5, ".cuh", 4);
        uint64_t hash = dialect ? 0 : vk_hash64(name) | 1;
        vk_buf_add(hashes, &hash, sizeof hash);
    }
}

static int by_value(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

int vk_ptx_hash_lines(const char *ptx, struct vk_hash *hash)
{
    static const char mark[] = "\t.loc\t";
    struct vk_buf files = {0}, lines = {0};
    hash_files(ptx, &files);
    for (const char *at = ptx; (at = strstr(at, mark));) {
        char *end;
        size_t file = strtoul(at + sizeof mark - 1, &end, 10) - 1;
        uint64_t number = strtoul(end, &end, 10),
                 name =
                     file < files.size / sizeof name ? ((uint64_t *)(void *)files.data)[file] : 0,
                 line = name + number;
        if (name && number)
            vk_buf_add(&lines, &line, sizeof line);
        at = end;
    }
    uint64_t *list = (void *)lines.data;
    size_t count = lines.size / sizeof *list, kept = 0;
    if (count)
        qsort(list, count, sizeof *list, by_value);
    for (size_t i = 0; i < count; i++)
        if (!kept || list[i] != list[kept - 1])
            list[kept++] = list[i];
    *hash = vk_hash128((struct vk_span){vk_buf_text(&lines), kept * sizeof *list});
    int status = files.failed ? vk_no_memory() : vk_buf_status(&lines);
    vk_buf_free(&files);
    vk_buf_free(&lines);
    return status;
}
