#include "rig.h"

#include <unistd.h>

extern const rk_module nats_actors;

static rk_actor *build_totals(struct job *job, const struct plan *plan)
{
    rk_actor *first = job->totals = spawn_actor(job->runtime, "totals", &plan->totals);
    if (plan->before) {
        first = spawn_actor(job->runtime, plan->before, &plan->before_opts);
        MUST(rk_connect(first, job->totals, NULL));
    }
    return first;
}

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
    rk_actor *first = (plan.build ? plan.build : build_totals)(job, &plan);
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
    job->has_ended = true;
    return NULL;
}

void launch_job(struct job *job)
{
    job->has_ended = false;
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
    /* A run that ends early may leave failed messages that no call has told of. */
    int closed = rk_close(job->runtime);
    cr_assert(!closed || (closed == -ENOMSG && job->status && job->status != -ENOMSG),
              "rk_close gave %d after a run that gave %d: %s", closed, job->status,
              rk_last_error());
    rk_set_last_error(job->error);
    return job->status;
}

int stop_job(struct job *job)
{
    rk_nats_stop(job->worker);
    return end_job(job);
}

void freeze_after(struct job *job, struct relay *relay, int outputs, const char *snapshot,
                  uint64_t inputs)
{
    /* A successor then need not wait for an answer to its claim. */
    static const struct swap hidden_claim = { "SUB _RK.claim.", "SUB _RK.other." };
    relay->swap = &hidden_claim;
    relay->outputs_left = outputs;
    MUST(open_job(
        job, PLAN(.nats = { .url = relay->url, .snapshot = snapshot, .snapshot_ns = RK_FOREVER })));
    MUST(rk_pause(job->totals));
    launch_job(job);
    WAIT_UNTIL(job_stats(job).inputs == inputs);
    MUST(rk_resume(job->totals));
    WAIT_UNTIL(relay->is_frozen);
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

void await_stored(struct job *job, uint64_t outputs)
{
    WAIT_UNTIL(job->has_ended || job_stats(job).stored + job_stats(job).skipped >= outputs);
    cr_assert(!job->has_ended, "the worker gave %d: %s", job->status, job->error);
}

void start_fed_job(struct job *job, struct plan plan, uint64_t inputs)
{
    publish_inputs(0, inputs, 1);
    start_job(job, plan);
    await_stored(job, inputs);
}

void start_cut_off_worker(struct job *job, struct relay *relay, uint64_t inputs)
{
    start_relay(relay, NULL);
    start_fed_job(job, PLAN(.nats.url = relay->url), inputs);
    relay->is_cut = true;
    WAIT_UNTIL(!relay->is_carrying);
}

void expect_quiet_partition_to_go_on(void)
{
    struct job job;
    publish_inputs(0, 10, 1);
    start_job(&job, PLAN(.nats.snapshot_ns = 10 * MILLISECOND));
    publish_raw("in.1", "", 0, NULL);
    WAIT_UNTIL(job_stats(&job).snapshot_sequence == 11);
    delete_all("IN");
    publish_inputs(10, 20, 1);
    await_stored(&job, 20);
    MUST(stop_job(&job));

    publish_raw("in.1", "", 0, NULL);
    MUST(catch_up(USUAL, NULL));
    delete_all("IN");
    publish_inputs(20, 30, 1);
    MUST(catch_up(USUAL, NULL));
    expect_outputs(30, 0, 1);
}
