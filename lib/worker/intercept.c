/* The C library's functions, under every name by which NVRTC 12 and 13 import them. */
#include "worker/intercept.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>

/* The headers declare some of these names as macros or inline functions. */
#define EXPORT(name) __asm__(name) __attribute__((visibility("default"), used))
FILE *vk_fopen(const char *path, const char *mode) EXPORT("fopen");
FILE *vk_fopen64(const char *path, const char *mode) EXPORT("fopen64");
int vk_stat(const char *path, struct stat *info) EXPORT("stat");
int vk_stat64(const char *path, struct stat *info) EXPORT("stat64");
int vk_xstat(int version, const char *path, struct stat *info) EXPORT("__xstat");
int vk_xstat64(int version, const char *path, struct stat *info) EXPORT("__xstat64");
char *vk_getcwd(char *room, size_t size) EXPORT("getcwd");

static _Thread_local struct vk_interceptor *current;

void vk_intercept(struct vk_interceptor *interceptor)
{
    current = interceptor;
}

FILE *vk_fopen(const char *path, const char *mode)
{
    struct vk_interceptor *interceptor = current;
    FILE *file = NULL, *(*real)(const char *, const char *);
    current = NULL;
    enum vk_answer answer =
        interceptor ? interceptor->open(interceptor, path, mode, &file) : VK_ASK_THE_SYSTEM;
    current = interceptor;
    if (answer == VK_ASK_THE_SYSTEM) {
        *(void **)&real = dlsym(RTLD_NEXT, "fopen");
        return real(path, mode);
    }
    errno = file ? errno : ENOENT;
    return file;
}

FILE *vk_fopen64(const char *path, const char *mode)
{
    return vk_fopen(path, mode);
}

int vk_stat(const char *path, struct stat *info)
{
    struct vk_interceptor *interceptor = current;
    current = NULL;
    enum vk_answer answer =
        interceptor ? interceptor->describe(interceptor, path, info) : VK_ASK_THE_SYSTEM;
    current = interceptor;
    if (answer == VK_ASK_THE_SYSTEM)
        return fstatat(AT_FDCWD, path, info, 0);
    errno = answer == VK_SERVED ? errno : ENOENT;
    return answer == VK_SERVED ? 0 : -1;
}

int vk_stat64(const char *path, struct stat *info)
{
    return vk_stat(path, info);
}

int vk_xstat(int version, const char *path, struct stat *info)
{
    (void)version;
    return vk_stat(path, info);
}

int vk_xstat64(int version, const char *path, struct stat *info)
{
    return vk_xstat(version, path, info);
}

char *vk_getcwd(char *room, size_t size)
{
    char *(*real)(char *, size_t);
    if (current && room && strlen(current->folder) < size)
        return memcpy(room, current->folder, strlen(current->folder) + 1);
    *(void **)&real = dlsym(RTLD_NEXT, "getcwd");
    return real(room, size);
}
