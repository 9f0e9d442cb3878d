/* The snapshot parser, with the frame put right. What it accepts is offered to the pipeline that
 * the seeds came from, and what that accepts has to run and to be saved again. */
#include <errno.h>
#include <stdlib.h>

#include "base/checksum.h"
#include "persist/snapshot/file.h"
#include "snapshot/pipeline.h"

#define REQUIRE(condition) ((condition) ? (void)0 : abort())

enum { FILE_SIZE_AT = 16, ROUNDS = 4 };

static void run_for_a_moment(struct pipeline *pipeline)
{
    REQUIRE(!rk_start(pipeline->runtime));
    for (int round = 0; round < ROUNDS; round++) {
        rk_snapshot *again;
        int status = pipeline_send(pipeline, UINT64_MAX);
        REQUIRE(!status || status == -EPIPE);
        REQUIRE(!pipeline_read_all(pipeline));
        status = rk_snapshot_take(pipeline->runtime, &again); /* each hold lets the workers run */
        REQUIRE(!status || status == -EBADMSG);
        rk_snapshot_free(again);
    }
}

static void restore(const rk_snapshot *snapshot)
{
    struct pipeline pipeline;
    REQUIRE(!setenv("RK_BACKEND", "simd", 1) && !setenv("RK_CONTROL", "off", 1));
    REQUIRE(!pipeline_build(&pipeline, snapshot->actor_count == 1, 0));
    int status = rk_restore(pipeline.runtime, snapshot);
    REQUIRE(!status || status == -EINVAL || status == -EPROTOTYPE || status == -EBADMSG);
    if (!status)
        run_for_a_moment(&pipeline);
    /* A forged turn may never come, and closing does not wait for a paused actor. */
    for (uint32_t stage = 0; stage < pipeline.stages; stage++)
        REQUIRE(!rk_pause(pipeline.actors[stage]));
    REQUIRE(!rk_close(pipeline.runtime));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    rk_snapshot *snapshot;
    uint8_t *bytes = malloc(size ? size : 1);
    REQUIRE(bytes);
    memcpy(bytes, data, size);
    if (size >= RK_SNAPSHOT_HEADER_BYTES + RK_SNAPSHOT_CHECKSUM_BYTES) {
        size_t summed = size - RK_SNAPSHOT_CHECKSUM_BYTES;
        rk_encode(bytes + FILE_SIZE_AT, size, 8);
        rk_encode(bytes + summed, rk_checksum(0, bytes, summed), RK_SNAPSHOT_CHECKSUM_BYTES);
    }
    int status = rk_snapshot_decode(bytes, size, &snapshot);
    REQUIRE(!status || status == -EBADMSG || status == -EPROTONOSUPPORT);
    if (!status) {
        restore(snapshot);
        rk_snapshot_free(snapshot);
    }
    return 0;
}
