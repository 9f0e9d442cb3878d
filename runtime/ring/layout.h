/* What a ring's mapping holds. It has no pointers, so each process and each device may map it at
 * an address of its own. In order: the credits, the head, envelopes, extras, seals and payloads. */
#ifndef RK_RING_LAYOUT_H
#define RK_RING_LAYOUT_H

#include "device/doorbell.h"
#include "ring/notifier.h"

/* A client is another process. It may write only the pages of its own end. */
enum rk_ring_sharing { RK_RING_PRIVATE, RK_RING_CLIENT_PRODUCES, RK_RING_CLIENT_CONSUMES };

struct rk_ring_shape {
    enum rk_medium medium;
    uint32_t capacity, stride;
    bool has_inline_record;
    /* The number of slots, if those beyond the capacity keep consumed records until they are
     * released. Or 0, and there are just enough. */
    uint32_t retaining_slots;
    uint32_t least_slots; /* for a ring that starts with more records than its capacity; or 0 */
    enum rk_ring_sharing sharing;
    bool joins_devices; /* its medium is RK_RING_TO_DEVICE, and another device produces */
};

/* A kernel reads one word of credit, and a retained record must not be written over. So the
 * producer of such a ring goes by the slots that are released, and may fill all its
 * `retaining_slots`. */
static inline bool rk_ring_is_bound_by_release(struct rk_ring_shape shape)
{
    return shape.joins_devices && shape.retaining_slots;
}

/* See backup.h. */
static inline bool rk_ring_has_seals(struct rk_ring_shape shape)
{
    return shape.sharing == RK_RING_CLIENT_PRODUCES && shape.retaining_slots;
}

/* The consumer's words. They lie in another page than the producer's. After each position comes the
 * word that rk_report_damage() sets. */
struct rk_ring_credits {
    /* A device has a position of its own, so that the producer can be told to ignore it. */
    alignas(128) uint64_t of_device;
    uint64_t device_found_damage;
    /* A host consumer's position. While a device consumes, it marks the slots that are released. */
    alignas(128) uint64_t consumed;
    uint64_t host_found_damage;
    uint32_t device_consumes, retains;
};

/* Whether a ring's consumer may believe what it reads. */
enum rk_ring_state {
    RK_RING_LIVE,
    RK_RING_FROZEN,  /* nothing more that the producer writes may be believed */
    RK_RING_REPLACED /* a successor goes on, with the same positions up to `replaced_at` */
};

enum rk_ring_event { RK_RING_FILLED, RK_RING_DRAINED, RK_RING_EVENTS };

struct rk_ring_head {
    /* Both sides write these. They end the consumer's page, unless a client produces. */
    alignas(128) struct rk_notifier notifiers[RK_RING_EVENTS];
    alignas(128) uint64_t doorbell[RK_DOORBELL_ALL_WORDS];
    alignas(128) uint32_t state;
    uint64_t replaced_at;
    uint64_t wanted_released; /* the producer will wait until slots are released up to here */
    uint64_t drops;           /* a client's count of the messages that found no room */
    uint64_t controls_seal;   /* a client's; see rk_client_controls_seal() */
    uint64_t sealed;          /* a client's; see rk_ring_seal() */
};

/* For views of the host's. A device's view may point elsewhere. */
static inline struct rk_ring_head *rk_ring_head_of(const struct rk_ring_view *ring)
{
    return (struct rk_ring_head *)((char *)ring->doorbell -
                                   offsetof(struct rk_ring_head, doorbell));
}

static inline struct rk_ring_credits *rk_ring_credits_of(const struct rk_ring_view *ring)
{
    return (struct rk_ring_credits *)((char *)ring->consumed -
                                      offsetof(struct rk_ring_credits, consumed));
}

/* At least one slot stays free, for the end of the stream. */
uint32_t rk_ring_least_slots(uint32_t capacity);

/* For each of a sender's `rings`. `retention` is that of rk_runtime_opts, or 0 for the default. */
uint32_t rk_ring_retaining_slots(struct rk_ring_shape shape, uint32_t rings, uint64_t retention);

/* Of the whole mapping, and of its part before the envelopes. */
size_t rk_ring_bytes(struct rk_ring_shape shape);
size_t rk_ring_head_bytes(struct rk_ring_shape shape);

/* The part of a shared ring's mapping that its client writes. */
struct rk_ring_part {
    size_t offset, bytes;
};

struct rk_ring_part rk_ring_client_part(struct rk_ring_shape shape);

/* `home` holds the slots and the positions that count, and `shown` what the host sees of those.
 * They differ only for a ring in device memory. The view has no owner yet. */
struct rk_ring_view rk_ring_view_of(struct rk_ring_shape shape, char *home, char *shown);

#endif
