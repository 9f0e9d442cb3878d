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
enum { RK, RK_PLAINLY, RK_EVERY_BYTE, RK_SMALL, READ, READ_EVERY_BYTE };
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
    const char *type = variant == RK_SMALL        ? "take_messages"
                       : variant == RK_EVERY_BYTE ? "take_pages"
                                                  : "glance_at_pages";
    struct intake intake =
        open_intake(type, rewound(files[WHOLE]), variant == RK_PLAINLY ? RK_STREAM_NO_URING : 0,
                    files[WHOLE].pages * (variant == RK_SMALL ? PAGE_MESSAGES : 1));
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
        for (int at = 0; at < BUFFER_PAGES; at++)
            if (variant == READ ? !starts_page(&buffer[at], number + (uint64_t)at)
                                : !is_page(&buffer[at], number + (uint64_t)at))
                fail_reply(number + (uint64_t)at);
    }
    figures[0] = gigabytes_a_second(rk_now_ns() - began);
}

static void play_memory(int length, double *figures)
{
    struct intake intake =
        open_intake("take_pages", rewound(files[length]), 0, files[length].pages);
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
        .title = "a cached file of 250 MiB in 4 KiB records, each checked by its first 32 bytes",
        .measures = { { "rate", "GB/s", .more_is_better = true } },
        .contenders = {
            [RK] = { "rk", play_rk, RK },
            [RK_PLAINLY] = { "rk, without io_uring", play_rk, RK_PLAINLY },
            [RK_EVERY_BYTE] = { "rk, every byte", play_rk, RK_EVERY_BYTE },
            [RK_SMALL] = { "rk, 32-byte records", play_rk, RK_SMALL },
            [READ] = { "read", play_read, READ },
            [READ_EVERY_BYTE] = { "read, every byte", play_read, READ_EVERY_BYTE },
        },
        .targets = { { RK, 0, PEER(READ), .least = 0.7 },
                     { RK_PLAINLY, 0, PEER(READ) },
                     { RK_EVERY_BYTE, 0, PEER(READ_EVERY_BYTE), .least = 0.7 },
                     { RK_SMALL, 0, PEER(READ_EVERY_BYTE) } },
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
