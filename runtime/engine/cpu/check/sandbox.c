#include "engine/cpu/check/sandbox.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/checksum.h"
#include "base/pages.h"
#include "device/cpu/checks.h"

/* They differ in sign and in size, as integers and as floats. */
enum { USUAL_PATTERN = 0xa5, OTHER_PATTERN = 0x4c };

enum { CLEARED_STACK = 32 << 10 };

int rk_sandbox_open(struct rk_sandbox *sandbox, const struct rk_type *type, rk_one_call_fn *run_one)
{
    const size_t timer = type->hooks >> RK_CALL_timer & 1 ? sizeof(int64_t) : 0;
    struct rk_guarded *areas = sandbox->areas;
    sandbox->type = type;
    sandbox->run_one = run_one;
    sandbox->outputs = rk_alloc_lines(type->traits.max_outputs * sizeof *sandbox->outputs);
    int status = sandbox->outputs ? 0 : -ENOMEM;
    if (!status && !type->stateless)
        status = rk_guarded_open(&areas[RK_AREA_STATE], type->state.size, timer);
    if (!status)
        status =
            rk_guarded_open(&areas[RK_AREA_OUT], type->traits.max_outputs * type->out[0].size, 0);
    if (!status)
        status = rk_guarded_open(&areas[RK_AREA_SCRATCH], type->traits.scratch, 0);
    if (!status)
        status = rk_guarded_open(&areas[RK_AREA_LOCAL], type->traits.local, 0);
    for (int port = 0; !status && port < RK_MAX_PORTS; port++)
        if (type->in[port].name)
            status = rk_guarded_open(&areas[RK_AREA_IN + port], type->in[port].size, 0);
    return status;
}

void rk_sandbox_close(struct rk_sandbox *sandbox)
{
    for (int at = 0; at < RK_AREA_COUNT; at++)
        rk_guarded_close(&sandbox->areas[at]);
    free(sandbox->outputs);
}

static void fill(struct rk_guarded *area, size_t from, bool is_undefined)
{
    memset(area->data + from, is_undefined ? area->pattern : 0, area->size - from);
}

static void load(struct rk_sandbox *sandbox, const struct rk_invocation *invocation)
{
    const struct rk_traits *traits = &sandbox->type->traits;
    struct rk_guarded *areas = sandbox->areas, *state = &areas[RK_AREA_STATE];
    struct rk_call *call = &sandbox->call;
    if (invocation->state)
        memcpy(state->data - state->lead, (char *)invocation->state - state->lead,
               state->lead + state->size);
    if (invocation->in) {
        struct rk_guarded *in = &areas[RK_AREA_IN + invocation->event];
        memcpy(in->data, invocation->in, invocation->call->length);
        fill(in, invocation->call->length, traits->reads_only_length);
    }
    fill(&areas[RK_AREA_OUT], 0, traits->writes_whole_outputs);
    fill(&areas[RK_AREA_SCRATCH], 0, true);

    *call = *invocation->call;
    call->scratch = areas[RK_AREA_SCRATCH].data;
    call->local = areas[RK_AREA_LOCAL].data;
    call->outputs = sandbox->outputs;
    for (uint32_t at = 0; at < traits->max_outputs; at++)
        call->outputs[at] = (rk_envelope){ call->key, (uint32_t)sandbox->type->out[0].size, 0 };
}

static bool blame_write(struct rk_sandbox *sandbox, int area, ptrdiff_t offset)
{
    static const char *const names[] = { "`state`", "`out`", "rk_scratch()", "rk_local()", "`in`" };
    static const char *const limits[] = { "its type", ".max_outputs", ".scratch", ".local",
                                          "its type" };
    const int kind = RK_MIN(area, RK_AREA_IN);
    const size_t size = sandbox->areas[area].size;
    if (size)
        snprintf(sandbox->mistake, sizeof sandbox->mistake,
                 "wrote outside %s, at byte %td; %s gives it %zu", names[kind], offset,
                 limits[kind], size);
    else
        snprintf(sandbox->mistake, sizeof sandbox->mistake, "uses %s without the trait %s",
                 names[kind], limits[kind]);
    return false;
}

