/* A feeder is one of the queue's threads with its worker. Only the queue uses this. */
#ifndef VK_COMPILE_FEEDER_H
#define VK_COMPILE_FEEDER_H

#include "compile/queue.h"

struct vk_feeder {
    struct vk_queue *queue;
    struct vk_feeder *next;
    pthread_t thread;
    struct vk_process process; /* the thread's own, but for `wake` */

    /* Under the queue's lock. */
    pthread_cond_t assigned;
    struct vk_job *job;
    enum vk_pace pace; /* what the worker should know; wake the thread after a change */
    bool yield;        /* likewise */
    bool sent;         /* a worker has the job */
    bool warm;         /* there is a worker */
};

/* Has the worker do the feeder's job, without the queue's lock. Returns false, with the job
 * untouched, if the worker has given it back. */
bool vk_feeder_run(struct vk_feeder *feeder);

/* Ends a job with the status and the current error message. */
void vk_job_set_outcome(struct vk_job *job, int status, const struct vk_reply *reply);

#endif
