/* Sources feed an actor from a file, pipe or socket, and sinks write its outputs to one. Each has a
 * thread of its own inside the library. Any thread may make these calls. docs/streams.md has more.
 *
 * An address is one of:
 *   PATH or file://PATH     a file, device or named pipe
 *   -                       standard input, or standard output
 *   tcp://HOST:PORT         connects
 *   tcp-listen://HOST:PORT  waits for a peer
 *   unix://PATH             connects to a Unix stream socket
 *   unix-listen://PATH      makes one, and waits for a peer
 *   udp://HOST:PORT         a source binds to it, and a sink sends to it
 *   udp://GROUP%NIC:PORT    the same for a multicast group, which a source joins; %NIC is optional
 * HOST is a name, an IPv4 address or an IPv6 address in brackets; left out, it is 127.0.0.1.
 * Binding to port 0 takes a free one, which the statistics give. */
#ifndef RK_STREAM_H
#define RK_STREAM_H

#include "base.h"
#include "receiver.h"
#include "sender.h"

#define RK_MAX_PEERS 1024 /* that a listener reads at once; more wait their turn */

typedef struct rk_source rk_source;
typedef struct rk_sink rk_sink;

/* Where one message ends and the next begins. */
typedef enum rk_framing {
    RK_FRAME_DEFAULT,  /* datagrams on a datagram socket, or else fixed */
    RK_FRAME_FIXED,    /* records of `record_size` bytes */
    RK_FRAME_PREFIXED, /* each record follows its length, which does not count the prefix */
    /* Samples of `record_size` bytes. A source sends as many as have arrived and fit in a message;
     * a sink writes each output's bytes as they are. */
    RK_FRAME_SAMPLES,
    RK_FRAME_DATAGRAMS, /* one datagram a message */
    /* A message is a line of text without its LF or CRLF. A sink leaves out the zeros that an
     * output ends in, and adds LF. */
    RK_FRAME_LINES
} rk_framing;

enum {
    RK_STREAM_LITTLE_PREFIX = 1, /* the prefix is little-endian, not in network order */
    RK_STREAM_NO_URING = 2,      /* ordinary calls only, for a sandbox that kills on io_uring */
    RK_SOURCE_BIG_KEY = 4,       /* the key field is big-endian, not little-endian */
    /* The listener reads from every peer that connects, and goes on when they have gone. */
    RK_SOURCE_KEEP_LISTENING = 8,
    RK_SINK_APPEND = 16,   /* keeps what the file holds */
    RK_SINK_SYNC = 32,     /* the sink succeeds only once the file and its name are on the disk */
    RK_SINK_OPTIONAL = 64, /* if it fails, its actor goes on without it, and does not fail too */
    /* The file is not the snapshot's, so rk_restore() leaves its position alone. */
    RK_STREAM_NO_RESUME = 128,
    /* For tcp:// and unix://: it connects once the runtime is started, and again whenever that
     * fails or the connection ends, with a back-off. */
    RK_SOURCE_RECONNECT = 256,
    /* The end of its input is not the end of the stream, so no end handler runs. After a restore it
     * may be given the next file. With such a source, nothing is added to the graph after
     * rk_start(). */
    RK_SOURCE_NO_END = 512,
    RK_SOURCE_BIG_TIME = 1024,    /* the time field is big-endian, not little-endian */
    RK_SOURCE_DECODES_TIME = 2048 /* the decoder gives each message an event time */
};

/* One call of a source's decoder. */
typedef struct rk_decoding {
    const char *bytes; /* the input from the start of a record on, as far as it has come */
    size_t length;
    uint64_t offset;  /* of `bytes` in the file, or else how many bytes were used before them */
    uint64_t is_last; /* 1 if the file or pipe ends after them, so a record may lack its end */
    void *message;    /* room for one of the port's type, not zeroed */

    /* The decoder sets these. */
    size_t used;           /* bytes of the record; left at 0, it is called again with more */
    size_t message_length; /* default: the whole type */
    uint64_t key;          /* default: that of the options */
    int64_t time;          /* in ns, with RK_SOURCE_DECODES_TIME */
    const char *error;     /* a sentence for a failure, which must outlast the call */
} rk_decoding;

/* Returns 1 for a message, 0 for none, or a negative errno that ends the input. It runs on the
 * source's thread. After a restore, its first call is for the record at the snapshot's offset. */
typedef int rk_decode_fn(void *context, rk_decoding *record);

/* One call of a sink's encoder. */
typedef struct rk_encoding {
    const void *message;
    size_t message_length;
    uint64_t key;
    char *bytes; /* room for the sink's record_size */

    /* The encoder sets these. */
    size_t length;     /* that it has written; 0 leaves the output out */
    const char *error; /* as for a decoder */
} rk_encoding;

/* Returns 0, or a negative errno that fails the sink. It runs on the sink's thread. */
typedef int rk_encode_fn(void *context, rk_encoding *record);

