/* A source's watermarks and its idle timeout. For a source without event time these do nothing.
 *
 * A record is late if it is older than the watermark of the records before it. To spare ticks, a
 * watermark is sent only after a batch, and before a record that would not be late without it. So
 * where the batches happen to end changes no record's verdict. */
#ifndef RK_IO_TIMEKEEPER_H
#define RK_IO_TIMEKEEPER_H

#include <rk/stream.h>
#include <stdbool.h>

struct rk_timekeeper {
    int64_t step_ns; /* 0 without event time */
    int64_t lateness_ns, idle_ns;
    int64_t newest; /* of the records that were admitted, or 0 */
    int64_t sent;   /* the last watermark, or 0; other sources' threads read it */
    bool is_idle;

    /* Where the current stretch of a file began; see rk_timekeeper_keep_pace(). */
    uint64_t stretch_messages;
    int64_t stretch_watermark;
};

/* Checks the options, and fills in the defaults. */
int rk_timekeeper_settle(struct rk_timekeeper *keeper, const rk_source_opts *opts);

/* ---- On the source's thread. ---- */

/* Goes on from a snapshot's newest time, if there is one. */
int rk_timekeeper_start(rk_source *source);

/* Admits records up to the first that has to wait for rk_timekeeper_tick(), and returns how many.
 * The caller commits them next. */
size_t rk_timekeeper_admit(struct rk_timekeeper *keeper, const int64_t *times, size_t count);

/* Sends the watermark if it has risen, or if the source was idle. */
int rk_timekeeper_tick(rk_source *source);

/* A file that is ahead in time would fill the actor's table with windows that cannot close yet. So
 * after each stretch of messages it waits until the actor's other files have reached the watermark
 * at which that stretch began. The file that is furthest behind never waits. */
int rk_timekeeper_keep_pace(rk_source *source);

/* Around the sending of what was read. Waiting for room in the ring is not being idle. */
void rk_timekeeper_stop_waiting(rk_source *source);
void rk_timekeeper_await_input(rk_source *source);

/* Declares the source idle if a wait for input has reached the timeout. */
int rk_timekeeper_check_idle(rk_source *source);

#endif
