/* A ring across the bus, with its doorbell: every record arrives once, in order and intact.
 *
 * Memory is as weak as PTX and C11 allow. Each word keeps every value that it has had, and a load
 * gives any of them from the reader's view on. Only an acquire of a released value moves the views
 * of other words. A record's contents are its position plus one. */

mtype = { to_gpu, from_gpu };
mtype = { nothing, no_index_release, no_index_acquire, no_credit_release, no_credit_acquire,
          no_full_check, no_slot_for_end, tags_ignored, one_tag_trusted, tags_not_renewed,
          header_ignored, index_never_behind };

#define CAPACITY 3
#define SLOTS (BUG == no_slot_for_end -> CAPACITY : CAPACITY + 1)
#define MESSAGES 6 /* and then the end of the stream */
#define TAGS 4     /* for 2^32 */

/* The producer's words: the slots, and then the doorbell. */
#define HEADER 4
#define DATA 5
#define INDEX 6
#define WORDS 7

#define COPY_WORD(position, data) (((position) + 1) % TAGS * 16 + (data))
#define IS_OF(word, position) (BUG == tags_ignored || (word) / 16 == ((position) + 1) % TAGS)
#define CONTENTS(word) ((word) % 16)

typedef history {
    byte value[MESSAGES + 2];
    byte released[MESSAGES + 2]; /* of this word, by each store of the index */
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

/* ---- The producer: rk_ring_publish(), or rk_publish_route() and rk_announce(). ---- */

inline write_slots()
{
    for (at : tail .. tail + count - 1) {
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

inline write_index()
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
        if
        :: VARIANT == to_gpu -> write_slots(); write_copy(tail + count - 1, count == 1)
        :: VARIANT == from_gpu -> write_copy(tail, count == 1); write_slots()
        fi;
        write_index()
    :: atomic { /* rk_ring_room(), rk_refresh_room(): any credit given since the last one seen */
        tail < MESSAGES && consumed < credit ->
        do
        :: consumed + 1 < credit -> consumed++
        :: consumed++; break
        od;
        known_read = (BUG == no_credit_acquire || consumed > credit_released -> 0 : consumed)
       }
    :: tail == MESSAGES -> break
    od;

    count = 1; /* the end never waits for room, and is never copied */
    write_slots();
    if
    :: VARIANT == to_gpu -> write_copy(tail, false)
    :: else
    fi;
    write_index()
}

/* ---- The consumer: rk_poll() and rk_plan_job(), or look(). ---- */

#define WAITING (index > next -> index - next : (BUG == index_never_behind && index < next))
#define COPY_IS_NEXT \
    (IS_OF(header, next) && (CONTENTS(header) || BUG == header_ignored) && \
     (IS_OF(data, next) || BUG == one_tag_trusted))

inline acquire_index()
{
    atomic {
        load(INDEX, index);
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
    :: VARIANT == to_gpu && next <= MESSAGES ->
        /* The lanes' loads are one instruction, so the index does not order the others. */
        if
        :: load(HEADER, header); load(DATA, data)
        :: load(DATA, data); load(HEADER, header)
        fi;
        acquire_index();
        if
        :: COPY_IS_NEXT && WAITING <= 1 -> take(CONTENTS(data))
        :: else ->
            if
            :: take_from_slots()
            :: else
            fi
        fi;
        give_back()
    :: VARIANT == from_gpu && next <= MESSAGES && !WAITING ->
        acquire_index();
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
