/* RK_OPTS and RK_INIT, and options that a handler cannot do without. */
#include "support/numbers.h"

extern const rk_module gather_module;

int spawn_from_cxx(rk_runtime *runtime, rk_actor_stats *found);

Test(options, the_macros_set_the_size_and_the_named_fields_in_both_languages)
{
    rk_runtime *runtime = open_runtime(&number_module, NULL);
    rk_actor *actor;
    rk_actor_stats stats = RK_INIT(rk_actor_stats);
    MUST(rk_spawn(runtime, "recount", RK_OPTS(rk_actor_opts, .shards = 3), &actor));
    MUST(rk_get_actor_stats(actor, &stats));
    MUST_EQUAL(stats.shards, 3);
    MUST(spawn_from_cxx(runtime, &stats));
    MUST_EQUAL(stats.shards, 2);
    cr_assert_str_eq(stats.name, "named");
    MUST(rk_close(runtime));
}

Test(options, an_actor_is_refused_without_its_buffers_or_the_size_of_its_params)
{
    uint32_t table[] = { 7, 8 }, answer;
    rk_buffer_binding bindings[] = { { .host = table }, { .host = table + 1 } };
    rk_actor *actor;
    MUST(setenv("RK_BACKEND", "simd", 1));
    rk_runtime *runtime = open_runtime(&gather_module, NULL);
    rk_actor_opts opts = RK_INIT(rk_actor_opts, .buffers = bindings, .buffer_count = 1);
    MUST_FAIL(rk_spawn(runtime, "gather", NULL, &actor), -EINVAL, "uses 2 buffers");
    MUST_FAIL(rk_spawn(runtime, "gather", &opts, &actor), -EINVAL, "buffer_count is 1");
    opts.buffer_count = 2;
    bindings[1].reserved[1] = 1;
    MUST_FAIL(rk_spawn(runtime, "gather", &opts, &actor), -EINVAL, "reserved");
    bindings[1].reserved[1] = 0;
    opts.params = &(int){ 0 };
    MUST_FAIL(rk_spawn(runtime, "gather", &opts, &actor), -EINVAL, "params_size to sizeof(int)");
    opts.params_size = sizeof(int);
    MUST(rk_spawn(runtime, "gather", &opts, &actor));

    rk_sender *sender = open_sender(actor, NULL);
    rk_receiver *receiver = open_receiver(actor, NULL);
    MUST(rk_start(runtime));
    MUST(rk_send(sender, 0, &(uint32_t){ 0 }, sizeof(uint32_t), PATIENCE));
    receive(receiver, &answer, sizeof answer);
    MUST_EQUAL(answer, 8);
    MUST(rk_close(runtime));
}
