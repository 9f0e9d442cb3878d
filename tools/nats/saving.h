/* A worker's snapshot, whose note says where in both streams it was taken. */
#ifndef RK_NATS_SAVING_H
#define RK_NATS_SAVING_H

#include <rk/nats.h>

/* Does nothing if there is no snapshot. */
int saving_restore(rk_nats *worker);

/* Every output that was read must be stored. Returns once the file is on disk. */
int saving_save(rk_nats *worker);

#endif
