/* All that snapshots know of rings and of the engines' positions. The engines are quiesced. */
#ifndef RK_PERSIST_SNAPSHOT_ACCESS_H
#define RK_PERSIST_SNAPSHOT_ACCESS_H

#include "graph/link.h"
#include "persist/snapshot/image.h"

/* The records of one ring that a snapshot holds. */
struct rk_ring_span {
    uint64_t first, end;
    uint64_t ordinal;
    bool first_is_taken;
    int64_t watermark; /* these three as its consumer has them */
    bool holds_clock, has_told_time;
};

struct rk_cut {
    uint64_t messages, controls; /* ever put into a handle's link, up to the spans' ends */
    uint32_t turns[RK_MAX_SHARDS];
    struct rk_ring_span spans[RK_MAX_SHARDS * RK_MAX_SHARDS];
};

/* The link's positions at one instant, though its handle may be in use. */
int rk_access_read_cut(struct rk_link *link, struct rk_patience patience, struct rk_cut *cut);

/* A ring's slots in host memory: its own, or a copy. */
struct rk_window {
    struct rk_link *link;
    uint32_t index;
    char *copy;
    struct rk_route route;
};

int rk_access_open(struct rk_link *link, uint32_t index, struct rk_window *window);
void rk_access_close(struct rk_window *window);

/* Its payload lasts until the window closes. */
struct rk_saved_record rk_access_read(const struct rk_window *window, uint64_t position);

/* The same for a client's ring. -EPROTO: the record is damaged. */
int rk_access_read_untrusted(const struct rk_window *window, uint64_t position,
                             struct rk_saved_record *record);

/* In place of a span's first record, if that is taken. */
struct rk_saved_record rk_access_read_taken(const struct rk_window *window);

/* Enlarges a link's rings, if need be. No ring of its actors was ever used. */
int rk_access_make_room(struct rk_link *link, uint32_t capacity);

/* Only for a ring that was never used. Params need the link's mailbox. */
void rk_access_append(struct rk_window *window, const struct rk_saved_record *record);

/* Gives both ends what was appended. `has_ended` says that its producer will add nothing. */
int rk_access_publish(struct rk_window *window, const struct rk_saved_ring *saved, bool has_ended);

/* The producer that a consumer reads next, or RK_SAVED_NONE. */
void rk_access_set_turn(struct rk_link *link, uint32_t consumer, uint32_t turn);

/* Sets a handle's position, once its rings are published. */
void rk_access_set_position(struct rk_link *link, const struct rk_saved_link *saved);

bool rk_access_is_unused(const struct rk_link *link);
uint32_t rk_access_stride(const struct rk_link *link);

#endif
