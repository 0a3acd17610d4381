/* The worker's second thread. NVRTC cannot be interrupted, so this one holds it to its limits of
 * time and memory by ending the process, and meanwhile tells the program that the worker is alive.
 */
#ifndef VK_WORKER_WATCHDOG_H
#define VK_WORKER_WATCHDOG_H

#include "compile/protocol.h"

bool vk_watchdog_start(int socket);
/* From now until the reply, the program hears from us every second. */
void vk_watchdog_begin(const struct vk_request *request);
/* Starts or stops the compile's clock. */
void vk_watchdog_time(bool on);
/* The limit in bytes, which also holds for a compiler in another process. */
uint64_t vk_watchdog_memory(void);
void vk_watchdog_reply(const struct vk_reply *reply);

/* Of the process that has this file under /proc, or 0 if it has gone. */
uint64_t vk_resident_bytes(const char *statm);

#endif
