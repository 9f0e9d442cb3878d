#include "screen.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "commands.h"
#include "failure.h"
#include "report.h"
#include "top/top.h"

#define NOTE_NS (5 * RK_SECOND)

struct screen {
    struct generator *generator;
    atomic_bool is_done;
    int status; /* of the generator's thread, as is the next */
    char *cause;

    pthread_mutex_t lock; /* over the rest */
    struct settings wanted;
    bool went_forward;       /* by the latest key for the back end */
    char note[RK_TEXT_SIZE]; /* why a change was taken back */
    int64_t note_ends_ns;
};

static const struct top_key keys[] = {
    { "l L", "load", "more load, less load; + and - do the same" },
    { "w W", "workload", "the next workload, the one before" },
    { "b B", "backend", "the next back end, the one before" },
    { "s S", "size", "twice the size, half the size" },
};

static uint64_t cycle(uint64_t value, uint64_t last, bool forward)
{
    return (value + (forward ? 1 : last)) % (last + 1);
}

static void apply_key(struct screen *screen, int key)
{
    struct settings *settings = &screen->wanted;
    const bool forward = islower(key) || key == '+' || key == '=';
    switch (tolower(key)) {
    case 'l':
    case '+':
    case '=':
    case '-':
        if (settings->level != (forward ? LOAD_STRESS : LOAD_IDLE))
            settings->level = cycle(settings->level, LOAD_STRESS, forward);
        break;
    case 'w':
        settings->workload = cycle(settings->workload, LOAD_IN_TURN, forward);
        break;
    case 'b':
        settings->backend = cycle(settings->backend, LOAD_ALL, forward);
        screen->went_forward = forward;
        break;
    case 's':
        settings->size =
            forward ? RK_MIN(settings->size * 2, RK_WORKLOAD_MAX_FLOATS) : (settings->size + 1) / 2;
        break;
    default:
        break;
    }
}

static void press(void *context, int key)
{
    struct screen *screen = context;
    pthread_mutex_lock(&screen->lock);
    const struct settings before = screen->wanted;
    apply_key(screen, key);
    if (memcmp(&before, &screen->wanted, sizeof before) != 0) {
        screen->note_ends_ns = 0;
        atomic_fetch_or(&screen->generator->stop, STOP_TO_CHANGE);
    }
    pthread_mutex_unlock(&screen->lock);
}

static char *describe_settings(const struct settings *wanted, struct progress progress)
{
    const bool in_turn = wanted->workload == LOAD_IN_TURN;
    const bool lacks_gpu = progress.phase == PHASE_PACING && wanted->backend == LOAD_ALL &&
                           progress.backend == LOAD_SIMD;
    char opencl[32] = "";
    if (progress.phase == PHASE_PACING && progress.opencl_type)
        snprintf(opencl, sizeof opencl, " (OpenCL %s)", progress.opencl_type);
    return format_text(
        "load %s, workload %s%s, backend %s%s, size %" PRIu64, level_word(wanted->level),
        in_turn ? "all: " : "", workload_word(in_turn ? progress.workload : wanted->workload),
        lacks_gpu ? "all (no GPU)" : backend_word(wanted->backend), opencl, wanted->size);
}

static char *describe_progress(struct progress progress)
{
    if (progress.phase != PHASE_PACING)
        return format_text(progress.phase == PHASE_MEASURING ? "measuring capacity" : "starting");
    return format_text("%s msg/s of a capacity of %s, %s GFLOP/s, p99 from due %s",
                       speed_figure(progress.rate).text, speed_figure(progress.capacity).text,
                       speed_figure(progress.gflops).text,
                       progress.p99_ns ? duration_figure((double)progress.p99_ns).text : "-");
}

static void write_status(void *context, char *text, size_t capacity)
{
    struct screen *screen = context;
    struct progress progress = generator_progress(screen->generator);
    if (screen->generator->stop) /* the figures are of the settings before */
        progress.phase = PHASE_STARTING;
    pthread_mutex_lock(&screen->lock);
    char *settings = describe_settings(&screen->wanted, progress);
    char *figures = describe_progress(progress);
    bool has_note = rk_now_ns() < screen->note_ends_ns;
    snprintf(text, capacity, "%s\n%s%s%s", settings, figures, has_note ? "\n" : "",
             has_note ? screen->note : "");
    pthread_mutex_unlock(&screen->lock);
    free(settings);
    free(figures);
}

