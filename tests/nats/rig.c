#include "rig.h"

#include <unistd.h>

extern const rk_module nats_actors;

int open_job(struct job *job, struct plan plan)
{
    static int jobs;
    rk_nats_opts *opts = &plan.nats;
    opts->size = sizeof *opts;
    opts->url = opts->url ? opts->url : server.url;
    opts->input = opts->input ? opts->input : "in.0";
    opts->output = opts->output ? opts->output : "out.0";
    opts->snapshot = opts->snapshot ? opts->snapshot : "snapshot";
    job->runtime = open_runtime(&nats_actors,
                                &(rk_runtime_opts){ .name = format("nats-%d-%d", getpid(), ++jobs),
                                                    .backend = RK_BACKEND_SIMD,
                                                    .workers = 1 });
    rk_actor *first = job->totals = spawn_actor(job->runtime, "totals", &plan.totals);
    if (plan.before) {
        first = spawn_actor(job->runtime, plan.before, &plan.before_opts);
        MUST(rk_connect(first, job->totals, NULL));
    }
    int status = rk_nats_open(job->runtime, first, job->totals, opts, &job->worker);
    if (status)
        MUST(rk_close(job->runtime));
    return status;
}

static void *run_job(void *argument)
{
    struct job *job = argument;
    job->status = rk_nats_run(job->worker);
    snprintf(job->error, sizeof job->error, "%s", rk_last_error());
    return NULL;
}

void launch_job(struct job *job)
{
    MUST_EQUAL(pthread_create(&job->thread, NULL, run_job, job), 0);
}

void start_job(struct job *job, struct plan plan)
{
    MUST(open_job(job, plan));
    launch_job(job);
}

rk_nats_stats job_stats(struct job *job)
{
    rk_nats_stats stats = { .size = sizeof stats };
    MUST(rk_nats_get_stats(job->worker, &stats));
    return stats;
}

int end_job(struct job *job)
{
    struct timespec deadline = { .tv_sec = time(NULL) + PATIENCE / SECOND };
    cr_assert_eq(pthread_timedjoin_np(job->thread, NULL, &deadline), 0, "the worker runs on");
    job->stats = job_stats(job);
    MUST(rk_nats_close(job->worker));
    MUST(rk_close(job->runtime));
    rk_set_last_error(job->error);
    return job->status;
}

int stop_job(struct job *job)
{
    rk_nats_stop(job->worker);
    return end_job(job);
}

int catch_up(struct plan plan, rk_nats_stats *stats)
{
    struct job job;
    plan.nats.flags |= RK_NATS_UNTIL_CAUGHT_UP;
    start_job(&job, plan);
    int status = end_job(&job);
    if (stats)
        *stats = job.stats;
    return status;
}
