#include "persist/snapshot/files.h"

#include <fcntl.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/disk.h"
#include "io/stream.h"

int rk_files_read_cut(struct rk_link *link, struct rk_cut *cut, struct rk_file_position *position)
{
    rk_runtime *runtime = rk_link_runtime(&link->spec);
    struct rk_patience patience = rk_patience_of(runtime->setup.opts.deadline_ns);
    const struct rk_stream *stream = rk_streams_find(runtime, link);
    if (!stream) {
        *position = link->identity ? link->identity->file : (struct rk_file_position){ 0 };
        return rk_access_read_cut(link, patience, cut);
    }
    for (;;) {
        uint32_t steps = rk_file_read_position(&stream->file, position);
        int status = rk_access_read_cut(link, patience, cut);
        if (!status)
            status = rk_file_confirm_position(&stream->file, steps, position);
        if (status != -EAGAIN)
            return status;
        if (rk_patience_check(patience))
            return rk_fail(-ETIMEDOUT, "%s %s did not stand still for the snapshot",
                           stream->ops->kind, stream->name);
        rk_nap(20 * RK_US);
    }
}

/* A duplicate shares the sink's lock, which a forked child would then keep after its parent had
 * died. It is all that there is in a sandbox without /proc. */
static int open_again(int fd)
{
    const struct rk_disk_alias alias = rk_disk_alias_of(fd);
    int own = open(alias.path, (fcntl(fd, F_GETFL) & O_ACCMODE) | O_CLOEXEC | O_NONBLOCK);
    return own >= 0 ? own : fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

static int keep_sink(const struct rk_stream *sink, rk_snapshot *snapshot)
{
    int *larger = reallocarray(snapshot->sink_fds, snapshot->sink_count + 1, sizeof *larger);
    if (!larger)
        return rk_fail(-ENOMEM, "out of memory for a snapshot");
    snapshot->sink_fds = larger;
    if ((larger[snapshot->sink_count] = open_again(sink->file.fd)) < 0)
        return rk_fail_errno("the snapshot cannot keep a descriptor of sink %s", sink->name);
    snapshot->sink_count++;
    return 0;
}

int rk_files_keep_sinks(rk_runtime *runtime, rk_snapshot *snapshot)
{
    int status = 0;
    for (uint32_t id = 0; id < runtime->actor_count; id++)
        for (const struct rk_link *link = runtime->actors[id]->readers; !status && link;
             link = link->next_reader) {
            const struct rk_stream *sink = rk_streams_find(runtime, link);
            status = sink && sink->file.fd >= 0 ? keep_sink(sink, snapshot) : 0;
        }
    return status;
}

static struct rk_stream *stream_of(rk_runtime *runtime, const struct rk_link *link)
{
    return link ? rk_streams_find(runtime, link) : NULL;
}

/* Whether every source had read its file to the end, and there may be more input now. */
static bool begins_next_run(rk_runtime *runtime, const rk_snapshot *snapshot,
                            const struct rk_match *match)
{
    bool has_more = false;
    for (uint32_t at = 0; at < snapshot->link_count; at++) {
        const struct rk_saved_link *saved = &snapshot->links[at];
        const struct rk_stream *source = stream_of(runtime, match->links[at]);
        if (saved->from != RK_SAVED_NONE || saved->closed)
            continue;
        if ((saved->file.flags & RK_FILE_HAS_OFFSET) && !(saved->file.flags & RK_FILE_IS_COMPLETE))
            return false;
        has_more |= !source || rk_file_has_more(source, saved->file);
    }
    return has_more;
}

/* The stream of a saved link, unless that starts in the next file. Within a run, an empty file is
 * no sink's next one: its outputs have been lost, and would not come again. */
static struct rk_stream *resuming_stream(rk_runtime *runtime, const rk_snapshot *snapshot,
                                         const struct rk_match *match, uint32_t at)
{
    struct rk_stream *stream = stream_of(runtime, match->links[at]);
    if (!stream || !rk_file_is_next(stream, snapshot->links[at].file))
        return stream;
    return stream->endpoint.writes && !begins_next_run(runtime, snapshot, match) ? stream : NULL;
}

int rk_files_check(rk_runtime *runtime, const rk_snapshot *snapshot, const struct rk_match *match)
{
    int status = 0;
    for (uint32_t at = 0; !status && at < snapshot->link_count; at++) {
        const struct rk_stream *stream = resuming_stream(runtime, snapshot, match, at);
        const struct rk_saved_link *saved = &snapshot->links[at];
        status = stream ? rk_file_check_restore(stream, saved->file, saved->messages) : 0;
    }
    return status;
}

void rk_files_restore(rk_runtime *runtime, const rk_snapshot *snapshot,
                      const struct rk_match *match)
{
    for (uint32_t at = 0; at < snapshot->link_count; at++) {
        struct rk_stream *stream = resuming_stream(runtime, snapshot, match, at);
        if (stream)
            rk_file_restore(stream, snapshot->links[at].file, snapshot->links[at].messages);
        if ((stream = stream_of(runtime, match->links[at]))) /* time goes on in a next file too */
            rk_file_set_newest(&stream->file, snapshot->links[at].file.newest);
    }
}
