#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fast_share.h"
#include "filter_reference.h"
#include "harness.h"

EXAMPLE_SUITE(filter);

enum { PCM_WAV = SF_FORMAT_WAV | SF_FORMAT_PCM_16 };

static double check_noise(int file_format, int channels, int frames, int tap_count)
{
    write_noise("in", file_format, channels, frames);
    const filter taps = random_filter("taps", tap_count);
    run_ok("rk-filter in out.wav --taps taps");
    return expect_filtered("in", "out.wav", &taps);
}

static void expect_old_output_kept(size_t files)
{
    cr_expect_str_eq(read_file("out.wav", NULL), "precious");
    cr_expect(count_files() == files, "a temporary file was left behind");
}

Test(filter, matches_the_reference_from_one_tap_to_the_most)
{
    double largest = check_noise(PCM_WAV, 1, 1500, 1);
    largest = fmax(largest, check_noise(PCM_WAV, 3, 2500, 65));
    largest = fmax(largest, check_noise(PCM_WAV, 1, 3100, 1024));
    cr_log_info("largest error %.2g", largest);
}

Test(filter, keeps_the_length_of_empty_short_and_whole_frame_files)
{
    const int lengths[] = { 0, 1, 1024, 1025 };
    for (int i = 0; i < 4; i++)
        check_noise(PCM_WAV, 2, lengths[i], 9);
}

Test(filter, keeps_apart_more_channels_than_the_rings_hold)
{
    check_noise(PCM_WAV, 100, 1030, 3);
}

Test(filter, takes_the_fast_path_with_more_channels_than_the_rings_hold)
{
    enum { CHANNELS = 100, FRAMES = 1030, MESSAGES = 2 * CHANNELS };
    write_noise("in", PCM_WAV, CHANNELS, FRAMES);
    const filter taps = random_filter("taps", 3);
    const child running = start_on_gpu("rk-filter in out.wav --taps taps --linger 3600");
    await_file(&running, "out.wav");
    expect_mostly_fast(&running, 1, MESSAGES);
    cr_assert(kill(running.pid, SIGTERM) == 0);
    cr_expect(await_exit(&running).status == 0);
    expect_filtered("in", "out.wav", &taps);
}

Test(filter, reads_other_formats)
{
    check_noise(SF_FORMAT_FLAC | SF_FORMAT_PCM_24, 2, 1100, 5);
    check_noise(SF_FORMAT_OGG | SF_FORMAT_VORBIS, 1, 1100, 5);
}

Test(filter, lowpass_is_a_windowed_sinc_of_unit_gain)
{
    write_noise("in", PCM_WAV, 2, 1500);
    run_ok("rk-filter in out.wav --lowpass 1234.5");
    const filter taps = lowpass_filter(1234.5, NOISE_RATE);
    expect_filtered("in", "out.wav", &taps);
}

Test(filter, reads_taps_as_windows_saves_them_and_does_not_clip)
{
    write_noise("in", PCM_WAV, 1, 200);
    write_text("taps", "\xEF\xBB\xBF"
                       "4\r\n\r\n  -2.5e-1 \r\n\t\r\n+.5");
    run_ok("rk-filter in out.wav --taps taps");
    expect_filtered("in", "out.wav", &(filter){ 3, { 4, -0.25, 0.5 } });
}

Test(filter, reads_taps_as_a_row_or_a_column_with_comments)
{
    const char *forms[] = { "# name: h\n# rows: 3\n 4\n -0.25\n 1\n\n\n",
                            "4, -0.25, 1\n",
                            "4,-0.25,1,,",
                            "4;-.25;1",
                            "\"4\",\"-0.25\",\"1\"",
                            "4\t-0.25  1 # a note",
                            "4,\r#\r-0.25,\r1\r" };
    write_noise("in", PCM_WAV, 1, 200);
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        write_text("taps", forms[i]);
        run_ok("rk-filter in out.wav --taps taps");
        expect_filtered("in", "out.wav", &(filter){ 3, { 4, -0.25, 1 } });
    }
}

