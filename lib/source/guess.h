/* The scan: a quick guess at the headers that a source reads, which gives its key with no compiler.
 *
 * It does not preprocess, so it follows both arms of every #if. What the compiler reads beyond the
 * guess is stored with each build (reads.h), so a wrong guess costs time, and never correctness. */
#ifndef VK_SOURCE_GUESS_H
#define VK_SOURCE_GUESS_H

#include "source/finder.h"
#include "source/options.h"

/* Starts from the finder's main file. The options that pre-include a header get its name. */
int vk_guess(struct vk_finder *finder, struct vk_options *options);

/* Asks what the compiler would for one #include in the base's file, and gives the last answer. */
int vk_find_included(struct vk_finder *finder, struct vk_lookup *base, const char *name,
                     bool quoted, struct vk_lookup **lookup);

#endif
