/* Opening a cache file or pack, following its replacements, and finding entries in it. */
#include "store/db.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "base/os.h"
#include "store/folder.h"

enum { MOST_RETRIES = 16 };

void vk_db_init(struct vk_db *db, int folder, const char *path)
{
    *db = (struct vk_db){.folder = folder,
                         .name = folder == AT_FDCWD ? path : vk_base_name(path),
                         .tree = {.fd = -1, .path = path},
                         .cursor.tree = &db->tree};
}

void vk_db_close(struct vk_db *db)
{
    vk_cursor_forget(&db->cursor);
    vk_close(&db->tree.fd);
    free(db->tree.used);
    db->tree.used = NULL;
    db->usable = false;
}

static int open_file(struct vk_db *db)
{
    vk_db_close(db);
    bool cache = db->folder != AT_FDCWD;
    db->tree.fd = vk_open(db->folder, db->name, O_RDONLY | (cache ? O_NOFOLLOW : 0), 0);
    int status = VALKERN_OK;
    if (db->tree.fd < 0 || fstat(db->tree.fd, &db->seen) != 0)
        status = vk_fail(errno == ENOENT ? VK_ABSENT : VALKERN_ERROR_FILE, "cannot open %s: %s",
                         db->tree.path, vk_strerror(errno));
    else if (!S_ISREG(db->seen.st_mode))
        status = vk_fail(VALKERN_ERROR_FILE, "%s is not a regular file", db->tree.path);
    else if (cache)
        status = vk_check_owner(&db->seen, db->tree.path);
    if (status)
        vk_close(&db->tree.fd);
    return status;
}

static int check_format(struct vk_db *db)
{
    struct vk_entry entry = {0};
    int status = vk_db_first(db, &(struct vk_key){0}, sizeof(struct vk_key));
    if (status == VK_ABSENT)
        return vk_fail(VK_DAMAGED, "%s is damaged, or is an LMDB file that is not valkern's",
                       db->tree.path);
    if (!status)
        status = vk_db_read(db, &entry);
    vk_entry_free(&entry);
    return status;
}

int vk_db_refresh(struct vk_db *db)
{
    struct stat now;
    bool there = fstatat(db->folder, db->name, &now, 0) == 0, changed;
    /* A pack that has been removed goes on serving through its descriptor. */
    if (db->tree.fd < 0 || (there ? now.st_ino != db->seen.st_ino || now.st_dev != db->seen.st_dev
                                  : db->folder != AT_FDCWD)) {
        int status = open_file(db);
        if (status)
            return status;
    } else if (there && (now.st_size != db->seen.st_size ||
                         now.st_ctim.tv_nsec != db->seen.st_ctim.tv_nsec ||
                         now.st_ctim.tv_sec != db->seen.st_ctim.tv_sec)) {
        db->seen = now;
        db->usable = false;
    }
    int status = vk_tree_load(&db->tree, &changed);
    if (!status && (changed || !db->usable)) {
        vk_cursor_forget(&db->cursor);
        status = check_format(db);
    }
    db->usable = !status;
    if (status == VALKERN_ERROR_FILE)
        vk_db_close(db); /* a stale NFS handle is mended by opening again */
    return status;
}

static int settle(struct vk_db *db, int status)
{
    for (; !status; status = vk_cursor_next(&db->cursor)) {
        struct vk_span key = db->cursor.key;
        if (key.size != sizeof db->key)
            return vk_fail(VK_DAMAGED, "%s is damaged, or is an LMDB file that is not valkern's",
                           db->tree.path);
        memcpy(&db->key, key.data, sizeof db->key);
        if (memcmp(&db->key, &db->prefix, db->prefix_size) != 0)
            return VK_ABSENT;
        if (!db->key.piece)
            break;
    }
    return status;
}

int vk_db_first(struct vk_db *db, const struct vk_key *prefix, size_t size)
{
    db->prefix = prefix ? *prefix : (struct vk_key){0};
    db->prefix_size = size;
    return settle(db,
                  vk_cursor_seek(&db->cursor, (struct vk_span){(const char *)&db->prefix, size}));
}

int vk_db_next(struct vk_db *db)
{
    return settle(db, vk_cursor_next(&db->cursor));
}

