/* Instructions whose result in each lane is an expression of that lane's a, b, c and d. */
#ifndef GPUSIM_LANEWISE_H
#define GPUSIM_LANEWISE_H

#include "machine/machine.h"
#include "ptx/syntax.h"

/* In such an expression: an operand as a value of the instruction's source type. */
#define EXTENDED(operand) extend(operand, value_mask, sign_bit)

#define LANEWISE(name, expression)                                                             \
    static inline __attribute__((always_inline))                                               \
    uint64_t name##_lane(const struct instruction *in, uint64_t value_mask, uint64_t sign_bit, \
                         uint64_t a, uint64_t b, uint64_t c, uint64_t d)                       \
    {                                                                                          \
        (void)in, (void)value_mask, (void)sign_bit, (void)a, (void)b, (void)c, (void)d;        \
        return expression;                                                                     \
    }                                                                                          \
    static void name(struct warp *warp, const struct instruction *in, uint32_t lanes)          \
    {                                                                                          \
        uint64_t *out = row(warp, in->operands[0]);                                            \
        const uint64_t *a = row(warp, in->operands[1]), *b = row(warp, in->operands[2]);       \
        const uint64_t *c = row(warp, in->operands[3]), *d = row(warp, in->operands[4]);       \
        const uint64_t mask = in->value_mask, sign = in->sign_bit;                             \
        if (lanes == ALL_LANES) {                                                              \
            for (int i = 0; i < WARP_SIZE; i++)                                                \
                out[i] = name##_lane(in, mask, sign, a[i], b[i], c[i], d[i]);                  \
            return;                                                                            \
        }                                                                                      \
        FOR_LANES(i, lanes)                                                                    \
            out[i] = name##_lane(in, mask, sign, a[i], b[i], c[i], d[i]);                      \
    }

/* Sets `run`, and says whether the operands are one result and that many sources. */
static inline bool runs(struct instruction *in, run_fn *run, int sources)
{
    in->run = run;
    return in->results == 1 && in->count == 1 + sources;
}

#endif