static bool is_done(void *context)
{
    const struct screen *screen = context;
    return screen->is_done;
}

static struct settings take_wanted(struct screen *screen)
{
    pthread_mutex_lock(&screen->lock);
    atomic_fetch_and(&screen->generator->stop, ~(unsigned)STOP_TO_CHANGE);
    struct settings wanted = screen->wanted;
    pthread_mutex_unlock(&screen->lock);
    return wanted;
}

/* A back end that is not there is passed over, or its key could not reach the one beyond. */
static void take_back(struct screen *screen, struct settings working, uint64_t tried_backend,
                      int status)
{
    const bool needs_device = tried_backend == LOAD_CUDA || tried_backend == LOAD_OPENCL;
    pthread_mutex_lock(&screen->lock);
    if (status == -ENODEV && needs_device && screen->wanted.backend == tried_backend)
        screen->wanted.backend = cycle(tried_backend, LOAD_ALL, screen->went_forward);
    else if (!(screen->generator->stop & STOP_TO_CHANGE)) /* or a later key has the word */
        screen->wanted = working;
    if (rk_now_ns() >= screen->note_ends_ns) /* of two that one key passes over, the first shows */
        snprintf(screen->note, sizeof screen->note, "%s", rk_last_error());
    screen->note_ends_ns = rk_now_ns() + NOTE_NS;
    pthread_mutex_unlock(&screen->lock);
}

static bool is_refusal(int status)
{
    return exit_code_of(status) == LOAD_REFUSED || exit_code_of(status) == LOAD_NO_GPU;
}

static void *generate(void *context)
{
    struct screen *screen = context;
    struct generator *generator = screen->generator;
    struct settings working = generator->results.settings, wanted = working;
    int status = generator_run(generator, RK_FOREVER);
    bool may_go_back = false;
    while (!(generator->stop & STOP_TO_LEAVE) && (!status || (may_go_back && is_refusal(status)))) {
        if (status)
            take_back(screen, working, wanted.backend, status);
        else
            working = generator->results.settings;
        wanted = take_wanted(screen);
        may_go_back = memcmp(&wanted, &working, sizeof wanted) != 0;
        status = generator_choose(generator, &wanted);
        if (!status)
            status = generator_run(generator, RK_FOREVER);
    }
    screen->status = status;
    screen->cause = must_have(strdup(status ? rk_last_error() : "the screen has failed"));
    screen->is_done = true;
    return NULL;
}

/* Signals are for the screen's thread, whose wait they must end. */
static int start_thread(struct screen *screen, pthread_t *thread)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(thread, NULL, generate, screen);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error ? fail_with(-error, "cannot start a thread: %s", strerror(error)) : 0;
}

int screen_run(struct generator *generator)
{
    struct screen screen = { .generator = generator,
                             .lock = PTHREAD_MUTEX_INITIALIZER,
                             .wanted = generator->results.settings };
    const struct top_opts opts = { .runtime = generator->name,
                                   .refresh_ns = (int64_t)screen.wanted.refresh_ms * RK_MS,
                                   .show_fps = screen.wanted.show_fps,
                                   .title = "rkctl load",
                                   .keys = keys,
                                   .key_count = sizeof keys / sizeof *keys,
                                   .context = &screen,
                                   .status = write_status,
                                   .press = press,
                                   .is_done = is_done };
    pthread_t thread;
    int status = start_thread(&screen, &thread);
    if (status)
        return status;
    int code = top_run(&opts);
    atomic_fetch_or(&generator->stop, STOP_TO_LEAVE);
    pthread_join(thread, NULL);
    rk_set_last_error(screen.cause);
    free(screen.cause);
    return screen.status ? screen.status : code == RKCTL_OK ? 0 : -EIO;
}
