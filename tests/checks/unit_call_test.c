/* rk_test_handler() */
#include "actors.h"
#include "support/support.h"

static bins state;
static int64_t out[2];
static rk_test_output outputs[2];

static rk_test_call binning(const order *message)
{
    static const scale params = { 3 };
    return RK_INIT(rk_test_call, .key = 9, .params = &params, .params_size = sizeof params,
                   .state = &state, .state_size = sizeof state, .in = message,
                   .length = message ? sizeof *message : 0, .out = out, .out_size = sizeof out,
                   .outputs = outputs);
}

static int call_binner(rk_test_call *call)
{
    return rk_test_handler(&sound_module, "binner", call);
}

Test(unit_call, a_message_changes_the_state_once_and_gives_its_outputs)
{
    rk_test_call call = binning(&(order){ NO_MISTAKE, 2, 5 });
    call.time = 100;
    for (int64_t round = 1; round <= 2; round++, call.time++) {
        MUST(call_binner(&call));
        MUST_EQUAL(call.result, 2);
        MUST_EQUAL(state.totals[2], 15 * round);
        MUST_EQUAL(out[0], 15 * round);
        MUST_EQUAL(call.timer, 110);
        MUST_EQUAL(call.forgot, 0);
    }
    cr_assert(outputs[0].key == 9 && outputs[0].length == sizeof *out && outputs[0].port == 0);
    cr_assert(outputs[1].key == 10 && outputs[1].length == 1);
}

Test(unit_call, short_empty_late_and_failing_messages_are_as_in_a_runtime)
{
    rk_test_call call = binning(&(order){ NO_MISTAKE, 2, 5 });
    call.length = offsetof(order, value);
    MUST(call_binner(&call));
    cr_assert(out[0] == 0 && out[1] == offsetof(order, value));
    call = binning(NULL);
    MUST(call_binner(&call));
    cr_assert(call.result == 2 && out[1] == 0);

    call = binning(&(order){ NO_MISTAKE, 2, 5 });
    call.time = 99;
    call.watermark = 100;
    MUST(call_binner(&call));
    cr_assert(call.result == 1 && outputs[0].port == 1 && outputs[0].length == sizeof(int32_t));

    call = binning(&(order){ NO_MISTAKE, BINS, 5 });
    MUST(call_binner(&call));
    MUST_EQUAL(call.result, -ERANGE);
    call = binning(&(order){ FAILS, 1, 5 });
    MUST(call_binner(&call));
    MUST_EQUAL(call.result, -EOVERFLOW);
    MUST_EQUAL(state.totals[1], 15);
}

Test(unit_call, other_ports_timers_and_expiry)
{
    rk_test_call call = binning(NULL);
    state.totals[0] = 70;
    call.handler = RK_HANDLER_TIMER;
    call.time = call.timer = 60;
    MUST(call_binner(&call));
    cr_assert(call.result == 1 && out[0] == 60 && call.timer == 70);
    call.time = 70;
    MUST(call_binner(&call));
    cr_assert(call.result == -EINVAL && call.timer == 0);

    call.handler = RK_HANDLER_EXPIRE;
    MUST(call_binner(&call));
    cr_assert(out[0] == 70 && call.forgot && state.totals[0] == 0);

    state.totals[4] = 44;
    call = binning(NULL);
    call.port = 1;
    call.in = &(int32_t){ 4 };
    call.length = sizeof(int32_t);
    MUST(call_binner(&call));
    cr_assert(out[0] == 44 && call.forgot && state.totals[4] == 0);
}

Test(unit_call, attach_and_detach_run_once_around_it)
{
    rk_test_call call = binning(&(order){ NO_MISTAKE, 5, 0 });
    call.state = NULL;
    call.state_size = 0;
    MUST(rk_test_handler(&sound_module, "table", &call));
    cr_assert(out[0] == 15 && attached_tables == 1 && detached_tables == 1);
    call.params = &(scale){ -1 };
    MUST(rk_test_handler(&sound_module, "table", &call));
    cr_assert(call.result == -ENOMEM && detached_tables == 1);
}

Test(unit_call, a_buffer_is_written_once)
{
    int64_t count = 0;
    rk_test_call call = RK_INIT(rk_test_call, .key = 1);
    MUST_FAIL(rk_test_handler(&sound_module, "counter", &call), -EINVAL, "buffers[0] is NULL");
    call.buffers[0] = &count;
    MUST(rk_test_handler(&sound_module, "counter", &call));
    cr_assert(call.result == 1 && count == 1);
}

Test(unit_call, a_mistake_is_an_error_and_changes_nothing)
{
    rk_test_call call = binning(&(order){ WRITES_STATE, BINS, 5 });
    call.params = NULL;
    call.params_size = 0;
    MUST_FAIL(rk_test_handler(&mistaken_module, "lane", &call), -EFAULT,
              "actor type 'lane': for key 9, the handler wrote outside `state`");
    cr_assert(state.totals[0] == 0 && out[0] == 0);

    call = RK_INIT(rk_test_call, .in = &(order){ ASSIGNS_IN_FOR, 0, 0 }, .length = sizeof(order));
    MUST_FAIL(rk_test_handler(&mistaken_module, "team", &call), -EFAULT, "outer local");
}

#define REFUSED(change, code, words)                \
    do {                                            \
        rk_test_call call = binning(&message);      \
        call.change;                                \
        MUST_FAIL(call_binner(&call), code, words); \
    } while (0)

Test(unit_call, misuse_is_named)
{
    const order message = { NO_MISTAKE, 0, 5 };
    REFUSED(params_size = 4, -EINVAL, "params_size is 4, and scale has 8 bytes");
    REFUSED(state_size = 0, -EINVAL, "state_size is 0, and bins has 64 bytes");
    REFUSED(state = NULL, -EINVAL, "state is NULL");
    REFUSED(length = 17, -EMSGSIZE, "order has 16");
    REFUSED(length = 0, -EINVAL, "both `in` and `length`");
    REFUSED(port = 2, -ENOENT, "no input port 2");
    REFUSED(handler = RK_HANDLER_TICK, -ENOENT, "no RK_ON_TICK");
    REFUSED(handler = RK_HANDLER_TIMER + 1, -EINVAL, "unknown handler");
    REFUSED(out = NULL, -EINVAL, "outputs needs `out`");
    REFUSED(out_size = sizeof *out, -ENOBUFS, "emitted 2");
    REFUSED(size = 0, -EINVAL, "size");
    MUST_EQUAL(state.totals[0], 0);

    rk_test_call call = binning(&message);
    MUST_FAIL(rk_test_handler(&sound_module, "biner", &call), -ENOENT, "its types are binner");
    MUST_FAIL(rk_test_handler(NULL, "binner", &call), -EINVAL, "module is NULL");
    MUST_FAIL(call_binner(NULL), -EINVAL, "is NULL");
}

Test(unit_call, padding_that_is_copied_from_scratch_is_no_finding)
{
#if __GNUC__ < 11
    cr_skip_test("this compiler cannot tell where a type's padding is");
#endif
    padded copies[2];
    rk_test_call call = RK_INIT(rk_test_call, .in = &(order){ NO_MISTAKE, 0, 5 },
                                .length = sizeof(order), .out = copies, .out_size = sizeof copies);
    MUST(rk_test_handler(&sound_module, "copier", &call));
    cr_assert(call.result == 2 && copies[1].tag == 1 && copies[1].value == 5);
}
