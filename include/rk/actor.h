/* Writing actors. A module is compiled as C or C++ for the SIMD workers, by nvcc as C++, and as
 * OpenCL C. So handlers keep to what all of those accept. docs/actors.md has the rules.
 *
 * A handler sees `params`, `state`, `in` and `out`, and returns how many messages it wrote to
 * `out`, or a negative code. A failure discards its outputs and keeps its writes to `state`. */
#ifndef RK_ACTOR_H
#define RK_ACTOR_H

#include <errno.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "device/define.h"

/* RK_ON_GPU is 1 under nvcc and in OpenCL C, and RK_ON_OPENCL in the latter. Otherwise each is 0.
 */

/* Stands for params, state or output that an actor does not have. */
typedef struct rk_none {
    char unused;
} rk_none;

/* Marks a function that handlers call, and a constant table that they read. */
#define RK_FUNCTION RK_INLINE
#define RK_CONSTANT RK_IMPL_CONSTANT

/* Each of these is followed by the handler's body. A lane actor handles one small message per GPU
 * thread. A team actor handles one message at a time with all threads or vector lanes. */
#define RK_LANE_ACTOR(name, Params, State, In, Out) \
    RK_IMPL_ACTOR(name, RK_KIND_LANE, Params, State, In, Out)
#define RK_TEAM_ACTOR(name, Params, State, In, Out) \
    RK_IMPL_ACTOR(name, RK_KIND_TEAM, Params, State, In, Out)

/* Ends the file, and defines `const rk_module name` with up to 64 actor types. */
#define RK_MODULE(name, ...) RK_IMPL_MODULE(name, __VA_ARGS__)

/* ---- Optional parts of a type; each stands after the actor and before RK_MODULE. ---- */

/* RK_TRAITS(name, .max_outputs = 4, .scratch = sizeof(work)); in any order:
 *   max_outputs      most messages that one call emits; default 1
 *   scratch          bytes of rk_scratch(); team actors only
 *   threads          least threads in a block, up to 1024; default 256
 *   blocks           blocks that work on one message; team actors only; default 1
 *   least_blocks     fewest that it may be spawned with; default 1, or `blocks` with a gpu_local
 *                    that has no parts
 *   local            bytes of rk_local() on a SIMD worker
 *   gpu_local        bytes of rk_local() in each block's on-chip memory
 *   gpu_local_parts  makes gpu_local the whole team's, in this many equal parts. Each block holds
 *                    ceil(parts / blocks) of them, and rk picks the fewest blocks, from
 *                    `least_blocks` to `blocks`, that have room for that on the GPU at hand.
 *   state_version    the meaning of the state's bytes; default 0
 * Each call finds `out` zeroed, and `in` zeroed beyond rk_length(). Large types can save that time
 * with a promise; if it is broken, bytes of earlier messages show through:
 *   writes_whole_outputs  true: handlers write every byte of each output, up to its length
 *   reads_only_length     true: they use no byte of `in` beyond rk_length() */
#define RK_TRAITS(name, ...) RK_IMPL_TRAITS(name, __VA_ARGS__)

/* A handler for input port 1, 2 or 3, over the same state. A body follows. */
#define RK_INPUT(name, port, In) RK_IMPL_INPUT(name, port, In)

/* Declares output port 1, 2 or 3, whose type may be no larger than that of port 0. Unlike the
 * other parts it stands before the actor, whose handler uses it. */
#define RK_OUTPUT(name, port, Out) RK_IMPL_OUTPUT(name, port, Out)

/* Declares that handlers use rk_buffer() 0 to count - 1, so that rk_spawn() refuses to do without
 * them. It stands before the actor too. */
#define RK_BUFFERS(name, count) RK_IMPL_BUFFERS(name, count)

/* Handlers without `in`. They run once for each key, or once a shard if there is no state. */
#define RK_ON_TICK(name) RK_IMPL_HOOK(name, tick)
#define RK_ON_EXPIRE(name) RK_IMPL_HOOK(name, expire) /* the key is then forgotten */
#define RK_ON_END(name) RK_IMPL_HOOK(name, end)

/* Runs for a key once the actor's clock has passed the time of its timer, which rk_time() gives and
 * the outputs carry. Timers fire in the order of their times; see docs/event-time.md. */
#define RK_ON_TIMER(name) RK_IMPL_TIMER_HOOK(name)

/* Fill and release rk_local() from `params`, and return 0 or a negative code. Attach runs before a
 * shard's first message, after new params, after its table has grown and at each kernel launch;
 * while it has failed, messages fail with its code. Detach runs on SIMD workers only: on-chip
 * memory needs no release. */
#define RK_ON_ATTACH(name) RK_IMPL_HOOK(name, attach)
#define RK_ON_DETACH(name) RK_IMPL_HOOK(name, detach)

/* ---- Inside a handler. ---- */

#define rk_key() (rk_call_->key + 0)
#define rk_port() (rk_call_->port + 0)
#define rk_time() (rk_call_->time + 0)     /* the sender's, tick's or timer's; or else 0 */
#define rk_length() (rk_call_->length + 0) /* bytes of `in` that were sent; the rest is zero */

