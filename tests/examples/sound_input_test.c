/* rk-filter filters all of a sound, or says why it cannot. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "filter_reference.h"
#include "harness.h"

static void enter_with_one_tap(void)
{
    enter_scratch_folder();
    write_text("taps", "1\n");
}

TestSuite(sound_input, .init = enter_with_one_tap, .fini = leave_scratch_folder);

#define BY_PATH "rk-filter in out.wav --taps taps"
#define BY_PIPE "rk-filter - out.wav --taps taps"

enum {
    FRAMES = 6000,
    PCM = SF_FORMAT_PCM_16,
    VORBIS = SF_FORMAT_OGG | SF_FORMAT_VORBIS,
    OPUS = SF_FORMAT_OGG | SF_FORMAT_OPUS,
    MP3 = SF_FORMAT_MPEG | SF_FORMAT_MPEG_LAYER_III,
};

static const int formats[] = { SF_FORMAT_WAV | PCM,
                               SF_FORMAT_WAVEX | PCM,
                               SF_FORMAT_RF64 | PCM,
                               SF_FORMAT_W64 | PCM,
                               SF_FORMAT_AIFF | PCM,
                               SF_FORMAT_AU | PCM,
                               SF_FORMAT_CAF | PCM,
                               SF_FORMAT_NIST | PCM,
                               SF_FORMAT_VOC | PCM,
                               SF_FORMAT_FLAC | PCM,
                               VORBIS,
                               OPUS,
                               MP3 };

static void append(const void *bytes, size_t length)
{
    FILE *file = fopen("in", "a");
    cr_assert(file && fwrite(bytes, 1, length, file) == length && fclose(file) == 0);
}

typedef struct tag {
    size_t size;
    char bytes[300];
} tag;

static const tag id3v1 = { 128, "TAGA title" };
static const tag id3v2 = { 10 + 130, "ID3\3\0\0\0\0\1\2TIT2\0\0\0\6\0\0\0title" };
static const tag id3v2_with_footer = { 10 + 12 + 10, "ID3\4\0\x10\0\0\0\14"
                                                     "TIT2\0\0\0\2\0\0\0t"
                                                     "3DI\4\0\x10\0\0\0\14" };
static const tag ape = { 32 + 15 + 32,
                         "APETAGEX\xD0\7\0\0\57\0\0\0\1\0\0\0\0\0\0\xA0\0\0\0\0\0\0\0\0"
                         "\1\0\0\0\0\0\0\0Title\0t"
                         "APETAGEX\xD0\7\0\0\57\0\0\0\1\0\0\0\0\0\0\x80" };
static const tag lyrics3 = { 22, "LYRICSBEGINlaLYRICSEND" };
static const tag lyrics3v2 = { 36, "LYRICSBEGINLYR00002la000021LYRICS200" };
static const tag *const tags[] = { &id3v1, &id3v2, &id3v2_with_footer, &ape, &lyrics3, &lyrics3v2 };

static void append_tag(const tag *one)
{
    append(one->bytes, one->size);
}

static void append_zeros(size_t count)
{
    append(keep(calloc(count, 1)), count);
}

static void cut_off(size_t bytes)
{
    size_t length;
    read_file("in", &length);
    cr_assert(truncate("in", (off_t)(length - bytes)) == 0);
}

static void set_wav_data_size(uint32_t size)
{
    size_t length;
    char *bytes = read_file("in", &length);
    const uint32_t riff_size = size > UINT32_MAX - 36 ? size : size + 36;
    memcpy(bytes + 4, &riff_size, 4);
    memcpy(bytes + 40, &size, 4);
    write_bytes("in", bytes, length);
}

static outcome run_piped(void)
{
    size_t length;
    const char *bytes = read_file("in", &length);
    child running = start(BY_PIPE);
    feed(&running, bytes, length);
    return finish(&running);
}

static void expect_refused(const char *cause)
{
    expect_failure(BY_PATH, 1, cause);
    const outcome piped = run_piped();
    expect_failed(&piped, 1, cause);
    cr_expect(count_files() == 2, "it left an output behind");
}

static void expect_frames(long frames)
{
    run_ok(BY_PATH);
    cr_expect_eq(read_sound("out.wav").info.frames, frames);
}

Test(sound_input, a_pipe_gives_what_the_file_gives)
{
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++) {
        write_noise("in", formats[i], 1, 1500);
        const outcome result = run_piped();
        cr_assert(result.status == 0, "%#x: %s", formats[i], result.err);
        expect_filtered("in", "out.wav", &(filter){ 1, { 1 } });
    }
}

Test(sound_input, a_cut_file_is_refused)
{
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++) {
        write_noise("in", formats[i], 1, 3 * FRAMES);
        cut_off(100);
        expect_refused("is cut");
    }
}

Test(sound_input, a_cut_in_the_last_compressed_block_is_refused)
{
    enum { BLOCK_FRAMES = 505 };
    write_noise("in", SF_FORMAT_WAV | SF_FORMAT_IMA_ADPCM, 1, 4 * BLOCK_FRAMES);
    const long frames = read_sound("in").info.frames;
    append_tag(&id3v1);
    expect_frames(frames);
    cr_assert(unlink("out.wav") == 0);
    cut_off(id3v1.size + 100);
    expect_refused("bytes that it states");
}

Test(sound_input, a_cut_in_compressed_au_or_caf_is_refused)
{
    const int compressed[] = { SF_FORMAT_AU | SF_FORMAT_G721_32,
                               SF_FORMAT_AU | SF_FORMAT_G723_24 | SF_ENDIAN_LITTLE,
                               SF_FORMAT_CAF | SF_FORMAT_ALAC_16 };
    for (size_t i = 0; i < sizeof compressed / sizeof *compressed; i++) {
        write_noise("in", compressed[i], 1, 3 * FRAMES);
        expect_frames(read_sound("in").info.frames);
        cr_assert(unlink("out.wav") == 0);
        cut_off(100);
        expect_refused("is cut");
    }
}

Test(sound_input, more_than_compressed_au_states_is_refused)
{
    write_noise("in", SF_FORMAT_AU | SF_FORMAT_G721_32, 1, FRAMES);
    append(".snd and the rest of a second file", 34);
    expect_refused("were files joined");
}

Test(sound_input, a_format_that_would_hide_a_cut_is_refused)
{
    const int unchecked[] = { SF_FORMAT_SVX, SF_FORMAT_MAT5, SF_FORMAT_AVR, SF_FORMAT_IRCAM };
    for (size_t i = 0; i < sizeof unchecked / sizeof *unchecked; i++) {
        write_noise("in", unchecked[i] | PCM, 1, FRAMES);
        expect_refused("convert it first");
    }
}

Test(sound_input, a_header_that_states_too_little_is_refused)
{
    const uint32_t sizes[] = { 0, 4096, 2 * FRAMES - 100 };
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        write_noise("in", SF_FORMAT_WAV | PCM, 1, FRAMES);
        set_wav_data_size(sizes[i]);
        expect_refused("left unread");
    }
    /* Quiet 8-bit samples are letters, and so look like the start of another chunk. */
    write_noise("in", SF_FORMAT_WAV | SF_FORMAT_PCM_U8, 1, 0);
    append("wxyzyxwxyzyxwxyzyxwxyzyx", 24);
    expect_refused("left unread");
}

