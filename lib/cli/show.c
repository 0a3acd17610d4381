/* valkern show. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/limits.h"
#include "base/os.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/extract.h"
#include "cli/gpus.h"
#include "cli/output.h"
#include "cuda/context.h"
#include "store/explain.h"

struct search {
    const char *name;
    const char *const *sizes;    /* NAME=VALUE */
    struct vk_definition wanted; /* from a source, or else only the options that were given */
    vk_arch arch, local_arch;
    struct vk_entry best;
    struct vk_definition kernel; /* without a source, the best one's with its files */
    size_t matches;
    struct vk_buf seen; /* some builds of that name that do not match */
};

static bool sizes_match(const struct vk_entry *entry, const char *const *given)
{
    int count = 0;
    uint64_t found = 0;
    for (; given[count]; count++) {
        const char *names = entry->size_names;
        struct vk_span name;
        for (int i = 0; i < entry->constants.count && vk_next_item(&names, ',', &name); i++)
            if (!strncmp(given[count], name.data, name.size) && given[count][name.size] == '=' &&
                strtol(given[count] + name.size + 1, NULL, 10) ==
                    vk_constant_int(&entry->constants, i))
                found |= UINT64_C(1) << i;
    }
    return found == (UINT64_C(1) << entry->constants.count) - 1 && count == entry->constants.count;
}

static bool kernel_matches(const struct search *search, const struct vk_entry *entry)
{
    const struct vk_options *given = &search->wanted.options;
    if (search->wanted.identity.size)
        return vk_span_equal(entry->identity, search->wanted.identity) &&
               !vk_source_check(&search->wanted.source, entry->reads, NULL);
    struct vk_definition definition;
    bool matches = !vk_entry_definition(entry, &definition) &&
                   definition.check_bounds >= search->wanted.check_bounds;
    for (int i = 0; i < given->count && matches; i++)
        matches = vk_name_index(definition.options.list, definition.options.count,
                                vk_span_of(given->list[i])) >= 0;
    vk_definition_free(&definition);
    return matches;
}

/* Of several, the one for the GPU here, then the newest architecture, then the latest written. */
static bool better(const struct search *search, const struct vk_entry *a, const struct vk_entry *b)
{
    if (a->arch != b->arch)
        return a->arch == search->local_arch ||
               (b->arch != search->local_arch && a->arch > b->arch);
    return a->kind != b->kind ? a->kind > b->kind : a->stamp > b->stamp;
}

static int consider(void *context, struct vk_entry *entry)
{
    struct search *search = context;
    if (entry->kind < VK_GENERIC_ENTRY ||
        !vk_names_kernel(search->name, vk_entry_kernel_name(entry)))
        return VALKERN_OK;
    if (!sizes_match(entry, search->sizes) || (search->arch && entry->arch != search->arch) ||
        !kernel_matches(search, entry)) {
        if (search->seen.size < 300)
            vk_buf_printf(&search->seen, "\n  %s for %s", vk_entry_label(entry).text,
                          vk_arch_name(entry->arch).text);
    } else if (!search->matches++ || better(search, entry, &search->best)) {
        vk_entry_free(&search->best);
        search->best = *entry;
        *entry = (struct vk_entry){0};
    }
    return VALKERN_OK;
}

static int find(struct vk_builder *builder, struct search *search, int last_origin)
{
    for (int origin = VALKERN_FROM_PACK; origin <= last_origin; origin++) {
        int status = vk_store_each(&builder->store, origin, NULL, 0, consider, search);
        if (status)
            return status;
        if (!search->matches)
            continue;
        if (search->wanted.identity.size)
            return VALKERN_OK;
        status = vk_store_find_definition(
            &builder->store, origin,
            &(struct vk_definition){.hash = vk_hash128(search->best.identity)}, &search->kernel);
        return status == VK_ABSENT ? vk_entry_definition(&search->best, &search->kernel) : status;
    }
    struct vk_buf why = {0};
    struct vk_query query = {.definition = &search->wanted, .arch = search->arch};
    const char *field = NULL;
    for (int origin = VALKERN_FROM_PACK;
         origin <= last_origin && search->wanted.identity.size && !field; origin++)
        field = vk_explain_miss(&builder->store, origin, &query, &why);
    if (field && !strcmp(field, "source"))
        vk_set_error("that build is not stored: %s", vk_buf_text(&why));
    else
        vk_set_error("%s%s",
                     search->seen.size ? "that build is not stored; these are, among others:"
                                       : "no such kernel is stored; see `valkern list`",
                     vk_buf_text(&search->seen));
    vk_buf_free(&why);
    return VALKERN_ERROR_NOT_FOUND;
}

