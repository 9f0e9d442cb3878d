/* subject SEED SNAPSHOT [JOURNAL] resumes the pipeline, and saves snapshots until it is killed. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "snapshot/pipeline.h"

enum { ENTRIES_PER_SNAPSHOT = 5 };

static void must(int status)
{
    if (!status)
        return;
    fprintf(stderr, "subject: %d: %s\n", status, rk_last_error());
    _exit(1);
}

static rk_journal *catch_up(struct pipeline *pipeline, const char *path)
{
    rk_journal *journal;
    int status = pipeline_replay(pipeline, path, NULL);
    must(status == -ENOENT ? 0 : status);
    must(rk_journal_open(pipeline->sender, path, NULL, &journal));
    return journal;
}

static void go_on(struct pipeline *pipeline, rk_journal *journal)
{
    must(pipeline_advance(pipeline, pipeline->sent + ENTRIES_PER_SNAPSHOT));
    must(journal ? rk_journal_sync(journal, RK_FOREVER) : 0);
}

int main(int count, char **arguments)
{
    struct pipeline pipeline;
    rk_snapshot *snapshot;
    must(count < 3 || prctl(PR_SET_PDEATHSIG, SIGKILL));
    must(pipeline_build(&pipeline, strtoull(arguments[1], NULL, 10), 0));
    int status = rk_snapshot_load(arguments[2], &snapshot);
    if (status != -ENOENT)
        must(status ? status : pipeline_restore(&pipeline, snapshot));
    rk_snapshot_free(snapshot);
    must(rk_start(pipeline.runtime));
    rk_journal *journal = count > 3 ? catch_up(&pipeline, arguments[3]) : NULL;
    for (bool first = true;; first = false) {
        go_on(&pipeline, journal);
        must(pipeline_save(&pipeline, arguments[2]));
        if (journal) /* past the snapshot, so that there is something to replay */
            go_on(&pipeline, journal);
        must(first && write(STDOUT_FILENO, "", 1) != 1);
    }
}
