/* The options that a state folder was made with. Its open windows would be wrong for any others. */
#ifndef EXAMPLES_BARS_STATE_H
#define EXAMPLES_BARS_STATE_H

#include "arguments.h"

/* Notes the options in a folder without a snapshot, or else fails unless they are the noted ones.
 * Call it once the runtime has locked the folder. rk itself checks the feeds and the outputs. */
void state_check_options(const arguments *args);

#endif
