#include "harness/pages.h"

#include "harness/cpus.h"
#include "harness/fail.h"

WIDE_VECTORS void write_page(page *room, uint64_t number)
{
    message next = make_message(number * PAGE_MESSAGES);
    for (int at = 0; at < PAGE_MESSAGES; at++)
        for (int word = 0; word < MESSAGE_WORDS; word++)
            room->messages[at].word[word] = next.word[word]++;
}

WIDE_VECTORS void check_page(const page *got, uint64_t number)
{
    if (!is_page(got, number))
        fail_reply(number);
}

double time_pages(step_fn *send, step_fn *receive, void *context)
{
    return time_flow(&(struct flow){ send, receive, context, 1, PAGE_WINDOW }) * sizeof(page) / 1e9;
}
