/* Files, pipes and loopback sockets for the tests of sources and sinks. */
#ifndef TESTS_IO_KIT_H
#define TESTS_IO_KIT_H

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "io/messages.h"
#include "support/support.h"

extern const rk_module io_actors, sheet_actors;

/* Defines two tests, each in an empty folder: one as it is, and one with io_uring denied. */
#define TEST_BOTH_WAYS(suite, name)                                               \
    static void suite##_##name(void);                                             \
    Test(suite, name, .init = enter_folder, .fini = leave_folder)                 \
    {                                                                             \
        suite##_##name();                                                         \
    }                                                                             \
    Test(suite, name##_without_uring, .init = enter_folder, .fini = leave_folder) \
    {                                                                             \
        deny_uring();                                                             \
        suite##_##name();                                                         \
    }                                                                             \
    static void suite##_##name(void)

#define TEST_IN_FOLDER(suite, name) Test(suite, name, .init = enter_folder, .fini = leave_folder)

/* A system call that gives 0 or more. */
#define MUST_CALL(call) cr_assert((call) >= 0, "%s: %s", #call, strerror(errno))

void enter_folder(void);
void leave_folder(void);

/* As Docker's default profile does, for this test's process. */
void deny_uring(void);
void fail_uring_with(int code);

/* What these return lasts until the test ends. */
typedef struct bytes {
    char *data;
    size_t length;
} bytes;

bytes random_bytes(size_t length);

/* Records of 0 to `longest` random bytes, each after its length. */
bytes prefixed_records(size_t count, size_t longest, int prefix_size, bool little_endian);

bytes read_all(int fd, size_t most); /* up to the end of the input; closes `fd` */
const char *loopback(const char *scheme, uint32_t port);

size_t pick_below(size_t bound);
void write_all(int fd, const void *data, size_t length);
void write_file(const char *path, bytes content);
void expect_bytes(bytes got, const void *data, size_t length);
void expect_file(const char *path, const void *data, size_t length);

/* Sockets on 127.0.0.1. A bound stream socket listens. */
int connected_socket(int type, uint32_t port);
int bound_socket(int type, uint32_t *port);
void await_acknowledged(int fd);
void reset_connection(int fd);

/* A started runtime with one actor. */
struct line {
    rk_runtime *runtime;
    rk_actor *actor;
};

struct line open_line(const char *type);
struct line open_line_with(const rk_module *module, const char *type, const rk_runtime_opts *opts,
                           const rk_actor_opts *actor);

/* These fill in `size`. The descriptors are closed. */
rk_source *open_source(rk_actor *actor, const char *address, rk_source_opts opts);
rk_source *open_source_fd(rk_actor *actor, int fd, rk_source_opts opts);
rk_sink *open_sink(rk_actor *actor, const char *address, rk_sink_opts opts);
rk_sink *open_sink_fd(rk_actor *actor, int fd, rk_sink_opts opts);

rk_stream_stats source_stats(rk_source *source);
rk_stream_stats sink_stats(rk_sink *sink);

/* Waits for the streams, which must all succeed, and closes the runtime. */
void finish_line(const struct line *line);

/* Rings that wrap and fill after a few messages. */
extern const rk_sender_opts short_sender;
extern const rk_receiver_opts short_receiver;

#endif
