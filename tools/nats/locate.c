/* Finding out from the output stream which outputs it has stored. */
#include "worker.h"

struct found {
    struct mark mark;
    uint64_t origin;
};

static bool read_mark(natsMsg *message, struct found *found)
{
    enum { NUMBER, INPUT, SUM, ORIGIN, FIELDS };
    uint64_t fields[FIELDS], time;
    const char *text;
    if (natsMsgHeader_Get(message, RK_NATS_TIME_HEADER, &text) || !read_number(&text, &time) ||
        natsMsgHeader_Get(message, MARK_HEADER, &text) || !read_numbers(&text, fields, FIELDS))
        return false;
    *found = (struct found){ { fields[NUMBER], fields[INPUT], fields[SUM], time }, fields[ORIGIN] };
    return true;
}

/* For a subject with no messages: whether the output known as `stored`, if any, was its last, and
 * was deleted. A stream that has lost its end is shorter, or has given the sequence to another. */
static int check_only_expired(rk_nats *worker, const struct extent *extent, bool *only_expired)
{
    const struct output *output = &worker->output;
    natsMsg *other = NULL;
    uint64_t last_hole = 0;
    int status = 0;
    if (output->sequence && output->sequence >= extent->first)
        status = stream_message(worker, output->stream, output->sequence, &other);
    if (!status && !output->is_certain && extent->holes)
        status = stream_last_hole(worker, output->stream, &last_hole);
    bool was_last = output->is_certain ||
                    (extent->first <= output->horizon + 1 && last_hole <= output->horizon);
    bool was_deleted = !other && output->horizon && extent->last >= output->horizon;
    *only_expired = was_last && (was_deleted || !output->stored.number);
    natsMsg_Destroy(other);
    return status;
}

/* Once a subject's last message is deleted, nats-server 2.9 finds none, though others remain. */
static int locate_without_last(rk_nats *worker)
{
    struct output *output = &worker->output;
    struct extent extent;
    bool has_others, only_expired = true;
    int status = stream_extent(worker, output->stream, &extent);
    if (!status)
        status = stream_has_subject(worker, output->stream, worker->opts.output, &has_others);
    if (!status && !has_others && (output->stored.number || worker->has_snapshot))
        status = check_only_expired(worker, &extent, &only_expired);
    if (!status && (has_others || !only_expired)) {
        explain("stream '%s' no longer holds the last output on '%s', so it is unknown which are "
                "stored",
                output->stream, worker->opts.output);
        status = tolerate(worker, -ENODATA);
    }
    if (status)
        return status;
    output->sequence = 0;
    output->horizon = extent.last;
    return 0;
}

static int locate_by(rk_nats *worker, natsMsg *last)
{
    struct output *output = &worker->output;
    uint64_t sequence = natsMsg_GetSequence(last);
    struct found found;
    if (!read_mark(last, &found))
        return fail(-EBUSY,
                    "message %" PRIu64 " of stream '%s' is no worker's output; nothing else may "
                    "publish on '%s'",
                    sequence, output->stream, worker->opts.output);
    if (!worker->has_place)
        worker->input.position = worker->input.origin = found.origin;
    worker->has_place = true;
    int status = output_catch_up(worker, found.mark);
    if (!status && sequence != output->sequence)
        output->sequence = output->horizon = sequence;
    return status;
}

int output_locate(rk_nats *worker)
{
    int status = input_check_not_replaced(worker);
    if (status)
        return status;
    natsMsg *last = NULL;
    natsStatus found = js_GetLastMsg(&last, worker->session.jetstream, worker->output.stream,
                                     worker->opts.output, NULL, NULL);
    status = found == NATS_NOT_FOUND ? locate_without_last(worker)
             : found                 ? check_nats(found, "read the last output")
                                     : locate_by(worker, last);
    natsMsg_Destroy(last);
    worker->output.is_certain |= !status;
    return status;
}