Test(sound_input, joined_files_are_refused)
{
    const int joinable[] = { SF_FORMAT_NIST | PCM, VORBIS, OPUS, MP3 };
    for (size_t i = 0; i < sizeof joinable / sizeof *joinable; i++) {
        size_t length;
        write_noise("in", joinable[i], 1, 200);
        const char *second = read_file("in", &length);
        write_noise("in", joinable[i], 1, FRAMES);
        append(second, length);
        expect_refused("left unread");
    }
    size_t length;
    write_noise("in", SF_FORMAT_FLAC | PCM, 1, 1024);
    const char *again = read_file("in", &length);
    append(again, length);
    expect_refused("past frame 1024");
}

Test(sound_input, a_damaged_ogg_page_is_refused)
{
    size_t length;
    write_noise("in", VORBIS, 1, 10 * FRAMES);
    char *bytes = read_file("in", &length);
    bytes[length / 2] ^= 1;
    write_bytes("in", bytes, length);
    expect_refused("damaged");
}

Test(sound_input, a_chunk_after_wave64_samples_is_not_taken_for_sound)
{
    write_noise("in", SF_FORMAT_W64 | PCM, 1, FRAMES);
    append((const char[32]){ 'j', 'u', 'n', 'k', [16] = 32 }, 32);
    expect_refused("more than plain samples");
}

