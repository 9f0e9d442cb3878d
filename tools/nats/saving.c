/* The note is one line: "rk-nats", its version, the numbers below, and the input and output
 * subjects. Each version adds two numbers. Only a worker with event time writes the third, so older
 * releases can still read what the others write. */
#include "saving.h"

#include <rk/snapshot.h>
#include <stdio.h>
#include <string.h>

#include "worker.h"

#define NOTE_START "rk-nats "

enum {
    ORIGIN,
    POSITION,
    LAST_SEQUENCE,
    LAST_STORED_AT,
    NUMBER,
    INPUT,
    SUM,
    SEQUENCE,
    HORIZON,
    NEWEST,
    WATERMARK,
    FIELDS
};
enum { NOTE_SIZE = 256 + 2 * RK_NATS_MAX_SUBJECT };
enum { PLAIN_VERSION = 2, EVENT_TIME_VERSION = 3 };

static const size_t field_counts[] = {
    [1] = SEQUENCE, [PLAIN_VERSION] = NEWEST, [EVENT_TIME_VERSION] = FIELDS
};

static int read_note(rk_nats *worker, const rk_snapshot *snapshot)
{
    char note[NOTE_SIZE] = "", subjects[NOTE_SIZE];
    uint64_t version, fields[FIELDS] = { 0 };
    size_t size;
    const void *bytes = rk_snapshot_note(snapshot, &size);
    if (size && size < sizeof note)
        memcpy(note, bytes, size);
    const char *text = note + strlen(NOTE_START);
    if (strncmp(note, NOTE_START, strlen(NOTE_START)) != 0 || !read_number(&text, &version) ||
        !version || version > EVENT_TIME_VERSION || *text++ != ' ' ||
        !read_numbers(&text, fields, field_counts[version]) || *text++ != ' ')
        return fail(-EINVAL, "%s was not saved by a NATS worker of this version",
                    worker->opts.snapshot);
    snprintf(subjects, sizeof subjects, "%s %s", worker->opts.input, worker->opts.output);
    if (strcmp(text, subjects) != 0)
        return fail(-EINVAL, "%s is of another partition: its subjects are '%s', not '%s'",
                    worker->opts.snapshot, text, subjects);
    if (version == EVENT_TIME_VERSION && !has_event_time(worker))
        return fail(-EINVAL,
                    "%s was saved with RK_NATS_EVENT_TIME, without which its windows and timers "
                    "would never fire",
                    worker->opts.snapshot);

    struct input *input = &worker->input;
    input->origin = fields[ORIGIN];
    input->position = worker->saved_position = fields[POSITION];
    worker->counts.snapshot_sequence = input->position;
    input->last_sequence = fields[LAST_SEQUENCE];
    input->last_stored_at = fields[LAST_STORED_AT];
    worker->output.made = (struct mark){ fields[NUMBER], fields[INPUT], fields[SUM], 0 };
    worker->output.stored = worker->output.made;
    worker->output.sequence = fields[SEQUENCE];
    worker->output.horizon = worker->saved_horizon = fields[HORIZON];
    /* Version 1 has no horizon, so other partitions' expired outputs would pass for our first. */
    worker->output.is_certain = version == 1 && !fields[NUMBER];
    worker->watermark.newest = (int64_t)fields[NEWEST];
    worker->watermark.time = (int64_t)fields[WATERMARK];
    worker->has_place = worker->has_snapshot = true;
    return 0;
}

int saving_restore(rk_nats *worker)
{
    rk_snapshot *snapshot;
    int status = rk_snapshot_load(worker->opts.snapshot, &snapshot);
    if (status)
        return status == -ENOENT ? 0 : status;
    status = read_note(worker, snapshot);
    status = status ? status : rk_restore(worker->runtime, snapshot);
    rk_snapshot_free(snapshot);
    return status;
}

/* Returns its length. NOTE_SIZE has room for the longest numbers and subjects. */
static size_t write_note(const rk_nats *worker, char note[NOTE_SIZE])
{
    const struct input *input = &worker->input;
    const struct output *output = &worker->output;
    const int version = has_event_time(worker) ? EVENT_TIME_VERSION : PLAIN_VERSION;
    const uint64_t fields[FIELDS] = { [ORIGIN] = input->origin,
                                      [POSITION] = input->position,
                                      [LAST_SEQUENCE] = input->last_sequence,
                                      [LAST_STORED_AT] = input->last_stored_at,
                                      [NUMBER] = output->made.number,
                                      [INPUT] = output->made.input,
                                      [SUM] = output->made.sum,
                                      [SEQUENCE] = output->sequence,
                                      [HORIZON] = output->horizon,
                                      [NEWEST] = (uint64_t)worker->watermark.newest,
                                      [WATERMARK] = (uint64_t)worker->watermark.time };
    size_t length = (size_t)snprintf(note, NOTE_SIZE, NOTE_START "%d", version);
    for (size_t at = 0; at < field_counts[version]; at++)
        length += (size_t)snprintf(note + length, NOTE_SIZE - length, " %" PRIu64, fields[at]);
    return length + (size_t)snprintf(note + length, NOTE_SIZE - length, " %s %s",
                                     worker->opts.input, worker->opts.output);
}

int saving_save(rk_nats *worker)
{
    const struct input *input = &worker->input;
    const struct output *output = &worker->output;
    char note[NOTE_SIZE];
    rk_snapshot *snapshot = NULL;
    int status = rk_snapshot_take(worker->runtime, &snapshot);
    if (!status)
        status = rk_snapshot_save(snapshot, worker->opts.snapshot, note, write_note(worker, note));
    rk_snapshot_free(snapshot);
    /* A frozen predecessor may wake and save to the same path. A new session settles who stays. */
    if (status)
        return status == -EBUSY ? RETRY : status;
    worker->has_snapshot = true;
    worker->saved_position = input->position;
    worker->saved_horizon = output->horizon;
    worker->counts.snapshot_sequence = input->position;
    worker->counts.snapshots++;
    return 0;
}
