/* Turns bars and ranks into rows of CSV, as the encoders of their sinks. */
#ifndef EXAMPLES_BARS_ROWS_H
#define EXAMPLES_BARS_ROWS_H

#include <rk/rk.h>

#define BAR_HEADER "key,start,open,high,low,close,volume,count\n"
#define RANK_HEADER "start,rank,key,volume\n"

rk_encode_fn encode_bar, encode_rank;

#endif
