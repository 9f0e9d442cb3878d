/* Starting without a fit terminal, and every way of leaving one. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>

#include "support/support.h"
#include "tmux.h"

TestSuite(terminal, .init = top_set_up, .fini = top_tear_down);

Test(terminal, bad_arguments_and_a_pipe_are_refused)
{
    struct outcome outcome = rkctl("top");
    MUST_EQUAL(outcome.code, 1);
    expect_holds(outcome.errors, "needs a terminal");
    cr_expect_str_empty(outcome.out);
    outcome = rkctl("top", "--refresh", "5");
    MUST_EQUAL(outcome.code, 2);
    expect_holds(outcome.errors, "10 to 60000 ms, not '5'");
    MUST_EQUAL(rkctl("top", "--refresh", "100ms").code, 2);
    MUST_EQUAL(rkctl("top", "one", "two").code, 2);
    MUST_EQUAL(rkctl("top", "").code, 2);
}

Test(terminal, one_that_cannot_show_a_screen_is_refused)
{
    top_start(80, 24, "TERM=dumb", "");
    await("exit 1, modes restored");
    top_start(80, 24, "TERM=no-such-type", "");
    await("exit 1, modes restored");
}

Test(terminal, is_restored_after_a_signal_however_slow_the_refresh)
{
    static const int signals[] = { SIGTERM, SIGHUP, SIGQUIT, 0 };
    for (size_t at = 0; at < COUNT_OF(signals); at++) {
        top_start(80, 24, "", "--refresh 60000");
        await("q quit");
        if (signals[at])
            MUST(kill(top_pid(), signals[at]));
        else
            press("C-c");
        expect_clean_exit();
    }
}

/* It is not the controlling terminal, so no SIGHUP comes. */
Test(terminal, that_goes_away_ends_the_program)
{
    struct path program = beside_tests("../bin/rkctl");
    int master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC), status = -1;
    MUST(master < 0 || grantpt(master) || unlockpt(master) || setenv("TERM", "xterm", 1));
    int slave = open(ptsname(master), O_RDWR | O_NOCTTY | O_CLOEXEC);
    cr_assert_geq(slave, 0);
    pid_t child = fork_child();
    if (child == 0) {
        if (dup2(slave, STDIN_FILENO) >= 0 && dup2(slave, STDOUT_FILENO) >= 0)
            execl(program.text, "rkctl", "top", "--refresh", "60000", (char *)NULL);
        _exit(127);
    }
    close(slave);
    char output[16384] = "";
    for (size_t length = 0; !strstr(output, "quit");) {
        MUST_EQUAL(poll(&(struct pollfd){ master, POLLIN }, 1, PATIENCE / MILLISECOND), 1);
        ssize_t got = read(master, output + length, sizeof output - 1 - length);
        cr_assert_gt(got, 0);
        length += (size_t)got;
    }
    close(master);
    WAIT_UNTIL(waitpid(child, &status, WNOHANG) == child);
    cr_expect(WIFEXITED(status) && WEXITSTATUS(status) <= 1, "status %#x", status);
}
