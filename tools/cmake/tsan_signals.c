/* Keeps ThreadSanitizer from losing a signal; every program of such a build links it.
 *
 * GCC 12's TSan sets up a thread's record of pending signals in the first call that may block, and
 * forgets a signal that arrives during that set-up. So the main thread, which is the one that takes
 * signals, makes such a call before the program has a handler. */
#include <time.h>

__attribute__((constructor)) static void prepare_for_signals(void)
{
    nanosleep(&(struct timespec){ 0 }, NULL);
}