typedef struct rk_source_opts {
    size_t size;
    rk_framing framing;
    uint32_t flags;
    uint32_t record_size; /* default: fixed, the size of the port's type; samples, 1 */
    uint32_t prefix_size; /* 1, 2, 4 or 8; default 4 */
    /* A shorter prefixed record or line is an error; a shorter datagram is counted and left out. */
    uint32_t min_length;
    uint32_t socket_buffer; /* SO_RCVBUF; default 4 MiB for udp://. The system may give less. */
    uint64_t key;           /* of every message, unless key_size is set */
    uint32_t key_offset;    /* of a field of the record that is its key */
    uint32_t key_size;      /* of that field: 1 to 8 */
    const rk_sender_opts *sender; /* without flags; its ring holds up to 16,383 by default */

    /* With a time field or RK_SOURCE_DECODES_TIME, the source also sends watermarks: its newest
     * time less `lateness_ns`, rounded down to a step. A time of 0 counts as 1 ns. */
    uint32_t time_offset; /* of an unsigned field of the record that is its event time */
    uint32_t time_size;   /* of that field: 1 to 8 */
    int64_t time_unit_ns; /* of that field; default 1 */
    int64_t lateness_ns;
    int64_t watermark_step_ns; /* default 1 ms */
    int64_t idle_ns; /* without input for this long, it holds no clock back; default never */

    /* Takes the place of a framing and of fields. `record_size` is then the longest record, by
     * default 64 KiB. Not for datagrams. */
    rk_decode_fn *decode;
    void *context;
} rk_source_opts;

typedef struct rk_sink_opts {
    size_t size;
    rk_framing framing;
    uint32_t flags;
    uint32_t record_size; /* as for a source; an output that does not agree with it is an error */
    uint32_t prefix_size;
    const rk_receiver_opts *receiver;
    rk_encode_fn *encode; /* takes the place of a framing, as a source's decoder does */
    void *context;
    /* Text that comes before the outputs, unless the sink starts past offset 0 of a file. It is
     * copied. Not for datagrams. */
    const char *header;
} rk_sink_opts;

/* These open, connect or bind now, and read and write once the runtime is started. A source is one
 * of the actor's senders, and closes as one when its input ends or fails. The errors are those of
 * open(2), connect(2) and bind(2), -EINVAL for a bad address or option, and -EBUSY for a file that
 * something else is writing. */
RK_API int rk_source_open(rk_actor *actor, const char *address, const rk_source_opts *opts,
                          rk_source **source);
RK_API int rk_sink_open(rk_actor *actor, const char *address, const rk_sink_opts *opts,
                        rk_sink **sink);

/* The same for a descriptor, which may be a listening socket. They use a duplicate and change none
 * of its flags, so the caller may close `fd` at once. */
RK_API int rk_source_open_fd(rk_actor *actor, int fd, const rk_source_opts *opts,
                             rk_source **source);
RK_API int rk_sink_open_fd(rk_actor *actor, int fd, const rk_sink_opts *opts, rk_sink **sink);

/* These lend the handle until rk_start(), as for rk_snapshot_sent(). Do not close it.
 * -EBUSY: it is too late. */
RK_API int rk_source_sender(rk_source *source, rk_sender **sender);
RK_API int rk_sink_receiver(rk_sink *sink, rk_receiver **receiver);

/* Waits until every source and sink has ended, or one has failed, and returns the first error that
 * no call has returned yet. When the last source to end has failed, the sinks first get until the
 * runtime's deadline to write what came before. A sink whose sources have all stopped without
 * ending the stream is ended here, or by rk_sink_wait(), once it has written all that they led to.
 * -ENOMSG: all have ended well, but messages were lost that no call has told of; see
 * rk_error_policy. */
RK_API int rk_streams_wait(rk_runtime *runtime, int64_t timeout_ns);

/* Waits until the input has ended and all of it is queued. An error comes after every message
 * before it was queued: that of read(2), such as -ECONNRESET, or
 * -EBADMSG: the input ends inside a record, a record is too short, or lines are not plain text.
 * -EMSGSIZE: a prefix or a line is past the size of the port's type.
 * -ERANGE: a time is negative, or does not fit 63 bits of ns.
 * -EPIPE: the actor was stopped. */
RK_API int rk_source_wait(rk_source *source, int64_t timeout_ns);

/* Waits until the actor's stream has ended and all of it is written. An error is that of write(2),
 * such as -ENOSPC or -EPIPE, or
 * -EMSGSIZE: an output does not fit the framing.
 * -EOVERFLOW: all was written, but a full state table had refused messages. */
RK_API int rk_sink_wait(rk_sink *sink, int64_t timeout_ns);

/* Makes the source queue the whole records that it has read, and end. With RK_SOURCE_NO_END or a
 * snapshot_dir, that does not end the stream. Safe in a signal handler. */
RK_API void rk_source_stop(rk_source *source);

/* Ends the source without waiting for input or for room, frees it, and returns its error if it had
 * one. To lose nothing that it has read, stop it and wait first. Accepts NULL. */
RK_API int rk_source_close(rk_source *source);

/* Writes the outputs of everything sent so far, frees the sink, and returns its error if it had
 * one. Accepts NULL. -ETIMEDOUT: the runtime's deadline passed first. */
RK_API int rk_sink_close(rk_sink *sink);

/* Counts trail by up to 100 ms, and are exact once the source or sink has ended. */
typedef struct rk_stream_stats {
    size_t size;
    uint64_t messages; /* queued, or wholly written */
    uint64_t bytes;    /* of those messages, with their prefixes or line ends */
    uint64_t lost;     /* datagrams that the kernel dropped before a source could read them */
    uint64_t too_long, too_short; /* datagrams that a source left out */
    uint64_t refused;             /* messages that a full state table kept from a sink */
    uint64_t peers, failed_peers; /* connections that it has taken, or made by reconnecting */
    uint32_t port;                /* the socket's own, or 0 */
    uint32_t uses_uring;          /* 0 or 1 */
} rk_stream_stats;

/* Set stats->size first. */
RK_API int rk_get_source_stats(rk_source *source, rk_stream_stats *stats);
RK_API int rk_get_sink_stats(rk_sink *sink, rk_stream_stats *stats);

#endif
