/* subject SEED SNAPSHOT resumes the pipeline, and saves snapshots until it is killed. */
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
    for (bool first = true;; first = false) {
        must(pipeline_advance(&pipeline, pipeline.sent + ENTRIES_PER_SNAPSHOT));
        must(pipeline_save(&pipeline, arguments[2]));
        must(first && write(STDOUT_FILENO, "", 1) != 1);
    }
}
