/* The actor types that a window's macros make. They are ordinary lane actors.
 *
 * NAME_in has no state. It turns late messages away, and sends each other one on once for each of
 * its windows, under a key made of its own and the window. NAME has a row under that key, with the
 * accumulator and a timer at the window's end. So any number of a key's windows can be open.
 *
 * A gap window's bounds depend on messages that may still come. So NAME_cells first accumulates
 * short tumbling windows, the cells, within which no gap fits. Their timers pass them on to NAME in
 * the order of time, which then needs only one open window for each key. */
#ifndef RK_DEVICE_WINDOW_H
#define RK_DEVICE_WINDOW_H

#include "define.h"
#include "hash.h"
#include "window_shape.h"

typedef struct rk_window_info {
    uint64_t key;
    int64_t start, end; /* it has the times from `start` up to, and not including, `end` */
    uint64_t count;     /* of its messages; in an accumulator, without the one in hand */
} rk_window_info;

/* Goes with a message to one of its windows. */
struct rk_window_label {
    uint64_t key;
    int64_t start, end;
    int64_t gap;
    uint32_t length, port;
};

/* A cell of a gap window, or several that have been merged. */
struct rk_window_cell {
    rk_window_info window; /* from its first message to the gap after its last */
    int64_t cell_start, cell_size;
};

/* The key of the row for a key's window `number`. It changes only the upper half of the hash, so
 * all of a key's windows are in one shard, and their results stay in order. The steps undo those of
 * rk_hash(). */
RK_INLINE uint64_t rk_window_row_key(uint64_t key, int64_t number)
{
    uint64_t hash = rk_hash(key) + ((uint64_t)number * 0x9e3779b1u << 32);
    hash = (hash ^ hash >> 32) * UINT64_C(0x96de1b173f119089);
    hash = (hash ^ hash >> 29 ^ hash >> 58) * UINT64_C(0xf1de83e19937733d);
    return hash ^ hash >> 32;
}

/* The result of a message that goes into no window, or else 0. */
RK_INLINE int rk_window_refusal(const rk_window_shape *shape, const struct rk_call *call)
{
    if (!call->time || shape->slide <= 0) /* the latter unless rk_spawn_window() made the actor */
        return -EINVAL;
    return call->time < INT64_MAX - 2 * shape->size - shape->gap ? 0 : -ERANGE;
}

/* The number of the last window that has the message. */
RK_INLINE int64_t rk_window_last(const rk_window_shape *shape, const struct rk_call *call)
{
    return call->time < shape->offset ? -1 : (call->time - shape->offset) / shape->slide;
}

/* Addresses output `index` to the window `number`. False if that ends before the message. */
RK_INLINE bool rk_window_address(const rk_window_shape *shape, struct rk_call *call, int index,
                                 int64_t number, struct rk_window_label *label)
{
    const int64_t start = number * shape->slide + shape->offset;
    if (start + shape->size <= call->time)
        return false;
    label->key = shape->has_one_key ? 0 : call->key;
    label->start = start;
    label->end = start + shape->size;
    label->gap = shape->gap;
    label->length = call->length;
    label->port = call->port;
    rk_call_set_key(call, true, (uint32_t)index, rk_window_row_key(label->key, number));
    return true;
}

/* Makes the call look like one for the message's own key. */
RK_INLINE void rk_window_unwrap(struct rk_call *call, const struct rk_window_label *label)
{
    call->key = label->key;
    call->length = label->length;
    call->port = label->port;
}

RK_INLINE void rk_window_begin_result(struct rk_call *call, const rk_window_info *window)
{
    call->key = window->key;
    for (uint32_t at = 0; at < call->max_outputs; at++)
        rk_call_set_key(call, true, at, window->key);
}

/* The last time of the cell that has the window's last. By then every cell that could lengthen the
 * window has come. */
RK_INLINE int64_t rk_gap_closing_time(const struct rk_window_cell *open)
{
    const int64_t cells = (open->window.end - 1 - open->cell_start) / open->cell_size + 1;
    return open->cell_start + cells * open->cell_size - 1;
}

/* clang-format off */
#define RK_IMPL_WINDOW_CONTEXT(name)                                                               \
    const name##_rk_user_params *params RK_UNUSED, struct rk_call *rk_call_ RK_UNUSED,             \
    const rk_window_info *window RK_UNUSED
