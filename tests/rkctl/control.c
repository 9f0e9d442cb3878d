/* The control socket: rkctl's requests, and callers and owners that misbehave. */
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "graph/graph.h"
#include "launch.h"
#include "program.h"
#include "stats/stats_folder.h"
#include "supervisor/control/callers.h"
#include "support/numbers.h"

static void set_up(void)
{
    stats_folder_make();
    MUST(setenv("RK_BACKEND", "simd", 1));
}

TestSuite(control, .init = set_up, .fini = stats_folder_remove);

static struct rig open_pipe(const char *type, rk_runtime_opts opts)
{
    opts.name = opts.name ? opts.name : "pipe";
    return open_rig(&number_module, type, &(struct rig_opts){ .runtime = opts });
}

static struct sockaddr_un address_of(const char *name)
{
    char entry[RK_STATS_ENTRY_SIZE];
    rk_stats_entry(entry, RK_STATS_CONTROL, name);
    return rk_control_address(-1, entry);
}

static int dial_at(struct sockaddr_un address)
{
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    MUST(connect(fd, (const struct sockaddr *)&address, sizeof address));
    return fd;
}

static int dial(void)
{
    return dial_at(address_of("pipe"));
}

static struct rk_control_reply await_reply(int fd)
{
    struct rk_control_reply reply;
    MUST_EQUAL(poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, PATIENCE / MILLISECOND), 1);
    MUST_EQUAL(recv(fd, &reply, sizeof reply, 0), sizeof reply);
    return reply;
}

static struct rk_control_reply exchange(int fd, const void *bytes, size_t size)
{
    MUST_EQUAL(send(fd, bytes, size, MSG_NOSIGNAL), size);
    struct rk_control_reply reply = await_reply(fd);
    close(fd);
    return reply;
}

static void expect_refusal(struct outcome run, int code, const char *words)
{
    cr_expect_eq(run.code, code, "%d: %s", run.code, run.errors);
    expect_holds(run.errors, words);
}

static const struct rk_control_request pause_request = { RK_CONTROL_MAGIC, RK_CONTROL_PAUSE, 0,
                                                         "recount" };

Test(control, rkctl_pauses_and_resumes_and_nothing_is_lost)
{
    struct rig rig = open_pipe("recount", (rk_runtime_opts){ 0 });
    echo_numbers(&rig, 0, 5);
    MUST_EQUAL(rkctl("pause", "pipe", "recount").code, 0);
    send_numbers(rig.sender, 5, 20);
    MUST_EQUAL(try_receive(rig.receiver, 20 * MILLISECOND), -ETIMEDOUT);
    MUST_EQUAL(actor_stats(rig.actor).state, RK_ACTOR_PAUSED);
    MUST_EQUAL(rkctl("resume", "pipe", "recount").code, 0);
    expect_numbers(rig.receiver, 5, 20);

    expect_refusal(rkctl("pause", "pipe", "\x1b"), 3, "this runtime has no actor named '\\x1b'");
    expect_refusal(rkctl("pause", "other", "recount"), 3, "no runtime named 'other'");
    expect_refusal(rkctl("move", "pipe", "recount", "auto"), 2, "'auto' names no device");
    MUST_EQUAL(rk_control_move("pipe", "recount", (rk_backend)77, PATIENCE), -EINVAL);
    char own[RK_TEXT_SIZE];
    MUST_EQUAL(rk_move(rig.actor, RK_BACKEND_CUDA), -ENODEV);
    snprintf(own, sizeof own, "rkctl: %s\n", rk_last_error());
    expect_refusal(rkctl("move", "pipe", "recount", "cuda"), 1, own);
    expect_refusal(rkctl("pause", "pipe"), 2, "missing");
    expect_refusal(rkctl("resume", "pipe", "recount", "more"), 2, "'more'");
    expect_refusal(rkctl("pause", "../pipe", "recount"), 2, "'/'");
    expect_refusal(rkctl("pause", "pipe", "recount", "--timeout", "nan"), 2, "'nan'");
    finish_rig(&rig);
    MUST_EQUAL(stats_folder_entries(), 0);
}

