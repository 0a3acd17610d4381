/* The only code that calls liblmdb. It uses MDB_NOLOCK, and the caller keeps other writers out:
 * LMDB's own lock table fails between containers and after fork(), and has no time-out. */
#include "store/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <lmdb.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/os.h"

_Static_assert(MDB_VERSION_MAJOR == 0 && MDB_VERSION_MINOR == 9,
               "the files are in LMDB 0.9's format");

/* A transaction's pages stay on the heap until its commit. */
enum { BATCH = 16 << 20, PAGE_HEAD = 16, NODE_COST = 10 + sizeof(struct vk_key) };

/* LMDB reports a short write as EIO or ENOSPC, whatever cut it short. */
static int true_cause(const struct vk_writer *writer, int code)
{
    struct rlimit limit;
    struct stat info;
    struct statvfs disk;
    int fd;
    if ((code != EIO && code != ENOSPC) || !writer->env || mdb_env_get_fd(writer->env, &fd) != 0)
        return code;
    if (!getrlimit(RLIMIT_FSIZE, &limit) && !fstat(fd, &info) &&
        (rlim_t)info.st_size >= limit.rlim_cur)
        return EFBIG;
    return !fstatvfs(fd, &disk) && disk.f_bavail < 8 ? ENOSPC : code;
}

static int check(const struct vk_writer *writer, int code)
{
    if (!code)
        return VALKERN_OK;
    return vk_fail(VALKERN_ERROR_FILE, "cannot write %s: %s", writer->path,
                   mdb_strerror(true_cause(writer, code)));
}

static int commit(struct vk_writer *writer)
{
    MDB_txn *txn = writer->txn;
    writer->txn = NULL;
    return txn ? check(writer, mdb_txn_commit(txn)) : VALKERN_OK;
}

/* The map is only as large as this transaction needs, so that the file opens under ulimit -v. */
static int begin(struct vk_writer *writer, size_t room)
{
    MDB_envinfo info;
    MDB_stat stat;
    int code = mdb_env_info(writer->env, &info);
    if (!code && !(code = mdb_env_stat(writer->env, &stat)))
        code = mdb_env_set_mapsize(
            writer->env, (info.me_last_pgno + 256 + 4 * (room / stat.ms_psize)) * stat.ms_psize);
    writer->room = room;
    return check(writer, code ? code : mdb_txn_begin(writer->env, NULL, 0, &writer->txn));
}

static int start(struct vk_writer *writer, int folder, const char *name, unsigned flags,
                 size_t room)
{
    /* LMDB takes a path. This one leads through the folder that was checked. */
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/proc/self/fd/%d/", folder);
    if (access(path, F_OK) == 0)
        snprintf(path, sizeof path, "/proc/self/fd/%d/%s", folder, name);
    else
        snprintf(path, sizeof path, "%.*s%s", vk_folder_length(writer->path), writer->path, name);
    int code = mdb_env_create(&writer->env);
    if (!code)
        code = mdb_env_set_mapsize(writer->env, 1 << 20);
    if (!code)
        code = mdb_env_open(writer->env, path, flags | MDB_NOSUBDIR | MDB_NOLOCK | MDB_NORDAHEAD,
                            0644);
    return code ? check(writer, code) : begin(writer, room);
}

int vk_writer_open(struct vk_writer *writer, int folder, const char *name, const char *path,
                   size_t room)
{
    *writer = (struct vk_writer){.path = path};
    /* One sync in place of two: a power cut may undo the last commit, but damages nothing. */
    return start(writer, folder, name, MDB_NOMETASYNC, room);
}

/* A cache is copied beside commits, whose syncs wait for whatever else is on its way to the disk.
 * So its batches are small, and each is synced. */
static size_t batch_of(const struct vk_writer *writer)
{
    return writer->dense ? BATCH : BATCH / 8;
}

static int next_batch(struct vk_writer *writer, size_t cost)
{
    int status = commit(writer);
    if (!status && !writer->dense)
        status = check(writer, mdb_env_sync(writer->env, 1));
    return status ? status : begin(writer, batch_of(writer) + cost);
}

int vk_writer_flush(struct vk_writer *writer)
{
    writer->sorted = false;
    return next_batch(writer, 0);
}

int vk_writer_create(struct vk_writer *writer, int folder, const char *name, const char *path,
                     enum vk_file_type type)
{
    struct vk_entry mark = {0};
    *writer =
        (struct vk_writer){.path = path, .fresh = true, .dense = type == VK_PACK, .sorted = true};
    unlinkat(folder, name, 0);
    int status = start(writer, folder, name, MDB_NOSYNC, batch_of(writer));
    if (!status && !(status = vk_entry_encode(
                         &mark, &(struct vk_entry){.kind = VK_FORMAT_ENTRY,
                                                   .format = type == VK_OLD_CACHE ? 1 : VK_FORMAT,
                                                   .indexed = type == VK_PACK})))
        status = vk_writer_put(writer, &mark);
    vk_entry_free(&mark);
    return status;
}

/* A value over half a page takes whole pages of its own, which would waste a third of a pack. So
 * the first piece fills such pages exactly, and the rest goes in pieces that share pages. */
static size_t piece_size(const struct vk_writer *writer, size_t left)
{
    MDB_stat stat;
    if (!writer->dense || mdb_env_stat(writer->env, &stat) != 0)
        return left;
    size_t page = stat.ms_psize, small = (page - PAGE_HEAD) / 6 - NODE_COST;
    if (left + PAGE_HEAD >= page)
        return (left + PAGE_HEAD) / page * page - PAGE_HEAD;
    return left < small || left > page / 8 * 7 ? left : small;
}

int vk_writer_put(struct vk_writer *writer, const struct vk_entry *entry)
{
    struct vk_key key;
    MDB_dbi dbi;
    /* Out of order, each entry may copy a path of pages. */
    size_t cost = entry->bytes.size + (writer->sorted ? NODE_COST : 4 * 4096);
    int status = vk_entry_key(entry, &key);
    if (!status && writer->fresh && cost > writer->room)
        status = next_batch(writer, cost);
    if (!status)
        status = check(writer, mdb_dbi_open(writer->txn, NULL, 0, &dbi));
    writer->room -= cost;
    for (size_t done = 0, size; !status && done < entry->bytes.size; done += size, key.piece++) {
        size = piece_size(writer, entry->bytes.size - done);
        status = check(writer, mdb_put(writer->txn, dbi, &(MDB_val){sizeof key, &key},
                                       &(MDB_val){size, entry->bytes.data + done},
                                       writer->sorted ? MDB_APPEND : 0));
    }
    return status;
}

int vk_writer_finish(struct vk_writer *writer, int status)
{
    if (!status)
        status = commit(writer);
    if (!status && writer->fresh)
        status = check(writer, mdb_env_sync(writer->env, 1));
    if (writer->txn)
        mdb_txn_abort(writer->txn);
    if (writer->env)
        mdb_env_close(writer->env);
    *writer = (struct vk_writer){0};
    return status;
}
