/* Commits to the cache, and its rewrites. All of it runs under the folder's exclusive lock. */
#include "store/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/os.h"
#include "base/text.h"
#include "store/writer.h"

#define NEW_FILE VK_CACHE_FILE ".new"

/* The most pages that a file's headers, or one commit's copied paths, take. */
enum { SPARE_PAGES = 12 };

int vk_cache_file_open(struct vk_cache_file *file, const char *folder, bool create)
{
    int fd, status = vk_folder_open(folder, create, &fd);
    snprintf(file->folder, sizeof file->folder, "%s", folder);
    snprintf(file->path, sizeof file->path, "%s/" VK_CACHE_FILE, file->folder);
    vk_db_init(&file->db, fd, file->path);
    file->patience = 60 * VK_SECOND;
    return status;
}

void vk_cache_file_close(struct vk_cache_file *file)
{
    vk_db_close(&file->db);
    vk_close(&file->db.folder);
}

static uint64_t page_size(void)
{
    long size = sysconf(_SC_PAGESIZE);
    return size > 32768 ? 32768 : (uint64_t)size;
}

/* An upper bound on the room that a value takes in a file written in key order. */
static uint64_t cost_of(size_t size)
{
    uint64_t page = page_size(), node = size + 10 + sizeof(struct vk_key);
    return node + 16 < page / 2 ? 2 * node + 32 : (size + 16 + page - 1) / page * page + 128;
}

struct item {
    uint64_t stamp, cost;
    unsigned char kernel[8];
    bool shared; /* a kernel entry or a generic build, which its variants need */
    bool stays;
    size_t index;
};

struct survey {
    const struct vk_prune *prune;
    struct vk_db *db;
    struct vk_buf items;
    size_t index;
    struct vk_writer writer;
};

static int note_item(void *context, struct vk_entry *entry)
{
    struct survey *survey = context;
    const char *const *kernels = survey->prune->kernels;
    struct item item = {.stamp = entry->stamp,
                        .cost = cost_of(entry->bytes.size),
                        .index = survey->index++,
                        .shared = entry->kind != VK_VARIANT_ENTRY,
                        .stays = entry->kind != VK_FORMAT_ENTRY};
    memcpy(item.kernel, survey->db->key.kernel, sizeof item.kernel);
    for (; item.stays && kernels && *kernels; kernels++)
        item.stays = !vk_names_kernel(*kernels, vk_entry_kernel_name(entry));
    vk_buf_add(&survey->items, &item, sizeof item);
    return vk_buf_status(&survey->items);
}

