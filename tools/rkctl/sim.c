/* rkctl sim: becomes a program that finds the simulated GPU in the place of the CUDA driver. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "command_line.h"
#include "text.h"

/* As env and the shells have them, so that a script can tell them from the program's own. */
enum { SIM_CANNOT_PREPARE = 125, SIM_CANNOT_RUN = 126, SIM_NOT_FOUND = 127 };

static const char *fault_word(uint64_t at)
{
    static const char *const words[] = { "ecc", "illegal", "hang", "zombie" };
    return at < sizeof words / sizeof *words ? words[at] : NULL;
}

static bool is_of_kind(const char *fault, const char *kind)
{
    const size_t length = strlen(kind);
    return fault && strncmp(fault, kind, length) == 0 && strcspn(fault, "@") == length;
}

/* The simulator would abort on a wrong one, but only once the program has started. */
static bool is_fault(const char *text)
{
    const char *at_sign = strchr(text, '@');
    uint64_t instructions;
    for (uint64_t at = 0; fault_word(at); at++)
        if (is_of_kind(text, fault_word(at)))
            return !at_sign || parse_whole_number(at_sign + 1, UINT64_MAX, &instructions);
    return false;
}

/* The folder of the simulator's library, which the caller frees. NULL after a complaint. */
static char *find_simulator(void)
{
    /* From rkctl's own folder: once it is installed, and in the build tree. */
    static const char *const places[] = { RKCTL_TO_SIMULATOR, "../gpusim" };
    char *own = realpath("/proc/self/exe", NULL), *folder = NULL;
    if (!own) {
        complain("cannot tell where rkctl is: /proc/self/exe: %s", strerror(errno));
        return NULL;
    }
    *strrchr(own, '/') = '\0';
    for (size_t at = 0; !folder && at < sizeof places / sizeof *places; at++) {
        char *library = format_text("%s/%s/libcuda.so.1", own, places[at]);
        if (access(library, R_OK) == 0)
            folder = format_text("%s/%s", own, places[at]);
        free(library);
    }
    if (!folder)
        complain("cannot read the simulated GPU, %s/%s/libcuda.so.1; rk builds and installs it "
                 "only where it finds nvcc",
                 own, places[0]);
    free(own);
    return folder;
}

static bool set_variable(const char *name, const char *value, bool overwrites)
{
    if (setenv(name, value, overwrites) == 0)
        return true;
    complain("cannot set %s: %s", name, strerror(errno));
    return false;
}

static bool put_first_on_library_path(const char *folder)
{
    /* The loader would split or expand the name, miss the simulator, and take a real driver. */
    if (strpbrk(folder, ":;$")) {
        complain("LD_LIBRARY_PATH cannot hold '%s'; move rk to a folder without ':', ';' or '$'",
                 folder);
        return false;
    }
    const char *rest = getenv("LD_LIBRARY_PATH");
    char *path = rest && *rest ? format_text("%s:%s", folder, rest) : format_text("%s", folder);
    const bool is_set = set_variable("LD_LIBRARY_PATH", path, true);
    free(path);
    return is_set;
}

/* rk gives up a GPU that is silent for 2 s, and goes on without it. A simulated handler can take
 * that long, so it gets more time unless silence is the fault. A zombie must then outlast the 2 s.
 */
static bool set_silence(void)
{
    const char *fault = getenv("GPUSIM_FAULT");
    if (is_of_kind(fault, "zombie"))
        return set_variable("GPUSIM_ZOMBIE_MS", "3000", false);
    return is_of_kind(fault, "hang") || set_variable("RK_SILENCE_MS", "60000", false);
}

static bool prepare(const char *seed, const char *fault)
{
    char *folder = find_simulator();
    /* With any other back end, a program without GPU code would pass on the CPU. */
    const bool is_ready = folder && put_first_on_library_path(folder) &&
                          set_variable("RK_BACKEND", "cuda", true) &&
                          (!seed || set_variable("GPUSIM_SEED", seed, true)) &&
                          (!fault || set_variable("GPUSIM_FAULT", fault, true)) && set_silence();
    free(folder);
    return is_ready;
}

static int run(int count, char **arguments)
{
    struct command_line line = { &sim_command, count, arguments };
    const char *seed = NULL, *fault = NULL;
    uint64_t number;
    for (int key; (key = command_line_next(&line));)
        *(key == 's' ? &seed : &fault) = line.value;
    if (!line.operands)
        return line.code;
    if (seed && !parse_whole_number(seed, UINT64_MAX, &number))
        return command_misused(&sim_command, "the seed is a whole number from 0 to 2^64 - 1, not",
                               seed);
    if (fault && !is_fault(fault))
        return command_misused(
            &sim_command, "the fault is ecc, illegal, hang or zombie, perhaps with @N, not", fault);
    if (!prepare(seed, fault))
        return SIM_CANNOT_PREPARE;

    /* The program takes over this process, and with it the streams, the signals and the status. */
    execvp(line.operands[0], line.operands);
    const int error = errno;
    complain("cannot run '%s': %s", line.operands[0], strerror(error));
    return error == ENOENT ? SIM_NOT_FOUND : SIM_CANNOT_RUN;
}

static const struct parameter parameters[] = {
    { "seed", 's', "N", "chooses the order of the GPU's threads, and its delays; default 1" },
    { "fault", 'f', "F",
      "lose the GPU: ecc or illegal is an error, hang is silence for good, and zombie is silence "
      "for a while. It strikes at the first message or, as in ecc@5000, that many instructions "
      "later.",
      fault_word },
    { .value = "COMMAND", "the program and its arguments", .is_program = true },
    { 0 },
};

const struct command sim_command = {
    .name = "sim",
    .purpose = "Run a program on a simulated GPU, to find races and to try failover",
    .parameters = parameters,
    .details = "It sets RK_BACKEND=cuda, so a module that nvcc has not compiled fails to open. "
               "Reports go to standard error and start with 'gpusim:'. A race aborts the program. "
               "After a bad address rk fails over to the CPU, unless RK_RECOVERY=stop is set.",
    .exit_codes = "the program's own, or 2 usage, 125 no simulator, 126 cannot run the program, "
                  "127 no such program.",
    .run = run,
};
