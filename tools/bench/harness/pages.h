/* Writing and checking 4 KiB messages, by the same code for every contender. */
#ifndef BENCH_PAGES_H
#define BENCH_PAGES_H

#include "harness/flow.h"
#include "streams.h"

/* The variant of a contender is `enum copies`, for a peer plus an `enum polling`. The echo always
 * copies from one ring to the other, and the client always copies the reply out. */
enum copies { WRITTEN_IN_PLACE = 0, COPIED_IN = 4 };

enum { PAGE_WINDOW = 16, PAGE_SLOTS = 2 * PAGE_WINDOW };

void write_page(page *room, uint64_t number);
void check_page(const page *got, uint64_t number);

/* Returns GB/s, with each message counted once. */
double time_pages(step_fn *send, step_fn *receive, void *context);

#endif
