/* What the suites of snapshots and of journals share. */
#ifndef TESTS_SNAPSHOT_KIT_H
#define TESTS_SNAPSHOT_KIT_H

#include <sys/types.h>

#include "snapshot/pipeline.h"
#include "support/paths.h"
#include "support/support.h"

enum { ALL_ON_SIMD = (1 << STAGES) - 1 };

/* A suite's init and fini: each test works in an empty folder of its own. */
void enter_scratch_folder(void);
void leave_scratch_folder(void);

struct file {
    uint8_t *bytes; /* free() it */
    size_t size;
};

struct file read_file(const char *path);
void write_file(const char *path, const void *bytes, size_t size);

/* From now on the disk takes this many more bytes; SIZE_MAX for any number. */
void limit_disk(size_t bytes);

/* Keeps the last warning about a journal; use it as rk_runtime_opts.log, with RK_TEXT_SIZE * 2
 * bytes. */
void keep_warning(void *buffer, rk_log_level level, const char *sentence);

/* What an unbroken run on SIMD workers gives. */
struct outcome {
    struct digest digest;
    uint64_t offered, processed, failed, keys;
};

struct outcome expected_outcome(uint64_t seed, uint64_t entries);

/* Each finishes the pipeline and closes it. */
struct outcome finish_pipeline(struct pipeline *pipeline, uint64_t entries);
void must_finish_as(struct pipeline *pipeline, uint64_t entries, const struct outcome *expected);

/* Starts a program that lies beside the tests, and returns once it has written a byte. Its
 * arguments end at the first NULL. */
pid_t start_program(const char *name, uint64_t seed, const char *first, const char *second);

/* Starts subject.c, and returns once it has saved a snapshot. */
pid_t start_subject(uint64_t seed, const char *snapshot, const char *journal);
void kill_subject(pid_t subject);

rk_position sent_in(const rk_snapshot *snapshot, const rk_sender *sender);
rk_position received_in(const rk_snapshot *snapshot, const rk_receiver *receiver);

#endif
