/* Windows over event time. You write an accumulator and its result; rk keeps one accumulator for
 * each key and window, and asks for the result once the clock has reached the window's end.
 * docs/event-time.md has the rules, and <rk/event_time.h> has rk_spawn_window().
 *
 *   RK_TUMBLING_WINDOW(total, rk_none, double, double, double) { *state += *in; }
 *   RK_WINDOW_RESULT(total) { *out = *state; return 1; }
 *   RK_MODULE(module, total_in, total);
 *
 * A window is several actor types, which RK_MODULE has to list: NAME_in and NAME, and for a gap
 * window also NAME_cells. */
#ifndef RK_WINDOW_H
#define RK_WINDOW_H

#include "actor.h"
#include "device/window.h"

/* Each of these is followed by the accumulator's body, which returns nothing. It sees `params`,
 * `in`, rk_key(), rk_time() and rk_length() as a lane's handler does. `state` is the window's
 * accumulator, which starts zeroed, and `window` is an rk_window_info. Messages come in no set
 * order of time. */
#define RK_TUMBLING_WINDOW(name, Params, State, In, Out) \
    RK_IMPL_WINDOW(name, 1, Params, State, In, Out)

/* A message is in up to `overlap` windows, which is a constant: the size divided by the slide. */
#define RK_SLIDING_WINDOW(name, overlap, Params, State, In, Out) \
    RK_IMPL_WINDOW(name, overlap, Params, State, In, Out)

/* A key's window lasts until it has had no message for the gap. It needs RK_WINDOW_MERGE too. */
#define RK_GAP_WINDOW(name, Params, State, In, Out) RK_IMPL_GAP_WINDOW(name, Params, State, In, Out)

/* A tumbling window over two streams, on input ports 0 and 1. In place of `in` its body sees `left`
 * and `right`, one of which is NULL. */
#define RK_JOIN_WINDOW(name, Params, State, Left, Right, Out) \
    RK_IMPL_JOIN_WINDOW(name, Params, State, Left, Right, Out)

/* Its body adds the accumulator `later` to `state`, and returns nothing. All of the messages in
 * `later` are later than those in `state`. */
#define RK_WINDOW_MERGE(name) RK_IMPL_WINDOW_MERGE(name)

/* Its body sees `params`, `state`, `window` and `out`, and returns how many outputs it wrote, as a
 * handler does. RK_TRAITS(name, .max_outputs = N) allows more than one. */
#define RK_WINDOW_RESULT(name) RK_IMPL_WINDOW_RESULT(name)

#endif