Test(control, garbage_and_silent_callers_harm_nobody)
{
    struct rig rig = open_pipe("recount", (rk_runtime_opts){ 0 });
    int silent[8];
    for (size_t at = 0; at < COUNT_OF(silent); at++)
        silent[at] = dial();
    for (int callers = 0; callers < 40; callers++)
        close(dial());
    for (size_t size = 1; size < sizeof pause_request; size++)
        MUST_EQUAL(exchange(dial(), &pause_request, size).status, -EPROTO);
    static char noise[20000];
    for (size_t size = sizeof pause_request; size < sizeof noise; size *= 2) {
        fill_payload(noise, size, size);
        MUST_EQUAL(exchange(dial(), noise, size).status, -EPROTO);
    }
    struct rk_control_request odd = pause_request;
    memset(odd.actor, 'a', sizeof odd.actor);
    MUST_EQUAL(exchange(dial(), &odd, sizeof odd).status, -EPROTO);
    odd = pause_request;
    odd.verb = 99;
    MUST_EQUAL(exchange(dial(), &odd, sizeof odd).status, -EOPNOTSUPP);

    echo_numbers(&rig, 0, 5);
    MUST(rk_control_resume("pipe", "recount", PATIENCE));
    finish_rig(&rig);
    for (size_t at = 0; at < COUNT_OF(silent); at++)
        close(silent[at]);
}

static bool is_hung_up(int fd)
{
    return poll(&(struct pollfd){ fd, 0, 0 }, 1, 0) == 1;
}

/* Callers are let in in order, so once this is refused all before it have been seen. */
static void await_refusal_of_garbage(void)
{
    MUST_EQUAL(exchange(dial(), "?", 1).status, -EPROTO);
}

Test(control, silent_callers_make_room_for_others)
{
    struct rig rig = open_pipe("recount", (rk_runtime_opts){ 0 });
    int silent[RK_CONTROL_PLACES + 8];
    for (size_t at = 0; at < COUNT_OF(silent); at++)
        silent[at] = dial();
    MUST(rk_control_resume("pipe", "recount", PATIENCE));
    /* The oldest have gone, and not for having been silent too long. */
    cr_assert(is_hung_up(silent[8]) && !is_hung_up(silent[10]));
    finish_rig(&rig);
    for (size_t at = 0; at < COUNT_OF(silent); at++)
        close(silent[at]);
}

Test(control, a_request_that_timed_out_is_never_carried_out)
{
    struct rig rig = open_pipe("recount", (rk_runtime_opts){ 0 });
    MUST(rk_graph_lock(rig.runtime));
    MUST_FAIL(rk_control_pause("pipe", "recount", 20 * MILLISECOND), -ETIMEDOUT, "will not act");
    rk_graph_unlock(rig.runtime);
    /* Requests are taken in order, so the first has had its turn after this one. */
    MUST_EQUAL(rk_control_pause("pipe", "nobody", PATIENCE), -ENOENT);
    echo_numbers(&rig, 0, 5);
    finish_rig(&rig);
}

Test(control, a_stuck_handler_gives_the_runtimes_own_error)
{
    struct rig rig = open_pipe("dawdle", (rk_runtime_opts){ .deadline_ns = 300 * MILLISECOND });
    char sentence[512] = "";
    int status = 0, early = 0;
    /* On a busy machine the handler may not have begun, or may end too soon: try it longer. */
    for (int64_t stuck_ns = SECOND; status != -ETIMEDOUT || early != -EINPROGRESS; stuck_ns *= 2) {
        cr_assert_lt(stuck_ns, PATIENCE, "%d and %d", early, status);
        send_delay(rig.sender, stuck_ns);
        sleep_ns(stuck_ns / 20);
        early = rk_control_resume("pipe", "dawdle", 150 * MILLISECOND);
        status = rk_control_resume("pipe", "dawdle", PATIENCE);
        snprintf(sentence, sizeof sentence, "%s", rk_last_error());
        await_delay(rig.receiver, stuck_ns);
    }
    expect_holds(sentence, "handler");
    finish_rig(&rig);
}

Test(control, a_stopped_or_dead_owner_holds_nobody_up_and_its_successor_is_heard)
{
    struct subject first = launch_running("pipe");
    MUST(kill(first.pid, SIGSTOP));
    MUST_EQUAL(waitpid(first.pid, NULL, WUNTRACED), first.pid);
    expect_refusal(rkctl("pause", "pipe", "picky", "--timeout", "0.05"), 1, "did not take");
    for (int callers = 0; callers < 80; callers++) /* more than can wait to be accepted */
        MUST_EQUAL(rk_control_pause("pipe", "picky", MILLISECOND), -ETIMEDOUT);
    MUST(kill(first.pid, SIGCONT));
    MUST_EQUAL(rk_control_pause("pipe", "nobody", PATIENCE), -ENOENT);
    work(&first);

    MUST(kill(first.pid, SIGKILL));
    MUST_EQUAL(dismiss(&first), -1);
    expect_refusal(rkctl("pause", "pipe", "picky"), 1, "is dead");
    struct subject second = launch_running("pipe");
    MUST_EQUAL(rkctl("resume", "pipe", "picky").code, 0);
    MUST_EQUAL(dismiss(&second), 0);
    MUST_EQUAL(stats_folder_entries(), 0);
}

