/* A team and its movers: device/gpu/movers.cuh and team_round.cuh.
 *
 * Two movers each copy half of a message, through two launches on one board. A handler has its own
 * message from start to end, no slot is read before its index or after its credit, no output is
 * announced before it is whole, and nobody waits for ever.
 *
 * Memory is in order here, so a missing fence is planted as two stores that change places. */

/* The variants, which differ in their processes. */
#define fetchers 1
#define writers 2

mtype = { nothing, posted_before_move, done_before_copy, one_mover_awaited, count_not_carried,
          dismissed_while_busy, one_staging_area, index_not_awaited, never_withdrawn,
          withdrawal_not_numbered, inline_leaves_fetch, input_not_compared, finished_fetch_reused,
          posted_while_busy, retired_before_written, round_ends_before_writers, notes_overrun };

#define MOVERS 2
#define LAUNCHES 2

/* The board. */
typedef copy { bool exits, area, input; byte position };
copy move;
byte posted, withdrawn, done[MOVERS];

byte awaited[MOVERS] = 1; /* each mover's next task, or 0 once it has exited */

/* The team's. A staging area has a half for each mover. */
byte job, launch = 1, staged[2 * MOVERS];
bool is_busy, buffer;

#define OTHER_AREA (buffer ^ (BUG != one_staging_area))
#define MOVE_IS_DONE (!is_busy || done[0] == job && (done[1] == job || BUG == one_mover_awaited))

inline stage(value)
{
    staged[buffer * MOVERS] = value;
    staged[buffer * MOVERS + 1] = value
}

inline await_move()
{
    d_step { MOVE_IS_DONE -> is_busy = false }
}

inline withdraw_move()
{
    withdrawn = (is_busy && BUG != never_withdrawn -> job : withdrawn);
    await_move()
}

inline post_move(is_exit, its_area, its_input, its_position)
{
    d_step { job++; is_busy = true; posted = (BUG == posted_before_move -> job : posted) };
    d_step {
        move.exits = is_exit;
        move.area = its_area;
        move.input = its_input;
        move.position = its_position;
        posted = job
    }
}

/* rk_dismiss_movers(), and then rk_plan_read_back() and write_movers(). */
inline relaunch()
{
    if
    :: BUG == dismissed_while_busy
    :: else -> withdraw_move()
    fi;
    post_move(true, 0, 0, 0);
    d_step {
        !awaited[0] && !awaited[1] ->
        launch++;
        job = (BUG == count_not_carried -> 0 : job);
        awaited[0] = job + 1;
        awaited[1] = job + 1;
        is_busy = false;
        buffer = 0
    }
}

#if VARIANT == fetchers

/* A credit goes back as soon as it can, so it is also the position of the input's next record. */
#define RECORDS(input) (2 - (input))
#define RECORD(input, position) (RECORDS(0) * (input) + (position) + 1)
byte index[2], credit[2];

#define MAY_COPY (move.position < index[move.input] || BUG == index_not_awaited)

inline copy_half()
{
    assert(credit[move.input] <= move.position && move.position < index[move.input]);
    staged[move.area * MOVERS + _pid] = RECORD(move.input, move.position)
}

#else

#define MESSAGES 4
byte output[MESSAGES * MOVERS];

#define MAY_COPY true

inline copy_half()
{
    output[move.position * MOVERS + _pid] = staged[move.area * MOVERS + _pid]
}

#endif

#define IS_WITHDRAWN (withdrawn == awaited[_pid] || BUG == withdrawal_not_numbered && withdrawn)

/* rk_move_messages(). A fetcher may miss the index and see the withdrawal, or the reverse. */
active [MOVERS] proctype mover()
{
end:
    do
    :: d_step {
        awaited[_pid] && posted == awaited[_pid] && move.exits ->
        done[_pid] = awaited[_pid];
        awaited[_pid] = 0
       }
    :: d_step {
        awaited[_pid] && posted == awaited[_pid] && !move.exits ->
        done[_pid] = (BUG == done_before_copy -> awaited[_pid] : done[_pid])
       };
        atomic {
            if
            :: MAY_COPY -> copy_half()
            :: VARIANT == fetchers && IS_WITHDRAWN
            fi;
            done[_pid] = awaited[_pid];
            awaited[_pid]++
        }
    od
}

#if VARIANT == fetchers

active proctype senders()
{
end:
    do
    :: d_step { index[0] < RECORDS(0) -> index[0]++ }
    :: d_step { index[1] < RECORDS(1) -> index[1]++ }
    od
}

#define IS_FETCHING_IT \
    ((is_busy || BUG == finished_fetch_reused && job && !move.exits) && \
     (move.input == from || BUG == input_not_compared) && move.position == credit[from])

