/* rk_test_handler(): what a worker does around one call, without the worker. */
#include <rk/testing.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/pages.h"
#include "engine/cpu/check/checker.h"
#include "engine/shard.h"
#include "engine/types.h"

/* What a shard would have. The timer lies before the state, as in a row of its table. */
struct fixture {
    struct rk_shard shard;
    struct rk_checker *checker;
    int64_t *timer;
    void *out;
    rk_envelope *outputs;
};

static int choose_event(const struct rk_type *type, const rk_test_call *test, uint32_t *event)
{
    static const struct {
        uint32_t event;
        const char *name;
    } hooks[] = { [RK_HANDLER_TICK] = { RK_CALL_tick, "RK_ON_TICK" },
                  [RK_HANDLER_EXPIRE] = { RK_CALL_expire, "RK_ON_EXPIRE" },
                  [RK_HANDLER_END] = { RK_CALL_end, "RK_ON_END" },
                  [RK_HANDLER_TIMER] = { RK_CALL_timer, "RK_ON_TIMER" } };
    if ((unsigned)test->handler > RK_HANDLER_TIMER)
        return rk_fail(-EINVAL, "rk_test_call has an unknown handler");
    if (test->handler != RK_HANDLER_MESSAGE) {
        *event = hooks[test->handler].event;
        return type->hooks >> *event & 1 ? 0
                                         : rk_fail(-ENOENT, "actor type '%s' has no %s", type->name,
                                                   hooks[test->handler].name);
    }
    *event = test->port;
    if (test->port >= RK_MAX_PORTS || !type->in[test->port].name)
        return rk_fail(-ENOENT, "actor type '%s' has no input port %u", type->name, test->port);
    if (test->length > type->in[test->port].size)
        return rk_fail(-EMSGSIZE, "the message has %zu bytes, and %s has %zu", test->length,
                       type->in[test->port].name, (size_t)type->in[test->port].size);
    if (!test->in != !test->length)
        return rk_fail(-EINVAL, "give rk_test_call both `in` and `length`, or for an empty message "
                                "neither");
    return 0;
}

static int check_size(const char *field, const void *given, size_t size,
                      const struct rk_value_type *type)
{
    if (given ? size == type->size : !size)
        return 0;
    return rk_fail(-EINVAL, "rk_test_call.%s_size is %zu, and %s %s %zu bytes", field, size,
                   given ? type->name : field, given ? "has" : "is NULL, which has",
                   given ? (size_t)type->size : 0);
}

static int check_arguments(const struct rk_type *type, const rk_test_call *test)
{
    for (uint32_t at = 0; at < type->buffer_count; at++)
        if (!test->buffers[at])
            return rk_fail(-EINVAL, "actor type '%s' uses %u buffers, and buffers[%u] is NULL",
                           type->name, type->buffer_count, at);
    if (test->outputs && !test->out)
        return rk_fail(-EINVAL, "rk_test_call.outputs needs `out`, whose size says how many fit");
    int status = check_size("params", test->params, test->params_size, &type->params);
    return status ? status : check_size("state", test->state, test->state_size, &type->state);
}

static int set_up(struct fixture *fixture, const rk_module *module, const rk_test_call *test)
{
    const struct rk_type *type = fixture->shard.type;
    struct rk_shard_view *view = &fixture->shard.view;
    view->buffers = test->buffers;
    view->params = rk_alloc_lines(type->params.size);
    fixture->timer = rk_alloc_lines(sizeof *fixture->timer + type->state.size);
    fixture->out = rk_alloc_lines(view->max_outputs * type->out[0].size);
    fixture->outputs = rk_alloc_lines(view->max_outputs * sizeof *fixture->outputs);
    if (!view->params || !fixture->timer || !fixture->out || !fixture->outputs)
        return -ENOMEM;
    if (test->params)
        memcpy(view->params, test->params, test->params_size);
    if (test->state)
        memcpy(fixture->timer + 1, test->state, test->state_size);
    *fixture->timer = test->handler == RK_HANDLER_TIMER ? 0 : test->timer; /* it has fired */
    return rk_checker_open(type, module->entries[view->type].run_one, &fixture->checker);
}

static void tear_down(struct fixture *fixture)
{
    rk_checker_close(fixture->checker);
    free(fixture->shard.view.params);
    free(fixture->timer);
    free(fixture->out);
    free(fixture->outputs);
}

