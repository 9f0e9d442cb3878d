/* rk_runtime_opts.snapshot_dir: a runtime that restores and saves itself. Without that option these
 * do nothing. They are called without the graph's lock. */
#ifndef RK_PERSIST_SNAPSHOT_FOLDER_H
#define RK_PERSIST_SNAPSHOT_FOLDER_H

#include "base/error.h"
#include "graph/graph.h"

struct rk_snapshot_folder {
    char *path, *file; /* in full, as the program may change its own folder */
    int fd;            /* it holds the folder's lock */
    struct rk_fork_hook fork_hook;
    pthread_t thread;

    pthread_mutex_t lock; /* held for the whole of a save, and taken before any other */
    pthread_cond_t closing;
    bool has_thread, is_closing;
    bool has_saved_last;
    uint64_t saved_progress;
    int last_status; /* of the last snapshot, once that is due */
    char last_error[2 * RK_TEXT_SIZE];
};

/* Makes the folder and locks it. rk_folder_free() is owed in any case. */
int rk_folder_open(rk_runtime *runtime);

/* For rk_start(): restores the runtime, saves it, and starts the thread that goes on doing so. */
int rk_folder_start(rk_runtime *runtime);

/* The first step of rk_close(): ends the sources and the sinks, and saves the last snapshot. */
void rk_folder_finish(rk_runtime *runtime);

/* The error of that snapshot, if it had one. */
int rk_folder_result(const rk_runtime *runtime);

/* Once rk_close() has told of the losses, so that the next run does not. */
void rk_folder_forget_losses(const rk_runtime *runtime);

/* Lets another runtime have the folder. */
void rk_folder_free(rk_runtime *runtime);

#endif