struct facts {
    const struct vk_entry *entry;
    const struct vk_definition *definition;
    char key[2 * sizeof(struct vk_hash) + 1];
    unsigned block;
    bool has_occupancy;
    struct vk_occupancy occupancy;
};

/* The scan's files, then those that only the compiler found; NULL past the last. */
static const struct vk_file *file_at(const struct facts *facts, int index)
{
    const struct vk_finder *finder = facts->definition->source.finder;
    return finder && index < vk_list_count(&finder->files) ? vk_list_at(&finder->files, index)
                                                           : NULL;
}

static void print_json(const struct facts *facts)
{
    const struct vk_entry *entry = facts->entry;
    char digest[2 * sizeof(struct vk_hash) + 1];
    putchar('{');
    vk_json_build(entry, facts->definition, vk_plain_size(entry->cubin), entry->bytes.size);
    printf(", \"key\": \"%s\", \"symbol\": ", facts->key);
    vk_json_text(entry->symbol);
    fputs(", \"files\": {", stdout);
    const struct vk_file *file;
    for (int i = 0; (file = file_at(facts, i)); i++) {
        fputs(i ? ", " : "", stdout);
        vk_json_text(file->name);
        printf(": \"%s\"", vk_hex(digest, &file->digest, sizeof file->digest));
    }
    printf("}, \"block_threads\": %u, \"occupancy\": ", facts->block);
    if (facts->has_occupancy)
        printf("{\"blocks\": %u, \"threads\": %u, \"max_threads\": %u, \"limited_by\": \"%s\"}}\n",
               facts->occupancy.blocks, facts->occupancy.threads, facts->occupancy.most_threads,
               facts->occupancy.limit);
    else
        puts("null}");
}

static void print_text(const struct facts *facts)
{
    const struct vk_entry *entry = facts->entry;
    const struct vk_resources *r = &entry->resources;
    struct vk_buf text = {0}, options = {0};
    char digest[2 * sizeof(struct vk_hash) + 1];
    vk_add_options(&options, facts->definition);
    vk_buf_printf(&text, "%s for %s\n  key         %s\n  options     %s\n",
                  vk_entry_label(entry).text, vk_arch_name(entry->arch).text, facts->key,
                  options.size ? options.data : "none");
    const struct vk_file *file;
    for (int i = 0; (file = file_at(facts, i)); i++)
        vk_buf_printf(&text, "  file        %s %s\n",
                      vk_hex(digest, &file->digest, sizeof file->digest), file->name);
    vk_buf_printf(&text,
                  "  toolchain   %08x, NVRTC %u.%u\n  cubin       %s\n  registers   %u\n"
                  "  shared      %s bytes%s\n  local       %s bytes\n  spills      %u bytes "
                  "stored, %u loaded\n",
                  entry->toolchain, entry->nvrtc_version / 1000, entry->nvrtc_version % 1000 / 10,
                  vk_amount(vk_plain_size(entry->cubin)).text, r->registers,
                  vk_digits(r->static_bytes + r->pool_bytes).text,
                  entry->kind == VK_GENERIC_ENTRY ? ", and what the sizes need"
                  : r->pool_bytes                 ? ", dynamic"
                                                  : "",
                  vk_digits(r->local_bytes).text, r->spill_stores, r->spill_loads);
    if (facts->has_occupancy)
        vk_buf_printf(
            &text,
            "  occupancy   %u blocks of %u threads on a multiprocessor (%u %%), limited by %s\n",
            facts->occupancy.blocks, facts->block,
            100 * facts->occupancy.threads / facts->occupancy.most_threads, facts->occupancy.limit);
    else
        vk_buf_puts(&text, facts->block ? "  occupancy   not known for this architecture\n"
                                        : "  occupancy   give --block THREADS\n");
    vk_print_text(vk_buf_text(&text), 0);
    vk_buf_free(&text);
    vk_buf_free(&options);
}