#define RK_IMPL_WINDOW_ADD(name, ...)                                                              \
    RK_INLINE void RK_IMPL_USERS(name##_rk_add)(                                                   \
        RK_IMPL_WINDOW_CONTEXT(name), name##_rk_accumulator *state RK_UNUSED, __VA_ARGS__)
#define RK_IMPL_WINDOW_MERGE(name)                                                                 \
    RK_INLINE void RK_IMPL_USERS(name##_rk_merge)(                                                 \
        RK_IMPL_WINDOW_CONTEXT(name), name##_rk_accumulator *state RK_UNUSED,                      \
        const name##_rk_accumulator *later RK_UNUSED)
#define RK_IMPL_WINDOW_RESULT(name)                                                                \
    RK_INLINE int RK_IMPL_USERS(name##_rk_result)(                                                 \
        RK_IMPL_WINDOW_CONTEXT(name), name##_rk_accumulator *state RK_UNUSED,                      \
        name##_rk_user_out *out RK_UNUSED)

#define RK_IMPL_WINDOW_TYPES(name, Params, State, Left, Right, Out)                                \
    typedef Params name##_rk_user_params;                                                          \
    typedef State name##_rk_accumulator;                                                           \
    typedef Out name##_rk_user_out;                                                                \
    typedef struct {                                                                               \
        struct rk_window_label label;                                                              \
        union { Left left; Right right; } as;                                                      \
    } name##_labelled;                                                                             \
    RK_IMPL_WINDOW_RESULT(name)

/* The body of a handler of NAME_in. */
#define RK_IMPL_WINDOW_ASSIGN(actor, side, late_port)                                              \
    {                                                                                              \
        int count = rk_window_refusal(params, rk_call_);                                           \
        if (count)                                                                                 \
            return count;                                                                          \
        if (rk_is_late() && !params->sends_late_to_port)                                           \
            return -ESTALE;                                                                        \
        if (rk_is_late()) {                                                                        \
            memcpy((void *)rk_out_to(actor, late_port, 0), in, sizeof *in);                        \
            rk_set_length(0, rk_length());                                                         \
            return 1;                                                                              \
        }                                                                                          \
        for (const int64_t last = rk_window_last(params, rk_call_);                                \
             count < (int)rk_call_->max_outputs &&                                                 \
             rk_window_address(params, rk_call_, count, last - count, &out[count].label);          \
             count++)                                                                              \
            memcpy((void *)&out[count].as.side, in, sizeof *in);                                   \
        return count;                                                                              \
    }

#define RK_IMPL_WINDOW_IN(name, actor, overlap, In)                                                \
    RK_OUTPUT(actor, 1, In);                                                                       \
    RK_LANE_ACTOR(actor, rk_window_shape, rk_none, In, name##_labelled)                            \
    RK_IMPL_WINDOW_ASSIGN(actor, left, 1)                                                          \
    RK_TRAITS(actor, .max_outputs = overlap)

/* Two open windows get the same row if they are one key's and a multiple of 2^32 windows apart, or
 * by a chance of 1 in 2^64. The second's messages then fail. */
#define RK_IMPL_WINDOW_ROWS(name, Params, Out, ...)                                                \
    typedef struct {                                                                               \
        rk_window_info window;                                                                     \
        name##_rk_accumulator accumulator;                                                         \
    } name##_row;                                                                                  \
    RK_LANE_ACTOR(name, Params, name##_row, name##_labelled, Out)                                  \
    {                                                                                              \
        rk_window_info *window = &state->window;                                                   \
        if (!window->count) {                                                                      \
            window->key = in->label.key;                                                           \
            window->start = in->label.start;                                                       \
            window->end = in->label.end;                                                           \
            rk_set_timer(window->end - 1);                                                         \
        } else if (window->key != in->label.key || window->start != in->label.start) {             \
            return -EEXIST;                                                                        \
        }                                                                                          \
        rk_window_unwrap(rk_call_, &in->label);                                                    \
        RK_IMPL_USERS(name##_rk_add)(params, rk_call_, window, &state->accumulator, __VA_ARGS__);  \
        window->count++;                                                                           \
        return 0;                                                                                  \
    }                                                                                              \
    RK_ON_TIMER(name)                                                                              \
    {                                                                                              \
        rk_forget();                                                                               \
        rk_window_begin_result(rk_call_, &state->window);                                          \
        return RK_IMPL_USERS(name##_rk_result)(                                                    \
            params, rk_call_, &state->window, &state->accumulator, out);                           \
    }

#define RK_IMPL_WINDOW(name, overlap, Params, State, In, Out)                                      \
    RK_IMPL_WINDOW_TYPES(name, Params, State, In, In, Out);                                        \
    RK_IMPL_WINDOW_ADD(name, const In *in RK_UNUSED);                                              \
    RK_IMPL_WINDOW_IN(name, name##_in, overlap, In);                                               \
    RK_IMPL_WINDOW_ROWS(name, Params, Out, &in->as.left)                                           \
    RK_IMPL_WINDOW_ADD(name, const In *in RK_UNUSED)

#define RK_IMPL_JOIN_WINDOW(name, Params, State, Left, Right, Out)                                 \
    RK_IMPL_WINDOW_TYPES(name, Params, State, Left, Right, Out);                                   \
    RK_IMPL_WINDOW_ADD(name, const Left *left RK_UNUSED, const Right *right RK_UNUSED);            \
    RK_OUTPUT(name##_in, 2, Right);                                                                \
    RK_IMPL_WINDOW_IN(name, name##_in, 1, Left);                                                   \
    RK_INPUT(name##_in, 1, Right) RK_IMPL_WINDOW_ASSIGN(name##_in, right, 2)                       \
    RK_IMPL_WINDOW_ROWS(name, Params, Out, in->label.port ? NULL : &in->as.left,                   \
                        in->label.port ? &in->as.right : NULL)                                     \
    RK_IMPL_WINDOW_ADD(name, const Left *left RK_UNUSED, const Right *right RK_UNUSED)

#define RK_IMPL_GAP_CELLS(name, Params)                                                            \
    RK_LANE_ACTOR(name##_cells, Params, name##_cell, name##_labelled, name##_cell)                 \
    {                                                                                              \
        rk_window_info *window = &state->cell.window;                                              \
        if (!window->count) {                                                                      \
            window->key = in->label.key;                                                           \
            window->start = rk_time();                                                             \
            state->cell.cell_start = in->label.start;                                              \
            state->cell.cell_size = in->label.end - in->label.start;                               \
            rk_set_timer(in->label.end - 1);                                                       \
        } else if (window->key != in->label.key || state->cell.cell_start != in->label.start) {    \
            return -EEXIST;                                                                        \
        }                                                                                          \
        window->start = RK_MIN(window->start, rk_time());                                          \
        window->end = RK_MAX(window->end, rk_time() + in->label.gap);                              \
        rk_window_unwrap(rk_call_, &in->label);                                                    \
        RK_IMPL_USERS(name##_rk_add)(params, rk_call_, window, &state->accumulator, &in->as.left); \
        window->count++;                                                                           \
        return 0;                                                                                  \
    }                                                                                              \
    RK_ON_TIMER(name##_cells)                                                                      \
    {                                                                                              \
        rk_forget();                                                                               \
        rk_set_key(0, state->cell.window.key);                                                     \
        memcpy((void *)out, state, sizeof *out);                                                   \
        return 1;                                                                                  \
    }

/* The next window's first cell can come before the watermark that would fire the timer. The result
 * gets the timer's time either way. */
#define RK_IMPL_GAP_MERGING(name, Params, Out)                                                     \
    RK_LANE_ACTOR(name, Params, name##_cell, name##_cell, Out)                                     \
    {                                                                                              \
        rk_window_info *window = &state->cell.window;                                              \
        int count = 0;                                                                             \
        if (window->count && in->cell.window.start < window->end) {                                \
            RK_IMPL_USERS(name##_rk_merge)(                                                        \
                params, rk_call_, window, &state->accumulator, &in->accumulator);                  \
            window->end = in->cell.window.end;                                                     \
            window->count += in->cell.window.count;                                                \
            rk_set_timer(rk_gap_closing_time(&state->cell));                                       \
            return 0;                                                                              \
        }                                                                                          \
        if (window->count) {                                                                       \
            rk_call_->time = rk_timer();                                                           \
            rk_call_->time_flags |= RK_CALL_SET_TIME;                                              \
            count = RK_IMPL_USERS(name##_rk_result)(                                               \
                params, rk_call_, window, &state->accumulator, out);                               \
        }                                                                                          \
        memcpy((void *)state, in, sizeof *state);                                                  \
        rk_set_timer(rk_gap_closing_time(&state->cell));                                           \
        return count;                                                                              \
    }                                                                                              \
    RK_ON_TIMER(name)                                                                              \
    {                                                                                              \
        rk_forget();                                                                               \
        return RK_IMPL_USERS(name##_rk_result)(                                                    \
            params, rk_call_, &state->cell.window, &state->accumulator, out);                      \
    }

#define RK_IMPL_GAP_WINDOW(name, Params, State, In, Out)                                           \
    RK_IMPL_WINDOW_TYPES(name, Params, State, In, In, Out);                                        \
    typedef struct {                                                                               \
        struct rk_window_cell cell;                                                                \
        State accumulator;                                                                         \
    } name##_cell;                                                                                 \
    RK_IMPL_WINDOW_ADD(name, const In *in RK_UNUSED);                                              \
    RK_IMPL_WINDOW_MERGE(name);                                                                    \
    RK_IMPL_WINDOW_IN(name, name##_in, 1, In);                                                     \
    RK_IMPL_GAP_CELLS(name, Params)                                                                \
    RK_IMPL_GAP_MERGING(name, Params, Out)                                                         \
    RK_IMPL_WINDOW_ADD(name, const In *in RK_UNUSED)
/* clang-format on */

#endif
