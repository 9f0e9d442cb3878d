/* The replay log where a hop between blocks has no fence: device/gpu/replay_log.cuh, and
 * follow_log() in runtime/recovery/failover/replay.c.
 *
 * The producer merges two senders, and gives each output both to the host and to the consumer in
 * another block. That merges them with a third sender, and answers the host. A shard's state is the
 * order of all that it has had, and it emits that state. Whenever the GPU is lost, a replay by the
 * entries that have arrived must make again all that the host has seen.
 *
 * A reply to the host waits for the entries of its own shard: by naming their count, or behind the
 * keeper's fence. An output or a credit reaches the other block at once. ring.pml has the words of
 * that hop, and takeover.pml has the receiver. */

mtype = { two_blocks };
mtype = { nothing, producer_not_fenced, consumer_not_fenced, fenced_after_handler,
          older_entry_wins };

#define PRODUCER 0
#define CONSUMER 1
#define ENTRIES 3 /* of each shard */

/* The consumer's input 0 is the hop, a ring of one slot. */
typedef shard { short state = 1; byte next[2]; bool choice };
shard gpu[2];

/* Each entry changes the choice, so only its step is kept. Unfenced ones arrive in any order. */
typedef entries { byte step[ENTRIES], count, arrived };
entries log[2];
short seen[2] = 1; /* the last output that the host has had of each shard */

hidden shard replay[2];
hidden byte each, entry;
hidden short made[2];

#define STEPS(side, at) (side[at].next[0] + side[at].next[1])
#define HOP_IS_FULL(side) (STEPS(side, PRODUCER) > side[CONSUMER].next[0])
#define MAY_TAKE(side, at, input) \
    (at == PRODUCER -> side[at].next[input] < 2 - (input) && !HOP_IS_FULL(side) \
                    : ((input) -> !side[at].next[1] : HOP_IS_FULL(side)))
#define ALL_HAVE_ARRIVED(at) (log[at].arrived == (1 << log[at].count) - 1)

/* The consumer notes which of the producer's inputs a record came from. */
inline take(its, at, producer)
{
    its.state = 3 * its.state + (its.choice -> 2 : at == CONSUMER && producer.state % 3 == 2);
    its.next[its.choice]++
}

#define SKIPS_FENCE \
    (BUG == fenced_after_handler || \
     BUG == (_pid == PRODUCER -> producer_not_fenced : consumer_not_fenced))

active [2] proctype block()
{
end:
    do
    /* The front logs before it polls, and may then turn to the other input after all. */
    :: d_step {
        MAY_TAKE(gpu, _pid, 1 - gpu[_pid].choice) && log[_pid].count < ENTRIES &&
        (ALL_HAVE_ARRIVED(_pid) || SKIPS_FENCE) ->
        gpu[_pid].choice = 1 - gpu[_pid].choice;
        log[_pid].step[log[_pid].count] = STEPS(gpu, _pid);
        log[_pid].count++
       }
    :: d_step {
        MAY_TAKE(gpu, _pid, gpu[_pid].choice) && (ALL_HAVE_ARRIVED(_pid) || SKIPS_FENCE) ->
        take(gpu[_pid], _pid, gpu[PRODUCER])
       };
        ALL_HAVE_ARRIVED(_pid) || BUG != fenced_after_handler
    od
}

#define IS_ON_THE_BUS(at, number) ((number) < log[at].count && !(log[at].arrived >> (number) & 1))

active [2] proctype bus()
{
    byte at = _pid - 2;
end:
    do
    :: d_step { IS_ON_THE_BUS(at, 0) -> log[at].arrived = log[at].arrived | 1 }
    :: d_step { IS_ON_THE_BUS(at, 1) -> log[at].arrived = log[at].arrived | 2 }
    :: d_step { IS_ON_THE_BUS(at, 2) -> log[at].arrived = log[at].arrived | 4 }
    :: d_step { ALL_HAVE_ARRIVED(at) -> seen[at] = gpu[at].state }
    od
}

/* take_shard_log() and follow_log(): the last entry that has arrived, up to this step. */
inline follow_script(at)
{
    replay[at].choice = 0;
    for (entry : 0 .. log[at].count - 1) {
        if
        :: log[at].arrived >> entry & 1 && log[at].step[entry] <= STEPS(replay, at) &&
           !(BUG == older_entry_wins && entry &&
             log[at].step[entry] == log[at].step[(entry + ENTRIES - 1) % ENTRIES]) ->
            replay[at].choice = 1 - entry % 2
        :: else
        fi
    }
}

inline replay_step(at)
{
    take(replay[at], at, replay[PRODUCER]);
    made[at] = (replay[at].state == seen[at] -> seen[at] : made[at]);
    follow_script(at)
}

/* It changes nothing, and so tries a loss in every state. */
active proctype supervisor()
{
end:
    do
    :: d_step {
        for (each : PRODUCER .. CONSUMER) {
            replay[each].state = 1; replay[each].next[0] = 0; replay[each].next[1] = 0;
            made[each] = 1;
            follow_script(each)
        };
        do
        :: MAY_TAKE(replay, PRODUCER, replay[PRODUCER].choice) -> replay_step(PRODUCER)
        :: MAY_TAKE(replay, CONSUMER, replay[CONSUMER].choice) -> replay_step(CONSUMER)
        :: else -> break
        od;
        assert(made[PRODUCER] == seen[PRODUCER] && made[CONSUMER] == seen[CONSUMER])
       }
    od
}
