/* Random trees of headers, as people keep them and worse. Every header adds a statement to one
 * kernel, so its machine code tells which were read, how often and in what order. */
#ifndef VK_LIB_TREES_H
#define VK_LIB_TREES_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

enum { TREE_MOST = 16 };

struct tree {
    uint64_t random;
    bool absolute; /* some #include has the tree's own path */
    char root[PATH_MAX];
    const char *options[TREE_MOST + 1];
    const char *headers[2 * TREE_MOST + 1]; /* those in memory, as in valkern_spec */
    char edit[256];                         /* the last one, in words */
};

/* The kernel is `extern "C" k` in this file, seen from the tree's current folder. */
#define TREE_SOURCE "../../../../src/k.cu"

/* Makes a tree in a new folder, and enters the one that it is compiled from. */
void tree_make(struct tree *tree, const char *folder, uint64_t seed);
/* Changes, adds, removes or links a file, or changes the options or the headers in memory. */
void tree_edit(struct tree *tree);
void tree_move(struct tree *tree, const char *folder);
/* Removes it, and leaves its folder. */
void tree_remove(struct tree *tree);

#endif
