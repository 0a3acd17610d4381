/* Readers against damaged, replaced and later files. The stand-in crashes on a damaged cubin. */
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/os.h"
#include "cli/cli.h"
#include "cli/device.h"
#include "faults/rig.h"
#include "store/writer.h"

static char said[4096];

/* Runs a command in this process, with its output in `said`. */
static int command(const struct vk_command *which, const char *const *argv)
{
    int saved[] = {dup(1), dup(2)}, fd = open("said", O_RDWR | O_CREAT | O_TRUNC, 0600);
    MUST(dup2(fd, 1) < 0 || dup2(fd, 2) < 0);
    int code = vk_run(which, argv);
    fflush(stdout);
    for (int i = 0; i < 2; i++)
        MUST(dup2(saved[i], i + 1) < 0 || close(saved[i]));
    memset(said, 0, sizeof said);
    MUST(pread(fd, said, sizeof said - 1, 0) < 0 || close(fd));
    return code;
}

static struct vk_buf slurp(const char *path)
{
    struct vk_buf bytes = {0};
    int fd = open(path, O_RDONLY);
    MUST(vk_read_all(fd, 1 << 24, &bytes) || close(fd));
    return bytes;
}

static void spit(const char *path, const char *bytes, size_t size)
{
    MUST(vk_write_file(path, (struct vk_span){bytes, size}));
}

/* The last pack has only the generic build, so something can always serve. */
static bool serves(const char *packs, const char *cache_setting, unsigned long long *troubles)
{
    valkern_cache *cache;
    valkern_kernel *kernel;
    MUST(valkern_open(&cache, LIST(packs, cache_setting, "nvrtc=none", "log=none")));
    bool right = !valkern_kernel_from_file(cache, RIG_PROBE, "probe", NULL, &kernel) &&
                 !valkern_preload(kernel, NULL, 0);
    for (int n = 1; n <= 8 && right; n++)
        right = !rig_launch(kernel, n, false);
    *troubles += rig_counters(cache).troubles > 0;
    valkern_close(cache);
    return right;
}

static void damage(const char *path, bool pack)
{
    enum { TRIES = 1500 };
    struct vk_buf good = slurp(path);
    unsigned long long troubles = 0;
    uint64_t seed = 3;
    int unserved = 0, unnamed = 0;
    for (int i = 0; i < TRIES; i++) {
        /* A third of the changes fall on the heads of pages, and a third are cuts. */
        size_t at = tap_random(&seed) % good.size;
        at = i % 3 == 1 ? at / 4096 * 4096 + at % 160 % (good.size - at / 4096 * 4096)
             : i        ? at
                        : good.size - 1;
        char flip = (char)(i % 3 == 2 ? 0 : 1 << tap_random(&seed) % 8);
        unsigned long long before = troubles;
        good.data[at] = (char)(good.data[at] ^ flip);
        spit(path, good.data, flip ? good.size : i == 2 ? 0 : at);
        good.data[at] = (char)(good.data[at] ^ flip);
        unserved += !(pack ? serves("packs=app.valpack:generic.valpack", "cache=none", &troubles)
                           : serves("packs=generic.valpack", "cache=cache", &troubles));
        if (pack || troubles > before)
            unnamed += command(&vk_verify, LIST(pack ? path : "--cache=cache")) != 1 ||
                       !strstr(said, "damaged");
    }
    IS(unserved, 0, "%d damaged copies of a %s: every launch is served", TRIES,
       pack ? "pack" : "cache");
    IS(unnamed, 0, "verify names the damage in %s", pack ? "every one" : "each that a reader met");
    OK(troubles > TRIES / 4, "and readers did meet it, in %llu", troubles);
    spit(path, good.data, good.size);
    vk_buf_free(&good);
}

