/* Stats files that are damaged, forged, or written by a later version. */
#include <criterion/criterion.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/checksum.h"
#include "stats/stats_layout.h"
#include "stats_fixture.h"

TestSuite(stats_damage, .init = stats_folder_make, .fini = stats_folder_remove);

#define SECTION(record, count)       \
    struct {                         \
        struct rk_section_head head; \
        struct {                     \
            struct record known;     \
            char more[8];            \
        } at[count];                 \
    }

#define START(section, kind)                                                \
    ((section).head = (struct rk_section_head){ kind, sizeof *(section).at, \
                                                sizeof(section).at / sizeof *(section).at })

/* A file as a later version might write it, with more at the end of each record, and a new kind. */
struct image {
    struct rk_stats_header header;
    char more_header[24];
    struct {
        SECTION(rk_runtime_record, 1) runtime;
        SECTION(rk_record_key, 3) unheard_of;
        SECTION(rk_actor_record, 2) actors;
        SECTION(rk_event_record, 2) events;
        SECTION(rk_kernel_record, 1) kernel;
        SECTION(rk_link_record, 1) links;
        SECTION(rk_histogram_record, 2) histograms;
        SECTION(rk_pipeline_record, 1) pipelines;
        SECTION(rk_tile_record, 2) tiles;
        SECTION(rk_span_record, 1) spans;
    } records;
};

static void add_details(struct image *image)
{
    const struct details *details = &made_up_details;
    __typeof__(image->records) *to = &image->records;
    START(to->kernel, RK_SECTION_KERNEL);
    rk_stats_encode_kernel(&to->kernel.at[0].known, &details->kernel);
    START(to->links, RK_SECTION_LINKS);
    rk_stats_encode_link(&to->links.at[0].known, &details->link);
    START(to->histograms, RK_SECTION_HISTOGRAMS);
    to->histograms.at[0].known = (struct rk_histogram_record){ .key = { 0, RK_PROCESSING } };
    to->histograms.at[1].known.key = (struct rk_record_key){ 1, RK_PROCESSING };
    rk_stats_encode_histogram(&to->histograms.at[1].known, &details->histogram);
    START(to->pipelines, RK_SECTION_PIPELINES);
    to->pipelines.at[0].known.key = (struct rk_record_key){ 1, 0 };
    rk_stats_encode_pipeline(&to->pipelines.at[0].known, &details->pipeline);
    START(to->tiles, RK_SECTION_TILES);
    to->tiles.at[0].known.key = (struct rk_record_key){ 1, RK_TILE_MIDI };
    rk_stats_encode_tiles(&to->tiles.at[0].known, &details->tiles);
    to->tiles.at[1].known.key = (struct rk_record_key){ 1, RK_TILE_LEVELS };
    START(to->spans, RK_SECTION_SPANS);
    rk_stats_encode_span(&to->spans.at[0].known, &details->span);
}

static struct image sound_image(void)
{
    struct image image;
    memset(&image, 0x55, sizeof image);
    image.header = (struct rk_stats_header){
        .magic = RK_STATS_MAGIC,
        .version = RK_STATS_VERSION,
        .header_size = offsetof(struct image, records),
        .copies = { { .sequence = 1,
                      .offset = offsetof(struct image, records),
                      .size = sizeof image.records } },
    };
    START(image.records.runtime, RK_SECTION_RUNTIME);
    START(image.records.unheard_of, 99);
    START(image.records.actors, RK_SECTION_ACTORS);
    START(image.records.events, RK_SECTION_EVENTS);
    rk_runtime_stats runtime = made_up_runtime("made", 2);
    rk_stats_encode_runtime(&image.records.runtime.at[0].known, &runtime);
    for (int at = 0; at < 2; at++) {
        rk_actor_stats actor = made_up_actor((uint64_t)at);
        rk_stats_encode_actor(&image.records.actors.at[at].known, &actor);
        rk_event event = made_up_event((uint64_t)at);
        rk_stats_encode_event(&image.records.events.at[at].known, &event);
    }
    add_details(&image);
    return image;
}

