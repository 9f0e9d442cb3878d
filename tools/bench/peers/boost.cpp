/* Boost's spsc_queue, with its size fixed at compile time. */
#include <boost/lockfree/spsc_queue.hpp>

#include "peers/harness.h"

namespace
{

using ring_type = boost::lockfree::spsc_queue<message, boost::lockfree::capacity<SLOTS - 1>>;

/* The slots follow the indices. The padding makes them start on a cache line of their own, so that
 * no message lies across two. */
struct queue {
    char padding[64 - (sizeof(ring_type) - SLOTS * sizeof(message)) % 64];
    ring_type ring;
};

queue *open_queue(polling)
{
    return new (allocate(sizeof(queue))) queue;
}

void close_queue(queue *own)
{
    own->~queue();
    free(own);
}

inline bool put(queue *own, const message *sent)
{
    return own->ring.push(*sent);
}

inline bool take(queue *own, message *got)
{
    return own->ring.pop(*got);
}

#define QUEUE_HAS_BURSTS

inline size_t put_some(queue *own, const message *sent, size_t most)
{
    return own->ring.push(sent, most);
}

inline size_t take_some(queue *own, message *got, size_t most)
{
    return own->ring.pop(got, most);
}

} // namespace

#define ECHO_NAME(name) boost_##name
#include "peers/echo.h"
