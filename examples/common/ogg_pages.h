/* libsndfile decodes an Ogg file's first stream, and does not say where or whether that ends. */
#ifndef EXAMPLES_OGG_PAGES_H
#define EXAMPLES_OGG_PAGES_H

#include "file_view.h"

/* The offset after the first stream's last page. Fails if it is cut, damaged or not alone. */
sf_count_t end_of_ogg_stream(const file_view *view);

#endif
