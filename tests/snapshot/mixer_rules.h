/* What the mixer computes. An entry's `extra` is its key. */
#ifndef TESTS_SNAPSHOT_MIXER_RULES_H
#define TESTS_SNAPSHOT_MIXER_RULES_H

#include "messages.h"

enum { MIXER_KEYS = 32 };

#define MIXED(state, value, factor) ((state)*31 + (value) * ((factor) + 1) + 1)
#define IS_FILTERED(value) ((value) % 7 == 0)

/* No two keys lead to the same one, so each key's order stays defined. */
#define NEXT_KEY(key) (((key)*5 + 1) % MIXER_KEYS)

#endif
