/* A source with event time or a decoder makes each batch outside the ring, on its stage. A tick may
 * then come between any two messages, and the offset in the file moves with each part. */
#ifndef RK_IO_STAGE_H
#define RK_IO_STAGE_H

#include <rk/stream.h>
#include <stdbool.h>

/* The messages' keys and lengths are in the source's own arrays. */
struct rk_stage {
    rk_decode_fn *decode; /* or NULL */
    void *context;
    char *messages; /* NULL for a source that needs no stage */
    int64_t *times;
    size_t *starts; /* where in the batch's bytes each message's record starts */
    size_t count, bytes;
};

/* Freeing is owed in any case. */
int rk_stage_allocate(struct rk_stage *stage, size_t most, size_t stride);
void rk_stage_free(struct rk_stage *stage);

/* As rk_source_send_buffer(). With `is_last`, a decoder learns that no more bytes will come. */
int rk_stage_send_buffer(rk_source *source, bool is_last);

/* Queues `count` datagrams that have arrived on the stage. */
int rk_stage_send_datagrams(rk_source *source, size_t count);

#endif
