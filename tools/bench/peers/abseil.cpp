/* The keyed sum as a loop over Abseil's flat_hash_map, on one thread. */
#include <absl/container/flat_hash_map.h>

#include "peers/harness.h"

extern "C" {
#include "harness/sums.h"

round_fn abseil_sums;
}

namespace
{

/* For huge pages. */
template <class T> struct harness_allocator {
    using value_type = T;

    harness_allocator() = default;

    template <class Other> harness_allocator(const harness_allocator<Other> &)
    {
    }

    T *allocate(size_t count)
    {
        return static_cast<T *>(::allocate(count * sizeof(T)));
    }

    void deallocate(T *memory, size_t)
    {
        free(memory);
    }
};

using table = absl::flat_hash_map<uint64_t, uint64_t, absl::Hash<uint64_t>, std::equal_to<uint64_t>,
                                  harness_allocator<std::pair<const uint64_t, uint64_t>>>;

template <bool prefetching> void add_up(void *context, uint64_t first, size_t count)
{
    table &sums = *static_cast<table *>(context);
    const uint64_t *keys = key_stream();
    uint64_t digest = 0;
    for (uint64_t number = first; number < first + count; number++) {
        if (prefetching)
            sums.prefetch(keys[number + SUM_LOOKAHEAD]);
        digest = add_to_digest(digest, number, sums[keys[number]] += number);
    }
    check_digest(first, digest);
}

void receive_nothing(void *, uint64_t, size_t)
{
}

} // namespace

void abseil_sums(int variant, double *figures)
{
    pin_to_seat(WORKER_SEAT); /* the core on which rk does this work */
    table sums;
    sums.reserve(variant & ROOMY_TABLE ? 2 * SUM_KEYS : SUM_KEYS);
    figures[0] =
        time_sums(variant & PREFETCHING ? add_up<true> : add_up<false>, receive_nothing, &sums);
}
