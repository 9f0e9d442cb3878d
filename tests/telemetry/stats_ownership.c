/* Who gets a name, who counts as alive, and what is cleared away. */
#include <criterion/criterion.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "stats/stats_folder.h"
#include "stats_fixture.h"

TestSuite(stats_ownership, .init = stats_folder_make, .fini = stats_folder_remove);

static struct rk_stats_file *own(const char *name)
{
    rk_runtime_stats runtime = made_up_runtime(name, 0);
    return publish_live(&runtime, NULL);
}

static int try_to_own(const char *name)
{
    rk_runtime_stats runtime = made_up_runtime(name, 0);
    struct rk_stats_file *file;
    int status = rk_stats_file_create(&runtime, &file);
    rk_stats_file_remove(file);
    return status;
}

static int append_name(void *names, const char *name)
{
    char *end = (char *)names + strlen(names);
    snprintf(end, RK_NAME_SIZE + 1, "%s,", name);
    return strcmp(name, "stop") == 0 ? 7 : 0;
}

Test(stats_ownership, a_live_name_is_refused_also_after_reads_in_the_same_process)
{
    struct rk_stats_file *file = own("taken");
    cr_assert_eq(state_of("taken"), RK_RUNNING);
    cr_assert_eq(try_to_own("taken"), -EEXIST);
    cr_assert_not_null(strstr(rk_last_error(), "'taken' is in use"));
    cr_assert_eq(state_of("taken"), RK_RUNNING);
    cr_assert_eq(stats_folder_entries(), 1);
    rk_stats_file_remove(file);
}

Test(stats_ownership, a_forked_child_neither_keeps_nor_ends_its_parents_claim)
{
    struct rk_stats_file *file = own("parent");
    int disowned[2];
    char byte = 0;
    cr_assert_eq(pipe(disowned), 0);
    pid_t child = fork_child();
    if (child == 0) {
        abandon(file);
        _exit(write(disowned[1], &byte, 1) == 1 ? pause() : 1);
    }
    close(disowned[1]);
    cr_assert_eq(read(disowned[0], &byte, 1), 1);
    cr_assert_eq(state_of("parent"), RK_RUNNING);
    abandon(file);
    cr_assert_eq(state_of("parent"), RK_DEAD);
    kill_child(child);
}

Test(stats_ownership, an_owner_whose_file_was_removed_leaves_its_successor_alone)
{
    struct rk_stats_file *first = own("twice");
    cr_assert_eq(unlink(stats_path("twice").text), 0);
    struct rk_stats_file *second = own("twice");
    rk_stats_file_remove(first);
    cr_assert_eq(state_of("twice"), RK_RUNNING);
    rk_stats_file_remove(second);
}

enum { RACERS = 4, RACES = 200 };
static pthread_barrier_t start_line;
static atomic_bool races_over;

struct racer {
    pthread_t thread;
    struct rk_stats_file *file;
    int status;
};

static void *race(void *argument)
{
    struct racer *racer = argument;
    rk_runtime_stats runtime = made_up_runtime("prize", 0);
    pthread_barrier_wait(&start_line);
    racer->status = rk_stats_file_create(&runtime, &racer->file);
    return NULL;
}

static void *read_throughout(void *bad_reads)
{
    while (!races_over) {
        rk_runtime_stats runtime;
        int status = read_figures("prize", &runtime, NULL);
        *(int *)bad_reads += status != 0 && status != -ENOENT;
    }
    return NULL;
}

Test(stats_ownership, one_racer_wins_a_free_or_dead_name_while_a_reader_watches)
{
    pthread_t reader;
    int bad_reads = 0;
    cr_assert_eq(pthread_barrier_init(&start_line, NULL, RACERS), 0);
    cr_assert_eq(pthread_create(&reader, NULL, read_throughout, &bad_reads), 0);
    for (int round = 0; round < RACES; round++) {
        struct racer racers[RACERS];
        for (int at = 0; at < RACERS; at++)
            cr_assert_eq(pthread_create(&racers[at].thread, NULL, race, &racers[at]), 0);
        int winners = 0, refused = 0;
        for (int at = 0; at < RACERS; at++) {
            cr_assert_eq(pthread_join(racers[at].thread, NULL), 0);
            winners += racers[at].status == 0;
            refused += racers[at].status == -EEXIST;
        }
        cr_assert(winners == 1 && refused == RACERS - 1, "%d won, %d lost", winners, refused);
        for (int at = 0; at < RACERS; at++)
            (round % 4 ? abandon : rk_stats_file_remove)(racers[at].file);
    }
    races_over = true;
    cr_assert_eq(pthread_join(reader, NULL), 0);
    cr_assert_eq(bad_reads, 0);
}

