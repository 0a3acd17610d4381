/* valkern doctor: each part is tried as a program would use it. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/gpus.h"
#include "cli/output.h"

enum health { GOOD, NOTE, BAD };

struct exam {
    struct vk_base *base;
    bool json, bad;
    int lines;
    struct vk_buf text;
};

/* Prints exam->text as the finding on one subject. */
static void report(struct exam *exam, const char *subject, enum health health)
{
    static const char *const words[] = {"ok", "note", "problem"};
    if (exam->json) {
        printf("%s\n {\"subject\": \"%s\", \"status\": \"%s\", \"detail\": ",
               exam->lines++ ? "," : "[", subject, words[health]);
        vk_json_text(vk_buf_text(&exam->text));
        putchar('}');
    } else {
        printf("%-8s %-8s ", subject, words[health]);
        vk_print_text(vk_buf_text(&exam->text), 0);
        putchar('\n');
    }
    exam->bad |= health == BAD;
    vk_buf_truncate(&exam->text, 0);
}

#define REPORT(exam, subject, health, ...) \
    (vk_buf_printf(&(exam)->text, __VA_ARGS__), report(exam, subject, health))

static void examine_gpus(struct exam *exam)
{
    int count = 0, device, version = vk_driver_version();
    if (vk_driver_start() || vk_cuda.cuDeviceGetCount(&count) || !count) {
        REPORT(exam, version ? "gpu" : "driver", NOTE,
               "%s; launches need an NVIDIA GPU and its driver, `valkern warm --arch` does not",
               *valkern_error() ? valkern_error() : "no GPU is visible");
        return;
    }
    REPORT(exam, "driver", GOOD, "CUDA %d.%d", version / 1000, version % 1000 / 10);
    for (int i = 0; i < count; i++) {
        char name[128] = "";
        if (!vk_cuda.cuDeviceGet(&device, i) && !vk_cuda.cuDeviceGetName(name, sizeof name, device))
            REPORT(exam, "gpu", GOOD, "%d: %s, %s", i, name,
                   vk_arch_name(vk_device_arch(device)).text);
    }
}

static void examine_headers(struct exam *exam, unsigned nvrtc_version, vk_arch arch)
{
    const struct vk_toolchain *found = &exam->base->queue.toolchain;
    if (found->include_version && found->include_version / 1000 != nvrtc_version / 1000) {
        REPORT(exam, "headers", NOTE,
               "those in %s are CUDA %u's, and some will not compile; if kernels need them, "
               "install CUDA %u's beside NVRTC",
               found->include, found->include_version / 1000, nvrtc_version / 1000);
        return;
    }
    static const valkern_spec spec = {
        .name = "probe", .text = "#include <cuda_fp16.h>\n__global__ void probe() {}\n"};
    struct vk_definition definition;
    struct vk_job job = {.definition = &definition, .variant = true, .arch = arch, .unsaved = true};
    if (vk_definition_load(&definition, &spec, VK_UNMODIFIED, false) ||
        vk_queue_run(&exam->base->queue, &job))
        REPORT(exam, "headers", NOTE,
               "kernels cannot include the toolkit's headers; set CUDA_HOME if they need to: %s",
               valkern_error());
    else
        REPORT(exam, "headers", GOOD, "a kernel that includes cuda_fp16.h compiles");
    vk_job_clear(&job);
    vk_definition_free(&definition);
}

static void examine_compiler(struct exam *exam)
{
    struct vk_base *base = exam->base;
    struct vk_compiler compiler;
    char worker[PATH_MAX];
    /* With packs, a machine that cannot compile may be just as intended. */
    enum health lack = base->store.pack_count || vk_is_none(base->settings.nvrtc) ? NOTE : BAD;
    if (vk_worker_find(base->settings.worker, worker))
        REPORT(exam, "worker", lack, "%s", valkern_error());
    else
        REPORT(exam, "worker", GOOD, "%s", worker);
    if (vk_compiler_ask(base, &compiler) || !compiler.arch_count) {
        REPORT(exam, "nvrtc", lack, "%s", valkern_error());
        return;
    }
    bool too_new = vk_driver_version() && (int)compiler.version / 1000 > vk_driver_version() / 1000;
    REPORT(exam, "nvrtc", too_new ? BAD : GOOD, "%u.%u at %s, for sm_%u to sm_%u%s",
           compiler.version / 1000, compiler.version % 1000 / 10, base->queue.toolchain.nvrtc,
           compiler.archs[0], compiler.archs[compiler.arch_count - 1],
           too_new ? "; the driver is too old for its cubins: upgrade that, or set VALKERN_NVRTC "
                     "to a CUDA 12 one"
                   : "");
    examine_headers(exam, compiler.version,
                    vk_arch_make((int)compiler.archs[compiler.arch_count - 1]));
}

static void examine_files(struct exam *exam)
{
    struct vk_base *base = exam->base;
    struct vk_cache_file file;
    char folder[PATH_MAX];
    int status = vk_cli_open(base, NULL, &file);
    vk_folder_choose(base->settings.cache, &base->log, folder);
    if (!*folder)
        REPORT(exam, "cache", NOTE, "none: every process compiles for itself");
    else if (status && status != VK_ABSENT)
        REPORT(exam, "cache", BAD, "%s%s", valkern_error(),
               status == VK_DAMAGED ? "; `valkern prune` mends it" : "");
    else if (!vk_folder_writable(folder))
        REPORT(exam, "cache", status ? BAD : NOTE,
               "%s cannot be written; set VALKERN_CACHE to a folder that can", folder);
    else
        REPORT(exam, "cache", GOOD, "%s, %s of at most %s", folder,
               vk_amount(status ? 0 : (uint64_t)file.db.seen.st_size).text,
               vk_amount(base->settings.max_size).text);
    vk_cache_file_close(&file);
    for (struct vk_db *pack = base->store.packs; pack < base->store.packs + base->store.pack_count;
         pack++)
        if (vk_db_refresh(pack))
            REPORT(exam, "pack", BAD, "%s", valkern_error());
        else
            REPORT(exam, "pack", GOOD, "%s, %s", pack->tree.path,
                   vk_amount((uint64_t)pack->seen.st_size).text);
}

static int run(struct vk_base *base, const struct vk_args *args)
{
    struct exam exam = {.base = base, .json = vk_flag(args, "--json")};
    if (args->word_count)
        return vk_usage("doctor takes no argument");
    REPORT(&exam, "valkern", GOOD, "%s, format %d", valkern_version(), VK_FORMAT);
    examine_gpus(&exam);
    examine_compiler(&exam);
    examine_files(&exam);
    fputs(exam.json ? "]\n" : "", stdout);
    vk_buf_free(&exam.text);
    return exam.bad ? VK_EXIT_FAILED : 0;
}

const struct vk_command vk_doctor = {
    "doctor",
    "what was found here, and how to mend what was not",
    "Usage: valkern doctor [--json]\n\n"
    "Tries the driver, the GPUs, the worker, NVRTC, the cache and the packs. It exits 1 if there\n"
    "is a problem; having no GPU is only a note.\n",
    (const struct vk_flag[]){{"--json", NULL, false}, {0}},
    false,
    run};
