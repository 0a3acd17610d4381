/* The fuzz targets without a fuzzer: on sound inputs, on seeded changes to those, and on the inputs
 * in t/data/faults that once broke them. Given a folder, it writes the sound ones there instead. */
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/os.h"
#include "compile/protocol.h"
#include "faults/rig.h"
#include "fuzz/targets.h"

static struct {
    const char *target;
    struct vk_buf bytes;
} inputs[256];
static int input_count;

static void add(const char *target, struct vk_span bytes)
{
    MUST(input_count == VK_COUNT(inputs));
    inputs[input_count].target = target;
    vk_buf_add(&inputs[input_count++].bytes, bytes.data, bytes.size);
}

static void add_files(const char *target, const char *pattern)
{
    glob_t found;
    for (size_t i = 0, none = glob(pattern, 0, NULL, &found); !none && i < found.gl_pathc; i++) {
        struct vk_buf bytes = {0};
        int fd = open(found.gl_pathv[i], O_RDONLY);
        MUST(vk_read_all(fd, 1 << 24, &bytes) || close(fd));
        add(target, vk_buf_span(&bytes));
        vk_buf_free(&bytes);
    }
    globfree(&found);
}

static int add_entry(void *context, struct vk_entry *entry)
{
    struct vk_buf cubin = {0}, files = {0}, request = {0}, reply = {0};
    add("entries", vk_buf_span(&entry->bytes));
    if (entry->notes.size && !vk_decompress(entry->cubin, &cubin)) {
        add("notes", entry->notes);
        add("cubins", vk_buf_span(&cubin));
    }
    if (entry->files.size && !vk_decompress(entry->files, &files)) {
        vk_request_encode(&(struct vk_request){entry->identity, vk_buf_span(&files),
                                               .constants.count = 1, .cache = "c", .timeout = 1},
                          &request);
        vk_reply_encode(&(struct vk_reply){.status = 4, .message = "m", .arch_count = 2}, &reply);
        add("protocol", vk_buf_span(&request));
        add("protocol", vk_buf_span(&reply));
    }
    vk_buf_free(&cubin);
    vk_buf_free(&files);
    vk_buf_free(&request);
    vk_buf_free(&reply);
    return VALKERN_OK;
}

static void gather(void)
{
    static const char *const texts[][2] = {
        {"expressions", "val::ceil_div(p, n) * -k, n ? val::pow(2, 010) : ~m >> 0x3, !(q % r)"},
        {"expressions", "k<{max(n, 2) + round_up(n, 8)}, {{{min(m, k) <= 3 || true}}}>"},
        {"lists", "n < m\fn=1..9:2,16\fm=n+1,max(n,4)..12"},
        {"tables", "\xef\xbb\xbf# sizes\r\nname,\"n\",m\r\n\"a,\"\"b\",1.0,2e1\r\nc,+3,4\r\n"},
        {"tables", "| n | m |\n|---|---|\n| 1 | 2 |\n"},
        {"tables", "sep=;\nn;m\n1 000;2,0\n"},
        {"tables", "n\tm\n1\t2\n"},
        {"sources", "#define S(x) #x\n#define J(a, b) a##b\n#include S(J(a, .h))\n#include H\n"
                    "#if __has_include(\"b.h\")\n# include <cuda_fp16.h> /* c */\n#endif\n"
                    "template <int> __global__ void k() { R\"x(\")x\"; sizeof(1'0); } // \\\n"
                    "\f#pragma once\n#include \"../a.h\"\n\f-DH=\"a.h\"\fk<{n}>"},
        {"sources", "#include <valkern/kernel.cuh>\nVAL_KERNEL(k, VAL(n)) {}\n\f\f-std=c++20"}};
    valkern_cache *cache;
    valkern_kernel *kernel;
    valkern_spec spec = {.struct_size = sizeof spec,
                         .name = "k<{n}>",
                         .text = "template <int> __global__ void k() {} __global__ void f() {}",
                         .options = LIST("-DA={n*m}", "-I."),
                         .headers = LIST("a.h", "int a;"),
                         .sizes = LIST("n", "m"),
                         .fallback = "f"};
    for (size_t i = 0; i < VK_COUNT(texts); i++)
        add(texts[i][0], vk_span_of(texts[i][1]));
    MUST(rig_open(LIST("policy=wait", "record=records"), &cache, &kernel));
    MUST(rig_launch(kernel, 3, true) || valkern_kernel_create(cache, &spec, &kernel));
    MUST(valkern_launch_with(
        kernel, &(valkern_config){sizeof(valkern_config), (int[]){1, 2}, {1}, {1}}, NULL, NULL));
    valkern_close(cache);
    struct vk_cache_file file;
    MUST(vk_cache_file_open(&file, "cache", false) || vk_db_refresh(&file.db) ||
         vk_db_each(&file.db, NULL, 0, add_entry, NULL));
    vk_cache_file_close(&file);
    for (int i = 0; i < 8; i++)
        MUST(rig_commit("small", i, VK_SECOND));
    MUST(RIG_RUN("pack", "-o", "all.valpack"));
    add_files("records", "records/*");
    add_files("pages", "small/" VK_CACHE_FILE);
    add_files("pages", "all.valpack");
}

/* In a block of just its size, so that a sanitizer sees a read past the end. */
static void try(const struct fuzz_target *target, struct vk_span input, uint64_t seed)
{
    size_t size = seed % 8 == 7 ? tap_random(&seed) % (input.size + 1) : input.size;
    char *copy = malloc(size + !size);
    if (!copy)
        abort();
    memcpy(copy, input.data, size);
    for (uint64_t changes = seed && size ? 1 + seed % 3 : 0; changes; changes--) {
        uint64_t bits = tap_random(&seed);
        copy[bits % size] = (char)(bits >> 63 ? (int)(bits >> 32) : copy[(bits >> 32) % size]);
    }
    target->run((struct vk_span){copy, size});
    free(copy);
}

static int exercise(int index)
{
    const struct fuzz_target *target = &fuzz_targets[index];
    int tried = 0;
    MUST(!freopen("/dev/null", "w", stderr));
    for (int i = 0; i < input_count; i++)
        for (int seed = 0; seed < 300 && !strcmp(inputs[i].target, target->name); seed++, tried++)
            try(target, vk_buf_span(&inputs[i].bytes), seed);
    exit(!tried);
}

int main(int argc, char **argv)
{
    char path[PATH_MAX];
    rig_begin();
    rig_need_compiler();
    gather();
    for (const struct fuzz_target *target = fuzz_targets; target->name; target++) {
        snprintf(path, sizeof path, SOURCE_DIR "/t/data/faults/%s-*", target->name);
        add_files(target->name, path);
    }
    for (int i = 0; argc > 1 && i < input_count; i++) {
        snprintf(path, sizeof path, "%s/%s", argv[1], inputs[i].target);
        MUST(vk_make_folders(path, 0777));
        snprintf(path, sizeof path, "%s/%s/seed-%d", argv[1], inputs[i].target, i);
        int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0666);
        MUST(vk_write_all(fd, vk_buf_span(&inputs[i].bytes)) || close(fd));
    }
    for (int i = 0; argc == 1 && fuzz_targets[i].name; i++)
        IS(rig_wait(rig_fork(exercise, i)), 0, "any bytes will do for %s", fuzz_targets[i].name);
    return rig_end();
}