/* Memory seen as a `Type *`: the team's for this call, uninitialised; what attach filled; and the
 * program's own, by a constant index that RK_BUFFERS has declared. The first two need their traits.
 */
#define rk_scratch(Type) ((Type *)RK_IMPL_MEMORY(scratch))
#define rk_local(Type) ((Type *)RK_IMPL_MEMORY(local))
#define rk_buffer(Type, index) ((Type *)RK_IMPL_BUFFER(index))

/* Output `index` has the input's key, the whole length of its type and port 0, unless set. */
#define rk_set_key(index, key) rk_call_set_key(rk_call_, RK_IMPL_WRITER, index, key)
#define rk_set_length(index, length) rk_call_set_length(rk_call_, RK_IMPL_WRITER, index, length)

/* Sends output `index` to a port of RK_OUTPUT, and points at it as that port's type. */
#define rk_out_to(name, port, index)                                                       \
    (rk_call_set_port(rk_call_, RK_IMPL_WRITER, index, port, sizeof(name##_rk_out##port)), \
     (name##_rk_out##port *)(void *)(out + (index)))

/* Frees the key when the handler returns; its next message finds zeroed state. */
#define rk_forget() RK_IMPL_FORGET

/* Whether the message is older than the actor's clock, or than its own input's watermark. */
#define rk_is_late() rk_call_is_late(rk_call_)

/* A key has one timer, if its type has RK_ON_TIMER. Setting it replaces the last, and 0 cancels it.
 * A team sets it as it would write its state. In RK_ON_TIMER, a time that is no later than
 * rk_time() fails the call with -EINVAL. */
#define rk_set_timer(time) RK_IMPL_SET_TIMER(time)
#define rk_timer() rk_call_timer(rk_call_, rk_row_state_) /* its time, or 0 */

/* ---- Profiling; see docs/profiling.md. ---- */

/* Adds to this call's operations, and to the bytes that it moves. Not in a parallel loop. */
#define rk_count_work(operations, bytes) RK_IMPL_COUNT_WORK(operations, bytes)

/* In a team handler, outside its loops: the rest of the call is the reduce stage. */
#define rk_mark_reduce() RK_IMPL_MARK_REDUCE

/* Times an `rk_tile` while the profiler is on; -DRK_NO_PROFILER compiles both out. A team counts a
 * tile once outside its parallel loops, and within one, for each iteration that stops it. */
#define rk_tile_start(level, row, column) rk_tile_begin(RK_IMPL_TILES, level, row, column)
#define rk_tile_stop(tile, elements, operations) \
    rk_tile_stop_if(RK_IMPL_WRITER, tile, elements, operations)

/* For raw CUDA, which chooses the threads that count it. */
#define rk_tile_stop_if(counts, tile, elements, operations) \
    rk_tile_end(RK_IMPL_TILES, counts, tile, elements, operations)

/* ---- Inside a team handler. ----
 * A barrier stands before and after each of these. Code outside them is the same for every thread
 * and writes only locals. Iterations are independent, assign no outer local, and neither nest,
 * `break` nor `return`. */

/* Runs the body for each int `i` from 0 to n - 1. */
#define RK_FOR(i, n) RK_IMPL_FOR(i, n)

/* Runs the body once. */
#define RK_ONCE RK_IMPL_ONCE

/* Like RK_FOR, but the body may add to, lower or raise the outer local `result`. */
#define RK_FOR_SUM(i, n, result) RK_IMPL_REDUCE(i, n, result, +, RK_FOLD_SUM)
#define RK_FOR_MIN(i, n, result) RK_IMPL_REDUCE(i, n, result, min, RK_FOLD_MIN)
#define RK_FOR_MAX(i, n, result) RK_IMPL_REDUCE(i, n, result, max, RK_FOLD_MAX)

/* Emits in index order. For each `i` where `condition` holds, the body runs with the int `slot` as
 * the next free index of `out`, and the outer int `count` goes up by one. Past max_outputs only the
 * count goes up, so returning it fails the message with -EOVERFLOW. */
#define RK_FOR_EMIT(i, n, condition, slot, count) RK_IMPL_EMIT(i, n, condition, slot, count)

/* For a body with an inner loop of its own, such as a filter. It runs for each strip of RK_STRIP
 * elements from `first` on (one on the GPU, 64 on the CPU), and RK_EACH(j) loops over the strip.
 * The last strip runs whole, so size arrays to a multiple of 64. */
#define RK_FOR_STRIP(first, n) RK_IMPL_FOR_STRIP(first, n)
#define RK_EACH(j) RK_IMPL_EACH(j)

/* Stands before a construct, and promises that the code since the construct before it, or since the
 * start of the handler, has touched nothing that it writes. It then needs no barrier before it. */
#define RK_THEN RK_IMPL_THEN

/* In a team of several blocks, each block runs one run of RK_FOR(i, n) or RK_FOR_STRIP, which
 * starts here and is ceil(n / blocks) long. It is 0 on the CPU. Use it to index rk_local(). */
#define rk_block_first(n) RK_IMPL_BLOCK_FIRST(n)

#endif
