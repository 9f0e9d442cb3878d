/* A pipeline from a file to a file, with a snapshot folder, that is killed again and again. Each
 * start has other shards. */
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "snapshot/kit.h"
#include "snapshot/mixer.h"

TestSuite(kills, .init = enter_scratch_folder, .fini = leave_scratch_folder);

static const char title[sizeof(entry)] = "was there first";

static struct mixed write_input(uint64_t *random, size_t count)
{
    struct reference reference = { 0 };
    entry *input = calloc(count, sizeof *input);
    for (size_t at = 0; at < count; at++) {
        input[at].value = next_random(random);
        input[at].extra = random_below(random, MIXER_KEYS);
        reference_send(&reference, input[at].extra, input[at].value);
    }
    reference_end(&reference);
    write_file("in", input, count * sizeof *input);
    free(input);
    return reference.mixed;
}

static void start_afresh(void)
{
    cr_assert(!unlink("state/" RK_SNAPSHOT_FILE) || errno == ENOENT);
    write_file("outputs/out", title, sizeof title);
    write_file("synced", &(struct synced){ sizeof title }, sizeof(struct synced));
}

/* The snapshot keeps its newest name, which is the worst that can happen to the output. */
static void cut_power(void)
{
    struct file file = read_file("synced");
    const struct synced *synced = (const void *)file.bytes;
    cr_assert(synced->has_output_name && !synced->has_unsynced_snapshot);
    cr_assert(!truncate("outputs/out", (off_t)synced->output_size));
    free(file.bytes);
}

static void expect_output(const struct mixed *expected)
{
    enum { LAST = MIXERS - 1 };
    struct file file = read_file("outputs/out");
    struct mixed mixed = { 0 };
    cr_assert(!memcmp(file.bytes, title, sizeof title));
    MUST_EQUAL(file.size, (expected->counts[LAST] + 1) * sizeof(entry));
    for (size_t at = 1; at < file.size / sizeof(entry); at++)
        mixed_add(&mixed, LAST, ((const entry *)(const void *)file.bytes)[at]);
    cr_assert_arr_eq(mixed.sums[LAST], expected->sums[LAST], sizeof mixed.sums[LAST]);
    free(file.bytes);
}

static off_t output_size(void)
{
    struct stat about;
    cr_assert(!stat("outputs/out", &about));
    return about.st_size;
}

/* Lets it run until its output has about `size` bytes, and kills it. False if it had finished. */
static bool kill_at(pid_t subject, off_t size)
{
    int how;
    pid_t ended;
    WAIT_UNTIL((ended = waitpid(subject, &how, WNOHANG)) || output_size() >= size);
    cr_assert(ended || (!kill(subject, SIGKILL) && waitpid(subject, &how, 0) == subject));
    cr_assert(WIFSIGNALED(how) ? WTERMSIG(how) == SIGKILL : !WEXITSTATUS(how), "it failed");
    return WIFSIGNALED(how);
}

static uint64_t saved_messages(void)
{
    rk_snapshot *snapshot;
    rk_snapshot_actor_info first = { .size = sizeof first };
    MUST(rk_snapshot_load("state/" RK_SNAPSHOT_FILE, &snapshot));
    MUST(rk_snapshot_actor(snapshot, 0, &first));
    rk_snapshot_free(snapshot);
    return first.processed;
}

/* Only a kill that leaves a snapshot from the middle of the stream counts. */
static void survive_kills(bool cuts_power)
{
    const bool is_slow = IS_SANITIZED || is_on_device();
    const size_t count = is_on_device() ? 3000 : is_slow ? 30000 : 200000;
    uint64_t random = cuts_power;
    const struct mixed expected = write_input(&random, count);
    const off_t whole = (off_t)((expected.counts[MIXERS - 1] + 1) * sizeof(entry));
    cr_assert(!mkdir("outputs", 0700));
    for (int left = is_slow ? 4 : 200; left > 0;) {
        start_afresh();
        for (bool was_killed = true; was_killed;) {
            const off_t size = output_size() + (off_t)random_below(&random, (uint64_t)whole / 4);
            was_killed = kill_at(start_program("mixer-subject", next_random(&random), NULL, NULL),
                                 left > 0 ? size : 2 * whole);
            if (cuts_power)
                cut_power();
            left -= was_killed && saved_messages() % count;
        }
        expect_output(&expected);
    }
}

Test(kills, leave_the_output_of_an_unbroken_run)
{
    survive_kills(false);
}

Test(kills, do_so_too_if_all_unsynced_writes_are_dropped)
{
    survive_kills(true);
}
