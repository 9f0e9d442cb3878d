// A module in C++, with a template, a lambda, traits, a team construct and a hook.
#include <rk/actor.h>

namespace
{

template <class Value, int count> struct row {
    Value values[count];
};

template <class Row, class Step> RK_FUNCTION uint32_t fold(const Row &given, Step step)
{
    uint32_t total = 0;
    for (uint32_t value : given.values)
        total = step(total, value);
    return total;
}

} // namespace

using quad = row<uint32_t, 4>;

RK_LANE_ACTOR(digits, uint32_t, uint32_t, quad, uint32_t)
{
    const uint32_t base = *params;
    *out = fold(*in, [base](uint32_t total, uint32_t digit) { return total * base + digit; });
    *state += *out;
    return 1;
}

RK_ON_END(digits)
{
    *out = *state;
    return 1;
}

RK_TEAM_ACTOR(shares, rk_none, rk_none, quad, uint32_t)
{
    uint32_t sum = 0;
    RK_FOR_SUM(i, 4, sum)
        sum += in->values[i];
    RK_FOR(i, 4)
        out[i] = 100 * in->values[i] / sum;
    return 4;
}
RK_TRAITS(shares, .max_outputs = 4);

RK_MODULE(cxx_module, digits, shares);
