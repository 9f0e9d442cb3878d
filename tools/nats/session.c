#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>

#include "worker.h"

/* libnats's own waits cannot be interrupted, so these bound how late an interrupt is seen. */
enum { BLOCKING_MS = 1000, SLICE_MS = 20 };

#define CLAIM_NS (2 * SECOND)

int make_id(char id[ID_SIZE])
{
    uint64_t random;
    if (getrandom(&random, sizeof random, 0) != sizeof random)
        return fail(-EIO, "cannot get random bytes: %s", strerror(errno));
    snprintf(id, ID_SIZE, "%016" PRIx64, random);
    return 0;
}

int check_nats(natsStatus status, const char *doing)
{
    if (status == NATS_OK)
        return 0;
    return fail(status == NATS_NO_MEMORY ? -ENOMEM : RETRY, "cannot %s: %s", doing,
                natsStatus_GetText(status));
}

void reply_subject(const struct session *session, const char *lane, uint64_t serial,
                   char subject[SUBJECT_SIZE])
{
    snprintf(subject, SUBJECT_SIZE, "_INBOX.%s.%s.%" PRIu64, session->id, lane, serial);
}

int session_await(rk_nats *worker, natsSubscription *lane, int64_t deadline, natsMsg **message)
{
    for (;;) {
        int interrupted = check_interrupt(worker);
        if (interrupted)
            return interrupted;
        natsStatus status = natsSubscription_NextMsg(message, lane, SLICE_MS);
        if (status == NATS_NO_RESPONDERS)
            return -ESRCH;
        if (status != NATS_TIMEOUT || rk_now_ns() > deadline)
            return check_nats(status, "get an answer from the server");
    }
}

static int ask(rk_nats *worker, const char *subject, const char *body, int64_t timeout_ns,
               natsMsg **answer)
{
    struct session *session = &worker->session;
    char reply[SUBJECT_SIZE];
    int64_t deadline = rk_now_ns() + timeout_ns;
    reply_subject(session, "answer", ++session->serial, reply);
    int status =
        check_nats(natsConnection_PublishRequestString(session->connection, subject, reply, body),
                   "send a request");
    while (!status && !(status = session_await(worker, session->answers, deadline, answer)) &&
           strcmp(natsMsg_GetSubject(*answer), reply) != 0)
        natsMsg_Destroy(*answer);
    return status;
}

int refusal_status(const json_t *error, const char *doing)
{
    /* A stream or consumer that is not found (404) was there a moment ago, so a new session looks
     * again. A server that is overloaded (429), or lacks a peer or room (5xx), may recover. */
    uint64_t code = number_in(error, "code");
    int status = number_in(error, "err_code") == JSNoMessageFoundErr ? -ENOMSG
                 : code == 404 || code == 429 || code >= 500         ? RETRY
                                                                     : -EIO;
    return fail(status, "the server refused %s: %s", doing, text_in(error, "description"));
}

int session_call(rk_nats *worker, json_t *request, json_t **answer, const char *format, ...)
{
    char subject[SUBJECT_SIZE] = "$JS.API.";
    size_t prefix = strlen(subject);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(subject + prefix, sizeof subject - prefix, format, arguments);
    va_end(arguments);

    char body[2 * SUBJECT_SIZE] = "";
    size_t length = json_dumpb(request, body, sizeof body - 1, JSON_COMPACT);
    bool is_empty = json_object_size(request) == 0;
    json_decref(request);
    if (!length || length >= sizeof body)
        return fail(-ENOMEM, "cannot build the request %s", subject);

    natsMsg *message;
    int status = ask(worker, subject, is_empty ? "" : body, ANSWER_NS, &message);
    if (status == -ESRCH)
        return fail(RETRY, "JetStream is not running on the server");
    if (status)
        return status == RETRY ? fail(RETRY, "%s: %s", subject, rk_last_error()) : status;
    json_t *parsed =
        json_loadb(natsMsg_GetData(message), (size_t)natsMsg_GetDataLength(message), 0, NULL);
    natsMsg_Destroy(message);
    const json_t *error = json_object_get(parsed, "error");
    status = !parsed ? fail(-EIO, "the answer to %s is not JSON", subject)
             : error ? refusal_status(error, subject)
                     : 0;
    if (!status && answer)
        *answer = parsed;
    else
        json_decref(parsed);
    return status;
}

/* On a thread of libnats, so that it answers while the worker syncs a snapshot. */
static void answer_claim(natsConnection *connection, natsSubscription *subscription,
                         natsMsg *message, void *unused)
{
    (void)subscription, (void)unused;
    if (natsMsg_GetReply(message)) /* if this fails, so does the session */
        (void)natsConnection_PublishString(connection, natsMsg_GetReply(message), "taken");
    natsMsg_Destroy(message);
}

