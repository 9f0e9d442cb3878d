/* rkctl load on the screen of rkctl top, with keys that change its settings. */
#ifndef RKCTL_LOAD_SCREEN_H
#define RKCTL_LOAD_SCREEN_H

#include "generator.h"

/* Runs the generator, whose settings are chosen, until the user leaves. Its results are then those
 * since the last change. Returns 0 or a negative errno, and rk_last_error() then says why. */
int screen_run(struct generator *generator);

#endif
