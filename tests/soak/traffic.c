/* The senders, and the receivers that check what comes of their messages. */
#include <string.h>

#include "soak.h"
#include "support/payload.h"

/* Senders rest while the process has had more than this share of one core, but not for ever. */
enum { CPU_PERCENT = 30, LONGEST_REST_MS = 100, LONGEST_VOLLEY = 2 * CAPACITY, BURST = 64 };

static parcel make_parcel(uint64_t key, uint64_t number)
{
    parcel made = { .number = number, .digest = key };
    fill_payload(made.payload, sizeof made.payload, number * KEYS + key);
    return made;
}

static parcel next_parcel(struct feeder *feeder, uint64_t *key)
{
    *key = feeder->first_key + random_below(&feeder->random, KEYS_EACH);
    return make_parcel(*key, feeder->soak->sent[*key]++);
}

static void send_singly(struct feeder *feeder, size_t count, bool tagged)
{
    for (uint64_t key; count; count--) {
        parcel message = next_parcel(feeder, &key);
        MUST(tagged ? rk_send_with(feeder->sender, RK_OPTS(rk_send_opts, .key = key, .tag = count),
                                   &message, sizeof message, PATIENCE)
                    : rk_send(feeder->sender, key, &message, sizeof message, PATIENCE));
    }
}

static void send_in_bursts(struct feeder *feeder, size_t count)
{
    for (size_t room; count; count -= room) {
        uint64_t keys[BURST];
        void *messages;
        MUST(rk_reserve(feeder->sender, count < BURST ? count : BURST, &messages, &room, PATIENCE));
        for (size_t at = 0; at < room; at++)
            ((parcel *)messages)[at] = next_parcel(feeder, &keys[at]);
        MUST(rk_commit(feeder->sender, room, keys, NULL));
    }
}

/* Lone messages take other ways than those in a crowd. */
static void send_volley(struct feeder *feeder)
{
    uint64_t way = random_below(&feeder->random, 4);
    size_t count = way ? 1 + random_below(&feeder->random, LONGEST_VOLLEY) : 1;
    if (way == 3)
        send_in_bursts(feeder, count);
    else
        send_singly(feeder, count, way == 2);
}

static void rest(const struct soak *soak)
{
    for (int naps = 0; naps < LONGEST_REST_MS / 10; naps++) {
        if ((cpu_ns() - soak->cpu_before) * 100 < (rk_now_ns() - soak->began) * CPU_PERCENT)
            return;
        nap(10 * RK_MS);
    }
}

static void plant_fault(struct feeder *feeder)
{
    uint64_t key = feeder->first_key, *sent = &feeder->soak->sent[key];
    parcel first = make_parcel(key, *sent), second = make_parcel(key, *sent + 1);
    parcel damaged = second;
    damaged.payload[3] ^= 1;
    const parcel *const instead[FAULTS][3] = {
        [LOSS] = { &second },
        [LOST_END] = { &first },
        [DUPLICATE] = { &first, &first, &second },
        [REORDERING] = { &second, &first },
        [DAMAGE] = { &first, &damaged },
    };
    const parcel *const *messages = instead[feeder->soak->fault];
    *sent += messages[0] ? 2 : 0;
    for (int at = 0; at < 3 && messages[at]; at++)
        MUST(rk_send(feeder->sender, key, messages[at], sizeof(parcel), PATIENCE));
}

static void *feed(void *argument)
{
    struct feeder *feeder = argument;
    while (!feeder->soak->is_over) {
        send_volley(feeder);
        rest(feeder->soak);
    }
    plant_fault(feeder);
    MUST(rk_sender_close(feeder->sender));
    return NULL;
}

static void check(struct checker *checker, uint64_t key, size_t length, const parcel *output)
{
    if (key >= KEYS || length != sizeof *output)
        fail("an output has the key %llu and %zu bytes", (unsigned long long)key, length);
    parcel expected = make_parcel(key, checker->next[key]++);
    expected.digest = checker->first_state[key] = NEXT_DIGEST(checker->first_state[key], expected);
    expected.digest = checker->second_state[key] =
        NEXT_DIGEST(checker->second_state[key], expected);
    if (output->number != expected.number)
        fail("message %llu of key %llu came in the place of %llu",
             (unsigned long long)output->number, (unsigned long long)key,
             (unsigned long long)expected.number);
    if (memcmp(output, &expected, sizeof expected) != 0)
        fail("message %llu of key %llu, or its key's state, is damaged",
             (unsigned long long)output->number, (unsigned long long)key);
    atomic_fetch_add_explicit(&checker->checked, 1, memory_order_relaxed); /* only counted */
}

