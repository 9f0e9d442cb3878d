/* Taggers append their tags to a sound file of any format, and some writers pad it with zeros. */
#ifndef EXAMPLES_TAGS_H
#define EXAMPLES_TAGS_H

#include <stdbool.h>

#include "file_view.h"

bool ends_in_id3v1(const file_view *view);

/* True if the rest of the file is whole tags and, `with_padding`, zeros. A decoder reads into a tag
 * before it gives up, so the first may start a little before `offset`. */
bool only_tags_follow(const file_view *view, sf_count_t offset, bool with_padding);

#endif
