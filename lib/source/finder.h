/* The files around a kernel's source, as answers to the questions that a preprocessor asks: is
 * there an x.h beside this file, or on the include path?
 *
 * The scan, the compiler and the check of a stored build all ask here. Each answer is kept, so they
 * agree for as long as the kernel lives, whatever is edited meanwhile. Nothing that a finder hands
 * out moves or changes before it is freed. */
#ifndef VK_SOURCE_FINDER_H
#define VK_SOURCE_FINDER_H

#include <limits.h>
#include <pthread.h>

#include "base/arena.h"
#include "base/hash.h"
#include "base/map.h"

struct vk_file {
    const char *name;    /* the same wherever the tree lies; __FILE__ gives it */
    const char *path;    /* where it was read, as the user would write it; NULL if it is no file */
    struct vk_span text; /* a NUL follows. No data if a pack left the sources out. */
    struct vk_hash digest;

    int index;
    uint64_t node[2];        /* its device and inode */
    struct vk_lookup *first; /* that found it */
    int mark;                /* scratch; 0 between uses */
};

/* These numbers are stored. */
enum vk_way {
    VK_MAIN_FILE,
    VK_ABSOLUTE,
    VK_PRE_INCLUDED, /* in the current folder; the name is the option's number */
    VK_BESIDE,       /* in the base's folder */
    VK_ON_PATH,      /* among the headers in memory, then in each -I folder */
    VK_NEXT,         /* in the -I folders after the base's, for #include_next */
    VK_IN_MEMORY,    /* among the headers in memory, as if their names were paths like the base's */
    VK_IN_TOOLKIT,   /* the toolkit's header at which the base stopped, as a user's file */
    VK_WAY_COUNT
};

struct vk_lookup {
    enum vk_way way;
    struct vk_lookup *base; /* NULL if the way has none */
    const char *name;

    struct vk_file *file; /* NULL if the user has none */
    const char *path;     /* by which this found it: a linked file has several */
    int folder;           /* the -I folder in which it ended, or -1 */
    bool toolkit;         /* it ended at one of a toolkit's own headers */
    bool guessed;         /* the scan made it, so the kernel's identity covers it */
    bool unknown;         /* a stored source has no answer */
    /* The first that found this file in the same folder, and so among the same neighbours. */
    struct vk_lookup *home;

    int index, mark;
};

/* A header that was passed in memory, under one of its names. */
struct vk_header {
    const char *name, *text;
    struct vk_header *holder; /* of the file, if that is shared with an earlier name */
    struct vk_file *file;     /* once something has asked for it */
};

struct vk_folder {
    const char *path;
    bool examined, toolkit, system;
    uint64_t installation[2];
};

enum vk_reach {
    VK_DISK,     /* new questions go to the disk */
    VK_SNAPSHOT, /* from a pack or the cache: there are only the stored answers */
    VK_FLAT      /* the same in format 1, where every file is a header in memory */
};

struct vk_finder {
    pthread_mutex_t lock; /* guards the rest once the kernel is made; no other is taken under it */
    struct vk_arena arena;
    enum vk_reach reach;
    const char *start; /* the folder that relative paths start from; NULL for the current one */
    struct vk_folder *folders;
    int folder_count;
    struct vk_buf pre_includes, headers, files, lookups; /* of pointers */
    struct vk_map header_names, file_names, nodes, questions;
    size_t bytes;

    int guessed;        /* how many of the files the scan found; 0 while it runs */
    uint64_t signature; /* of what the scan learnt that is not in the identity */
    bool unsure;        /* the scan met an #include or a test that it could not follow */
    bool tests;         /* a file uses __has_include */

    struct vk_verdict *verdicts; /* lib/source/reads.c */
};

static inline int vk_list_count(const struct vk_buf *list)
{
    return (int)(list->size / sizeof(void *));
}

static inline void *vk_list_at(const struct vk_buf *list, int index)
{
    return ((void **)(void *)list->data)[index];
}

static inline int vk_list_add(struct vk_buf *list, const void *item)
{
    vk_buf_add(list, &item, sizeof item);
    return item ? vk_buf_status(list) : vk_no_memory();
}

/* NULL if memory ran out. */
struct vk_finder *vk_finder_new(enum vk_reach reach);
void vk_finder_free(struct vk_finder *finder);

int vk_finder_set_folders(struct vk_finder *finder, const char *const *paths, int count);
/* Reads the main file from `path`, or takes `text` under that name. It is the first look-up. */
int vk_finder_add_main(struct vk_finder *finder, const char *path, const char *text);
/* Of two with one name the first counts. The name and the text must last as long as the finder. */
int vk_finder_add_header(struct vk_finder *finder, struct vk_header header);
struct vk_header *vk_finder_header(const struct vk_finder *finder, const char *name);
/* Adds a copy, whose parts must last as long as the finder. */
int vk_finder_add_file(struct vk_finder *finder, const struct vk_file *draft,
                       struct vk_file **file);

/* Answers a question, or gives the answer that it got before. It fails if the file is there but
 * cannot be read, is not text or is past a limit. */
int vk_find(struct vk_finder *finder, enum vk_way way, struct vk_lookup *base, const char *name,
            struct vk_lookup **lookup);
/* Whether a stored question of this way can have this base. */
bool vk_way_suits(enum vk_way way, const struct vk_lookup *base);
/* The earlier answer, or NULL. */
struct vk_lookup *vk_recall(const struct vk_finder *finder, enum vk_way way, struct vk_lookup *base,
                            const char *name);
/* Adds a copy of a question with its answer. The name is copied too. */
int vk_finder_add_lookup(struct vk_finder *finder, const struct vk_lookup *draft,
                         struct vk_lookup **lookup);

/* Whether any header on the user's path starts with this folder's name, which ends in a slash. */
bool vk_finder_has_folder(struct vk_finder *finder, const char *name);
/* Whether an -I folder is a toolkit's, and not that of the one whose headers are in `toolkit`. */
bool vk_finder_is_foreign(struct vk_finder *finder, int folder, const char *toolkit);

/* A path that does not depend on the current folder. It may be written to `room`. */
const char *vk_finder_locate(const struct vk_finder *finder, const char *path, char room[PATH_MAX]);
/* Where a look-up looks in one -I folder or, if its way has none, with -1. False for nowhere. */
bool vk_lookup_place(const struct vk_finder *finder, const struct vk_lookup *lookup, int folder,
                     char path[PATH_MAX]);

/* Joins a name to the folder of another, without "." and with ".." only at the start. */
void vk_join_names(char out[PATH_MAX], const char *beside, const char *name);
/* Whether the name is one of the dialect's headers, which nothing replaces. */
bool vk_is_dialect_header(const char *name);

#endif