/* Gives the image a right checksum, so that only the reader's other checks stand in its way. */
static void store(struct image *image)
{
    struct rk_stats_copy *copy = &image->header.copies[0];
    copy->checksum =
        rk_checksum(rk_stats_checksum_start(&image->header, copy), &image->records,
                    copy->size < sizeof image->records ? copy->size : sizeof image->records);
    int fd = open(stats_path("made").text, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    cr_assert_eq(write(fd, image, sizeof *image), (ssize_t)sizeof *image);
    close(fd);
}

static int read_result(void)
{
    rk_runtime_stats runtime;
    return read_figures("made", &runtime, NULL);
}

Test(stats_damage, longer_records_of_a_later_version_are_read)
{
    struct image image = sound_image();
    rk_event event = { .size = sizeof event }, unheard_of = made_up_event(1);
    image.records.events.at[1].known.kind = unheard_of.kind = (rk_event_kind)99;
    store(&image);
    rk_stats *stats;
    rk_actor_stats second = { .size = sizeof second }, expected = made_up_actor(1);
    cr_assert_eq(rk_stats_read("made", &stats), 0, "%s", rk_last_error());
    cr_assert_eq(rk_stats_actor(stats, 1, &second), 0);
    cr_assert_arr_eq(&second, &expected, sizeof second);
    cr_assert_eq(rk_stats_event(stats, 1, &event), 0);
    cr_assert_arr_eq(&event, &unheard_of, sizeof event);
    cr_assert_eq(rk_stats_event(stats, 2, &event), -EINVAL);
    expect_made_up_details(stats);
    rk_stats_free(stats);
}

/* One actor's record of that size is followed by a section of an unknown kind, which fills the
 * rest. */
static int read_with_actor_record_of(uint32_t size, rk_actor_stats *actor)
{
    struct image image = sound_image();
    rk_runtime_stats runtime;
    struct rk_section_head filler = { 99, sizeof image.records.actors.at - size - sizeof filler,
                                      1 };
    image.records.actors.head = (struct rk_section_head){ RK_SECTION_ACTORS, size, 1 };
    memcpy((char *)image.records.actors.at + size, &filler, sizeof filler);
    image.header.copies[0].size = (size_t)((char *)&image.records.events - (char *)&image.records);
    store(&image);
    return read_figures("made", &runtime, actor);
}

Test(stats_damage, actor_records_of_earlier_releases_are_read_and_no_shorter_one)
{
    rk_actor_stats actor = { .size = sizeof actor }, expected = made_up_actor(0);
    memset(&expected.messages_late, 0, sizeof expected - offsetof(rk_actor_stats, messages_late));
    strcpy(expected.device, "simd"); /* follows from the back end */
    cr_assert_eq(read_with_actor_record_of(808, &actor), 0, "%s", rk_last_error());
    cr_assert_arr_eq(&actor, &expected, sizeof actor);
    expected.messages_fast = 0;
    cr_assert_eq(read_with_actor_record_of(800, &actor), 0, "%s", rk_last_error());
    cr_assert_arr_eq(&actor, &expected, sizeof actor);
    cr_assert_eq(read_with_actor_record_of(792, &actor), -EBADMSG);
}

Test(stats_damage, a_kernel_record_of_the_first_release_is_named_by_its_gpu)
{
    struct image image = sound_image();
    uint32_t size = offsetof(struct rk_kernel_record, device_name);
    struct rk_section_head filler = { 99, sizeof image.records.kernel.at - size - sizeof filler,
                                      1 };
    image.records.kernel.head.record_size = size;
    memcpy((char *)image.records.kernel.at + size, &filler, sizeof filler);
    store(&image);
    rk_stats *stats;
    cr_assert_eq(rk_stats_read("made", &stats), 0, "%s", rk_last_error());
    expect_made_up_details(stats);
    rk_stats_free(stats);
}

#define EXPECT_WITH(field, value, result)                                 \
    do {                                                                  \
        struct image image = sound_image();                               \
        image.field = value;                                              \
        store(&image);                                                    \
        cr_expect_eq(read_result(), result, "with " #field " = " #value); \
    } while (0)

Test(stats_damage, a_newer_format_is_told_from_damage)
{
    EXPECT_WITH(header.version, RK_STATS_VERSION + 1, -EPROTO);
    cr_assert_not_null(strstr(rk_last_error(), "upgrade"));
}

Test(stats_damage, impossible_values_are_refused_despite_a_right_checksum)
{
    EXPECT_WITH(header.magic[0], 'x', -EBADMSG);
    EXPECT_WITH(header.header_size, 8, -EBADMSG);
    EXPECT_WITH(header.copies[0].size, UINT64_MAX, -EBADMSG);
    EXPECT_WITH(header.copies[0].size, sizeof image.records - 1, -EBADMSG);
    EXPECT_WITH(header.copies[0].size, sizeof image.records.runtime + 8, -EBADMSG);
    EXPECT_WITH(records.runtime.head.kind, 98, -EBADMSG);
    EXPECT_WITH(records.runtime.head.record_size, UINT32_MAX, -EBADMSG);
    EXPECT_WITH(records.unheard_of.head.record_size, 0, -EBADMSG);
    EXPECT_WITH(records.unheard_of.head.kind, RK_SECTION_SPANS, -EBADMSG);
    EXPECT_WITH(records.events.head.kind, RK_SECTION_TILES, -EBADMSG);
    EXPECT_WITH(records.actors.head.count, 4, -EBADMSG);
    EXPECT_WITH(records.spans.head.count, 2, -EBADMSG);
    EXPECT_WITH(records.actors.head.count, (UINT64_C(1) << 61) + 2, -EBADMSG); /* wraps */
    EXPECT_WITH(header.copies[0].offset, UINT64_MAX, -EBADMSG);
    EXPECT_WITH(records.runtime.at[0].known.state, 4, -EBADMSG);
    EXPECT_WITH(records.runtime.at[0].known.collected_ns, INT64_MIN, -EBADMSG);
    EXPECT_WITH(records.runtime.at[0].known.name[0], 'f', -EBADMSG);
    EXPECT_WITH(records.actors.at[1].known.backend, 99, -EBADMSG);
    EXPECT_WITH(records.actors.at[1].known.clock, -1, -EBADMSG);
    EXPECT_WITH(records.actors.at[1].known.holder_kind, 3, -EBADMSG);
    EXPECT_WITH(records.kernel.at[0].known.status, 4, -EBADMSG);
    EXPECT_WITH(records.kernel.at[0].known.elapsed_ns, -1, -EBADMSG);
    EXPECT_WITH(records.kernel.at[0].known.messages_done, 21, -EBADMSG);
    EXPECT_WITH(records.links.at[0].known.from, 2, -EBADMSG);
    EXPECT_WITH(records.links.at[0].known.to, 2, -EBADMSG);
    EXPECT_WITH(records.links.at[0].known.to, RK_NO_ACTOR, -EBADMSG);
    EXPECT_WITH(records.histograms.at[0].known.key.actor, 1, -EBADMSG);
    EXPECT_WITH(records.histograms.at[1].known.overflow, UINT64_MAX, -EBADMSG);
    EXPECT_WITH(records.pipelines.at[0].known.key.actor, 2, -EBADMSG);
    EXPECT_WITH(records.tiles.at[1].known.key.part, 0, -EBADMSG);
    EXPECT_WITH(records.spans.at[0].known.actor, 2, -EBADMSG);
    EXPECT_WITH(records.spans.at[0].known.backend, 99, -EBADMSG);
    cr_assert_not_null(strstr(rk_last_error(), stats_path("made").text));
}

Test(stats_damage, strings_come_out_terminated_and_rates_finite)
{
    struct image image = sound_image();
    struct rk_actor_record *record = &image.records.actors.at[0].known;
    memset(image.records.runtime.at[0].known.notes, 'n',
           sizeof image.records.runtime.at[0].known.notes);
    memset(record->name, 'a', sizeof record->name);
    record->rate = NAN;
    record->transfer_bandwidth = INFINITY;
    record->busy = 7;
    memset(image.records.links.at[0].known.name, 'l', RK_NAME_SIZE);
    image.records.links.at[0].known.rate = -1;
    image.records.pipelines.at[0].known.total_ns = INFINITY;
    store(&image);
    rk_runtime_stats runtime;
    rk_actor_stats actor;
    cr_assert_eq(read_figures("made", &runtime, &actor), 0);
    cr_assert_eq(strnlen(runtime.notes, RK_TEXT_SIZE), RK_TEXT_SIZE - 1);
    cr_assert_eq(strnlen(actor.name, RK_NAME_SIZE), RK_NAME_SIZE - 1);
    cr_assert(actor.rate == 0 && actor.transfer_bandwidth == 0 && actor.busy == 1);

    rk_stats *stats;
    rk_link_stats link = { .size = sizeof link };
    rk_pipeline_stats pipeline = { .size = sizeof pipeline };
    cr_assert_eq(rk_stats_read("made", &stats), 0);
    cr_assert(rk_stats_link(stats, 0, &link) == 0 && rk_stats_pipeline(stats, 1, &pipeline) == 0);
    cr_assert_eq(strnlen(link.name, RK_NAME_SIZE), RK_NAME_SIZE - 1);
    cr_assert(link.rate == 0 && isnan(pipeline.total_ns));
    rk_stats_free(stats);
}

Test(stats_damage, a_file_cut_at_any_length_is_damaged_and_its_name_is_free)
{
    struct image image = sound_image();
    store(&image);
    int missed = 0;
    for (off_t length = sizeof image; length-- > 0;)
        missed += truncate(stats_path("made").text, length) != 0 || read_result() != -EBADMSG;
    cr_assert_eq(missed, 0);
    rk_runtime_stats runtime = made_up_runtime("made", 0);
    rk_stats_file_remove(publish_live(&runtime, NULL));
}

Test(stats_damage, a_file_that_others_may_write_is_not_trusted)
{
    struct image image = sound_image();
    store(&image);
    cr_assert_eq(chmod(stats_path("made").text, 0602), 0);
    cr_assert_eq(read_result(), -EBADMSG);
}

static void flip_byte(int fd, off_t offset)
{
    unsigned char byte;
    if (pread(fd, &byte, 1, offset) != 1 || (byte ^= 0x81, pwrite(fd, &byte, 1, offset) != 1))
        cr_assert_fail("cannot change byte %ld", (long)offset);
}

/* Most of a file is room for more actors and events. */
static bool is_spare(const struct rk_stats_header *header, uint64_t offset)
{
    const struct rk_stats_copy *copies = header->copies;
    return offset >= sizeof *header && offset - copies[0].offset >= copies[0].size &&
           offset - copies[1].offset >= copies[1].size;
}

Test(stats_damage, any_changed_byte_gives_true_figures_or_an_error)
{
    rk_runtime_stats runtime = made_up_runtime("made", 2);
    rk_actor_stats older = made_up_actor(1), newer = made_up_actor(2), actor;
    struct rk_stats_file *file = publish_live(&runtime, (rk_actor_stats[]){ older, older });
    add_made_up_details(file);
    rk_stats_file_publish(file, &runtime, (rk_actor_stats[]){ newer, newer });
    abandon(file);

    int fd = open(stats_path("made").text, O_RDWR);
    size_t olders = 0, errors = 0, lies = 0;
    struct rk_stats_header header;
    cr_assert_eq(pread(fd, &header, sizeof header, 0), (ssize_t)sizeof header);
    for (off_t offset = lseek(fd, 0, SEEK_END); offset-- > 0;) {
        if (is_spare(&header, (uint64_t)offset) && offset % 61)
            continue;
        flip_byte(fd, offset);
        int status = read_figures("made", &runtime, &actor);
        const void *read = &actor;
        if (status == -EBADMSG || status == -EPROTO)
            errors++;
        else if (status == 0 && memcmp(read, (const void *)&older, sizeof actor) == 0)
            olders++;
        else
            lies += status != 0 || memcmp(read, (const void *)&newer, sizeof actor) != 0;
        flip_byte(fd, offset);
    }
    close(fd);
    cr_assert_eq(lies, 0);
    cr_assert_eq(errors, offsetof(struct rk_stats_header, copies));
    /* No change to the newer copy went unnoticed, in whichever section. */
    cr_assert_geq(olders,
                  header.copies[header.copies[1].sequence > header.copies[0].sequence].size);
}
