/* Reserving and peeking in place. */
#include <stdalign.h>

#include "echo.h"
#include "support/numbers.h"

extern const rk_module echo_module;

static numbered *reserve_numbers(rk_sender *sender, uint64_t first, size_t most, size_t *count)
{
    void *slots;
    MUST(rk_reserve(sender, most, &slots, count, PATIENCE));
    cr_assert(*count >= 1 && *count <= most);
    for (size_t at = 0; at < *count; at++)
        ((numbered *)slots)[at] = make_numbered(first + at);
    return slots;
}

/* Every output is in the receiver's ring when this returns. */
static struct rig rig_with_outputs(uint64_t count)
{
    struct rig rig = open_rig(&number_module, "echo", NULL);
    send_numbers(rig.sender, 0, count);
    MUST(rk_drain(rig.actor, PATIENCE));
    return rig;
}

Test(bursts, only_the_committed_part_of_a_reservation_is_sent)
{
    struct rig rig = open_rig(&number_module, "echo", NULL);
    size_t count;
    reserve_numbers(rig.sender, 0, 10, &count);
    MUST_EQUAL(count, 10);
    MUST(rk_commit(rig.sender, 4, NULL, NULL));
    reserve_numbers(rig.sender, 100, 10, &count);
    MUST(rk_commit(rig.sender, 0, NULL, NULL));
    send_numbers(rig.sender, 4, 6);
    expect_numbers(rig.receiver, 0, 6);
    MUST_EQUAL(finish_rig(&rig).messages_offered, 6);
}

Test(bursts, a_reservation_is_as_large_as_the_room_at_most)
{
    struct rig rig = open_rig(&number_module, "echo",
                              &(struct rig_opts){ .sender.capacity = 7, .unstarted = true });
    size_t count;
    void *slots;
    send_numbers(rig.sender, 0, 2);
    reserve_numbers(rig.sender, 2, SIZE_MAX, &count);
    MUST_EQUAL(count, 5);
    MUST(rk_commit(rig.sender, count, NULL, NULL));
    MUST_EQUAL(rk_reserve(rig.sender, 1, &slots, &count, 0), -EAGAIN);
    MUST_EQUAL(count, 0);
    MUST(rk_start(rig.runtime));
    expect_numbers(rig.receiver, 0, 7);
    finish_rig(&rig);
}

Test(bursts, a_refused_commit_leaves_the_reservation_standing)
{
    struct rig rig = open_rig(&number_module, "echo", NULL);
    const uint32_t lengths[] = { sizeof(numbered), sizeof(numbered) + 1 };
    size_t count;
    void *slots;
    MUST_FAIL(rk_commit(rig.sender, 1, NULL, NULL), -EINVAL, "0 are reserved");
    MUST_FAIL(rk_reserve(rig.sender, 0, &slots, &count, 0), -EINVAL, "at least 1");
    echo_numbers(&rig, 0, 3);
    reserve_numbers(rig.sender, 3, 2, &count);
    MUST_FAIL(rk_commit(rig.sender, 3, NULL, NULL), -EINVAL, "2 are reserved");
    MUST_FAIL(rk_commit(rig.sender, 2, NULL, lengths), -EMSGSIZE, "33 bytes");
    MUST_FAIL(try_number(rig.sender, 99, 0), -EBUSY, "reservation");
    MUST_FAIL(rk_reserve(rig.sender, 1, &slots, &count, 0), -EBUSY, "reservation");
    MUST(rk_commit(rig.sender, 2, NULL, NULL));
    expect_numbers(rig.receiver, 3, 5);
    finish_rig(&rig);
}

Test(bursts, closing_a_sender_cancels_its_reservation)
{
    struct rig rig = open_rig(&number_module, "echo", NULL);
    size_t count;
    reserve_numbers(rig.sender, 0, 5, &count);
    MUST_EQUAL(finish_rig(&rig).messages_offered, 0);
}

