#include "sound_input.h"

#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ogg_pages.h"
#include "program.h"
#include "seekable.h"
#include "tags.h"

#define ENDLESS (INT64_C(1) << 50)

/* A program that writes to a pipe cannot go back to the header, and puts one of these in it. */
static bool is_placeholder(sf_count_t stated_end)
{
    static const int64_t sizes[] = { 0x7F000000, 0x7FFF0000, 0x7FFFF000, 0x80000000, 0xFFFFFFFF };
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        if (llabs(stated_end - sizes[i]) < 4096)
            return true;
    return false;
}

static _Noreturn void fail_cut(const sound_input *input, sf_count_t present, sf_count_t stated,
                               const char *unit)
{
    fail("%s is cut: it has %" PRId64 " of the %" PRId64 " %s that it states; if that is to be "
         "expected, rewrite it first: sox IN whole.wav",
         input->view.path, present, stated, unit);
}

/* libsndfile lowers a header's count to what the file holds, unless the file seems endless. */
static void check_stated_length(sound_input *input)
{
    file_view endless = { .path = input->view.path, .fd = input->view.fd, .size = ENDLESS };
    SF_INFO stated;
    SNDFILE *file = file_view_open(&endless, &stated);
    if (!file)
        fail("cannot read %s: %s", endless.path, sf_strerror(NULL));
    (void)sf_close(file); /* nothing was written */
    if (stated.frames > ENDLESS >> 16 || is_placeholder(endless.reached))
        return;
    if (stated.frames > input->info.frames)
        fail_cut(input, input->info.frames, stated.frames, "frames");
    input->stated_end = endless.reached;
}

/* For compressed AU, libsndfile counts the frames from the file's size. The header has the samples'
 * offset and size, in the byte order of its magic. */
static void check_au(const sound_input *input)
{
    uint32_t header[3] = { 0 };
    file_view_peek(&input->view, 0, header, sizeof header);
    const bool is_big = memcmp(header, ".snd", 4) == 0;
    const sf_count_t end = is_big ? (sf_count_t)be32toh(header[1]) + be32toh(header[2])
                                  : (sf_count_t)le32toh(header[1]) + le32toh(header[2]);
    const int encoding = input->info.format & SF_FORMAT_SUBMASK;
    if (is_placeholder(end))
        return;
    if (end > input->view.size)
        fail_cut(input, input->view.size, end, "bytes");
    if (end < input->view.size && encoding >= SF_FORMAT_G721_32 && encoding <= SF_FORMAT_G723_40)
        fail("%s: %" PRId64 " bytes follow the sound that its header states; were files joined?",
             input->view.path, input->view.size - end);
}

/* Likewise for compressed CAF. Its chunks follow 8 bytes of header, each with a name and a size. */
static void check_caf(const sound_input *input)
{
    const file_view *view = &input->view;
    char head[12] = "";
    for (sf_count_t at = 8; memcmp(head, "data", 4) != 0 &&
                            file_view_peek(view, at, head, sizeof head) == sizeof head;) {
        uint64_t size;
        memcpy(&size, head + 4, sizeof size);
        if ((size = be64toh(size)) > ENDLESS) /* it is not stated */
            return;
        if ((at += (sf_count_t)(sizeof head + size)) > view->size)
            fail_cut(input, view->size, at, "bytes");
    }
}

/* libsndfile takes all the rest of a Wave64 file for samples. Their true size comes just before
 * them, includes 24 bytes of header, and may be padded to a multiple of 8. */
static void check_wave64(const file_view *view)
{
    uint64_t size = 0;
    file_view_peek(view, view->position - 8, &size, sizeof size);
    if ((uint64_t)(view->size - view->position + 24) - le64toh(size) >= 8)
        fail("%s is cut, or holds more than plain samples; convert it to WAV", view->path);
}

/* It does the same with a VOC block of type 9, whose 24-bit size follows the type and counts 12
 * bytes of header. An end mark may follow the samples, and SoX states 8 bytes too few. */
static void check_voc(const file_view *view)
{
    uint32_t word = 0;
    file_view_peek(view, view->position - 16, &word, sizeof word);
    const uint32_t type = le32toh(word) & 0xFF, size = le32toh(word) >> 8;
    if (type == 9 && ((view->size - view->position + 12 - size) & 0xFFFFFF) > 1 + 8)
        fail("%s is cut, or holds more than one block; convert it to WAV", view->path);
}

