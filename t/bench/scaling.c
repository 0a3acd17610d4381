/* Ten times the input may cost about ten times as much. Each case is timed at a tenth of a limit,
 * or of the largest use that we know, and then at the whole. */
#include <malloc.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/os.h"
#include "common.h"
#include "expr/expr.h"

enum { ROUNDS = 5, MOST_OPTIONS = 1000, MOST_HEADERS = 4000 };

static struct vk_buf text;

/* Appends the format for i = 1 to count. It may take i twice. */
static void repeat(int count, const char *format)
{
    for (int i = 1; i <= count; i++)
        vk_buf_printf(&text, format, i, i);
}

static void save(const char *path)
{
    tap_write(path, vk_buf_text(&text));
    vk_buf_truncate(&text, 0);
}

/* A plain kernel is read and hashed when it is created, and not compiled. */
static double create(valkern_spec spec, int times)
{
    valkern_cache *cache;
    valkern_kernel *kernel;
    spec.struct_size = sizeof spec;
    spec.name = "k<{n}>";
    spec.path = "main.cu";
    spec.sizes = LIST("n");
    MUST(valkern_open(&cache, LIST("cache=none")));
    int64_t start = vk_now();
    for (int i = 0; i < times; i++)
        MUST(valkern_kernel_create(cache, &spec, &kernel));
    double seconds = since(start) / 1e6;
    valkern_close(cache);
    return seconds;
}

/* With `chained`, each includes the next. */
static void write_headers(int count, bool chained)
{
    for (int i = 1; i <= count; i++) {
        char name[32];
        snprintf(name, sizeof name, "%d.h", i);
        vk_buf_printf(&text, chained && i < count ? "#include \"%d.h\"\n" : "int a%d;\n", i + 1);
        save(name);
    }
}

static double source_lines(int count)
{
    repeat(count, "#define M%08d(x) (x + %08d) // padding\n");
    save("main.cu");
    return create((valkern_spec){0}, 1);
}

static double headers(int count)
{
    write_headers(count, false);
    repeat(count, "#include \"%d.h\"\n");
    save("main.cu");
    return create((valkern_spec){0}, 1);
}

static double headers_in_memory(int count)
{
    static char names[MOST_HEADERS][16];
    static const char *pairs[2 * MOST_HEADERS + 1];
    const char **pair = pairs;
    for (int i = 0; i < count; i++, pair += 2) {
        snprintf(names[i], sizeof *names, "%d.h", i + 1);
        pair[0] = pair[1] = names[i];
    }
    *pair = NULL;
    repeat(count, "#include \"%d.h\"\n");
    save("main.cu");
    return create((valkern_spec){.headers = pairs}, 1);
}

static double headers_by_macro(int count)
{
    write_headers(count, false);
    repeat(count, "#define H%d \"%d.h\"\n");
    repeat(count, "#include H%d\n");
    save("main.cu");
    return create((valkern_spec){0}, 1);
}

static double nested_headers(int count)
{
    write_headers(count, true);
    tap_write("main.cu", "#include \"1.h\"\n");
    return create((valkern_spec){0}, 1);
}

static double compiled_headers(int count)
{
    static int serial;
    write_headers(count, false);
    repeat(count, "#include \"%d.h\"\n");
    vk_buf_printf(&text, "template <int N> __global__ void k() {} // %d\n", serial++);
    save("main.cu");
    return run_valkern(
        LIST("warm", "main.cu", "k<{n}>", "n=1", "-DA", "--arch=sm_90", "--cache=compiled"), NULL);
}

static double options(int count)
{
    static char words[MOST_OPTIONS][24];
    const char *list[MOST_OPTIONS + 1] = {0};
    for (int i = 0; i < count; i++) {
        snprintf(words[i], sizeof *words, "-DA%d={n+1}", count - i);
        list[i] = words[i];
    }
    tap_write("main.cu", "");
    return create((valkern_spec){.options = list}, 10);
}

static double kernels(int count)
{
    tap_write("main.cu", "");
    return create((valkern_spec){0}, count);
}

