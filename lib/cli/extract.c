/* The store keeps no log, and no variant's PTX, which would double its size. Compiles are
 * reproducible, so the build is made again for those. */
#include "cli/extract.h"

#include <string.h>
#include <unistd.h>

#include "base/os.h"
#include "kernel/lines.h"

static int compile_again(struct vk_builder *builder, const struct vk_definition *definition,
                         const struct vk_entry *build, struct vk_job *job, struct vk_entry *generic)
{
    struct vk_query query = {.definition = definition, .arch = build->arch, .match = VK_EXACT};
    int status = vk_builder_can_compile(builder, definition);
    if (status)
        return vk_fail(status, "that is not stored, and %s cannot be compiled again: %s",
                       vk_entry_label(build).text, valkern_error());
    if (build->kind == VK_VARIANT_ENTRY && definition->form == VK_DIALECT) {
        status = VK_ABSENT;
        for (int origin = VALKERN_FROM_PACK; status == VK_ABSENT && origin <= VALKERN_FROM_CACHE;
             origin++)
            status = vk_builder_find(builder, origin, &query, true, generic);
        if (status == VK_ABSENT)
            return vk_fail(VALKERN_ERROR_NOT_FOUND,
                           "compiling %s again needs its generic build, which is not stored",
                           vk_entry_label(build).text);
    }
    query.variant = build->kind == VK_VARIANT_ENTRY;
    query.constants = build->constants;
    vk_job_describe(job, &query, generic->bytes.size ? generic : NULL);
    job->unsaved = job->verbose = true;
    if (!status && !(status = vk_queue_run(&builder->queue, job)) &&
        job->entry.toolchain != build->toolchain)
        vk_say("the stored build is from another toolchain; this is what the one here makes of it");
    return status;
}

static int write_part(const char *path, struct vk_span data, bool *to_stdout)
{
    if (strcmp(path, "-") != 0)
        return vk_write_file(path, data);
    *to_stdout = true;
    int error = vk_write_all(STDOUT_FILENO, data);
    return error ? vk_fail(VALKERN_ERROR_FILE, "cannot write to standard output: %s",
                           vk_strerror(error))
                 : VALKERN_OK;
}

int vk_extract(struct vk_builder *builder, const struct vk_args *args,
               const struct vk_definition *definition, const struct vk_entry *build,
               bool *to_stdout)
{
    const char *cubin = vk_flag(args, "--cubin"), *ptx = vk_flag(args, "--ptx"),
               *log = vk_flag(args, "--compiler-log");
    struct vk_job job = {0};
    struct vk_entry generic = {0};
    struct vk_buf image = {0}, text = {0};
    int status = log || (ptx && !build->ptx.size)
                     ? compile_again(builder, definition, build, &job, &generic)
                     : VALKERN_OK;
    if (!status && cubin && !(status = vk_decompress(build->cubin, &image))) {
        vk_lines_locate(&image, &definition->source);
        status = write_part(cubin, vk_buf_span(&image), to_stdout);
    }
    if (!status && ptx &&
        !(status = vk_decompress(build->ptx.size ? build->ptx : job.entry.ptx, &text)))
        status = write_part(ptx, vk_span_of(text.data), to_stdout);
    if (!status && log)
        status = job.message ? write_part(log, vk_span_of(job.message), to_stdout) : vk_no_memory();
    vk_job_clear(&job);
    vk_entry_free(&generic);
    vk_buf_free(&image);
    vk_buf_free(&text);
    return status;
}