/* Random changes seldom leave every page and entry well-formed. The next two do. */
static void misplace_entry(void)
{
    struct vk_cache_file file;
    struct vk_buf good = slurp("cache/" VK_CACHE_FILE), bad = slurp("cache/" VK_CACHE_FILE);
    MUST(vk_cache_file_open(&file, "cache", false) || vk_db_refresh(&file.db) ||
         vk_db_first(&file.db, &(struct vk_key){.kind = VK_VARIANT_ENTRY}, VK_KEY_KIND));
    for (char *key = bad.data;
         (key = memmem(key, bad.data + bad.size - key, &file.db.key, sizeof file.db.key)); key++)
        key[VK_KEY_BUILD] ^= 2;
    spit(file.path, bad.data, bad.size);
    OK(command(&vk_verify, LIST("--cache=cache")) == 1 && strstr(said, "under the wrong key"),
       "an entry under another toolchain's key is damage");
    spit(file.path, good.data, good.size);
    vk_cache_file_close(&file);
    vk_buf_free(&good);
    vk_buf_free(&bad);
}

/* A page's 16-bit pointers start at byte 16, and a branch's node starts with its child's number. */
static void misplace_page(void)
{
    struct vk_db db;
    struct vk_buf pack = slurp("app.valpack");
    uint16_t nodes[2];
    vk_db_init(&db, AT_FDCWD, "app.valpack");
    MUST(vk_db_refresh(&db) || db.tree.meta.main.depth < 2);
    char *root = pack.data + db.tree.meta.main.page * db.tree.page_size;
    memcpy(nodes, root + 18, sizeof nodes);
    memcpy(root + nodes[0], root + nodes[1], 6);
    spit("shared.valpack", pack.data, pack.size);
    OK(command(&vk_verify, LIST("shared.valpack")) == 1 && strstr(said, "do not belong there"),
       "so is a page that stands in two places");
    vk_db_close(&db);
    vk_buf_free(&pack);
}

/* With equal headers, only the file's times tell that the pages kept in memory are stale. */
static void replace_by_twin(void)
{
    struct vk_db db;
    struct vk_buf pack = slurp("app.valpack");
    spit("live.valpack", pack.data, pack.size);
    vk_db_init(&db, AT_FDCWD, "live.valpack");
    MUST(vk_db_refresh(&db));
    usleep(20000); /* more than a tick of the file system's clock */
    pack.data[db.tree.meta.main.page * db.tree.page_size] ^= 1;
    spit("live.valpack", pack.data, pack.size);
    IS(vk_db_refresh(&db), VK_DAMAGED,
       "a pack that is overwritten with the same headers is read anew");
    vk_db_close(&db);
    vk_buf_free(&pack);
}

static void replace(bool in_place)
{
    struct vk_buf packs[] = {slurp("app.valpack"), slurp("other.valpack")};
    valkern_cache *cache;
    valkern_kernel *kernel;
    spit("live.valpack", packs[0].data, packs[0].size);
    MUST(valkern_open(&cache, LIST("packs=live.valpack", "cache=none", "nvrtc=none", "log=none")));
    MUST(valkern_kernel_from_file(cache, RIG_PROBE, "probe", NULL, &kernel));
    bool right = !rig_launch(kernel, 1, false);
    for (int part = 0; part <= 4; part++) {
        spit(in_place ? "live.valpack" : "next", packs[1].data, packs[1].size * part / 4);
        MUST(!in_place && part == 4 && rename("next", "live.valpack"));
        right = right && !rig_launch(kernel, 1, false) && !rig_launch(kernel, 2 + part, false);
    }
    OK(right && !rig_launch(kernel, 20, true),
       "a pack replaced %s serves throughout, and then its new variants",
       in_place ? "in place, bit by bit," : "by rename");
    valkern_close(cache);
    vk_buf_free(&packs[0]);
    vk_buf_free(&packs[1]);
}

