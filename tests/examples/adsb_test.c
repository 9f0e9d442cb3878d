#include <netinet/in.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "fast_share.h"
#include "harness.h"

EXAMPLE_SUITE(adsb);

enum { FRAME_BITS = 112, FRAME_SAMPLES = 240, MOST_SAMPLES = 40000, DF17 = 0x8D };

typedef struct frame {
    char bits[FRAME_BITS];
    int used;
} frame;

/* The radio's samples, and the lines that they should lead to. */
static uint8_t air[MOST_SAMPLES][2];
static size_t samples;
static const char *transmitted = "";

static void put_bits(frame *message, uint64_t value, int count)
{
    while (count-- > 0)
        message->bits[message->used++] = (char)(value >> count & 1);
}

/* The parity is the remainder of a long division, one bit at a time. */
static frame make_frame(int first_byte, uint32_t address, uint64_t payload)
{
    static const char generator[] = "1111111111111010000001001";
    frame message = { 0 };
    put_bits(&message, first_byte, 8);
    put_bits(&message, address, 24);
    put_bits(&message, payload, 56);
    frame rest = message;
    for (int i = 0; i < 88; i++)
        for (int j = 24; j >= 0; j--)
            rest.bits[i + j] ^= rest.bits[i] && generator[j] == '1';
    memcpy(message.bits + 88, rest.bits + 88, 24);
    return message;
}

static frame random_frame(void)
{
    return make_frame(DF17, (uint32_t)(random_unit() * 0x1p24), (uint64_t)(random_unit() * 0x1p56));
}

/* Pulses reach the converter's limits, where the power no longer fits 15 bits. */
static void add_sample(bool pulse)
{
    if (samples == MOST_SAMPLES)
        abort();
    for (int part = 0; part < 2; part++)
        air[samples][part] = pulse ? (random_unit() < 0.5 ? 0 : 255) : 120 + random_unit() * 15;
    samples++;
}

static void add_noise_until(size_t end)
{
    while (samples < end)
        add_sample(false);
}

static void modulate(const frame *message)
{
    for (int i = 0; i < 16; i++)
        add_sample(i == 0 || i == 2 || i == 7 || i == 9);
    for (int i = 0; i < FRAME_BITS; i++) {
        add_sample(message->bits[i]);
        add_sample(!message->bits[i]);
    }
}

static void transmit(frame message)
{
    modulate(&message);
    char hex[FRAME_BITS / 4 + 1] = "";
    for (int digit = 0; digit < FRAME_BITS / 4; digit++) {
        const char *bit = message.bits + 4 * digit;
        hex[digit] = "0123456789abcdef"[8 * bit[0] + 4 * bit[1] + 2 * bit[2] + bit[3]];
    }
    transmitted = format("%s*%s;\n", transmitted, hex);
}

static const char *receive(const char *options)
{
    write_bytes("in.bin", air, 2 * samples);
    return run_ok(format("rk-adsb in.bin%s", options)).out;
}

static frame identification(uint32_t address, const char callsign[8])
{
    uint64_t payload = 4 << 3;
    for (int i = 0; i < 8; i++)
        payload = payload << 6 | (callsign[i] & 63);
    return make_frame(DF17, address, payload);
}

static frame position(uint32_t address, uint64_t altitude_code)
{
    return make_frame(DF17, address, UINT64_C(11) << 51 | altitude_code << 36 | 0x123456789);
}

Test(adsb, finds_frames_back_to_back_from_the_first_sample_to_the_last)
{
    for (int i = 0; i < 60; i++)
        transmit(random_frame());
    cr_expect_str_eq(receive(""), transmitted);
}

/* Played once, the samples would be so few messages that a single one is over 5% of them. */
Test(adsb, takes_the_fast_path_in_all_four_actors)
{
    enum { FRAMES = 60, PLAYS = 8, ALL_FRAMES = FRAMES * PLAYS };
    for (int i = 0; i < FRAMES; i++)
        transmit(random_frame());
    child running = start_on_gpu("rk-adsb -");
    const char *wanted = "";
    for (int play = 0; play < PLAYS; play++) {
        feed(&running, air, 2 * samples);
        wanted = format("%s%s", wanted, transmitted);
    }
    expect_mostly_fast(&running, 4, ALL_FRAMES);
    const outcome result = finish(&running);
    cr_expect(result.status == 0, "%s", result.err);
    cr_expect_str_eq(result.out, wanted);
}