int vk_db_read(struct vk_db *db, struct vk_entry *entry)
{
    struct vk_key key = db->key;
    vk_buf_truncate(&entry->bytes, 0);
    int status = vk_cursor_value(&db->cursor, &entry->bytes);
    while (!status && entry->bytes.size < vk_entry_length(vk_buf_span(&entry->bytes)) &&
           ++key.piece) {
        status = vk_cursor_next(&db->cursor);
        if (status ||
            !vk_span_equal(db->cursor.key, (struct vk_span){(const char *)&key, sizeof key})) {
            /* The cursor has passed the entry, and the next step must not skip another. */
            if (status <= 0)
                vk_cursor_seek(&db->cursor, (struct vk_span){(const char *)&db->key, sizeof key});
            break;
        }
        status = vk_cursor_value(&db->cursor, &entry->bytes);
    }
    if (status && status != VK_ABSENT)
        return status;
    status = vk_entry_decode(entry);
    if (!status && !(status = vk_entry_key(entry, &key)) && memcmp(&key, &db->key, sizeof key) != 0)
        status = vk_fail(VK_DAMAGED, "an entry lies under the wrong key");
    char hex[2 * sizeof key.hash + 1];
    if (status == VK_DAMAGED)
        vk_set_error("%s is damaged: %s (key %s)", db->tree.path, valkern_error(),
                     vk_hex(hex, &db->key.hash, sizeof key.hash));
    else if (status == VK_LATER_FORMAT)
        vk_set_error("cannot use %s: %s", db->tree.path, valkern_error());
    return status;
}

int vk_db_each(struct vk_db *db, const struct vk_key *prefix, size_t size, vk_visit *visit,
               void *context)
{
    struct vk_entry entry = {0};
    struct vk_buf damage = {0};
    int status;
    for (status = vk_db_first(db, prefix, size); status != VK_ABSENT; status = vk_db_next(db)) {
        if (!status && !(status = vk_db_read(db, &entry)))
            status = visit(context, &entry);
        if (status == VK_DAMAGED && !damage.size)
            vk_buf_puts(&damage, valkern_error());
        else if (status && status != VK_DAMAGED)
            break;
    }
    if (status == VK_ABSENT)
        status = damage.size ? vk_fail(VK_DAMAGED, "%s", damage.data) : vk_buf_status(&damage);
    vk_buf_free(&damage);
    vk_entry_free(&entry);
    return status;
}

/* 0 for a key that will not do, and more the better it is. */
static unsigned rank(const struct vk_query *query, const struct vk_key *key)
{
    vk_arch arch = vk_key_arch(key);
    bool current = memcmp(key->toolchain, &query->toolchain, sizeof key->toolchain) == 0;
    unsigned fit = query->match == VK_RUNS    ? vk_arch_suits(arch, query->arch)
                   : query->match == VK_EXACT ? arch == query->arch
                   : query->match == VK_PTX && vk_arch_number(arch) > vk_arch_number(query->arch)
                       ? 0
                       : arch;
    return fit && (current || !query->only_toolchain) ? 2 * fit + current : 0;
}

static bool answers(const struct vk_query *query, const struct vk_entry *entry)
{
    for (int i = 0; i < query->rejected_count; i++)
        if (entry->checksum == query->rejected[i])
            return false;
    if (!vk_constants_equal(&entry->constants, &query->constants))
        return false;
    return vk_span_equal(entry->identity, query->definition->identity) &&
           (query->match != VK_PTX || entry->ptx.size);
}

static int find_once(struct vk_db *db, const struct vk_query *query, struct vk_entry *best)
{
    struct vk_key prefix = vk_key_start(query->variant ? VK_VARIANT_ENTRY : VK_GENERIC_ENTRY,
                                        query->definition->hash, &query->constants, query->arch);
    struct vk_entry entry = {0};
    unsigned best_rank = 0;
    int status, outcome = VK_ABSENT;
    for (status = vk_db_first(db, &prefix, query->match == VK_EXACT ? VK_KEY_ARCH : VK_KEY_SIZES);
         !status || status == VK_DAMAGED; status = vk_db_next(db)) {
        unsigned this_rank = status ? 0 : rank(query, &db->key);
        outcome = status ? status : outcome;
        if (this_rank <= best_rank)
            continue;
        if ((status = vk_db_read(db, &entry))) {
            outcome = status;
            if (status != VK_DAMAGED)
                break;
        } else if (answers(query, &entry)) {
            vk_entry_free(best);
            *best = entry;
            entry = (struct vk_entry){0};
            best_rank = this_rank;
        }
    }
    vk_entry_free(&entry);
    return best_rank ? VALKERN_OK : status == VK_ABSENT ? outcome : status;
}

int vk_db_find(struct vk_db *db, const struct vk_query *query, struct vk_entry *entry)
{
    for (int tries = 0;; tries++) {
        int status = vk_db_refresh(db);
        if (!status)
            status = find_once(db, query, entry);
        bool may_race = status == VK_ABSENT && db->usable && db->folder != AT_FDCWD;
        if (status != VK_DAMAGED && !may_race)
            return status;
        /* A reused page may look damaged, or be sound and lack the key. Either way the headers have
         * changed, while real damage and a real miss stay as they are. */
        struct vk_tree after = db->tree;
        struct vk_buf message = {0};
        bool changed;
        if (!may_race)
            vk_buf_puts(&message, valkern_error());
        vk_tree_load(&after, &changed);
        if (!may_race)
            vk_set_error("%s", vk_buf_text(&message));
        vk_buf_free(&message);
        db->usable = may_race && !changed;
        if (!changed || tries == MOST_RETRIES)
            return changed ? VK_ABSENT : status;
    }
}
