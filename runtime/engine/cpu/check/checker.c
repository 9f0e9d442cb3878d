/* Every call runs between guards. A sample of the calls runs several times more beforehand, each
 * time with one thing changed that the results must not depend on. */
#include "engine/cpu/check/checker.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/checksum.h"
#include "base/clock.h"
#include "base/pages.h"
#include "engine/cpu/check/outer_locals.h"

enum { FIRST_SAMPLES = 16, CALLS_PER_SAMPLE = 64 };
#define SAMPLE_PERIOD_NS (100 * RK_MS)
#define KEPT_NS RK_SECOND /* so that even time() has moved on */

/* An earlier sample. A coarse clock, or a static that holds a maximum, gives the same results in
 * two runs that follow each other, but not in a later one. */
struct kept {
    struct rk_invocation invocation; /* its `call` is NULL while there is none */
    struct rk_call call;
    unsigned char *state, *in;
    uint32_t digest, params_digest;
    int64_t since;
};

struct rk_checker {
    struct rk_sandbox sandbox;
    struct kept kept;
    void *recording; /* NULL if outer locals are not looked for */
    uint64_t calls[RK_CALL_COUNT], samples;
    int64_t sampled_at[RK_CALL_COUNT];
    char finding[RK_TEXT_SIZE];
};

void rk_checker_close(struct rk_checker *checker)
{
    if (!checker)
        return;
    rk_sandbox_close(&checker->sandbox);
    free(checker->kept.state);
    free(checker->kept.in);
    free(checker->recording);
    free(checker);
}

static int allocate_copies(struct rk_checker *checker)
{
    const struct rk_type *type = checker->sandbox.type;
    const struct rk_guarded *state = &checker->sandbox.areas[RK_AREA_STATE];
    size_t largest_in = 0;
    for (int port = 0; port < RK_MAX_PORTS; port++)
        largest_in = RK_MAX(largest_in, type->in[port].size);
    checker->kept.state = rk_alloc_lines(state->lead + state->size);
    checker->kept.in = rk_alloc_lines(largest_in);
    if (!checker->kept.state || !checker->kept.in)
        return -ENOMEM;
    /* A type with a detach handler has memory of its own, which cannot be recorded. */
    if (type->kind != RK_KIND_TEAM || type->hooks >> RK_CALL_detach & 1)
        return 0;
    checker->recording = rk_alloc_lines(rk_recording_bytes(&checker->sandbox));
    return checker->recording ? 0 : -ENOMEM;
}

int rk_checker_open(const struct rk_type *type, rk_one_call_fn *run_one, struct rk_checker **opened)
{
    struct rk_checker *checker = rk_alloc_lines(sizeof *checker);
    int status = checker ? rk_sandbox_open(&checker->sandbox, type, run_one) : -ENOMEM;
    if (!status)
        status = allocate_copies(checker);
    if (status)
        rk_checker_close(checker);
    else
        *opened = checker;
    return status;
}

/* Returns false. Without a `mistake`, it is the sandbox's. */
static bool blame(struct rk_checker *checker, const struct rk_invocation *invocation,
                  const char *mistake)
{
    static const char *const handlers[RK_CALL_COUNT] = { "the handler",
                                                         "the handler of port 1",
                                                         "the handler of port 2",
                                                         "the handler of port 3",
                                                         "RK_ON_TICK",
                                                         "RK_ON_EXPIRE",
                                                         "RK_ON_END",
                                                         "RK_ON_TIMER",
                                                         "RK_ON_ATTACH",
                                                         "RK_ON_DETACH" };
    char key[32] = "";
    if (invocation->in || invocation->state)
        snprintf(key, sizeof key, "for key %" PRIu64 ", ", invocation->call->key);
    snprintf(checker->finding, sizeof checker->finding, "%s%s %s", key, handlers[invocation->event],
             mistake ? mistake : checker->sandbox.mistake);
    return false;
}

/* False if the results are not those of `digest`, which is then put down to `mistake`. */
static bool repeats(struct rk_checker *checker, const struct rk_invocation *invocation,
                    uint32_t repainted, uint32_t digest, const char *mistake)
{
    if (!rk_sandbox_rerun(&checker->sandbox, invocation, repainted))
        return blame(checker, invocation, NULL);
    return rk_sandbox_digest(&checker->sandbox, invocation) == digest ||
           blame(checker, invocation, mistake);
}

static const char not_repeatable[] =
    "gave other results when it ran again on the same message and state; it depends on a clock, a "
    "static, a random number or an uninitialised local, which failover forbids";

