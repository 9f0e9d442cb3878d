/* Sources with a decoder, and sinks with an encoder and a header. */
#include "io/kit.h"

enum { LONGEST = 12 };

/* A word ends in a semicolon. One that starts with # is skipped, and one with ! is an error. */
static int decode_word(void *context, rk_decoding *record)
{
    const char *end = memchr(record->bytes, ';', record->length);
    if (!end && !record->is_last)
        return 0;
    (void)context;
    record->message_length = end ? (size_t)(end - record->bytes) : record->length;
    record->used = record->message_length + (end != NULL);
    record->key = record->offset;
    record->error = "a word shouts";
    memcpy(record->message, record->bytes, record->message_length);
    return *record->bytes == '!' ? -EILSEQ : *record->bytes != '#';
}

static int encode_word(void *context, rk_encoding *record)
{
    (void)context;
    record->length = (size_t)sprintf(record->bytes, "%d:%.*s ", (int)record->key,
                                     (int)record->message_length, (const char *)record->message);
    record->error = "a word asks";
    return *(const char *)record->message == '?' ? -EDOM : 0;
}

/* Copies the words of "in" to "out". */
static rk_runtime *start_copying(const char *words, const char *folder, uint32_t flags)
{
    write_file("in", (bytes){ (char *)words, strlen(words) });
    rk_runtime *runtime = open_runtime(&io_actors, &(rk_runtime_opts){ .snapshot_dir = folder });
    rk_actor *actor = spawn_actor(runtime, "echo", NULL);
    open_sink(actor, "out", (rk_sink_opts){ .encode = encode_word, .header = "words " });
    open_source(actor, "in",
                (rk_source_opts){ .decode = decode_word,
                                  .record_size = LONGEST,
                                  .flags = flags,
                                  .sender = &short_sender });
    MUST(rk_start(runtime));
    return runtime;
}

static void expect_copy(rk_runtime *runtime, const char *text)
{
    finish_line(&(struct line){ runtime });
    expect_file("out", text, strlen(text));
}

TEST_BOTH_WAYS(codecs, skip_records_and_take_a_last_one_without_its_end)
{
    expect_copy(start_copying("#x;a;bb;#y;#z;c;d;e;last", NULL, 0),
                "words 3:a 5:bb 14:c 16:d 18:e 20:last ");
    expect_copy(start_copying("", NULL, 0), "words ");
}

TEST_IN_FOLDER(codecs, go_on_past_skipped_records_and_write_the_header_once)
{
    expect_copy(start_copying("#x;", "state", RK_SOURCE_NO_END), "words ");
    expect_copy(start_copying("#x;a;#y;", "state", RK_SOURCE_NO_END), "words 3:a ");
    expect_copy(start_copying("#x;a;#y;b;", "state", 0), "words 3:a 8:b ");
}

TEST_IN_FOLDER(codecs, fail_with_their_own_sentence_after_what_came_before)
{
    static const struct {
        const char *words, *cause;
        int code;
    } cases[] = { { "a;!b;c;", "source in: a word shouts", -EILSEQ },
                  { "a;far too long a word;", "longer than 12 bytes", -EMSGSIZE },
                  { "a;?b;c;", "sink out: a word asks", -EDOM } };
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        rk_runtime *runtime = start_copying(cases[at].words, NULL, 0);
        MUST_FAIL(rk_streams_wait(runtime, PATIENCE), cases[at].code, cases[at].cause);
        (void)rk_close(runtime); /* a sink's failure may be its actor's too */
        expect_file("out", "words 0:a ", strlen("words 0:a "));
    }
}

TEST_IN_FOLDER(codecs, a_connection_may_not_end_inside_a_record)
{
    int fds[2];
    MUST_CALL(socketpair(AF_UNIX, SOCK_STREAM, 0, fds));
    struct line line = open_line("tally");
    rk_source *source =
        open_source_fd(line.actor, fds[0], (rk_source_opts){ .decode = decode_word });
    write_all(fds[1], "a;cut", 5);
    MUST_CALL(close(fds[1]));
    MUST_FAIL(rk_source_wait(source, PATIENCE), -EBADMSG, "after 3 bytes (after 1 message");
    MUST(rk_close(line.runtime));
}
