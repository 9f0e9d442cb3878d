#include "harness/scores.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "harness/estimates.h"
#include "harness/json.h"

/* One figure for each round. */
struct series {
    int count;
    double values[MOST_ROUNDS];
};

static int compare_figures(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static double quantile(struct series series, double share)
{
    double place = share * (series.count - 1);
    qsort(series.values, series.count, sizeof *series.values, compare_figures);
    return (series.values[(int)floor(place)] + series.values[(int)ceil(place)]) / 2;
}

/* `divisors` may be NULL. */
static struct series series_of(const struct scores *scores, const double *figures,
                               const double *divisors)
{
    struct series series = { scores->rounds };
    for (int round = 0; round < scores->rounds; round++)
        series.values[round] = figures[round] / (divisors ? divisors[round] : 1);
    return series;
}

/* `peer` may be -1. */
static struct series ratios_to(const struct scores *scores, const struct target *target, int peer)
{
    return series_of(scores, scores->figures[target->contender][target->measure],
                     peer < 0 ? NULL : scores->figures[peer][target->measure]);
}

static json_t *number_if(bool known, double value)
{
    return known && isfinite(value) ? json_real(value) : json_null();
}

static json_t *describe_series(struct series series, struct measure measure)
{
    json_t *rounds = made(json_array());
    for (int round = 0; round < series.count; round++)
        append(rounds, number_if(true, series.values[round]));
    return json_pack("{ss ss so so so so so so}", "measure", measure.name, "unit", measure.unit,
                     "median", number_if(true, quantile(series, 0.5)), "least",
                     number_if(true, quantile(series, 0)), "lower_quartile",
                     number_if(true, quantile(series, 0.25)), "upper_quartile",
                     number_if(true, quantile(series, 0.75)), "most",
                     number_if(true, quantile(series, 1)), "rounds", rounds);
}

static json_t *describe_figures(const struct contest *contest, const struct scores *scores,
                                int contender)
{
    json_t *figures = made(json_array());
    for (int at = 0; at < MOST_MEASURES && contest->measures[at].name; at++)
        append(figures, describe_series(series_of(scores, scores->figures[contender][at], NULL),
                                        contest->measures[at]));
    return figures;
}

static json_t *describe_estimate(const struct contest *contest, const struct contender *contender)
{
    double value = estimate_for(contest, contender);
    if (isnan(value))
        return json_null();
    return json_pack("{ss ss sf}", "measure", contest->measures[0].name, "unit",
                     contest->measures[0].unit, "value", value);
}

static json_t *describe_contender(const struct contest *contest, const struct scores *scores,
                                  int index)
{
    const struct contender *contender = &contest->contenders[index];
    bool measured = contender->play && !settings.simulated;
    return json_pack("{ss ss? so so}", "name", contender->name, "missing",
                     contender->play ? NULL : contender->needs, "figures",
                     measured ? describe_figures(contest, scores, index) : json_null(), "estimate",
                     describe_estimate(contest, contender));
}

static bool has_played(const struct contest *contest, const struct scores *scores, int index)
{
    return contest->contenders[index].play && scores->chosen & PEER(index);
}

/* One peer for all rounds, as the best of each round would be whichever was lucky. -1 if none has
 * played. */
static int best_peer(const struct contest *contest, const struct scores *scores,
                     const struct target *target)
{
    double sign = contest->measures[target->measure].more_is_better ? 1 : -1, least_lead = 0;
    int chosen = -1;
    for (int at = 0; at < MOST_CONTENDERS; at++) {
        if (!(target->peers & PEER(at)) || !has_played(contest, scores, at))
            continue;
        double lead = sign * quantile(ratios_to(scores, target, at), 0.5);
        if (chosen < 0 || lead < least_lead) {
            least_lead = lead;
            chosen = at;
        }
    }
    return chosen;
}

/* A missing library is named once, and not for each way of using it. */
static json_t *absent_peers(const struct contest *contest, const struct scores *scores,
                            const struct target *target)
{
    json_t *names = made(json_array());
    for (int at = 0; at < MOST_CONTENDERS; at++) {
        if (!(target->peers & PEER(at)) || has_played(contest, scores, at))
            continue;
        const struct contender *peer = &contest->contenders[at];
        json_t *name = made(json_stringn(peer->name, strcspn(peer->name, peer->play ? "" : ",")));
        bool known = false;
        for (size_t seen = 0; seen < json_array_size(names); seen++)
            known |= json_equal(name, json_array_get(names, seen));
        if (known)
            json_decref(name);
        else
            append(names, name);
    }
    return names;
}

static json_t *describe_target(const struct contest *contest, const struct scores *scores,
                               const struct target *target)
{
    struct measure measure = contest->measures[target->measure];
    int peer = best_peer(contest, scores, target);
    bool known = (peer >= 0 || !target->peers) && has_played(contest, scores, target->contender);
    struct series series = ratios_to(scores, target, known ? peer : -1);
    double value = quantile(series, 0.5);
    if (target->peers)
        measure.unit = "x";

    bool judged = known && !settings.quick && (target->least || target->most);
    bool met = value >= target->least && (!target->most || value <= target->most);
    return json_pack("{ss ss ss? so so so so so so}", "measure", measure.name, "contender",
                     contest->contenders[target->contender].name, "peer",
                     peer < 0 ? NULL : contest->contenders[peer].name, "lacks",
                     absent_peers(contest, scores, target), "value", number_if(known, value),
                     "spread", known ? describe_series(series, measure) : json_null(), "least",
                     number_if(target->least, target->least), "most",
                     number_if(target->most, target->most), "met",
                     judged ? json_boolean(met) : json_null());
}

/* One is left out with its contender, or with all its peers. */
static bool is_wanted(const struct scores *scores, const struct target *target)
{
    if (!(scores->chosen & PEER(target->contender)))
        return false;
    return target->peers ? target->peers & scores->chosen : target->least || target->most;
}

json_t *describe_scores(const struct contest *contest, const struct scores *scores, json_t *notes)
{
    json_t *contenders = made(json_array()), *targets = made(json_array()), *bare = json_null();
    for (int at = 0; at < MOST_CONTENDERS; at++)
        if (scores->chosen & PEER(at))
            append(contenders, describe_contender(contest, scores, at));
    for (int at = 0; at < MOST_TARGETS && !settings.simulated; at++)
        if (is_wanted(scores, &contest->targets[at]))
            append(targets, describe_target(contest, scores, &contest->targets[at]));
    if (scores->has_bare_trips)
        bare = describe_series(series_of(scores, scores->bare_trip_ns, NULL),
                               (struct measure){ "p50", "ns" });
    return made(json_pack("{ss ss ss? si so so so so}", "name", contest->name, "title",
                          contest->title, "device", settings.device, "rounds", scores->rounds,
                          "ping_pong", bare, "contenders", contenders, "targets", targets, "notes",
                          notes));
}
