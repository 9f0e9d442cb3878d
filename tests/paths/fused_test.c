/* A chain of lane actors shares a block, where a lone message passes all stages without touching
 * their rings. Whatever stops it on the way, the result must be as if it had used them. */
#include "chain.h"

enum { KEYS = 3 };

static void pass_plain_parcels(struct chain *chain, uint64_t count)
{
    for (uint64_t n = 0; n < count; n++)
        pass_alone(chain, n % KEYS, PASS, 0);
}

/* With completions, a parcel without output leaves a notice that the later stages pass on. */
static void check_deeds(uint32_t length, uint32_t sender_flags)
{
    struct chain *chain = open_chain((struct chain_opts){
        .length = length, .runtime = UNDISTURBED, .sender_flags = sender_flags });
    pass_plain_parcels(chain, KEYS);
    expect_fused(chain, 0);
    for (uint32_t at = 0; at < length; at++)
        for (enum deed deed = FILTER; deed <= CHANGE_KEY; deed++) {
            pass_alone(chain, (at + deed) % KEYS, deed, at);
            pass_alone(chain, (at + deed) % KEYS, PASS, 0);
        }
    expect_fused(chain, 0);
    close_chain(chain);
}

/* The seed decides which lengths have completions. */
Test(fused, chains_of_every_length_filter_fail_and_change_keys_at_every_stage)
{
    for (uint32_t length = 2; length <= LONGEST_CHAIN; length++)
        check_deeds(length, (length + test_seed()) % 2 ? RK_COMPLETIONS : 0);
}

/* The stages before the full one have changed their state by then, and must not run again. */
static void check_full_table(rk_table_policy policy)
{
    enum { LENGTH = 5 };
    for (uint32_t small = 0; small < LENGTH; small += 2) {
        struct chain *chain = open_chain((struct chain_opts){ .length = LENGTH,
                                                              .runtime = UNDISTURBED,
                                                              .has_small_table = true,
                                                              .small = small,
                                                              .when_full = policy });
        pass_plain_parcels(chain, KEYS + 1);
        if (small) /* the key that finds no room is not the one that was sent */
            pass_alone(chain, 0, CHANGE_KEY, small - 1);
        pass_alone(chain, 0, PASS, 0);
        expect_fused(chain, 0);
        close_chain(chain);
    }
}

Test(fused, a_full_table_refuses_at_the_first_a_middle_or_the_last_stage)
{
    check_full_table(RK_TABLE_REFUSE);
}

Test(fused, a_full_table_drops_at_the_first_a_middle_or_the_last_stage)
{
    check_full_table(RK_TABLE_DROP);
}

Test(fused, a_full_table_evicts_at_the_first_a_middle_or_the_last_stage)
{
    check_full_table(RK_TABLE_EVICT);
}

Test(fused, a_tick_between_lone_messages_sends_its_outputs_down_the_chain)
{
    struct chain *chain = open_chain((struct chain_opts){ .length = 4, .runtime = UNDISTURBED });
    for (uint64_t keys = 1; keys <= KEYS; keys++) {
        pass_plain_parcels(chain, keys);
        pass_tick(chain, chain->sender, 0);
    }
    expect_fused(chain, 0);
    close_chain(chain);
}

/* A stage with a second input cannot be fused, so the chain parts while the sender is open. */
Test(fused, a_tick_may_come_in_at_a_middle_stage)
{
    struct chain *chain = open_chain((struct chain_opts){ .length = 5, .runtime = UNDISTURBED });
    pass_plain_parcels(chain, KEYS);
    expect_fused(chain, 0);
    rk_sender *clock = open_sender(chain->stages[2].actor, NULL);
    for (int round = 0; round < 2; round++) {
        pass_tick(chain, clock, 2);
        pass_plain_parcels(chain, KEYS);
    }
    MUST(rk_sender_close(clock));
    pass_plain_parcels(chain, KEYS);
    close_chain(chain);
}

Test(fused, lone_messages_keep_their_place_among_short_bursts)
{
    uint64_t random = test_seed();
    struct chain *chain = open_chain((struct chain_opts){ .length = 4, .runtime = UNDISTURBED });
    for (int round = 0; round < 12; round++) {
        send_burst_of_parcels(chain, 2 + random_below(&random, 40), KEYS);
        for (uint64_t left = random_below(&random, 4); left; left--)
            send_parcel(chain, left % KEYS, (enum deed)random_below(&random, CHANGE_KEY + 1),
                        (uint32_t)random_below(&random, chain->opts.length));
        expect_answers(chain);
        pass_plain_parcels(chain, 2);
    }
    expect_fused(chain, 0);
    close_chain(chain);
}

/* The limits only turn an endless loop into a failure. */
Test(fused, a_chain_takes_a_block_for_each_stage_under_bursts_and_fuses_again_after_them)
{
    enum { LENGTH = 2, MOST_BURSTS = 200, MOST_LONE = 20000 };
    struct chain *chain = open_chain((struct chain_opts){ .length = LENGTH });
    pass_plain_parcels(chain, KEYS);
    MUST_EQUAL(blocks_of(chain->runtime), 1);
    for (int bursts = 0; blocks_of(chain->runtime) != LENGTH; bursts++) {
        cr_assert_lt(bursts, MOST_BURSTS);
        send_burst_of_parcels(chain, MOST_AWAITED, KEYS);
        expect_answers(chain);
    }
    for (int lone = 0; blocks_of(chain->runtime) != 1; lone += KEYS) {
        cr_assert_lt(lone, MOST_LONE);
        pass_plain_parcels(chain, KEYS);
    }
    pass_plain_parcels(chain, KEYS);
    close_chain(chain);
}

/* The receiver's ring fills with lone replies. The rings between the stages, which those did not
 * use, must then still hold what they were asked to. */
Test(fused, a_reader_that_does_not_read_holds_the_chain_back_once_every_ring_is_full)
{
    enum { LENGTH = 3, CAPACITY = 3, ALL_RINGS = (LENGTH + 1) * CAPACITY };
    struct chain *chain = open_chain(
        (struct chain_opts){ .length = LENGTH, .runtime = UNDISTURBED, .capacity = CAPACITY });
    rk_actor *last = chain->stages[LENGTH - 1].actor;
    for (uint64_t n = 0; n < ALL_RINGS; n++) {
        send_parcel(chain, n % KEYS, PASS, 0);
        if (n < CAPACITY)
            MUST(rk_drain(last, PATIENCE));
    }
    MUST_EQUAL(rk_send(chain->sender, 0, NULL, 0, A_WHILE), -ETIMEDOUT);
    MUST_EQUAL(actor_stats(last).block.messages_processed, CAPACITY);
    expect_answers(chain);
    expect_fused(chain, 0);
    close_chain(chain);
}
