/* The steps and orders of a wide team: device/gpu/team_steps.cuh and wide.cuh.
 *
 * A leader and two helpers run orders of no step or of one, through two launches on one board.
 * Every block runs every order once and whole, gets each block's value for the step that it is at,
 * and sees what the others wrote before a barrier. Nobody waits for ever, although the numbers of
 * the steps wrap.
 *
 * The words of a post or an order are written and read one by one. A block's other stores stay its
 * own until it fences. The acquires are left to tests/planted. */

mtype = { three_blocks };
mtype = { nothing, one_set_of_posts, one_tag_trusted, order_tag_trusted, high_word_not_renewed,
          post_not_released, order_not_released, done_not_released, helpers_not_awaited,
          leader_does_not_post, dismissal_takes_no_step, helper_starts_at_0,
          larger_number_is_later };
mtype = { no_step, barrier, fold, dismiss };

#define BLOCKS 3
#define LAUNCHES 2
#define ORDERS 3  /* in all, beside the dismissals */
#define NUMBERS 4 /* for 2^32 */

#define WORD(step, data) ((step) * 32 + (data))
#define STEP_OF(word) ((word) / 32)
#define DATA_OF(word) ((word) % 32)
#define AFTER(step) (((step) + 1) % NUMBERS)
#define POST(step, rank) ((BUG == one_set_of_posts -> 0 : (step) % 2) * BLOCKS + (rank))

byte low[2 * BLOCKS], high[2 * BLOCKS], order[2];

/* The last call for which a block has written: the leader an input, and each block its share. */
byte written[BLOCKS], visible[BLOCKS];
byte orders, launch = 1, exited;

#define EVEN STEP_OF(low[_pid])
#define ODD STEP_OF(low[POST(1, _pid)])
#define ODD_IS_LATER (BUG == larger_number_is_later -> ODD > EVEN : ODD == EVEN + 1)
#define LAST_POSTED (ODD_IS_LATER -> ODD : EVEN)

inline fence(releases)
{
    visible[_pid] = (releases -> written[_pid] : visible[_pid])
}

/* rk_step_begin() and rk_step_post(). A block's value is the number of its call. */
inline post(releases)
{
    d_step { fence(releases); step = AFTER(step); low[POST(step, _pid)] = WORD(step, calls) };
    high[POST(step, _pid)] = (BUG == high_word_not_renewed && event != fold
                                  -> high[POST(step, _pid)] : WORD(step, calls))
}

/* rk_step_await(), for one thread. */
inline await(rank)
{
    d_step {
        STEP_OF(low[POST(step, rank)]) == step &&
        (event != fold || STEP_OF(high[POST(step, rank)]) == step || BUG == one_tag_trusted) ->
        assert(DATA_OF(low[POST(step, rank)]) == calls && visible[rank] >= calls);
        assert(event != fold || DATA_OF(high[POST(step, rank)]) == calls)
    }
}

inline await_others()
{
    await((_pid + 1) % BLOCKS);
    await((_pid + 2) % BLOCKS)
}

inline run_handler()
{
    written[_pid] = calls;
    if
    :: event == barrier || event == fold -> post(BUG != post_not_released); await_others()
    :: else
    fi;
    event = (event == dismiss -> dismiss : no_step)
}

/* rk_wide_call() and rk_wide_dismiss() */
active proctype leader()
{
    byte step, calls;
    mtype event;
    do
    :: atomic {
        launch <= LAUNCHES && !(exited & 1) ->
        if
        :: orders < ORDERS -> event = no_step
        :: orders < ORDERS -> event = barrier
        :: orders < ORDERS -> event = fold
        :: event = dismiss
        fi;
        orders = orders + (event != dismiss);
        calls++;
        written[0] = calls;
        step = LAST_POSTED;
        fence(BUG != order_not_released);
        order[0] = WORD(AFTER(step), event - dismiss)
       };
        order[1] = WORD(AFTER(step), calls);
        run_handler();
        if
        :: BUG == dismissal_takes_no_step && event == dismiss
        :: else ->
            if
            :: BUG == leader_does_not_post -> step = AFTER(step)
            :: else -> post(false)
            fi;
            if
            :: BUG == helpers_not_awaited
            :: else -> await_others()
            fi
        fi;
        d_step { exited = exited | event == dismiss; step = 0; event = 0 }
    :: d_step { exited == (1 << BLOCKS) - 1 -> exited = 0; launch++ }
    :: launch > LAUNCHES -> break
    od
}

/* rk_wide_help() */
active [BLOCKS - 1] proctype helper()
{
    byte step, calls;
    mtype event;
    do
    :: d_step {
        launch <= LAUNCHES && !(exited >> _pid & 1) ->
        step = (BUG == helper_starts_at_0 -> 0 : LAST_POSTED)
       };
        do
        :: d_step {
            STEP_OF(order[0]) == AFTER(step) &&
            (STEP_OF(order[1]) == AFTER(step) || BUG == order_tag_trusted) ->
            event = DATA_OF(order[0]) + dismiss;
            calls++;
            assert(DATA_OF(order[1]) == calls && visible[0] == calls)
           };
            run_handler();
            if
            :: BUG == dismissal_takes_no_step && event == dismiss
            :: else -> post(BUG != done_not_released)
            fi;
            if
            :: event == dismiss -> break
            :: else
            fi
        od;
        atomic { exited = exited | 1 << _pid; step = 0; event = 0 }
    :: launch > LAUNCHES -> break
    od
}
