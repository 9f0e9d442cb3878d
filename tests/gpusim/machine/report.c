/* Says where a kernel went wrong. */
#include "machine/machine.h"

#include <stdarg.h>
#include <stdio.h>

struct text describe_place(const struct module *module, const struct instruction *in)
{
    struct text text;
    if (in->source_line && in->source_file < module->file_count && module->files[in->source_file])
        format_text(text.chars, sizeof text.chars, "PTX line %u (%s:%u)", in->line,
                    module->files[in->source_file], in->source_line);
    else
        format_text(text.chars, sizeof text.chars, "PTX line %u", in->line);
    return text;
}

struct text describe_thread(const struct warp *warp, uint32_t lane, const struct instruction *in)
{
    const struct block *block = warp->block;
    const struct grid *grid = block->grid;
    struct text text;
    format_text(text.chars, sizeof text.chars, "thread %u of block %u of %s, %s",
                warp->index * WARP_SIZE + lane,
                (block->serial - grid->first_serial) % BLOCK_SERIALS, grid->kernel->name,
                describe_place(grid->kernel->module, in).chars);
    return text;
}

static struct text format_problem(const char *format, va_list arguments)
{
    struct text text;
    if (vsnprintf(text.chars, sizeof text.chars, format, arguments) < 0)
        text.chars[0] = '\0';
    return text;
}

void raise_error(struct warp *warp, uint32_t lane, const struct instruction *in, int error,
                 const char *format, ...)
{
    warp->must_yield = true;
    struct device *device = &machine.devices[device_of(warp)];
    if (device->error)
        return;
    va_list arguments;
    va_start(arguments, format);
    struct text problem = format_problem(format, arguments);
    va_end(arguments);
    note("error %d: %s: %s", error, problem.chars, describe_thread(warp, lane, in).chars);
    device->error = error;
}

void report_misuse(const struct warp *warp, uint32_t lane, const struct instruction *in,
                   const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct text problem = format_problem(format, arguments);
    va_end(arguments);
    die("%s\n  by %s\n  with GPUSIM_SEED=%lu", problem.chars, describe_thread(warp, lane, in).chars,
        settings.seed);
}

void report_deadlock(const struct block *block)
{
    for (uint32_t index = 0; index < block->warp_count; index++) {
        const struct warp *warp = block->warps[index];
        for (uint32_t i = 0; i < warp->parked_count; i++) {
            const struct group *group = &warp->parked[i];
            note("lanes %#010x wait for %s %#x: %s", group->lanes,
                 group->at->flow == FLOW_BARRIER ? "barrier" : "the lanes", group->key,
                 describe_thread(warp, __builtin_ctz(group->lanes), group->at).chars);
        }
    }
    die("deadlock: every thread of a block waits for another, with GPUSIM_SEED=%lu", settings.seed);
}