Test(stats_ownership, an_heir_stopped_halfway_blocks_the_name_but_not_for_ever)
{
    abandon(own("estate"));
    int heir = open(stats_path("estate").text, O_RDWR);
    cr_assert_eq(rk_stats_try_lock(heir, RK_STATS_HEIR_LOCK), 0);
    cr_assert_eq(state_of("estate"), RK_DEAD);
    cr_assert_eq(try_to_own("estate"), -EEXIST);
    close(heir);
    cr_assert_eq(try_to_own("estate"), 0);
}

Test(stats_ownership, names_are_listed_in_order_until_the_visitor_stops)
{
    char names[512] = "";
    struct rk_stats_file *file = own("b");
    abandon(own(".."));
    abandon(own("z"));
    cr_assert_eq(rk_stats_list(append_name, names), 0);
    cr_assert_str_eq(names, "..,b,z,");
    abandon(own("stop"));
    names[0] = '\0';
    cr_assert_eq(rk_stats_list(append_name, names), 7);
    cr_assert_str_eq(names, "..,b,stop,");
    rk_stats_file_remove(file);
}

static void date_file(const char *path, time_t seconds)
{
    struct timespec times[2] = { { .tv_sec = seconds }, { .tv_sec = seconds } };
    cr_assert_eq(utimensat(AT_FDCWD, path, times, 0), 0);
}

Test(stats_ownership, only_the_newest_dead_files_are_kept)
{
    struct rk_stats_file *old_but_live = own("live");
    date_file(stats_path("live").text, 1);
    for (int at = 0; at < 50; at++) {
        char name[32];
        snprintf(name, sizeof name, "dead-%d", at);
        abandon(own(name));
        date_file(stats_path(name).text, 1000 + at);
    }
    cr_assert_eq(try_to_own("next"), 0);
    cr_assert_eq(stats_folder_entries(), RK_STATS_DEAD_KEPT + 1);
    cr_assert_eq(state_of("live"), RK_RUNNING);
    cr_assert_eq(state_of("dead-18"), RK_DEAD);
    cr_assert_neq(access(stats_path("dead-17").text, F_OK), 0);
    rk_stats_file_remove(old_but_live);
}

Test(stats_ownership, a_draft_is_cleared_away_once_it_is_old)
{
    char entry[RK_STATS_ENTRY_SIZE], path[PATH_MAX];
    rk_stats_entry(entry, RK_STATS_DRAFT, "1-2-3");
    snprintf(path, sizeof path, "%s/%s", rk_stats_folder_path(), entry);
    cr_assert_eq(mknod(path, S_IFREG | 0600, 0), 0);
    cr_assert_eq(try_to_own("next"), 0);
    cr_assert_eq(stats_folder_entries(), 1);
    date_file(path, 1000);
    cr_assert_eq(try_to_own("next"), 0);
    cr_assert_eq(stats_folder_entries(), 0);
}

static void expect_untrusted(const char *name)
{
    rk_runtime_stats runtime;
    char names[512] = "";
    cr_expect_eq(read_figures(name, &runtime, NULL), -EBADMSG, "%s", name);
    cr_expect_eq(try_to_own(name), -EPERM, "%s", name);
    cr_expect_not_null(strstr(rk_last_error(), "not a regular file of this user's"));
    cr_expect_eq(rk_stats_list(append_name, names), 0);
    cr_expect_str_empty(names);
}

Test(stats_ownership, links_fifos_and_folders_are_not_followed)
{
    char elsewhere[PATH_MAX];
    snprintf(elsewhere, sizeof elsewhere, "%s/elsewhere", rk_stats_folder_path());
    abandon(own("link"));
    cr_assert_eq(rename(stats_path("link").text, elsewhere), 0);
    cr_assert_eq(symlink(elsewhere, stats_path("link").text), 0);
    cr_assert_eq(mkfifo(stats_path("fifo").text, 0600), 0);
    cr_assert_eq(mkdir(stats_path("folder").text, 0700), 0);
    expect_untrusted("link");
    expect_untrusted("fifo");
    expect_untrusted("folder");
}

Test(stats_ownership, another_users_file_is_not_trusted)
{
    abandon(own("theirs"));
    if (chown(stats_path("theirs").text, geteuid() + 1, (gid_t)-1) != 0)
        cr_skip_test("only root can make a file of another user's");
    expect_untrusted("theirs");
}

Test(stats_ownership, a_missing_folder_is_named)
{
    char names[512] = "";
    cr_assert_eq(setenv("RK_STATS_DIR", stats_path("absent").text, 1), 0);
    cr_assert_eq(try_to_own("any"), -ENOENT);
    cr_assert_not_null(strstr(rk_last_error(), "absent"));
    cr_assert_eq(rk_stats_list(append_name, names), 0);
}