static int present(struct vk_builder *builder, const struct search *search,
                   const struct vk_args *args)
{
    const struct vk_resources *r = &search->best.resources;
    const char *block = vk_flag(args, "--block");
    struct facts facts = {&search->best,
                          search->wanted.identity.size ? &search->wanted : &search->kernel,
                          .block = r->block[0] * r->block[1] * r->block[2]};
    bool to_stdout = false;
    struct vk_key key;
    char *end = NULL;
    if (block && ((facts.block = (unsigned)strtoul(block, &end, 10)) - 1 >= VK_BLOCK_LIMIT || *end))
        return vk_fail(VALKERN_ERROR_ARGUMENT, "--block takes a number of threads from 1 to 1024");
    int status = vk_entry_key(&search->best, &key);
    if (!status)
        status = vk_extract(builder, args, facts.definition, &search->best, &to_stdout);
    if (search->matches > 1)
        vk_say("%zu builds match; narrow that with --arch, -D or the source file", search->matches);
    vk_hex(facts.key, &key.hash, sizeof key.hash);
    facts.has_occupancy = vk_occupancy(search->best.arch, facts.block, r->registers,
                                       r->static_bytes + r->pool_bytes, &facts.occupancy);
    if (!status && !to_stdout)
        (vk_flag(args, "--json") ? print_json : print_text)(&facts);
    return status;
}

static bool is_pack(const char *path)
{
    struct vk_tree_meta meta = {0};
    int fd = vk_open(AT_FDCWD, path, O_RDONLY, 0);
    vk_read_at(fd, &meta, sizeof meta, 0);
    vk_close(&fd);
    return meta.magic == VK_LMDB_MAGIC;
}

static int run(struct vk_builder *builder, const struct vk_args *args)
{
    const char *const *words = args->words, *arch = vk_flag(args, "--arch");
    const char *file =
        args->word_count > 1 && (!strchr(words[1], '=') || strchr(words[1], '<')) ? *words++ : NULL;
    if (!*words)
        return vk_usage("show needs a KERNEL; see `valkern show --help`");
    struct search search = {.name = *words,
                            .sizes = words + 1,
                            .arch = arch ? vk_arch_parse(arch) : 0,
                            .local_arch = arch ? 0 : vk_likely_arch(),
                            .wanted.check_bounds = builder->settings.check_bounds};
    if (arch && !search.arch)
        return vk_usage("'%s' is not an architecture such as sm_90", arch);
    for (const char *const *size = search.sizes; *size; size++) {
        const char *value = strchr(*size, '=');
        if (!value || !value[1] || value[1 + strspn(value + 1, "-0123456789")])
            return vk_usage("'%s' is not NAME=NUMBER", *size);
    }
    bool pack = file && is_pack(file);
    int status = pack ? vk_cli_use_pack(builder, file) : VALKERN_OK;
    if (!status)
        status =
            file && !pack
                ? vk_definition_load(
                      &search.wanted,
                      &(valkern_spec){.path = file, .name = search.name, .options = args->options},
                      VK_EITHER, builder->settings.check_bounds)
                : vk_options_parse(&search.wanted.arena, args->options, &search.wanted.options);
    if (!status &&
        !(status = find(builder, &search, pack ? VALKERN_FROM_PACK : VALKERN_FROM_CACHE)))
        status = present(builder, &search, args);
    vk_definition_free(&search.wanted);
    vk_definition_free(&search.kernel);
    vk_entry_free(&search.best);
    vk_buf_free(&search.seen);
    return vk_exit(status);
}

const struct vk_command vk_show = {
    "show",
    "one build's key, resources, occupancy, cubin, PTX or log",
    "Usage: valkern show [FILE|PACK] KERNEL [NAME=VALUE...] [FLAG...]\n\n"
    "Shows a stored variant, or with no sizes the generic build. A source FILE means exactly that\n"
    "revision, with exactly the options given.\n\n"
    "  --arch ARCH            (default: the GPU here, or else the newest stored)\n"
    "  -D, ...                only builds with these options\n"
    "  --block THREADS        for the occupancy, if the kernel has no VAL_BLOCK\n"
    "  --cubin FILE           write the cubin; - is standard output, here and below\n"
    "  --ptx FILE             write the PTX\n"
    "  --compiler-log FILE    write all that the compiler says, with the report of ptxas -v\n"
    "  --json\n",
    (const struct vk_flag[]){{"--arch", "-arch", true},
                             {"--block", NULL, true},
                             {"--cubin", NULL, true},
                             {"--ptx", NULL, true},
                             {"--compiler-log", NULL, true},
                             {"--json", NULL, false},
                             {0}},
    true,
    run};
