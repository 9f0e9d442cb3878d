/* The note is one line: "rk-nats", its version, nine numbers, and the input and output subjects.
 * Version 1 lacks the last two numbers. */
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
    FIELDS
};
enum { NOTE_SIZE = 256 + 2 * RK_NATS_MAX_SUBJECT };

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
        (version != 1 && version != 2) || *text++ != ' ' ||
        !read_numbers(&text, fields, version == 1 ? SEQUENCE : FIELDS) || *text++ != ' ')
        return fail(-EINVAL, "%s was not saved by a NATS worker of this version",
                    worker->opts.snapshot);
    snprintf(subjects, sizeof subjects, "%s %s", worker->opts.input, worker->opts.output);
    if (strcmp(text, subjects) != 0)
        return fail(-EINVAL, "%s is of another partition: its subjects are '%s', not '%s'",
                    worker->opts.snapshot, text, subjects);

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

int saving_save(rk_nats *worker)
{
    const struct input *input = &worker->input;
    const struct output *output = &worker->output;
    char note[NOTE_SIZE];
    int length =
        snprintf(note, sizeof note,
                 NOTE_START "2 %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64
                            " %" PRIu64 " %" PRIu64 " %" PRIu64 " %s %s",
                 input->origin, input->position, input->last_sequence, input->last_stored_at,
                 output->made.number, output->made.input, output->made.sum, output->sequence,
                 output->horizon, worker->opts.input, worker->opts.output);
    rk_snapshot *snapshot = NULL;
    int status = rk_snapshot_take(worker->runtime, &snapshot);
    if (!status)
        status = rk_snapshot_save(snapshot, worker->opts.snapshot, note, (size_t)length);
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