Test(adsb, finds_frames_at_each_edge_of_a_message)
{
    const size_t before_edge[] = { 241, 240, 239, 238, 120, 16, 2, 1, 0 };
    for (size_t i = 0; i < sizeof before_edge / sizeof *before_edge; i++) {
        add_noise_until((i + 1) * 2048 - before_edge[i]);
        transmit(random_frame());
    }
    cr_expect_str_eq(receive(""), transmitted);
}

Test(adsb, leaves_out_damaged_foreign_and_cut_frames)
{
    for (int bit = 5; bit < FRAME_BITS; bit += 53) {
        frame damaged = random_frame();
        damaged.bits[bit] ^= 1;
        modulate(&damaged);
        transmit(random_frame());
    }
    const frame other_format = make_frame(20 << 3, 1, 2), cut = random_frame();
    modulate(&other_format);
    modulate(&cut);
    samples--;
    cr_expect_str_eq(receive(""), transmitted);
}

/* The 16-bit signal is so weak that its upper bytes alone would not show it. */
static void write_samples_as(const char *name)
{
    FILE *file = fopen("in.bin", "w");
    cr_assert(file);
    for (size_t n = 0; n < 2 * samples; n++) {
        const int level = air[n / 2][n % 2] - 128;
        if (strcmp(name, "s8") == 0)
            fputc(level, file);
        else if (strcmp(name, "s16") == 0)
            fwrite(&(int16_t){ (int16_t)level }, 2, 1, file);
        else
            fwrite(&(float){ (float)level / 128 }, 4, 1, file);
    }
    cr_assert(!ferror(file) && fclose(file) == 0);
}

Test(adsb, finds_frames_in_the_format_that_is_named_and_fails_in_another)
{
    const char *names[] = { "s8", "s16", "f32" };
    for (int i = 0; i < 12; i++)
        transmit(random_frame());
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        write_samples_as(names[i]);
        cr_expect_str_eq(run_ok(format("rk-adsb in.bin --format %s", names[i])).out, transmitted);
        expect_failure("rk-adsb in.bin", 1, "must be raw u8");
    }
    expect_failure("rk-adsb in.bin --format s24", 2, "'s24'");
}

/* Signed samples of -1 and 0, read as unsigned, are both loud and still make a valid frame. */
Test(adsb, frames_that_survive_the_wrong_format_are_no_success)
{
    transmit(random_frame());
    for (size_t n = 0; n < samples; n++)
        air[n][0] = air[n][1] = air[n][0] == 0 || air[n][0] == 255 ? 255 : 0;
    write_bytes("in.bin", air, 2 * samples);
    expect_failure("rk-adsb in.bin", 1, "the format is wrong");
}

Test(adsb, samples_at_another_rate_are_a_failure)
{
    transmit(random_frame());
    uint8_t faster[FRAME_SAMPLES * 6 / 5][2];
    for (size_t n = 0; n < sizeof faster / sizeof *faster; n++)
        memcpy(faster[n], air[n * 5 / 6], 2);
    write_bytes("in.bin", faster, sizeof faster);
    expect_failure("rk-adsb in.bin", 1, "found no frame in 576 bytes");
}

Test(adsb, a_wav_file_is_refused_though_it_holds_frames)
{
    add_noise_until(22);
    memcpy(air, "RIFF\0\0\0\0WAVE", 12);
    transmit(random_frame());
    write_bytes("in.bin", air, 2 * samples);
    expect_failure("rk-adsb in.bin", 1, "is a WAV file");
}

Test(adsb, a_live_feed_says_that_it_has_found_nothing_and_goes_on)
{
    child running = start("rk-adsb -");
    await_note(&running, "no frame yet: the input must be raw u8");
    transmit(random_frame());
    feed(&running, air, 2 * samples);
    const outcome result = finish(&running);
    cr_expect(result.status == 0, "%s", result.err);
    cr_expect_str_eq(result.out, transmitted);
}

enum { OPENING_BYTES = 1 << 19 };

Test(adsb, a_live_feed_of_signed_samples_is_refused_while_it_is_open)
{
    const child running = start("rk-adsb -");
    feed(&running, keep(calloc(OPENING_BYTES, 1)), OPENING_BYTES);
    const outcome result = await_exit(&running);
    expect_failed(&result, 1, "the format is wrong");
}

