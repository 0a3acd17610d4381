/* Entries and fields that only a later release knows, and the index of names. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/fields.h"
#include "base/os.h"
#include "faults/rig.h"
#include "store/explain.h"
#include "store/writer.h"

enum { LATER_KIND = 200, LATER_TAG = 250, KERNELS = 300 };

static int reads;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker sets these names */
int __real_vk_read_at(int fd, void *data, size_t size, uint64_t offset);

int __wrap_vk_read_at(int fd, void *data, size_t size, uint64_t offset)
{
    reads++;
    return __real_vk_read_at(fd, data, size, offset);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void put(struct vk_entry *entry)
{
    struct vk_cache_file file;
    struct vk_writer writer;
    MUST(vk_cache_file_open(&file, "cache", false) ||
         vk_writer_open(&writer, file.db.folder, VK_CACHE_FILE, file.path, 1 << 20) ||
         vk_writer_finish(&writer, vk_writer_put(&writer, entry)));
    vk_cache_file_close(&file);
}

/* An entry's length lies at byte 8. */
static void add_field(struct vk_entry *entry)
{
    struct vk_key key = entry->key;
    vk_field_put_text(&entry->bytes, LATER_TAG, "from the future");
    memcpy(entry->bytes.data + 8, &(uint32_t){entry->bytes.size}, sizeof(uint32_t));
    vk_entry_set_stamp(entry, vk_wall_time());
    MUST(vk_entry_decode(entry));
    entry->key = key;
}

static int extend(void *context, struct vk_entry *entry)
{
    struct vk_entry later = {0};
    if (entry->kind == VK_FORMAT_ENTRY)
        return VALKERN_OK;
    add_field(entry);
    put(entry);
    if (entry->kind == VK_KERNEL_ENTRY) {
        struct vk_key key = vk_key_start(LATER_KIND, vk_hash128(entry->identity), NULL, 0);
        MUST(vk_entry_encode(&later, &(struct vk_entry){.kind = LATER_KIND, .key = key}));
        add_field(&later);
        put(&later);
    }
    vk_entry_free(&later);
    return VALKERN_OK;
}

static int tally(void *counts, struct vk_entry *entry)
{
    if (memmem(entry->bytes.data, entry->bytes.size, "from the future", 15))
        ((int *)counts)[(int)entry->kind == LATER_KIND]++;
    return VALKERN_OK;
}

/* Whether the file has so many entries with the later field, and so many of the later kind. */
static bool keeps(const char *path, int fields, int kinds)
{
    struct vk_db db;
    int counts[2] = {0};
    vk_db_init(&db, AT_FDCWD, path);
    MUST(vk_db_refresh(&db) || vk_db_all(&db, tally, counts));
    vk_db_close(&db);
    return counts[0] == fields && counts[1] == kinds;
}

static bool serves(const char *packs)
{
    valkern_cache *cache;
    valkern_kernel *kernel;
    bool served = !rig_open(LIST("nvrtc=none", packs), &cache, &kernel) &&
                  !valkern_preload(kernel, NULL, 0) && !rig_launch(kernel, 1, true) &&
                  !rig_counters(cache).troubles;
    valkern_close(cache);
    return served;
}

static void keep_later_entries(void)
{
    struct vk_cache_file file;
    tap_write("other.cu", "__global__ void other() {}\n");
    MUST(RIG_RUN("warm", RIG_PROBE, "probe", "n=1", "--arch=sm_90") ||
         RIG_RUN("warm", "other.cu", "other", "--arch=sm_90"));
    MUST(vk_cache_file_open(&file, "cache", false) || vk_db_refresh(&file.db) ||
         vk_db_each(&file.db, NULL, 0, extend, NULL));
    vk_cache_file_close(&file);
    OK(serves(NULL), "a program passes over later kinds and fields");
    OK(!RIG_RUN("verify") && !RIG_RUN("list") && !RIG_RUN("show", "probe", "n=1"),
       "so do verify, list and show");
    OK(!RIG_RUN("prune") && keeps("cache/" VK_CACHE_FILE, 5, 2), "a prune keeps them");
    OK(!RIG_RUN("pack", "-o", "all.valpack") && keeps("all.valpack", 5, 2), "so does a pack");
    OK(!RIG_RUN("pack", "-o", "bare.valpack", "--no-source", "all.valpack", "all.valpack") &&
           keeps("bare.valpack", 5, 2) && !RIG_RUN("verify", "bare.valpack"),
       "and a merge, also without the sources");
    OK(!RIG_RUN("pack", "-o", "one.valpack", "--kernel", "probe", "all.valpack") &&
           keeps("one.valpack", 3, 1),
       "a later entry is left out of a pack with its kernel");
    OK(!RIG_RUN("prune", "--kernel", "probe") && keeps("cache/" VK_CACHE_FILE, 2, 1),
       "and is pruned with it");
    OK(serves("packs=bare.valpack"), "such a pack serves");
}

/* Half the kernels have a name of their own, and half differ in their options. */
static void define(struct vk_definition *definition, int number, const char *text)
{
    char name[32], option[32];
    snprintf(name, sizeof name, "k%d", number % 2 ? number : 0);
    snprintf(option, sizeof option, "-DN=%d", number);
    MUST(vk_definition_load(definition,
                            &(valkern_spec){.name = name, .text = text, .options = LIST(option)},
                            VK_UNMODIFIED, false));
}

static void make_pack(int count)
{
    struct vk_cache_file file;
    struct vk_definition definition;
    MUST(vk_cache_file_open(&file, "many", true));
    for (int i = 0; i < count; i++) {
        define(&definition, i, "// one\n");
        MUST(vk_cache_commit(&file, &definition, NULL, &(struct vk_commit){.max_size = 1 << 30}));
        vk_definition_free(&definition);
    }
    vk_cache_file_close(&file);
    MUST(RIG_RUN("pack", "--cache=many", "-o", "many.valpack"));
}

static bool explains(struct vk_store *store, int number, const char *text, const char *words)
{
    struct vk_definition wanted;
    struct vk_buf why = {0};
    define(&wanted, number, text);
    vk_explain_miss(store, VALKERN_FROM_PACK,
                    &(struct vk_query){.definition = &wanted, .variant = true}, &why);
    bool right = *words ? strstr(vk_buf_text(&why), words) != NULL : !why.size;
    vk_definition_free(&wanted);
    vk_buf_free(&why);
    return right;
}

static void find_by_name(void)
{
    struct vk_log log;
    struct vk_store store;
    int wrong = 0, most = 0;
    make_pack(KERNELS);
    vk_log_init(&log, VALKERN_LOG_WARN);
    MUST(vk_store_open(&store, &(struct vk_settings){.packs = "many.valpack"}, &log));
    for (int i = 0; i < KERNELS + 2; i++) {
        struct vk_definition wanted, found;
        define(&wanted, i, "// one\n");
        reads = 0;
        int status = vk_store_find_definition(&store, VALKERN_FROM_PACK, &wanted, &found);
        wrong +=
            i < KERNELS ? status || !vk_hash_equal(found.hash, wanted.hash) : status != VK_ABSENT;
        most = reads > most ? reads : most;
        vk_definition_free(&wanted);
        vk_definition_free(&found);
    }
    IS(wrong, 0, "each of %d kernels is found by its name and options, and no other is", KERNELS);
    OK(most < 10, "in a few reads: %d", most);
    reads = 0;
    OK(explains(&store, 200, "// one\n", "not these sizes") &&
           explains(&store, 200, "// two\n", "differs") &&
           !explains(&store, 200, "// two\n", "-DN") &&
           explains(&store, KERNELS, "// one\n", "-DN") &&
           explains(&store, KERNELS + 1, "// one\n", ""),
       "a miss is explained by the nearest kernel");
    OK(reads < 80, "also without a scan: %d reads", reads);
    vk_store_close(&store);
    vk_log_destroy(&log);
}

static int unlocked_warnings;

static void try_lock(void *store, int level, const char *message)
{
    pthread_mutex_t *lock = &((struct vk_store *)store)->lock;
    unlocked_warnings += !pthread_mutex_trylock(lock) && !pthread_mutex_unlock(lock);
}

static void warn_unlocked(void)
{
    struct vk_log log;
    struct vk_store store;
    struct vk_settings settings = {.packs = "absent.valpack", .cache = "many"};
    vk_log_init(&log, VALKERN_LOG_WARN);
    vk_log_redirect(&log, try_lock, &store);
    MUST(chmod("many", 0777) || vk_store_open(&store, &settings, &log));
    for (int origin = VALKERN_FROM_PACK; origin <= VALKERN_FROM_CACHE; origin++)
        vk_store_each(&store, origin, NULL, 0, NULL, NULL);
    IS(unlocked_warnings, 2, "the store warns with its lock free");
    vk_store_close(&store);
    vk_log_destroy(&log);
}

int main(void)
{
    rig_begin();
    rig_need_compiler();
    rig_choose_driver();
    keep_later_entries();
    find_by_name();
    warn_unlocked();
    return rig_end();
}
