/* A chain of folds with one sender and one receiver, and the outputs that it owes. */
#ifndef FAILOVER_LINE_H
#define FAILOVER_LINE_H

#include <pthread.h>
#include <stdatomic.h>

#include "notes.h"
#include "support/support.h"

/* No timer of rk's that is set to this fires in a passing test. */
#define NEVER (4 * PATIENCE)

/* Long enough for a simulated GPU on a busy machine to show life. */
#define SILENCE (300 * MILLISECOND)

enum { KEYS = 5, MOST_STAGES = 3, ALL_OBEY = -1 };

extern const rk_module failover_actors;

struct line_opts {
    rk_runtime_opts
        runtime;         /* by default, nothing but a hold or a filling ring makes a checkpoint */
    rk_actor_opts actor; /* of the stage that obeys */
    const char *type;    /* of that stage; default "fold" */
    int stages, obeying; /* default 1, and the first; or ALL_OBEY */
    const char *devices[MOST_STAGES];
    uint64_t capacity;
    bool unstarted;
};

/* Note n has key n % KEYS. */
struct line {
    rk_runtime *runtime;
    rk_actor *actors[MOST_STAGES];
    rk_sender *sender;
    rk_receiver *receiver;
    int stages;
    uint64_t sent, checked;
    uint32_t salt; /* of the first stage, for the next note to be checked */
    tally model[MOST_STAGES][KEYS];
};

struct line open_line(const struct line_opts *opts);

/* Another line in the same runtime. */
struct line add_line(rk_runtime *runtime, const struct line_opts *opts);

int try_deed(struct line *line, enum deed deed, int64_t timeout_ns);
void send_deed(struct line *line, enum deed deed);
void send_notes(struct line *line, uint64_t count);

/* Takes the next note through the model of the first `stages`, and returns what comes out. */
note work_out(struct line *line, int stages);

void expect_notes(struct line *line, uint64_t count);
void expect_all(struct line *line);

/* Sends each note once the one before has been answered. */
void echo_notes(struct line *line, uint64_t count);

int try_note(struct line *line, int64_t timeout_ns);
void expect_state(const struct line *line, int stage);

/* Checks the remaining outputs, the end of the stream, the states and the counts. */
void finish_line(struct line *line);
void close_line(struct line *line);

/* The oldest dead letter is this note. Returns its `missed`. */
uint64_t expect_letter(rk_actor *actor, uint64_t number, int error);
void expect_no_letter(rk_actor *actor);

/* A suite's init. It skips the test without the simulator. */
void simulate_two_gpus(void);
void expect_devices(rk_actor *actor, const char *devices);

/* Strikes at once, or as the next kernel starts. */
void strike(enum gpusim_fault kind);
void await_loss(rk_runtime *runtime);

/* A thread that sleeps in one call on a line. */
struct waiter {
    pthread_t thread;
    struct line *line;
    atomic_bool woke;
    int status;
    note got;
    char error[RK_TEXT_SIZE];
};

void wait_to_send(struct waiter *waiter, struct line *line);
void wait_to_receive(struct waiter *waiter, struct line *line);
int await_waiter(struct waiter *waiter);

#endif