Test(adsb, loud_interference_after_the_start_is_no_failure)
{
    char *bytes = keep(calloc(5, OPENING_BYTES));
    memset(bytes, 127, OPENING_BYTES);
    transmit(random_frame());
    child running = start("rk-adsb -");
    feed(&running, bytes, 5 * OPENING_BYTES);
    feed(&running, air, 2 * samples);
    const outcome result = finish(&running);
    cr_expect(result.status == 0, "%s", result.err);
    cr_expect_str_eq(result.out, transmitted);
}

Test(adsb, an_empty_file_holds_no_frames)
{
    cr_expect_str_empty(receive(""));
}

Test(adsb, prints_each_frame_once_its_last_byte_is_in_however_the_pipe_cuts_it)
{
    const size_t pieces[] = { 1, 1, 3, 77, 2, 151, 1, 200 };
    child running = start("rk-adsb -");
    size_t sent = 0, turn = 0;
    for (int i = 0; i < 4; i++) {
        add_noise_until(samples + 7);
        transmit(random_frame());
        while (sent < 2 * samples) {
            const size_t piece = pieces[turn++ % 8], left = 2 * samples - sent;
            feed(&running, (const uint8_t *)air + sent, piece < left ? piece : left);
            sent += piece < left ? piece : left;
            await_input_read(&running);
        }
        await_output(&running, transmitted);
    }
    feed(&running, air, 1); /* half a sample at the end */
    const outcome result = finish(&running);
    expect_failed(&result, 1, "ends inside a sample");
    cr_expect_str_eq(result.out, transmitted);
}

static int connect_to(const child *running)
{
    await_note(running, "\n");
    const char *said = strstr(read_file(running->err_path, NULL), "listening on port ");
    cr_assert(said);
    const uint16_t port = (uint16_t)atoi(said + strlen("listening on port "));
    const struct sockaddr_in place = { AF_INET, htons(port), { htonl(INADDR_LOOPBACK) } };
    const int peer = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    cr_assert(connect(peer, (const struct sockaddr *)&place, sizeof place) == 0);
    return peer;
}

/* Sends the samples from `first` on, cut at random, and waits for their frames. */
static int send_by_tcp(const child *running, size_t first)
{
    const int peer = connect_to(running);
    for (size_t sent = 2 * first, piece; sent < 2 * samples; sent += piece) {
        piece = 1 + (size_t)(random_unit() * 300);
        piece = piece < 2 * samples - sent ? piece : 2 * samples - sent;
        cr_assert(write(peer, (const uint8_t *)air + sent, piece) == (ssize_t)piece);
        usleep(300);
    }
    await_output(running, transmitted);
    return peer;
}

static void reset_connection(int peer)
{
    const struct linger at_once = { .l_onoff = 1 };
    cr_assert(setsockopt(peer, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once) == 0);
    cr_assert(close(peer) == 0);
}

Test(adsb, listens_for_one_peer_and_fails_if_that_resets)
{
    for (int i = 0; i < 3; i++)
        transmit(random_frame());
    child running = start("rk-adsb --listen 0");
    cr_assert(close(send_by_tcp(&running, 0)) == 0);
    outcome result = await_exit(&running);
    cr_expect(result.status == 0, "%s", result.err);
    cr_expect_str_eq(result.out, transmitted);

    running = start("rk-adsb --listen 127.0.0.1:0");
    reset_connection(send_by_tcp(&running, 0));
    result = await_exit(&running);
    expect_failed(&result, 1, "reset by peer");
    cr_expect_str_eq(result.out, transmitted);
}

Test(adsb, keeps_listening_until_ctrl_c)
{
    const child running = start("rk-adsb --listen 0 --keep-listening");
    for (size_t peer = 0; peer < 2; peer++) {
        transmit(random_frame());
        reset_connection(send_by_tcp(&running, peer * FRAME_SAMPLES));
    }
    cr_assert(kill(running.pid, SIGINT) == 0);
    cr_expect(await_exit(&running).status == -SIGINT);
}

