/* valkern warm. */
#include <errno.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/os.h"
#include "base/text.h"
#include "cli/depfile.h"
#include "cli/output.h"
#include "cli/work.h"
#include "store/pack.h"

static int load_named(struct vk_work *work, const struct vk_args *args, struct vk_recipe *recipe)
{
    bool check_bounds = work->builder->settings.check_bounds;
    bool by_name = args->word_count == 1 || (args->word_count > 1 && strchr(args->words[1], '=') &&
                                             !strpbrk(args->words[1], "<{"));
    if (!args->word_count)
        return vk_fail(VALKERN_ERROR_ARGUMENT,
                       "warm needs FILE KERNEL NAME=VALUES...; see `valkern warm --help`");
    valkern_spec spec = {.path = by_name ? NULL : args->words[0],
                         .name = args->words[!by_name],
                         .options = args->options,
                         .fallback = vk_flag(args, "--fallback"),
                         .fallback_path = vk_flag(args, "--fallback-file")};
    struct vk_task *task = vk_work_add_task(work);
    if (!task)
        return vk_no_memory();
    recipe->assignments = args->words + 2 - by_name;
    task->recipe = recipe;
    int status = by_name ? vk_load_builtin(&task->definition, &spec, check_bounds)
                         : vk_definition_load(&task->definition, &spec, VK_EITHER, check_bounds);
    if (status == VK_ABSENT) {
        struct vk_buf names = {0};
        vk_list_builtins(&names);
        status = vk_fail(VALKERN_ERROR_ARGUMENT,
                         "warm needs a FILE and then a KERNEL, or one of the built-in kernels: %s",
                         vk_buf_text(&names));
        vk_buf_free(&names);
    }
    if (status || (status = vk_rows_make(&task->rows, recipe, spec.name, NULL, 0)) ||
        !spec.fallback)
        return status;
    if (task->definition.form != VK_UNMODIFIED)
        return vk_fail(VALKERN_ERROR_ARGUMENT, "%s is in the dialect, and needs no --fallback",
                       spec.name);
    spec = vk_fallback_spec(&spec);
    return (task = vk_work_add_task(work))
               ? vk_definition_load(&task->definition, &spec, VK_FALLBACK, false)
               : vk_no_memory();
}

static int load_work(struct vk_work *work, const struct vk_args *args, struct vk_recipe *recipe,
                     struct vk_buf *text)
{
    const char *table = vk_flag(args, "--table"), **folders = vk_flag_all(args, "--recorded");
    int status = vk_work_set_shard(work, vk_flag(args, "--shard"));
    if (!status && vk_flag(args, "--check") && vk_flag(args, "--output"))
        status =
            vk_fail(VALKERN_ERROR_ARGUMENT, "--check writes nothing, so it does not go with -o");
    if (!status && folders && (table || recipe->conditions))
        status = vk_fail(VALKERN_ERROR_ARGUMENT, "--recorded does not go with --table or --where");
    if (!status && table) {
        bool piped = !strcmp(table, "-");
        status = vk_text_read(piped ? NULL : table, VK_MAX_TABLE_BYTES, text);
        recipe->table_name = piped ? "standard input" : table;
        recipe->table = vk_buf_text(text);
        vk_buf_add(&work->inputs, table, piped ? 0 : strlen(table) + 1);
    }
    if (!status && !folders)
        status = load_named(work, args, recipe);
    for (; folders && *folders && !status; folders++)
        status = vk_work_read_records(work, *folders, args->words, args->options);
    return status ? status
                  : vk_archs_choose(&work->archs, vk_flag_all(args, "--arch"), work->builder);
}

static int compare_keys(const void *a, const void *b)
{
    return memcmp(a, b, VK_KEY_BUILD);
}

static int add_key(struct vk_buf *keys, const struct vk_entry *draft)
{
    struct vk_key key;
    int status = vk_entry_key(draft, &key);
    vk_buf_add(keys, &key, sizeof key);
    return status ? status : vk_buf_status(keys);
}

/* A build's key depends on what its compiler read, which is one of the few sets of reads that have
 * passed the kernel's check. */
static int add_item_keys(struct vk_work *work, struct vk_item item, void *keys)
{
    struct vk_query query = vk_item_query(work, item);
    struct vk_entry draft = {.kind = query.variant ? VK_VARIANT_ENTRY : VK_GENERIC_ENTRY,
                             .identity = query.definition->identity,
                             .constants = query.constants,
                             .arch = query.arch};
    int status = VALKERN_OK;
    for (int i = 0; !status && vk_source_passed(&query.definition->source, i, &draft.reads); i++)
        status = add_key(keys, &draft);
    return status;
}