/* Attach or detach, whose outputs nobody reads. */
static int32_t run_hook(struct fixture *fixture, uint32_t event)
{
    const struct rk_shard_view *view = &fixture->shard.view;
    struct rk_call call;
    if (!rk_shard_has(view, (int)event))
        return 0;
    rk_shard_begin_call(view, event, (rk_envelope){ 0 }, 0, NULL, &call);
    const struct rk_invocation invocation = { event, view->params, NULL, NULL, &call };
    return rk_checker_call(fixture->checker, &invocation, NULL);
}

static void run_handler(struct fixture *fixture, uint32_t event, rk_test_call *test)
{
    const struct rk_shard_view *view = &fixture->shard.view;
    const bool is_message = event < RK_MAX_PORTS, has_state = !fixture->shard.type->stateless;
    const rk_envelope input = { test->key, is_message ? (uint32_t)test->length : 0, 0 };
    struct rk_call call;
    rk_shard_begin_call(view, event, input, test->time, fixture->outputs, &call);
    call.time_flags = rk_time_flags(view->hooks, test->time, is_message ? test->watermark : 0);
    const struct rk_invocation invocation = { event, view->params,
                                              has_state ? fixture->timer + 1 : NULL,
                                              is_message ? (test->in ? test->in : "") : NULL,
                                              &call };
    int32_t result = rk_checker_call(fixture->checker, &invocation, fixture->out);
    if (event == RK_CALL_timer && *fixture->timer && *fixture->timer <= test->time) {
        result = -EINVAL; /* as in rk_settle_timer(), which needs a table */
        *fixture->timer = 0;
    }
    test->result = rk_shard_settle(view, result, fixture->outputs);
    test->forgot = has_state && call.forget;
    test->timer = test->forgot ? 0 : *fixture->timer;
}

static int hand_over(const struct fixture *fixture, const rk_test_call *test)
{
    const struct rk_type *type = fixture->shard.type;
    const char *finding = rk_checker_finding(fixture->checker);
    const size_t count = test->out ? (size_t)RK_MAX(test->result, 0) : 0;
    if (finding)
        return rk_fail(-EFAULT, "actor type '%s': %s", type->name, finding);
    if (count * type->out[0].size > test->out_size)
        return rk_fail(-ENOBUFS, "the handler emitted %zu %s of %zu bytes, and out_size is %zu",
                       count, type->out[0].name, (size_t)type->out[0].size, test->out_size);
    if (test->state && test->forgot)
        memset(test->state, 0, test->state_size);
    else if (test->state)
        memcpy(test->state, fixture->timer + 1, test->state_size);
    if (count)
        memcpy(test->out, fixture->out, count * type->out[0].size);
    for (size_t at = 0; test->outputs && at < count; at++) {
        const rk_envelope *output = &fixture->outputs[at];
        test->outputs[at] = (rk_test_output){ output->key, output->length, output->mark };
    }
    return 0;
}

static int run(struct fixture *fixture, const rk_module *module, rk_test_call *test)
{
    uint32_t event = 0;
    int status = choose_event(fixture->shard.type, test, &event);
    if (!status)
        status = check_arguments(fixture->shard.type, test);
    if (!status)
        status = set_up(fixture, module, test);
    if (status)
        return status;
    test->forgot = false;
    test->result = run_hook(fixture, RK_CALL_attach);
    if (test->result >= 0) {
        run_handler(fixture, event, test);
        (void)run_hook(fixture, RK_CALL_detach); /* a worker goes on after its error too */
    }
    return hand_over(fixture, test);
}

int rk_test_handler(const rk_module *module, const char *type, rk_test_call *call)
{
    const struct rk_type *types = NULL;
    struct fixture fixture = { 0 };
    rk_test_call test;
    uint32_t index;
    int status = call ? rk_read_options(&test, sizeof test, call, "rk_test_call")
                      : rk_fail(-EINVAL, "the rk_test_call is NULL");
    if (!status)
        status = rk_types_read(module, &types);
    if (!status)
        status = rk_types_find(module, types, type, &index);
    if (!status) {
        rk_shard_init(&fixture.shard, types, index, 1, type);
        status = run(&fixture, module, &test);
    }
    tear_down(&fixture);
    free((void *)types);
    return status ? status : rk_write_result(call, &test, sizeof test, "rk_test_call");
}