Test(bursts, what_is_not_released_is_seen_again)
{
    struct rig rig = rig_with_outputs(10);
    const size_t releases[] = { 0, 3, 1, 0, 4 };
    uint64_t first = 0;
    for (size_t round = 0; round < COUNT_OF(releases); first += releases[round++]) {
        rk_burst burst;
        MUST(rk_peek(rig.receiver, 8, &burst, 0));
        MUST_EQUAL(burst.count, first < 2 ? 8 : 10 - first);
        for (size_t at = 0; at < burst.count; at++)
            cr_assert(is_numbered((const numbered *)burst.messages + at, first + at));
        MUST(rk_release(rig.receiver, releases[round]));
    }
    expect_numbers(rig.receiver, first, 10);
    finish_rig(&rig);
}

Test(bursts, misuse_of_a_peeked_burst_loses_nothing)
{
    struct rig rig = rig_with_outputs(3);
    rk_info info = { .size = sizeof info };
    rk_burst burst;
    MUST_FAIL(rk_peek(rig.receiver, 0, &burst, 0), -EINVAL, "at least 1");
    MUST(rk_peek(rig.receiver, 2, &burst, 0));
    MUST_FAIL(try_receive(rig.receiver, 0), -EBUSY, "rk_release");
    MUST_FAIL(rk_peek(rig.receiver, 1, &burst, 0), -EBUSY, "rk_release");
    MUST_FAIL(rk_peek_info(rig.receiver, 2, &info), -EINVAL, "2 are peeked");
    MUST_FAIL(rk_release(rig.receiver, 3), -EINVAL, "2 are peeked");
    MUST(rk_release(rig.receiver, 1));
    expect_numbers(rig.receiver, 1, 3);
    finish_rig(&rig);
}

/* A lone reply comes in the doorbell, which the next one overwrites. */
Test(bursts, a_peeked_message_stays_as_it_is_while_others_arrive)
{
    struct rig rig = open_rig(&number_module, "echo", &(struct rig_opts){ .receiver.capacity = 3 });
    rk_info info = { .size = sizeof info };
    numbered first = make_numbered(0);
    rk_burst burst;
    MUST(rk_send_with(rig.sender, &(rk_send_opts){ sizeof(rk_send_opts), .key = 5, .tag = 6 },
                      &first, sizeof first, PATIENCE));
    MUST(rk_peek(rig.receiver, 1, &burst, PATIENCE));
    send_numbers(rig.sender, 1, 9);
    WAIT_UNTIL(actor_stats(rig.actor).block.messages_processed == 3);
    cr_assert(is_numbered(burst.messages, 0));
    MUST(rk_peek_info(rig.receiver, 0, &info));
    cr_assert(burst.envelopes->key == 5 && info.key == 5 && info.tag == 6);
    MUST(rk_release(rig.receiver, 1));
    expect_numbers(rig.receiver, 1, 9);
    finish_rig(&rig);
}

Test(bursts, both_ends_lend_aligned_arrays)
{
    struct rig rig = open_rig(&echo_module, "aligned",
                              &(struct rig_opts){ .sender.capacity = 3, .receiver.capacity = 3 });
    for (uint32_t round = 0; round < 6; round++) {
        const uint32_t length = round % 2 ? sizeof(aligned_line) : 4;
        size_t count;
        void *slots;
        rk_burst burst;
        MUST(rk_reserve(rig.sender, 1, &slots, &count, PATIENCE));
        MUST_EQUAL((uintptr_t)slots % alignof(aligned_line), 0);
        MUST(rk_commit(rig.sender, 1, NULL, &length));
        MUST(rk_peek(rig.receiver, 1, &burst, PATIENCE));
        MUST_EQUAL((uintptr_t)burst.messages % alignof(aligned_line), 0);
        MUST(rk_release(rig.receiver, 1));
    }
    finish_rig(&rig);
}
