/* The worker's loop, and the order that makes it safe: outputs stored, snapshot synced, input
 * acknowledged. */
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "saving.h"
#include "worker.h"

#define OUTPUT_WAIT_NS (200 * INT64_C(1000))
#define SHORTEST_PAUSE_NS (20 * MILLISECOND)
#define LONGEST_PAUSE_NS SECOND

enum { LONGEST_IDLE_MS = 50 };

static int check_connection(const rk_nats *worker)
{
    int status = check_interrupt(worker);
    if (!status && natsConnection_IsClosed(worker->session.connection))
        return fail(RETRY, "the connection to the server was lost");
    return status;
}

/* A drain tells of a failed message only once, so its words must outlast the connection. */
static int drain(rk_nats *worker, int64_t timeout_ns)
{
    int status = rk_drain(worker->last, timeout_ns);
    if (status != -ENOMSG)
        return status;
    size_t used = strlen(worker->failures);
    snprintf(worker->failures + used, sizeof worker->failures - used, "%s%s", used ? "; then " : "",
             rk_last_error());
    return 0;
}

static int report_failures(const rk_nats *worker, int otherwise)
{
    return *worker->failures ? fail(-ENOMSG, "%s", worker->failures) : otherwise;
}

/* Reads the outputs of everything sent so far. */
static int empty_pipeline(rk_nats *worker)
{
    bool drained = false, emptied = false;
    int status = 0;
    while (!status && !(drained && emptied)) {
        status = watermark_send(worker);
        if (!status && !drained) {
            status = drain(worker, emptied ? MILLISECOND : 0);
            drained = !status && !worker->watermark.is_unsent;
            status = status == -EAGAIN || status == -ETIMEDOUT ? 0 : status;
        }
        status = status ? status : check_connection(worker);
        if (has_event_time(worker)) {
            status = status ? status : segment_collect(worker, &emptied);
        } else {
            status = status ? status : output_collect(worker, 0, &emptied);
            status = status ? status : output_publish(worker);
        }
    }
    return status;
}

/* Queues the outputs of everything sent so far, and stores as many as it takes to make room. */
static int queue_all(rk_nats *worker)
{
    int status = empty_pipeline(worker);
    if (!status)
        segment_close(&worker->segment);
    while (!status && worker->segment.count)
        status =
            output_has_room(&worker->output) ? segment_pass_on(worker) : output_publish(worker);
    return status;
}

/* Stores the outputs of everything sent so far. */
static int settle(rk_nats *worker)
{
    int status = queue_all(worker);
    while (!status && worker->output.count)
        status = output_publish(worker);
    /* A drain counts a full table among the failures. Only an emptied receiver rules that out. */
    if (!status && *worker->failures && (worker->opts.flags & RK_NATS_SKIP_BAD_INPUT)) {
        worker->counts.bad_inputs++;
        *worker->failures = '\0';
    }
    return status;
}

static int checkpoint(rk_nats *worker)
{
    bool is_saved = worker->has_snapshot && worker->saved_position == worker->input.position &&
                    worker->saved_horizon == worker->output.horizon;
    int status = is_saved ? 0 : settle(worker);
    status = status ? status : output_check_replay(worker);
    /* Until a replay has proved right, the old snapshot is the one to keep. */
    if (status || is_saved || worker->output.replaying)
        return status;
    status = input_advance_horizon(worker);
    status = status ? status : saving_save(worker);
    if (status)
        return status;
    status = input_acknowledge(worker);
    /* No restart will meet these failures again, so no other error may hide them. */
    return report_failures(worker, status);
}

/* Nothing can wait for both libnats and a ring. So it waits for outputs just after a send, and
 * otherwise for input, for longer the longer nothing has moved. */
static int step_freely(rk_nats *worker, int64_t idle_ms)
{
    uint64_t position = worker->input.position;
    bool emptied;
    int status = output_collect(worker, 0, &emptied);
    status = status ? status : input_receive(worker, worker->output.count ? 0 : idle_ms);
    status = status ? status : input_feed(worker);
    int64_t wait_ns = worker->output.count                 ? 0
                      : worker->input.position != position ? OUTPUT_WAIT_NS
                      : input_is_held(&worker->input)      ? idle_ms * OUTPUT_WAIT_NS
                                                           : 0;
    status = status ? status : output_collect(worker, wait_ns, &emptied);
    return status ? status : output_publish(worker);
}

/* An idle pipeline is read too, as any output of it is one that a restart could not repeat. While
 * inputs wait, outputs wait for theirs, so that rounds are large. */