/* rk_await_fetch(), and then rk_fetch(). After a short message the team copies the next itself. */
inline fetch()
{
    if
    :: IS_FETCHING_IT
    :: else ->
        withdraw_move();
        if
        :: post_move(false, OTHER_AREA, from, credit[from])
        :: d_step { stage(RECORD(from, credit[from])) }
        fi
    fi;
    d_step {
        MOVE_IS_DONE ->
        buffer = (IS_FETCHING_IT -> OTHER_AREA : buffer);
        is_busy = false
    }
}

#define HAS_ITS_MESSAGE \
    (staged[buffer * MOVERS] == RECORD(from, credit[from]) && \
     staged[buffer * MOVERS + 1] == RECORD(from, credit[from]))

/* rk_fetch_ahead() guesses at the next input, whose record may never come. */
inline handle()
{
    assert(HAS_ITS_MESSAGE);
    if
    :: !is_busy -> post_move(false, OTHER_AREA, 0, credit[0] + (from == 0))
    :: !is_busy -> post_move(false, OTHER_AREA, 1, credit[1] + (from == 1))
    :: skip
    fi;
    d_step { assert(HAS_ITS_MESSAGE); stage(0); credit[from]++; from = 0 }
}

active proctype team()
{
    bool from, has_refused;
    do
    :: if
        :: d_step { credit[0] < RECORDS(0) -> from = 0 }
        :: d_step { credit[1] < RECORDS(1) -> from = 1 }
        fi;
        if
        :: d_step { stage(RECORD(from, credit[from])) }; /* inline, and perhaps before its index */
            if
            :: BUG == inline_leaves_fetch
            :: else -> withdraw_move()
            fi;
            handle()
        :: credit[from] < index[from] ->
            fetch();
            if
            :: handle()
            :: d_step { !has_refused -> has_refused = true; from = 0 } /* it stays in its ring */
            fi
        fi
    :: launch < LAUNCHES -> relaunch()
    :: launch == LAUNCHES && credit[0] == RECORDS(0) && credit[1] == RECORDS(1) ->
        relaunch(); break
    od
}

#else

#define PIECES 2

byte notes[PIECES], pieces, retired, written_slot, tail;
bool keeper_runs, has_order;

/* rk_run_team_keeper(). It runs while the front looks for the next order. */
active proctype keeper()
{
    byte most;
    bool is_written, is_last;
end:
    do
    :: d_step { keeper_runs -> is_written = MOVE_IS_DONE };
        is_last = is_written || has_order || BUG == round_ends_before_writers;
        d_step {
            most = (is_written || BUG == retired_before_written
                        -> PIECES : (written_slot + MESSAGES * PIECES - retired) % PIECES);
            do
            :: most && retired < pieces ->
                assert(notes[retired % PIECES] == tail + 1);
                assert(output[tail * MOVERS] == tail + 1 && output[tail * MOVERS + 1] == tail + 1);
                tail++;
                retired++;
                most--
            :: else -> break
            od;
            keeper_runs = !is_last;
            most = 0; is_written = false; is_last = false
        }
    od
}

/* rk_run_team_piece() */
inline run_piece()
{
    d_step { stage(next + 1) };
    if
    :: d_step { output[next * MOVERS] = next + 1; output[next * MOVERS + 1] = next + 1 } /* short */
    :: MOVE_IS_DONE || BUG == posted_while_busy -> /* rk_post_write() */
        post_move(false, buffer, 0, next);
        d_step { written_slot = pieces % PIECES; buffer = OTHER_AREA }
    fi;
    d_step { notes[pieces % PIECES] = next + 1; pieces++; next++; ordered-- }
}

/* A slow write holds back its own note and all later ones, so the front has to count them. */
#define MAY_DEAL(records) \
    (next + records <= MESSAGES && (pieces + records - retired <= PIECES || BUG == notes_overrun))

/* rk_run_team_round() */
active proctype team()
{
    byte next, ordered;
    do
    :: next < MESSAGES ->
        do
        :: keeper_runs = true;
            if
            :: d_step { MAY_DEAL(1) -> ordered = 1; has_order = true }
            :: d_step { MAY_DEAL(2) -> ordered = 2; has_order = true }
            :: pieces -> break
            fi;
            d_step { !keeper_runs -> has_order = false };
            do
            :: ordered -> run_piece()
            :: else -> break
            od
        od;
        atomic { !keeper_runs -> assert(tail == next); pieces = 0; retired = 0 }
    :: launch < LAUNCHES -> relaunch()
    :: launch == LAUNCHES && next == MESSAGES -> relaunch(); break
    od
}

#endif
