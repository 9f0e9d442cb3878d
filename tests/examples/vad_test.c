/* rk-vad's files and arguments. test_vad.py compares its results with those of ONNX Runtime. */
#include <math.h>
#include <sndfile.h>
#include <string.h>
#include <unistd.h>

#include "filter_reference.h"
#include "harness.h"
#include "vad_weights.h"

enum { WAV = SF_FORMAT_WAV | SF_FORMAT_PCM_16, RATE = 16000, CHUNK = 512 };

static void enter_with_weights(void)
{
    enter_scratch_folder();
    write_vad_weights("weights");
}

TestSuite(vad, .init = enter_with_weights, .fini = leave_scratch_folder);

static const char header[] = "file,chunk,probability\n";

static const char *rows_of(const char *files)
{
    const char *out = run_ok(format("rk-vad weights %s", files)).out;
    cr_assert(strncmp(out, header, strlen(header)) == 0, "%s", out);
    return out + strlen(header);
}

Test(vad, keeps_streams_apart_and_prints_them_in_the_order_given)
{
    write_noise_at("long.wav", WAV, RATE, 1, 4 * CHUNK - 1);
    write_noise_at("short.wav", WAV, RATE, 1, CHUNK - 1);
    write_noise_at("a,b.flac", SF_FORMAT_FLAC | SF_FORMAT_PCM_16, RATE, 1, 2 * CHUNK);
    const char *first = rows_of("long.wav"), *second = rows_of("a,b.flac");
    cr_assert(count_lines(first) == 3 && strstr(first, "\nlong.wav,2,0."), "%s", first);
    cr_assert(count_lines(second) == 2 && strstr(second, "\"a,b.flac\",0,0.") == second);
    cr_assert_str_eq(rows_of("long.wav short.wav a,b.flac long.wav"),
                     format("%s%s%s", first, second, first));
}

Test(vad, refuses_other_sound_with_the_remedy_before_it_prints)
{
    write_noise_at("good.wav", WAV, RATE, 1, CHUNK);
    write_noise_at("fast.wav", WAV, 44100, 1, CHUNK);
    write_noise_at("stereo.wav", WAV, RATE, 2, CHUNK);
    outcome refused =
        expect_failure("rk-vad weights good.wav fast.wav", 1, "fast.wav has 1 channel at 44100 Hz");
    cr_expect(strstr(refused.err, "sox IN -r 16000 -c 1") && !*refused.out);
    expect_failure("rk-vad weights stereo.wav", 1, "has 2 channels");
    cr_assert(truncate("good.wav", 600) == 0);
    expect_failure("rk-vad weights good.wav", 1, "good.wav is cut");
}

Test(vad, refuses_samples_that_are_no_numbers)
{
    float samples[CHUNK] = { [100] = NAN };
    SF_INFO info = { .samplerate = RATE, .channels = 1, .format = SF_FORMAT_WAV | SF_FORMAT_FLOAT };
    SNDFILE *file = sf_open("nan.wav", SFM_WRITE, &info);
    cr_assert(file && sf_writef_float(file, samples, CHUNK) == CHUNK && !sf_close(file));
    expect_failure("rk-vad weights nan.wav", 1, "chunk 0 gives no probability");
}

Test(vad, reports_what_goes_wrong)
{
    write_noise_at("in.wav", WAV, RATE, 1, CHUNK);
    expect_failure("rk-vad weights", 2, "at least one sound file");
    expect_failure("rk-vad in.wav weights", 1, "in.wav: this is not a safetensors file");
    expect_failure("rk-vad weights absent.wav", 1, "absent.wav");
    expect_write_errors_noticed("rk-vad weights in.wav");
}
