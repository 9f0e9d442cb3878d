/* Turning bytes into messages and back. It makes no system call. */
#ifndef RK_IO_FRAMING_H
#define RK_IO_FRAMING_H

#include <rk/stream.h>
#include <stdbool.h>

struct rk_framer {
    rk_framing kind;
    uint32_t stride; /* the size of the port's type */
    uint32_t record_size, prefix_size, min_length;
    uint32_t key_offset, key_size;
    uint64_t key;
    uint32_t time_offset, time_size;
    int64_t time_unit_ns;
    bool little_prefix, big_key, big_time;
    /* The program's decoder or encoder does the framing. `kind` then stays RK_FRAME_DEFAULT, and
     * `record_size` is the longest record. */
    bool is_coded;
};

/* Room for messages, and then what to pass to rk_commit(). */
struct rk_intake {
    char *messages;
    size_t room, count;
    uint64_t *keys;    /* NULL if every key is 0 */
    uint32_t *lengths; /* may be NULL if rk_framer_is_plain() */
};

/* Checks the options as the caller copied them in, and fills in the defaults. */
int rk_framer_settle(struct rk_framer *framer, bool on_datagram_socket);

/* Whether the stream's bytes are an array of the port's type, and so may be read into a ring. */
bool rk_framer_is_in_place(const struct rk_framer *framer);

/* Whether, besides, every message is whole. */
bool rk_framer_is_plain(const struct rk_framer *framer);

/* The most bytes that one record takes in the stream. */
size_t rk_framer_longest(const struct rk_framer *framer);

/* 1 if the bytes start with a whole record, 0 if more must come, or else an error. */
int rk_framer_look(const struct rk_framer *framer, const char *bytes, size_t length);

/* How many whole records the bytes start with. */
uint64_t rk_framer_count(const struct rk_framer *framer, const char *bytes, size_t length);

/* Fills the batch up to the first record that is not whole or not valid, and returns the bytes
 * that it used. They may be the batch's own if rk_framer_is_in_place(). */
size_t rk_framer_cut(const struct rk_framer *framer, const char *bytes, size_t length,
                     struct rk_intake *batch);

/* For the bytes that are left when the input ends: an error unless there are none. */
int rk_framer_end(const struct rk_framer *framer, const char *bytes, size_t length);

/* What the prefix at the start of the bytes says. */
uint64_t rk_framer_prefixed_length(const struct rk_framer *framer, const char *bytes);

uint64_t rk_framer_key(const struct rk_framer *framer, const char *message);

/* The message's time field in ns. -ERANGE: it is too large. */
int rk_framer_time(const struct rk_framer *framer, const char *message, int64_t *time);

/* Whether a reader with the same framing would get this output back. */
int rk_framer_check_output(const struct rk_framer *framer, const char *message, uint32_t length);

/* Both return the bytes that an output takes in the stream, and the second writes them. */
size_t rk_framer_output_size(const struct rk_framer *framer, const char *message, uint32_t length);
size_t rk_framer_put(const struct rk_framer *framer, const char *message, uint32_t length,
                     char *bytes);

#endif
