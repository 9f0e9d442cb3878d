/* Checkpoints, and going on from the last one: device/gpu/save.cuh, engine/cuda/checkpoints.c and
 * rk_ring_device_credit().
 *
 * A sender feeds shard 0, and that feeds shard 1 through device memory. Each adds its input to its
 * state and emits the sum, so one message that is lost, doubled or misplaced spoils every later
 * output. The GPU is lost at any point, or never, and its blocks may go on as zombies. Every output
 * of either back end must be that of a run without a fault, and the last one must come.
 * takeover.pml has the choices and the receiver. */

mtype = { device_edge };
mtype = { nothing, no_retention, released_when_asked, never_released, credit_not_switched,
          consumer_saves_first, unread_not_saved, receipt_before_save, commit_without_all,
          next_epoch_before_copy, replay_from_saves, commit_after_loss, consumer_rewound };

#define MESSAGES 4
#define SLOTS 3         /* of the sender's ring */
#define CAPACITY 1
#define EDGE_SLOTS 2    /* and its capacity */
#define RIGHT_OUTPUT(position) (((position) + 1) * ((position) + 2) * ((position) + 3) / 6)

/* Shard 0's `next` is also its tail. `unread` is its part of the edge, from `credit` on. */
typedef shards { byte next[2], sum[2], credit, unread[EDGE_SLOTS] };
shards gpu, saved, image; /* `image` is the host mirror, from which workers go on */

byte slot[SLOTS], index, released;
#define kernel_consumed gpu.next[0]
bool kernel_is_believed = true, lost;
byte epoch, receipt[2], producer_saved;
byte delivered;

#define HAS_INPUT(side, shard) (shard == 0 -> side.next[0] < index : side.next[1] < side.next[0])
#define HAS_ROOM(side, shard) (shard == 1 || side.next[0] < side.next[1] + EDGE_SLOTS)
#define CAN_MOVE(side, shard) (HAS_INPUT(side, shard) && HAS_ROOM(side, shard))

/* What a zombie makes of slots that are in use again counts for nothing. */
inline move(side, shard, counts)
{
    if
    :: shard == 0 ->
        side.sum[0] = side.sum[0] + slot[side.next[0] % SLOTS];
        side.unread[side.next[0] % EDGE_SLOTS] = side.sum[0]
    :: else ->
        side.sum[1] = side.sum[1] + side.unread[side.next[1] % EDGE_SLOTS];
        assert(!(counts) || side.sum[1] == RIGHT_OUTPUT(side.next[1]));
        delivered = delivered + ((counts) && side.next[1] == delivered)
    fi;
    side.next[shard]++
}

inline copy_shard(to, from, shard)
{
    to.next[shard] = from.next[shard];
    to.sum[shard] = from.sum[shard]
}

/* rk_save_unread(), and rk_ring_copy_records() in commit_shard(). */
inline copy_unread(to, from)
{
    to.credit = from.credit;
    for (at : from.credit .. from.next[0] - 1) {
        to.unread[at % EDGE_SLOTS] = (BUG == unread_not_saved -> 0 : from.unread[at % EDGE_SLOTS])
    };
    at = 0
}

inline copy_all(to, from)
{
    copy_shard(to, from, 0);
    copy_shard(to, from, 1);
    copy_unread(to, from)
}

active [2] proctype block()
{
    byte me = _pid, at, begun;
end:
    do
    :: d_step { CAN_MOVE(gpu, me) -> move(gpu, me, !lost) }
    :: d_step {
        begun != epoch && (me == 0 || producer_saved == epoch || BUG == consumer_saves_first) ->
        begun = epoch;
        gpu.credit = (me == 0 -> gpu.next[1] : gpu.credit);
        receipt[me] = (BUG == receipt_before_save -> begun : receipt[me])
       };
        d_step {
            copy_shard(saved, gpu, me);
            if
            :: me == 0 -> copy_unread(saved, gpu); producer_saved = begun
            :: else
            fi
        };
        receipt[me] = begun
    :: lost && me == 0 -> break /* so its credit may never come */
    od
}

#define ALL_HAVE_SAVED (receipt[0] == epoch && (receipt[1] == epoch || BUG == commit_without_all))

inline commit()
{
    copy_all(image, saved);
    released = (BUG == never_released -> released : image.next[0])
}

/* It asks and commits under the engine's lock, which the loss needs too. */
active proctype watcher()
{
    byte at;
end_asking:
    do
    :: d_step {
        !lost && kernel_consumed > image.next[0] ->
        epoch++;
        released = (BUG == released_when_asked -> kernel_consumed : released)
       };
end_committing:
        if
        :: d_step { ALL_HAVE_SAVED && (!lost || BUG == commit_after_loss) -> commit() }
        :: d_step { ALL_HAVE_SAVED && !lost && BUG == next_epoch_before_copy -> epoch++ };
end_lost:
            d_step { !lost -> commit() }
        fi
    od
}

#define KERNEL_CREDIT \
    (BUG == no_retention || kernel_consumed < released + SLOTS - 1 - CAPACITY \
         -> kernel_consumed : released + SLOTS - 1 - CAPACITY)
#define CREDIT (kernel_is_believed -> KERNEL_CREDIT : released)

active proctype sender()
{
    do
    :: index < MESSAGES && index < CREDIT + CAPACITY ->
        d_step { slot[index % SLOTS] = index + 1; index++ }
    :: index == MESSAGES -> break
    od
}

/* Without choices, the replay and the workers after it are one. */
active proctype supervisor()
{
    byte at;
    if
    :: lost = true
    :: skip -> delivered == MESSAGES; goto done
    fi;
    kernel_is_believed = BUG == credit_not_switched;
    d_step {
        if
        :: BUG == replay_from_saves -> copy_all(image, saved)
        :: else
        fi;
        /* A consumer that is ahead of its producer's tail has to wait for it. */
        image.next[1] = (BUG == consumer_rewound && image.next[1] > image.next[0]
                            -> image.next[0] : image.next[1])
    };
    do
    :: d_step { CAN_MOVE(image, 1) -> move(image, 1, true) }
    :: d_step {
        !CAN_MOVE(image, 1) && CAN_MOVE(image, 0) -> move(image, 0, true); released = image.next[0]
       }
    :: image.next[1] == MESSAGES -> break
    od;
done:
    assert(delivered == MESSAGES)
}
