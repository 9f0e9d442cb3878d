/* A ring across the bus or between blocks, with its doorbell, or between CPU threads, with its
 * stamps and runs: every record arrives once, in order and intact.
 *
 * Memory is as weak as PTX and C11 allow. Each word keeps every value that it has had, and a load
 * gives any of them from the reader's view on. Only an acquire of a released value moves the views
 * of other words. A record's contents are its position plus one. */

/* The variants, which differ in their processes. */
#define on_cpu 1
#define to_gpu 2
#define from_gpu 3
#define on_gpu 4

mtype = { nothing, no_index_release, no_index_acquire, no_credit_release, no_credit_acquire,
          no_full_check, no_slot_for_end, tags_ignored, one_tag_trusted, tags_not_renewed,
          header_ignored, index_never_behind, no_stamp_acquire, head_before_followers,
          follower_keeps_stamp, follower_keeps_key, run_end_forgotten, reply_not_copied,
          index_before_copy, credit_past_tail, renewed_with_last_tag };

#if VARIANT == on_cpu || VARIANT == to_gpu
#define CAPACITY 3
#define SLOTS (BUG == no_slot_for_end -> CAPACITY : CAPACITY + 1)
#else
#define CAPACITY 2
#define SLOTS CAPACITY /* the end of the stream is left out, and so is its slot */
#endif

#if VARIANT == on_cpu
#define MESSAGES 10 /* a stamp comes round in the third lap */
#define PAYLOADS 4  /* the producer's words: the envelopes, and then these */
#define WORDS 8
#else
#if VARIANT == to_gpu
#define MESSAGES 6 /* and then the end of the stream */
#define TAGS 4     /* for 2^32 */
#define HEADER 4   /* the producer's words: the slots, and then the doorbell */
#else
#define MESSAGES 4
#define TAGS 15
#define HEADER 2
#endif
#define DATA (HEADER + 1)
#define INDEX (HEADER + 2)
#define WORDS (HEADER + 3)
#endif

#define COPY_WORD(position, data) (((position) + 1 + TAGS) % TAGS * 16 + (data))
#define IS_OF(word, position) (BUG == tags_ignored || (word) / 16 == ((position) + 1) % TAGS)
#define CONTENTS(word) ((word) % 16)

typedef history {
    byte value[MESSAGES + 2];
    byte released[MESSAGES + 2]; /* of this word, by each store of the index or of a stamp */
    byte newest, view
};
history words[WORDS];

/* A credit that is not released, or not acquired, says nothing about the consumer's loads. */
byte credit, credit_released, known_read;

inline store(word, stored)
{
    d_step { words[word].newest++; words[word].value[words[word].newest] = stored }
}

inline load(word, loaded)
{
    atomic {
        do
        :: words[word].view < words[word].newest -> words[word].view++
        :: break
        od;
        loaded = words[word].value[words[word].view]
    }
}

#if VARIANT == on_cpu

/* An envelope. Most keys are those of a lap ago. */
#define KEY(position) ((position) == 6)
#define STAMP(position, followers) (((position) / SLOTS % 2 + 1) * 8 + (followers) * 2)
#define LAP(envelope) ((envelope) / 8)
#define FOLLOWERS(envelope) ((envelope) % 8 / 2)
#define KEY_IN(envelope) ((envelope) % 2)

/* A number for each value that a slot's envelope has had. */
#define VERSION(slot, version) ((slot) * 3 + (version) - 1)

byte tail;

/* ---- The producer: commit_in_place() or rk_stamp_in_place(). ---- */

inline write_followers()
{
    for (at : tail + 1 .. tail + count - 1) { /* rk_renew_envelopes() */
        slot = at % SLOTS;
        old = words[slot].value[words[slot].newest];
        if
        :: old == KEY(at)
        :: BUG == follower_keeps_stamp && KEY_IN(old) == KEY(at)
        :: BUG == follower_keeps_key && !LAP(old)
        :: else -> store(slot, KEY(at))
        fi
    }
}

inline stamp_head()
{
    slot = tail % SLOTS;
    store(slot, STAMP(tail, count - 1) + KEY(tail));
    for (at : 0 .. WORDS - 1) {
        words[at].released[VERSION(slot, words[slot].newest)] = words[at].newest
    }
}

