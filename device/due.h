/* An index by time over a table's rows, so that a tick costs what is due and not what is stored.
 *
 * It is a tree in an array, laid out like a heap, with a leaf for each row. Each node is at least
 * as urgent as anything below it. It may be more urgent than it need be: a search checks each row
 * that it finds, and corrects the nodes that it passes. So only a time that moves forward has to be
 * noted at once, and the host can build an index from the rows alone. */
#ifndef RK_DEVICE_DUE_H
#define RK_DEVICE_DUE_H

#include "base.h"

#define RK_NO_ROW UINT32_MAX
#define RK_NEVER INT64_MAX

enum { RK_DUE_CHILDREN = 16 };

struct rk_due_index {
    uint64_t *nodes; /* NULL if the table has no such index */
    uint32_t first_leaf;
};

/* Nodes hold this and not the time, so that zeroed memory is an index with nothing in it. */
RK_INLINE uint64_t rk_urgency(int64_t time)
{
    return (uint64_t)(RK_NEVER - time);
}

/* False if the node was that urgent already. GPU threads raise the same node side by side. */
RK_INLINE bool rk_due_raise(uint64_t *node, uint64_t urgency)
{
#if RK_ON_GPU
    __builtin_assume(__isGlobal(node));
    return atomicMax((unsigned long long *)node, urgency) < urgency;
#else
    if (*node >= urgency)
        return false;
    *node = urgency;
    return true;
#endif
}

/* For the thread that has the row. */
RK_INLINE void rk_due_set(struct rk_due_index index, uint32_t row, int64_t time)
{
    uint32_t node = index.first_leaf + row;
    index.nodes[node] = rk_urgency(time);
    do
        node = (node - 1) / RK_DUE_CHILDREN;
    while (rk_due_raise(index.nodes + node, rk_urgency(time)) && node);
}

/* The functions below are for a thread that has the whole table. */

/* No row is due before this. */
RK_INLINE int64_t rk_due_earliest(struct rk_due_index index)
{
    return RK_NEVER - (int64_t)index.nodes[0];
}

/* For a row that a search has found: `time` is no earlier than its leaf says. */
RK_INLINE void rk_due_postpone(struct rk_due_index index, uint32_t row, int64_t time)
{
    index.nodes[index.first_leaf + row] = rk_urgency(time);
}

RK_INLINE void rk_due_correct(struct rk_due_index index, uint32_t node)
{
    const uint64_t *children = index.nodes + (size_t)node * RK_DUE_CHILDREN + 1;
    uint64_t most = 0;
    for (int at = 0; at < RK_DUE_CHILDREN; at++)
        most = RK_MAX(most, children[at]);
    index.nodes[node] = most;
}

/* The first row from `from` on that may be due at `time`, which is before RK_NEVER; or RK_NO_ROW.
 */
RK_INLINE uint32_t rk_due_next(struct rk_due_index index, uint32_t from, int64_t time)
{
    uint32_t node = from ? index.first_leaf + from - 1 : 0;
    for (bool is_passed = from;; is_passed = false) {
        if (!is_passed && index.nodes[node] >= rk_urgency(time)) {
            if (node >= index.first_leaf)
                return node - index.first_leaf;
            node = node * RK_DUE_CHILDREN + 1;
            continue;
        }
        while (node % RK_DUE_CHILDREN == 0) { /* it is the last of its parent's children */
            if (!node)
                return RK_NO_ROW;
            node = node / RK_DUE_CHILDREN - 1;
            rk_due_correct(index, node);
        }
        node++;
    }
}

#endif
