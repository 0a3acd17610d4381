/* The CUDA driver, loaded at run time. Its calls are declared here so that building needs no CUDA;
 * a test compares them with cuda.h. */
#ifndef VK_LAUNCH_DRIVER_H
#define VK_LAUNCH_DRIVER_H

#include <stdbool.h>

#include "base/error.h"
#include "source/arch.h"

typedef unsigned vk_cu_result;
typedef struct CUctx_st *vk_cu_context;
typedef struct CUmod_st *vk_cu_module;
typedef struct CUfunc_st *vk_cu_function;
typedef struct CUstream_st *vk_cu_stream;

enum {
    VK_CUDA_ERROR_OUT_OF_MEMORY = 2,
    VK_CU_LIMIT_STACK_SIZE = 0,
    VK_CU_STREAM_CAPTURE_MODE_RELAXED = 2,
    VK_CU_STREAM_CAPTURE_STATUS_ACTIVE = 1,
    VK_CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 0,
    VK_CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES = 1,
    VK_CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES = 3,
    VK_CU_FUNC_ATTRIBUTE_NUM_REGS = 4,
    VK_CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8,
    VK_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
    VK_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76,
    VK_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = 97
};

#define VK_DRIVER_CALLS(X)                                                                        \
    X(cuCtxGetId, vk_cu_context, unsigned long long *)                                            \
    X(cuLaunchKernel, vk_cu_function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
      unsigned, vk_cu_stream, void **, void **)                                                   \
    X(cuInit, unsigned)                                                                           \
    X(cuDriverGetVersion, int *)                                                                  \
    X(cuGetErrorString, vk_cu_result, const char **)                                              \
    X(cuDeviceGetCount, int *)                                                                    \
    X(cuDeviceGet, int *, int)                                                                    \
    X(cuDeviceGetName, char *, int, int)                                                          \
    X(cuDeviceGetAttribute, int *, unsigned, int)                                                 \
    X(cuDevicePrimaryCtxGetState, int, unsigned *, int *)                                         \
    X(cuDevicePrimaryCtxRetain, vk_cu_context *, int)                                             \
    X(cuDevicePrimaryCtxRelease_v2, int)                                                          \
    X(cuCtxGetCurrent, vk_cu_context *)                                                           \
    X(cuCtxPushCurrent_v2, vk_cu_context)                                                         \
    X(cuCtxPopCurrent_v2, vk_cu_context *)                                                        \
    X(cuCtxGetDevice, int *)                                                                      \
    X(cuCtxGetLimit, size_t *, unsigned)                                                          \
    X(cuCtxSetLimit, unsigned, size_t)                                                            \
    X(cuStreamGetCtx, vk_cu_stream, vk_cu_context *)                                              \
    X(cuStreamIsCapturing, vk_cu_stream, unsigned *)                                              \
    X(cuThreadExchangeStreamCaptureMode, unsigned *)                                              \
    X(cuModuleLoadData, vk_cu_module *, const void *)                                             \
    X(cuModuleUnload, vk_cu_module)                                                               \
    X(cuModuleGetFunction, vk_cu_function *, vk_cu_module, const char *)                          \
    X(cuFuncGetAttribute, int *, unsigned, vk_cu_function)                                        \
    X(cuFuncSetAttribute, vk_cu_function, unsigned, int)

struct vk_driver {
#define VK_MEMBER(name, ...) vk_cu_result (*name)(__VA_ARGS__);
    VK_DRIVER_CALLS(VK_MEMBER)
#undef VK_MEMBER
    void *library;
};

/* Usable once vk_driver_start() has succeeded. */
extern struct vk_driver vk_cuda;

/* Loads the driver, without initializing it. Returns its CUDA version, such as 13000, or 0. */
int vk_driver_version(void);
/* Loads and initializes it. Fails with DRIVER. */
int vk_driver_start(void);

/* VALKERN_OK, or a MEMORY or DRIVER failure that says what was being done. */
int vk_driver_check(vk_cu_result result, const char *doing);

/* Of a device handle; 0 on failure. */
vk_arch vk_device_arch(int device);

#endif