Test(control, a_dead_owners_socket_goes_with_its_stats_file)
{
    for (int at = 0; at < RK_STATS_DEAD_KEPT + 5; at++) {
        char name[32];
        snprintf(name, sizeof name, "dead-%d", at);
        rk_runtime_stats runtime = made_up_runtime(name, 0);
        abandon(publish_live(&runtime, NULL));
        MUST(mknod(address_of(name).sun_path, S_IFSOCK | 0600, 0));
    }
    MUST(rk_close(open_runtime(&number_module, NULL)));
    MUST_EQUAL(stats_folder_entries(), 2 * RK_STATS_DEAD_KEPT);
}

static int count_sockets(void)
{
    int count = 0;
    struct stat status;
    for (int fd = 0; fd < 256; fd++) {
        char path[32]; /* to TSan, fstat() on another thread's descriptor is a race */
        snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
        count += stat(path, &status) == 0 && S_ISSOCK(status.st_mode);
    }
    return count;
}

static int dial_and_ask(const struct rk_control_request *request)
{
    int fd = dial();
    MUST_EQUAL(send(fd, request, sizeof *request, MSG_NOSIGNAL), sizeof *request);
    return fd;
}

Test(control, behind_a_long_request_callers_are_heard_and_dead_ones_dropped)
{
    struct rig rig = open_pipe("recount", (rk_runtime_opts){ 0 });
    int before = count_sockets();
    MUST(rk_graph_lock(rig.runtime));
    int first = dial_and_ask(&pause_request), dead = dial_and_ask(&pause_request);
    await_refusal_of_garbage();
    close(dead);
    WAIT_UNTIL(count_sockets() == before + 2); /* both ends of the first call */
    rk_graph_unlock(rig.runtime);
    MUST_EQUAL(await_reply(first).stage, RK_CONTROL_BEGUN);
    MUST(await_reply(first).status);
    close(first);
    MUST(rk_close(rig.runtime));
}

static void note_order(void *order, rk_log_level level, const char *sentence)
{
    (void)level;
    if (strstr(sentence, "through the control socket"))
        ((char *)order)[strlen(order)] = strstr(sentence, "paused") ? 'p' : 'r';
}

Test(control, a_process_with_many_requests_takes_turns_with_another)
{
    int many[RK_CONTROL_PLACES + 8];
    char order[COUNT_OF(many) + 2] = "";
    struct rig rig =
        open_pipe("recount", (rk_runtime_opts){ .log = note_order, .log_context = order });
    struct rk_control_request resume = pause_request;
    resume.verb = RK_CONTROL_RESUME;
    MUST(rk_graph_lock(rig.runtime));
    for (size_t at = 0; at < COUNT_OF(many); at++) {
        many[at] = dial();
        (void)send(many[at], &pause_request, sizeof pause_request, MSG_NOSIGNAL); /* or dismissed */
    }
    /* The connection belongs to the process that makes it, whoever uses it afterwards. */
    struct sockaddr_un address = address_of("pipe");
    int other = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0), how;
    pid_t child = fork_child();
    if (child == 0)
        _exit(connect(other, (const struct sockaddr *)&address, sizeof address) ||
              send(other, &resume, sizeof resume, MSG_NOSIGNAL) < 0);
    cr_assert(waitpid(child, &how, 0) == child && !how);
    int last = dial();
    WAIT_UNTIL(is_hung_up(last));
    rk_graph_unlock(rig.runtime);

    MUST_EQUAL(await_reply(other).stage, RK_CONTROL_BEGUN);
    MUST(rk_close(rig.runtime));
    cr_assert(!strncmp(order, "pr", 2), "the order was %s", order);
    for (size_t at = 0; at < COUNT_OF(many); at++)
        close(many[at]);
    close(last);
    close(other);
}

static void *resume_patiently(void *status)
{
    *(int *)status = rk_control_resume("pipe", "recount", PATIENCE);
    return NULL;
}

Test(control, a_call_that_finds_no_room_asks_again)
{
    struct rig rig = open_pipe("recount", (rk_runtime_opts){ 0 });
    pthread_t threads[RK_CONTROL_PLACES - 1];
    int statuses[COUNT_OF(threads)], before = count_sockets();
    MUST(rk_graph_lock(rig.runtime));
    for (size_t at = 0; at < COUNT_OF(threads); at++)
        MUST(pthread_create(&threads[at], NULL, resume_patiently, &statuses[at]));
    WAIT_UNTIL(count_sockets() == before + 2 * (int)COUNT_OF(threads));
    MUST_FAIL(rk_control_pause("pipe", "recount", 100 * MILLISECOND), -ETIMEDOUT, "will not act");
    rk_graph_unlock(rig.runtime);
    for (size_t at = 0; at < COUNT_OF(threads); at++)
        cr_assert(!pthread_join(threads[at], NULL) && !statuses[at]);
    finish_rig(&rig);
}

