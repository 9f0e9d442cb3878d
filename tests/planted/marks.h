/* Stands before the kernel's sources. Each use of a name leaves a line like this in the PTX:
 *
 *     mov.u32 %r7, 1; // keeps gate_read
 *
 * Turning the 1 into a 0 then removes what has that name, with no need to compile again. */
#ifndef RK_TESTS_PLANTED_MARKS_H
#define RK_TESTS_PLANTED_MARKS_H

#ifdef KEEPS_NOTHING /* a barrier that is left in this PTX has no name */
#define RK_KEEPS(name) false
#else
#define RK_KEEPS(name)                                               \
    ([] {                                                            \
        unsigned kept;                                               \
        asm volatile("mov.u32 %0, 1; // keeps " #name : "=r"(kept)); \
        return kept != 0;                                            \
    }())
#endif

#define RK_HINTS_TO_PTXAS false

#endif
