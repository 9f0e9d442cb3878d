/* Ctrl-C ends each example within 2 s, though its rings are full and nobody reads its output. */
#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <rk/rk.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "harness.h"

EXAMPLE_SUITE(interrupt);

enum { PIECE = 4096, STALL_MS = 100, FEEDING_NS = 500000000 };

static int output[2];

static child start_unread(const char *command)
{
    cr_assert(pipe2(output, O_CLOEXEC) == 0 && fcntl(output[1], F_SETPIPE_SZ, PIECE) > 0);
    return start_to(command, output[1]);
}

static void await_first_output(void)
{
    cr_assert(poll(&(struct pollfd){ output[0], POLLIN }, 1, 60000) == 1);
}

/* Repeats the piece until the program takes no more, or is plainly the slower of the two. */
static void feed_until_full(const child *running, const void *piece, size_t length)
{
    feed(running, piece, length);
    await_input_read(running);
    for (const int64_t end = rk_now_ns() + FEEDING_NS;
         rk_now_ns() < end && poll(&(struct pollfd){ running->input, POLLOUT }, 1, STALL_MS) > 0;)
        feed(running, piece, length);
}

static bool is_listed(const child *running, const char *program)
{
    rk_stats *stats = NULL;
    const int status = rk_stats_read(format("%s-%d", program, running->pid), &stats);
    rk_stats_free(stats);
    return status == 0;
}

static void expect_prompt_end(const child *running, const char *program)
{
    cr_assert(is_listed(running, program));
    const int64_t began = rk_now_ns();
    cr_assert(kill(running->pid, SIGINT) == 0);
    const outcome result = await_exit(running);
    const double seconds = (double)(rk_now_ns() - began) / 1e9;
    cr_expect(result.status == -SIGINT, "status %d: %s", result.status, result.err);
    cr_expect(seconds < 2, "it took %.1f s", seconds);
    cr_expect(!is_listed(running, program), "it left a dead runtime behind");
}

Test(interrupt, adsb)
{
    static const uint8_t frame[] = { 0x8D, 0x48, 0x40, 0xD6, 0x20, 0x2C, 0xC3,
                                     0x71, 0xC3, 0x2C, 0xE0, 0x57, 0x60, 0x98 };
    uint8_t air[8][240][2];
    memset(air, 127, sizeof air);
    for (int copy = 0; copy < 8; copy++) {
        air[copy][0][0] = air[copy][2][0] = air[copy][7][0] = air[copy][9][0] = 255;
        for (int bit = 0; bit < 112; bit++)
            air[copy][16 + 2 * bit + !(frame[bit / 8] >> (7 - bit % 8) & 1)][0] = 255;
    }
    const child running = start_unread("rk-adsb -");
    feed(&running, air, sizeof air);
    await_first_output();
    feed_until_full(&running, air, sizeof air);
    expect_prompt_end(&running, "rk-adsb");
}

Test(interrupt, outliers)
{
    const char *rows = "";
    while (strlen(rows) < PIECE - 16)
        rows = format("%sa,%f\n", rows, random_unit());
    const child running = start_unread("rk-outliers - --key k --value v --sigma 0");
    feed(&running, "k,v\n", 4);
    await_first_output();
    feed_until_full(&running, rows, strlen(rows));
    expect_prompt_end(&running, "rk-outliers");
}

Test(interrupt, bars)
{
    static const char first[] = "t,k\n1,a\n3,a\n";
    const char *rows = "";
    while (strlen(rows) < PIECE - 16)
        rows = format("%s3,%f\n", rows, random_unit());
    const child running =
        start_unread("rk-bars - - --time t --key k --price t --size t --window 1 --lateness 0");
    feed(&running, first, strlen(first));
    await_first_output();
    feed_until_full(&running, rows, strlen(rows));
    expect_prompt_end(&running, "rk-bars");
}

static bool has_written_samples(void)
{
    glob_t found;
    struct stat file;
    const bool written = glob(".rk-filter-*", 0, NULL, &found) == 0 &&
                         stat(found.gl_pathv[0], &file) == 0 && file.st_size > PIECE;
    globfree(&found);
    return written;
}

Test(interrupt, filter)
{
    /* Sun audio of no stated length: 16 bits, 8,000 Hz, one channel. */
    static const char header[] = ".snd\0\0\0\x18\xff\xff\xff\xff\0\0\0\3\0\0\x1f\x40\0\0\0\1";
    const char *taps = "";
    for (int tap = 0; tap < 1024; tap++)
        taps = format("%s0.5\n", taps);
    write_text("taps", taps);
    write_bytes("in.au", header, sizeof header - 1);
    cr_assert(truncate("in.au", INT64_C(1) << 32) == 0);
    const child running = start("rk-filter in.au out.wav --taps taps");
    for (int naps = 0; !has_written_samples(); naps++) {
        cr_assert(naps < 60000, "it wrote no samples");
        assert_running(&running);
        usleep(1000);
    }
    expect_prompt_end(&running, "rk-filter");
    cr_expect(count_files() == 2);
}

/* It has one step under way at most, so only its output can fill. */
Test(interrupt, infer)
{
    const child running = start_unread("rk-infer --steps 1000000000 --scores");
    await_first_output();
    usleep(STALL_MS * 1000);
    expect_prompt_end(&running, "rk-infer");
}