/* It also ignores the count in a NIST header, which a program that writes to a pipe leaves out. */
static void use_nist_count(sound_input *input)
{
    static const char name[] = "\nsample_count -i ";
    char header[1024 + 1] = "";
    file_view_peek(&input->view, 0, header, sizeof header - 1);
    const char *field = strstr(header, name);
    if (field)
        input->info.frames = strtoll(field + strlen(name), NULL, 10);
    if (input->info.frames < 0)
        fail("%s states a negative number of frames", input->view.path);
}

void sound_input_open(sound_input *input, const char *path)
{
    file_view *view = &input->view;
    *input = (sound_input){ .view = { .path = strcmp(path, "-") == 0 ? "standard input" : path,
                                      .fd = open_seekable(path) } };
    if ((view->size = lseek(view->fd, 0, SEEK_END)) < 0)
        fail("cannot read %s: %s", view->path, strerror(errno));
    if (!(input->file = file_view_open(view, &input->info)))
        fail("cannot read %s: %s", view->path, sf_strerror(NULL));

    switch (input->info.format & SF_FORMAT_TYPEMASK) {
    case SF_FORMAT_WAV:
    case SF_FORMAT_WAVEX:
    case SF_FORMAT_RF64:
    case SF_FORMAT_AIFF:
        check_stated_length(input);
        break;
    case SF_FORMAT_AU:
        check_stated_length(input);
        check_au(input);
        break;
    case SF_FORMAT_CAF:
        check_stated_length(input);
        check_caf(input);
        break;
    case SF_FORMAT_W64:
        check_wave64(view);
        break;
    case SF_FORMAT_VOC:
        check_voc(view);
        break;
    case SF_FORMAT_NIST:
        use_nist_count(input);
        break;
    case SF_FORMAT_FLAC: /* Its decoder then notices a second file, but takes a tag for damage. */
        input->ask_past_end = !ends_in_id3v1(view);
        break;
    case SF_FORMAT_MPEG: /* Its decoder then reads the frames that hold only padding. */
        input->ask_past_end = true;
        break;
    case SF_FORMAT_OGG:
        input->ogg_end = end_of_ogg_stream(view);
        break;
    default:
        fail("%s is in a format in which a cut or a second file would go unnoticed; convert it "
             "first: sndfile-convert IN whole.wav",
             view->path);
    }
}

sf_count_t sound_input_read(sound_input *input, float *interleaved, sf_count_t most)
{
    /* Asked for more than is left, libsndfile reads and discards what follows the sound. */
    const sf_count_t left = input->info.frames - input->frames_read;
    if (input->ask_past_end)
        most -= left == most;
    else if (left < most)
        most = left;
    const sf_count_t length = sf_readf_float(input->file, interleaved, most);
    input->frames_read += length;
    if (sf_error(input->file))
        fail("cannot read %s past frame %" PRId64 ", where it is cut or damaged: %s",
             input->view.path, input->frames_read, sf_strerror(input->file));
    return length;
}

void sound_input_close(sound_input *input)
{
    const file_view *view = &input->view;
    const sf_count_t end = input->ogg_end ? input->ogg_end : view->reached;
    if (input->info.frames != SF_COUNT_MAX && input->frames_read < input->info.frames)
        fail_cut(input, input->frames_read, input->info.frames, "frames");
    /* A decoder makes up the rest of a cut block. Only the byte that pads a chunk may be absent. */
    if (view->position == view->size && input->stated_end > view->size + 1)
        fail_cut(input, view->size, input->stated_end, "bytes");
    /* Zeros after a header that states no frames are a silence, and not padding. */
    if (!only_tags_follow(view, end, input->frames_read > 0))
        fail("%s: %" PRId64 " bytes were left unread after %" PRId64 " frames; the header is "
             "unfinished or too small for them, or files were joined. To mend a WAV header: "
             "sox --ignore-length IN.wav whole.au",
             view->path, view->size - end, input->frames_read);
    if (sf_close(input->file) != 0 || close(view->fd) != 0)
        fail("cannot close %s", view->path);
}