static bool inspect(struct rk_sandbox *sandbox, const struct rk_invocation *invocation)
{
    const struct rk_guarded *state = &sandbox->areas[RK_AREA_STATE];
    ptrdiff_t offset;
    for (int area = 0; area < RK_AREA_COUNT; area++)
        if (rk_guarded_find_damage(&sandbox->areas[area], &offset))
            return blame_write(sandbox, area, offset);
    /* The timer has the place of the nearest guard bytes. */
    for (offset = -1; invocation->state && !(sandbox->call.time_flags & RK_CALL_SET_TIMER) &&
                      offset >= -(ptrdiff_t)state->lead;
         offset--)
        if (state->data[offset] != ((const unsigned char *)invocation->state)[offset])
            return blame_write(sandbox, RK_AREA_STATE, offset);
    if (invocation->in && memcmp(sandbox->areas[RK_AREA_IN + invocation->event].data,
                                 invocation->in, invocation->call->length) != 0) {
        snprintf(sandbox->mistake, sizeof sandbox->mistake,
                 "wrote to `in`, which failover may have to read again");
        return false;
    }
    return true;
}

/* For the padding that clear_padding() cannot reach, of a struct that is copied from the stack. */
static __attribute__((noinline, no_sanitize("address"))) void clear_stack(void)
{
    char unused[CLEARED_STACK];
    explicit_bzero(unused, sizeof unused);
}

static bool run(struct rk_sandbox *sandbox, const struct rk_invocation *invocation,
                uint32_t repainted, bool clears_stack)
{
    struct rk_guarded *areas = sandbox->areas;
    for (int area = 0; area < RK_AREA_COUNT; area++)
        rk_guarded_paint(&areas[area], repainted >> area & 1 ? OTHER_PATTERN : USUAL_PATTERN);
    load(sandbox, invocation);
    if (clears_stack)
        clear_stack();
    sandbox->result = sandbox->run_one(
        invocation->event, invocation->params, invocation->state ? areas[RK_AREA_STATE].data : NULL,
        invocation->in ? areas[RK_AREA_IN + invocation->event].data : NULL, areas[RK_AREA_OUT].data,
        &sandbox->call);
    return inspect(sandbox, invocation);
}

bool rk_sandbox_run(struct rk_sandbox *sandbox, const struct rk_invocation *invocation)
{
    return run(sandbox, invocation, 0, false);
}

/* A result beyond max_outputs fails the message later. */
static uint32_t emitted(const struct rk_sandbox *sandbox)
{
    return (uint32_t)RK_MIN(RK_MAX(sandbox->result, 0), (int32_t)sandbox->call.max_outputs);
}

/* The module cannot name the types of its other output ports. */
static void clear_padding(const struct rk_sandbox *sandbox)
{
    const struct rk_guarded *areas = sandbox->areas;
    sandbox->run_one(RK_CALL_CLEAR_PADDING, NULL, areas[RK_AREA_STATE].data, NULL, NULL, NULL);
    for (uint32_t at = 0; at < emitted(sandbox); at++)
        if (sandbox->outputs[at].mark == 0)
            sandbox->run_one(RK_CALL_CLEAR_PADDING, NULL, NULL, NULL,
                             areas[RK_AREA_OUT].data + at * sandbox->type->out[0].size, NULL);
}

bool rk_sandbox_rerun(struct rk_sandbox *sandbox, const struct rk_invocation *invocation,
                      uint32_t repainted)
{
    if (!run(sandbox, invocation, repainted, true))
        return false;
    clear_padding(sandbox);
    return true;
}

uint32_t rk_sandbox_digest(const struct rk_sandbox *sandbox, const struct rk_invocation *invocation)
{
    const struct rk_guarded *state = &sandbox->areas[RK_AREA_STATE];
    const size_t size = sandbox->type->out[0].size;
    uint32_t digest = rk_checksum(0, &sandbox->result, sizeof sandbox->result);
    if (invocation->state) {
        digest = rk_checksum(digest, state->data - state->lead, state->lead + state->size);
        digest = rk_checksum(digest, &sandbox->call.forget, sizeof sandbox->call.forget);
    }
    digest = rk_checksum(digest, sandbox->outputs, emitted(sandbox) * sizeof *sandbox->outputs);
    for (uint32_t at = 0; at < emitted(sandbox); at++)
        digest = rk_checksum(digest, sandbox->areas[RK_AREA_OUT].data + at * size,
                             RK_MIN(sandbox->outputs[at].length, size));
    return digest;
}

void rk_sandbox_commit(const struct rk_sandbox *sandbox, const struct rk_invocation *invocation,
                       void *out)
{
    const struct rk_guarded *state = &sandbox->areas[RK_AREA_STATE];
    rk_envelope *outputs = invocation->call->outputs;
    if (invocation->state)
        memcpy((char *)invocation->state - state->lead, state->data - state->lead,
               state->lead + state->size);
    if (out) {
        memcpy(out, sandbox->areas[RK_AREA_OUT].data,
               emitted(sandbox) * sandbox->type->out[0].size);
        memcpy(outputs, sandbox->outputs, emitted(sandbox) * sizeof *outputs);
    }
    *invocation->call = sandbox->call;
    invocation->call->outputs = outputs;
}
