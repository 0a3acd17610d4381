/* The cache folder: where it is, whether it can be trusted, and its lock. */
#ifndef VK_STORE_FOLDER_H
#define VK_STORE_FOLDER_H

#include <limits.h>
#include <sys/stat.h>

#include "base/log.h"
#include "store/tree.h"

#define VK_CACHE_FILE "cache-v2.mdb"
/* The first release's. It would take a later build for its own, so none may ever go there. */
#define VK_OLD_CACHE_FILE "cache-v1.mdb"

/* Picks the folder for a `cache` setting, without creating it. `path` is empty if there is none. */
void vk_folder_choose(const char *setting, struct vk_log *log, char path[PATH_MAX]);

/* A folder of this user's on a local disk, which need not exist yet. */
bool vk_folder_private(char path[PATH_MAX]);

/* Whether the folder can be written, or created. */
bool vk_folder_writable(const char *path);

/* The name of the network file system that holds the path or its nearest parent, or NULL. */
const char *vk_network_file_system(const char *path);

/* Whether an errno value tells of a lack of descriptors or memory, which may pass. */
bool vk_is_shortage(int error);

/* Opens the folder if no stranger can write it. VK_ABSENT if it does not exist and is not created,
 * and VK_BUSY, with a message, for a shortage. */
int vk_folder_open(const char *path, bool create, int *fd);
int vk_check_owner(const struct stat *info, const char *path);

/* flock() with a time-out. A writer holds it exclusively, and a reader of the whole file shared. */
int vk_folder_lock(int fd, const char *path, bool exclusive, int64_t timeout);
void vk_folder_unlock(int fd);

#endif
