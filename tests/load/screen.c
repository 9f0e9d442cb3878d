/* The screen's keys, in a tmux server of the test's own. */
#include <stdarg.h>

#include "runs.h"

static char shown[1 << 16];

/* Leaves its output in `shown`. */
__attribute__((format(printf, 1, 2))) static int tmux(const char *format, ...)
{
    char command[2 * PATH_MAX] = "tmux -f /dev/null -S \"$RK_STATS_DIR/tmux\" ";
    va_list list;
    va_start(list, format);
    vsnprintf(strchr(command, '\0'), PATH_MAX, format, list);
    va_end(list);
    FILE *output = popen(command, "re");
    cr_assert_not_null(output);
    shown[fread(shown, 1, sizeof shown - 1, output)] = '\0';
    return pclose(output);
}

static void await_text(const char *text)
{
    for (int64_t end = rk_now_ns() + PATIENCE;; sleep_ns(50 * MILLISECOND)) {
        MUST(tmux("capture-pane -p -J -S -"));
        cr_assert_null(strstr(shown, "Sanitizer"), "%s", shown);
        if (strstr(shown, text))
            return;
        cr_assert_lt(rk_now_ns(), end, "no '%s' in:\n%s", text, shown);
    }
}

static void press(const char *keys, const char *then_shown)
{
    MUST(tmux("send-keys %s", keys));
    await_text(then_shown);
}

/* The session ends by itself, should the test be killed. */
static void start(const char *options)
{
    MUST(setenv("RKCTL", beside_tests("../bin/rkctl").text, 1));
    MUST(setenv("SHELL", "/bin/sh", 1));
    MUST(tmux("new-session -d -x 80 -y 24 'trap : INT; timeout --foreground 300 \"$RKCTL\" load %s;"
              " echo \"exit code $?\"; sleep 60'",
              options));
}

static void finish(void)
{
    tmux("kill-server");
    stats_folder_remove();
}

TestSuite(screen, .init = prepare_runs_without_gpu, .fini = finish);

Test(screen, keys_change_the_load_the_workload_the_size_and_the_back_end)
{
    start("--size=4096 --threads=1 --refresh=50 --show-fps");
    await_text("load idle, workload gemm, backend all (no GPU), size 4096");
    await_text("0 msg/s of a capacity of");
    await_text("gemm-simd");
    await_text("fps");

    const char *figure = strstr(shown, "a capacity of");
    char capacity[64];
    snprintf(capacity, sizeof capacity, "%.*s", (int)strcspn(figure, ","), figure);
    press("L l l", "load medium, workload gemm, backend all (no GPU)");
    await_text(capacity);
    press("+ + + -", "load heavy");
    press("L L", "load light");

    press("W", "workload all: ");
    press("w w", "workload conv2d");
    press("s s S", "size 8192");
    press("b", "backend simd");
    await_text("conv2d-simd");
    press("b", "the CUDA back end cannot start");
    await_text("load light, workload conv2d, backend all (no GPU), size 8192");

    press("q", "exit code 0");
    expect_holds(shown, "load light, size 8192");
    expect_holds(shown, "conv2d    simd");
}

Test(screen, ctrl_c_leaves_with_the_report)
{
    start("--size=64 --threads=1 --backend=simd");
    await_text("load idle, workload gemm");
    press("C-c", "exit code 0");
    expect_holds(shown, "load idle, size 64");
}
