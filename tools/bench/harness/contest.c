#include "harness/contest.h"

#include <string.h>

#include <rk/rk.h>

#include "harness/child.h"
#include "harness/fail.h"
#include "harness/json.h"
#include "harness/scores.h"
#include "harness/trips.h"
#include "peers/peers.h"

enum { ROUNDS = 9, QUICK_ROUND_MS = 10, MS = 1000000 };

/* Where opening a runtime is slow, as when the driver compiles PTX every time, fewer rounds keep
 * the GPU cases within the time that the GPU kit gives them. */
enum { GPU_CONTEST_S = 15 };

struct settings settings;

static json_t *notes;

void add_note(const char *sentence)
{
    for (size_t at = 0; at < json_array_size(notes); at++)
        if (!strcmp(json_string_value(json_array_get(notes, at)), sentence))
            return;
    append(notes, json_string(sentence));
}

static bool starts_with(const char *name, const char *start)
{
    return !strncmp(name, start, strlen(start));
}

static unsigned named(const struct contest *contest, const char *start)
{
    unsigned found = 0;
    for (int at = 0; at < MOST_CONTENDERS && contest->contenders[at].name; at++)
        if (starts_with(contest->contenders[at].name, start))
            found |= PEER(at);
    return found;
}

/* Where no name starts with "rk", rk is compared with itself. */
static unsigned choose_contenders(const struct contest *contest)
{
    unsigned chosen = settings.only_count ? 0 : named(contest, ""), own = named(contest, "rk");
    for (int at = 0; at < settings.only_count; at++)
        chosen |= named(contest, settings.only[at]);
    return settings.alone && own ? chosen & own : chosen;
}

/* How far apart the two cores are just now. */
static double bare_trip_ns(void)
{
    double figures[MOST_MEASURES];
    int64_t round_ns = settings.round_ns;
    settings.round_ns = MS / 2;
    ping_pong_round_trip(SPINNING, figures);
    unpin();
    settings.round_ns = round_ns;
    return figures[P50];
}

/* Each round starts with another contender, so that none always has the same place. */
static void play_round(const struct contest *contest, struct scores *scores)
{
    int count = __builtin_popcount(named(contest, ""));
    if (scores->has_bare_trips)
        scores->bare_trip_ns[scores->rounds] = bare_trip_ns();
    for (int turn = 0; turn < count; turn++) {
        int index = (scores->rounds + turn) % count;
        const struct contender *contender = &contest->contenders[index];
        double figures[MOST_MEASURES] = { 0 };
        if (!contender->play || !(scores->chosen & PEER(index)))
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

static int first_given(int wish, int own, int usual)
{
    return wish ? wish : own ? own : usual;
}

void hold_contest(const struct contest *contest)
{
    struct scores scores = { .chosen = choose_contenders(contest) };
    if (!scores.chosen)
        return;
    scores.has_bare_trips =
        !settings.device && !settings.quick && !settings.alone && seat_count() > 1;
    int64_t seconds = contest->seconds ? contest->seconds : GPU_CONTEST_S;
    int64_t deadline = settings.device ? rk_now_ns() + seconds * 1000 * MS : RK_FOREVER;
    int rounds = first_given(settings.rounds, settings.quick ? 1 : contest->rounds, ROUNDS);
    int round_ms =
        first_given(settings.round_ms, settings.quick ? QUICK_ROUND_MS : 0, contest->round_ms);
    settings.round_ns = (int64_t)round_ms * MS;
    notes = made(json_array());
    if (settings.simulated)
        add_note("The GPU is simulated, so results are checked and nothing is timed.");
    do
        play_round(contest, &scores);
    while (scores.rounds < rounds && rk_now_ns() < deadline);
    if (scores.rounds < rounds)
        add_note("Time ran out before the last round.");
    child_hand_over(describe_scores(contest, &scores, notes));
    notes = NULL;
}
