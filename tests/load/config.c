/* Config files as people save them. */
#include "load/config.h"

#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support/support.h"

static bool read_bytes(const char *bytes, size_t length, struct settings *settings)
{
    char path[64];
    int fd = memfd_create("config", MFD_CLOEXEC);
    MUST_EQUAL(write(fd, bytes, length), length);
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    *settings = settings_default();
    bool is_read = config_read(path, settings);
    close(fd);
    return is_read;
}

static void expect_refusal(const char *bytes, size_t length, const char *words)
{
    struct settings settings;
    char said[4096] = "";
    int kept = dup(STDERR_FILENO), fd = memfd_create("errors", MFD_CLOEXEC);
    cr_assert(kept >= 0 && dup2(fd, STDERR_FILENO) >= 0);
    bool is_read = read_bytes(bytes, length, &settings);
    cr_assert(dup2(kept, STDERR_FILENO) >= 0 && pread(fd, said, sizeof said - 1, 0) >= 0);
    close(kept);
    close(fd);
    cr_expect(!is_read && strstr(said, words), "no '%s' in: %s", words, said);
}

Test(config, an_empty_file_leaves_the_defaults)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    MUST(sched_setaffinity(0, sizeof one, &one));
    struct settings settings, defaults = { 100, 0, LOAD_ALL, LOAD_IDLE, RK_GEMM, 1048576, 1, 0, 0 };
    cr_assert(read_bytes("", 0, &settings));
    cr_assert_arr_eq(&settings, &defaults, sizeof settings);
}

Test(config, every_key_is_read)
{
    static const char text[] = "refresh = 250\ndevice = 2\nbackend = cuda\nload = heavy\n"
                               "workload = attention\nsize = 99\nthreads = 5\n"
                               "deterministic = on\nshow-fps = true\n";
    struct settings settings, wanted = { 250, 2, LOAD_CUDA, LOAD_HEAVY, RK_ATTENTION, 99, 5, 1, 1 };
    cr_assert(read_bytes(text, strlen(text), &settings));
    cr_assert_arr_eq(&settings, &wanted, sizeof settings);
}

Test(config, other_ways_to_save_it_give_the_same_settings)
{
    char long_comment[2048];
    snprintf(long_comment, sizeof long_comment,
             "# %0400d size = 1\nload = medium ; %0400d\n"
             "size = 65536%400s\nshow-fps = on",
             0, 0, "");
    const char *const texts[] = {
        "load=medium\nsize=65536\nshow-fps=on",
        "\xef\xbb\xbf[load]\r\nload = medium\r\nsize = 65536\r\nshow-fps = on\r\n",
        "load = medium\rsize = 65536\rshow-fps = on\r",
        "[ Load ]\n  LOAD = Medium\n\tSize\t=\t65,536 \n    SHOW_FPS: Yes\n",
        "load = \"medium\" # half\n\n; size = 1\nsize = '65_536'\t; small\nshow-fps = 1\n",
        "load = medium\nsize = 65536\nshow-fps = on\nload = MEDIUM\n",
        long_comment,
    };
    struct settings settings, wanted = settings_default();
    wanted.level = LOAD_MEDIUM, wanted.size = 65536, wanted.show_fps = 1;
    for (size_t at = 0; at < COUNT_OF(texts); at++)
        cr_expect(read_bytes(texts[at], strlen(texts[at]), &settings) &&
                      memcmp(&settings, &wanted, sizeof wanted) == 0,
                  "misread: %s", texts[at]);
}

Test(config, an_error_names_its_line)
{
    char long_lines[1024];
    snprintf(long_lines, sizeof long_lines, "# %0400d\nsize = %0400d\n", 0, 1);
    const char *const cases[][2] = {
        { "# a\r\n\r\nsise = 4\r\n", "line 3: unknown key 'sise'" },
        { "size = 4\nload = hard", "line 2: load is idle, light, medium, heavy or stress" },
        { "\nload =\n", "line 2: load is" },
        { "load = \"medium\n", "line 1: load is" },
        { "size = 4\ndeterministic\n", "line 2: expected KEY = VALUE" },
        { "[load\n", "line 1: expected" },
        { "[top]\nsize = 4\n", "line 2: 'size' is in the section [top]" },
        { "size = 4\n\nsize = 5\n", "line 3: size has another value on line 1" },
        { "show-fps = maybe", "line 1: show-fps is on or off" },
        { "threads = 65", "line 1: threads is a whole number from 1 to 64" },
        { "size = 0", "line 1: size is" },
        { "size = -4", "line 1: size is" },
        { "size = 1.024", "line 1: size is" },
        { "size = 10,24", "line 1: size is" },
        { "size = 4k", "line 1: size is" },
        { "size = 4;096", "line 1: size is" },
        { "size = 18446744073709551617", "line 1: size is" },
        { "\x1b[2J = 1", "line 1: unknown key '\\x1b[2J'" },
        { "load =\xc2\xa0light", "not ASCII" },
        { "a = 1\nb = 2", "line 2: unknown key 'b'" },
        { long_lines, "line 2: it is longer than" },
    };
    for (size_t at = 0; at < COUNT_OF(cases); at++)
        expect_refusal(cases[at][0], strlen(cases[at][0]), cases[at][1]);
    expect_refusal("\xff\xfes\0i\0z\0e\0=\0", 12, "UTF-16");
}
