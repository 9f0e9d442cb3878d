#include "harness/process.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/cpus.h"
#include "harness/fail.h"

void *allocate_shared(size_t bytes)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        fail_call("mmap", errno);
    return memory;
}

void free_shared(void *memory, size_t bytes)
{
    if (munmap(memory, bytes))
        fail_call("munmap", errno);
}

void start_process_at(int seat, void (*body)(void *), void *argument)
{
    pid_t parent = getpid(), child = fork();
    if (child < 0)
        fail_call("fork", errno);
    if (child)
        return;
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent)
        _exit(EXIT_FAILURE);
    pin_to_seat(seat);
    body(argument);
    exit(EXIT_SUCCESS); /* a peer may take leave of its daemon in an exit handler */
}

void join_processes(int count)
{
    for (int status; count > 0; count--) {
        if (TEMP_FAILURE_RETRY(wait(&status)) < 0)
            fail_call("wait", errno);
        if (status)
            fail("one of its processes failed%s%s", WIFSIGNALED(status) ? ": " : "",
                 WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "");
    }
}
