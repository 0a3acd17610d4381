/* What a build tells of its kernel: its name, its parameters and its source's variables. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/fields.h"
#include "base/os.h"
#include "kernel/elf.h"
#include "kernel/globals.h"
#include "kernel/ptx.h"
#include "kernel/shape.h"
#include "kernel/signature.h"
#include "tap.h"
#include "worker/cubin.h"

#define VALKERN(words) MUST(system(BUILD_DIR "/valkern " words " >/dev/null 2>&1")) /* NOLINT */
#define FILE_ SOURCE_DIR "/t/data/described.cu "

/* `in_symbol` is false where a mangled name does not tell the kind, or the element's. */
static const struct {
    const char *name;
    int kind, element_kind, element_bytes, is_const;
    bool in_symbol;
} wanted[] = {{"n", VALKERN_KIND_SIGNED, 0, 0, 0, true},
              {"flag", VALKERN_KIND_BOOL, 0, 0, 0, true},
              {"count", VALKERN_KIND_UNSIGNED, 0, 0, 0, true},
              {"scale", VALKERN_KIND_FLOAT, 0, 0, 0, true},
              {"in", VALKERN_KIND_POINTER, VALKERN_KIND_FLOAT, 8, 1, true},
              {"half", VALKERN_KIND_POINTER, VALKERN_KIND_FLOAT, 2, 0, true},
              {"brain", VALKERN_KIND_POINTER, VALKERN_KIND_BFLOAT, 2, 1, true},
              {"both", VALKERN_KIND_STRUCT, 0, 0, 0, false},
              {"any", VALKERN_KIND_POINTER, VALKERN_KIND_VOID, 0, 0, true},
              {"rows", VALKERN_KIND_POINTER, VALKERN_KIND_SIGNED, 4, 1, true},
              {"list", VALKERN_KIND_POINTER, VALKERN_KIND_POINTER, 8, 1, true},
              {"how", VALKERN_KIND_UNSIGNED, 0, 0, 0, false},
              {"handle", VALKERN_KIND_POINTER, VALKERN_KIND_STRUCT, 0, 0, false},
              {"vectors", VALKERN_KIND_POINTER, VALKERN_KIND_STRUCT, 16, 0, false}};
enum { COUNT = VK_COUNT(wanted) };

static struct vk_span read_cubin(const char *path, struct vk_buf *cubin)
{
    int fd = open(path, O_RDONLY);
    MUST(vk_read_all(fd, 1 << 24, cubin) || close(fd));
    return vk_buf_span(cubin);
}

static const char *kernel_symbol(struct vk_span cubin)
{
    Elf64_Sym symbol;
    const char *name;
    for (size_t i = 0; (name = vk_elf_symbol(vk_elf_symbols(cubin), i, &symbol)); i++)
        if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_other & 0x10)
            return name;
    return "";
}

static bool is_wanted(const valkern_parameter *got, int i)
{
    return got->kind == wanted[i].kind && got->element_kind == wanted[i].element_kind &&
           got->element_bytes == (size_t)wanted[i].element_bytes &&
           got->is_const == wanted[i].is_const;
}

static void from_notes(struct vk_span cubin)
{
    const struct vk_definition definition = {.name = "dialect"};
    struct vk_buf notes = {0}, old = {0};
    struct vk_shape shape;
    MUST(vk_cubin_notes(cubin, &notes) || vk_shape_parse(&shape, &definition, vk_buf_span(&notes)));
    MUST(shape.param_count != COUNT);
    for (int i = 0; i < COUNT; i++)
        OK(is_wanted(&shape.parameters[i], i) && shape.parameters[i].is_size == (i == 0) &&
               !strcmp(shape.parameters[i].name, wanted[i].name),
           "the notes describe parameter %d", i + 1);
    vk_shape_free(&shape);

    struct vk_span rest = vk_buf_span(&notes), value;
    for (int tag; vk_field_next(&rest, &tag, &value);)
        if (tag <= VK_NOTE_TEXT)
            vk_field_put(&old, tag, value);
    MUST(vk_shape_parse(&shape, &definition, vk_buf_span(&old)));
    OK(shape.parameters[0].is_size && shape.parameters[2].kind == VALKERN_KIND_UNSIGNED &&
           !shape.parameters[3].kind,
       "those of format 1 tell the sizes and the integers");
    OK(vk_notes_agree(vk_buf_span(&old), vk_buf_span(&notes)), "and agree with today's");
    old.data[old.size - 2]++;
    OK(!vk_notes_agree(vk_buf_span(&old), vk_buf_span(&notes)), "unless a statement differs");
    vk_shape_free(&shape);
    vk_buf_free(&notes);
    vk_buf_free(&old);
}

