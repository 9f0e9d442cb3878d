/* Usage: processes-client INDEX, with the file of scripts as its standard input. */
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "client.h"

static struct script *own_script;

void give_up(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: writer %llu: %s does not hold; the last error was: %s\n", file, line,
            own_script ? (unsigned long long)own_script->writer : 0, condition, rk_last_error());
    _exit(1);
}

rk_sender *attach_sender(struct script *script, uint64_t capacity, uint32_t flags)
{
    const rk_sender_opts opts = { .size = sizeof opts, .capacity = capacity, .flags = flags };
    rk_sender *sender;
    script->attaching++;
    CHECK(!rk_sender_attach(RUNTIME, script->actor, RK_TYPE(entry), &opts, &sender, PATIENCE));
    script->attached++;
    return sender;
}

rk_receiver *attach_receiver(struct script *script, uint64_t capacity, rk_sender *replies_to)
{
    const rk_receiver_opts opts = { .size = sizeof opts,
                                    .capacity = capacity,
                                    .replies_to = replies_to };
    rk_receiver *receiver;
    script->attaching++;
    CHECK(!rk_receiver_attach(RUNTIME, script->actor, RK_TYPE(entry), &opts, &receiver, PATIENCE));
    script->attached++;
    return receiver;
}

void close_sender(struct script *script, rk_sender *sender)
{
    script->closing++;
    CHECK(!rk_sender_close(sender));
    script->closed++;
}

void close_receiver(struct script *script, rk_receiver *receiver)
{
    script->closing++;
    CHECK(!rk_receiver_close(receiver));
    script->closed++;
}

void await_death(void)
{
    for (;;)
        pause();
}

int main(int argc, char **argv)
{
    static void (*const roles[])(struct script *) = { [STEADY] = stream_steadily,
                                                      [WRITE] = write_entries,
                                                      [PARENT] = fork_child,
                                                      [VICTIM] = die_at_random,
                                                      [FUZZER] = fuzz_rings };
    CHECK(argc == 2 && !prctl(PR_SET_PDEATHSIG, SIGKILL));
    struct script *scripts = mmap(NULL, MOST_CLIENTS_AT_ONCE * sizeof *scripts,
                                  PROT_READ | PROT_WRITE, MAP_SHARED, STDIN_FILENO, 0);
    CHECK(scripts != MAP_FAILED);
    own_script = scripts + strtoul(argv[1], NULL, 10) % MOST_CLIENTS_AT_ONCE;
    roles[own_script->role](own_script);
    return 0;
}
