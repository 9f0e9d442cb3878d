/* One connection to a server. libnats never reconnects by itself here: after any doubt the session
 * is dropped, and the next one asks the streams where things stand. */
#ifndef RK_NATS_SESSION_H
#define RK_NATS_SESSION_H

#include <jansson.h>
#include <nats/nats.h>
#include <rk/nats.h>

/* The status of whatever a new session may cure. It never reaches the program. */
#define RETRY (-ECONNRESET)

#define ANSWER_NS (5 * SECOND) /* after which a silent server counts as gone */

enum { ID_SIZE = 17, NAME_SIZE = 256, SUBJECT_SIZE = 640 };

struct session {
    natsConnection *connection;
    jsCtx *jetstream;
    natsSubscription *claims, *answers, *receipts, *deliveries;
    char id[ID_SIZE];
    uint64_t serial; /* of the last request or output sent */
    unsigned attempts;
};

int make_id(char id[ID_SIZE]);

/* Connects, and makes sure that no other live worker has the output subject. */
int session_open(rk_nats *worker);
void session_close(struct session *session);

/* 0 for NATS_OK, or else RETRY or -ENOMEM, explained. */
int check_nats(natsStatus status, const char *doing);

/* The subject on which `lane` of this session hears the answer to number `serial`. */
void reply_subject(const struct session *session, const char *lane, uint64_t serial,
                   char subject[SUBJECT_SIZE]);

/* Gives RETRY when the deadline passes, and -ESRCH if nothing listened to the request. */
int session_await(rk_nats *worker, natsSubscription *lane, int64_t deadline, natsMsg **message);

/* Calls $JS.API.`format` with `request`, which it releases. `answer` may be NULL. */
__attribute__((format(printf, 4, 5))) int session_call(rk_nats *worker, json_t *request,
                                                       json_t **answer, const char *format, ...);

/* The status for an API answer's "error" object, explained. -ENOMSG: no message was found. */
int refusal_status(const json_t *error, const char *doing);

static inline uint64_t number_in(const json_t *object, const char *key)
{
    return (uint64_t)json_integer_value(json_object_get(object, key));
}

static inline const char *text_in(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

#endif
