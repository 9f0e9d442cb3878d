#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cases/cases.h"
#include "harness/contest.h"
#include "harness/cpus.h"
#include "harness/fail.h"
#include "harness/intake.h"
#include "harness/usage.h"
#include "streams.h"

enum { PAGES = 64000, QUICK_PAGES = 640, BUFFER_PAGES = 32 };
enum { RK_PAGES, RK_PAGES_PLAINLY, RK_MESSAGES, READ, READ_AND_CHECK };
enum { WHOLE, TENTH };

static struct file {
    int fd;
    uint64_t pages;
} files[2];

static page *buffer;

/* Synced, so that no writeback runs during the rounds. It goes when the case's process ends. */
static struct file make_file(uint64_t pages)
{
    FILE *file = tmpfile();
    if (!file)
        fail_call("tmpfile", errno);
    for (uint64_t number = 0; number < pages * PAGE_MESSAGES;) {
        for (int at = 0; at < BUFFER_PAGES * PAGE_MESSAGES; at++)
            buffer[at / PAGE_MESSAGES].messages[at % PAGE_MESSAGES] = make_message(number++);
        if (fwrite(buffer, sizeof *buffer, BUFFER_PAGES, file) != BUFFER_PAGES)
            fail_call("fwrite", errno);
    }
    if (fflush(file) || fsync(fileno(file)))
        fail_call("fsync", errno);
    return (struct file){ fileno(file), pages };
}

static int rewound(struct file file)
{
    if (lseek(file.fd, 0, SEEK_SET))
        fail_call("lseek", errno);
    return file.fd;
}

static double gigabytes_a_second(int64_t took_ns)
{
    return (double)(files[WHOLE].pages * sizeof(page)) / (double)took_ns;
}

static void play_rk(int variant, double *figures)
{
    bool small = variant == RK_MESSAGES;
    struct intake intake = open_intake(small ? "take_messages" : "take_pages", rewound(files[WHOLE]),
                                       variant == RK_PAGES_PLAINLY ? RK_STREAM_NO_URING : 0,
                                       files[WHOLE].pages * (small ? PAGE_MESSAGES : 1));
    figures[0] = gigabytes_a_second(time_intake(&intake));
    close_rig(&intake.rig);
}

static void play_read(int variant, double *figures)
{
    int fd = rewound(files[WHOLE]);
    pin_to_seat(CLIENT_SEAT);
    int64_t began = rk_now_ns();
    for (uint64_t number = 0; number < files[WHOLE].pages; number += BUFFER_PAGES) {
        if (read(fd, buffer, BUFFER_PAGES * sizeof *buffer) != BUFFER_PAGES * sizeof *buffer)
            fail_call("read", errno);
        for (int at = 0; variant == READ_AND_CHECK && at < BUFFER_PAGES; at++)
            if (!is_page(&buffer[at], number + (uint64_t)at))
                fail_reply(number + (uint64_t)at);
    }
    figures[0] = gigabytes_a_second(rk_now_ns() - began);
}

static void play_memory(int length, double *figures)
{
    struct intake intake = open_intake("take_pages", rewound(files[length]), 0, files[length].pages);
    (void)time_intake(&intake);
    figures[0] = resident_mib();
    close_rig(&intake.rig);
}

void stream_file_case(void)
{
    uint64_t pages = settings.quick ? QUICK_PAGES : PAGES;
    buffer = allocate(BUFFER_PAGES * sizeof *buffer);
    files[WHOLE] = make_file(pages);
    files[TENTH] = make_file(pages / 10);
    hold_contest(&(struct contest){
        .name = "stream-file",
        .title = "a cached file of 250 MiB, into an actor that checks every byte",
        .measures = { { "rate", "GB/s", .more_is_better = true } },
        .contenders = {
            [RK_PAGES] = { "rk, 4 KiB records", play_rk, RK_PAGES },
            [RK_PAGES_PLAINLY] = { "rk, without io_uring", play_rk, RK_PAGES_PLAINLY },
            [RK_MESSAGES] = { "rk, 32-byte records", play_rk, RK_MESSAGES },
            [READ] = { "read", play_read, READ },
            [READ_AND_CHECK] = { "read and check", play_read, READ_AND_CHECK },
        },
        .targets = { { RK_PAGES, 0, PEER(READ), .least = 0.7 },
                     { RK_PAGES, 0, PEER(READ_AND_CHECK) },
                     { RK_PAGES_PLAINLY, 0, PEER(READ) },
                     { RK_MESSAGES, 0, PEER(READ) } },
    });
    hold_contest(&(struct contest){
        .name = "stream-memory",
        .title = "the whole process's resident memory at the end of a file",
        .measures = { { "memory", "MiB" } },
        .contenders = { [WHOLE] = { "250 MiB", play_memory, WHOLE },
                        [TENTH] = { "25 MiB", play_memory, TENTH } },
        .targets = { { WHOLE, 0, PEER(TENTH), .most = 1.05 } },
    });
    free(buffer);
}
