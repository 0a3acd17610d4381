/* Telling a user's variables from the others in a cubin's symbol table. */
#include "kernel/globals.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "kernel/elf.h"

static bool starts_with(struct vk_span word, const char *start)
{
    return word.size >= strlen(start) && !memcmp(word.data, start, strlen(start));
}

/* For the first word of a name. */
static bool is_foreign(struct vk_span word, bool is_scope)
{
    static const char *const libraries[] = {"val", "cuda",   "nv",  "nvcuda",
                                            "cub", "thrust", "std", "cooperative_groups"};
    static const char *const starts[] = {"__", "val_", "valkern_"};
    for (size_t i = 0; i < VK_COUNT(starts); i++)
        if (starts_with(word, starts[i]))
            return true;
    return !vk_is_name(word) || *word.data == '$' ||
           (is_scope && vk_name_index(libraries, VK_COUNT(libraries), word) >= 0);
}

/* Adds the name in the source, and returns whether the symbol is the user's. A mangled one is _ZN,
 * words that each follow their length, and E; so anything in a template or a function fails. */
static bool source_name(const char *symbol, struct vk_buf *name)
{
    if (strncmp(symbol, "_Z", 2) != 0) {
        vk_buf_puts(name, symbol);
        return !is_foreign(vk_span_of(symbol), false);
    }
    bool nested = symbol[2] == 'N';
    const char *at = symbol + 2 + nested;
    for (at += *at == 'L'; *at >= '1' && *at <= '9'; at += *at == 'L') {
        char *start;
        size_t length = strtoul(at, &start, 10);
        if (strnlen(start, length) < length)
            return false;
        struct vk_span word = {start, length};
        at = start + length;
        /* NVRTC's scope for what is static, and an unnamed namespace. */
        if (starts_with(word, "_INTERNAL_") || starts_with(word, "_GLOBAL__N_"))
            continue;
        if (!name->size && is_foreign(word, *at && *at != 'E'))
            return false;
        vk_buf_printf(name, "%s%.*s", name->size ? "::" : "", (int)length, start);
    }
    return name->size && !strcmp(at, nested ? "E" : "");
}

static bool has_set_byte(struct vk_span bytes)
{
    for (size_t i = 0; i < bytes.size; i++)
        if (bytes.data[i])
            return true;
    return false;
}

int vk_cubin_globals(struct vk_arena *arena, struct vk_span cubin, struct vk_global **list,
                     int *count)
{
    struct vk_symbols symbols = vk_elf_symbols(cubin);
    unsigned constants = vk_elf_find(cubin, ".nv.constant3", ""),
             filled = vk_elf_find(cubin, ".nv.global.init", ""),
             empty = vk_elf_find(cubin, ".nv.global", "");
    struct vk_buf found = {0}, name = {0};
    Elf64_Sym symbol;
    const char *text;
    for (size_t i = 0; (text = vk_elf_symbol(symbols, i, &symbol)); i++) {
        unsigned section = symbol.st_shndx;
        vk_buf_truncate(&name, 0);
        if (!section || (section != constants && section != filled && section != empty) ||
            !symbol.st_size || !source_name(text, &name))
            continue;
        struct vk_global global = {.name = vk_arena_copy(arena, vk_buf_span(&name)),
                                   .symbol = vk_arena_copy(arena, vk_span_of(text)),
                                   .bytes = symbol.st_size,
                                   .constant = section == constants,
                                   .initialized =
                                       has_set_byte(vk_span_part(vk_elf_contents(cubin, section),
                                                                 symbol.st_value, symbol.st_size))};
        found.failed |= !global.name || !global.symbol;
        vk_buf_add(&found, &global, sizeof global);
    }
    found.failed |= name.failed;
    vk_buf_free(&name);
    *count = found.failed ? 0 : (int)(found.size / sizeof **list);
    *list = (void *)vk_arena_take(arena, &found);
    if (!*list)
        *count = 0;
    return *list ? VALKERN_OK : vk_no_memory();
}