static int newest_first(const void *left, const void *right)
{
    const struct item *a = left, *b = right;
    if (a->stamp != b->stamp)
        return a->stamp > b->stamp ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

static int by_kernel(const void *left, const void *right)
{
    int order =
        memcmp(((const struct item *)left)->kernel, ((const struct item *)right)->kernel, 8);
    return order ? order : newest_first(left, right);
}

static int by_index(const void *left, const void *right)
{
    const struct item *a = left, *b = right;
    return (a->index > b->index) - (a->index < b->index);
}

/* Marks what stays: the newest entries that fit. Returns the stamp of the newest that does not. */
static uint64_t choose(struct item *items, size_t count, struct vk_prune *prune)
{
    uint64_t total = SPARE_PAGES / 2 * page_size(), newest = 0, lost = 0;
    if (!count)
        return 0;
    qsort(items, count, sizeof *items, by_kernel);
    for (size_t i = 0; i < count; i++) {
        if (!i || memcmp(items[i].kernel, items[i - 1].kernel, sizeof items->kernel) != 0)
            newest = items[i].stamp;
        if (items[i].shared)
            items[i].stamp = newest;
    }
    qsort(items, count, sizeof *items, newest_first);
    for (size_t i = 0; i < count; i++) {
        struct item *item = &items[i];
        if (item->stays &&
            ((total += item->cost) > prune->size || item->stamp < prune->not_before)) {
            item->stays = false;
            lost = lost ? lost : item->stamp;
        }
        if (!item->shared)
            ++*(item->stays ? &prune->kept : &prune->dropped);
    }
    qsort(items, count, sizeof *items, by_index);
    return lost;
}

static int copy_item(void *context, struct vk_entry *entry)
{
    struct survey *survey = context;
    const struct item *items = (const void *)survey->items.data;
    size_t index = survey->index++;
    return index < survey->items.size / sizeof *items && items[index].stays
               ? vk_writer_put(&survey->writer, entry)
               : VALKERN_OK;
}

static int too_small(const struct vk_cache_file *file)
{
    return vk_fail(VALKERN_ERROR_FILE, "the cache in %s is too small to hold this; raise max_size",
                   file->folder);
}

/* Entries behind a damaged page are lost; the others are carried over. */
static int rewrite(struct vk_cache_file *file, struct vk_prune *prune, uint64_t keep_since)
{
    struct vk_db *db = &file->db;
    struct survey survey = {.prune = prune, .db = db};
    bool changed;
    int status = vk_db_refresh(db);
    if (status > 0 || status == VK_LATER_FORMAT)
        return status;
    if (status == VK_DAMAGED && (status = vk_tree_load(&db->tree, &changed)) > 0)
        return status;
    bool readable = status == VALKERN_OK;
    status = readable ? vk_db_each(db, NULL, 0, note_item, &survey) : VALKERN_OK;
    if (status == VK_DAMAGED)
        status = VALKERN_OK;
    uint64_t lost =
        choose((void *)survey.items.data, survey.items.size / sizeof(struct item), prune);
    if (!status && keep_since && lost >= keep_since)
        status = too_small(file);
    if (!status)
        status = vk_writer_create(&survey.writer, db->folder, NEW_FILE, file->path, false);
    survey.index = 0;
    if (!status && readable)
        status = vk_db_each(db, NULL, 0, copy_item, &survey);
    status = vk_writer_finish(&survey.writer, status == VK_DAMAGED ? VALKERN_OK : status);
    if (!status && renameat(db->folder, NEW_FILE, db->folder, VK_CACHE_FILE) != 0)
        status =
            vk_fail(VALKERN_ERROR_FILE, "cannot replace %s: %s", file->path, vk_strerror(errno));
    if (status)
        unlinkat(db->folder, NEW_FILE, 0);
    /* Emptying the cache must work on a full disk, where no new file can be made. */
    if (status == VALKERN_ERROR_FILE && !prune->size && unlinkat(db->folder, VK_CACHE_FILE, 0) == 0)
        status = VALKERN_OK;
    vk_buf_free(&survey.items);
    return status;
}

/* Checks every page that liblmdb will follow to put this entry. */
static int check_path(struct vk_db *db, const struct vk_entry *entry)
{
    struct vk_entry old = {0};
    struct vk_key key;
    int status = vk_db_refresh(db);
    vk_cursor_forget(&db->cursor);
    if (status || (status = vk_tree_track(&db->tree)) || (status = vk_entry_key(entry, &key)))
        return status;
    if (!(status = vk_db_first(db, &key, sizeof key)))
        status = vk_db_read(db, &old);
    vk_entry_free(&old);
    return status && status != VK_ABSENT ? status : vk_tree_check_free_list(&db->tree);
}

static int put(struct vk_cache_file *file, struct vk_entry *entry, struct vk_commit *commit)
{
    struct vk_writer writer = {0};
    uint64_t need = SPARE_PAGES * page_size() + cost_of(entry->bytes.size);
    uint64_t limit = commit->max_size / 3 * 2;
    if (need > limit / 2)
        return too_small(file);
    vk_entry_set_stamp(entry, vk_wall_time());
    int status = check_path(&file->db, entry);
    uint64_t size = status == VK_ABSENT ? 0 : (uint64_t)file->db.seen.st_size;
    if (status == VK_ABSENT || status == VK_DAMAGED ||
        (!status && (commit->heal || size + need > limit))) {
        /* A file that only needs healing keeps as much as there is room for beside it. */
        uint64_t room = size + need > limit ? limit / 2 : commit->max_size - size;
        commit->rewrote |= status != VK_ABSENT;
        commit->heal = false;
        status =
            rewrite(file, &(struct vk_prune){.size = room < limit - need ? room : limit - need},
                    commit->keep_since);
    }
    if (!status)
        status = vk_writer_open(&writer, file->db.folder, VK_CACHE_FILE, file->path, need);
    return vk_writer_finish(&writer, status ? status : vk_writer_put(&writer, entry));
}

/* The kernel entry holds the sources, so it is written again only when the revision's stamp
 * matters: with a generic build, or alone. */
static bool has_kernel(struct vk_db *db, const struct vk_definition *definition)
{
    struct vk_key key = vk_key_start(VK_KERNEL_ENTRY, definition->hash, NULL, 0);
    return !vk_db_refresh(db) && !vk_db_first(db, &key, VK_KEY_KERNEL);
}

int vk_cache_commit(struct vk_cache_file *file, const struct vk_definition *definition,
                    struct vk_entry *entry, struct vk_commit *commit)
{
    struct vk_entry kernel = {0};
    int status = vk_folder_lock(file->db.folder, file->folder, true, file->patience);
    if (status)
        return status;
    /* The kernel goes first, so that a kill between the two leaves no build without it. An eviction
     * by the second may drop it again. */
    bool due = !entry || entry->kind != VK_VARIANT_ENTRY;
    for (int round = 0; round < 2 && !status; round++, due = false) {
        if ((due || !has_kernel(&file->db, definition)) &&
            !(status = vk_entry_of_kernel(&kernel, definition, true)))
            status = put(file, &kernel, commit);
        if (!status && entry && !round)
            status = put(file, entry, commit);
    }
    vk_folder_unlock(file->db.folder);
    vk_entry_free(&kernel);
    return status;
}

int vk_cache_prune(struct vk_cache_file *file, struct vk_prune *prune)
{
    int status = vk_folder_lock(file->db.folder, file->folder, true, file->patience);
    if (status)
        return status;
    status = rewrite(file, prune, 0);
    vk_folder_unlock(file->db.folder);
    return status;
}