static double expression(int count)
{
    struct vk_arena arena = {0};
    const struct vk_expr *expr;
    for (int i = 0; i < count / 150; i++) {
        vk_buf_puts(&text, i ? "+(n" : "(n");
        repeat(149, "+n");
        vk_buf_puts(&text, ")");
    }
    int64_t start = vk_now();
    MUST(vk_expr_parse(&arena, text.data, &(struct vk_scope){LIST("n"), 1}, &expr));
    double seconds = since(start) / 1e6;
    vk_buf_truncate(&text, 0);
    vk_arena_free(&arena);
    return seconds;
}

/* The flag for a cache that has `tick` for n = 1 to count. */
static const char *cache_of(int count)
{
    static char flag[32];
    const char *folder = flag + snprintf(flag, sizeof flag, "--cache=");
    snprintf(flag, sizeof flag, "--cache=of-%d", count);
    if (stat(folder, &(struct stat){0}))
        generate_cache(folder, vk_arch_make(90), count);
    return flag;
}

static double table(int count)
{
    vk_buf_puts(&text, "n,other\n");
    repeat(count, "%d,%d\n");
    save("rows.csv");
    return run_valkern(
        LIST("warm", KERNELS, "tick", "--table=rows.csv", "--arch=sm_90", cache_of(count)), NULL);
}

static double ranges(int count)
{
    char range[32];
    snprintf(range, sizeof range, "n=1..%d", count);
    return run_valkern(
        LIST("warm", KERNELS, "tick", range, "--where=n==1", "--arch=sm_90", cache_of(1)), NULL);
}

static double launches(int count, const char *setting)
{
    valkern_cache *cache;
    valkern_kernel *tick = open_kernel(&cache, LIST(cache_of(count) + 2, setting), KERNELS, "tick");
    void *out = NULL;
    long long one = 1;
    int64_t start = vk_now();
    for (int n = 1; n <= count; n++)
        MUST(VALKERN_LAUNCH(tick, NULL, n, out, one));
    valkern_close(cache);
    return since(start) / 1e6;
}

static double loads(int count)
{
    return launches(count, "policy=wait");
}

static double record(int count)
{
    char setting[32];
    snprintf(setting, sizeof setting, "record=seen-%d", count);
    if (stat(setting + 7, &(struct stat){0}))
        launches(count, setting);
    return run_valkern(LIST("warm", "--recorded", setting + 7, "--arch=sm_90", cache_of(count)),
                       NULL);
}

/* An argument picks the kinds whose names contain it. */
int main(int argc, char **argv)
{
    static const struct {
        double (*run)(int);
        int count;
        const char *what;
    } cases[] = {{source_lines, 1000000, "lines of source"},
                 {headers, MOST_HEADERS, "headers"},
                 {headers_in_memory, MOST_HEADERS, "headers in memory"},
                 {headers_by_macro, MOST_HEADERS, "headers named by macros"},
                 {nested_headers, 200, "nested headers"},
                 {compiled_headers, MOST_HEADERS, "headers compiled"},
                 {options, MOST_OPTIONS, "options"},
                 {kernels, 10000, "kernels in one handle"},
                 {expression, 6000, "terms in an expression"},
                 {ranges, 10000000, "values of a range"},
                 {table, 100000, "rows of a table"},
                 {loads, 100000, "variants loaded and launched"},
                 {record, 100000, "sizes in a record"}};
    char name[128];
    tap_begin();
    unsetenv("VALKERN_CACHE");
    setenv("VALKERN_WORKER", BUILD_DIR "/valkern-worker", 1);
    /* Or only the smaller input would get memory that has been touched before. */
    mallopt(M_MMAP_THRESHOLD, 128 << 10);
    MUST(vk_device_open(name));
    for (size_t i = 0; i < VK_COUNT(cases); i++) {
        double tenth = INFINITY, whole = INFINITY;
        if (argc > 1 && !strstr(cases[i].what, argv[1]))
            continue;

        for (int round = 0; round < ROUNDS; round++) {
            /* Ten in a row, since one alone would catch quiet moments that the whole cannot. */
            double ten = 0;
            for (int part = 0; part < 10; part++)
                ten += cases[i].run(cases[i].count / 10);
            tenth = fmin(tenth, ten / 10);
            whole = fmin(whole, cases[i].run(cases[i].count));
        }
        report(whole / tenth, "times", 12, "%d %s, %.1f ms, against a tenth", cases[i].count,
               cases[i].what, whole * 1e3);
    }
    return 0;
}