Test(sound_input, a_voc_block_may_be_as_sox_states_it_but_not_one_of_several)
{
    enum { SIZE_OFFSET = 27 };
    size_t length;
    write_noise("in", SF_FORMAT_VOC | PCM, 1, 1000);
    char *bytes = read_file("in", &length);
    memcpy(bytes + SIZE_OFFSET, &(uint32_t){ 2 * 1000 + 4 }, 3);
    write_bytes("in", bytes, length);
    expect_frames(1000);
    cut_off(1);
    append((const char[4 + 20 + 1]){ 2, 20 }, 4 + 20 + 1);
    expect_failure(BY_PATH, 1, "more than one block");
}

/* Its first frame is long, so a length guessed from that one is far too short. */
Test(sound_input, an_mp3_of_varying_bit_rate_needs_no_stated_length)
{
    enum { MP3_FRAME = 576, SHORT_FRAMES = 20 };
    /* Both are MPEG-2 layer III headers, mono at 16 kHz, before frames that decode to silence. */
    static const unsigned char at_160_kbit[720] = { 0xFF, 0xF3, 0xE8, 0xC0 };
    static const unsigned char at_8_kbit[36] = { 0xFF, 0xF3, 0x18, 0xC0 };
    append(at_160_kbit, sizeof at_160_kbit);
    for (int i = 0; i < SHORT_FRAMES; i++)
        append(at_8_kbit, sizeof at_8_kbit);
    expect_frames((1 + SHORT_FRAMES) * MP3_FRAME);
}

Test(sound_input, the_sizes_that_writers_to_pipes_state_mean_all_that_follows)
{
    const uint32_t sizes[] = { 0x7FFF0000, 0x7FFFF000, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF };
    write_noise("in", SF_FORMAT_WAV | PCM, 1, 1500);
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        set_wav_data_size(sizes[i]);
        expect_frames(1500);
    }
    set_wav_data_size(0xC0000000);
    expect_failure(BY_PATH, 1, "1500 of the 1610612736 frames");
}

static const int taggable[] = { SF_FORMAT_WAV | PCM, SF_FORMAT_AIFF | PCM, VORBIS, MP3 };

Test(sound_input, tags_may_follow_the_sound)
{
    for (size_t i = 0; i < sizeof taggable / sizeof *taggable; i++) {
        for (size_t j = 0; j < sizeof tags / sizeof(tag *); j++) {
            write_noise("in", taggable[i], 1, 1024);
            append_tag(tags[j]);
            expect_frames(1024);
        }
    }
    /* At this length the last MP3 frame is all padding. */
    write_noise("in", MP3, 1, 9217);
    append_tag(&ape);
    append_tag(&lyrics3v2);
    append_tag(&id3v1);
    expect_frames(9217);
    /* The FLAC decoder stops at the end of a block in one, and inside a block in the other. */
    for (int frames = 1000; frames <= 1024; frames += 24) {
        write_noise("in", SF_FORMAT_FLAC | PCM, 1, frames);
        append_tag(&id3v1);
        expect_frames(frames);
    }
}

Test(sound_input, a_tag_does_not_hide_a_second_file)
{
    for (size_t i = 0; i < sizeof tags / sizeof(tag *); i++) {
        size_t length;
        write_noise("in", MP3, 1, FRAMES);
        append_tag(tags[i]);
        const char *again = read_file("in", &length);
        append(again, length);
        expect_refused("left unread");
    }
}

Test(sound_input, zeros_may_follow_the_sound)
{
    const size_t counts[] = { 2, 300, 10000 };
    for (size_t i = 0; i < sizeof taggable / sizeof *taggable; i++) {
        for (size_t j = 0; j < sizeof counts / sizeof *counts; j++) {
            write_noise("in", taggable[i], 1, 1024);
            append_zeros(counts[j]);
            expect_frames(1024);
        }
    }
}

