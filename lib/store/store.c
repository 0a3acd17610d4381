/* Looking through the packs and the cache. */
#include "store/store.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/os.h"

int vk_store_open(struct vk_store *store, const struct vk_settings *settings, struct vk_log *log)
{
    *store = (struct vk_store){.settings = settings, .log = log};
    pthread_mutex_init(&store->lock, NULL);
    vk_db_init(&store->cache, -1, "");
    struct vk_span path;
    size_t count = 0;
    for (const char *rest = settings->packs; vk_next_item(&rest, '\n', &path);)
        count++;
    if (!(store->packs = vk_arena_alloc(&store->arena, count * sizeof *store->packs)))
        return vk_no_memory();
    for (const char *rest = settings->packs; vk_next_item(&rest, '\n', &path);) {
        const char *copy = vk_arena_copy(&store->arena, path);
        if (!copy)
            return vk_no_memory();
        vk_db_init(&store->packs[store->pack_count++], AT_FDCWD, copy);
    }
    return VALKERN_OK;
}

void vk_store_close(struct vk_store *store)
{
    for (int i = 0; i < store->pack_count; i++)
        vk_db_close(&store->packs[i]);
    vk_db_close(&store->cache);
    vk_close(&store->cache.folder);
    vk_arena_free(&store->arena);
    pthread_mutex_destroy(&store->lock);
}

/* The folder may not exist until a worker has made it, and a user may remove it at any time. */
static struct vk_db *cache_db(struct vk_store *store)
{
    if (!store->chosen) {
        vk_folder_choose(store->settings->cache, store->log, store->folder);
        snprintf(store->file, sizeof store->file, "%s/" VK_CACHE_FILE, store->folder);
        store->chosen = true;
        store->refused = !*store->folder;
    }
    if (!store->refused && store->cache.tree.fd < 0) {
        int fd, status = vk_folder_open(store->folder, false, &fd);
        vk_close(&store->cache.folder);
        vk_db_init(&store->cache, fd, store->file);
        if ((store->refused = status > 0))
            vk_warn(store->log, store->folder, "refused", "%s; going on without a cache",
                    valkern_error());
    }
    return store->cache.folder >= 0 ? &store->cache : NULL;
}

const char *vk_store_folder(struct vk_store *store)
{
    pthread_mutex_lock(&store->lock);
    cache_db(store);
    const char *folder = store->refused ? NULL : store->folder;
    pthread_mutex_unlock(&store->lock);
    return folder;
}

static struct vk_db *db_at(struct vk_store *store, int origin, int index)
{
    if (origin == VALKERN_FROM_PACK)
        return index < store->pack_count ? &store->packs[index] : NULL;
    return index ? NULL : cache_db(store);
}

/* Turns trouble into a warning and VK_ABSENT. */
static int forgive(struct vk_store *store, struct vk_db *db, int status)
{
    bool pack = db != &store->cache;
    if (status == VK_DAMAGED || status == VK_LATER_FORMAT || status == VALKERN_ERROR_FILE ||
        (status == VK_ABSENT && pack && db->tree.fd < 0)) {
        vk_warn(store->log, db->tree.path, "read", "%s; going on without what cannot be read",
                valkern_error());
        return VK_ABSENT;
    }
    return status;
}

int vk_store_find(struct vk_store *store, int origin, const struct vk_query *query,
                  struct vk_entry *entry)
{
    int status = VK_ABSENT;
    struct vk_db *db;
    pthread_mutex_lock(&store->lock);
    for (int i = 0; status == VK_ABSENT && (db = db_at(store, origin, i)); i++)
        status = forgive(store, db, vk_db_find(db, query, entry));
    pthread_mutex_unlock(&store->lock);
    return status;
}

int vk_store_each(struct vk_store *store, int origin, const struct vk_key *prefix, size_t size,
                  vk_visit *visit, void *context)
{
    int status = VALKERN_OK;
    struct vk_db *db;
    pthread_mutex_lock(&store->lock);
    for (int i = 0; status <= 0 && (db = db_at(store, origin, i)); i++) {
        status = vk_db_refresh(db);
        status = forgive(store, db, status ? status : vk_db_each(db, prefix, size, visit, context));
    }
    pthread_mutex_unlock(&store->lock);
    return status > 0 ? status : VALKERN_OK;
}

struct definition_search {
    const struct vk_definition *wanted;
    struct vk_definition *found;
};

static int match_definition(void *context, struct vk_entry *entry)
{
    const struct definition_search *search = context;
    struct vk_definition definition;
    if (search->wanted->name && strcmp(vk_entry_kernel_name(entry), search->wanted->name) != 0)
        return VALKERN_OK;
    int status = vk_entry_definition(entry, &definition);
    bool matches =
        !status && (search->wanted->name ? vk_definition_matches(&definition, search->wanted)
                                         : vk_hash_equal(definition.hash, search->wanted->hash));
    if (matches && search->found->name &&
        !vk_span_equal(definition.identity, search->found->identity)) {
        struct vk_buf how = {0};
        vk_definition_difference(search->found, &definition, &how);
        status = vk_fail(VALKERN_ERROR_NOT_FOUND,
                         "the name %s is ambiguous: the packs hold several revisions of "
                         "it (%s)",
                         definition.name, vk_buf_text(&how));
        vk_buf_free(&how);
    } else if (matches && !vk_definition_has_text(search->found)) {
        vk_definition_free(search->found);
        *search->found = definition;
        return VALKERN_OK;
    }
    vk_definition_free(&definition);
    return status;
}

int vk_store_find_definition(struct vk_store *store, int origin, const struct vk_definition *wanted,
                             struct vk_definition *definition)
{
    *definition = (struct vk_definition){0};
    int status =
        vk_store_each(store, origin, &(struct vk_key){.kind = VK_KERNEL_ENTRY}, VK_KEY_KIND,
                      match_definition, &(struct definition_search){wanted, definition});
    return status || definition->name ? status : VK_ABSENT;
}
