#include "base/checksum.h"

#include <pthread.h>
#include <string.h>

#include "base/bytes.h"

#define POLYNOMIAL 0x82f63b78u

/* What a byte adds when 0 to 7 more follow it, so that eight are taken in one step. */
static uint32_t effects[8][256];

static void make_effects(void)
{
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t sum = byte;
        for (int bit = 0; bit < 64; bit++) {
            sum = sum >> 1 ^ (sum & 1 ? POLYNOMIAL : 0);
            effects[bit / 8][byte] = sum;
        }
    }
}

uint32_t rk_checksum_by_table(uint32_t so_far, const void *bytes, size_t size)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_effects);
    const uint8_t *at = bytes;
    uint32_t sum = ~so_far;
    for (; size >= 8; at += 8, size -= 8) {
        uint64_t word = rk_decode(at, 8) ^ sum;
        sum = 0;
#pragma GCC unroll 8
        for (int byte = 0; byte < 8; byte++)
            sum ^= effects[7 - byte][word >> 8 * byte & 255];
    }
    for (; size; size--)
        sum = sum >> 8 ^ effects[0][(sum ^ *at++) & 255];
    return ~sum;
}

#ifdef __x86_64__
__attribute__((target("sse4.2"))) static uint32_t by_instruction(uint32_t so_far, const uint8_t *at,
                                                                 size_t size)
{
    uint64_t sum = (uint32_t)~so_far, word;
    for (; size >= sizeof word; at += sizeof word, size -= sizeof word) {
        memcpy(&word, at, sizeof word);
        sum = __builtin_ia32_crc32di(sum, word);
    }
    for (; size; size--)
        sum = __builtin_ia32_crc32qi((uint32_t)sum, *at++);
    return ~(uint32_t)sum;
}
#endif

uint32_t rk_checksum(uint32_t so_far, const void *bytes, size_t size)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("sse4.2"))
        return by_instruction(so_far, bytes, size);
#endif
    return rk_checksum_by_table(so_far, bytes, size);
}
