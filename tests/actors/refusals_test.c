/* Bad input gets an error that names the cause, and costs no message. */

#include "rk/device/module.h"
#include "support/numbers.h"

extern const rk_module mismatched_module, misdeclared_module;

static rk_runtime *no_runtime;
static rk_actor *no_actor;
static rk_sender *no_sender;
static rk_receiver *no_receiver;

#define OPEN(...) \
    rk_open(&number_module, &(rk_runtime_opts){ sizeof(rk_runtime_opts), __VA_ARGS__ }, &no_runtime)
#define SPAWN(type, ...) \
    rk_spawn(rig.runtime, type, &(rk_actor_opts){ sizeof(rk_actor_opts), __VA_ARGS__ }, &no_actor)
#define SENDER(...) \
    rk_sender_open(rig.actor, &(rk_sender_opts){ sizeof(rk_sender_opts), __VA_ARGS__ }, &no_sender)
#define RECEIVER(...)                                                                         \
    rk_receiver_open(rig.actor, &(rk_receiver_opts){ sizeof(rk_receiver_opts), __VA_ARGS__ }, \
                     &no_receiver)

enum { IN_FLIGHT = 5 };

static struct rig begin_traffic(void)
{
    struct rig rig = open_rig(&number_module, "recount", NULL);
    send_numbers(rig.sender, 0, IN_FLIGHT);
    return rig;
}

static void check_nothing_was_lost(struct rig *rig)
{
    send_numbers(rig->sender, IN_FLIGHT, IN_FLIGHT + 1);
    expect_numbers(rig->receiver, 0, IN_FLIGHT + 1);
    MUST_EQUAL(finish_rig(rig).messages_offered, IN_FLIGHT + 1);
}

Test(refusals, of_a_message_that_is_too_long)
{
    struct rig rig = begin_traffic();
    char bytes[sizeof(numbered) + 1] = { 0 };
    MUST_FAIL(rk_send(rig.sender, 0, bytes, sizeof bytes, 0), -EMSGSIZE, "33 bytes");
    MUST_FAIL(rk_send_with(rig.sender, NULL, bytes, sizeof bytes, 0), -EMSGSIZE, "numbered, of 32");
    MUST_FAIL(rk_send(rig.sender, 0, bytes, (size_t)1 << 32, 0), -EMSGSIZE, "'recount'");
    check_nothing_was_lost(&rig);
}

Test(refusals, of_a_buffer_that_is_too_short)
{
    struct rig rig = begin_traffic();
    rk_info info = { .size = sizeof info };
    char bytes[sizeof(numbered) - 1];
    MUST_FAIL(rk_recv(rig.receiver, bytes, sizeof bytes, &info, PATIENCE), -EMSGSIZE, "only 31");
    MUST_EQUAL(info.length, sizeof(numbered));
    check_nothing_was_lost(&rig);
}

Test(refusals, of_a_bad_actor)
{
    struct rig rig = begin_traffic();
    const uint64_t params = 0;
    MUST_FAIL(rk_spawn(rig.runtime, "ecko", NULL, &no_actor), -ENOENT,
              "'ecko'; its types are echo");
    MUST_FAIL(rk_spawn(rig.runtime, NULL, NULL, &no_actor), -ENOENT, "no actor type");
    MUST_FAIL(rk_spawn(NULL, "echo", NULL, &no_actor), -EINVAL, "NULL");
    MUST_FAIL(SPAWN("echo", .name = "recount"), -EEXIST, "'recount'");
    MUST_FAIL(SPAWN("echo", .name = "a/b"), -EINVAL, "'/'");
    MUST_FAIL(SPAWN("echo", .name = ""), -EINVAL, "0 bytes");
    MUST_FAIL(SPAWN("echo", .params = &params, .params_size = sizeof params), -EINVAL, "not 8");
    MUST_FAIL(SPAWN("echo", .params_size = 1), -EINVAL, "NULL");
    MUST_FAIL(SPAWN("echo", .backend = (rk_backend)9), -EINVAL, "backend");
    MUST_FAIL(SPAWN("echo", .shards = RK_MAX_SHARDS + 1), -E2BIG, "shards");
    MUST_FAIL(SPAWN("echo", .buffer_count = 1), -EINVAL, "buffers");
    MUST_FAIL(SPAWN("recount", .keys = RK_MAX_KEYS + 1), -E2BIG, "keys");
    MUST_FAIL(SPAWN("recount", .keys = UINT64_MAX), -E2BIG, "keys");
    MUST_EQUAL(runtime_stats(rig.runtime).actors, 1);
    check_nothing_was_lost(&rig);
}

