/* Handing a receiver over from a lost GPU: rk_append_log_entry(), front_from_device() and
 * runtime/recovery/failover/.
 *
 * A shard merges two senders. Its state is the order in which it has taken their messages, one bit
 * for each, and it emits that state. So the receiver has the outputs of some run without a fault if
 * each adds one bit to the last, and it must get them all. The GPU is lost at any point, and the
 * kernel goes on as if it were not. Its unfenced stores arrive when they will, and its front
 * replies ahead of the keeper's fence. A checkpoint is one step here, as checkpoint.pml shows that
 * it may be taken to be. hop.pml has shards with neighbours on the GPU. */

mtype = { one_slot, two_slots }; /* in the receiver's ring */
mtype = { nothing, no_log, log_not_awaited, index_not_fenced, state_ignored, state_before_look,
          log_before_freeze, input_before_index, room_before_index, stamps_ignored,
          last_choice_dropped, unread_not_copied, old_ring_reused, position_not_kept,
          no_credit_to_new_ring };
mtype = { live, frozen, replaced };

#define MESSAGES 3 /* two from sender 0, and one from sender 1 */
#define CAPACITY (VARIANT == one_slot -> 1 : 2)
#define OLD 0
#define NEW (BUG != old_ring_reused)

typedef shard { byte state = 1, next[2], choice };
shard gpu, simd; /* the second is the checkpoint until the replay */
#define STEPS(side) (side.next[0] + side.next[1])

typedef ring { byte slot[2], index, consumed };
ring rings[2];
mtype ring_state = live;
bool lost;

/* The kernel may take a sender's record once it is stamped, from the inline record. */
byte stamped[2], sent[2];

/* Each entry changes the choice, so only its step is kept. */
byte log[MESSAGES], logged, arrived, saved_entries;
byte copy_end, copy_value, copy_choices;

inline take(side, input)
{
    side.state = 2 * side.state + input;
    side.next[input]++
}

active proctype senders()
{
    do
    :: d_step { stamped[0] < 2 && sent[0] == stamped[0] -> stamped[0]++ }
    :: d_step { sent[0] < stamped[0] -> sent[0]++ }
    :: d_step { stamped[1] < 1 -> stamped[1]++; sent[1]++ }
    :: sent[0] + sent[1] == MESSAGES -> break
    od
}

#define KERNEL_CAN_TAKE(input) \
    (gpu.next[input] < stamped[input] && STEPS(gpu) < rings[OLD].consumed + CAPACITY)

/* rk_append_log_entry() */
inline log_choice()
{
    gpu.choice = 1 - gpu.choice;
    if
    :: BUG != no_log -> log[logged] = STEPS(gpu); logged++
    :: else
    fi
}

inline reply()
{
    copy_choices = logged;
    rings[OLD].slot[STEPS(gpu) % CAPACITY] = 2 * gpu.state + gpu.choice;
    take(gpu, gpu.choice);
    copy_value = gpu.state;
    copy_end = STEPS(gpu)
}

active proctype kernel()
{
end:
    do
    /* The front logs before it polls, and may then turn to the other input after all. */
    :: d_step { KERNEL_CAN_TAKE(1 - gpu.choice) && logged < MESSAGES -> log_choice() }
    :: d_step { KERNEL_CAN_TAKE(gpu.choice) -> reply() }
    :: d_step {
        !lost && STEPS(simd) == 0 && STEPS(gpu) > 0 && rings[OLD].index == STEPS(gpu) &&
        arrived == logged ->
        simd.state = gpu.state;
        simd.next[0] = gpu.next[0];
        simd.next[1] = gpu.next[1];
        simd.choice = gpu.choice;
        saved_entries = logged
       }
    od
}

/* The keeper's fence puts an index behind the entries for all steps below it. */
#define IS_FENCED(step) (arrived == logged || log[arrived] > (step) || BUG == index_not_fenced)

active proctype bus()
{
end:
    do
    :: d_step { arrived < logged -> arrived++ }
    :: d_step { rings[OLD].index < STEPS(gpu) && IS_FENCED(rings[OLD].index) -> rings[OLD].index++ }
    od
}

