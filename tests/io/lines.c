/* Lines of text, as people save them. */
#include "io/kit.h"

#define TEXT(literal) ((bytes){ literal, sizeof(literal) - 1 })
#define LONGEST "abcdefghijklmnopqrstuvwx"

static const rk_source_opts reads_lines = { .framing = RK_FRAME_LINES, .sender = &short_sender };
static const rk_sink_opts writes_lines = { .framing = RK_FRAME_LINES };

/* Copies "in" to "out", and returns the source's result. */
static int copy_lines(bytes input, const char *words)
{
    write_file("in", input);
    struct line line = open_line("echo");
    open_sink(line.actor, "out", writes_lines);
    rk_source *source = open_source(line.actor, "in", reads_lines);
    const int status = rk_streams_wait(line.runtime, PATIENCE);
    if (status)
        cr_assert(strstr(rk_last_error(), words), "'%s' lacks '%s'", rk_last_error(), words);
    else if (input.length > 3)
        MUST_EQUAL(source_stats(source).bytes, input.length);
    MUST(rk_close(line.runtime));
    return status;
}

TEST_BOTH_WAYS(lines, end_in_lf_or_crlf_or_with_the_file)
{
    const bytes clean = TEXT("one\n\n" LONGEST "\nlast\n");
    const bytes saved[] = { clean, TEXT("one\r\n\r\n" LONGEST "\r\nlast\r\n"),
                            TEXT("one\n\r\n" LONGEST "\nlast"),
                            TEXT("\xef\xbb\xbfone\n\n\xef\xbb\xbf" LONGEST "\r\nlast\r") };
    for (size_t at = 0; at < COUNT_OF(saved); at++) {
        MUST(copy_lines(saved[at], ""));
        expect_file("out", clean.data, clean.length);
    }
    MUST(copy_lines(TEXT("\xef\xbb\xbf"), ""));
    expect_file("out", "", 0);
}

TEST_BOTH_WAYS(lines, that_span_reads_come_whole)
{
    enum { LINES = 30000 };
    bytes input = random_bytes((size_t)LINES * (PACKET_BYTES + 1));
    input.length = 0;
    for (int line = 0; line < LINES; line++) {
        for (size_t left = pick_below(PACKET_BYTES + 1); left; left--)
            input.data[input.length++] = (char)('a' + pick_below(26));
        input.data[input.length++] = '\n';
    }
    write_file("in", input);
    struct line line = open_line("echo");
    rk_sink *sink = open_sink(line.actor, "out", writes_lines);
    open_source(line.actor, "in", (rk_source_opts){ .framing = RK_FRAME_LINES });
    MUST(rk_sink_wait(sink, PATIENCE));
    cr_assert(sink_stats(sink).messages == LINES && sink_stats(sink).bytes == input.length);
    finish_line(&line);
    expect_file("out", input.data, input.length);
}

TEST_IN_FOLDER(lines, of_another_kind_are_refused_after_those_before)
{
    MUST_EQUAL(copy_lines(TEXT("one\n" LONGEST "y\n"), "longer than the 24 bytes"), -EMSGSIZE);
    expect_file("out", "one\n", 4);
    MUST_EQUAL(copy_lines(TEXT("one\rtwo\r"), "CR alone"), -EBADMSG);
    MUST_EQUAL(copy_lines(TEXT("one\r" LONGEST "\r" LONGEST "\r"), "CR alone"), -EBADMSG);
    MUST_EQUAL(copy_lines(TEXT("\xff\xfeo\0\n\0"), "UTF-16"), -EBADMSG);
    MUST_EQUAL(copy_lines(TEXT("o\0\n\0"), "UTF-16"), -EBADMSG);
    MUST_EQUAL(copy_lines(TEXT("\0o\0\n"), "UTF-16"), -EBADMSG);
    MUST_EQUAL(copy_lines(TEXT("\x1f\x8b\x08\0\n"), "gzip"), -EBADMSG);
    expect_file("out", "", 0);
}

TEST_BOTH_WAYS(lines, from_a_connection_need_their_ends)
{
    struct line line = open_line("echo");
    rk_receiver *receiver = open_receiver(line.actor, NULL);
    rk_source *source = open_source(line.actor, "tcp-listen://:0", reads_lines);
    const int peer = connected_socket(SOCK_STREAM, source_stats(source).port);
    packet got;
    write_all(peer, "price 12\r\nprice 1", 17);
    MUST_EQUAL(receive(receiver, &got, sizeof got).length, 8);
    MUST_CALL(close(peer));
    MUST_FAIL(rk_source_wait(source, PATIENCE), -EBADMSG, "inside a line, after 7 bytes");
    MUST_EQUAL(rk_recv(receiver, &got, sizeof got, NULL, PATIENCE), -ENODATA);
    MUST(rk_close(line.runtime));
}

TEST_IN_FOLDER(lines, are_written_without_padding_and_never_split)
{
    struct line line = open_line("echo");
    rk_sink *sink = open_sink(line.actor, "out", writes_lines);
    rk_sender *sender = open_sender(line.actor, NULL);
    MUST(rk_send(sender, 0, &(packet){ "padded" }, sizeof(packet), PATIENCE));
    MUST(rk_send(sender, 0, "two\nlines", 9, PATIENCE));
    MUST_FAIL(rk_sink_wait(sink, PATIENCE), -EMSGSIZE, "not one line");
    MUST_EQUAL(rk_close(line.runtime), -EIO);
    expect_file("out", "padded\n", 7);
}