/* Whole steps hide nothing, as a load can give any mix of a step's old and new values. */
active proctype producer()
{
    byte count, at, slot, old;
    do
    :: atomic {
        tail < MESSAGES && tail < credit + CAPACITY ->
        select(count : 1 .. CAPACITY);
        if
        :: tail + count > MESSAGES || tail + count > credit + CAPACITY ||
           tail % SLOTS + count > SLOTS -> count = 1
        :: else
        fi;
        for (at : tail .. tail + count - 1) {
            slot = PAYLOADS + at % SLOTS;
            store(slot, at + 1)
        }
        if
        :: BUG == head_before_followers -> stamp_head(); write_followers()
        :: else -> write_followers(); stamp_head()
        fi;
        tail = tail + count;
        count = 0; at = 0; slot = 0; old = 0
       }
    :: tail == MESSAGES -> break
    od
}

/* ---- The consumer: scan() or count_messages(), and then a part of what they found. ---- */

/* rk_ring_alike() */
inline find_alike(position)
{
    slot = (position) % SLOTS;
    load(slot, loaded);
    for (at : 0 .. WORDS - 1) {
        if
        :: BUG != no_stamp_acquire && LAP(loaded) &&
           words[at].view < words[at].released[VERSION(slot, words[slot].view)] ->
            words[at].view = words[at].released[VERSION(slot, words[slot].view)]
        :: else
        fi
    }
    if
    :: LAP(loaded) != LAP(STAMP(position, 0)) -> alike = run_end > position
    :: else ->
        alike = 1 + FOLLOWERS(loaded);
        run_end = (alike > 1 -> position + alike : run_end)
    fi;
    /* Otherwise it would wait for ever. */
    assert(alike || position >= tail || words[slot].view < words[slot].newest)
}

inline take()
{
    slot = next % SLOTS;
    load(slot, loaded);
    assert(KEY_IN(loaded) == KEY(next));
    slot = PAYLOADS + slot;
    load(slot, loaded);
    assert(loaded == next + 1);
    next++
}

active proctype consumer()
{
    byte next, run_end, found, alike, at, slot, loaded;
    do
    :: atomic {
        next < MESSAGES ->
        do
        :: find_alike(next + found);
            found = found + alike;
            if
            :: alike && next % SLOTS + found < SLOTS
            :: break
            fi
        od;
        do
        :: found -> take(); found--
        :: break /* perhaps in the middle of a run */
        od;
        credit = next;
        run_end = (BUG == run_end_forgotten -> 0 : run_end);
        found = 0; alike = 0; at = 0; slot = 0; loaded = 0
       }
    :: next == MESSAGES -> break
    od
}

#else

inline write_slots(first, count)
{
    for (at : first .. first + count - 1) {
        assert(at < known_read + SLOTS);
        scratch = at % SLOTS;
        store(scratch, at + 1);
        scratch = 0
    }
}

inline write_copy(position, whole)
{
    if
    :: BUG == tags_not_renewed && !(whole)
    :: else ->
        scratch = COPY_WORD(position, (whole));
        store(HEADER, scratch);
        scratch = COPY_WORD(position, ((whole) -> position + 1 : 0));
        store(DATA, scratch);
        scratch = 0
    fi
}

inline write_index(count)
{
    d_step {
        tail = tail + count;
        for (at : 0 .. WORDS - 1) {
            words[at].released[words[INDEX].newest + 1] =
                (BUG == no_index_release -> 0 : words[at].newest)
        }
        store(INDEX, tail)
    }
}

/* A kernel believes no credit beyond its tail, or it would write a slot before the keeper has. */
#define USABLE_CREDIT (credit < tail || BUG == credit_past_tail -> credit : tail)

/* rk_ring_room() or rk_refresh_room(): any credit given since the last one seen. */
inline read_credit()
{
    do
    :: consumed + 1 < USABLE_CREDIT -> consumed++
    :: consumed++; break
    od;
    known_read = (BUG == no_credit_acquire || consumed > credit_released -> 0 : consumed)
}

#if VARIANT == to_gpu

/* ---- The producer on the host: rk_ring_publish(). ---- */

active proctype producer()
{
    byte tail, consumed, count, at, scratch;
    do
    :: tail < MESSAGES ->
        if
        :: BUG == no_full_check -> count = 1
        :: tail + 1 <= consumed + CAPACITY -> count = 1
        :: tail + 2 <= consumed + CAPACITY && tail + 2 <= MESSAGES -> count = 2
        :: tail + 3 <= consumed + CAPACITY && tail + 3 <= MESSAGES -> count = 3
        fi;
        write_slots(tail, count);
        write_copy(tail + count - 1, count == 1);
        write_index(count)
    :: atomic { tail < MESSAGES && consumed < USABLE_CREDIT -> read_credit() }
    :: tail == MESSAGES -> break
    od;

    count = 1; /* the end never waits for room, and is never copied */
    write_slots(tail, count);
    write_copy(tail, false);
    write_index(count)
}

#else

