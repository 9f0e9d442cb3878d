/* `rkctl top` in a tmux server of the test's own. Patterns are extended regular expressions, in
 * which ^ and $ match at each line. */
#ifndef TESTS_TOP_TMUX_H
#define TESTS_TOP_TMUX_H

#include <stdbool.h>
#include <sys/types.h>

#include "rkctl/program.h"

/* A suite's init and fini. */
void top_set_up(void);
void top_tear_down(void);

/* `environment` is assignments for env(1), and `arguments` follow "rkctl top"; sh splits both. */
void top_start(int columns, int rows, const char *environment, const char *arguments);

pid_t top_pid(void);
void top_resize(int columns, int rows);

/* As tmux names it: "q", "Down", "C-c". */
void press(const char *key);

/* Called between looks at the screen. */
extern void (*while_waiting)(void);

/* Waits for the pattern, and returns the screen that has it, valid until the next look. */
const char *await(const char *pattern);

/* The first group of the pattern that await() last found. */
const char *awaited_group(void);

bool screen_has(const char *screen, const char *pattern);

/* With the escape sequences of its colours. */
const char *styled_screen(void);

/* Expects that it ends with 0, says nothing, and leaves the terminal as it found it. */
void expect_clean_exit(void);
void top_quit(void);

#define expect_on(screen, pattern) \
    cr_expect(screen_has(screen, pattern), "no /%s/ on:\n%s", pattern, screen)
#define expect_not_on(screen, pattern) \
    cr_expect_not(screen_has(screen, pattern), "/%s/ is on:\n%s", pattern, screen)

#endif
