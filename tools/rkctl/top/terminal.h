/* Taking the terminal, waiting for keys and signals, and giving it back. */
#ifndef RKCTL_TOP_TERMINAL_H
#define RKCTL_TOP_TERMINAL_H

#include <stdbool.h>
#include <stdint.h>

/* Besides these, terminal_wait() gives characters and ncurses' key codes. */
enum { TERMINAL_NOTHING = -1, TERMINAL_LEAVE = -2 };

/* False after a complaint. */
bool terminal_open(void);

/* Returns early when the screen needs drawing again, as after a resize. */
int terminal_wait(int64_t until_ns);

/* False while the terminal takes no output, so that drawing would block. */
bool terminal_keeps_up(void);

void terminal_close(void);

#endif
