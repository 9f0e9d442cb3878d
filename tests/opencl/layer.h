/* An OpenCL layer, between the loader and the driver. It makes a device look like another, and
 * calls fail or hang. A test sets these before it opens a runtime, and may arm a fault at any time.
 * For a program that a test starts, LAYER_LOOKS holds any of the words gpu, no-generic-space,
 * no-system-memory and no-fine-grain. */
#ifndef TESTS_OPENCL_LAYER_H
#define TESTS_OPENCL_LAYER_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum layer_fault {
    NO_FAULT,
    CALL_FAILS,       /* any of those that run a kernel or copy */
    CALL_BLOCKS,      /* any of those but a flush, until the fault is lifted */
    KERNEL_FAILS,     /* its status says so */
    KERNEL_WAITS,     /* the device does not start it */
    KERNEL_IS_DROPPED /* as by a reset that the driver does not report */
};

struct layer {
    bool looks_like_gpu, hides_doubles, hides_generic_space;
    uint32_t compute_units;  /* or 0 for as many as it has */
    uint64_t hidden_sharing; /* bits of CL_DEVICE_SVM_CAPABILITIES */

    _Atomic enum layer_fault fault;
    atomic_int chances_left; /* that the fault lets pass; it strikes once */
    atomic_int strikes;

    atomic_int builds_from_source, launches, allocations;
    atomic_int shared_without_atomics; /* allocations, ever */
    atomic_int unnamed_allocations;    /* at launches, which have to name them all */
};

#endif