/* This only turns a second worker away early. A holder that is too frozen to answer is replaced,
 * and it is the conditions on each output that keep it from doing harm when it wakes. */
static int claim(rk_nats *worker)
{
    struct session *session = &worker->session;
    char subject[SUBJECT_SIZE];
    natsMsg *answer;
    snprintf(subject, sizeof subject, "_RK.claim.%s", worker->opts.output);
    int status = check_nats(natsConnection_Subscribe(&session->claims, session->connection, subject,
                                                     answer_claim, NULL),
                            "subscribe");
    if (!status)
        status = ask(worker, subject, "", CLAIM_NS, &answer);
    if (status)
        return status == -ESRCH || status == RETRY ? 0 : status;
    bool taken = strcmp(natsMsg_GetData(answer), "taken") == 0;
    natsMsg_Destroy(answer);
    return taken ? fail(-EBUSY, "another worker is publishing on '%s'; a partition has only one",
                        worker->opts.output)
                 : 0;
}

static int set_options(rk_nats *worker, natsOptions *options, const char *url)
{
    natsStatus set = natsOptions_SetTimeout(options, BLOCKING_MS);
    set = set ? set : natsOptions_SetWriteDeadline(options, BLOCKING_MS);
    /* Otherwise libnats holds each write back for 1 ms, and a round may be a single output. */
    set = set ? set : natsOptions_SetSendAsap(options, true);
    set = set ? set : natsOptions_SetName(options, worker->opts.output);
    if (!set && strncmp(url, "tls://", strlen("tls://")) == 0)
        set = natsOptions_SetSecure(options, true);
    if (set)
        return check_nats(set, "set the connection's options");
    int status = worker->opts.configure
                     ? worker->opts.configure(worker->opts.configure_context, options)
                     : 0;
    if (status)
        return fail(status < 0 && status != RETRY ? status : -EINVAL,
                    "rk_nats_opts.configure returned %d", status);
    set = natsOptions_SetURL(options, url);
    set = set ? set : natsOptions_SetAllowReconnect(options, false);
    set = set ? set : natsOptions_SetNoEcho(options, true); /* or we would answer our own claim */
    return check_nats(set, "set the connection's options");
}

static int dial(rk_nats *worker)
{
    struct session *session = &worker->session;
    const char *url = worker->servers[session->attempts++ % worker->server_count];
    const char *after_password = strrchr(url, '@');
    natsOptions *options = NULL;
    int status = check_nats(natsOptions_Create(&options), "make the connection's options");
    if (!status)
        status = set_options(worker, options, url);
    natsStatus connected = status ? NATS_OK : natsConnection_Connect(&session->connection, options);
    natsOptions_Destroy(options);
    if (!connected)
        return status;
    return fail(connected == NATS_CONNECTION_AUTH_FAILED ? -EACCES : RETRY,
                "cannot connect to %s: %s", after_password ? after_password + 1 : url,
                natsStatus_GetText(connected));
}

/* What may queue up in a lane is bounded by what we ask for, so libnats need drop nothing. */
static int open_lane(struct session *session, const char *name, natsSubscription **lane)
{
    char subject[SUBJECT_SIZE];
    snprintf(subject, sizeof subject, "_INBOX.%s.%s.*", session->id, name);
    natsStatus status = natsConnection_SubscribeSync(lane, session->connection, subject);
    return check_nats(status ? status : natsSubscription_SetPendingLimits(*lane, -1, -1),
                      "subscribe");
}

int session_open(rk_nats *worker)
{
    struct session *session = &worker->session;
    jsOptions options;
    jsOptions_Init(&options);
    options.Wait = BLOCKING_MS;
    int status = make_id(session->id);
    status = status ? status : dial(worker);
    status = status ? status : open_lane(session, "answer", &session->answers);
    status = status ? status : open_lane(session, "receipt", &session->receipts);
    status = status ? status : open_lane(session, "delivery", &session->deliveries);
    if (!status)
        status =
            check_nats(natsConnection_JetStream(&session->jetstream, session->connection, &options),
                       "use JetStream");
    return status ? status : claim(worker);
}

void session_close(struct session *session)
{
    natsConnection_Close(session->connection);
    natsSubscription_Destroy(session->claims);
    natsSubscription_Destroy(session->answers);
    natsSubscription_Destroy(session->receipts);
    natsSubscription_Destroy(session->deliveries);
    jsCtx_Destroy(session->jetstream);
    natsConnection_Destroy(session->connection);
    *session = (struct session){ .attempts = session->attempts };
}
