/* moodycamel's ReaderWriterQueue as one block, so that it never allocates or changes blocks. It has
 * no calls for bursts. */
#define MOODYCAMEL_CACHE_LINE_SIZE 128 /* some CPUs fetch lines in pairs */
#include <readerwriterqueue/readerwriterqueue.h>

#include "peers/harness.h"

namespace
{

/* So that no message lies across two cache lines. */
struct alignas(sizeof(message)) slot {
    message content;
};

struct alignas(128) queue {
    moodycamel::ReaderWriterQueue<slot, SLOTS> ring{ SLOTS - 1 };
};

queue *open_queue(polling)
{
    return new queue;
}

void close_queue(queue *own)
{
    delete own;
}

inline bool put(queue *own, const message *sent)
{
    return own->ring.try_enqueue(slot{ *sent });
}

inline bool take(queue *own, message *got)
{
    slot taken;
    if (!own->ring.try_dequeue(taken))
        return false;
    *got = taken.content;
    return true;
}

} // namespace

#define ECHO_NAME(name) moodycamel_##name
#include "peers/echo.h"