/* The flag is set as the signal's handler sets it, so the merge stops after its draft is made. */
static void interrupt(void)
{
    glob_t drafts;
    struct vk_buf before = slurp("other.valpack");
    vk_interrupted = SIGINT;
    int code = command(&vk_pack, LIST("-o", "other.valpack", "app.valpack"));
    vk_interrupted = 0;
    struct vk_buf after = slurp("other.valpack");
    OK(code == 1 && strstr(said, "interrupted") &&
           vk_span_equal(vk_buf_span(&before), vk_buf_span(&after)),
       "an interrupted pack leaves the old file as it was");
    IS(glob(".valpack-*", 0, NULL, &drafts), GLOB_NOMATCH, "and no draft");
    globfree(&drafts);
    vk_buf_free(&before);
    vk_buf_free(&after);
}

/* The head of an entry is the same in every format: its version lies at byte 12. */
static void later_format(void)
{
    struct vk_entry mark = {0};
    struct vk_writer writer;
    unsigned long long troubles = 0;
    int folder = open("cache", O_RDONLY);
    MUST(vk_entry_encode(&mark, &(struct vk_entry){0}));
    mark.bytes.data[12] = 3;
    vk_entry_set_stamp(&mark, 0);
    MUST(vk_writer_open(&writer, folder, VK_CACHE_FILE, "cache/", 4096) ||
         vk_writer_finish(&writer, vk_writer_put(&writer, &mark)));
    struct vk_buf before = slurp("cache/" VK_CACHE_FILE);
    const struct {
        const struct vk_command *command;
        const char *const *argv;
    } calls[] = {{&vk_list, LIST("cache/" VK_CACHE_FILE)},
                 {&vk_verify, LIST("--cache=cache")},
                 {&vk_prune, LIST("--all")},
                 {&vk_warm, LIST(RIG_PROBE, "probe", "n=9", "--arch=sm_90")},
                 {&vk_pack, LIST("-o", "x", "cache/" VK_CACHE_FILE)}};
    for (size_t i = 0; i < VK_COUNT(calls); i++)
        OK(command(calls[i].command, calls[i].argv) == 1 && strstr(said, "format version 3") &&
               strstr(said, "up to version 2"),
           "%s refuses a later format, naming both versions", calls[i].command->name);
    OK(serves("packs=cache/" VK_CACHE_FILE ":generic.valpack", "cache=cache", &troubles) &&
           troubles,
       "a program goes on without it");
    struct vk_buf after = slurp("cache/" VK_CACHE_FILE);
    OK(vk_span_equal(vk_buf_span(&before), vk_buf_span(&after)), "and the file is untouched");
    vk_buf_free(&before);
    vk_buf_free(&after);
    vk_entry_free(&mark);
    close(folder);
}

int main(void)
{
    char name[128];
    unsigned long long troubles = 0;
    rig_begin();
    rig_choose_driver();
    MUST(vk_device_open(name));
    MUST(command(&vk_warm, LIST(RIG_PROBE, "probe", "--arch=sm_90", "-o", "generic.valpack")));
    MUST(
        command(&vk_warm, LIST(RIG_PROBE, "probe", "n=1..8", "--arch=sm_90", "-o", "app.valpack")));
    MUST(command(&vk_warm,
                 LIST(RIG_PROBE, "probe", "n=4..6,20", "--arch=sm_90", "-o", "other.valpack")));
    unsetenv("VALKERN_CACHE");
    damage("app.valpack", true);
    damage("cache/" VK_CACHE_FILE, false);
    OK(serves("packs=" RIG_PROBE ":/:absent:/dev/zero:generic.valpack", "cache=none", &troubles) &&
           troubles,
       "other files, folders and missing packs are passed over");
    setenv("VALKERN_PACKS", "generic.valpack", 1);
    troubles = 0;
    OK(serves("packs=app.valpack", "cache=none", &troubles) && !troubles,
       "the environment's packs do not replace the program's, so nothing misses");
    unsetenv("VALKERN_PACKS");
    misplace_entry();
    misplace_page();
    replace(false);
    replace(true);
    replace_by_twin();
    interrupt();
    setenv("VALKERN_CACHE", "cache", 1);
    later_format();
    return rig_end();
}