Test(refusals, of_a_bad_sender_or_receiver)
{
    struct rig rig = begin_traffic();
    numbered message = { 0 };
    MUST_FAIL(SENDER(.port = 1), -EINVAL, "port");
    MUST_FAIL(SENDER(.port = UINT32_MAX), -EINVAL, "port");
    MUST_FAIL(SENDER(.flags = 1u << 20), -EINVAL, "flag");
    MUST_FAIL(SENDER(.capacity = RK_MAX_CAPACITY + 1), -EINVAL, "capacity");
    MUST_FAIL(SENDER(.max_age_ns = -1), -EINVAL, "negative");
    MUST_FAIL(RECEIVER(.port = 1), -EINVAL, "port");
    MUST_FAIL(RECEIVER(.flags = 1), -EINVAL, "flag");
    MUST_FAIL(RECEIVER(.capacity = UINT64_MAX), -EINVAL, "capacity");
    MUST_FAIL(rk_sender_open(NULL, NULL, &no_sender), -EINVAL, "NULL");
    MUST_FAIL(rk_send_with(rig.sender, &(rk_send_opts){ sizeof(rk_send_opts), .time = -1 },
                           &message, sizeof message, 0),
              -EINVAL, "negative");
    check_nothing_was_lost(&rig);
}

Test(refusals, of_a_bad_runtime)
{
    struct rig rig = begin_traffic();
    rk_runtime_stats stats = runtime_stats(rig.runtime);
    char long_name[RK_NAME_SIZE + 1] = { 0 };
    memset(long_name, 'n', RK_NAME_SIZE);
    MUST_FAIL(OPEN(.name = stats.name), -EEXIST, stats.name);
    MUST_FAIL(OPEN(.name = "a/b"), -EINVAL, "'/'");
    MUST_FAIL(OPEN(.name = long_name), -EINVAL, "64 bytes");
    MUST_FAIL(OPEN(.residency = (rk_residency)9), -EINVAL, "residency");
    MUST_FAIL(OPEN(.lease_ns = -1), -EINVAL, "negative");
    MUST_FAIL(OPEN(.workers = UINT32_MAX), -E2BIG, "workers");
    MUST_FAIL(rk_open(NULL, NULL, &no_runtime), -EINVAL, "module");
    cr_assert_null(no_runtime);

    rk_stats *file;
    MUST(rk_stats_read(stats.name, &file)); /* the loser has not removed the owner's file */
    rk_stats_free(file);
    check_nothing_was_lost(&rig);
}

Test(refusals, of_a_misspelt_back_end)
{
    setenv("RK_BACKEND", "gpu", 1);
    MUST_FAIL(rk_open(&number_module, NULL, &no_runtime), -EINVAL, "RK_BACKEND is 'gpu'");
}

Test(refusals, of_a_module_for_another_wire_version)
{
    rk_module later = number_module;
    later.wire_version++;
    MUST_FAIL(rk_open(&later, NULL, &no_runtime), -EPROTO, "wire version");
}

Test(refusals, of_traits_that_a_lane_cannot_have)
{
    MUST_FAIL(rk_open(&misdeclared_module, NULL, &no_runtime), -EINVAL, "'scratchy' is a lane");
}

static struct rk_type describe_uneven_parts(void)
{
    struct rk_type type = number_module.entries[0].describe();
    type.traits.gpu_local = 100;
    type.traits.gpu_local_parts = 3;
    return type;
}

Test(refusals, of_local_memory_that_does_not_divide_into_its_parts)
{
    const struct rk_module_entry entry = { .describe = describe_uneven_parts };
    const rk_module module = { RK_WIRE_VERSION, 1, "uneven", &entry };
    MUST_FAIL(rk_open(&module, NULL, &no_runtime), -EINVAL, "100 bytes of .gpu_local into 3 parts");
}

