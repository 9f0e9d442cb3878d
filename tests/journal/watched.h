/* What the tests of journals share: a disk whose syncs can be watched and made to hang. */
#ifndef TESTS_JOURNAL_WATCHED_H
#define TESTS_JOURNAL_WATCHED_H

#include "snapshot/kit.h"

void let_disk_hang(bool hangs);

/* Calls of fdatasync() so far, and syncs of any kind that hang now. */
unsigned data_syncs(void);
unsigned hanging_syncs(void);

/* The size that a file had when the last fdatasync() to end began. */
uint64_t synced_size(void);

bool was_synced(const char *folder);

/* Records to the file "journal". */
rk_journal *open_journal(rk_sender *sender, rk_journal_opts opts);
rk_replay *open_replay(rk_sender *sender, double speed);
rk_replay_progress progress_of(const rk_replay *replay);

#endif
