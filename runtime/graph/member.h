/* A shard's memory, and how that changes with its engine. All of it needs the engines held. */
#ifndef RK_GRAPH_MEMBER_H
#define RK_GRAPH_MEMBER_H

#include "graph/graph.h"

static inline struct rk_report *rk_member_report(const struct rk_member *member)
{
    return member->report.host;
}

/* It needs only the lock. The block has its checksum, and each other word stands alone. */
static inline uint64_t rk_member_word(const struct rk_member *member, int word)
{
    return rk_load_relaxed(&rk_member_report(member)->words[word]);
}

/* It follows the report. */
static inline struct rk_letter_box *rk_member_letter_box(const struct rk_member *member)
{
    return (struct rk_letter_box *)(rk_member_report(member) + 1);
}

/* Gives `made`, which is zeroed, a node and zeroed memory on `engine` in which to carry on for
 * `old`. If `made` has memory already, it keeps that. After a failure it is still to be discarded.
 */
int rk_member_prepare(rk_actor *actor, struct rk_engine *engine, struct rk_member *old,
                      struct rk_member *made);
int rk_member_bind_buffers(const rk_actor *actor, struct rk_engine *engine,
                           const struct rk_member *member);

/* The shard goes on in what `made` has, on the engine that its actor now names, and `made` gets
 * what it had. The report changes only if `made` has one. */
void rk_member_swap(const rk_actor *actor, struct rk_member *member, struct rk_member *made);

/* Frees what `unused` has on `engine`. `member` keeps a SIMD node for when it comes back. */
void rk_member_discard(rk_actor *actor, struct rk_engine *engine, struct rk_member *member,
                       struct rk_member *unused);

/* Gives an engine that keeps its own buckets and tiles those of `report`. */
int rk_member_upload_tallies(struct rk_engine *engine, const struct rk_member *member,
                             const struct rk_report *report);

/* Switches the shard's tile profiler to what the actor says. */
void rk_member_point_at_tiles(const rk_actor *actor, const struct rk_member *member);

/* Writes the report on behalf of a held shard. */
void rk_member_tell(struct rk_member *member);

/* The member's own view of its dead letters, as far as they have reached the host. */
struct rk_letters rk_member_letters_posted(const struct rk_member *member);

#endif
