/* Which device and which modules the engine takes, and how its kernel comes and goes. */
#include <glob.h>
#include <sys/wait.h>
#include <unistd.h>

#include "failover/line.h"
#include "rig.h"

TestSuite(devices, .init = load_layer);

static void expect_refusal(const rk_module *module, const char *words)
{
    rk_runtime *runtime;
    MUST_FAIL(rk_open(module, NULL, &runtime), -ENODEV, words);
    MUST_EQUAL(layer->allocations, 0);
}

static rk_runtime_stats stats_under_auto(const rk_module *module)
{
    MUST(unsetenv("RK_BACKEND"));
    MUST(setenv("CUDA_VISIBLE_DEVICES", "", 1));
    rk_runtime *runtime = open_runtime(module, NULL);
    const rk_runtime_stats stats = runtime_stats(runtime);
    MUST(rk_close(runtime));
    return stats;
}

static rk_kernel_stats kernel_of(rk_runtime *runtime)
{
    rk_kernel_stats kernel = RK_INIT(rk_kernel_stats);
    MUST(rk_get_kernel_stats(runtime, &kernel));
    return kernel;
}

Test(devices, auto_takes_a_gpu_and_never_a_cpu)
{
    const rk_runtime_stats beside_cpu = stats_under_auto(&opencl_actors);
    MUST_EQUAL(beside_cpu.backend, RK_BACKEND_SIMD);
    cr_assert(!strstr(beside_cpu.fallback, "OpenCL"), "%s", beside_cpu.fallback);
    MUST_EQUAL(layer->launches, 0);

    layer->looks_like_gpu = true;
    MUST_EQUAL(stats_under_auto(&opencl_actors).backend, RK_BACKEND_OPENCL);

    const rk_runtime_stats refused = stats_under_auto(&cxx_actors);
    MUST_EQUAL(refused.backend, RK_BACKEND_SIMD);
    cr_assert(strstr(refused.fallback, "not C++"), "%s", refused.fallback);
}

Test(devices, a_module_that_cannot_work_is_refused_with_the_reason)
{
    expect_refusal(&cxx_actors, "write it in C, not C++");
    expect_refusal(&cuda_actors, "raw CUDA");
    cr_assert(strstr(rk_last_error(), "cuda_actors.c:7:"), "%s", rk_last_error());
    expect_refusal(&header_actors, "time.h");
    expect_refusal(&global_actors, "global variable");
    cr_assert(strstr(rk_last_error(), "'factors'"), "%s", rk_last_error());
    layer->hides_doubles = true;
    expect_refusal(&double_actors, "uses double, which opencl:0 does not have");
    cr_assert(strstr(rk_last_error(), "double_actors.c:6:"), "%s", rk_last_error());
    MUST(rk_close(open_runtime(&opencl_actors, NULL)));
}

Test(devices, a_device_that_cannot_work_is_refused_with_the_reason)
{
    rk_runtime *runtime;
    MUST_FAIL(rk_open(&opencl_actors, RK_OPTS(rk_runtime_opts, .device = 9), &runtime), -ENODEV,
              "there is no opencl:9");
    layer->hidden_sharing = UINT64_MAX;
    expect_refusal(&opencl_actors, "lacks shared virtual memory");
    layer->hides_generic_space = true;
    expect_refusal(&opencl_actors, "lacks the generic address space");
}

Test(devices, without_a_driver_it_says_so)
{
    MUST(setenv("OCL_ICD_VENDORS", "/nonexistent", 1));
    expect_refusal(&opencl_actors, "install your GPU's OpenCL driver");
}

static void double_a_number(void)
{
    struct rig rig = open_rig(&double_actors, "scale", NULL);
    float value = 21;
    MUST(rk_send(rig.sender, 0, &value, sizeof value, PATIENCE));
    receive(rig.receiver, &value, sizeof value);
    MUST_EQUAL(value, 42);
    finish_rig(&rig);
}

