/* The fields of an extended squitter, for handlers. */
#ifndef EXAMPLES_MODE_S_H
#define EXAMPLES_MODE_S_H

#include <rk/actor.h>

#include "messages.h"

/* Bits count from 0, the first one sent. */
RK_FUNCTION uint32_t frame_bits(const squitter *frame, int first, int count)
{
    uint32_t bits = 0;
    for (int bit = first; bit < first + count; bit++)
        bits = bits << 1 | (frame->bytes[bit / 8] >> (7 - bit % 8) & 1);
    return bits;
}

RK_FUNCTION uint32_t frame_address(const squitter *frame)
{
    return frame_bits(frame, 8, 24);
}

RK_FUNCTION uint32_t frame_type_code(const squitter *frame)
{
    return frame_bits(frame, 32, 5);
}

/* The frame ends with its CRC-24, so an intact one leaves no remainder. */
RK_FUNCTION bool frame_is_intact(const squitter *frame)
{
    uint32_t remainder = 0;
    for (int byte = 0; byte < FRAME_BYTES; byte++) {
        remainder ^= (uint32_t)frame->bytes[byte] << 16;
        for (int bit = 0; bit < 8; bit++)
            remainder = remainder << 1 ^ (remainder & 0x800000 ? 0x1FFF409 : 0);
    }
    return remainder == 0;
}

/* Of type codes 1 to 4. Characters are the low six bits of ASCII; spaces are left out. */
RK_FUNCTION void frame_callsign(const squitter *frame, char *callsign)
{
    int length = 0;
    for (int i = 0; i < CALLSIGN_LENGTH; i++) {
        const uint32_t code = frame_bits(frame, 40 + 6 * i, 6);
        if (code >= 1 && code <= 26)
            callsign[length++] = (char)('A' + code - 1);
        else if (code >= '0' && code <= '9')
            callsign[length++] = (char)code;
        else if (code != ' ' && code != 0)
            callsign[length++] = '?';
    }
    while (length < CALLSIGN_LENGTH)
        callsign[length++] = 0;
}

/* Goes on decoding a Gray code with every second bit of the frame from `first` on. */
RK_FUNCTION int add_gray_bits(int binary, const squitter *frame, int first, int count)
{
    for (int i = 0; i < count; i++)
        binary = binary << 1 | ((binary & 1) ^ (int)frame_bits(frame, first + 2 * i, 1));
    return binary;
}

/* Of type codes 9 to 18. The field's bits are C1 A1 C2 A2 C4 A4 B1 Q B2 D2 B4 D4. False if it holds
 * no altitude. */
RK_FUNCTION bool frame_altitude(const squitter *frame, int32_t *feet)
{
    enum { C1 = 40, A1 = 41, B1 = 46, Q = 47, B2 = 48, D2 = 49 };
    if (frame_bits(frame, Q, 1)) {
        *feet = 25 * (int32_t)(frame_bits(frame, C1, 7) << 4 | frame_bits(frame, B2, 4)) - 1000;
        return true;
    }

    /* The older Gillham code: D, A and B count 500 ft, and C runs up and down in 100 ft. */
    int coarse = add_gray_bits(0, frame, D2, 2);
    coarse = add_gray_bits(coarse, frame, A1, 3);
    coarse = add_gray_bits(coarse, frame, B1, 3);
    int fine = add_gray_bits(0, frame, C1, 3);
    if (fine == 0 || fine == 5 || fine == 6)
        return false;
    if (fine == 7)
        fine = 5;
    *feet = 500 * coarse + 100 * (coarse % 2 ? 6 - fine : fine) - 1300;
    return true;
}

#endif
