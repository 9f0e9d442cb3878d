/* What rk_close() does with the messages of a paused actor. */
#include <unistd.h>

#include "support/numbers.h"

enum { QUEUED = 20 };

/* Each letter is a pause: 'o' from outside, and 'p' by the program. */
static size_t outputs_after_close(const char *pauses)
{
    rk_sink *sink;
    FILE *file = tmpfile();
    rk_runtime *runtime = open_runtime(&number_module, NULL);
    rk_actor *actor = spawn_actor(runtime, "recount", NULL);
    rk_sender *sender = open_sender(actor, NULL);
    cr_assert(file);
    MUST(rk_sink_open_fd(actor, fileno(file), NULL, &sink));
    MUST(rk_start(runtime));
    rk_runtime_stats about = runtime_stats(runtime);
    for (; *pauses; pauses++)
        MUST(*pauses == 'o' ? rk_control_pause(about.name, "recount", PATIENCE) : rk_pause(actor));
    send_numbers(sender, 0, QUEUED);
    MUST_EQUAL(actor_stats(actor).block.messages_processed, 0);
    MUST(rk_close(runtime));

    size_t count = 0;
    rewind(file);
    for (numbered output; fread(&output, sizeof output, 1, file) == 1; count++)
        cr_assert(is_numbered(&output, count));
    MUST(fclose(file));
    return count;
}

Test(closing, a_pause_from_outside_loses_no_message)
{
    MUST_EQUAL(outputs_after_close("oo"), QUEUED);
}

Test(closing, the_programs_own_pause_stands)
{
    MUST_EQUAL(outputs_after_close("po"), 0);
    MUST_EQUAL(outputs_after_close("op"), 0);
}
