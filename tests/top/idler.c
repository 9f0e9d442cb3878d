/* top-idler: the runtime "line" with one actor, which does nothing until it is killed. */
#include <rk/rk.h>
#include <stdio.h>
#include <unistd.h>

extern const rk_module paced_module;

int main(void)
{
    rk_runtime *runtime;
    rk_actor *actor;
    if (rk_open(&paced_module, RK_OPTS(rk_runtime_opts, .name = "line"), &runtime) ||
        rk_spawn(runtime, "paced", NULL, &actor) || rk_start(runtime)) {
        fprintf(stderr, "%s\n", rk_last_error());
        return 1;
    }
    for (;;)
        pause();
}
