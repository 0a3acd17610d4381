/* Choosing and checking the cache folder. A cubin is code, so whoever can write there runs it. */
#include "store/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/os.h"
#include "base/settings.h"

enum { OVERFLOW_USER = 65534, MOST_LINKS = 64 };

static void nearest_existing(const char *path, char near[PATH_MAX])
{
    snprintf(near, PATH_MAX, "%s", path);
    for (char *slash; access(near, F_OK) != 0;) {
        if (!(slash = strrchr(near, '/')) || slash == near) {
            snprintf(near, PATH_MAX, slash ? "/" : ".");
            break;
        }
        *slash = 0;
    }
}

const char *vk_network_file_system(const char *path)
{
    static const struct {
        unsigned magic;
        const char *name;
    } types[] = {{0x6969, "NFS"},        {0x0bd00bd0, "Lustre"},   {0x47504653, "GPFS"},
                 {0x19830326, "BeeGFS"}, {0x00c36400, "Ceph"},     {0xff534d42, "SMB"},
                 {0xfe534d42, "SMB"},    {0x5346414f, "AFS"},      {0xaad7aaea, "PanFS"},
                 {0x6b414653, "AFS"},    {0x18031977, "WekaFS"},   {0x01161970, "GFS2"},
                 {0x7461636f, "OCFS2"},  {0x20030528, "OrangeFS"}, {0x01021997, "9p"}};
    char near[PATH_MAX];
    struct statfs info;
    nearest_existing(path, near);
    if (statfs(near, &info) != 0)
        return NULL;
    for (size_t i = 0; i < VK_COUNT(types); i++)
        if ((unsigned)info.f_type == types[i].magic)
            return types[i].name;
    return NULL;
}

bool vk_folder_writable(const char *path)
{
    char near[PATH_MAX];
    struct stat info;
    nearest_existing(path, near);
    return stat(near, &info) == 0 && S_ISDIR(info.st_mode) && access(near, W_OK | X_OK) == 0;
}

static bool is_trusted(uid_t owner)
{
    return owner == geteuid() || owner == 0;
}

int vk_check_owner(const struct stat *info, const char *path)
{
    /* Many systems give each user a group of the same number, and a umask that lets it write. */
    bool own_group = info->st_gid == info->st_uid && info->st_uid == geteuid();
    if (!is_trusted(info->st_uid))
        return vk_fail(VALKERN_ERROR_FILE,
                       "%s is refused: it belongs to another user (%u), who could put code there",
                       path, (unsigned)info->st_uid);
    if (info->st_mode & (own_group ? S_IWOTH : S_IWOTH | S_IWGRP))
        return vk_fail(VALKERN_ERROR_FILE,
                       "%s is refused: it is writable by other users, who could put code "
                       "there; mend it with chmod go-w",
                       path);
    return VALKERN_OK;
}

/* In a user namespace the system's own links belong to the overflow user. No stranger can have
 * planted one in a folder that only its owner writes. */
static bool is_system_link(const char *link, uid_t owner)
{
    char folder[PATH_MAX];
    struct stat info;
    snprintf(folder, sizeof folder, "%.*s.", vk_folder_length(link), link);
    return owner == OVERFLOW_USER && stat(folder, &info) == 0 &&
           !(info.st_mode & (S_IWGRP | S_IWOTH));
}

/* Follows the path as the kernel will, so that a link behind a link is checked too. A loop is left
 * for open() to report. */
static int check_links(const char *path)
{
    char rest[PATH_MAX], part[PATH_MAX], target[PATH_MAX], next[3 * PATH_MAX];
    struct stat info;
    snprintf(rest, sizeof rest, "%s", path);
    for (size_t end = 1, followed = 0; end <= strlen(rest) && followed < MOST_LINKS; end++) {
        if (rest[end] && rest[end] != '/')
            continue;
        snprintf(part, end + 1, "%s", rest);
        if (lstat(part, &info) != 0 || !S_ISLNK(info.st_mode))
            continue;
        if (!is_trusted(info.st_uid) && !is_system_link(part, info.st_uid))
            return vk_fail(VALKERN_ERROR_FILE,
                           "%s is refused: %s is a link that another user (%u) made", path, part,
                           (unsigned)info.st_uid);
        int size = (int)readlink(part, target, sizeof target);
        if (size <= 0 ||
            snprintf(next, sizeof next, "%.*s%.*s%s", *target == '/' ? 0 : vk_folder_length(part),
                     part, size, target, rest + end) >= PATH_MAX)
            return vk_fail(VALKERN_ERROR_FILE, "%s is refused: the link %s cannot be followed",
                           path, part);
        memcpy(rest, next, strlen(next) + 1);
        followed++;
        end = 0;
    }
    return VALKERN_OK;
}