Test(sound_input, zeros_that_may_be_sound_are_refused)
{
    write_noise("in", SF_FORMAT_WAV | PCM, 1, 0);
    append_zeros(300);
    expect_refused("left unread");
    write_noise("in", SF_FORMAT_WAV | PCM, 1, 1024);
    append_zeros(10000);
    append("\1", 2);
    expect_refused("left unread");
}

Test(sound_input, a_chunk_or_a_missing_pad_byte_is_no_lost_sound)
{
    write_noise("in", SF_FORMAT_WAV | SF_FORMAT_PCM_U8, 1, 1001);
    cut_off(1);
    expect_frames(1001);
    write_noise("in", SF_FORMAT_WAV | SF_FORMAT_PCM_U8, 1, 1001);
    append("note\4\0\0\0text", 12);
    expect_frames(1001);
    write_noise("in", SF_FORMAT_RF64 | SF_FORMAT_PCM_24, 1, 1001);
    expect_frames(1001);
}

Test(sound_input, an_endless_pipe_of_something_else_is_refused)
{
    static const char zeros[1 << 20];
    const child running = start(BY_PIPE);
    int mebibytes = 0;
    while (mebibytes < 32 && write(running.input, zeros, sizeof zeros) > 0)
        mebibytes++;
    cr_assert(mebibytes < 32);
    const outcome result = await_exit(&running);
    expect_failed(&result, 1, "not recognised");
}

Test(sound_input, a_pipe_without_room_for_its_copy_names_the_folder)
{
    cr_assert(setenv("TMPDIR", "absent", 1) == 0);
    expect_failure(BY_PIPE, 1, "copy of the input in absent: No such file");
}

/* Sounds one channel of the input, and expects it in one channel of an output of layout `mask`. */
static void expect_placed(int file_format, int channels, int *map, int from, int to, uint32_t mask)
{
    enum { LENGTH = 1000, MASK_OFFSET = 40 };
    SF_INFO info = { .samplerate = 8000, .channels = channels, .format = file_format };
    double *samples = keep(calloc((size_t)LENGTH * channels, sizeof *samples));
    for (int n = 0; n < LENGTH; n++)
        samples[n * channels + from] = n % 80 < 40 ? 0.5 : -0.5;
    SNDFILE *file = sf_open("in", SFM_WRITE, &info);
    cr_assert(file, "%s", sf_strerror(NULL));
    cr_assert(!map || sf_command(file, SFC_SET_CHANNEL_MAP_INFO, map, channels * (int)sizeof *map));
    cr_assert(sf_writef_double(file, samples, LENGTH) == LENGTH && sf_close(file) == 0);

    run_ok(BY_PATH);
    const sound out = read_sound("out.wav");
    for (int channel = 0; channel < channels; channel++)
        cr_expect((out.samples[500 * channels + channel] > 0.25) == (channel == to),
                  "%#x: channel %d of %d", file_format, channel, channels);
    cr_assert(out.info.format == (SF_FORMAT_WAVEX | SF_FORMAT_FLOAT));
    cr_expect_arr_eq(read_file("out.wav", NULL) + MASK_OFFSET, &mask, sizeof mask);
}

Test(sound_input, each_channel_stays_with_its_speaker)
{
    enum { LEFT = SF_CHANNEL_MAP_LEFT, RIGHT = SF_CHANNEL_MAP_RIGHT, LFE = SF_CHANNEL_MAP_LFE };
    expect_placed(VORBIS, 3, NULL, 1, 2, 0x7);
    expect_placed(VORBIS, 6, NULL, 1, 2, 0x3F);
    expect_placed(VORBIS, 7, NULL, 5, 4, 0x70F);
    expect_placed(OPUS, 8, NULL, 3, 6, 0x63F);
    expect_placed(SF_FORMAT_WAVEX | PCM, 3, (int[]){ LEFT, RIGHT, LFE }, 2, 2, 0xB);
    expect_placed(SF_FORMAT_WAVEX | PCM, 2, (int[]){ SF_CHANNEL_MAP_CENTER, LFE }, 1, 1, 0xC);
    expect_placed(SF_FORMAT_CAF | PCM, 3, (int[]){ SF_CHANNEL_MAP_CENTER, LEFT, RIGHT }, 0, 2, 0x7);
}
