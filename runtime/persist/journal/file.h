/* The file that a journal records to, and the lock that keeps other writers out of it. */
#ifndef RK_PERSIST_JOURNAL_FILE_H
#define RK_PERSIST_JOURNAL_FILE_H

#include "base/fork.h"

struct rk_journal_file {
    int fd;
    int base;              /* the working folder at the opening, if the path is relative */
    uint64_t first_offset; /* of this recording */
    struct rk_fork_hook fork_hook;
};

#define RK_JOURNAL_NO_FILE ((struct rk_journal_file){ .fd = -1, .base = -1 })

/* Makes the file if need be, and locks it. No forked child keeps the lock. Closing is owed in any
 * case. Errors call the file "it". */
int rk_journal_file_open(struct rk_journal_file *file, const char *path);

/* Syncs the file and its folder. Returns 0, or -1 with errno set. */
int rk_journal_file_sync_whole(const struct rk_journal_file *file, const char *path);

/* Accepts a file that is closed already. */
void rk_journal_file_close(struct rk_journal_file *file);

#endif
