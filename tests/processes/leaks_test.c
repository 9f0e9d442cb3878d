/* Descriptors and mappings that clients leave behind, on either side. */
#include <unistd.h>

#include "processes/remote.h"

PROCESS_SUITE(leaks);

static void pay_a_visit(uint64_t number)
{
    rk_sender *sender = attach_sender("ledger", &(rk_sender_opts){ .capacity = 7 });
    rk_receiver *receiver =
        attach_receiver("ledger", &(rk_receiver_opts){ .capacity = 7, .replies_to = sender });
    send_entries(sender, number, number + 1);
    expect_entries(receiver, number, number + 1);
    MUST(rk_sender_close(sender));
    MUST(rk_receiver_close(receiver));
}

Test(leaks, closed_handles_leave_nothing_in_either_process)
{
    enum { KEPT_FOR_ALL_CLIENTS = 2 }; /* an epoll descriptor and an eventfd */
    const struct host host = open_host();
    const int own_descriptors = count_descriptors(getpid());
    const int descriptors = count_descriptors(host.pid) + KEPT_FOR_ALL_CLIENTS;
    const int mappings = count_mappings(host.pid, SHARED_RINGS);
    for (uint64_t number = 0; number < 20; number++)
        pay_a_visit(number);
    MUST_EQUAL(count_descriptors(getpid()), own_descriptors);
    MUST_EQUAL(count_mappings(getpid(), SHARED_RINGS), 0);

    /* The runtime would free its spare and closed links by itself, but only after 10 s. */
    cr_assert_gt(count_mappings(host.pid, SHARED_RINGS), mappings);
    carry_out(host, STOP);
    WAIT_UNTIL(count_descriptors(host.pid) <= descriptors);
    WAIT_UNTIL((carry_out(host, QUIESCE), count_mappings(host.pid, SHARED_RINGS) == mappings));
    close_host(host);
}

Test(leaks, handles_that_outlast_their_runtime_leave_nothing)
{
    const struct host host = open_host();
    const int descriptors = count_descriptors(getpid());
    rk_sender *sender = attach_sender("spread", NULL);
    rk_receiver *receiver = attach_receiver("spread", NULL);
    cr_assert_gt(count_mappings(getpid(), SHARED_RINGS), 0);
    carry_out(host, CLOSE);
    MUST_EQUAL(count_mappings(host.pid, SHARED_RINGS), 0);
    MUST(rk_sender_close(sender));
    MUST(rk_receiver_close(receiver));
    MUST_EQUAL(count_descriptors(getpid()), descriptors);
    MUST_EQUAL(count_mappings(getpid(), SHARED_RINGS), 0);
    dismiss_host(host);
}
