/* The checked reader. A page has a 16-byte head (number, pad, flags, end of its pointers, start of
 * its nodes), then a 16-bit pointer to each node. A node has an 8-byte head, its key and, in a
 * leaf, its value or the number of the first overflow page that holds it. */
#include "store/tree.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/limits.h"
#include "base/os.h"

_Static_assert(sizeof(size_t) == 8 && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "the formats are those of a 64-bit little-endian machine");

enum { PAGE_HEAD = 16, NODE_HEAD = 8, LONGEST_KEY = 511 };
enum { BRANCH = 1, LEAF = 2, OVERFLOW = 4, META = 8 };
enum { BIG_VALUE = 1, INTEGER_KEYS = 8 };

static uint64_t read_number(const char *at, size_t size)
{
    uint64_t number = 0;
    memcpy(&number, at, size);
    return number;
}

static int damaged(const struct vk_tree *tree, uint64_t page, const char *how)
{
    return vk_fail(VK_DAMAGED, "%s is damaged: page %" PRIu64 " %s", tree->path, page, how);
}

static int read_bytes(const struct vk_tree *tree, void *data, size_t size, uint64_t page,
                      size_t skip)
{
    int error = vk_read_at(tree->fd, data, size, page * tree->page_size + skip);
    if (error == ENODATA)
        return damaged(tree, page, "lies past the end of the file, which has been cut short");
    return error ? vk_fail(VALKERN_ERROR_FILE, "cannot read %s: %s", tree->path, vk_strerror(error))
                 : VALKERN_OK;
}

static bool good_root(const struct vk_tree_root *root, uint64_t last_page)
{
    if (root->page == UINT64_MAX)
        return root->depth == 0;
    return root->depth >= 1 && root->depth <= 16 && root->page >= 2 && root->page <= last_page;
}

static bool good_meta(const struct vk_tree_meta *meta, uint64_t number, size_t page_size)
{
    return meta->number == number && meta->flags == META && meta->magic == VK_LMDB_MAGIC &&
           meta->version == 1 && !meta->address && meta->free.page_size == page_size &&
           (meta->free.flags & 0xff) == INTEGER_KEYS && !meta->main.flags && meta->last_page >= 1 &&
           meta->last_page < UINT64_C(1) << 32;
}

static int read_metas(struct vk_tree *tree, struct vk_tree_meta both[2])
{
    int status = read_bytes(tree, &both[0], sizeof both[0], 0, 0);
    if (status == VK_DAMAGED || (!status && both[0].magic != VK_LMDB_MAGIC))
        return vk_fail(VK_DAMAGED,
                       "%s is empty, damaged at its start, or not a valkern cache or pack",
                       tree->path);
    size_t size = both[0].free.page_size;
    if (!status &&
        (size < 4096 || size > 65536 || (size & (size - 1)) || !good_meta(&both[0], 0, size)))
        return damaged(tree, 0, "is not a valid header");
    if (status)
        return status;
    tree->page_size = size;
    status = read_bytes(tree, &both[1], sizeof both[1], 1, 0);
    if (!status &&
        (!good_meta(&both[1], 1, size) || both[0].transaction - both[1].transaction + 1 > 2))
        return damaged(tree, 1, "is not a valid header");
    return status;
}

int vk_tree_load(struct vk_tree *tree, bool *changed)
{
    struct vk_tree_meta both[2] = {{0}};
    int status = read_metas(tree, both);
    *changed = memcmp(both, tree->both, sizeof both) != 0;
    memcpy(tree->both, both, sizeof both);
    const struct vk_tree_meta *meta = &both[both[1].transaction > both[0].transaction];
    tree->meta = *meta;
    /* Only the newer header's roots count: liblmdb leaves the other's wrong if a write fails. */
    if (!status &&
        (!good_root(&meta->free, meta->last_page) || !good_root(&meta->main, meta->last_page)))
        return damaged(tree, meta->number, "is not a valid header");
    return status;
}

bool vk_tree_moved(const struct vk_tree *tree)
{
    for (size_t i = 0; i < 2; i++) {
        struct vk_tree_meta now;
        if (tree->both[i].magic && !vk_read_at(tree->fd, &now, sizeof now, i * tree->page_size) &&
            memcmp(&now, &tree->both[i], sizeof now) != 0)
            return true;
    }
    return false;
}

static const char *node_at(const struct vk_cursor_level *level, unsigned index)
{
    return level->page + read_number(level->page + PAGE_HEAD + 2 * (size_t)index, 2);
}

static struct vk_span key_at(const struct vk_cursor_level *level, unsigned index)
{
    const char *node = node_at(level, index);
    return (struct vk_span){node + NODE_HEAD, read_number(node + 6, 2)};
}