bool vk_is_shortage(int error)
{
    return error == EMFILE || error == ENFILE || error == ENOMEM || error == EAGAIN;
}

static int cannot_open(const char *path, int error, bool create)
{
    vk_set_error("cannot open %s: %s", path, vk_strerror(error));
    return error == ENOENT && !create ? VK_ABSENT
           : vk_is_shortage(error)    ? VK_BUSY
                                      : VALKERN_ERROR_FILE;
}

/* All later calls go through the descriptor, so swapping the folder after the check gains nothing.
 */
int vk_folder_open(const char *path, bool create, int *fd)
{
    struct stat info;
    *fd = -1;
    int status = check_links(path), error = status || !create ? 0 : vk_make_folders(path, 0700);
    if (status || error)
        return status
                   ? status
                   : vk_fail(VALKERN_ERROR_FILE, "cannot create %s: %s", path, vk_strerror(error));
    *fd = vk_open(AT_FDCWD, path, O_RDONLY | O_DIRECTORY, 0);
    if (*fd < 0 || fstat(*fd, &info) != 0)
        status = cannot_open(path, errno, create);
    else
        status = vk_check_owner(&info, path);
    if (status)
        vk_close(fd);
    return status;
}

bool vk_folder_private(char path[PATH_MAX])
{
    const char *places[] = {secure_getenv("TMPDIR"), "/var/tmp", "/tmp", "/dev/shm"};
    for (size_t i = 0; i < VK_COUNT(places); i++) {
        int fd;
        if (!places[i] || *places[i] != '/' ||
            snprintf(path, PATH_MAX, "%s/valkern-%u", places[i], (unsigned)geteuid()) >=
                PATH_MAX - 32 ||
            !vk_folder_writable(path) || vk_network_file_system(path))
            continue;
        int status = vk_folder_open(path, false, &fd);
        vk_close(&fd);
        if (status <= 0)
            return true;
    }
    *path = 0;
    return false;
}

void vk_folder_choose(const char *setting, struct vk_log *log, char path[PATH_MAX])
{
    const char *xdg = secure_getenv("XDG_CACHE_HOME"), *home = secure_getenv("HOME");
    int length = 0;
    *path = 0;
    if (vk_is_none(setting))
        return;
    if (setting)
        length = snprintf(path, PATH_MAX, "%s", setting);
    else if (xdg && *xdg == '/')
        length = snprintf(path, PATH_MAX, "%s/valkern", xdg);
    else if (home && *home == '/' && access(home, F_OK) == 0)
        length = snprintf(path, PATH_MAX, "%s/.cache/valkern", home);
    bool named = length > 0 && length < PATH_MAX - 32;
    const char *network = named ? vk_network_file_system(path) : NULL;
    if (named && !network && (setting || vk_folder_writable(path)))
        return;

    char why[PATH_MAX + 64];
    if (network)
        snprintf(why, sizeof why, "%s is on %s, where LMDB is not safe", path, network);
    else
        snprintf(why, sizeof why,
                 named ? "%s cannot be written" : "there is no usable home folder%.0s", path);
    if (vk_folder_private(path))
        vk_warn(log, "cache", "moved", "%s; using %s as the cache", why, path);
    else
        vk_warn(log, "cache", "moved", "%s, and no local folder can be written; there is no cache",
                why);
}

int vk_folder_lock(int fd, const char *path, bool exclusive, int64_t timeout)
{
    int64_t deadline = vk_now() + timeout;
    for (int64_t pause = 100000; flock(fd, LOCK_NB | (exclusive ? LOCK_EX : LOCK_SH)) != 0;) {
        if (errno != EWOULDBLOCK && errno != EINTR)
            return vk_fail(VALKERN_ERROR_FILE, "cannot lock %s: %s", path, vk_strerror(errno));
        if (vk_now() > deadline)
            return vk_fail(VALKERN_ERROR_TIMEOUT,
                           "cannot lock %s: another process holds it, and may be stopped", path);
        vk_sleep(pause);
        pause += pause < 4 * VK_MILLISECOND ? pause / 2 : 0;
    }
    return VALKERN_OK;
}

void vk_folder_unlock(int fd)
{
    flock(fd, LOCK_UN);
}