static const char *misread(const struct rk_traits *traits, int area)
{
    switch (area) {
    case RK_AREA_STATE:
        return "reads outside `state`";
    case RK_AREA_OUT:
        return traits->writes_whole_outputs
                   ? "breaks the promise of .writes_whole_outputs, or reads outside `out`"
                   : "reads outside `out`";
    case RK_AREA_SCRATCH:
        return traits->scratch ? "reads bytes of rk_scratch() that this call has not written"
                               : "uses rk_scratch() without the trait .scratch";
    case RK_AREA_LOCAL:
        return traits->local ? "reads outside rk_local()"
                             : "uses rk_local() without the trait .local";
    default:
        return traits->reads_only_length
                   ? "breaks the promise of .reads_only_length, or reads outside `in`"
                   : "reads outside `in`";
    }
}

static bool reads_only_its_own(struct rk_checker *checker, const struct rk_invocation *invocation,
                               uint32_t digest)
{
    if (repeats(checker, invocation, UINT32_MAX, digest, "reads outside its memory"))
        return true;
    /* Which area was it? The first answer stands if it takes several, or if the guards tell. */
    for (int area = 0; !*checker->sandbox.mistake && area < RK_AREA_COUNT; area++)
        if (!repeats(checker, invocation, 1u << area, digest,
                     misread(&checker->sandbox.type->traits, area)))
            break;
    /* A clock may have moved on meanwhile. */
    if (!*checker->sandbox.mistake)
        (void)repeats(checker, invocation, 0, digest, not_repeatable);
    return false;
}

static void keep(struct rk_checker *checker, const struct rk_invocation *invocation)
{
    const struct rk_guarded *state = &checker->sandbox.areas[RK_AREA_STATE];
    struct kept *kept = &checker->kept;
    kept->call = *invocation->call;
    kept->invocation = (struct rk_invocation){ .event = invocation->event, .call = &kept->call };
    if (invocation->state) {
        memcpy(kept->state, (char *)invocation->state - state->lead, state->lead + state->size);
        kept->invocation.state = kept->state + state->lead;
    }
    if (invocation->in)
        kept->invocation.in = memcpy(kept->in, invocation->in, kept->call.length);
}

static bool kept_sample_repeats(struct rk_checker *checker, const struct rk_invocation *invocation,
                                uint32_t digest, int64_t now)
{
    struct kept *kept = &checker->kept;
    const uint32_t params_digest =
        rk_checksum(0, invocation->params, checker->sandbox.type->params.size);
    const bool holds = kept->invocation.call && kept->params_digest == params_digest;
    kept->invocation.params = invocation->params;
    if (holds && !repeats(checker, &kept->invocation, 0, kept->digest, not_repeatable))
        return false;
    if (!holds || now - kept->since >= KEPT_NS) {
        keep(checker, invocation);
        kept->digest = digest;
        kept->params_digest = params_digest;
        kept->since = rk_now_ns();
    }
    return true;
}

static bool sample(struct rk_checker *checker, const struct rk_invocation *given, int64_t now)
{
    struct rk_sandbox *sandbox = &checker->sandbox;
    struct rk_call call = *given->call;
    struct rk_invocation invocation = *given;
    call.tiles = NULL; /* the profiler counts only the run that takes effect */
    invocation.call = &call;
    if (!rk_sandbox_rerun(sandbox, &invocation, 0))
        return blame(checker, &invocation, NULL);
    const uint32_t digest = rk_sandbox_digest(sandbox, &invocation);
    return repeats(checker, &invocation, 0, digest, not_repeatable) &&
           reads_only_its_own(checker, &invocation, digest) &&
           kept_sample_repeats(checker, &invocation, digest, now) &&
           (!checker->recording ||
            rk_check_outer_locals(sandbox, &invocation, checker->samples++ & 1,
                                  checker->recording) ||
            blame(checker, &invocation, NULL));
}

/* Attach and detach acquire and release things, and a handler may write the program's buffers. So
 * those must not run twice. */
static bool is_sampled(struct rk_checker *checker, uint32_t event, int64_t now)
{
    const uint64_t number = checker->calls[event]++;
    if (event >= RK_CALL_attach || checker->sandbox.type->buffer_count)
        return false;
    return number < FIRST_SAMPLES || number % CALLS_PER_SAMPLE == 0 ||
           now - checker->sampled_at[event] >= SAMPLE_PERIOD_NS;
}

int32_t rk_checker_call(struct rk_checker *checker, const struct rk_invocation *invocation,
                        void *out)
{
    const int64_t now = rk_now_ns();
    if (*checker->finding)
        return -EFAULT;
    if (invocation->event == RK_CALL_attach) /* which may read a file, say, into rk_local() */
        checker->kept.invocation.call = NULL;
    if (is_sampled(checker, invocation->event, now)) {
        if (!sample(checker, invocation, now))
            return -EFAULT;
        checker->sampled_at[invocation->event] = rk_now_ns();
    }
    if (!rk_sandbox_run(&checker->sandbox, invocation)) {
        blame(checker, invocation, NULL);
        return -EFAULT;
    }
    rk_sandbox_commit(&checker->sandbox, invocation, out);
    return checker->sandbox.result;
}

const char *rk_checker_finding(const struct rk_checker *checker)
{
    return *checker->finding ? checker->finding : NULL;
}
