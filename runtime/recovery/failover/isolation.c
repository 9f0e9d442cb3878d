#include "recovery/failover/isolation.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "device/base.h"

/* One packet of a local socket holds this much, and no page is larger. */
enum { PART_BYTES = 64 << 10 };

static const struct rk_isolation *entered; /* only in a child */

static bool is_not_copied(const char *flags)
{
    return strstr(flags, " rd ") && ((strstr(flags, " sh ") && strstr(flags, " wr ")) ||
                                     strstr(flags, " dc ") || strstr(flags, " wf "));
}

static int add_mapping(struct rk_isolation *isolation, struct rk_mapping mapping)
{
    uintptr_t shared = (uintptr_t)isolation->child_error;
    if (mapping.begin <= shared && shared < mapping.end)
        return 0;
    struct rk_mapping *larger =
        reallocarray(isolation->mappings, isolation->count + 1, sizeof *larger);
    if (!larger)
        return rk_fail(-ENOMEM, "out of memory for the list of mappings");
    isolation->mappings = larger;
    larger[isolation->count++] = mapping;
    return 0;
}

/* Each mapping starts with a line "BEGIN-END ...", and ends with one of its flags. */
static int list_mappings(struct rk_isolation *isolation)
{
    FILE *maps = fopen("/proc/self/smaps", "re");
    if (!maps)
        return rk_fail_errno("cannot open /proc/self/smaps");
    struct rk_mapping mapping = { 0 };
    char *line = NULL, *rest;
    int status = 0;
    for (size_t room = 0; !status && getline(&line, &room, maps) > 0;) {
        uintptr_t begin = strtoull(line, &rest, 16);
        if (*rest == '-')
            mapping = (struct rk_mapping){ begin, strtoull(rest + 1, NULL, 16) };
        else if (!strncmp(line, "VmFlags:", strlen("VmFlags:")) && is_not_copied(line))
            status = add_mapping(isolation, mapping);
    }
    if (!status && !feof(maps))
        status = rk_fail_errno("cannot read /proc/self/smaps");
    free(line);
    (void)fclose(maps); /* it was only read */
    return status;
}

int rk_isolation_open(struct rk_isolation *isolation, int *child_error)
{
    int ends[2];
    *isolation = (struct rk_isolation){ .page_size = (size_t)getpagesize(),
                                        .parent_fd = -1,
                                        .child_fd = -1,
                                        .child_error = child_error };
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
        return rk_fail_errno("cannot make a socket for the child");
    isolation->parent_fd = ends[0];
    isolation->child_fd = ends[1];
    return list_mappings(isolation);
}

void rk_isolation_close(struct rk_isolation *isolation)
{
    if (isolation->parent_fd >= 0) { /* nothing in them is of use any more */
        (void)close(isolation->parent_fd);
        (void)close(isolation->child_fd);
    }
    free(isolation->mappings);
}

static _Noreturn void give_up(void)
{
    *entered->child_error = errno ? errno : EIO;
    _exit(1);
}

static void protect(struct rk_mapping part, int protection)
{
    if (mprotect((void *)part.begin, part.end - part.begin, protection))
        give_up();
}

/* False if the parent cannot read all of it either, as past the end of a mapped file. */
static bool fetch(const struct rk_mapping *mapping, uintptr_t address, size_t bytes)
{
    uintptr_t begin = address / bytes * bytes;
    struct rk_mapping part = { RK_MAX(begin, mapping->begin), RK_MIN(begin + bytes, mapping->end) };
    ssize_t length = (ssize_t)(part.end - part.begin), got;
    if (send(entered->child_fd, &part, sizeof part, MSG_NOSIGNAL) < 0)
        give_up();
    /* Pages that were fetched singly may have been written since, so a refusal must touch none. */
    while ((got = recv(entered->child_fd, NULL, 0, MSG_PEEK | MSG_TRUNC)) < 0 && errno == EINTR)
        continue;
    if (got == length)
        protect(part, PROT_READ | PROT_WRITE);
    if (got <= 0 ||
        recv(entered->child_fd, (void *)part.begin, got == length ? (size_t)got : 0, 0) < 0)
        give_up();
    return got == length;
}

/* Any other fault comes again once this returns, and then ends the child. So does a second one at
 * the same address, which is an attempt to run that memory. */
static void on_fault(int number, siginfo_t *info, void *context)
{
    static uintptr_t last;
    uintptr_t address = (uintptr_t)info->si_addr;
    const struct rk_mapping *mapping = entered->mappings, *end = mapping + entered->count;
    int saved = errno;
    (void)context;
    while (mapping < end && (address < mapping->begin || address >= mapping->end))
        mapping++;
    if (mapping == end || address == last ||
        !(fetch(mapping, address, PART_BYTES) || fetch(mapping, address, entered->page_size)))
        (void)signal(number, SIG_DFL); /* it cannot fail for this signal */
    last = address;
    errno = saved;
}

void rk_isolation_enter(const struct rk_isolation *isolation)
{
    struct sigaction action = { .sa_sigaction = on_fault, .sa_flags = SA_SIGINFO };
    sigset_t faults;
    entered = isolation;
    sigemptyset(&faults);
    sigaddset(&faults, SIGSEGV);
    if (sigaction(SIGSEGV, &action, NULL) || sigprocmask(SIG_UNBLOCK, &faults, NULL))
        give_up();
    for (size_t at = 0; at < isolation->count; at++) {
        const struct rk_mapping *mapping = &isolation->mappings[at];
        if (mmap((void *)mapping->begin, mapping->end - mapping->begin, PROT_NONE,
                 MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) == MAP_FAILED)
            give_up();
    }
}

/* Linux reads the part, so a bad address gives an error here and no signal. The socket never holds
 * more than this one packet, so it has room. */
bool rk_isolation_serve(const struct rk_isolation *isolation, int64_t timeout_ns)
{
    struct pollfd watched = { isolation->parent_fd, POLLIN };
    struct timespec timeout = rk_timespec(timeout_ns);
    struct rk_mapping part;
    if (ppoll(&watched, 1, &timeout, NULL) <= 0 ||
        recv(watched.fd, &part, sizeof part, MSG_DONTWAIT) != sizeof part)
        return false;
    /* A raw call, as a sanitizer's wrapper would object to parts that the program never uses. */
    if (syscall(SYS_sendto, watched.fd, part.begin, part.end - part.begin,
                MSG_DONTWAIT | MSG_NOSIGNAL, NULL, 0) < 0)
        return send(watched.fd, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL) == 1;
    return true;
}
