#include "harness/contest.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <rk/rk.h>

#include "harness/child.h"
#include "harness/fail.h"
#include "harness/json.h"

enum { ROUNDS = 9, QUICK_ROUND_MS = 10, MS = 1000000 };

/* Where opening a runtime is slow, as when the driver compiles PTX every time, fewer rounds keep
 * the GPU cases within the time that the GPU kit gives them. */
enum { GPU_CONTEST_S = 15 };

struct settings settings;

static json_t *notes;

struct scores {
    int rounds;
    double figures[MOST_CONTENDERS][MOST_MEASURES][ROUNDS];
};

struct spread {
    double median, least, most;
};

void add_note(const char *sentence)
{
    for (size_t at = 0; at < json_array_size(notes); at++)
        if (!strcmp(json_string_value(json_array_get(notes, at)), sentence))
            return;
    append(notes, json_string(sentence));
}

static int count_contenders(const struct contest *contest)
{
    int count = 0;
    while (count < MOST_CONTENDERS && contest->contenders[count].name)
        count++;
    return count;
}

/* Each round starts with another contender, so that none always has the same place. */
static void play_round(const struct contest *contest, struct scores *scores)
{
    int count = count_contenders(contest);
    for (int turn = 0; turn < count; turn++) {
        int index = (scores->rounds + turn) % count;
        const struct contender *contender = &contest->contenders[index];
        double figures[MOST_MEASURES] = { 0 };
        if (!contender->play)
            continue;
        child_is_alive();
        blame(contender->name);
        contender->play(contender->variant, figures);
        blame(NULL);
        for (int measure = 0; measure < MOST_MEASURES; measure++)
            scores->figures[index][measure][scores->rounds] = figures[measure];
    }
    scores->rounds++;
}

static int compare_figures(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static struct spread spread_of(const struct scores *scores, int contender, int measure)
{
    double sorted[ROUNDS];
    int count = scores->rounds;
    memcpy(sorted, scores->figures[contender][measure], sizeof sorted);
    qsort(sorted, count, sizeof *sorted, compare_figures);
    return (struct spread){ (sorted[(count - 1) / 2] + sorted[count / 2]) / 2, sorted[0],
                            sorted[count - 1] };
}

static json_t *number_if(bool known, double value)
{
    return known && isfinite(value) ? json_real(value) : json_null();
}

static json_t *describe_figures(const struct contest *contest, const struct scores *scores,
                                int contender)
{
    json_t *figures = made(json_array());
    for (int at = 0; at < MOST_MEASURES && contest->measures[at].name; at++) {
        struct spread spread = spread_of(scores, contender, at);
        json_t *rounds = made(json_array());
        for (int round = 0; round < scores->rounds; round++)
            append(rounds, number_if(true, scores->figures[contender][at][round]));
        append(figures,
               json_pack("{ss ss so so so so}", "measure", contest->measures[at].name, "unit",
                         contest->measures[at].unit, "median", number_if(true, spread.median),
                         "least", number_if(true, spread.least), "most",
                         number_if(true, spread.most), "rounds", rounds));
    }
    return figures;
}

static json_t *describe_contender(const struct contest *contest, const struct scores *scores,
                                  int index)
{
    const struct contender *contender = &contest->contenders[index];
    bool measured = contender->play && !settings.simulated;
    return json_pack("{ss ss? so}", "name", contender->name, "missing",
                     contender->play ? NULL : contender->needs, "figures",
                     measured ? describe_figures(contest, scores, index) : json_null());
}

/* -1 if all are missing. */
static int best_peer(const struct contest *contest, const struct scores *scores,
                     const struct target *target)
{
    double sign = contest->measures[target->measure].more_is_better ? 1 : -1, best = -INFINITY;
    int chosen = -1;
    for (int at = 0; at < MOST_CONTENDERS; at++) {
        if (!(target->peers & PEER(at)) || !contest->contenders[at].play)
            continue;
        double merit = sign * spread_of(scores, at, target->measure).median;
        if (merit > best) {
            best = merit;
            chosen = at;
        }
    }
    return chosen;
}

static json_t *describe_target(const struct contest *contest, const struct scores *scores,
                               const struct target *target)
{
    int peer = best_peer(contest, scores, target);
    bool known = peer >= 0 || !target->peers;
    double value = spread_of(scores, target->contender, target->measure).median;
    if (peer >= 0)
        value /= spread_of(scores, peer, target->measure).median;
    else if (target->peers)
        peer = __builtin_ctz(target->peers);

    bool judged = known && !settings.quick && (target->least || target->most);
    bool met = value >= target->least && (!target->most || value <= target->most);
    return json_pack("{ss ss ss? so so so so}", "measure", contest->measures[target->measure].name,
                     "contender", contest->contenders[target->contender].name, "peer",
                     peer < 0 ? NULL : contest->contenders[peer].name, "value",
                     number_if(known, value), "least", number_if(target->least, target->least),
                     "most", number_if(target->most, target->most), "met",
                     judged ? json_boolean(met) : json_null());
}

static json_t *describe(const struct contest *contest, const struct scores *scores)
{
    json_t *contenders = made(json_array()), *targets = made(json_array());
    for (int at = 0; at < count_contenders(contest); at++)
        append(contenders, describe_contender(contest, scores, at));
    for (int at = 0; at < MOST_TARGETS && !settings.simulated; at++) {
        const struct target *target = &contest->targets[at];
        if (target->peers || target->least || target->most)
            append(targets, describe_target(contest, scores, target));
    }
    return made(json_pack("{ss ss ss? si so so so}", "name", contest->name, "title", contest->title,
                          "device", settings.device, "rounds", scores->rounds, "contenders",
                          contenders, "targets", targets, "notes", notes));
}

void hold_contest(const struct contest *contest)
{
    struct scores scores = { 0 };
    int64_t seconds = contest->seconds ? contest->seconds : GPU_CONTEST_S;
    int64_t deadline = settings.device ? rk_now_ns() + seconds * 1000 * MS : RK_FOREVER;
    settings.round_ns = (int64_t)(settings.quick ? QUICK_ROUND_MS : contest->round_ms) * MS;
    notes = made(json_array());
    if (settings.simulated)
        add_note("The GPU is simulated, so results are checked and nothing is timed.");
    do
        play_round(contest, &scores);
    while (!settings.quick && scores.rounds < ROUNDS && rk_now_ns() < deadline);
    if (!settings.quick && scores.rounds < ROUNDS)
        add_note("Time ran out before the last round.");
    child_hand_over(describe(contest, &scores));
    notes = NULL;
}
