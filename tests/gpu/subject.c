/* A program that forks, or exits in the middle of things: gpu-subject fork|exit NAME.
 * It ends with status 0 if all went as it should. */
#include <dlfcn.h>
#include <errno.h>
#include <rk/rk.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/number_types.h"

#define PATIENCE INT64_C(30000000000)
#define CHECK(condition) check(condition, #condition)

extern const rk_module number_module;

struct stream {
    rk_runtime *runtime;
    rk_actor *actor;
    rk_sender *sender;
    rk_receiver *receiver;
    uint64_t echoed;
};

static void check(bool holds, const char *condition)
{
    if (holds)
        return;
    fprintf(stderr, "gpu-subject: not so: %s (%s)\n", condition, rk_last_error());
    _exit(1);
}

static void open_stream(struct stream *stream, const char *name)
{
    rk_runtime_opts opts = { .size = sizeof opts, .name = name, .residency = RK_RESIDENT };
    CHECK(!rk_open(&number_module, &opts, &stream->runtime));
    CHECK(!rk_spawn(stream->runtime, "recount", NULL, &stream->actor));
    CHECK(!rk_sender_open(stream->actor, NULL, &stream->sender));
    CHECK(!rk_receiver_open(stream->actor, NULL, &stream->receiver));
    CHECK(!rk_start(stream->runtime));
}

static void echo(struct stream *stream, int count)
{
    for (numbered message = { 0 }; count--;) {
        CHECK(!rk_send(stream->sender, 0, &message, sizeof message, PATIENCE));
        CHECK(!rk_recv(stream->receiver, &message, sizeof message, NULL, PATIENCE));
        CHECK(message.number == stream->echoed++);
    }
}

static void be_the_child(const struct stream *parents)
{
    struct stream own = { 0 };
    numbered message = { 0 };
    CHECK(rk_send(parents->sender, 0, &message, sizeof message, PATIENCE) == -ECHILD);
    CHECK(rk_recv(parents->receiver, &message, sizeof message, NULL, PATIENCE) == -ECHILD);
    CHECK(rk_drain(parents->actor, PATIENCE) == -ECHILD);
    CHECK(rk_gpu_suspend(parents->runtime, PATIENCE) == -ECHILD);
    CHECK(rk_sender_close(parents->sender) == -ECHILD);
    CHECK(rk_close(parents->runtime) == -ECHILD && strstr(rk_last_error(), "forked child"));
    CHECK(rk_open(&number_module, NULL, &own.runtime) == -ENODEV &&
          strstr(rk_last_error(), "exec first"));
#ifndef THREADS_FORBIDDEN_AFTER_FORK
    rk_runtime_stats stats = { .size = sizeof stats };
    setenv("RK_BACKEND", "auto", 1);
    open_stream(&own, NULL);
    echo(&own, 5);
    CHECK(!rk_get_runtime_stats(own.runtime, &stats) && strstr(stats.fallback, "forked"));
    CHECK(!rk_close(own.runtime));
#endif
    exit(0); /* with the parent's exit handlers */
}

/* The simulated GPU's threads allocate all the time. If one held a lock of AddressSanitizer's
 * allocator at the fork, the child would wait for it for ever. */
static void call_simulator(const char *name)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    void (*function)(void) = driver ? (void (*)(void))dlsym(driver, name) : NULL;
    if (function)
        function();
}

static void outlive_a_child(struct stream *stream, const char *name)
{
    rk_runtime_stats stats = { .size = sizeof stats };
    rk_stats *file;
    int status;
    call_simulator("gpusim_pause");
    pid_t child = fork();
    CHECK(child >= 0);
    if (!child) {
        alarm(PATIENCE / 1000000000);
        be_the_child(stream);
    }
    call_simulator("gpusim_resume");
    echo(stream, 5);
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    echo(stream, 5);
    CHECK(!rk_stats_read(name, &file) && !rk_stats_runtime(file, &stats));
    CHECK(stats.state != RK_DEAD && stats.pid == getpid());
    rk_stats_free(file);
    CHECK(!rk_close(stream->runtime));
}

int main(int argc, char **argv)
{
    static struct stream stream;
    CHECK(argc == 3);
    alarm(2 * PATIENCE / 1000000000); /* a hang ends as a signal */
    open_stream(&stream, argv[2]);
    echo(&stream, 5);
    if (!strcmp(argv[1], "fork"))
        outlive_a_child(&stream, argv[2]);
    else
        for (int count = 0; count < 500; count++)
            CHECK(!rk_send(stream.sender, 0, &(numbered){ 0 }, sizeof(numbered), PATIENCE));
    return 0;
}
