#include "top/terminal.h"

#include <curses.h>
#include <errno.h>
#include <poll.h>
#include <rk/base.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <term.h>
#include <termios.h>
#include <unistd.h>

#include "text.h"
#include "top/top.h"

enum { ESCAPE_DELAY_MS = 25 };

static const int signals[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGWINCH, SIGTSTP, SIGCONT };
enum { SIGNALS = sizeof signals / sizeof *signals };

static struct sigaction former[SIGNALS];
static SCREEN *screen;

/* Any thread may get a signal, so the handler rings a bell. It is never closed, as a handler may
 * still be running elsewhere. */
static int doorbell = -1;
static atomic_uint caught;

static void on_signal(int number)
{
    int saved = errno;
    atomic_fetch_or(&caught, 1u << number);
    (void)eventfd_write(doorbell, 1); /* if it fails, the next frame finds the signal */
    errno = saved;
}

static void handle(int number)
{
    struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART };
    sigaction(number, &action, NULL);
}

/* Done before newterm(), which then installs no handlers of its own. */
static void take_signals(void)
{
    atomic_store(&caught, 0);
    for (size_t at = 0; at < SIGNALS; at++)
        if (sigaction(signals[at], NULL, &former[at]) == 0 && former[at].sa_handler != SIG_IGN)
            handle(signals[at]);
}

static void return_signals(void)
{
    for (size_t at = 0; at < SIGNALS; at++)
        sigaction(signals[at], &former[at], NULL);
}

bool top_has_terminal(void)
{
    const char *type = getenv("TERM");
    int found;
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO)) {
        complain("the screen needs a terminal, and the standard %s is not one",
                 isatty(STDOUT_FILENO) ? "input" : "output");
        return false;
    }
    if (setupterm(NULL, STDOUT_FILENO, &found) != OK) {
        complain("the terminal's type '%s' is unknown; try TERM=xterm", type ? type : "");
        return false;
    }
    bool can_draw = tigetstr("cup") != NULL;
    del_curterm(cur_term);
    if (!can_draw)
        complain("a terminal of type '%s' cannot move its cursor; try TERM=xterm", type);
    return can_draw;
}

static void fit_to_window(void)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
        resize_term(size.ws_row, size.ws_col);
    clearok(curscr, TRUE);
}

/* Ctrl-S would block the next frame, and with it the way out. */
static void forbid_flow_control(void)
{
    struct termios modes;
    if (tcgetattr(STDIN_FILENO, &modes) != 0)
        return;
    modes.c_iflag &= ~(tcflag_t)IXON;
    if (tcsetattr(STDIN_FILENO, TCSANOW, &modes) == 0)
        def_prog_mode();
}

bool terminal_open(void)
{
    if (!top_has_terminal())
        return false;
    if (doorbell < 0) {
        doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
        if (doorbell < 0 || atexit(terminal_close) != 0) {
            complain("cannot prepare for signals: %s", strerror(errno));
            return false;
        }
    }
    take_signals();
    screen = newterm(NULL, stdout, stdin);
    if (!screen) {
        return_signals();
        complain("cannot set up the terminal");
        return false;
    }
    cbreak();
    noecho();
    nonl();
    nodelay(stdscr, TRUE);
    keypad(stdscr, TRUE);
    leaveok(stdscr, TRUE);
    typeahead(-1);
    set_escdelay(ESCAPE_DELAY_MS);
    curs_set(0);
    forbid_flow_control();
    fit_to_window();
    return true;
}

void terminal_close(void)
{
    if (!screen)
        return;
    endwin();
    delscreen(screen);
    screen = NULL;
    return_signals();
}

static void suspend(void)
{
    endwin();
    signal(SIGTSTP, SIG_DFL);
    raise(SIGTSTP);
    handle(SIGTSTP);
    doupdate();
}

static int obey(unsigned seen)
{
    if (seen & (1u << SIGINT | 1u << SIGTERM | 1u << SIGHUP | 1u << SIGQUIT))
        return TERMINAL_LEAVE;
    if (seen & 1u << SIGTSTP)
        suspend();
    if (seen & 1u << SIGCONT) /* the shell has had the terminal */
        reset_prog_mode();
    fit_to_window();
    return TERMINAL_NOTHING;
}

int terminal_wait(int64_t until_ns)
{
    for (bool has_waited = false, was_readable = false;; has_waited = true) {
        unsigned seen = atomic_exchange(&caught, 0);
        if (seen)
            return obey(seen);
        errno = 0;
        int key = getch();
        if (key != ERR)
            return key;
        if (was_readable && errno == EIO) /* the terminal is no longer this process's to read */
            return TERMINAL_LEAVE;
        int64_t left_ns = until_ns - rk_now_ns();
        if (left_ns <= 0 && has_waited)
            return TERMINAL_NOTHING;

        left_ns = left_ns > 0 ? left_ns : 0;
        struct timespec left = { left_ns / RK_SECOND, left_ns % RK_SECOND };
        struct pollfd watched[] = { { STDIN_FILENO, POLLIN }, { doorbell, POLLIN } };
        eventfd_t rings;
        if (ppoll(watched, 2, &left, NULL) < 0 && errno != EINTR)
            return TERMINAL_LEAVE;
        if (watched[0].revents & (POLLHUP | POLLERR | POLLNVAL))
            return TERMINAL_LEAVE;
        if (watched[1].revents && eventfd_read(doorbell, &rings) != 0 && errno != EAGAIN)
            return TERMINAL_LEAVE;
        was_readable = watched[0].revents;
    }
}

bool terminal_keeps_up(void)
{
    return poll(&(struct pollfd){ STDOUT_FILENO, POLLOUT }, 1, 0) != 0;
}