static int compare(const struct vk_cursor *cursor, struct vk_span a, struct vk_span b)
{
    if (cursor->free_list && a.size == 8 && b.size == 8) {
        uint64_t x = read_number(a.data, 8), y = read_number(b.data, 8);
        return (x > y) - (x < y);
    }
    int order = memcmp(a.data, b.data, a.size < b.size ? a.size : b.size);
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

static bool good_nodes(const struct vk_cursor *cursor, struct vk_cursor_level *level, bool leaf)
{
    size_t size = cursor->tree->page_size, filled = 0;
    size_t lower = read_number(level->page + 12, 2), upper = read_number(level->page + 14, 2);
    if (lower < PAGE_HEAD + (leaf || cursor->free_list ? 2 : 4) || lower % 2 || lower > upper ||
        upper > size)
        return false;
    level->count = (unsigned)(lower - PAGE_HEAD) / 2;
    for (unsigned i = 0; i < level->count; i++) {
        size_t at = read_number(level->page + PAGE_HEAD + 2 * (size_t)i, 2);
        if (at < upper || at % 2 || at + NODE_HEAD > size)
            return false;
        struct vk_span key = key_at(level, i);
        uint64_t flags = read_number(level->page + at + 4, 2), length = NODE_HEAD + key.size;
        if (leaf)
            length += flags ? 8 : read_number(level->page + at, 4);
        /* The first key of a branch is not used. */
        bool counts = leaf || i > 0, follows = i > (leaf ? 0U : 1U);
        if (at + length > size || key.size > LONGEST_KEY || (leaf && flags > BIG_VALUE) ||
            (counts && (cursor->free_list ? key.size != 8 : !key.size)) ||
            (follows && compare(cursor, key_at(level, i - 1), key) >= 0))
            return false;
        filled += length + length % 2;
    }
    return filled == size - upper;
}

static void note_used(const struct vk_tree *tree, uint64_t page, uint64_t count)
{
    for (; tree->used && count; count--, page++)
        tree->used[page / 8] |= (unsigned char)(1 << page % 8);
}

/* Holding each page to its parents' range of keys also rules out loops and shared subtrees. */
static int load_level(struct vk_cursor *cursor, int depth, bool leaf, uint64_t number)
{
    const struct vk_tree *tree = cursor->tree;
    struct vk_cursor_level *level = &cursor->levels[depth];
    if (number < 2 || number > tree->meta.last_page)
        return damaged(tree, depth ? level[-1].number : 0, "points outside the file");
    if (!level->page && !(level->page = malloc(tree->page_size)))
        return vk_no_memory();
    if (level->number != number) {
        level->number = 0;
        int status = read_bytes(tree, level->page, tree->page_size, number, 0);
        if (status)
            return status;
        if (read_number(level->page, 8) != number ||
            read_number(level->page + 10, 2) != (leaf ? LEAF : BRANCH) ||
            !good_nodes(cursor, level, leaf))
            return damaged(tree, number, "is malformed");
        level->number = number;
    }
    note_used(tree, number, 1);
    unsigned first = leaf ? 0 : 1;
    if (first < level->count &&
        ((level->low.data && compare(cursor, key_at(level, first), level->low) < 0) ||
         (level->high.data && compare(cursor, key_at(level, level->count - 1), level->high) >= 0)))
        return damaged(tree, number, "has keys that do not belong there");
    return VALKERN_OK;
}

/* In a leaf, the first key that is not below `key`; in a branch, the last that is not above it. */
static unsigned search(const struct vk_cursor *cursor, const struct vk_cursor_level *level,
                       bool leaf, struct vk_span key)
{
    unsigned low = leaf ? 0 : 1, high = key.size ? level->count : low;
    while (low < high) {
        unsigned middle = (low + high) / 2;
        if (compare(cursor, key_at(level, middle), key) < (leaf ? 0 : 1))
            low = middle + 1;
        else
            high = middle;
    }
    return leaf ? low : low - 1;
}

static const struct vk_tree_root *root_of(const struct vk_cursor *cursor)
{
    return cursor->free_list ? &cursor->tree->meta.free : &cursor->tree->meta.main;
}

/* Goes down from the levels that are in place. */
static int descend(struct vk_cursor *cursor, struct vk_span key)
{
    const struct vk_tree_root *root = root_of(cursor);
    for (; cursor->height < root->depth; cursor->height++) {
        struct vk_cursor_level *level = &cursor->levels[cursor->height];
        bool leaf = cursor->height == root->depth - 1;
        uint64_t number = root->page;
        if (cursor->height) {
            const struct vk_cursor_level *parent = level - 1;
            number = read_number(node_at(parent, parent->index), 6);
            level->low = parent->index ? key_at(parent, parent->index) : parent->low;
            level->high = parent->index + 1 < parent->count ? key_at(parent, parent->index + 1)
                                                            : parent->high;
        }
        int status = load_level(cursor, cursor->height, leaf, number);
        if (status)
            return status;
        level->index = search(cursor, level, leaf, key);
    }
    if (!cursor->height)
        return VK_ABSENT;
    const struct vk_cursor_level *leaf = &cursor->levels[cursor->height - 1];
    if (leaf->index == leaf->count)
        return vk_cursor_next(cursor);
    cursor->key = key_at(leaf, leaf->index);
    return VALKERN_OK;
}

int vk_cursor_seek(struct vk_cursor *cursor, struct vk_span key)
{
    cursor->height = 0;
    return descend(cursor, key);
}

int vk_cursor_next(struct vk_cursor *cursor)
{
    for (; cursor->height > 0; cursor->height--) {
        struct vk_cursor_level *level = &cursor->levels[cursor->height - 1];
        if (++level->index < level->count)
            return descend(cursor, vk_span_of(""));
    }
    return VK_ABSENT;
}

int vk_cursor_value(struct vk_cursor *cursor, struct vk_buf *out)
{
    const struct vk_tree *tree = cursor->tree;
    const struct vk_cursor_level *leaf = &cursor->levels[cursor->height - 1];
    const char *node = node_at(leaf, leaf->index), *value = cursor->key.data + cursor->key.size;
    size_t size = read_number(node, 4);
    if (!read_number(node + 4, 2)) {
        vk_buf_add(out, value, size);
        return vk_buf_status(out);
    }
    uint64_t first = read_number(value, 8);
    char head[PAGE_HEAD];
    if (size > VK_MAX_ENTRY_BYTES || first < 2 || first > tree->meta.last_page)
        return damaged(tree, leaf->number, "points outside the file");
    int status = read_bytes(tree, head, sizeof head, first, 0);
    if (status)
        return status;
    uint64_t pages = read_number(head + 12, 4);
    if (read_number(head, 8) != first || read_number(head + 10, 2) != OVERFLOW ||
        pages * tree->page_size < PAGE_HEAD + size || first + pages - 1 > tree->meta.last_page ||
        (!cursor->free_list && (pages - 1) * tree->page_size >= PAGE_HEAD + size))
        return damaged(tree, first, "is malformed");
    note_used(tree, first, pages);
    void *room = vk_buf_extend(out, size);
    return room ? read_bytes(tree, room, size, first, PAGE_HEAD) : vk_no_memory();
}

void vk_cursor_forget(struct vk_cursor *cursor)
{
    for (size_t i = 0; i < VK_COUNT(cursor->levels); i++)
        free(cursor->levels[i].page);
    *cursor = (struct vk_cursor){.tree = cursor->tree, .free_list = cursor->free_list};
}

int vk_tree_track(struct vk_tree *tree)
{
    struct stat info;
    /* Free pages at the end may never have been written, but not this many. */
    if (fstat(tree->fd, &info) == 0 &&
        tree->meta.last_page > (uint64_t)info.st_size / tree->page_size + 100000)
        return damaged(tree, 0, "counts more pages than the file has");
    free(tree->used);
    return (tree->used = calloc(tree->meta.last_page / 8 + 1, 1)) ? VALKERN_OK : vk_no_memory();
}

void vk_tree_untrack(struct vk_tree *tree)
{
    free(tree->used);
    tree->used = NULL;
}

/* A free-list value is a count, then that many page numbers, falling. */
static bool note_free(const struct vk_tree *tree, struct vk_span list, unsigned char *freed,
                      uint64_t *total)
{
    uint64_t count = list.size >= 8 ? read_number(list.data, 8) : 0,
             above = tree->meta.last_page + 1;
    if (count >= list.size / 8)
        return false;
    for (uint64_t i = 1; i <= count; i++) {
        uint64_t page = read_number(list.data + 8 * i, 8);
        if (page < 2 || page >= above || freed[page / 8] >> page % 8 & 1)
            return false;
        freed[page / 8] |= (unsigned char)(1 << page % 8);
        above = page;
    }
    *total += count;
    return true;
}

static uint64_t pages_of(const struct vk_tree_root *root)
{
    return root->branch_pages + root->leaf_pages + root->overflow_pages;
}

int vk_tree_check_free_list(struct vk_tree *tree)
{
    const struct vk_tree_meta *meta = &tree->meta;
    struct vk_cursor cursor = {.tree = tree, .free_list = true};
    struct vk_buf list = {0};
    unsigned char *freed = calloc(meta->last_page / 8 + 1, 1);
    uint64_t total = 2 + pages_of(&meta->free) + pages_of(&meta->main);
    bool good = true;
    int status = freed ? vk_cursor_seek(&cursor, vk_span_of("")) : vk_no_memory();
    while (!status && good) {
        vk_buf_truncate(&list, 0);
        if ((status = vk_cursor_value(&cursor, &list)))
            break;
        good = read_number(cursor.key.data, 8) - 1 < meta->transaction &&
               note_free(tree, vk_buf_span(&list), freed, &total);
        status = vk_cursor_next(&cursor);
    }
    if (status == VK_ABSENT) {
        for (uint64_t i = 0; i <= meta->last_page / 8; i++)
            good = good && !(freed[i] & tree->used[i]);
        good = good && total == meta->last_page + 1;
        status = VALKERN_OK;
    }
    if (!status && !good)
        status = vk_fail(VK_DAMAGED, "%s is damaged: its list of free pages is wrong", tree->path);
    vk_cursor_forget(&cursor);
    vk_buf_free(&list);
    free(freed);
    vk_tree_untrack(tree);
    return status;
}
