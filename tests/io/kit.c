#include "io/kit.h"

#include <ftw.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <seccomp.h>
#include <stdio.h>
#include <sys/ioctl.h>

const rk_sender_opts short_sender = { .size = sizeof short_sender, .capacity = 15 };
const rk_receiver_opts short_receiver = { .size = sizeof short_receiver, .capacity = 15 };

static char folder[256];
static void *kept[256];
static size_t kept_count;

static char *keep(size_t length)
{
    cr_assert(kept_count < COUNT_OF(kept));
    kept[kept_count] = calloc(length + 1, 1);
    cr_assert(kept[kept_count]);
    return kept[kept_count++];
}

void enter_folder(void)
{
    const char *base = getenv("TMPDIR");
    snprintf(folder, sizeof folder, "%s/rk-io-XXXXXX", base ? base : "/tmp");
    cr_assert(mkdtemp(folder) && !chdir(folder));
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

void leave_folder(void)
{
    if (nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS))
        perror(folder);
    while (kept_count)
        free(kept[--kept_count]);
}

void deny_uring(void)
{
    fail_uring_with(EPERM);
}

void fail_uring_with(int code)
{
    const int calls[] = { SCMP_SYS(io_uring_setup), SCMP_SYS(io_uring_enter),
                          SCMP_SYS(io_uring_register) };
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    cr_assert(filter);
    for (size_t at = 0; at < COUNT_OF(calls); at++)
        MUST_EQUAL(seccomp_rule_add(filter, SCMP_ACT_ERRNO(code), calls[at], 0), 0);
    int status = seccomp_attr_set(filter, SCMP_FLTATR_CTL_TSYNC, 1);
    status = status ? status : seccomp_load(filter);
    seccomp_release(filter);
    if (status)
        cr_skip_test("this kernel takes no seccomp filter");
}

size_t pick_below(size_t bound)
{
    static unsigned short state[3] = { 1618, 339, 887 };
    return (size_t)nrand48(state) % bound;
}

bytes random_bytes(size_t length)
{
    bytes made = { keep(length), length };
    for (size_t at = 0; at < length; at++)
        made.data[at] = (char)pick_below(256);
    return made;
}

bytes prefixed_records(size_t count, size_t longest, int prefix_size, bool little_endian)
{
    bytes made = random_bytes(count * (longest + (size_t)prefix_size));
    made.length = 0;
    for (size_t record = 0; record < count; record++) {
        uint64_t length = record == 1 ? 0 : record == 2 ? longest : pick_below(longest + 1);
        for (int at = 0; at < prefix_size; at++)
            made.data[made.length++] =
                (char)(length >> 8 * (little_endian ? at : prefix_size - 1 - at));
        made.length += length;
    }
    return made;
}

bytes read_all(int fd, size_t most)
{
    bytes all = { keep(most + 1), 0 };
    ssize_t got;
    while ((got = read(fd, all.data + all.length, most + 1 - all.length)) > 0)
        all.length += (size_t)got;
    MUST_CALL(got);
    MUST_CALL(close(fd));
    return all;
}

const char *loopback(const char *scheme, uint32_t port)
{
    char *address = keep(64);
    snprintf(address, 64, "%s://127.0.0.1:%u", scheme, port);
    return address;
}

void write_all(int fd, const void *data, size_t length)
{
    if (write(fd, data, length) != (ssize_t)length)
        cr_assert_fail("cannot write %zu bytes: %s", length, strerror(errno));
}

void write_file(const char *path, bytes content)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    write_all(fd, content.data, content.length);
    MUST_CALL(close(fd));
}

void expect_bytes(bytes got, const void *data, size_t length)
{
    MUST_EQUAL(got.length, length);
    cr_assert(!memcmp(got.data, data, length), "the bytes differ");
}

void expect_file(const char *path, const void *data, size_t length)
{
    expect_bytes(read_all(open(path, O_RDONLY), length), data, length);
}

static struct sockaddr_in loopback_port(uint32_t port)
{
    return (struct sockaddr_in){ AF_INET, htons((uint16_t)port), { htonl(INADDR_LOOPBACK) } };
}

int connected_socket(int type, uint32_t port)
{
    struct sockaddr_in peer = loopback_port(port);
    int fd = socket(AF_INET, type, 0);
    MUST_CALL(connect(fd, (struct sockaddr *)&peer, sizeof peer));
    if (type == SOCK_STREAM)
        MUST_CALL(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int)));
    return fd;
}

int bound_socket(int type, uint32_t *port)
{
    struct sockaddr_in own = loopback_port(0);
    int fd = socket(AF_INET, type, 0);
    MUST_CALL(bind(fd, (struct sockaddr *)&own, sizeof own));
    MUST_CALL(getsockname(fd, (struct sockaddr *)&own, &(socklen_t){ sizeof own }));
    if (type == SOCK_STREAM)
        MUST_CALL(listen(fd, 1));
    *port = ntohs(own.sin_port);
    return fd;
}

void await_acknowledged(int fd)
{
    int left = 1;
    WAIT_UNTIL(!ioctl(fd, SIOCOUTQ, &left) && !left);
}

void reset_connection(int fd)
{
    const struct linger at_once = { .l_onoff = 1 };
    MUST_CALL(setsockopt(fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once));
    MUST_CALL(close(fd));
}

struct line open_line_with(const rk_module *module, const char *type, const rk_runtime_opts *opts,
                           const rk_actor_opts *actor)
{
    struct line line = { open_runtime(module, opts) };
    line.actor = spawn_actor(line.runtime, type, actor);
    MUST(rk_start(line.runtime));
    return line;
}

struct line open_line(const char *type)
{
    return open_line_with(&io_actors, type, NULL, NULL);
}

rk_source *open_source(rk_actor *actor, const char *address, rk_source_opts opts)
{
    rk_source *source = NULL;
    opts.size = sizeof opts;
    MUST(rk_source_open(actor, address, &opts, &source));
    return source;
}

rk_source *open_source_fd(rk_actor *actor, int fd, rk_source_opts opts)
{
    rk_source *source = NULL;
    opts.size = sizeof opts;
    MUST(rk_source_open_fd(actor, fd, &opts, &source));
    MUST_CALL(close(fd));
    return source;
}

rk_sink *open_sink(rk_actor *actor, const char *address, rk_sink_opts opts)
{
    rk_sink *sink = NULL;
    opts.size = sizeof opts;
    MUST(rk_sink_open(actor, address, &opts, &sink));
    return sink;
}

rk_sink *open_sink_fd(rk_actor *actor, int fd, rk_sink_opts opts)
{
    rk_sink *sink = NULL;
    opts.size = sizeof opts;
    MUST(rk_sink_open_fd(actor, fd, &opts, &sink));
    MUST_CALL(close(fd));
    return sink;
}

rk_stream_stats source_stats(rk_source *source)
{
    rk_stream_stats stats = { .size = sizeof stats };
    MUST(rk_get_source_stats(source, &stats));
    return stats;
}

rk_stream_stats sink_stats(rk_sink *sink)
{
    rk_stream_stats stats = { .size = sizeof stats };
    MUST(rk_get_sink_stats(sink, &stats));
    return stats;
}

void finish_line(const struct line *line)
{
    MUST(rk_streams_wait(line->runtime, PATIENCE));
    MUST(rk_close(line->runtime));
}