/* Falling back would hide a broken build, so RK_BACKEND=auto fails too. */
Test(refusals, of_cpu_and_gpu_code_that_differ)
{
    if (backend_under_test() != RK_BACKEND_CUDA) {
        setenv("RK_BACKEND", "simd", 1);
        MUST(rk_close(open_runtime(&mismatched_module, NULL))); /* the GPU code is not looked at */
        return;
    }
    MUST_FAIL(rk_open(&mismatched_module, NULL, &no_runtime), -EPROTO, "different types");
    setenv("RK_BACKEND", "auto", 1);
    MUST_FAIL(rk_open(&mismatched_module, NULL, &no_runtime), -EPROTO, "different types");
}

Test(struct_sizes, must_be_set)
{
    struct rig rig = begin_traffic();
    numbered message = { 0 };
    MUST_FAIL(rk_open(&number_module, &(rk_runtime_opts){ 0 }, &no_runtime), -EINVAL,
              "sizeof(rk_runtime_opts)");
    MUST_FAIL(rk_spawn(rig.runtime, "echo", &(rk_actor_opts){ SIZE_MAX }, &no_actor), -EINVAL,
              "sizeof(rk_actor_opts)");
    MUST_FAIL(rk_sender_open(rig.actor, &(rk_sender_opts){ 0 }, &no_sender), -EINVAL,
              "sizeof(rk_sender_opts)");
    MUST_FAIL(rk_receiver_open(rig.actor, &(rk_receiver_opts){ 0 }, &no_receiver), -EINVAL,
              "sizeof(rk_receiver_opts)");
    MUST_FAIL(rk_send_with(rig.sender, &(rk_send_opts){ 0 }, &message, sizeof message, 0), -EINVAL,
              "sizeof(rk_send_opts)");
    MUST_FAIL(rk_recv(rig.receiver, &message, sizeof message, &(rk_info){ 0 }, PATIENCE), -EINVAL,
              "sizeof(rk_info)");
    MUST_FAIL(rk_get_actor_stats(rig.actor, &(rk_actor_stats){ 0 }), -EINVAL,
              "sizeof(rk_actor_stats)");
    check_nothing_was_lost(&rig);
}

Test(struct_sizes, of_an_older_program_hide_the_later_fields)
{
    struct rig rig = open_rig(&number_module, "echo", NULL);
    rk_actor_opts opts = { .size = offsetof(rk_actor_opts, params), .name = "old", .shards = 999 };
    rk_actor_stats stats = { .size = offsetof(rk_actor_stats, type), .shards = 999 };
    rk_info info = { .size = offsetof(rk_info, tag), .tag = 999 };
    numbered message = make_numbered(0);
    rk_actor *old;
    MUST(rk_spawn(rig.runtime, "echo", &opts, &old));
    MUST(rk_get_actor_stats(old, &stats));
    cr_assert_str_eq(stats.name, "old");
    MUST_EQUAL(stats.shards, 999);
    MUST_EQUAL(actor_stats(old).shards, 1);

    MUST(rk_send_with(rig.sender, &(rk_send_opts){ offsetof(rk_send_opts, time), 7, 8, .time = -1 },
                      &message, sizeof message, PATIENCE));
    MUST(rk_recv(rig.receiver, &message, sizeof message, &info, PATIENCE));
    cr_assert(info.key == 7 && info.tag == 999 && is_numbered(&message, 0));
    finish_rig(&rig);
}

Test(struct_sizes, of_a_newer_program_pass_unless_it_uses_a_new_field)
{
    struct rig rig = open_rig(&number_module, "echo", NULL);
    struct {
        rk_actor_opts known;
        uint64_t added;
    } opts = { { sizeof opts, .name = "new" }, 1 };
    struct {
        rk_actor_stats known;
        uint64_t added;
    } stats = { { sizeof stats }, 1 };
    rk_actor *actor;
    MUST_FAIL(rk_spawn(rig.runtime, "echo", &opts.known, &actor), -E2BIG, "upgrade the library");
    opts.added = 0;
    MUST(rk_spawn(rig.runtime, "echo", &opts.known, &actor));
    MUST(rk_get_actor_stats(actor, &stats.known));
    cr_assert_str_eq(stats.known.name, "new");
    MUST_EQUAL(stats.added, 0);
    finish_rig(&rig);
}