static int add_kernel_keys(const struct vk_definition *definition, struct vk_buf *keys)
{
    struct vk_span reads = {0};
    int status = VALKERN_OK;
    for (int i = 0; !status && (vk_source_passed(&definition->source, i, &reads) || !i); i++) {
        struct vk_key key;
        if (reads.data && !reads.size) /* of format 1 */
            status = vk_entry_key(
                &(struct vk_entry){.kind = VK_KERNEL_ENTRY, .identity = definition->identity},
                &key);
        else
            status = vk_key_of_kernel(definition, reads, &key);
        vk_buf_add(keys, &key, sizeof key);
    }
    return status ? status : vk_buf_status(keys);
}

static bool is_listed(void *context, const struct vk_key *key)
{
    const struct vk_buf *keys = context;
    return keys->size &&
           bsearch(key, keys->data, keys->size / sizeof *key, sizeof *key, compare_keys);
}

static int write_pack(struct vk_work *work, const char *path, bool no_source)
{
    struct vk_buf keys = {0};
    struct vk_cache_file file;
    struct vk_pack_plan plan = {.path = path,
                                .wanted = is_listed,
                                .context = &keys,
                                .toolchain = vk_queue_toolchain(&work->builder->queue),
                                .no_source = no_source,
                                .stop = &vk_interrupted,
                                .least_variants = work->compiled + work->cached};
    int status = vk_cli_open(work->builder, NULL, &file);
    plan.inputs = file.found;
    plan.input_count = file.found_count;
    for (struct vk_task *task = work->tasks; task && !status; task = task->next)
        status = add_kernel_keys(&task->definition, &keys);
    for (int generic = 0; generic < 2 && !status; generic++)
        status = vk_work_each(work, generic, add_item_keys, &keys);
    if (!status && keys.size)
        qsort(keys.data, keys.size / sizeof(struct vk_key), sizeof(struct vk_key), compare_keys);
    if (!status)
        status = vk_pack_write(&plan);
    vk_cache_file_close(&file);
    vk_buf_free(&keys);
    return status;
}

/* Under srun or mpirun every rank gets the same arguments, so {shard} in a path stands for its own.
 */
static const char *with_shard(const struct vk_work *work, const char *path, char out[PATH_MAX])
{
    const char *mark = path ? strstr(path, "{shard}") : NULL;
    if (!mark)
        return path;
    snprintf(out, PATH_MAX, "%.*s%zu%s", (int)(mark - path), path, work->shard,
             mark + strlen("{shard}"));
    return out;
}

/* The command line does not say whether the fallback takes the sizes, so either way will do. */
static int check_fallback(struct vk_work *work, struct vk_item item, void *unused)
{
    const struct vk_entry *fallback = &item.task->next->generics[item.arch];
    struct vk_query query = vk_item_query(work, item);
    struct vk_entry variant = {0};
    int status = vk_store_find(&work->builder->store, VALKERN_FROM_CACHE, &query, &variant);
    if (!status && vk_fallback_compare(fallback, &variant, query.constants.count) &&
        vk_fallback_compare(fallback, &variant, 0))
        status = VALKERN_ERROR_SOURCE;
    vk_entry_free(&variant);
    (void)unused;
    return status == VK_ABSENT ? VALKERN_OK : status;
}

