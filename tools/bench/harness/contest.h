/* A contest runs its contenders in turn, round after round, and compares their medians. */
#ifndef BENCH_CONTEST_H
#define BENCH_CONTEST_H

#include <stdbool.h>
#include <stdint.h>

enum { MOST_MEASURES = 2, MOST_CONTENDERS = 8, MOST_TARGETS = 8 };

struct settings {
    bool quick;         /* only the results' correctness matters */
    bool simulated;     /* the GPU is, so no figure is reported */
    const char *device; /* the GPU's name, or NULL */
    int64_t round_ns;   /* of the contest that is running */
};

extern struct settings settings;

struct measure {
    const char *name, *unit;
    bool more_is_better;
};

/* Plays one round and gives a figure for each measure. It starts and ends all its threads and
 * kernels, so that none runs during another's round. */
typedef void round_fn(int variant, double *figures);

struct contender {
    const char *name;
    round_fn *play; /* NULL if it is missing */
    int variant;
    const char *needs; /* what a missing one lacks */
};

#define PEER(index) (1u << (index))

/* Bounds a contender's median, divided by the best median among the peers if there are any. With
 * neither bound the ratio is only shown. */
struct target {
    int contender, measure;
    unsigned peers;
    double least, most;
};

/* Each list ends at its first empty entry. */
struct contest {
    const char *name, *title;
    int round_ms; /* 0 if the work is of a fixed size */
    int seconds;  /* for all rounds on a GPU; 0 for the usual */
    struct measure measures[MOST_MEASURES];
    struct contender contenders[MOST_CONTENDERS];
    struct target targets[MOST_TARGETS];
};

void hold_contest(const struct contest *contest);

/* Adds a sentence to the running contest's result, once. */
void add_note(const char *sentence);

#endif
