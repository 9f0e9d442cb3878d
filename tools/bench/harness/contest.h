/* A contest runs its contenders in turn, round after round, and compares them within each round. */
#ifndef BENCH_CONTEST_H
#define BENCH_CONTEST_H

#include <stdbool.h>
#include <stdint.h>

enum { MOST_MEASURES = 2, MOST_CONTENDERS = 30, MOST_TARGETS = 8, MOST_ROUNDS = 201 };

/* For contests between two cores, whose distance may change at any time: the turns that a ratio
 * compares should be close together. */
enum { SHORT_ROUND_MS = 5, MANY_ROUNDS = 25 };

struct settings {
    bool quick;         /* only the results' correctness matters */
    bool simulated;     /* the GPU is, so no figure is reported */
    const char *device; /* the GPU's name, or NULL */
    int64_t round_ns;   /* of the contest that is running */

    int rounds, round_ms; /* in place of each contest's own, unless 0 */
    bool alone;           /* only rk plays */
    /* If there are any, only contenders whose names start with one of these play. */
    const char *only[MOST_CONTENDERS];
    int only_count;
};

extern struct settings settings;

struct measure {
    const char *name, *unit;
    bool more_is_better;
    double per_second; /* what a rate's unit is worth in the GPU model's figures; 0 for ns */
};

/* Plays one round and gives a figure for each measure. It starts and ends all its threads and
 * kernels, so that none runs during another's round. */
typedef void round_fn(int variant, double *figures);

struct contender {
    const char *name; /* "library" or "library, how it is used" */
    round_fn *play;   /* NULL if it is missing */
    int variant;
    const char *needs;    /* what a missing one lacks */
    const char *estimate; /* the GPU model's name for its first measure, or NULL */
};

#define PEER(index) (1u << (index))
#define PEERS(first, count) ((PEER(count) - 1) << (first))

/* Bounds the median of a contender's figures or, if there are peers, of its ratios to one of them
 * round by round. That peer is the one that does best by this ratio. With neither bound the ratio
 * is only shown. */
struct target {
    int contender, measure;
    unsigned peers;
    double least, most;
};

/* Each list ends at its first empty entry. */
struct contest {
    const char *name, *title;
    int round_ms; /* 0 if the work is of a fixed size */
    int rounds;   /* 0 for the usual */
    int seconds;  /* for all rounds on a GPU; 0 for the usual */
    struct measure measures[MOST_MEASURES];
    struct contender contenders[MOST_CONTENDERS];
    struct target targets[MOST_TARGETS];
};

void hold_contest(const struct contest *contest);

/* Adds a sentence to the running contest's result, once. */
void add_note(const char *sentence);

#endif