static void from_symbol(const char *symbol, const char *whose)
{
    valkern_parameter list[COUNT + 1] = {0};
    int wrong = 0;
    vk_symbol_parameters(symbol, list, COUNT);
    for (int i = 0; i < COUNT; i++)
        wrong += wanted[i].in_symbol
                     ? !is_wanted(&list[i], i)
                     : list[i].element_kind ||
                           list[i].kind != (wanted[i].element_kind ? VALKERN_KIND_POINTER : 0);
    IS(wrong + list[COUNT].kind, 0, "the symbol of %s describes its parameters", whose);
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct vk_global *)a)->name, ((const struct vk_global *)b)->name);
}

static void variables(struct vk_span cubin, const char *whose)
{
    struct vk_arena arena = {0};
    struct vk_buf text = {0};
    struct vk_global *list;
    int count;
    MUST(vk_cubin_globals(&arena, cubin, &list, &count));
    qsort(list, count, sizeof *list, by_name);
    for (int i = 0; i < count; i++)
        vk_buf_printf(&text, "%s %zu%s%s%s, ", list[i].name, list[i].bytes,
                      list[i].constant ? " constant" : "", list[i].initialized ? " set" : "",
                      strcmp(list[i].symbol, "_ZN2fd7weightsE") ? "" : " mangled");
    OK(!strcmp(vk_buf_text(&text),
               "counter 8, fd::unnamed 3, fd::weights 32 constant mangled, filled 4 constant set, "
               "hidden 4, table 64 constant, "),
       "%s lists the user's variables alone: %s", whose, vk_buf_text(&text));
    vk_buf_free(&text);
    vk_arena_free(&arena);
}

static void calls(void)
{
    static const char ptx[] =
        ".func a(.param .b32 a_param_0);\n"
        ".func (.param .b32 result) leaf() { ret; }\n"
        ".func b() { { call.uni a, (param0); } }\n"
        ".func a(.param .b32 a_param_0) { call.uni b, (); }\n"
        ".global .u64 ring = generic(ring);\n"
        ".entry twice() { call leaf, (); call leaf, (); mov.u64 %rd1, ring; }\n"
        ".entry mutual() { call.uni b, (); }\n"
        ".entry indirect() { p: .callprototype ()_ (); call %rd1, (), p; }\n";
    OK(!vk_ptx_recurses(ptx, "twice"), "a function that is called twice is no recursion");
    OK(vk_ptx_recurses(ptx, "mutual"), "two that call each other are");
    OK(vk_ptx_recurses(ptx, "indirect"), "as a call through a pointer may be");
}

int main(void)
{
    struct vk_buf files[3] = {0};
    tap_begin();
    VALKERN("warm " FILE_ "dialect n=300 --arch sm_80");
    VALKERN("warm " FILE_ "'unmodified<double,{n}>' n=3 --arch sm_80");
    VALKERN("show dialect --arch sm_80 --cubin generic");
    VALKERN("show dialect n=300 --arch sm_80 --cubin variant");
    VALKERN("show unmodified n=3 --arch sm_80 --cubin unmodified");
    struct vk_span generic = read_cubin("generic", &files[0]),
                   variant = read_cubin("variant", &files[1]),
                   unmodified = read_cubin("unmodified", &files[2]);
    OK(strstr(kernel_symbol(generic), "3val7generic"), "the generic build's name says so");
    OK(strstr(kernel_symbol(variant), "3val7variant") && strstr(kernel_symbol(variant), "Li300E"),
       "and a variant's has its sizes");
    from_notes(generic);
    calls();
    from_symbol(kernel_symbol(generic), "a generic build");
    from_symbol(kernel_symbol(unmodified), "an unmodified template");
    variables(generic, "the generic build");
    variables(variant, "a variant");
    for (size_t i = 0; i < VK_COUNT(files); i++)
        vk_buf_free(&files[i]);
    return tap_end();
}
