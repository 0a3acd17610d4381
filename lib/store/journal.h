/* A large cache is copied without the folder's lock, while others go on committing to it. The
 * journal is a file in which they list their keys meanwhile, so that the copy can catch up. Its
 * holder is the only one who may rewrite the cache. */
#ifndef VK_STORE_JOURNAL_H
#define VK_STORE_JOURNAL_H

#include "store/entry.h"

#define VK_COPY_SUFFIX ".new"

/* These four need the folder's exclusive lock. */

/* Starts a journal, or returns VK_BUSY if someone who is still at work has one. */
int vk_journal_begin(int folder, const char *path, int *journal);
/* Lists keys that are about to be put, if there is a journal. */
void vk_journal_note(int folder, const struct vk_key *keys, size_t count);
/* Takes the journal from whoever has it, whose rewrite then comes to nothing. */
void vk_journal_revoke(int folder);
int vk_journal_read(int journal, const char *path, struct vk_buf *keys);

/* Shows that the holder is at work, and returns whether it still is the holder. */
bool vk_journal_renew(int folder, int journal);

#endif
