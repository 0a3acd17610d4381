/* Looking through the packs and the cache. */
#include "store/store.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/os.h"

int vk_store_open(struct vk_store *store, const struct vk_settings *settings, struct vk_log *log)
{
    *store = (struct vk_store){.settings = settings, .log = log, .folder_fd = -1};
    pthread_mutex_init(&store->lock, NULL);
    struct vk_span path;
    size_t count = VK_CACHE_FILES;
    for (const char *rest = settings->packs; vk_next_item(&rest, '\n', &path);)
        count++;
    if (!(store->packs = vk_arena_alloc(&store->arena, count * sizeof *store->packs)) ||
        !(store->readers = vk_arena_alloc(&store->arena, count * sizeof *store->readers)))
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
    for (int i = 0; i < store->pack_count + (store->folder_fd >= 0 ? VK_CACHE_FILES : 0); i++)
        vk_db_close(&store->packs[i]);
    vk_close(&store->folder_fd);
    vk_arena_free(&store->arena);
    pthread_mutex_destroy(&store->lock);
}

/* Other threads may be using the descriptor, so a new one takes over its number. */
static void adopt_folder(struct vk_store *store, int *fd)
{
    static const char *const names[VK_CACHE_FILES] = {VK_CACHE_FILE, VK_OLD_CACHE_FILE};
    if (store->folder_fd >= 0) {
        dup3(*fd, store->folder_fd, O_CLOEXEC);
        return;
    }
    for (int i = 0; i < VK_CACHE_FILES; i++) {
        snprintf(store->files[i], sizeof store->files[i], "%s/%s", store->folder, names[i]);
        vk_db_init(&store->packs[store->pack_count + i], *fd, store->files[i]);
    }
    store->folder_fd = *fd;
    *fd = -1;
}

/* The folder may not exist until a worker has made it, and a user may remove it at any time.
 * Returns VK_ABSENT if it cannot be read now, and FILE if it is never to be used. */
static int check_folder(struct vk_store *store)
{
    char path[PATH_MAX];
    pthread_mutex_lock(&store->lock);
    bool chosen = store->chosen, checked = store->checked, refused = store->refused;
    pthread_mutex_unlock(&store->lock);
    if (checked || refused)
        return refused ? VALKERN_ERROR_FILE : VALKERN_OK;
    if (!chosen)
        vk_folder_choose(store->settings->cache, store->log, path);
    const char *folder = chosen ? store->folder : path;
    int fd = -1, status = *folder ? vk_folder_open(folder, false, &fd) : VALKERN_ERROR_FILE;
    if (*folder && status && status != VK_ABSENT)
        vk_warn(store->log, folder, "refused", "%s; going on without a cache", valkern_error());

    pthread_mutex_lock(&store->lock);
    if (!chosen && !store->chosen)
        memcpy(store->folder, path, strlen(path) + 1);
    store->chosen = true;
    store->refused |= status > 0;
    if ((store->checked = !status))
        adopt_folder(store, &fd);
    pthread_mutex_unlock(&store->lock);
    vk_close(&fd);
    return status < 0 ? VK_ABSENT : status;
}

const char *vk_store_folder(struct vk_store *store)
{
    return check_folder(store) > 0 ? NULL : store->folder;
}

static void move_db(struct vk_db *to, const struct vk_db *from)
{
    *to = *from;
    to->cursor.tree = &to->tree;
}

/* The copy shares the descriptor, and takes the pages that are in memory. */
static void borrow(struct vk_store *store, int index, struct vk_db *copy)
{
    struct vk_db *home = &store->packs[index];
    pthread_mutex_lock(&store->lock);
    move_db(copy, home);
    copy->borrowed = copy->tree.fd >= 0;
    home->cursor = (struct vk_cursor){.tree = &home->tree};
    store->readers[index]++;
    pthread_mutex_unlock(&store->lock);
}

/* The last reader's copy stays. A cache file is left closed: it may be replaced at any time, and an
 * open one would keep its space. */
static void give_back(struct vk_store *store, int index, struct vk_db *copy)
{
    struct vk_db *home = &store->packs[index], before;
    bool missing = index == store->pack_count && copy->tree.fd < 0;
    if (index >= store->pack_count)
        vk_db_rest(copy);
    pthread_mutex_lock(&store->lock);
    store->checked &= !missing;
    if (!--store->readers[index]) {
        move_db(&before, home);
        before.borrowed = copy->borrowed;
        move_db(home, copy);
        home->borrowed = false;
        copy = &before;
    }
    pthread_mutex_unlock(&store->lock);
    vk_db_close(copy);
}