Test(devices, a_program_is_built_once_and_again_if_its_file_is_damaged)
{
    char folder[] = "/tmp/rk-cache-XXXXXX", path[sizeof folder + 16];
    glob_t found;
    cr_assert(mkdtemp(folder));
    MUST(setenv("RK_CACHE_DIR", folder, 1));
    double_a_number();
    double_a_number();
    MUST_EQUAL(layer->builds_from_source, 1);

    snprintf(path, sizeof path, "%s/opencl/*", folder);
    MUST(glob(path, 0, NULL, &found));
    MUST_EQUAL(found.gl_pathc, 1);
    FILE *file = fopen(*found.gl_pathv, "r+");
    cr_assert(file && !fseek(file, 100, SEEK_SET) && fputs("damage", file) >= 0 && !fclose(file));
    double_a_number();
    double_a_number();
    MUST_EQUAL(layer->builds_from_source, 2);

    MUST(unlink(*found.gl_pathv));
    globfree(&found);
    *strrchr(path, '/') = 0;
    MUST(rmdir(path));
    MUST(rmdir(folder));
    MUST(setenv("RK_CACHE_DIR", "/proc/no-folder", 1));
    double_a_number();
}

Test(devices, a_persistent_kernel_serves_many_messages_and_exits_when_idle)
{
    struct line line = open_line(&(struct line_opts){
        .runtime = { .lease_ns = NEVER, .idle_ns = SECOND / 2 }, .stages = 2 });
    cr_assert_str_eq(runtime_stats(line.runtime).residency, "leased");
    echo_notes(&line, 1);
    const uint64_t launches = kernel_of(line.runtime).launches;
    echo_notes(&line, 100);
    cr_assert_lt(kernel_of(line.runtime).launches - launches, 50);
    WAIT_UNTIL(kernel_of(line.runtime).status == RK_KERNEL_COMPLETED);
    echo_notes(&line, 1);
    close_line(&line);
}

Test(devices, a_lease_ends_though_the_kernel_is_never_idle)
{
    struct line line =
        open_line(&(struct line_opts){ .runtime = { .lease_ns = MILLISECOND, .idle_ns = NEVER } });
    const int launches = layer->launches;
    for (const int64_t end = rk_now_ns() + PATIENCE; layer->launches < launches + 200;) {
        cr_assert_lt(rk_now_ns(), end);
        echo_notes(&line, 1);
    }
    close_line(&line);
}

Test(devices, a_resident_kernel_starts_without_work_and_exits_for_a_suspension)
{
    struct line line = open_line(&(struct line_opts){ .runtime.residency = RK_RESIDENT });
    for (int round = 0; round < 3; round++) {
        WAIT_UNTIL(kernel_of(line.runtime).status == RK_KERNEL_RUNNING);
        MUST(rk_gpu_suspend(line.runtime, PATIENCE));
        send_notes(&line, 5);
        MUST_EQUAL(try_note(&line, 20 * MILLISECOND), -ETIMEDOUT);
        cr_assert_neq(kernel_of(line.runtime).status, RK_KERNEL_RUNNING);
        MUST(rk_gpu_resume(line.runtime));
        expect_all(&line);
    }
    close_line(&line);
}

/* The device has room for one of the two groups, and a third line keeps that one from idling. */
Test(devices, a_resident_kernel_makes_way_for_a_group_that_has_not_started)
{
    MUST(setenv("POCL_CPU_MAX_CU_COUNT", "1", 1));
    layer->compute_units = 4;
    struct line busy = open_line(
        &(struct line_opts){ .runtime = { .residency = RK_RESIDENT, .silence_ns = PATIENCE / 4 } });
    struct line lines[2];
    for (int at = 0; at < 2; at++) {
        lines[at] = add_line(busy.runtime, &(struct line_opts){ .stages = 1 });
        echo_notes(&lines[at], 1);
    }
    MUST(rk_gpu_suspend(busy.runtime, PATIENCE));
    for (int at = 0; at < 2; at++)
        send_notes(&lines[at], 1);
    MUST(rk_gpu_resume(busy.runtime));
    for (int at = 0; at < 2; at++)
        while (actor_stats(lines[at].actors[0]).block.messages_processed < 2)
            echo_notes(&busy, 1);
    expect_devices(busy.actors[0], "opencl:0");
    close_line(&busy);
}

Test(devices, without_fine_grained_memory_each_batch_has_a_launch_and_the_status_says_so)
{
    hide_fine_grained_memory();
    struct line line = open_line(&(struct line_opts){ 0 });
    const rk_runtime_stats stats = runtime_stats(line.runtime);
    cr_assert_str_eq(stats.residency, "event-driven");
    cr_assert(strstr(stats.notes, "launched for each batch"), "%s", stats.notes);
    const int launches = layer->launches;
    echo_notes(&line, 30);
    MUST_EQUAL(layer->launches - launches, 30);
    close_line(&line);
}

