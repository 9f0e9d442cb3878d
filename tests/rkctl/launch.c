#include "launch.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "program.h"

static const char *hear(struct subject *subject)
{
    cr_assert_not_null(fgets(subject->said, sizeof subject->said, subject->output));
    subject->said[strcspn(subject->said, "\n")] = '\0';
    return subject->said;
}

const char *tell(struct subject *subject, char letter)
{
    cr_assert(fputc(letter, subject->input) == letter && fflush(subject->input) == 0);
    return hear(subject);
}

struct subject launch(const char *name)
{
    struct path program = beside_tests("rkctl-subject");
    int input[2], output[2];
    cr_assert(pipe2(input, O_CLOEXEC) == 0 && pipe2(output, O_CLOEXEC) == 0);
    pid_t pid = fork_child();
    if (pid == 0) {
        if (dup2(input[0], STDIN_FILENO) >= 0 && dup2(output[1], STDOUT_FILENO) >= 0)
            execl(program.text, program.text, name, (char *)NULL);
        _exit(127);
    }
    close(input[0]);
    close(output[1]);
    struct subject subject = { pid, fdopen(input[1], "w"), fdopen(output[0], "r") };
    cr_assert(subject.input && subject.output);
    hear(&subject);
    return subject;
}

struct subject launch_running(const char *name)
{
    struct subject subject = launch(name);
    cr_assert_str_eq(subject.said, "ok");
    return subject;
}

void work(struct subject *subject)
{
    tell(subject, 's');
    cr_assert_str_eq(subject->said, "ok");
    tell(subject, 'r');
    cr_assert_str_eq(subject->said, "ok");
}

int dismiss(struct subject *subject)
{
    int status;
    fclose(subject->input);
    cr_assert_eq(TEMP_FAILURE_RETRY(waitpid(subject->pid, &status, 0)), subject->pid);
    fclose(subject->output);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}
