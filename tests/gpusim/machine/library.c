/* The two functions that the driver lends to kernels. Both write to standard error. */
#include "machine/machine.h"
#include "memory/access.h"

#include <cuda.h>
#include <string.h>

/* One thread inside one of them. */
struct caller {
    struct warp *warp;
    const struct instruction *in;
    uint32_t lane;
};

static uint8_t *caller_frame(struct caller caller)
{
    return warp_stack(caller.warp, caller.lane) +
           row(caller.warp, (int32_t)caller.in->call->caller->frame_register)[caller.lane];
}

static uint64_t argument(struct caller caller, int index)
{
    struct span span = caller.in->call->arguments[index];
    uint64_t value = 0;
    memcpy(&value, caller_frame(caller) + span.offset, smaller(span.size, sizeof value));
    return value;
}

static uint64_t peek(struct caller caller, uint64_t address, unsigned size)
{
    struct place place;
    uint64_t value = 0;
    if (locate(caller.warp, caller.lane, caller.in, address, size, false, &place))
        memcpy(&value, place.memory, size);
    return value;
}

static struct text peek_text(struct caller caller, uint64_t address)
{
    struct text text = { "" };
    for (size_t i = 0; i + 1 < sizeof text.chars; i++)
        if ((text.chars[i] = (char)peek(caller, address + i, 1)) == '\0')
            break;
    return text;
}

/* Formats the next of the packed arguments by the one conversion in `spec`. */
static struct text convert(struct caller caller, const char *spec, uint64_t *next)
{
    struct text text;
    char kind = spec[strlen(spec) - 1];
    unsigned size = strchr("cdiouxX", kind) && !strpbrk(spec, "lz") ? 4 : 8;
    *next = round_up(*next, size) + size;
    uint64_t bits = peek(caller, *next - size, size);
    double real;
    memcpy(&real, &bits, sizeof real);
    if (kind == 's')
        format_text(text.chars, sizeof text.chars, spec, peek_text(caller, bits).chars);
    else if (strchr("aAeEfFgG", kind))
        format_text(text.chars, sizeof text.chars, spec, real);
    else if (size == 4)
        format_text(text.chars, sizeof text.chars, spec, (uint32_t)bits);
    else
        format_text(text.chars, sizeof text.chars, spec, bits);
    return text;
}

static int32_t print(struct caller caller)
{
    struct text format = peek_text(caller, argument(caller, 0));
    uint64_t next = argument(caller, 1);
    char line[1024], spec[32];
    size_t used = 0;
    int32_t converted = 0;
    for (const char *at = format.chars; *at && used + 1 < sizeof line;) {
        size_t length = *at == '%' ? 2 + strspn(at + 1, "-+ #0123456789.hlz") : 0;
        if (!length || length >= sizeof spec || !at[length - 1] ||
            !strchr("cdiouxXpsaAeEfFgG", at[length - 1])) {
            line[used++] = *at;
            at += at[0] == '%' && at[1] == '%' ? 2 : 1;
            continue;
        }
        format_text(spec, sizeof spec, "%.*s", (int)length, at);
        used += strlen(
            format_text(line + used, sizeof line - used, "%s", convert(caller, spec, &next).chars));
        at += length;
        converted++;
    }
    used -= used > 0 && line[used - 1] == '\n';
    note("printf: %.*s", (int)used, line);
    return converted;
}

void run_printf(struct warp *warp, const struct instruction *in, uint32_t lanes)
{
    FOR_LANES(lane, lanes) {
        struct caller caller = { warp, in, lane };
        int32_t result = print(caller);
        memcpy(caller_frame(caller) + in->call->result.offset, &result,
               smaller(in->call->result.size, sizeof result));
    }
}

void run_assert_fail(struct warp *warp, const struct instruction *in, uint32_t lanes)
{
    struct caller caller = { warp, in, __builtin_ctz(lanes) };
    raise_error(warp, caller.lane, in, CUDA_ERROR_ASSERT, "assertion \"%s\" failed at %s:%u",
                peek_text(caller, argument(caller, 0)).chars,
                peek_text(caller, argument(caller, 1)).chars, (uint32_t)argument(caller, 2));
}