Test(filter, taps_that_could_mean_two_things_are_refused)
{
    const char *bad[][2] = {
        { "0,5", "line 1: '0,5' may be one tap or two" },
        { "-2,5E-01;1", "line 1: '-2,5E-01' may be one tap or two" },
        { "0,25, 0,5", "line 1: '0,25,' may be one tap or two" },
        { " ;0.5", "has an empty field" },
        { "\"1,234.5\"", "is not a tap" },
        { "0.5,,0.5", "line 1: '0.5,,0.5' has an empty field" },
        { "0,0.5\r\n1,0.5\r\n", "line 2: this makes a table" },
        { "# name: b\n1\n# name: a\n1\n", "line 3: '# name: a' starts a second variable" },
        { "# base, limit, increment\n1 5 1\n", "a range" },
    };
    write_noise("in", PCM_WAV, 1, 10);
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        write_text("taps", bad[i][0]);
        expect_failure("rk-filter in out.wav --taps taps", 1, bad[i][1]);
    }
}

Test(filter, a_file_of_taps_is_text_of_a_mebibyte_at_most)
{
    write_noise("in", PCM_WAV, 1, 10);
    write_text("taps", format("%*d", 1 << 20, 1));
    run_ok("rk-filter in out.wav --taps taps");
    write_text("taps", format("%*d\n", 1 << 20, 1));
    expect_failure("rk-filter in out.wav --taps taps", 1, "longer than the 1048576 bytes");
    write_bytes("taps", "1\n2\0\n3\n", 7);
    expect_failure("rk-filter in out.wav --taps taps", 1, "a zero byte");
}

Test(filter, a_bad_tap_names_its_line)
{
    const char *bad[] = {
        "nan", "-inf", "1e39", "0,5", "0.5 0.5", "half", "0x10", "#DIV/0!", "#N/A"
    };
    write_noise("in", PCM_WAV, 1, 10);
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        write_text("taps", format("1\n\n%s\n2\n", bad[i]));
        expect_failure("rk-filter in out.wav --taps taps", 1, "taps: line 3:");
    }
    random_filter("taps", 1024);
    write_text("taps", format("%s1\n", read_file("taps", NULL)));
    expect_failure("rk-filter in out.wav --taps taps", 1, "line 1025: more than 1024 taps");
    write_text("taps", "\n\n");
    expect_failure("rk-filter in out.wav --taps taps", 1, "no taps");
    write_bytes("taps", "\xFF\xFE\x31\0\n\0", 6);
    expect_failure("rk-filter in out.wav --taps taps", 1, "UTF-8");
    expect_failure("rk-filter in out.wav --taps absent", 1, "absent: No such file");
    cr_expect(count_files() == 2);
}

Test(filter, usage_errors_exit_with_2)
{
    write_noise("in", PCM_WAV, 1, 10);
    expect_failure("rk-filter in --lowpass 100", 2, "one output file");
    expect_failure("rk-filter in out.wav", 2, "either --taps");
    expect_failure("rk-filter in out.wav --taps t --lowpass 100", 2, "either --taps");
    expect_failure("rk-filter in out.wav --lowpass 4000", 2, "Nyquist");
    expect_failure("rk-filter in out.wav --lowpass 0", 2, "above 0");
    expect_failure("rk-filter in out.wav --lowpass 1k", 2, "'1k'");
    expect_failure("rk-filter in out.wav --highpass 100", 2, "--highpass");
    expect_failure("rk-filter in - --lowpass 100", 2, "must be a file");
    cr_expect(count_files() == 1);
}

Test(filter, never_overwrites_an_input)
{
    write_noise("in", PCM_WAV, 1, 10);
    write_text("taps", "1\n");
    cr_assert(link("in", "hard") == 0 && symlink("in", "soft") == 0);
    const char *aliases[] = { "in", "../files/./in", "hard", "soft", "taps" };
    for (size_t i = 0; i < sizeof aliases / sizeof *aliases; i++)
        expect_failure(format("rk-filter in %s --taps taps", aliases[i]), 2, "same file");
    cr_expect(read_sound("in").info.format == PCM_WAV);
}

