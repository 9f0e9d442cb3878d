#include "workloads/reference.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "workloads/refuse.h"

/* Rounding errors are in proportion to `magnitude`, the sum of the terms without their signs. */
struct exact {
    double value, magnitude;
};

static void add(struct exact *sum, double term)
{
    sum->value += term;
    sum->magnitude += fabs(term);
}

static struct exact dot(const float *a, const float *b, size_t b_step, size_t count)
{
    struct exact sum = { 0 };
    for (size_t at = 0; at < count; at++)
        add(&sum, (double)a[at] * b[at * b_step]);
    return sum;
}

static struct exact filtered(const float *image, const float *filter, rk_workload_job job,
                             size_t at)
{
    size_t width = job.columns - job.depth + 1;
    const float *corner = image + at / width * job.columns + at % width;
    struct exact sum = { 0 };
    for (size_t down = 0; down < job.depth; down++)
        for (size_t across = 0; across < job.depth; across++)
            add(&sum,
                (double)corner[down * job.columns + across] * filter[down * job.depth + across]);
    return sum;
}

/* An error in a score becomes a relative error of its weight. */
static struct exact attended(const struct operands *operands, size_t at)
{
    const size_t depth = operands->spec.job.depth, keys = operands->spec.job.columns;
    const float *query = host_input(operands, 0) + at / depth * depth;
    double scale = 1 / sqrt((double)depth), highest = -INFINITY, widest = 0, total = 0;
    struct exact sum = { 0 };
    for (size_t key = 0; key < keys; key++) {
        struct exact score = dot(query, host_input(operands, 1) + key * depth, 1, depth);
        highest = fmax(highest, score.value * scale);
        widest = fmax(widest, score.magnitude * scale);
    }
    for (size_t key = 0; key < keys; key++) {
        double score = dot(query, host_input(operands, 1) + key * depth, 1, depth).value * scale;
        total += exp(score - highest);
        add(&sum, exp(score - highest) * host_input(operands, 2)[key * depth + at % depth]);
    }
    return (struct exact){ sum.value / total, sum.magnitude / total * (1 + widest) };
}

static struct exact element(const struct operands *operands, size_t at)
{
    const float *a = host_input(operands, 0), *b = host_input(operands, 1);
    const rk_workload_job job = operands->spec.job;
    struct exact sum = { 0 };
    switch (operands->spec.workload) {
    case RK_GEMM:
        return dot(a + at / job.columns * job.depth, b + at % job.columns, job.columns, job.depth);
    case RK_CONV2D:
        return filtered(a, b, job, at);
    case RK_ATTENTION:
        return attended(operands, at);
    case RK_BANDWIDTH:
        add(&sum, a[at]);
        add(&sum, 3.0 * b[at]);
        break;
    case RK_ELEMENTWISE:
        add(&sum, (double)a[at] * b[at]);
        add(&sum, host_input(operands, 2)[at]);
        sum.value = fmax(sum.value, 0);
        break;
    case RK_REDUCTION:
        for (size_t term = 0; term < (size_t)job.rows * job.columns; term++)
            add(&sum, a[term]);
        break;
    }
    return sum;
}

int check_result(const struct operands *operands, uint32_t slot, const rk_workload_reply *reply,
                 uint64_t samples)
{
    const char *name = rk_workload_name(operands->spec.workload);
    const float *result = host_result(operands, slot);
    const uint64_t count = operands->needs.result_floats;
    if (reply &&
        (reply->checksum != rk_workload_checksum(result, count) || reply->first != *result))
        return refuse(-EBADMSG, "%s replied %08x and %g, but its result has %08x and %g", name,
                      reply->checksum, reply->first, rk_workload_checksum(result, count), *result);

    /* A prime above any count, so that the samples are all different and follow no row or tile. */
    const uint64_t stride = 2654435761;
    for (uint64_t sample = 0; sample < RK_MIN(samples, count); sample++) {
        uint64_t at = (count - 1 + sample * stride) % count;
        struct exact exact = element(operands, at);
        if (!(fabs(result[at] - exact.value) <= 4 * FLT_EPSILON * exact.magnitude))
            return refuse(-EBADMSG, "element %" PRIu64 " of %s's result is %.9g, not %.9g", at,
                          name, result[at], exact.value);
    }
    return 0;
}
