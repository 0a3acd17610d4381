/* What the tests of faults share: workers that can be told from anyone else's, launches that are
 * checked, a compiler that takes orders, and entries that need no compiler. */
#ifndef VK_FAULTS_RIG_H
#define VK_FAULTS_RIG_H

#include <sys/types.h>

#include "store/cache.h"
#include "tap.h"

#define RIG_PROBE SOURCE_DIR "/t/data/probe.cu"

/* tap_begin(), a guard against hangs, and a name of this test's own for its workers. */
void rig_begin(void);
/* For a test that does not link the stand-in driver. */
void rig_load_standin(void);
/* Does that, unless VALKERN_TEST_DRIVER=gpu. Returns whether the driver is the real one. */
bool rig_choose_driver(void);
/* A symbol of the stand-in, or NULL where that is not loaded. */
void *rig_standin(const char *name);
/* Skips the whole test and exits if there is no NVRTC. */
void rig_need_compiler(void);
/* Waits for the workers to leave, and returns tap_end(). */
int rig_end(void);

/* A file of the build tree. The text lasts until the next call. */
const char *rig_built(const char *name);
/* From now on this process starts its workers under this name in the scratch folder. */
void rig_name_workers(const char *name);
/* Lists the live workers whose name starts with `name`. */
int rig_workers(const char *name, pid_t *ids, int most);
/* Whether all workers have left, after a generous wait. */
bool rig_settle(void);

/* Runs `body` in a child, whose exit status it gives. */
pid_t rig_fork(int (*body)(int), int argument);
/* The exit status, or 128 and the signal. */
int rig_wait(pid_t child);
/* Starts the command line, with its output added to the file `said`. */
pid_t rig_command(const char *const *words);
#define RIG_RUN(...) rig_wait(rig_command(LIST(__VA_ARGS__)))
/* Zeroed memory that children share. */
void *rig_shared(size_t size);
/* How often the text is in the file. */
int rig_count(const char *path, const char *text);

/* Makes a context current, opens a handle and creates the kernel of t/data/probe.cu. */
int rig_open(const char *const *settings, valkern_cache **cache, valkern_kernel **kernel);
/* Launches that kernel, and fails unless the code was its own. Only the stand-in can tell which
 * size a variant was built for. */
int rig_launch(valkern_kernel *kernel, int size, bool must_be_variant);
valkern_counters rig_counters(valkern_cache *cache);

/* Puts t/faults/proxy.c in NVRTC's place. */
void rig_use_proxy(void);
/* Waits until the proxy has begun this many compiles. */
bool rig_await_compiles(int count);

/* Commits a made-up variant, whose length and bytes follow from its number, as a worker would. */
int rig_commit(const char *folder, int number, int64_t patience);
/* Starts a cache anew with those below `count`, the lowest being the oldest. */
void rig_fill(const char *folder, int count);
/* VALKERN_OK if the file has that variant, whole. */
int rig_find(struct vk_db *db, int number);

#endif
