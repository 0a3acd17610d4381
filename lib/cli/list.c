/* valkern list. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"
#include "cli/output.h"

struct kernel {
    struct kernel *next;
    struct vk_definition definition;
};

/* An entry without its bytes. */
struct line {
    const struct vk_definition *definition;
    struct vk_entry entry;
    size_t cubin_bytes, stored_bytes;
};

struct listing {
    const char *const *names;
    struct vk_arena arena;
    struct kernel *kernels;
    struct vk_buf lines;
};

static int note_build(void *context, struct vk_entry *entry)
{
    struct listing *listing = context;
    bool wanted = !listing->names;
    for (const char *const *name = listing->names; entry->kind >= VK_GENERIC_ENTRY && name && *name;
         name++)
        wanted |= vk_names_kernel(*name, vk_entry_kernel_name(entry));
    if (entry->kind < VK_GENERIC_ENTRY || !wanted)
        return VALKERN_OK;
    struct kernel *kernel = listing->kernels;
    while (kernel && !vk_span_equal(kernel->definition.identity, entry->identity))
        kernel = kernel->next;
    if (!kernel) {
        if (!(kernel = vk_arena_alloc(&listing->arena, sizeof *kernel)))
            return vk_no_memory();
        kernel->next = listing->kernels;
        listing->kernels = kernel;
        int status = vk_entry_definition(entry, &kernel->definition);
        if (status)
            return status;
    }
    struct line line = {&kernel->definition, *entry, vk_plain_size(entry->cubin),
                        entry->bytes.size};
    line.entry.identity = kernel->definition.identity;
    line.entry.size_names =
        vk_arena_copy(&listing->arena, vk_span_of(entry->size_names ? entry->size_names : ""));
    vk_buf_add(&listing->lines, &line, sizeof line);
    return vk_buf_status(&listing->lines);
}

static int compare_lines(const void *left, const void *right)
{
    const struct line *a = left, *b = right;
    int order = strcmp(a->definition->name, b->definition->name);
    if (order ||
        (order = memcmp(&a->definition->hash, &b->definition->hash, sizeof a->definition->hash)))
        return order;
    if (a->entry.arch != b->entry.arch || a->entry.kind != b->entry.kind)
        return (a->entry.arch != b->entry.arch ? a->entry.arch < b->entry.arch
                                               : a->entry.kind < b->entry.kind)
                   ? -1
                   : 1;
    for (int i = 0; i < a->entry.constants.count; i++) {
        int left_size = vk_constant_int(&a->entry.constants, i),
            right_size = vk_constant_int(&b->entry.constants, i);
        if (left_size != right_size)
            return left_size < right_size ? -1 : 1;
    }
    return (a->entry.toolchain > b->entry.toolchain) - (a->entry.toolchain < b->entry.toolchain);
}

static void print_json(const struct line *lines, size_t count)
{
    putchar('[');
    for (size_t i = 0; i < count; i++) {
        fputs(i ? ",\n {" : "{", stdout);
        vk_json_build(&lines[i].entry, lines[i].definition, lines[i].cubin_bytes,
                      lines[i].stored_bytes);
        putchar('}');
    }
    puts("]");
}

static void print_table(const struct line *lines, size_t count)
{
    size_t kernels = 0, variants = 0, stored = 0, cubins = 0;
    for (const struct line *line = lines; line < lines + count; line++) {
        const struct vk_resources *r = &line->entry.resources;
        if (line == lines || line->definition != line[-1].definition) {
            struct vk_buf title = {0};
            char revision[17];
            vk_buf_puts(&title, line->definition->name);
            vk_add_options(&title, line->definition);
            vk_print_text(vk_buf_text(&title), 0);
            printf(", revision %s\n  %-40s %-8s %9s %8s %8s %6s\n",
                   vk_hex(revision, &line->definition->hash, 8), "build", "arch", "registers",
                   "shared", "local", "nvrtc");
            vk_buf_free(&title);
            kernels++;
        }
        fputs("  ", stdout);
        vk_print_text(vk_entry_label(&line->entry).text, 40);
        printf(" %-8s %9u %8u %8u %4u.%u\n", vk_arch_name(line->entry.arch).text, r->registers,
               r->static_bytes + r->pool_bytes, r->local_bytes, line->entry.nvrtc_version / 1000,
               line->entry.nvrtc_version % 1000 / 10);
        variants += line->entry.kind == VK_VARIANT_ENTRY;
        stored += line->stored_bytes;
        cubins += line->cubin_bytes;
    }
    printf("%zu kernels, %zu generic builds, %zu variants; %s of cubins stored in %s\n", kernels,
           count - variants, variants, vk_amount(cubins).text, vk_amount(stored).text);
}

static int run(struct vk_builder *builder, const struct vk_args *args)
{
    struct listing listing = {.names = vk_flag_all(args, "--kernel")};
    struct vk_cache_file file;
    if (args->word_count > 1)
        return vk_usage("list takes one pack at most");
    int status = vk_cli_open(builder, args->words[0], &file);
    bool readable = !status || status == VK_ABSENT;
    status = status == VK_ABSENT ? VALKERN_OK : status;
    for (size_t i = 0; readable && i < file.found_count && status <= 0; i++) {
        int outcome = vk_db_each(&file.found[i], NULL, 0, note_build, &listing);
        status = outcome ? outcome : status;
    }
    vk_cache_file_close(&file);
    struct line *lines = (void *)vk_buf_text(&listing.lines);
    size_t count = listing.lines.size / sizeof *lines;
    if (count)
        qsort(lines, count, sizeof *lines, compare_lines);
    if (readable)
        (vk_flag(args, "--json") ? print_json : print_table)(lines, count);
    for (struct kernel *kernel = listing.kernels; kernel; kernel = kernel->next)
        vk_definition_free(&kernel->definition);
    vk_arena_free(&listing.arena);
    vk_buf_free(&listing.lines);
    return vk_exit(status);
}

const struct vk_command vk_list = {
    "list",
    "what the cache or a pack holds",
    "Usage: valkern list [PACK] [--kernel NAME]... [--json]\n\n"
    "Lists each build with its registers and its shared and local bytes, and the totals.\n",
    (const struct vk_flag[]){{"--kernel", NULL, true}, {"--json", NULL, false}, {0}},
    false,
    run};
