#include <stdlib.h>

#include "cases/cases.h"
#include "harness/fail.h"
#include "harness/pages.h"
#include "harness/rig.h"
#include "peers/peers.h"

extern const rk_module page_actors;

enum { THREE_COPIES, TWO_COPIES = THREE_COPIES + 3 };

struct client {
    page sent, reply;
    struct ends ends;
};

static void copy_pages_in(void *context, uint64_t first, size_t count)
{
    struct client *client = context;
    for (uint64_t number = first; number < first + count; number++) {
        write_page(&client->sent, number);
        check_rk(rk_send(client->ends.sender, 0, &client->sent, sizeof(page), RK_FOREVER));
    }
}

static void write_pages_in_place(void *context, uint64_t first, size_t count)
{
    const struct client *client = context;
    for (uint64_t number = first; number < first + count; number++) {
        void *room;
        size_t lent;
        check_rk(rk_reserve(client->ends.sender, 1, &room, &lent, RK_FOREVER));
        write_page(room, number);
        check_rk(rk_commit(client->ends.sender, 1, NULL, NULL));
    }
}

static void receive_pages(void *context, uint64_t first, size_t count)
{
    struct client *client = context;
    for (uint64_t number = first; number < first + count; number++) {
        check_rk(rk_recv(client->ends.receiver, &client->reply, sizeof(page), NULL, RK_FOREVER));
        check_page(&client->reply, number);
    }
}

static void play(int copies, double *figures)
{
    struct client *client = allocate(sizeof *client);
    struct rig rig = open_spinning_rig(&page_actors);
    rig.capacity = PAGE_SLOTS - 1;
    client->ends = add_actor(&rig, "echo_pages", NULL);
    start_rig(&rig);
    figures[0] = time_pages(copies == COPIED_IN ? copy_pages_in : write_pages_in_place,
                            receive_pages, client);
    close_rig(&rig);
    free(client);
}

void pages_case(void)
{
    hold_contest(&(struct contest){
        .name = "pages",
        .title = "4 KiB messages to another core and back, every byte checked",
        .round_ms = SHORT_ROUND_MS,
        .rounds = MANY_ROUNDS,
        .measures = { { "bandwidth", "GB/s", .more_is_better = true } },
        .contenders = {
            [THREE_COPIES] = { "rk, 3 copies", play, COPIED_IN },
            POLLING_BOTH_WAYS("ck_ring, 3 copies", "ck_pages", COPIED_IN, CK_NEEDS),
            [TWO_COPIES] = { "rk, 2 copies", play, WRITTEN_IN_PLACE },
            POLLING_BOTH_WAYS("ck_ring, 2 copies", "ck_pages", WRITTEN_IN_PLACE, CK_NEEDS),
        },
        .targets = {
            { THREE_COPIES, 0, PEERS(THREE_COPIES + 1, 2), .least = 1 },
            { TWO_COPIES, 0, PEERS(TWO_COPIES + 1, 2), .least = 1 },
        },
    });
}