Test(filter, replaces_the_file_behind_a_link_and_keeps_its_mode)
{
    write_text("target", "old");
    cr_assert(chmod("target", 0640) == 0 && symlink("target", "out.wav") == 0);
    check_noise(PCM_WAV, 1, 10, 2);
    struct stat target;
    cr_assert(stat("target", &target) == 0);
    cr_expect((target.st_mode & 0777) == 0640);
    cr_expect(read_sound("target").info.frames == 10);
}

Test(filter, unreadable_input_leaves_the_old_output)
{
    write_text("out.wav", "precious");
    write_text("taps", "1\n");
    expect_failure("rk-filter in out.wav --taps taps", 1, "No such file");
    write_text("in", "This is not a recording of anything.");
    expect_failure("rk-filter in out.wav --taps taps", 1, "cannot read in");
    write_noise("in", SF_FORMAT_FLAC | SF_FORMAT_PCM_16, 1, 10000);
    cr_assert(truncate("in", 12000) == 0);
    expect_failure("rk-filter in out.wav --taps taps", 1, "cannot read in past frame");
    expect_old_output_kept(3);
}

Test(filter, a_write_that_fails_midway_leaves_the_old_output)
{
    write_text("out.wav", "precious");
    write_text("taps", "1\n");
    write_noise("in", PCM_WAV, 1, 4000);
    size_t length;
    const char *bytes = read_file("in", &length);

    /* The limit would also hit the runtime's shared memory, so it is set once samples are read. It
     * leaves room for the copy of the input, but not for the output, which is twice as long. */
    child running = start("rk-filter - out.wav --taps taps");
    feed(&running, bytes, length);
    await_input_read(&running);
    const struct rlimit limit = { 10000, 10000 };
    cr_assert(prlimit(running.pid, RLIMIT_FSIZE, &limit, NULL) == 0);
    const outcome result = finish(&running);
    expect_failed(&result, 1, "cannot write out.wav");
    expect_old_output_kept(3);
}

Test(filter, an_output_that_cannot_be_made_is_named)
{
    write_noise("in", PCM_WAV, 1, 10);
    cr_assert(mkfifo("pipe", 0600) == 0);
    expect_failure("rk-filter in absent/out.wav --lowpass 100", 1, "absent/out.wav: No such file");
    expect_failure("rk-filter in . --lowpass 100", 1, "Is a directory");
    expect_failure("rk-filter in pipe --lowpass 100", 1, "a pipe does not allow");
}

Test(filter, ctrl_c_on_a_silent_pipe_leaves_the_old_output)
{
    write_text("out.wav", "precious");
    write_noise("in", PCM_WAV, 1, 8000);
    const child running = start("rk-filter - out.wav --lowpass 100");
    feed(&running, read_file("in", NULL), 4000);
    await_input_read(&running);
    cr_assert(kill(running.pid, SIGINT) == 0);
    cr_expect(await_exit(&running).status == -SIGINT);
    expect_old_output_kept(2);
}

Test(filter, lingers_under_its_name_until_a_signal_ends_it_cleanly)
{
    write_noise("in", PCM_WAV, 1, 100);
    const char *command = format("rk-filter in --lowpass 100 --name linger-%d", (int)getpid());
    const int signals[] = { SIGINT, SIGTERM };
    for (int i = 0; i < 2; i++) {
        const child running = start(format("%s out.wav --linger 3600", command));
        await_file(&running, "out.wav");
        expect_failure(format("%s second.wav", command), 1, "linger-");
        run_ok("rk-filter in unnamed.wav --lowpass 100 --linger 0.01");
        cr_assert(kill(running.pid, signals[i]) == 0);
        cr_expect(await_exit(&running).status == 0);
        cr_assert(unlink("out.wav") == 0);
    }
    cr_expect(count_files() == 2);
}
