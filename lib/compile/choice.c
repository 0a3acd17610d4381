/* No one NVRTC has every GPU: 13 dropped those below sm_75, and each lacks those made after it. */
#include "compile/choice.h"

#include <dlfcn.h>
#include <stdio.h>

#include "base/os.h"

enum { MOST_CANDIDATES = 16, MOST_ARCHS = 64 };

/* Each is examined when a search first gets that far, so the usual case loads one NVRTC. */
static struct candidate {
    bool examined;
    struct vk_toolchain toolchain;
    int major, minor, archs[MOST_ARCHS], arch_count;
} candidates[MOST_CANDIDATES];

/* One that cannot be loaded is left with no architectures. */
static int examine(struct candidate *candidate, struct vk_span item)
{
    char path[PATH_MAX];
    unsigned (*get_version)(int *, int *), (*get_count)(int *), (*get_archs)(int *);
    int count = 0;
    snprintf(path, sizeof path, "%.*s", (int)item.size, item.data);
    int status = vk_toolchain_find(&candidate->toolchain, path, 0);
    void *library = status ? NULL : dlopen(path, RTLD_NOW);
    candidate->examined = !status;
    if (library && (*(void **)&get_version = dlsym(library, "nvrtcVersion")) &&
        (*(void **)&get_count = dlsym(library, "nvrtcGetNumSupportedArchs")) &&
        (*(void **)&get_archs = dlsym(library, "nvrtcGetSupportedArchs")) &&
        !get_version(&candidate->major, &candidate->minor) && candidate->major >= 12 &&
        !get_count(&count) && count <= MOST_ARCHS && !get_archs(candidate->archs))
        candidate->arch_count = count;
    return status;
}

enum { CUBIN = 1 << 16, EXACT = 1 << 17 };

/* 0 if code for `number` is of no use. An `a` or `f` target has features that no other has. */
static unsigned merit(int number, vk_arch wanted)
{
    if (number == vk_arch_number(wanted))
        return EXACT;
    if (!vk_arch_is_plain(wanted) || number > vk_arch_number(wanted))
        return 0;
    return (unsigned)number + (vk_arch_suits(vk_arch_make(number), wanted) ? CUBIN : 0);
}

static int refuse(vk_arch wanted)
{
    const struct candidate *first = candidates;
    return vk_fail(VALKERN_ERROR_COMPILER,
                   "NVRTC %d.%d cannot compile for %s: it has sm_%d to sm_%d, and no other was "
                   "found; %s, and set VALKERN_NVRTC to it",
                   first->major, first->minor, vk_arch_name(wanted).text, first->archs[0],
                   first->archs[first->arch_count - 1],
                   vk_arch_number(wanted) < first->archs[0] ? "install CUDA 12's"
                                                            : "install a newer one");
}

int vk_compiler_choose(const char *list, vk_arch wanted, struct vk_compiler_choice *choice)
{
    struct vk_span item;
    unsigned best = 0;
    *choice = (struct vk_compiler_choice){&candidates->toolchain, wanted, false};
    for (struct candidate *at = candidates;
         best < EXACT && at < candidates + MOST_CANDIDATES && vk_next_item(&list, '\n', &item);
         at++) {
        int status = at->examined ? VALKERN_OK : examine(at, item);
        /* If the first is broken, loading it for the compile says how. */
        if (at == candidates && (status || !wanted || !at->arch_count))
            return status;
        for (int i = 0; i < at->arch_count; i++)
            if (merit(at->archs[i], wanted) > best) {
                best = merit(at->archs[i], wanted);
                *choice = (struct vk_compiler_choice){
                    &at->toolchain, best == EXACT ? wanted : vk_arch_make(at->archs[i]),
                    best < CUBIN};
            }
    }
    return best                     ? VALKERN_OK
           : candidates->arch_count ? refuse(wanted)
                                    : vk_fail(VALKERN_ERROR_COMPILER, "no NVRTC was named");
}