inline deliver()
{
    d_step {
        copied = (copied -> copied : rings[in].slot[next % CAPACITY]);
        assert(copied / 2 == last);
        last = copied;
        copied = 0;
        was_live = false;
        next++;
        rings[in].consumed = next
    }
}

active proctype receiver()
{
    byte next, last = 1, copied, in = OLD;
    bool has_followed, was_live;
    do
    :: next == MESSAGES -> break
    :: next < MESSAGES && !has_followed ->
        was_live = BUG == state_ignored || BUG == state_before_look && ring_state == live;
        if
        :: rings[OLD].index > next
        :: d_step { copy_end == next + 1 && (copy_choices <= arrived || BUG == log_not_awaited) ->
                    copied = copy_value }
        :: ring_state == replaced -> was_live = false
        fi;
        if
        :: was_live || ring_state == live -> deliver()
        :: !was_live && ring_state == replaced ->
            d_step {
                has_followed = true;
                in = NEW;
                copied = 0;
                next = (BUG == position_not_kept -> rings[in].consumed : next);
                rings[in].consumed = (BUG == no_credit_to_new_ring -> rings[in].consumed : next)
            }
        fi
    :: next < MESSAGES && has_followed && rings[in].index > next -> deliver()
    od;
    assert(last == 9 || last == 10 || last == 12) /* sender 1's message came once */
}

inline read_input()
{
    d_step {
        input[0] = (BUG == stamps_ignored -> sent[0] : stamped[0]);
        input[1] = stamped[1]
    }
}

#define WORKER_CAN_TAKE(input) \
    (simd.next[input] < stamped[input] && STEPS(simd) < rings[NEW].consumed + CAPACITY)

inline work(input)
{
    rings[NEW].slot[STEPS(simd) % CAPACITY] = 2 * simd.state + input;
    take(simd, input);
    rings[NEW].index = STEPS(simd)
}

active proctype supervisor()
{
    byte index, consumed, input[2], entries, draft[MESSAGES], at;
    d_step { lost = true; entries = (BUG == log_before_freeze -> arrived : 0) };
    ring_state = frozen;
    if
    :: BUG == input_before_index -> read_input(); index = rings[OLD].index;
        consumed = rings[OLD].consumed
    :: BUG == room_before_index -> consumed = rings[OLD].consumed; index = rings[OLD].index;
        read_input()
    :: else -> index = rings[OLD].index; consumed = rings[OLD].consumed; read_input()
    fi;

    d_step { /* rk_replay_logs(), on shadow rings that no other thread sees */
        entries = (BUG == log_before_freeze -> entries : arrived);
        at = saved_entries; /* to follow those again would end with the saved choice */
        do
        :: at < entries && log[at] <= STEPS(simd) -> simd.choice = 1 - simd.choice; at++
        :: else ->
            if
            :: simd.next[simd.choice] < input[simd.choice] && STEPS(simd) < consumed + CAPACITY &&
               (BUG != last_choice_dropped || at < entries) ->
                draft[STEPS(simd)] = 2 * simd.state + simd.choice;
                take(simd, simd.choice)
            :: else -> break
            fi
        od;
        assert(STEPS(simd) >= index && STEPS(simd) >= consumed); /* or it is taken to diverge */
        entries = 0;
        input[0] = 0;
        input[1] = 0;
        simd.choice = 0
    };
    d_step { /* fill_successor() and rk_ring_replace() */
        for (at : consumed .. STEPS(simd) - 1) {
            rings[NEW].slot[at % CAPACITY] =
                (at < index && BUG != unread_not_copied -> rings[OLD].slot[at % CAPACITY]
                                                         : draft[at])
        };
        rings[NEW].index = STEPS(simd);
        rings[NEW].consumed = consumed;
        ring_state = replaced;
        for (at : 0 .. MESSAGES - 1) {
            draft[at] = 0
        };
        index = 0;
        consumed = 0
    };
    do
    :: d_step { WORKER_CAN_TAKE(0) -> work(0) }
    :: d_step { WORKER_CAN_TAKE(1) -> work(1) }
    :: STEPS(simd) == MESSAGES -> break
    od
}
