/* Who runs the modelled GPU.
 *
 * During a script one thread plays the host and runs the GPU between its calls, and rk's clock
 * shows virtual time. Outside one, the GPU runs whenever rk asks the driver about its kernel, so
 * blocking calls work as usual. */
#ifndef GPUMODEL_SCRIPT_H
#define GPUMODEL_SCRIPT_H

#include <stdbool.h>
#include <stdint.h>

struct kernel;

void script_begin(void);
void script_end(void);

/* Runs the GPU to that time, to its next store to host memory, or until a thread of rk is due. If
 * there is no kernel, it first waits in real time for a launch. */
void script_run(int64_t until);

/* For the driver. The first is true once no kernel runs. */
bool kernel_has_ended(void);
void launch_when_free(const struct kernel *kernel, uint32_t blocks, uint32_t threads,
                      uint32_t shared_bytes, void **arguments);

#endif
