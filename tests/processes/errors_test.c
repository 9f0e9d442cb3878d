/* What attaching refuses, and what an attached handle cannot do. */
#include <unistd.h>

#include "processes/remote.h"

PROCESS_SUITE(errors);

/* Both kinds of handle are refused alike. */
static void expect_refusal(const char *runtime, const char *actor, const char *type, size_t size,
                           uint32_t port, int code, const char *words)
{
    const rk_sender_opts sending = { .size = sizeof sending, .port = port };
    const rk_receiver_opts receiving = { .size = sizeof receiving, .port = port };
    const int64_t timeout_ns = PATIENCE;
    rk_sender *sender;
    rk_receiver *receiver;
    MUST_FAIL(rk_sender_attach(runtime, actor, type, size, &sending, &sender, timeout_ns), code,
              words);
    MUST_FAIL(rk_receiver_attach(runtime, actor, type, size, &receiving, &receiver, timeout_ns),
              code, words);
}

Test(errors, a_refusal_says_why_and_leaves_nothing_behind)
{
    const struct host host = open_host();
    const int descriptors = count_descriptors(getpid());
    expect_refusal(RUNTIME, "ledger", "order", sizeof(entry), 0, -EPROTOTYPE, "and not order");
    expect_refusal(RUNTIME, "ledger", "entry", 3, 0, -EPROTOTYPE, "(3 bytes)");
    expect_refusal(RUNTIME, "ledger", NULL, 0, 0, -EINVAL, "RK_TYPE");
    expect_refusal(RUNTIME, "ledger", RK_TYPE(entry), 1, -EINVAL, "port 1");
    expect_refusal(RUNTIME, "ledger", RK_TYPE(entry), UINT32_MAX, -EINVAL, "has no");
    expect_refusal(RUNTIME, "nobody", RK_TYPE(entry), 0, -ENOENT, "nobody");
    expect_refusal(RUNTIME, NULL, RK_TYPE(entry), 0, -EINVAL, "actor");
    expect_refusal("nowhere", "ledger", RK_TYPE(entry), 0, -ESRCH, "nowhere");
    expect_refusal(NULL, "ledger", RK_TYPE(entry), 0, -EINVAL, "runtime");
    expect_refusal(RUNTIME, "ordered", RK_TYPE(entry), 0, -EINVAL, "order");

    const rk_sender_opts huge = { .size = sizeof huge, .capacity = RK_MAX_CAPACITY + 1 };
    rk_sender *sender;
    MUST_FAIL(rk_sender_attach(RUNTIME, "ledger", RK_TYPE(entry), &huge, &sender, PATIENCE),
              -EINVAL, "capacity");
    MUST_EQUAL(count_descriptors(getpid()), descriptors);
    MUST_EQUAL(count_mappings(getpid(), SHARED_RINGS), 0);
    close_host(host);
}

Test(errors, a_program_can_ask_for_the_type)
{
    const struct host host = open_unstarted_host();
    rk_port_type in = { .size = sizeof in }, out = { .size = sizeof out };
    MUST(rk_input_type(RUNTIME, "ledger", 0, &in, PATIENCE));
    MUST(rk_output_type(RUNTIME, "ledger", 0, &out, PATIENCE));
    cr_assert_str_eq(in.name, "entry");
    cr_assert_str_eq(out.name, "entry");
    MUST_EQUAL(in.bytes, sizeof(entry));
    MUST_EQUAL(out.bytes, sizeof(entry));
    MUST_FAIL(rk_output_type(RUNTIME, "ledger", 2, &out, PATIENCE), -EINVAL, "output port 2");
    close_host(host);
}

Test(errors, attaching_waits_for_the_start)
{
    const struct host host = open_unstarted_host();
    rk_sender *sender;
    int status;
    /* On a busy machine the runtime may not get to answer within so short a timeout. */
    WAIT_UNTIL((status = rk_sender_attach(RUNTIME, "ledger", RK_TYPE(entry), NULL, &sender,
                                          50 * MILLISECOND)) != -ETIMEDOUT &&
               status != -EINPROGRESS);
    MUST_FAIL(status, -ENOTCONN, "rk_start");
    give_order(host, START);
    MUST(rk_sender_close(attach_sender("ledger", NULL)));
    MUST_EQUAL(await_answer(host), 0);
    close_host(host);
}

Test(errors, an_attached_sender_has_no_journal_and_no_replies_from_elsewhere)
{
    const struct host host = open_host();
    rk_sender *sender = attach_sender("ledger", NULL);
    const rk_receiver_opts opts = { .size = sizeof opts, .replies_to = sender };
    rk_receiver *receiver;
    rk_journal *journal;
    char path[4096];
    snprintf(path, sizeof path, "%s/journal", getenv("RK_STATS_DIR"));
    MUST_FAIL(rk_journal_open(sender, path, NULL, &journal), -EOPNOTSUPP, "attached");
    MUST_EQUAL(access(path, F_OK), -1);
    MUST_FAIL(rk_receiver_attach(RUNTIME, "spread", RK_TYPE(entry), &opts, &receiver, PATIENCE),
              -EINVAL, "do not lead to");
    MUST(rk_sender_close(sender));
    close_host(host);
}
