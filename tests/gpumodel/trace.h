/* A record of executed instructions, for whoever tunes the kernel. */
#ifndef GPUMODEL_TRACE_H
#define GPUMODEL_TRACE_H

#include "machine.h"

void trace_begin(void);
void trace_instruction(const struct warp *warp, const struct instruction *in, uint32_t lanes);

/* Marks the last instruction as the one that completed a reply. */
void trace_reply(void);

/* Prints what each warp did between two times, and ends the record. */
void trace_print(int64_t from, int64_t to);

#endif
