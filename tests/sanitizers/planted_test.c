/* One planted bug of each kind that a sanitizer build exists to catch. */
#include <criterion/criterion.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>

static void *volatile block;
static volatile int counter;

static void *count(void *unused)
{
    counter++;
    return unused;
}

Test(planted, nothing)
{
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, NULL, count, NULL), 0);
    pthread_join(thread, NULL);
    cr_assert_eq(counter, 1);
}

Test(planted, leak)
{
    /* Several, as a stale copy of the last pointer may linger in a register. */
    for (int i = 0; i < 8; i++)
        block = malloc(64);
}

Test(planted, overflow)
{
    counter = INT_MAX;
    counter++;
}

Test(planted, race)
{
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, NULL, count, NULL), 0);
    counter++;
    pthread_join(thread, NULL);
}