Test(adsb, two_peers_that_send_at_once_both_get_all_their_frames)
{
    enum { FRAMES_EACH = 4, PIECE = FRAME_SAMPLES / 3 };
    const child running = start("rk-adsb --listen 0 --keep-listening");
    transmit(random_frame());
    const int peers[] = { send_by_tcp(&running, 0), connect_to(&running) };
    const size_t first = samples, each = FRAMES_EACH * FRAME_SAMPLES;
    for (int i = 0; i < 2 * FRAMES_EACH; i++)
        transmit(random_frame());
    /* The pauses would let a source that reads its peers in turns mix the pieces of a frame. */
    for (size_t sent = 0; sent < each; sent += PIECE) {
        for (size_t i = 0; i < 2; i++)
            cr_assert(write(peers[i], air + first + i * each + sent, 2 * PIECE) == 2 * PIECE);
        usleep(5000);
    }
    /* One more frame marks the end, so that lost frames are a failure and not a long wait. */
    const char *wanted = transmitted;
    transmitted = "";
    transmit(random_frame());
    cr_assert(write(peers[1], air + first + 2 * each, 2 * FRAME_SAMPLES) == 2 * FRAME_SAMPLES);
    cr_assert(close(peers[0]) == 0 && close(peers[1]) == 0);
    await_output(&running, transmitted);
    cr_assert(kill(running.pid, SIGINT) == 0);
    cr_expect_str_eq(await_exit(&running).out, format("%s%s", wanted, transmitted));
}

Test(adsb, tracks_each_aircraft_apart)
{
    transmit(position(0x4840D6, 0xC38)); /* 1560 steps of 25 ft above -1000 ft */
    transmit(identification(0x00A1B2, "RK42    "));
    transmit(identification(0x4840D6, "ABCXYZ09"));
    transmit(position(0x4840D6, 0xC38)); /* no news */
    transmit(position(0x00A1B2, 0x010));
    transmit(position(0x4840D6, 0x000)); /* no altitude */
    transmit(position(0x4840D6, 0xC39));
    transmit(make_frame(DF17, 0xFFFFFF, UINT64_C(19) << 51)); /* a velocity */
    cr_expect_str_eq(receive(" --aircraft"), "4840D6 -        38000\n"
                                             "00A1B2 RK42     -\n"
                                             "4840D6 ABCXYZ09 38000\n"
                                             "00A1B2 RK42     -1000\n"
                                             "4840D6 ABCXYZ09 38025\n"
                                             "FFFFFF -        -\n");
}

static uint64_t gillham_code(int feet)
{
    /* Where each bit of the two Gray codes lies in the field, from the lowest. */
    static const int coarse_bits[] = { 1, 3, 5, 6, 8, 10, 0, 2 }, fine_bits[] = { 7, 9, 11 };
    static const int fine_codes[] = { 1, 3, 2, 6, 4 };
    const int coarse = (feet + 1200) / 500, fine = (feet + 1200) % 500 / 100;
    uint64_t code = 0;
    for (int i = 0; i < 8; i++)
        code |= (uint64_t)((coarse ^ coarse >> 1) >> i & 1) << coarse_bits[i];
    for (int i = 0; i < 3; i++)
        code |= (uint64_t)(fine_codes[coarse % 2 ? 4 - fine : fine] >> i & 1) << fine_bits[i];
    return code;
}

Test(adsb, decodes_altitudes_in_steps_of_100_ft)
{
    const char *wanted = "";
    for (int feet = -1000; feet < 126000; feet += 3700) {
        transmit(position(1, gillham_code(feet)));
        wanted = format("%s000001 -        %d\n", wanted, feet);
    }
    cr_expect_str_eq(receive(" --aircraft"), wanted);
}

Test(adsb, ctrl_c_ends_it_while_it_waits_for_input)
{
    transmit(random_frame());
    const child running = start("rk-adsb -");
    feed(&running, air, 2 * samples);
    await_output(&running, transmitted);
    cr_assert(kill(running.pid, SIGINT) == 0);
    cr_expect(await_exit(&running).status == -SIGINT);
}

Test(adsb, reports_what_goes_wrong)
{
    expect_failure("rk-adsb", 2, "one file");
    expect_failure("rk-adsb - --listen 0", 2, "one file");
    expect_failure("rk-adsb --listen 65536", 2, "0 to 65535");
    expect_failure("rk-adsb - --ships", 2, "--ships");
    expect_failure("rk-adsb absent.bin", 1, "absent.bin: No such file");
    transmit(random_frame());
    write_bytes("in.bin", air, 2 * samples);
    expect_write_errors_noticed("rk-adsb in.bin");
}
