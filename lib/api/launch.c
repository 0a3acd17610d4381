/* The public ways to launch. Each gets its own copy of the hit, with what it does not use folded
 * away. */
#include <stdlib.h>

#include "api/structs.h"
#include "launch/hit.h"

static const valkern_config no_config = VALKERN_CONFIG_INIT;

/* For a config of an earlier release, or a wrong one. */
__attribute__((noinline)) static int launch_widened(struct vk_launch request)
{
    valkern_config config;
    int status = vk_take_config(&config, request.config);
    request.config = &config;
    return status ? status : vk_hit(request);
}

VK_INLINE int launch_with(struct vk_launch request)
{
    if (!request.config) {
        request.config = &no_config;
        return vk_hit(request);
    }
    request.configured = true;
    return request.config->struct_size == sizeof no_config ? vk_hit(request)
                                                           : launch_widened(request);
}

int valkern_launch(valkern_kernel *kernel, struct CUstream_st *stream, void **args)
{
    return launch_with((struct vk_launch){.kernel = kernel, .stream = stream, .args = args});
}

int valkern_launch_with(valkern_kernel *kernel, const valkern_config *config,
                        struct CUstream_st *stream, void **args)
{
    return config ? launch_with((struct vk_launch){
                        .kernel = kernel, .config = config, .stream = stream, .args = args})
                  : valkern_launch(kernel, stream, args);
}

int valkern_launch_checked(valkern_kernel *kernel, const valkern_config *config,
                           struct CUstream_st *stream, void **args, size_t count,
                           const size_t *arg_sizes)
{
    static const size_t none[1];
    if (count && !arg_sizes)
        return vk_fail(VALKERN_ERROR_ARGUMENT, "arg_sizes is NULL");
    return launch_with((struct vk_launch){.kernel = kernel,
                                          .config = config,
                                          .stream = stream,
                                          .args = args,
                                          .count = count,
                                          .arg_sizes = count ? arg_sizes : none});
}

int valkern_resolve(valkern_kernel *kernel, const valkern_config *config,
                    struct CUstream_st *stream, void **args, valkern_call **call)
{
    if (!call)
        return vk_fail(VALKERN_ERROR_ARGUMENT, "there is no place for the call");
    *call = NULL;
    return launch_with((struct vk_launch){
        .kernel = kernel, .config = config, .stream = stream, .args = args, .call = call});
}

void valkern_call_free(valkern_call *call)
{
    free(call);
}
