/* What a workload's result should be, in double precision. */
#ifndef WORKLOADS_REFERENCE_H
#define WORKLOADS_REFERENCE_H

#include "workloads/operands.h"

/* Checks the host's copy of a slot: that `reply` describes it, unless that is NULL, and that up to
 * `samples` elements, spread over it, differ from the reference by no more than rounding explains.
 * -EBADMSG: they do not, and rk_last_error() says where. */
int check_result(const struct operands *operands, uint32_t slot, const rk_workload_reply *reply,
                 uint64_t samples);

#endif
