/* The warmup is a kernel that refers to the driver's services and returns before it calls them. */
#include "cuda/warmup.h"

#include <stdint.h>

#include "cuda/stack.h"

#define WARMUP(declarations, calls)                                                           \
    ".version 7.0\n.target sm_50\n.address_size 64\n"                                         \
    ".extern .func (.param .b32 r) vprintf(.param .b64 a, .param .b64 b);\n"                  \
    ".extern .func __assertfail(.param .b64 a, .param .b64 b, .param .b32 c, .param .b64 d, " \
    ".param .b64 e);\n" declarations ".visible .entry valkern_warmup(.param .u64 never)\n{\n" \
    ".reg .b64 a; .reg .b32 r; .reg .pred p;\n"                                               \
    "ld.param.u64 a, [never]; setp.eq.u64 p, a, 0; @p ret;\n" calls                           \
    "call (r), vprintf, (a, a); call __assertfail, (a, a, r, a, a); ret;\n}\n"

static const char without_heap[] = WARMUP("", "");
static const char with_heap[] = WARMUP(".extern .func (.param .b64 r) malloc(.param .b64 a);\n"
                                       ".extern .func free(.param .b64 a);\n",
                                       "call free, (a); call (a), malloc, (a);\n");

static int launch_warmup(const char *ptx)
{
    vk_cu_stream per_thread = (vk_cu_stream)2; /* NOLINT(performance-no-int-to-ptr) */
    vk_cu_module module;
    vk_cu_function function;
    if (vk_is_capturing(per_thread))
        return vk_fail(VALKERN_ERROR_DRIVER, "this thread's default stream is being captured");
    vk_cu_result result = vk_cuda.cuModuleLoadData(&module, ptx);
    if (result)
        return vk_driver_check(result, "loading a kernel that does nothing");
    if (!(result = vk_cuda.cuModuleGetFunction(&function, module, "valkern_warmup")))
        result = vk_cuda.cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, per_thread,
                                        (void *[]){&(uint64_t){0}}, NULL);
    vk_cuda.cuModuleUnload(module);
    return vk_driver_check(result, "launching a kernel that does nothing");
}

int vk_warmup(struct vk_context *context)
{
    int status = VALKERN_OK;
    pthread_mutex_lock(&context->load_lock);
    unsigned mode = vk_capture_relax();
    size_t stack = vk_stack_limit();
    if ((context->warm_stack != stack || context->warm_heap != context->uses_heap) &&
        !(status = launch_warmup(context->uses_heap ? with_heap : without_heap))) {
        context->warm_stack = stack;
        context->warm_heap = context->uses_heap;
    }
    vk_capture_restore(mode);
    pthread_mutex_unlock(&context->load_lock);
    return status;
}
