/* State spaces, bounds and alignment. */
#include "memory/access.h"

#include <cuda.h>

#define SHARED_KEYS ((uint64_t)1 << 62)

uint64_t window_of(enum space space)
{
    return space == SPACE_SHARED  ? SHARED_WINDOW
           : space == SPACE_LOCAL ? LOCAL_WINDOW
           : space == SPACE_PARAM ? PARAM_WINDOW
                                  : 0;
}

static enum space window_holding(uint64_t address)
{
    uint64_t window = address & ~low_bits(32);
    return window == SHARED_WINDOW  ? SPACE_SHARED
           : window == LOCAL_WINDOW ? SPACE_LOCAL
           : window == PARAM_WINDOW ? SPACE_PARAM
                                    : SPACE_GLOBAL;
}

enum space space_of(uint64_t generic_address)
{
    const struct range *range = range_holding(generic_address, 1);
    return range && range->is_constant ? SPACE_CONST : window_holding(generic_address);
}

enum space take_space(struct syntax *syntax)
{
    if (take_among(syntax, "param param::entry param::func") >= 0)
        return syntax->param_space;
    if (take(syntax, "shared::cta"))
        return SPACE_SHARED;
    return (enum space)(take_among(syntax, "global shared local const") + 1);
}

static bool within(uint64_t offset, unsigned size, uint64_t limit)
{
    return offset < limit && size <= limit - offset;
}

static bool locate_shared(const struct block *block, uint32_t address, unsigned size,
                          struct place *place)
{
    const struct grid *grid = block->grid;
    uint32_t static_size = grid->kernel->shared_end - grid->kernel->shared_begin;
    uint32_t offset = address - grid->kernel->shared_begin;
    if (!within(offset, size, static_size)) {
        offset = address - DYNAMIC_SHARED_BASE;
        if (!within(offset, size, grid->dynamic_shared))
            return false;
        offset += round_up(static_size, 16);
    }
    *place = (struct place){ block->shared + offset,
                             SHARED_KEYS | (uint64_t)block->slot << 32 | address, PLACE_SHARED };
    return true;
}

static bool locate_global(int device, uint64_t address, unsigned size, bool writes,
                          struct place *place)
{
    struct range *range = range_holding(address, size);
    if (!range || !range_is_for(range, device) || (writes && range->is_read_only) ||
        (range->is_host && !range->is_mapped))
        return false;
    uint64_t offset = address - range->address;
    if (range->filled && !range->filled[offset / FILL_SIZE])
        range_fill(range, offset, size);
    *place = (struct place){ range->memory + offset, address,
                             range->is_host       ? PLACE_HOST
                             : range->is_constant ? PLACE_CONSTANT
                                                  : PLACE_DEVICE };
    return true;
}

static bool locate_in(struct warp *warp, uint32_t lane, enum space space, uint64_t address,
                      unsigned size, bool writes, struct place *place)
{
    const struct grid *grid = warp->block->grid;
    uint32_t offset = address;
    switch (space) {
    case SPACE_SHARED:
        return locate_shared(warp->block, offset, size, place);
    case SPACE_LOCAL:
        if (!within(offset, size, grid->kernel->stack_bytes))
            return false;
        *place = (struct place){ warp_stack(warp, lane) + offset, 0, PLACE_LOCAL };
        return true;
    case SPACE_PARAM:
        if (writes || !within(offset, size, grid->kernel->parameter_bytes))
            return false;
        *place = (struct place){ grid->parameters + offset, 0, PLACE_CONSTANT };
        return true;
    default:
        return locate_global(grid->device, address, size, writes, place);
    }
}

bool locate(struct warp *warp, uint32_t lane, const struct instruction *in, uint64_t address,
            unsigned size, bool writes, struct place *place)
{
    static const char *const names[] = { "", "global", "shared", "local", "constant", "parameter" };
    enum space space = in->space == SPACE_GENERIC ? window_holding(address) : in->space;
    bool aligned = (address & (size - 1)) == 0;
    if (aligned && locate_in(warp, lane, space, address, size, writes, place))
        return true;
    raise_error(
        warp, lane, in, aligned ? CUDA_ERROR_ILLEGAL_ADDRESS : CUDA_ERROR_MISALIGNED_ADDRESS,
        "%s %u-byte %s at %s address %#lx", aligned ? "illegal" : "misaligned", size,
        writes ? "write" : "read", names[space], window_of(space) ? (uint32_t)address : address);
    return false;
}
