#include "snapshot/kit.h"

#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static char folder[] = "/tmp/rk-test-XXXXXX";
static size_t disk_room = SIZE_MAX;

/* Killed subjects leave their stats files, so those go there too. */
void enter_scratch_folder(void)
{
    cr_assert(mkdtemp(folder) && !chdir(folder) && !setenv("RK_STATS_DIR", folder, 1));
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place)
{
    (void)facts, (void)kind, (void)place;
    return remove(path);
}

void leave_scratch_folder(void)
{
    cr_assert(!nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS));
}

struct file read_file(const char *path)
{
    struct stat facts;
    int fd = open(path, O_RDONLY);
    cr_assert(fd >= 0 && !fstat(fd, &facts), "cannot open %s", path);
    struct file file = { malloc((size_t)facts.st_size + 1), (size_t)facts.st_size };
    cr_assert(file.bytes && read(fd, file.bytes, file.size) == facts.st_size && !close(fd));
    return file;
}

void write_file(const char *path, const void *bytes, size_t size)
{
    int fd = open(path, O_WRONLY | O_CREAT, 0600);
    if (fd < 0 || write(fd, bytes, size) != (ssize_t)size || ftruncate(fd, (off_t)size) ||
        close(fd))
        cr_assert_fail("cannot write %s", path);
}

void limit_disk(size_t bytes)
{
    __atomic_store_n(&disk_room, bytes, __ATOMIC_RELAXED);
}

/* Stands in for the C library's. */
ssize_t pwrite(int fd, const void *buf, size_t n, off_t offset)
{
    size_t room = __atomic_load_n(&disk_room, __ATOMIC_RELAXED);
    if (!room) {
        errno = ENOSPC;
        return -1;
    }
    size_t size = n < room ? n : room;
    if (room != SIZE_MAX)
        limit_disk(room - size);
    return syscall(SYS_pwrite64, fd, buf, size, offset);
}

void keep_warning(void *buffer, rk_log_level level, const char *sentence)
{
    if (level == RK_LOG_WARNING && strstr(sentence, "journal"))
        snprintf(buffer, 2 * RK_TEXT_SIZE, "%s", sentence);
}

struct outcome finish_pipeline(struct pipeline *pipeline, uint64_t entries)
{
    struct outcome outcome = { 0 };
    MUST(pipeline_finish(pipeline, entries));
    outcome.digest = pipeline->digest;
    for (uint32_t stage = 0; stage < pipeline->stages; stage++) {
        MUST(rk_drain(pipeline->actors[stage], PATIENCE));
        rk_actor_stats stats = actor_stats(pipeline->actors[stage]);
        MUST_EQUAL(stats.state, RK_ACTOR_ENDED);
        outcome.offered += stats.messages_offered;
        outcome.processed += stats.block.messages_processed;
        outcome.failed += stats.messages_failed;
        outcome.keys += stats.keys;
    }
    MUST(rk_close(pipeline->runtime));
    return outcome;
}

struct outcome expected_outcome(uint64_t seed, uint64_t entries)
{
    struct pipeline pipeline;
    MUST(pipeline_build(&pipeline, seed, ALL_ON_SIMD));
    MUST(rk_start(pipeline.runtime));
    return finish_pipeline(&pipeline, entries);
}

void must_finish_as(struct pipeline *pipeline, uint64_t entries, const struct outcome *expected)
{
    struct outcome outcome = finish_pipeline(pipeline, entries);
    for (uint32_t stage = 0; stage < STAGES; stage++)
        MUST_EQUAL(outcome.digest.messages[stage], expected->digest.messages[stage]);
    cr_assert_arr_eq(&outcome.digest, &expected->digest, sizeof outcome.digest,
                     "the outputs of seed %llu differ", (unsigned long long)pipeline->seed);
    MUST_EQUAL(outcome.offered, expected->offered);
    MUST_EQUAL(outcome.processed, expected->processed);
    MUST_EQUAL(outcome.failed, expected->failed);
    MUST_EQUAL(outcome.keys, expected->keys);
}

pid_t start_program(const char *name, uint64_t seed, const char *first, const char *second)
{
    struct path program = beside_tests(name);
    char number[24], sign;
    const char *arguments[] = { program.text, number, first, second, NULL };
    posix_spawn_file_actions_t actions;
    int ends[2];
    pid_t subject;
    snprintf(number, sizeof number, "%llu", (unsigned long long)seed);
    cr_assert(!pipe2(ends, O_CLOEXEC) && !posix_spawn_file_actions_init(&actions) &&
              !posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO) &&
              !posix_spawn(&subject, program.text, &actions, NULL, (char **)arguments, environ));
    cr_assert(!posix_spawn_file_actions_destroy(&actions) && !close(ends[1]));
    cr_assert(read(ends[0], &sign, 1) == 1 && !close(ends[0]), "the subject gave up");
    return subject;
}

pid_t start_subject(uint64_t seed, const char *snapshot, const char *journal)
{
    return start_program("ledger-subject", seed, snapshot, journal);
}

void kill_subject(pid_t subject)
{
    int how;
    cr_assert(!kill(subject, SIGKILL) && waitpid(subject, &how, 0) == subject);
    cr_assert(WIFSIGNALED(how) && WTERMSIG(how) == SIGKILL, "the subject ended by itself");
}

rk_position sent_in(const rk_snapshot *snapshot, const rk_sender *sender)
{
    rk_position position = { .size = sizeof position };
    MUST(rk_snapshot_sent(snapshot, sender, &position));
    return position;
}

rk_position received_in(const rk_snapshot *snapshot, const rk_receiver *receiver)
{
    rk_position position = { .size = sizeof position };
    MUST(rk_snapshot_received(snapshot, receiver, &position));
    return position;
}