Test(control, a_forked_child_holds_none_of_its_sockets)
{
    int before = count_sockets(), status;
    struct rig rig = open_pipe("recount", (rk_runtime_opts){ 0 });
    int caller = dial();
    WAIT_UNTIL(count_sockets() == before + 3); /* the listener, and both ends of the call */
    pid_t child = fork_child();
    if (child == 0)
        _exit(count_sockets() - before);
    MUST_EQUAL(waitpid(child, &status, 0), child);
    cr_expect(WIFEXITED(status) && WEXITSTATUS(status) == 1, "more than the test's own socket");
    close(caller);
    MUST(rk_control_resume("pipe", "recount", PATIENCE));
    finish_rig(&rig);
    MUST_EQUAL(count_sockets(), before);
}

Test(control, it_can_be_switched_off)
{
    for (int by_variable = 0; by_variable < 2; by_variable++) {
        MUST(setenv("RK_CONTROL", by_variable ? "off" : "on", 1));
        MUST(mknod(address_of("pipe").sun_path, S_IFSOCK | 0600, 0)); /* a dead owner's */
        struct rig rig =
            open_pipe("recount", (rk_runtime_opts){ .flags = by_variable ? 0 : RK_NO_CONTROL });
        MUST_EQUAL(stats_folder_entries(), 1);
        expect_refusal(rkctl("pause", "pipe", "recount"), 1, "takes no requests");
        finish_rig(&rig);
    }
    rk_runtime *runtime;
    rk_runtime_opts opts = { .size = sizeof opts, .flags = UINT64_C(1) << 63 };
    MUST_FAIL(rk_open(&number_module, &opts, &runtime), -EINVAL, "flag");
    MUST(setenv("RK_CONTROL", "0", 1));
    MUST_FAIL(rk_open(&number_module, NULL, &runtime), -EINVAL, "on or off");
}

Test(control, something_else_in_the_sockets_place_is_left_alone_and_noted)
{
    MUST(mknod(address_of("pipe").sun_path, S_IFREG | 0600, 0));
    struct rig rig = open_pipe("recount", (rk_runtime_opts){ 0 });
    rk_runtime_stats stats = runtime_stats(rig.runtime);
    expect_holds(stats.notes, "rkctl cannot control this runtime");
    expect_holds(stats.notes, "RK_STATS_DIR");
    MUST_FAIL(rk_control_pause("pipe", "recount", PATIENCE), -EPERM, "not a socket");
    echo_numbers(&rig, 0, 5);
    finish_rig(&rig);
    MUST_EQUAL(stats_folder_entries(), 1);
}

Test(control, the_longest_name_works_in_a_deep_folder)
{
    char folder[PATH_MAX], name[RK_NAME_SIZE] = "";
    snprintf(folder, sizeof folder, "%s/%0200d", rk_stats_folder_path(), 0);
    memset(name, 'n', sizeof name - 1);
    MUST(mkdir(folder, 0700));
    MUST(setenv("RK_STATS_DIR", folder, 1));
    struct rig rig = open_pipe("recount", (rk_runtime_opts){ .name = name });
    MUST_EQUAL(rkctl("pause", name, "recount").code, 0);
    MUST_EQUAL(actor_stats(rig.actor).state, RK_ACTOR_PAUSED);
    MUST(rk_close(rig.runtime));
    MUST(rmdir(folder));
}

Test(control, only_the_owner_is_obeyed)
{
    struct stat status;
    umask(0);
    struct rig rig = open_pipe("recount", (rk_runtime_opts){ 0 });
    struct sockaddr_un address = address_of("pipe");
    MUST(stat(address.sun_path, &status));
    MUST_EQUAL(status.st_mode & 0777, 0600);
    MUST(chmod(rk_stats_folder_path(), 0755));
    MUST(chmod(address.sun_path, 0666));
    uid_t owner = geteuid();
    if (seteuid(owner + 1) != 0) {
        finish_rig(&rig);
        cr_skip_test("only root can call as another user");
    }
    int stranger = dial_at(address);
    MUST(seteuid(owner));
    MUST_EQUAL(exchange(stranger, &pause_request, sizeof pause_request).status, -EPERM);
    echo_numbers(&rig, 0, 5);
    finish_rig(&rig);
}
