/* The thread that plays the GPUs, and the work queued for them. Callers hold the driver's lock. */
#ifndef GPUSIM_ENGINE_H
#define GPUSIM_ENGINE_H

#include "driver/driver.h"

/* Each side is a device address, or else host memory. With neither source, it sets `pattern`. */
struct transfer {
    uint64_t to_device, from_device, size, done;
    uint8_t *to_host;
    const uint8_t *from_host;
    uint8_t *staging; /* owned */
    uint32_t pattern;
};

struct work {
    struct grid grid; /* a launch, if it has a kernel */
    struct transfer transfer;

    struct stream stream; /* a copy, as a stream can be destroyed with work in it */
    uint64_t serial, start_ns;
    uint32_t queries_needed;
    bool is_started;
    struct work *next;
};

void engine_start(void);

/* Takes the work, which came from `allocate`. */
void engine_submit(struct work *work, const struct stream *stream);

CUresult engine_query(const struct stream *stream);
CUresult engine_synchronize_stream(const struct stream *stream);
CUresult engine_synchronize_context(const struct context *context);

/* Waits until the device's earlier work is done and no kernel runs on it. The machine is then the
 * caller's for as long as it holds the lock. `holds_context_lock` makes the device's other calls
 * wait meanwhile. The second is for the current device. */
CUresult engine_drain_device(int device, bool holds_context_lock);
CUresult engine_drain(bool holds_context_lock);

/* The same promise, but running kernels merely stand still. */
void engine_interrupt(void);

/* These need `engine_interrupt` first. */
void engine_pause(bool paused);
void engine_arm_fault(int device, enum gpusim_fault kind, uint64_t after);
uint64_t engine_running_ns(void);

/* transfers.c. Does the next part, and says whether it was the last. */
bool transfer_step(struct transfer *transfer);

#endif
