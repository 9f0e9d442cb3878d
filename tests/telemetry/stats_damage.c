/* Stats files that are damaged, forged, or written by a later version. */
#include <criterion/criterion.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "stats_fixture.h"
#include "telemetry/stats_layout.h"

TestSuite(stats_damage, .init = stats_folder_make, .fini = stats_folder_remove);

/* A file as a later version might write it, with more at the end of each record. */
struct image {
    struct rk_stats_header header;
    char more_header[24];
    struct {
        struct rk_runtime_record runtime;
        char more_runtime[8];
        struct {
            struct rk_actor_record known;
            char more[16];
        } actors[2];
        struct {
            struct rk_event_record known;
            char more[8];
        } events[2];
    } records;
};

static struct image sound_image(void)
{
    struct image image;
    memset(&image, 0x55, sizeof image);
    image.header = (struct rk_stats_header){
        .magic = RK_STATS_MAGIC,
        .version = RK_STATS_VERSION,
        .header_size = offsetof(struct image, records),
        .runtime_size =
            sizeof image.records - sizeof image.records.actors - sizeof image.records.events,
        .actor_size = sizeof *image.records.actors,
        .event_size = sizeof *image.records.events,
        .copies = { { .sequence = 1,
                      .offset = offsetof(struct image, records),
                      .actors = 2,
                      .events = 2 } },
    };
    rk_runtime_stats runtime = made_up_runtime("made", 2);
    rk_stats_encode_runtime(&image.records.runtime, &runtime);
    for (int at = 0; at < 2; at++) {
        rk_actor_stats actor = made_up_actor((uint64_t)at);
        rk_stats_encode_actor(&image.records.actors[at].known, &actor);
        rk_event event = made_up_event((uint64_t)at);
        rk_stats_encode_event(&image.records.events[at].known, &event);
    }
    return image;
}

/* Gives the image a right checksum, so that only the reader's other checks stand in its way. */
static void store(struct image *image)
{
    image->header.copies[0].checksum = rk_stats_checksum(&image->header, &image->header.copies[0],
                                                         &image->records, sizeof image->records);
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
    image.records.events[1].known.kind = unheard_of.kind = (rk_event_kind)99;
    store(&image);
    rk_stats *stats;
    rk_actor_stats second = { .size = sizeof second }, expected = made_up_actor(1);
    cr_assert_eq(rk_stats_read("made", &stats), 0, "%s", rk_last_error());
    cr_assert_eq(rk_stats_actor(stats, 1, &second), 0);
    cr_assert_arr_eq(&second, &expected, sizeof second);
    cr_assert_eq(rk_stats_event(stats, 1, &event), 0);
    cr_assert_arr_eq(&event, &unheard_of, sizeof event);
    cr_assert_eq(rk_stats_event(stats, 2, &event), -EINVAL);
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
    EXPECT_WITH(header.actor_size, 0, -EBADMSG);
    EXPECT_WITH(header.event_size, 0, -EBADMSG);
    EXPECT_WITH(header.copies[0].events, (UINT64_C(1) << 61) + 2, -EBADMSG);
    EXPECT_WITH(header.runtime_size, UINT32_MAX, -EBADMSG);
    EXPECT_WITH(header.copies[0].actors, 3, -EBADMSG);
    EXPECT_WITH(header.copies[0].actors, (UINT64_C(1) << 61) + 2, -EBADMSG); /* wraps to fit */
    EXPECT_WITH(header.copies[0].offset, UINT64_MAX, -EBADMSG);
    EXPECT_WITH(records.runtime.state, 4, -EBADMSG);
    EXPECT_WITH(records.runtime.collected_ns, INT64_MIN, -EBADMSG);
    EXPECT_WITH(records.runtime.name[0], 'f', -EBADMSG);
    EXPECT_WITH(records.actors[1].known.backend, 3, -EBADMSG);
    cr_assert_not_null(strstr(rk_last_error(), stats_path("made").text));
}

Test(stats_damage, strings_come_out_terminated_and_rates_finite)
{
    struct image image = sound_image();
    struct rk_actor_record *record = &image.records.actors[0].known;
    memset(image.records.runtime.notes, 'n', sizeof image.records.runtime.notes);
    memset(record->name, 'a', sizeof record->name);
    record->rate = NAN;
    record->transfer_bandwidth = INFINITY;
    store(&image);
    rk_runtime_stats runtime;
    rk_actor_stats actor;
    cr_assert_eq(read_figures("made", &runtime, &actor), 0);
    cr_assert_eq(strnlen(runtime.notes, RK_TEXT_SIZE), RK_TEXT_SIZE - 1);
    cr_assert_eq(strnlen(actor.name, RK_NAME_SIZE), RK_NAME_SIZE - 1);
    cr_assert(actor.rate == 0 && actor.transfer_bandwidth == 0);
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
    uint64_t used = header->runtime_size + header->actor_size;
    return offset >= sizeof *header && offset - header->copies[0].offset >= used &&
           offset - header->copies[1].offset >= used;
}

Test(stats_damage, any_changed_byte_gives_true_figures_or_an_error)
{
    rk_runtime_stats runtime = made_up_runtime("made", 1);
    rk_actor_stats older = made_up_actor(1), newer = made_up_actor(2), actor;
    struct rk_stats_file *file = publish_live(&runtime, &older);
    rk_stats_file_publish(file, &runtime, &newer);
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
    cr_assert_geq(olders, sizeof(struct rk_runtime_record) + sizeof(struct rk_actor_record));
}
