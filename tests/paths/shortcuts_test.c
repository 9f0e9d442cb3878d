/* The kernel's shortcuts in device/route.h against the full rule, on seeded random cases. */
#include "device/route.h"
#include "support/support.h"

enum { CASES = 200000, MOST_OUTPUTS = 3, LEAST_HITS = CASES / 100 };

struct routing_case {
    struct rk_route route;
    rk_envelope outputs[MOST_OUTPUTS];
    struct rk_outcome outcome;
};

static uint32_t draw(uint64_t *random, uint32_t bound)
{
    return (uint32_t)random_below(random, bound);
}

/* Mostly 0, as the usual shard has it. */
static uint32_t draw_seldom(uint64_t *random, uint32_t bound)
{
    return draw(random, 3) ? 0 : draw(random, bound);
}

static uint32_t draw_origin(uint64_t *random)
{
    const uint32_t origins[] = { 0, 0, 1, 2, RK_MAX_ORIGIN };
    return origins[draw(random, COUNT_OF(origins))];
}

/* The input is a message that a handler has seen, with any other bits that a mark can have. */
static void draw_case(uint64_t *random, struct routing_case *drawn)
{
    struct rk_route *route = &drawn->route;
    *route = (struct rk_route){ 0 };
    route->spreader.pick = (uint16_t)draw(random, RK_PICK_IN_ORDER + 1);
    route->spreader.shards = (uint16_t)(1 + draw_seldom(random, 3));
    route->spreader.run_shift = draw(random, 3);
    route->shard = (uint16_t)draw(random, route->spreader.shards);
    route->port = (uint16_t)draw_seldom(random, 2);
    route->origin = (uint16_t)draw_origin(random);
    route->answers = draw(random, 2);
    route->passes_turns = draw(random, 2);
    for (int at = 0; at < MOST_OUTPUTS; at++) {
        drawn->outputs[at].key = next_random(random);
        drawn->outputs[at].length = draw(random, 300);
        drawn->outputs[at].mark = draw_seldom(random, 3);
    }
    struct rk_outcome *outcome = &drawn->outcome;
    outcome->input.key = next_random(random);
    outcome->input.length = draw(random, 300);
    outcome->input.mark =
        (uint32_t)next_random(random) & ~(uint32_t)(RK_MARK_KIND | RK_MARK_ORIGIN);
    outcome->input.mark |= draw_origin(random) << RK_MARK_ORIGIN_SHIFT;
    outcome->result = (int32_t)draw(random, MOST_OUTPUTS + 2) - 1;
    outcome->outputs = drawn->outputs;
    outcome->ordinal = next_random(random);
}

/* Returns how many records the full rule gives the route. */
static int route_fully(const struct routing_case *drawn, rk_envelope records[MOST_OUTPUTS])
{
    int count = 0;
    for (int32_t index = 0; index < MOST_OUTPUTS; index++)
        count += rk_route_record(&drawn->route, &drawn->outcome, index, &records[count]);
    return count;
}

Test(shortcuts, what_goes_direct_is_the_one_record_that_the_full_rule_gives)
{
    uint64_t random = test_seed();
    int hits = 0;
    for (int n = 0; n < CASES; n++) {
        struct routing_case drawn;
        rk_envelope records[MOST_OUTPUTS] = { 0 };
        draw_case(&random, &drawn);
        const struct rk_direct_route direct = rk_direct_route_of(&drawn.route, 1);
        const uint32_t mark = drawn.outcome.input.mark;
        const int count = route_fully(&drawn, records);
        const bool is_plain = rk_is_direct(direct) && drawn.outcome.result == 1 && count == 1 &&
                              (records->mark & RK_MARK_KIND) == RK_RECORD_MESSAGE;
        MUST_EQUAL(rk_goes_direct(direct, mark, drawn.outcome.result, drawn.outputs[0]), is_plain);
        if (!is_plain)
            continue;
        MUST_EQUAL(records->key, drawn.outputs->key);
        MUST_EQUAL(records->length, drawn.outputs->length);
        MUST_EQUAL(records->mark, mark & direct.kept_marks);
        hits++;
    }
    cr_assert_gt(hits, LEAST_HITS);
}

Test(shortcuts, what_goes_nowhere_gets_no_record_from_the_full_rule)
{
    uint64_t random = test_seed();
    int hits = 0;
    for (int n = 0; n < CASES; n++) {
        struct routing_case drawn;
        rk_envelope records[MOST_OUTPUTS];
        draw_case(&random, &drawn);
        const struct rk_direct_route direct = rk_direct_route_of(&drawn.route, 1);
        if (!rk_goes_nowhere(direct, drawn.outcome.input.mark, drawn.outcome.result))
            continue;
        MUST_EQUAL(route_fully(&drawn, records), 0);
        MUST_EQUAL(drawn.outcome.result, 0); /* a failure has to be counted */
        hits++;
    }
    cr_assert_gt(hits, LEAST_HITS);
}

Test(shortcuts, are_never_taken_by_a_shard_without_exactly_one_route)
{
    uint64_t random = test_seed();
    for (int n = 0; n < CASES; n++) {
        struct routing_case drawn;
        draw_case(&random, &drawn);
        const struct rk_route routes[] = { drawn.route, drawn.route };
        const struct rk_direct_route direct = rk_direct_route_of(routes, n % 2 ? 2 : 0);
        const uint32_t mark = drawn.outcome.input.mark;
        MUST_EQUAL(rk_goes_direct(direct, mark, drawn.outcome.result, drawn.outputs[0]), false);
        MUST_EQUAL(rk_goes_nowhere(direct, mark, drawn.outcome.result), false);
    }
}
