/* Creating kernels while a full cache of the default size is evicted. It needs 5 GB in TMPDIR. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/os.h"
#include "common.h"
#include "store/cache.h"
#include "store/rewrite.h"
#include "store/writer.h"

#define FULL ((INT64_C(4) << 30) / 3 * 2)
enum { ENTRY_BYTES = 24000, QUIET = 21, MOST = 1000 };

static int compare_keys(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct vk_key));
}

/* Made-up variants, whose ages are in no order of their keys. */
static void fill(void)
{
    static uint64_t noise[ENTRY_BYTES / 8];
    struct keyed {
        struct vk_key key;
        int n;
    } * order;
    struct vk_definition definition;
    struct vk_entry entry = {0};
    struct vk_cache_file file;
    struct vk_writer writer;
    uint64_t seed = 1;
    int count = (int)(FULL / vk_cache_cost(ENTRY_BYTES + 200));
    for (size_t i = 0; i < VK_COUNT(noise); i++)
        noise[i] = tap_random(&seed);
    MUST(vk_definition_load(&definition, &(valkern_spec){.name = "k", .text = "\n"}, VK_UNMODIFIED,
                            false) ||
         !(order = calloc(count, sizeof *order)));
    struct vk_entry draft = {.kind = VK_VARIANT_ENTRY,
                             .identity = definition.identity,
                             .constants.count = 1,
                             .arch = vk_arch_make(90),
                             .symbol = "k",
                             .resources.pool_align = 1,
                             .cubin = {(const char *)noise, sizeof noise}};
    for (int i = 0; i < count; i++) {
        draft.constants.bits[0] = order[i].n = i + 1;
        MUST(vk_entry_key(&draft, &order[i].key));
    }
    qsort(order, count, sizeof *order, compare_keys);
    MUST(vk_cache_file_open(&file, "cache", true) ||
         vk_writer_create(&writer, file.db.folder, VK_CACHE_FILE, file.path, VK_CACHE));
    for (int i = 0; i < count; i++) {
        draft.constants.bits[0] = order[i].n;
        MUST(vk_entry_encode(&entry, &draft));
        vk_entry_set_stamp(&entry, order[i].n);
        MUST(vk_writer_put(&writer, &entry));
    }
    MUST(vk_writer_finish(&writer, VALKERN_OK));
    vk_cache_file_close(&file);
    vk_definition_free(&definition);
    vk_entry_free(&entry);
    free(order);
}

/* As a new program would, for a kernel that is new unless the number has been used. Returns the
 * milliseconds, or -1 on any trouble. */
static double create(int number, const char *setting)
{
    char option[32];
    valkern_cache *cache;
    valkern_kernel *kernel;
    valkern_counters counters = VALKERN_COUNTERS_INIT;
    snprintf(option, sizeof option, "-DNUMBER=%d", number);
    int64_t start = vk_now();
    MUST(valkern_open(&cache, LIST(setting)));
    int status = valkern_kernel_from_file(cache, SMOOTH, "smooth", LIST(option), &kernel);
    double milliseconds = since(start) / 1e3;
    MUST(valkern_cache_counters(cache, &counters));
    valkern_close(cache);
    return status || counters.troubles ? -1 : milliseconds;
}

static off_t size_now(void)
{
    struct stat info;
    MUST(stat("cache/" VK_CACHE_FILE, &info));
    return info.st_size;
}

int main(void)
{
    static double quiet[QUIET], busy[MOST];
    char name[128];
    struct statvfs disk;
    int count = 0, lost = 0;
    tap_begin();
    setenv("VALKERN_WORKER", BUILD_DIR "/valkern-worker", 1);
    MUST(vk_device_open(name) || statvfs(".", &disk));
    if (disk.f_bavail * disk.f_frsize < 2 * FULL)
        return puts("eviction is not timed: TMPDIR has less than 5 GB free") < 0;
    fill();
    for (int i = 0; i < QUIET; i++)
        MUST((quiet[i] = create(MOST + i, "max_size=8G")) < 0);
    int64_t start = vk_now();
    /* The last few are made while the old file is freed. */
    for (int after = 0; after < 5 && count < MOST; count++) {
        MUST((busy[count] = create(count, NULL)) < 0);
        after += size_now() < FULL / 4 * 3;
    }
    double seconds = since(start) / 1e6, first = busy[0], usual = quantile(quiet, QUIET, 0.5);
    MUST(count == MOST);
    vk_sleep(VK_SECOND);
    for (int i = 0; i < count; i++)
        lost += create(i, "nvrtc=none") < 0;
    report(quantile(busy, count, 0.5) / usual, "times", 1.5,
           "creation during an eviction from 4 GB, against a quiet one, %.0f ms", usual);
    report(first / usual, "times", 1.5, "the creation that starts the eviction");
    report_aside(busy[count - 1] / usual, "times",
                 "the slowest of %d in those %.1f s; of the quiet ones, %.2f", count, seconds,
                 quiet[QUIET - 1] / usual);
    report(lost, "lost", 0, "of their compiles");
    return 0;
}
