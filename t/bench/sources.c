/* Reading and compiling sources, against another install of valkern in the same run.
 * Usage: sources [PREFIX] */
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/os.h"
#include "common.h"

struct library {
    char command[PATH_MAX], cache[32];
    __typeof__(valkern_open) *open;
    __typeof__(valkern_kernel_from_file) *from_file;
    __typeof__(valkern_close) *close;
};

static void load(struct library *library, const char *prefix, const char *file, const char *command,
                 const char *cache)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", prefix, file);
    snprintf(library->command, sizeof library->command, "%s/%s", prefix, command);
    snprintf(library->cache, sizeof library->cache, "cache=%s", cache);
    void *handle = dlopen(path, RTLD_NOW | RTLD_DEEPBIND);
    MUST(!handle);
    *(void **)&library->open = dlsym(handle, "valkern_open");
    *(void **)&library->from_file = dlsym(handle, "valkern_kernel_from_file");
    *(void **)&library->close = dlsym(handle, "valkern_close");
}

/* Microseconds. */
static double create(const struct library *library, const char *path)
{
    valkern_cache *cache;
    valkern_kernel *kernel;
    MUST(library->open(&cache, LIST(library->cache)));
    int64_t start = vk_now();
    MUST(library->from_file(cache, path, "smooth", LIST("-Iinclude"), &kernel));
    double taken = since(start);
    library->close(cache);
    return taken;
}

static double warm(const struct library *library, const char *arguments)
{
    char line[2 * PATH_MAX];
    snprintf(line, sizeof line,
             "'%s' warm %s -Iinclude --arch sm_90 -j1 --cache none -o a.valpack >/dev/null",
             library->command, arguments);
    int64_t start = vk_now();
    MUST(system(line)); /* NOLINT(cert-env33-c) */
    return since(start);
}

/* Guarded headers of 2 KB, each of which includes two others. */
static void write_tree(const char *path, int count)
{
    struct vk_buf text = {0};
    char name[64];
    MUST(vk_make_folders("include/lib", 0777));
    for (int i = 1; i <= count; i++) {
        vk_buf_printf(&text, "#ifndef H%d\n#define H%d\n", i, i);
        if (2 * i < count)
            vk_buf_printf(&text, "#include \"%d-%d.h\"\n#include <lib/%d-%d.h>\n", count, 2 * i,
                          count, 2 * i + 1);
        for (int line = 0; line < 40; line++)
            vk_buf_printf(&text, "enum { value_%d_%d = %d }; // what the value is for\n", i, line,
                          line);
        vk_buf_puts(&text, "#endif\n");
        snprintf(name, sizeof name, "include/lib/%d-%d.h", count, i);
        tap_write(name, text.data);
        vk_buf_truncate(&text, 0);
    }
    vk_buf_printf(&text, "#include <lib/%d-1.h>\n#include \"" SMOOTH "\"\n", count);
    tap_write(path, text.data);
    vk_buf_free(&text);
}

/* Alternates the two, and gives the medians' ratio. */
static void compare(const struct library *libraries, int count,
                    double (*measure)(const struct library *, const char *), const char *argument,
                    int rounds, const char *what, double *own)
{
    double samples[2][301];
    for (int round = 0; round < rounds; round++)
        for (int i = 0; i < count; i++)
            samples[i][round] = measure(&libraries[i], argument);
    *own = quantile(samples[0], (size_t)rounds, 0.5) / 1e3;
    if (count == 2)
        report(*own * 1e3 / quantile(samples[1], (size_t)rounds, 0.5), "times", 1.1,
               "%s, %.2f ms, against the other install", what, *own);
    else
        report_aside(*own, "ms", "%s", what);
}

int main(int argc, char **argv)
{
    struct library libraries[2];
    int count = argc > 1 ? 2 : 1;
    double own;
    tap_begin();
    unsetenv("VALKERN_CACHE");
    load(&libraries[0], BUILD_DIR, ".libs/libvalkern.so", "valkern", "ours");
    if (argc > 1)
        load(&libraries[1], argv[1], "lib/libvalkern.so", "bin/valkern", "theirs");
    write_tree("small.cu", 31);
    write_tree("large.cu", 3001);
    tap_write("heavy.cu", "#include <cuda/std/array>\n#include \"" SMOOTH "\"\n");
    compare(libraries, count, create, SMOOTH, 301, "a cached creation", &own);
    compare(libraries, count, create, "small.cu", 301, "the same with 31 headers", &own);
    compare(libraries, count, create, "large.cu", 11, "the same with 3,001 headers", &own);
    report(own / 1e3, "s", 0.2, "that creation alone");
    compare(libraries, count, warm, "small.cu smooth radius=1..24", 3,
            "compiling 24 variants with 31 headers", &own);
    compare(libraries, count, warm, "heavy.cu smooth radius=1..12", 3,
            "12 with cuda/std, precompiled", &own);
    return 0;
}