/* ---- The producer in a kernel. ----
 *
 * The front's reply goes only to the doorbell. The keeper copies it into its slot later, and then
 * fences and moves the index. So the consumer may be several records ahead of the tail. Whole steps
 * hide nothing, as a load can give any mix of a step's old and new values. */

#define HAS_ROOM(count) \
    (reserved + count <= consumed + CAPACITY && \
     reserved + count <= (has_renewed -> MESSAGES : MESSAGES - 1)) /* RK_MOST_ROUND_RECORDS */

/* rk_renew_tags() */
inline renew_tags()
{
    scratch = COPY_WORD(tail - 1, 0);
    store(HEADER, scratch);
    scratch = (BUG == renewed_with_last_tag -> scratch : COPY_WORD(tail - CAPACITY - 2, 0));
    store(DATA, scratch);
    scratch = 0
}

active proctype producer()
{
    byte reserved, tail, consumed, at, scratch;
    byte replies; /* a bit for each position that the keeper has yet to copy */
    bool has_renewed;
    d_step { /* a reply of long ago, whose tags are about to come round */
        words[HEADER].value[0] = COPY_WORD(MESSAGES, true);
        words[DATA].value[0] = COPY_WORD(MESSAGES, 0)
    };
    do
    :: d_step { /* rk_send_reply() */
        HAS_ROOM(1) ->
        write_copy(reserved, true);
        replies = replies | (BUG != reply_not_copied) << reserved;
        reserved++
       }
    :: d_step { HAS_ROOM(1) -> write_slots(reserved, 1); reserved++; at = 0 } /* a chunk */
    :: d_step { /* rk_retire() and rk_announce() */
        tail < reserved ->
        if
        :: !(replies >> tail & 1) -> write_index(1)
        :: replies >> tail & 1 && BUG == index_before_copy ->
            write_index(1);
            write_slots(tail - 1, 1)
        :: else -> write_slots(tail, 1); write_index(1)
        fi;
        replies = replies >> tail << tail;
        at = 0
       }
    :: atomic { reserved < MESSAGES && consumed < USABLE_CREDIT -> read_credit() }
    :: d_step { /* a round ends */
        !has_renewed && tail && tail == reserved ->
        has_renewed = true;
        if
        :: BUG != tags_not_renewed -> renew_tags()
        :: else
        fi
       }
    :: tail == MESSAGES -> break
    od
}

#endif

/* ---- The consumer: rk_poll() and rk_absorb_poll(), or front_from_device() on the host. ---- */

#define WAITING (index > next -> index - next : (BUG == index_never_behind && index < next))
#define COPY_IS_NEXT \
    (IS_OF(header, next) && (CONTENTS(header) || BUG == header_ignored) && \
     (IS_OF(data, next) || BUG == one_tag_trusted))

/* For the index that was loaded last. */
inline acquire_index()
{
    d_step {
        index = words[INDEX].value[words[INDEX].view];
        for (at : 0 .. INDEX - 1) {
            if
            :: BUG != no_index_acquire && words[at].view < words[at].released[words[INDEX].view] ->
                words[at].view = words[at].released[words[INDEX].view]
            :: else
            fi
        }
    }
}

inline take(contents)
{
    assert(contents == next + 1);
    next++
}

inline take_from_slots()
{
    do
    :: WAITING ->
        scratch = next % SLOTS;
        load(scratch, data);
        take(data);
        if
        :: break
        :: WAITING
        fi
    od
}

inline give_back()
{
    d_step {
        credit = next;
        credit_released = (BUG == no_credit_release -> 0 : next);
        scratch = 0;
        header = 0;
        data = 0
    }
}

active proctype consumer()
{
    byte next, index, header, data, at, scratch;
    do
    :: WAITING -> take_from_slots(); give_back() /* known from an earlier look */
    :: VARIANT != from_gpu && next <= MESSAGES ->
        /* The lanes' loads are one relaxed instruction, so the index does not order the others. */
        atomic { load(HEADER, header); load(DATA, data); load(INDEX, scratch) };
        if
        :: COPY_IS_NEXT && scratch <= next + 1 -> take(CONTENTS(data))
        :: acquire_index()
        fi;
        give_back()
    :: VARIANT == from_gpu && next <= MESSAGES && !WAITING ->
        atomic { load(INDEX, scratch); acquire_index(); scratch = 0 };
        if
        :: WAITING
        :: else ->
            load(HEADER, header);
            load(DATA, data);
            if
            :: COPY_IS_NEXT -> take(CONTENTS(data))
            :: else
            fi;
            give_back()
        fi
    :: next > MESSAGES -> break
    od
}

#endif