/* Runs `search` on each file until it returns other than VK_ABSENT, which trouble becomes too. */
static int search_files(struct vk_store *store, int origin,
                        int (*search)(struct vk_db *db, void *context), void *context)
{
    bool packs = origin == VALKERN_FROM_PACK;
    int status = VK_ABSENT, first = packs ? 0 : store->pack_count;
    int count = packs ? store->pack_count : check_folder(store) ? 0 : VK_CACHE_FILES;
    for (int i = first; status == VK_ABSENT && i < first + count; i++) {
        struct vk_db db;
        borrow(store, i, &db);
        status = search(&db, context);
        const char *path = db.tree.path;
        bool trouble = status == VK_DAMAGED || status == VK_LATER_FORMAT ||
                       status == VALKERN_ERROR_FILE ||
                       (status == VK_ABSENT && packs && db.tree.fd < 0);
        give_back(store, i, &db);
        if (trouble) {
            vk_warn(store->log, path, "read", "%s; going on without what cannot be read",
                    valkern_error());
            status = VK_ABSENT;
        }
    }
    return status;
}

struct finding {
    struct vk_query query;
    struct vk_entry *entry;
};

static int find_in(struct vk_db *db, void *context)
{
    const struct finding *finding = context;
    return vk_db_find(db, &finding->query, finding->entry);
}

int vk_store_find(struct vk_store *store, int origin, const struct vk_query *query,
                  struct vk_entry *entry)
{
    struct finding finding = {*query, entry};
    finding.query.toolkit = query->only_toolchain ? store->toolkit : NULL;
    finding.query.driver_version = store->driver_version;
    return search_files(store, origin, find_in, &finding);
}

struct tour {
    const struct vk_name_query *named; /* or else by prefix */
    const struct vk_key *prefix;
    size_t size;
    vk_visit *visit;
    void *context;
};

static int tour_of(struct vk_db *db, void *context)
{
    const struct tour *tour = context;
    int status = vk_db_refresh(db);
    if (!status)
        status = tour->named ? vk_db_each_named(db, tour->named, tour->visit, tour->context)
                             : vk_db_each(db, tour->prefix, tour->size, tour->visit, tour->context);
    return status ? status : VK_ABSENT;
}

int vk_store_each(struct vk_store *store, int origin, const struct vk_key *prefix, size_t size,
                  vk_visit *visit, void *context)
{
    int status =
        search_files(store, origin, tour_of, &(struct tour){NULL, prefix, size, visit, context});
    return status > 0 ? status : VALKERN_OK;
}

int vk_store_each_named(struct vk_store *store, int origin, const struct vk_name_query *query,
                        vk_visit *visit, void *context)
{
    int status =
        search_files(store, origin, tour_of, &(struct tour){query, NULL, 0, visit, context});
    return status > 0 ? status : VALKERN_OK;
}

struct definition_search {
    const struct vk_definition *wanted;
    struct vk_definition *found;
    bool in_cache;
    struct vk_entry newest; /* of those that have gone into `found` */
};

static int ambiguous(const char *name, const char *how)
{
    return vk_fail(VALKERN_ERROR_NOT_FOUND,
                   "the name %s is ambiguous: the packs hold several revisions of it (%s)", name,
                   how);
}

/* In a cache, entries of one identity that contradict each other only tell of an edit. */
static int add_definition(struct definition_search *search, struct vk_definition *definition)
{
    struct vk_definition *found = search->found;
    if (!found->name) {
        *found = *definition;
        *definition = (struct vk_definition){0};
        return VALKERN_OK;
    }
    if (!vk_span_equal(definition->identity, found->identity)) {
        struct vk_buf how = {0};
        vk_definition_difference(found, definition, &how);
        int status = ambiguous(definition->name, vk_buf_text(&how));
        vk_buf_free(&how);
        return status;
    }
    int status = vk_source_merge(&found->source, &definition->source);
    if (status != VALKERN_ERROR_NOT_FOUND)
        return status;
    if (!search->in_cache)
        return ambiguous(definition->name, valkern_error());
    vk_definition_free(found);
    return vk_entry_definition(&search->newest, found);
}

static int match_definition(void *context, struct vk_entry *entry)
{
    struct definition_search *search = context;
    struct vk_definition definition;
    int status = vk_entry_definition(entry, &definition);
    if (!status && (search->wanted->name ? vk_definition_matches(&definition, search->wanted)
                                         : vk_hash_equal(definition.hash, search->wanted->hash))) {
        if (search->in_cache && entry->stamp >= search->newest.stamp) {
            vk_entry_free(&search->newest);
            search->newest = *entry;
            *entry = (struct vk_entry){0};
        }
        status = add_definition(search, &definition);
    }
    vk_definition_free(&definition);
    return status;
}

int vk_store_find_definition(struct vk_store *store, int origin, const struct vk_definition *wanted,
                             struct vk_definition *definition)
{
    *definition = (struct vk_definition){0};
    struct definition_search search = {
        .wanted = wanted, .found = definition, .in_cache = origin == VALKERN_FROM_CACHE};
    struct vk_key key = vk_key_start(VK_KERNEL_ENTRY, wanted->hash, NULL, 0);
    int status =
        wanted->name
            ? vk_store_each_named(store, origin,
                                  &(struct vk_name_query){.like = wanted, .same_options = true},
                                  match_definition, &search)
            : vk_store_each(store, origin, &key, VK_KEY_KERNEL, match_definition, &search);
    vk_entry_free(&search.newest);
    return status || definition->name ? status : VK_ABSENT;
}
