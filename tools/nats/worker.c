/* Opening and closing a worker, and checking its options. */
#include "worker.h"

#include <stdlib.h>
#include <string.h>

#include "saving.h"

enum {
    TIME_FLAGS = RK_NATS_TIME_IN_PAYLOAD | RK_NATS_PASS_LATE,
    KNOWN_FLAGS = RK_NATS_UNTIL_CAUGHT_UP | RK_NATS_SKIP_BAD_INPUT | RK_NATS_ACCEPT_LOSS |
                  RK_NATS_EVENT_TIME | TIME_FLAGS
};
enum { LARGEST_STRUCT = 1 << 16 };

static int check_size(size_t size, const char *type)
{
    if (size < sizeof size || size > LARGEST_STRUCT)
        return fail(-EINVAL, "%s.size is %zu; set it to sizeof(%s)", type, size, type);
    return 0;
}

static int check_subject(const char *subject, const char *field, bool allows_wildcards)
{
    size_t length = subject ? strlen(subject) : 0;
    if (!length || length > RK_NATS_MAX_SUBJECT)
        return fail(-EINVAL, "rk_nats_opts.%s needs a subject of 1 to %d bytes", field,
                    RK_NATS_MAX_SUBJECT);
    bool valid = *subject != '.' && subject[length - 1] != '.' && !strstr(subject, "..");
    for (const char *at = subject; *at; at++)
        valid &= (unsigned char)*at > ' ' && (unsigned char)*at < 0x7f;
    if (!valid)
        return fail(-EINVAL, "the %s '%s' is no subject: use ASCII words with dots between them",
                    field, subject);
    if (!allows_wildcards && strpbrk(subject, "*>"))
        return fail(-EINVAL, "the %s subject '%s' may hold no wildcard", field, subject);
    return 0;
}

static int read_time_options(rk_nats_opts *opts)
{
    if (!(opts->flags & RK_NATS_EVENT_TIME) &&
        ((opts->flags & TIME_FLAGS) || opts->lateness_ns || opts->watermark_step_ns))
        return fail(-EINVAL, "rk_nats_opts has options of event time, and not RK_NATS_EVENT_TIME");
    if (opts->time_offset && !(opts->flags & RK_NATS_TIME_IN_PAYLOAD))
        return fail(-EINVAL, "rk_nats_opts.time_offset needs RK_NATS_TIME_IN_PAYLOAD");
    opts->watermark_step_ns = opts->watermark_step_ns ? opts->watermark_step_ns : SECOND;
    return 0;
}

static int read_options(rk_nats_opts *opts, const rk_nats_opts *given)
{
    int status = check_size(given->size, "rk_nats_opts");
    if (status)
        return status;
    for (size_t at = sizeof *opts; at < given->size; at++)
        if (((const char *)given)[at])
            return fail(-E2BIG, "rk_nats_opts sets a field that this library lacks; upgrade it");
    memcpy(opts, given, given->size < sizeof *opts ? given->size : sizeof *opts);
    if ((opts->flags & ~(uint32_t)KNOWN_FLAGS) || opts->snapshot_ns < 0 || opts->outage_ns < 0 ||
        opts->lateness_ns < 0 || opts->watermark_step_ns < 0)
        return fail(-EINVAL, "rk_nats_opts has an unknown flag or a negative time");
    if (!opts->url || !opts->snapshot || !*opts->snapshot)
        return fail(-EINVAL, "rk_nats_opts needs a url and the path of a snapshot");
    opts->snapshot_ns = opts->snapshot_ns ? opts->snapshot_ns : SECOND;
    opts->outage_ns = opts->outage_ns ? opts->outage_ns : 60 * SECOND;
    status = read_time_options(opts);
    status = status ? status : check_subject(opts->input, "input", true);
    return status ? status : check_subject(opts->output, "output", false);
}

/* libnats would fill in whatever is missing, and so reach a server that nobody meant. */
static bool names_host_and_port(const char *url)
{
    const char *scheme_end = strstr(url, "://"), *user_end = strrchr(url, '@');
    const char *host = user_end ? user_end + 1 : scheme_end ? scheme_end + 3 : url;
    const char *colon = strrchr(host, ':');
    uint64_t port;
    if (!colon || colon == host || strpbrk(host, " \t/"))
        return false;
    colon++;
    return read_number(&colon, &port) && !*colon && port && port <= UINT16_MAX;
}

