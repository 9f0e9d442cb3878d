/* Messages of every size and shape arrive once, intact and in order. */
#include "echo.h"
#include "support/script.h"

extern const rk_module echo_module;

static struct script script;

static void add_echoes(size_t count, size_t length)
{
    while (count--)
        script_echo(&script, length);
}

/* Alone, a small message travels in the doorbell; in a crowd, in the ring. */
static void echo_every_way(const char *type, size_t size, size_t count)
{
    const struct pace paces[] = { { .ahead = 1 }, { 0 }, { .burst = 40, .in_size = size } };
    struct rig rig = open_rig(&echo_module, type,
                              &(struct rig_opts){ .sender.capacity = 63, .receiver.capacity = 63 });
    for (size_t at = 0; at < COUNT_OF(paces); at++) {
        add_echoes(paces[at].ahead ? 5 : count, size);
        script_play(&script, &rig, paces[at]);
    }
    finish_rig(&rig);
}

static void echo_every_length(const char *type, struct pace pace)
{
    struct rig rig = open_rig(&echo_module, type, NULL);
    for (size_t length = 0; length <= ECHO_BYTES; length++)
        script_echo(&script, length);
    script_play(&script, &rig, pace);
    finish_rig(&rig);
}

Test(messages, every_length_arrives_when_sent_alone)
{
    echo_every_length("echo", (struct pace){ .ahead = 1 });
}

Test(messages, every_length_arrives_in_a_crowd)
{
    echo_every_length("echo", (struct pace){ 0 });
}

Test(messages, every_length_reaches_a_team)
{
    echo_every_length("team_64", (struct pace){ .ahead = 1 });
}

/* A tag and a time take room in the doorbell, so they move its limit. */
Test(messages, every_length_keeps_its_tag_and_time)
{
    struct rig rig = open_rig(&echo_module, "echo", NULL);
    uint8_t bytes[ECHO_BYTES];
    for (size_t length = 0; length <= ECHO_BYTES; length++) {
        rk_send_opts opts = { .size = sizeof opts,
                              .key = length,
                              .tag = UINT64_MAX - length,
                              .time = length % 3 ? INT64_MAX - (int64_t)length : 0 };
        fill_payload(bytes, length, length);
        MUST(rk_send_with(rig.sender, &opts, bytes, length, PATIENCE));
        memset(bytes, 0, sizeof bytes);
        rk_info info = receive(rig.receiver, bytes, sizeof bytes);
        MUST_EQUAL(info.length, length);
        MUST_EQUAL(info.key, opts.key);
        MUST_EQUAL(info.tag, opts.tag);
        MUST_EQUAL(info.time, opts.time);
        cr_assert(is_payload(bytes, length, length), "at length %zu", length);
    }
    finish_rig(&rig);
}

Test(messages, empty_and_all_zero_ones_are_messages_too)
{
    static const uint8_t zeros[ECHO_BYTES];
    struct rig rig = open_rig(&echo_module, "echo", &(struct rig_opts){ .sender.capacity = 7 });
    for (size_t ahead = 0; ahead <= 1; ahead++) {
        for (size_t number = 0; number < 24; number++) {
            size_t length = number < 8 ? 0 : number < 16 ? 8 : ECHO_BYTES;
            script_send(&script, 0, zeros, length);
            script_expect(&script, 0, zeros, length);
        }
        script_play(&script, &rig, (struct pace){ .ahead = ahead });
    }
    MUST(rk_send(rig.sender, 0, NULL, 0, PATIENCE));
    MUST_EQUAL(receive(rig.receiver, NULL, 0).length, 0);
    MUST_EQUAL(finish_rig(&rig).block.messages_processed, 49);
}

Test(messages, types_of_1_byte)
{
    echo_every_way("echo_1", 1, 150);
}

Test(messages, types_of_3_bytes)
{
    echo_every_way("echo_3", 3, 150);
}

Test(messages, types_of_12_bytes)
{
    echo_every_way("echo_12", 12, 150);
}

Test(messages, types_of_20_bytes)
{
    echo_every_way("echo_20", 20, 150);
}

Test(messages, aligned_types_are_aligned_in_a_lane)
{
    echo_every_way("aligned", sizeof(aligned_line), 80);
}

Test(messages, aligned_types_are_aligned_in_a_team)
{
    echo_every_way("team_aligned", sizeof(aligned_line), 10);
}

static void echo_large(const char *type, size_t size, size_t count)
{
    struct rig rig = open_rig(&echo_module, type,
                              &(struct rig_opts){ .sender.capacity = 1, .receiver.capacity = 1 });
    add_echoes(count, size);
    script_echo(&script, size / 3);
    script_echo(&script, 5);
    script_play(&script, &rig, (struct pace){ 0 });
    finish_rig(&rig);
}

Test(messages, of_4_kib_in_a_lane)
{
    echo_large("echo_4k", 4 * KIB, 2);
}

Test(messages, of_4_kib)
{
    echo_large("team_4k", 4 * KIB, 8);
}

Test(messages, of_100_kib)
{
    echo_large("team_100k", 100 * KIB, 2);
}

Test(messages, of_1_mib)
{
    echo_large("team_1m", 1024 * KIB, 1);
}

static void go_round(const char *type, uint64_t capacity, size_t count, struct pace pace)
{
    struct rig rig =
        open_rig(&echo_module, type,
                 &(struct rig_opts){ .sender.capacity = capacity, .receiver.capacity = capacity });
    add_echoes(count, 12);
    script_play(&script, &rig, pace);
    MUST_EQUAL(finish_rig(&rig).block.messages_processed, count);
}

Test(laps, of_rings_that_hold_one_message)
{
    go_round("echo_12", 1, 60, (struct pace){ 0 });
}

Test(laps, of_rings_whose_capacity_is_no_power_of_two)
{
    go_round("echo_12", 5, 300, (struct pace){ .burst = 7, .in_size = 12 });
}

/* Positions start 256 short of 2^64. */
Test(laps, lone_messages_cross_the_wrap_of_the_counters)
{
    struct rig rig = open_rig(&echo_module, "echo_12", NULL);
    add_echoes(250, 12);
    script_play(&script, &rig, (struct pace){ 0 });
    add_echoes(12, 12);
    script_play(&script, &rig, (struct pace){ .ahead = 1 });
    rk_actor_stats stats = finish_rig(&rig);
    MUST_EQUAL(stats.messages_offered, 262);
    MUST_EQUAL(stats.block.messages_processed, 262);
}

Test(laps, one_batch_crosses_the_wrap_of_the_counters)
{
    struct rig rig = open_rig(&echo_module, "echo_12", &(struct rig_opts){ .unstarted = true });
    add_echoes(300, 12);
    script_play_as_one_batch(&script, &rig);
    MUST_EQUAL(finish_rig(&rig).block.messages_processed, 300);
}
