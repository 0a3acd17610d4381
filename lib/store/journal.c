/* The holder keeps an flock() on the journal, which tells of its death, and touches the copy now
 * and then, which tells that it is not stopped. */
#include "store/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#include "base/limits.h"
#include "base/os.h"
#include "store/folder.h"

#define JOURNAL VK_CACHE_FILE ".log"
#define COPY VK_CACHE_FILE VK_COPY_SUFFIX

enum { SILENT_SECONDS = 30 };

void vk_journal_revoke(int folder)
{
    unlinkat(folder, JOURNAL, 0);
}

static bool holder_lives(int journal)
{
    return flock(journal, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

static bool is_in_use(int folder)
{
    struct stat copy;
    int journal = vk_open(folder, JOURNAL, O_RDONLY | O_NOFOLLOW, 0);
    bool in_use = journal >= 0 && holder_lives(journal) && fstatat(folder, COPY, &copy, 0) == 0 &&
                  copy.st_mtime > time(NULL) - SILENT_SECONDS &&
                  copy.st_mtime < time(NULL) + SILENT_SECONDS;
    vk_close(&journal);
    return in_use;
}

int vk_journal_begin(int folder, const char *path, int *journal)
{
    if (is_in_use(folder))
        return VK_BUSY;
    vk_journal_revoke(folder);
    *journal = vk_open(folder, JOURNAL, O_RDONLY | O_CREAT | O_EXCL, 0600);
    if (*journal >= 0 && flock(*journal, LOCK_EX | LOCK_NB) == 0)
        return VALKERN_OK;
    vk_set_error("cannot create %s.log: %s", path, vk_strerror(errno));
    vk_close(journal);
    return VALKERN_ERROR_FILE;
}

void vk_journal_note(int folder, const struct vk_key *keys, size_t count)
{
    int journal = vk_open(folder, JOURNAL, O_WRONLY | O_APPEND | O_NOFOLLOW, 0);
    if (journal < 0
            ? errno != ENOENT
            : !holder_lives(journal) ||
                  vk_write_all(journal, (struct vk_span){(const char *)keys, count * sizeof *keys}))
        vk_journal_revoke(folder);
    vk_close(&journal);
}

int vk_journal_read(int journal, const char *path, struct vk_buf *keys)
{
    int error = vk_read_all(journal, VK_MAX_ENTRY_BYTES, keys);
    return error ? vk_fail(VALKERN_ERROR_FILE, "cannot read %s.log: %s", path, vk_strerror(error))
                 : VALKERN_OK;
}

bool vk_journal_renew(int folder, int journal)
{
    struct stat own, named;
    if (fstat(journal, &own) != 0 || fstatat(folder, JOURNAL, &named, 0) != 0 ||
        own.st_ino != named.st_ino)
        return false;
    utimensat(folder, COPY, NULL, AT_SYMLINK_NOFOLLOW);
    return true;
}