static int split_servers(rk_nats *worker, char *rest)
{
    while (rest) {
        char *url = strsep(&rest, ",");
        if (worker->server_count == MAX_SERVERS)
            return fail(-EINVAL, "rk_nats_opts.url names more than %d servers", MAX_SERVERS);
        worker->servers[worker->server_count++] = url;
        if (!names_host_and_port(url)) /* it is not shown, as it may hold a password */
            return fail(-EINVAL, "server %u of the URL is not of the form nats://HOST:PORT",
                        worker->server_count);
    }
    return 0;
}

/* Stateless shards may be ordered, which only their outputs can show. */
static int check_shards(rk_actor *actor)
{
    rk_actor_stats stats = { .size = sizeof stats };
    int status = rk_get_actor_stats(actor, &stats);
    if (!status && stats.shards > 1 && stats.key_capacity)
        return fail(-EINVAL,
                    "actor '%s' has state in %" PRIu64 " shards, so the order of its outputs "
                    "depends on timing; give it one shard and the stream more partitions, or "
                    "use RK_NATS_EVENT_TIME",
                    stats.name, stats.shards);
    return status;
}

static int set_up(rk_nats *worker, rk_actor *first)
{
    rk_nats_opts *opts = &worker->opts;
    char *url = strdup(opts->url);
    opts->url = url;
    opts->input = strdup(opts->input);
    opts->output = strdup(opts->output);
    opts->snapshot = strdup(opts->snapshot);
    if (!opts->url || !opts->input || !opts->output || !opts->snapshot)
        return fail(-ENOMEM, "out of memory for a NATS worker");
    const rk_sender_opts sender = { .size = sizeof sender,
                                    .port = opts->input_port,
                                    .flags = has_event_time(worker) ? RK_EVENT_TIME : 0,
                                    .capacity = opts->capacity,
                                    .name = "nats" };
    const rk_receiver_opts receiver = { .size = sizeof receiver,
                                        .port = opts->output_port,
                                        .capacity = opts->capacity,
                                        .name = "nats" };
    int status = split_servers(worker, url);
    status = status ? status : make_id(worker->id);
    if (!has_event_time(worker)) {
        status = status ? status : check_shards(first);
        status = status ? status : check_shards(worker->last);
    }
    status = status ? status : rk_receiver_open(worker->last, &receiver, &worker->receiver);
    status = status ? status : rk_sender_open(first, &sender, &worker->sender);
    return status ? status : saving_restore(worker);
}

int rk_nats_open(rk_runtime *runtime, rk_actor *first, rk_actor *last, const rk_nats_opts *given,
                 rk_nats **opened)
{
    if (!runtime || !first || !last || !given || !opened)
        return fail(-EINVAL, "rk_nats_open() was given NULL");
    rk_nats_opts opts = { 0 };
    *opened = NULL;
    int status = read_options(&opts, given);
    if (status)
        return status;
    rk_nats *worker = calloc(1, sizeof *worker);
    if (!worker)
        return fail(-ENOMEM, "out of memory for a NATS worker");
    worker->opts = opts;
    worker->runtime = runtime;
    worker->last = last;
    worker->output.slots = 1;
    worker->output.round = FIRST_ROUND;
    status = set_up(worker, first);
    if (status)
        (void)rk_nats_close(worker); /* the first failure is the one to report */
    else
        *opened = worker;
    return status;
}

int rk_nats_get_stats(rk_nats *worker, rk_nats_stats *given)
{
    if (!worker || !given)
        return fail(-EINVAL, "rk_nats_get_stats() was given NULL");
    int status = check_size(given->size, "rk_nats_stats");
    if (status)
        return status;
    const rk_nats_stats stats = { .size = given->size,
                                  .inputs = worker->counts.inputs,
                                  .bad_inputs = worker->counts.bad_inputs,
                                  .stored = worker->counts.stored,
                                  .skipped = worker->counts.skipped,
                                  .resent = worker->counts.resent,
                                  .rounds = worker->counts.rounds,
                                  .snapshots = worker->counts.snapshots,
                                  .snapshot_sequence = worker->counts.snapshot_sequence,
                                  .connections = worker->counts.connections,
                                  .losses = worker->counts.losses,
                                  .late_inputs = worker->counts.late_inputs };
    memset(given, 0, stats.size);
    memcpy(given, &stats, stats.size < sizeof stats ? stats.size : sizeof stats);
    return 0;
}

int rk_nats_close(rk_nats *worker)
{
    if (!worker)
        return 0;
    int receiver_status = rk_receiver_close(worker->receiver);
    int sender_status = rk_sender_close(worker->sender);
    free((char *)worker->opts.url);
    free((char *)worker->opts.input);
    free((char *)worker->opts.output);
    free((char *)worker->opts.snapshot);
    free(worker->output.payloads);
    free(worker->segment.results);
    free(worker);
    return sender_status ? sender_status : receiver_status;
}