static int check_one(struct checker *checker)
{
    parcel output;
    rk_info info = RK_INIT(rk_info);
    int status = rk_recv(checker->receiver, &output, sizeof output, &info, PATIENCE);
    if (!status)
        check(checker, info.key, info.length, &output);
    return status;
}

static int check_burst(struct checker *checker)
{
    rk_burst burst;
    int status = rk_peek(checker->receiver, BURST, &burst, 0);
    if (status)
        return status == -EAGAIN ? rk_wait_any(NULL, 0, &checker->receiver, 1, PATIENCE) : status;
    for (size_t at = 0; at < burst.count; at++)
        check(checker, burst.envelopes[at].key, burst.envelopes[at].length,
              (const parcel *)burst.messages + at);
    return rk_release(checker->receiver, burst.count);
}

static void *check_all(void *argument)
{
    struct checker *checker = argument;
    int status = 0;
    while (!status)
        status = checker->in_bursts ? check_burst(checker) : check_one(checker);
    if (status != -ENODATA)
        fail("a receiver got %s: %s", strerror(-status), rk_last_error());
    return NULL;
}

static void open_sender(struct feeder *feeder)
{
    MUST(rk_sender_open(feeder->soak->stages[0], RK_OPTS(rk_sender_opts, .capacity = CAPACITY),
                        &feeder->sender));
}

static void start_thread(pthread_t *thread, void *(*run)(void *), void *argument)
{
    if ((errno = pthread_create(thread, NULL, run, argument)))
        fail("cannot start a thread: %m");
}

static void join_thread(pthread_t thread)
{
    if ((errno = pthread_join(thread, NULL)))
        fail("cannot join a thread: %m");
}

void start_traffic(struct soak *soak)
{
    for (struct checker *checker = soak->checkers; checker < soak->checkers + RECEIVERS;
         checker++) {
        checker->in_bursts = (checker - soak->checkers) % 2;
        MUST(rk_receiver_open(soak->stages[1], RK_OPTS(rk_receiver_opts, .capacity = CAPACITY),
                              &checker->receiver));
    }
    for (uint64_t at = 0; at < SENDERS; at++) {
        soak->feeders[at] = (struct feeder){ .soak = soak,
                                             .first_key = at * KEYS_EACH,
                                             .random = test_seed() * SENDERS + at };
        if (at != VISITOR)
            open_sender(&soak->feeders[at]);
    }
    MUST(rk_start(soak->runtime));
    soak->began = rk_now_ns();
    soak->cpu_before = cpu_ns();
    for (int at = 0; at < RECEIVERS; at++)
        start_thread(&soak->checkers[at].thread, check_all, &soak->checkers[at]);
    for (int at = 0; at < STEADY_SENDERS; at++)
        start_thread(&soak->feeders[at].thread, feed, &soak->feeders[at]);
}

/* Both handles have descriptors, which they must give back. */
void visit(struct soak *soak)
{
    struct feeder *visitor = &soak->feeders[VISITOR];
    rk_receiver *unread;
    int fd;
    open_sender(visitor);
    MUST(rk_sender_fd(visitor->sender, &fd));
    send_volley(visitor);
    MUST(rk_sender_close(visitor->sender));
    MUST(rk_drain(soak->stages[0], PATIENCE)); /* the next visitor goes on with the same keys */
    MUST(rk_receiver_open(soak->stages[0], NULL, &unread));
    MUST(rk_receiver_fd(unread, &fd));
    MUST(rk_receiver_close(unread));
}

uint64_t finish_traffic(struct soak *soak)
{
    uint64_t total = 0;
    soak->is_over = true;
    for (int at = 0; at < STEADY_SENDERS; at++)
        join_thread(soak->feeders[at].thread);
    for (int at = 0; at < RECEIVERS; at++)
        join_thread(soak->checkers[at].thread);
    for (int key = 0; key < KEYS; total += soak->sent[key++])
        for (int at = 0; at < RECEIVERS; at++)
            if (soak->checkers[at].next[key] != soak->sent[key])
                fail("receiver %d had %llu messages of key %d, and not %llu", at,
                     (unsigned long long)soak->checkers[at].next[key], key,
                     (unsigned long long)soak->sent[key]);
    return total;
}