static int build_and_write(struct vk_work *work, const struct vk_args *args)
{
    char scratch[PATH_MAX] = "", pack_path[PATH_MAX], dep_path[PATH_MAX], index[24];
    const char *pack = with_shard(work, vk_flag(args, "--output"), pack_path);
    const char *depfile = with_shard(work, vk_flag(args, "--depfile"), dep_path);
    bool json = vk_flag(args, "--json");
    struct vk_builder *builder = work->builder;
    int64_t start = vk_now();
    int status = VALKERN_OK;
    snprintf(index, sizeof index, "%zu", work->shard);
    if (depfile && !pack)
        return vk_usage("--depfile needs -o, whose pack is the rule's target");
    if (pack && work->shards > 1 && !strcmp(vk_flag(args, "--shard"), "auto") &&
        !strstr(pack, index))
        vk_say("every shard may be writing %s; put {shard} in its name", pack);
    if (!vk_store_folder(&builder->store) && !pack)
        return vk_exit(vk_fail(
            vk_is_none(builder->settings.cache) ? VALKERN_ERROR_ARGUMENT : VALKERN_ERROR_FILE,
            "there is no cache to warm; give a folder with --cache, or write a pack with -o"));
    if (!vk_store_folder(&builder->store) && !(status = vk_scratch_make(scratch))) {
        vk_store_close(&builder->store);
        builder->settings.cache = scratch;
        builder->settings.max_size = UINT64_C(1) << 50;
        status = vk_store_open(&builder->store, &builder->settings, &builder->log);
    }
    vk_catch_interrupts();
    if (!status)
        status = vk_work_build(work);
    if (!status && vk_flag(args, "--fallback") && !vk_flag(args, "--recorded"))
        status = vk_work_each(work, false, check_fallback, NULL);
    if (!status && pack && !vk_interrupted &&
        !(status = write_pack(work, pack, vk_flag(args, "--no-source"))) && depfile)
        status = vk_write_depfile(work, depfile, pack);
    vk_scratch_remove(scratch);
    int code = vk_exit(status);
    if (code == VK_EXIT_USAGE)
        return code;
    fputs(json ? "{\"error\": " : "", stdout);
    if (json) {
        vk_json_text(status ? valkern_error() : NULL);
        fputs(", ", stdout);
    }
    vk_work_report(work, json);
    if (!json && (!status || work->compiled))
        printf("%zu compiled, %zu cached, %zu failed in %.1f s\n", work->compiled, work->cached,
               work->failed, (double)(vk_now() - start) / 1e9);
    if (vk_interrupted)
        vk_say("interrupted; what was finished is kept, and a rerun does the rest");
    return code || work->failed || vk_interrupted ? VK_EXIT_FAILED : 0;
}

static int run(struct vk_builder *builder, const struct vk_args *args)
{
    struct vk_work work = {.builder = builder, .block = vk_flag(args, "--block")};
    struct vk_buf table = {0};
    struct vk_recipe recipe = {
        .conditions = vk_flag_all(args, "--where"), .bad_row = vk_work_fail, .context = &work};
    const char *check = vk_flag(args, "--check");
    int code = vk_exit(load_work(&work, args, &recipe, &table));
    if (!code)
        code = check ? vk_work_check(&work, check, vk_flag(args, "--json"))
                     : build_and_write(&work, args);
    vk_work_free(&work);
    vk_buf_free(&table);
    return code;
}

const struct vk_command vk_warm = {
    "warm",
    "compile variants ahead of time, into the cache or a pack; needs no GPU",
    "Usage: valkern warm FILE KERNEL [NAME=VALUES...] [FLAG...]\n"
    "       valkern warm BUILTIN [NAME=VALUES...] [FLAG...]\n"
    "       valkern warm --recorded DIR [FILE...] [FLAG...]\n\n"
    "Compiles a kernel's generic build, and a variant for each combination of values.\n"
    "VALUES is 8, 4,8,16, 2..32, 32..1024:32, or an expression over earlier names.\n"
    "For a kernel that is not in the dialect, write {expr} in its name or in a -D value.\n\n"
    "  --arch LIST            sm_80,sm_90 or all-major (default: the GPUs here)\n"
    "  --table FILE           take sizes from CSV, TSV, JSON or JSON Lines; - is standard input\n"
    "  --where EXPR           only the sizes for which this holds; may compare with \"text\"\n"
    "  --recorded DIR         what programs launched under VALKERN_RECORD=DIR;\n"
    "                         a FILE stands in for a recorded source that has moved\n"
    "  -D, -I, ...            any compiler option, as the program passes them\n"
    "  --compiler=nvcc        for a file with host code\n"
    "  --block X[,Y[,Z]]      the block that an unmodified kernel is launched with, such as n,n:\n"
    "                         warn of variants whose registers cannot run it\n"
    "  --fallback NAME        also build this hand-written fallback,\n"
    "  --fallback-file FILE   from this file if it is another\n"
    "  -o, --output PACK      also write just these builds into a pack\n"
    "  --no-source            leave the sources out of it\n"
    "  --depfile FILE         write a Make rule with what the pack depends on\n"
    "  --shard I/N|auto       do one share; {shard} in PACK stands for I\n"
    "  --check PACK           compile nothing: list what PACK lacks, and exit 1 if any\n"
    "  -j N                   compiles at once (default: every core)\n"
    "  --json                 print the counts as JSON\n",
    (const struct vk_flag[]){{"--arch", "-arch", true},
                             {"--table", NULL, true},
                             {"--where", NULL, true},
                             {"--block", NULL, true},
                             {"--recorded", NULL, true},
                             {"--fallback", NULL, true},
                             {"--fallback-file", NULL, true},
                             {"--output", "-o", true},
                             {"--no-source", NULL, false},
                             {"--depfile", "-MF", true},
                             {"--shard", NULL, true},
                             {"--check", NULL, true},
                             {"--json", NULL, false},
                             {0}},
    true,
    run};
