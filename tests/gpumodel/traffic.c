#include "traffic.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "bulk.h"
#include "fail.h"
#include "message.h"

enum { LONE_KEY = 7 };

struct ends ends;

static struct {
    uint64_t sums[KEYS];
    double output[UNITS], cell[UNITS];
} expected;

void reset_traffic(void)
{
    memset(&expected, 0, sizeof expected);
}

void must(int status)
{
    if (status)
        fail("%s", rk_last_error());
}

static bool happened(int status)
{
    if (status != -EAGAIN)
        must(status);
    return !status;
}

static void check_reply(bool is_right, uint64_t number)
{
    if (!is_right)
        fail("the reply to message %" PRIu64 " is wrong", number);
}

static bool receive_one(void *reply, size_t size, uint64_t key, uint64_t number)
{
    rk_info info = { sizeof info };
    if (!happened(rk_recv(ends.receiver, reply, size, &info, 0)))
        return false;
    check_reply(info.length == size && info.key == key, number);
    return true;
}

static uint64_t scramble(uint64_t number)
{
    number = (number + 1) * UINT64_C(0x9e3779b97f4a7c15);
    return (number ^ number >> 31) * UINT64_C(0xd6e8feb86659fd93) >> 32;
}

static size_t send_message(uint64_t number, size_t most)
{
    message sent = make_message(number);
    return most && happened(rk_send(ends.sender, 0, &sent, sizeof sent, 0));
}

static size_t receive_message(uint64_t number)
{
    message reply;
    if (!receive_one(&reply, sizeof reply, 0, number))
        return 0;
    check_reply(is_message(&reply, number + ends.stages), number);
    return 1;
}

static size_t send_term(uint64_t number, size_t most)
{
    uint64_t term = number + 1;
    return most && happened(rk_send(ends.sender, LONE_KEY, &term, sizeof term, 0));
}

static size_t receive_sum(uint64_t number)
{
    uint64_t sum;
    if (!receive_one(&sum, sizeof sum, LONE_KEY, number))
        return 0;
    check_reply(sum == (expected.sums[LONE_KEY] += number + 1), number);
    return 1;
}

/* `write` fills in one message and returns its key. */
static size_t send_burst(uint64_t first, size_t most, size_t size,
                         uint64_t (*write)(void *room, uint64_t number), bool has_keys)
{
    uint64_t keys[LONGEST_BURST];
    void *room;
    size_t count;
    if (!happened(rk_reserve(ends.sender, most, &room, &count, 0)))
        return 0;
    for (size_t at = 0; at < count; at++)
        keys[at] = write((char *)room + at * size, first + at);
    must(rk_commit(ends.sender, count, has_keys ? keys : NULL, NULL));
    return count;
}

static size_t receive_burst(uint64_t first,
                            bool (*is_right)(const void *reply, uint64_t key, uint64_t number))
{
    rk_burst burst;
    if (!happened(rk_peek(ends.receiver, LONGEST_BURST, &burst, 0)))
        return 0;
    for (size_t at = 0; at < burst.count; at++)
        check_reply(burst.envelopes[at].length == burst.stride &&
                        is_right((const char *)burst.messages + at * burst.stride,
                                 burst.envelopes[at].key, first + at),
                    first + at);
    must(rk_release(ends.receiver, burst.count));
    return burst.count;
}

static uint64_t write_message(void *room, uint64_t number)
{
    *(message *)room = make_message(number);
    return 0;
}

static bool is_echo(const void *reply, uint64_t key, uint64_t number)
{
    return !key && is_message(reply, number);
}

static size_t send_messages(uint64_t first, size_t most)
{
    return send_burst(first, most, sizeof(message), write_message, false);
}

static size_t receive_messages(uint64_t first)
{
    return receive_burst(first, is_echo);
}

static uint64_t write_term(void *room, uint64_t number)
{
    *(uint64_t *)room = number + 1;
    return scramble(number) % KEYS;
}

static bool is_sum(const void *reply, uint64_t key, uint64_t number)
{
    return key == scramble(number) % KEYS &&
           *(const uint64_t *)reply == (expected.sums[key] += number + 1);
}

static size_t send_terms(uint64_t first, size_t most)
{
    return send_burst(first, most, sizeof(uint64_t), write_term, true);
}

static size_t receive_sums(uint64_t first)
{
    return receive_burst(first, is_sum);
}

static uint64_t write_large(void *room, uint64_t number)
{
    write_bulk(room, number, UINT64_MAX);
    return 0;
}

static bool is_large_echo(const void *reply, uint64_t key, uint64_t number)
{
    return !key && is_bulk(reply, number, UINT64_MAX);
}

static size_t send_large(uint64_t first, size_t most)
{
    return send_burst(first, most, sizeof(bulk), write_large, false);
}

static size_t receive_large(uint64_t first)
{
    return receive_burst(first, is_large_echo);
}

/* From -1 to 1. */
static float noise(uint64_t number)
{
    return (float)scramble(number) / 0x1p31f - 1;
}

const lstm_weights *lstm_test_weights(void)
{
    static lstm_weights weights;
    uint64_t random = 1;
    if (!weights.readout.weight[0][0])
        draw_weights(&random, &weights);
    return &weights;
}

static size_t send_step(uint64_t number, size_t most)
{
    time_step step;
    for (int at = 0; at < INPUTS; at++)
        step.x[at] = noise(number * INPUTS + at);
    return most && happened(rk_send(ends.sender, 0, &step, sizeof step, 0));
}

static double sigmoid(double x)
{
    return 1 / (1 + exp(-x));
}

static double next_score(uint64_t number)
{
    const lstm_weights *weights = lstm_test_weights();
    double gates[4][UNITS], score = 0;
    for (int row = 0; row < ROWS; row++) {
        double sum = weights->lstm.bias_ih[row];
        for (int input = 0; input < INPUTS; input++)
            sum += weights->lstm.weight_ih[row][input] * noise(number * INPUTS + input);
        for (int unit = 0; unit < UNITS; unit++)
            sum += weights->lstm.weight_hh[row][unit] * expected.output[unit];
        gates[row / UNITS][row % UNITS] = sum;
    }
    for (int unit = 0; unit < UNITS; unit++) {
        expected.cell[unit] = sigmoid(gates[1][unit]) * expected.cell[unit] +
                              sigmoid(gates[0][unit]) * tanh(gates[2][unit]);
        expected.output[unit] = sigmoid(gates[3][unit]) * tanh(expected.cell[unit]);
        score += weights->readout.weight[0][unit] * expected.output[unit];
    }
    return score;
}

static size_t receive_score(uint64_t number)
{
    step_score score;
    if (!receive_one(&score, sizeof score, 0, number))
        return 0;
    check_reply(fabs(score.value[0] - next_score(number)) < 1e-4, number);
    return 1;
}

const struct traffic lone_messages = { send_message, receive_message };
const struct traffic lone_sums = { send_term, receive_sum };
const struct traffic message_bursts = { send_messages, receive_messages };
const struct traffic sum_bursts = { send_terms, receive_sums };
const struct traffic large_messages = { send_large, receive_large };
const struct traffic lstm_steps = { send_step, receive_score };
