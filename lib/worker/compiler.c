/* One way in to both compilers, and to the linker behind them. */
#include "worker/compiler.h"

#include <string.h>

#include "worker/link.h"
#include "worker/nvcc.h"
#include "worker/nvrtc.h"
#include "worker/passes.h"

void vk_output_free(struct vk_output *output)
{
    vk_buf_free(&output->log);
    vk_buf_free(&output->symbol);
    vk_buf_free(&output->cubin);
    vk_buf_free(&output->ptx);
}

static bool is_link_time_option(const char *option)
{
    option += strspn(option, "-");
    return !strcmp(option, "dlto") || !strcmp(option, "dlink-time-opt") ||
           !strcmp(option, "gen-opt-lto");
}

static int compile_and_link(struct vk_compilation *compilation, const struct vk_buf *options,
                            const struct vk_toolchain *toolchain, struct vk_trace *trace,
                            struct vk_output *output)
{
    compilation->options = (const void *)options->data;
    compilation->option_count = vk_list_count(options);
    vk_output_free(output);
    int status = options->failed ? vk_no_memory()
                 : vk_options_want_nvcc(&compilation->definition->options)
                     ? vk_nvcc_compile(compilation, toolchain, trace, output)
                     : vk_nvrtc_compile(compilation, toolchain, trace, output);
    return status || compilation->ptx_only
               ? status
               : vk_link(toolchain, vk_nvrtc_version() / 1000, compilation->arch, output);
}

/* A kernel is one source, so the most that optimizing at link time could give is the whole
 * program's code. It is compiled as that, and as relocatable code only if that fails. */
int vk_compile(const struct vk_compilation *compilation, const struct vk_toolchain *toolchain,
               struct vk_trace *trace, struct vk_output *output)
{
    struct vk_compilation own = *compilation;
    struct vk_buf options = {0};
    bool link_time = false;
    for (int i = 0; i < compilation->option_count; i++)
        link_time |= is_link_time_option(compilation->options[i]);
    for (int i = 0; i < compilation->option_count; i++) {
        const char *option = compilation->options[i];
        if (!is_link_time_option(option) && strcmp(option, VK_NVCC) != 0 &&
            !(link_time && vk_option_relocates(option)))
            vk_list_add(&options, option);
    }
    int status = compile_and_link(&own, &options, toolchain, trace, output);
    if (status == VALKERN_ERROR_SOURCE && link_time) {
        vk_list_add(&options, "-rdc=true");
        own.prefix = 0;
        status = compile_and_link(&own, &options, toolchain, trace, output);
    }
    vk_buf_free(&options);
    return status;
}