TEST_IN_BOTH_MODES(devices, moves_keep_the_state_and_leave_no_memory_behind)
{
    struct line line = open_line(&(struct line_opts){ .stages = 3 });
    for (int round = 0; round < 12; round++) {
        const char *device = round / 3 % 2 ? "opencl:0" : "simd";
        send_notes(&line, 200);
        MUST(rk_move_to(line.actors[round % 3], device));
        expect_devices(line.actors[round % 3], device);
        expect_all(&line);
    }
    close_line(&line);
    MUST_EQUAL(layer->allocations, 0);
    MUST_EQUAL(layer->unnamed_allocations, 0);
}

Test(devices, a_buffer_has_to_be_memory_that_the_device_reaches)
{
    uint32_t own[4] = { 0 }, *shared, index = 2, count;
    rk_actor *actor;
    layer->hidden_sharing = RK_CL_DEVICE_SVM_FINE_GRAIN_SYSTEM;
    rk_runtime *runtime = open_runtime(&failover_actors, NULL);
    rk_buffer_binding binding = { .host = own };
    rk_actor_opts opts = RK_INIT(rk_actor_opts, .buffers = &binding, .buffer_count = 1);
    MUST(rk_spawn(runtime, "count_in_buffer", &opts, &actor));
    expect_devices(actor, "simd");
    MUST_FAIL(rk_move_to(actor, "opencl:0"), -ENODEV, "rk_buffer_allocate()");
    MUST_FAIL(rk_buffer_free(runtime, own), -EINVAL, "not from");
    MUST_FAIL(rk_buffer_allocate(runtime, "simd", 8, &binding.host), -EOPNOTSUPP, "simd");

    MUST(rk_buffer_allocate(runtime, "opencl:0", 2 * sizeof own, (void **)&shared));
    MUST_EQUAL(layer->shared_without_atomics, 0);
    shared[4 + index] = 40;
    binding.host = shared + 4;
    actor = spawn_actor(runtime, "count_in_buffer", &opts);
    rk_sender *sender = open_sender(actor, NULL);
    rk_receiver *receiver = open_receiver(actor, NULL);
    MUST(rk_start(runtime));
    for (uint32_t due = 41; due <= 42; due++) {
        MUST(rk_send(sender, 0, &index, sizeof index, PATIENCE));
        receive(receiver, &count, sizeof count);
        cr_assert(count == due && shared[4 + index] == due && !shared[index]);
        MUST(rk_move_to(actor, "simd"));
    }
    MUST(rk_stop(actor));
    MUST_FAIL(rk_buffer_free(runtime, binding.host), -EINVAL, "not from");
    MUST(rk_buffer_free(runtime, shared));
    MUST(rk_close(runtime));
    MUST_EQUAL(layer->allocations + layer->unnamed_allocations, 0);
}

static pid_t fork_for_a_runtime(void)
{
#ifdef __SANITIZE_THREAD__
    cr_skip_test("ThreadSanitizer allows no threads in a forked child");
#endif
    return fork();
}

static int outcome_of(pid_t child)
{
    int how = 0;
    MUST_EQUAL(waitpid(child, &how, 0), child);
    return how;
}

Test(devices, a_process_may_exit_while_its_kernel_runs)
{
    const pid_t child = fork_for_a_runtime();
    if (!child) {
        struct line line = open_line(&(struct line_opts){ .runtime.residency = RK_RESIDENT });
        send_notes(&line, 500);
        exit(7);
    }
    const int how = outcome_of(child);
    cr_assert(WIFEXITED(how) && WEXITSTATUS(how) == 7, "it ended with %#x", how);
}

Test(devices, a_forked_child_is_refused_at_once)
{
    MUST(rk_close(open_runtime(&opencl_actors, NULL)));
    const pid_t child = fork_for_a_runtime();
    rk_runtime *runtime;
    if (!child)
        _exit(rk_open(&opencl_actors, NULL, &runtime) != -ENODEV ||
              !strstr(rk_last_error(), "forked"));
    MUST_EQUAL(outcome_of(child), 0);
}