static int step_by_segment(rk_nats *worker, int64_t idle_ms)
{
    bool emptied;
    int status = segment_collect(worker, &emptied);
    status = status ? status : input_receive(worker, worker->output.count ? 0 : idle_ms);
    status = status ? status : input_feed(worker);
    if (!status && segment_is_open(&worker->segment))
        status = queue_all(worker);
    return status || input_is_held(&worker->input) ? status : output_publish(worker);
}

static int step(rk_nats *worker, int64_t *moved_at)
{
    uint64_t position = worker->input.position, made = worker->output.made.number;
    int64_t idle_ms = (rk_now_ns() - *moved_at) / MILLISECOND / 8 + 1;
    idle_ms = idle_ms < LONGEST_IDLE_MS ? idle_ms : LONGEST_IDLE_MS;
    int status = check_connection(worker);
    if (!status)
        status = (has_event_time(worker) ? step_by_segment : step_freely)(worker, idle_ms);
    if (worker->input.position != position || worker->output.made.number != made)
        *moved_at = rk_now_ns();
    return status;
}

static bool is_finished(const rk_nats *worker)
{
    return worker->stopping || worker->input.bad_status ||
           (worker->input.caught_up && (worker->opts.flags & RK_NATS_UNTIL_CAUGHT_UP));
}

/* A new history begins with the partition's oldest message. Older ones of other partitions may be
 * about to expire, which would look like a loss. */
static int begin_history(rk_nats *worker)
{
    struct input *input = &worker->input;
    struct extent extent;
    uint64_t oldest;
    int status = stream_extent(worker, input->stream, &extent);
    if (!status)
        status = stream_next_on(worker, input->stream, worker->opts.input, 0, &oldest);
    if (status)
        return status;
    input->position = input->origin = oldest ? oldest - 1 : extent.last;
    worker->has_place = true;
    return 0;
}

static int run_session(rk_nats *worker)
{
    int status = session_open(worker);
    status = status ? status : streams_find(worker);
    status = status ? status : output_locate(worker);
    if (!status && !worker->has_place)
        status = begin_history(worker);
    status = status ? status : input_attach(worker);
    worker->counts.connections += !status;
    /* This also finds a path that cannot be written, before anything is published. */
    status = status ? status : checkpoint(worker);

    int64_t saved_at = rk_now_ns(), moved_at = saved_at;
    while (!status && !is_finished(worker)) {
        status = step(worker, &moved_at);
        if (!status && rk_now_ns() - saved_at >= worker->opts.snapshot_ns) {
            status = checkpoint(worker);
            saved_at = rk_now_ns();
        }
    }
    return status ? status : checkpoint(worker);
}

/* rk_last_error() says why the last session ended. */
static int await_next_session(rk_nats *worker)
{
    int64_t now = rk_now_ns();
    worker->failing_since = worker->failing_since ? worker->failing_since : now;
    int64_t failed_for = now - worker->failing_since;
    if (failed_for >= worker->opts.outage_ns)
        return fail(-ETIMEDOUT, "gave up after %.1f s: %s", (double)failed_for / SECOND,
                    rk_last_error());
    int64_t pause_ns = failed_for / 4 < LONGEST_PAUSE_NS ? failed_for / 4 : LONGEST_PAUSE_NS;
    int status;
    do {
        if (worker->stopping)
            return fail(-ECANCELED, "stopped without a last snapshot: %s", rk_last_error());
        status = check_interrupt(worker);
        if (!status) /* a signal only shortens it */
            (void)nanosleep(&(struct timespec){ .tv_nsec = SHORTEST_PAUSE_NS }, NULL);
    } while (!status && rk_now_ns() - now < pause_ns);
    return status;
}

int rk_nats_run(rk_nats *worker)
{
    if (!worker || worker->has_run)
        return fail(-EINVAL, "rk_nats_run() takes a worker that has not run yet");
    worker->has_run = true;
    int status = rk_start(worker->runtime);
    while (!status) {
        status = run_session(worker);
        input_detach(&worker->input);
        session_close(&worker->session);
        if (status != RETRY)
            break;
        status = await_next_session(worker);
    }
    if (!status && worker->input.bad_status)
        return fail(worker->input.bad_status, "%s", worker->input.bad_sentence);
    /* A run that is stopped inside a replay has not saved, and so has not reported. */
    return status ? status : report_failures(worker, 0);
}

void rk_nats_stop(rk_nats *worker)
{
    if (worker)
        worker->stopping = true;
}
