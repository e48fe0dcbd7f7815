#include "capture/capture_reader.h"

#include "base/byte_buffer.h"
#include "base/fatal.h"
#include "base/hash_map.h"
#include "base/text.h"

#include <errno.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>

enum { MAX_POLLS = 64 * (CAPTURE_MAX_SAMPLES + 1), MAX_ERRNO = 4095, LONGEST_HEADER = 1 << 20, LONGEST_SETTING = 256 };
#define NONE UINT32_MAX
/* Far from overflow, whatever is added to them. */
#define LATEST_NS (UINT64_C(1) << 62)
#define LONGEST_NS (10 * 86400 * SECOND)

struct poll {
    const char *source;
    unsigned round;
    uint64_t start_ns, end_ns;
};

struct stored_answer {
    uint64_t at_ns, waited_ns;
    uint32_t bytes_at, length; /* in the capture's `bytes` */
    uint32_t next;             /* to the same request */
    uint16_t poll, error;
};

struct request {
    uint32_t name_at; /* in the capture's `bytes` */
    uint32_t first, last, given;
};

struct capture {
    struct capture_header header;
    LIST(struct poll) polls;
    LIST(struct stored_answer) answers;
    LIST(struct request) requests;
    struct map by_name;
    struct byte_buffer bytes;
    uint32_t poll; /* the chosen one, or NONE */
    unsigned round;
};

struct reader {
    struct capture *capture;
    char *error;
    struct byte_buffer line;
    size_t line_number;
    uint64_t text_bytes, answer_bytes;
    bool skips_line, has_header, has_end;
};

PRINTF_LIKE(2) static bool fail(struct reader *reader, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    vformat_into(reader->error, ERROR_SIZE, format, values);
    va_end(values);
    return false;
}

static bool fail_as_damaged(struct reader *reader, const char *what)
{
    return fail(reader, "the capture is damaged: line %zu %s", reader->line_number + 1, what);
}

static bool fail_as_foreign(struct reader *reader)
{
    return fail(reader, "it is not a file of rdmatop capture; for a recording or JSON, use rdmatop replay");
}

static bool fail_as_large(struct reader *reader)
{
    return fail(reader, "the capture is too large: the limit is " CAPTURE_LIMITS);
}

static bool take_number(const json_t *object, const char *key, uint64_t most, uint64_t *number)
{
    const json_t *value = json_object_get(object, key);

    *number = (uint64_t)json_integer_value(value);
    return json_is_integer(value) && *number <= most;
}

static const char *name_in(const json_t *value)
{
    return json_is_string(value)
               ? name_from_bytes(json_string_value(value), MIN(json_string_length(value), LONGEST_SETTING))
               : NULL;
}

static bool take_header(struct reader *reader, const json_t *object)
{
    struct capture_header *header = &reader->capture->header;
    struct settings *settings = &header->settings;
    const json_t *devices = json_object_get(object, "devices"), *excluded = json_object_get(object, "excluded");
    uint64_t version, samples, mads, port;

    if (!take_number(object, "capture", UINT64_MAX, &version) || !version)
        return fail_as_foreign(reader);
    if (version > CAPTURE_VERSION)
        return fail(reader, "the capture has version %ju, which is newer than this rdmatop reads (%d); upgrade it",
                    (uintmax_t)version, CAPTURE_VERSION);
    header->version = name_in(json_object_get(object, "version"));
    settings->host = name_in(json_object_get(object, "host"));
    if (!header->version || !settings->host || !take_number(object, "wall_ns", LATEST_NS, &header->wall_ns) ||
        !take_number(object, "start_ns", LATEST_NS, &header->start_ns) || !header->start_ns ||
        !take_number(object, "samples", CAPTURE_MAX_SAMPLES, &samples) || !samples ||
        !take_number(object, "interval_ns", LONGEST_NS, &settings->interval_ns) ||
        !take_number(object, "timeout_ns", LONGEST_NS, &settings->timeout_ns) ||
        !take_number(object, "mads", MADS_NONE, &mads) || !take_number(object, "port", UINT8_MAX, &port))
        return fail_as_damaged(reader, "lacks a setting, or has one out of range");
    /* Netlink's answers are in the kernel's own byte order. */
    if (!words_have(CAPTURE_BYTE_ORDER, name_in(json_object_get(object, "byte_order"))))
        return fail(reader, "the capture is from a machine with another byte order");
    header->samples = (unsigned)samples;
    header->simulated = json_is_true(json_object_get(object, "simulated"));
    settings->fabric = json_is_true(json_object_get(object, "fabric"));
    settings->gpu_activity = json_is_true(json_object_get(object, "gpu_activity"));
    settings->mads = (enum mads)mads;
    settings->fabric_device = name_in(json_object_get(object, "adapter"));
    settings->fabric_port = (unsigned)port;
    settings->sysfs = name_in(json_object_get(object, "sysfs"));
    settings->procfs = name_in(json_object_get(object, "procfs"));
    for (size_t i = 0; i < json_array_size(devices); i++)
        if (name_in(json_array_get(devices, i)))
            *LIST_PUSH(settings->include) = name_in(json_array_get(devices, i));
    for (size_t i = 0; i < json_array_size(excluded); i++)
        if (name_in(json_array_get(excluded, i)))
            *LIST_PUSH(settings->exclude) = name_in(json_array_get(excluded, i));
    return reader->has_header = true;
}

static struct poll *last_poll(const struct capture *capture)
{
    return capture->polls.count ? &capture->polls.items[capture->polls.count - 1] : NULL;
}

/* Times never go back in a file, and the decoders rely on that. */
static bool take_time(const struct capture *capture, const json_t *object, uint64_t *at_ns)
{
    bool is_good = take_number(object, "ns", LONGEST_NS * CAPTURE_MAX_SAMPLES, at_ns);

    *at_ns += capture->header.start_ns;
    return is_good && (!last_poll(capture) || *at_ns >= last_poll(capture)->end_ns);
}

static bool take_poll(struct reader *reader, const json_t *object)
{
    struct capture *capture = reader->capture;
    const struct poll *last = last_poll(capture);
    struct poll poll = { .source = name_in(json_object_get(object, "poll")) };
    uint64_t round;

    if (!poll.source || !take_number(object, "round", capture->header.samples, &round) ||
        (last ? round != last->round && round != last->round + 1 : round != 0) ||
        !take_time(capture, object, &poll.start_ns) || capture->polls.count == MAX_POLLS)
        return fail_as_damaged(reader, "has a poll that is out of order");
    poll.round = (unsigned)round;
    poll.end_ns = poll.start_ns;
    *LIST_PUSH(capture->polls) = poll;
    return true;
}

static int hex_digit(char character)
{
    return character >= '0' && character <= '9'   ? character - '0'
           : character >= 'a' && character <= 'f' ? character - 'a' + 10
                                                  : -1;
}

static bool take_bytes(struct reader *reader, const json_t *object, struct stored_answer *answer)
{
    struct byte_buffer *bytes = &reader->capture->bytes;
    const json_t *text = json_object_get(object, "text"), *hex = json_object_get(object, "hex");
    const char *digits = json_string_value(hex);
    uint64_t size = json_string_length(text);

    if (hex && (!take_number(object, "size", CAPTURE_MAX_LINE_BYTES, &size) || !digits ||
                json_string_length(hex) > 2 * size || json_string_length(hex) % 2))
        return fail_as_damaged(reader, "has an answer of the wrong size");
    if (hex && (reader->answer_bytes += size) > CAPTURE_MAX_ANSWER_BYTES)
        return fail_as_large(reader);
    /* Netlink messages are read in place. */
    size_t padding = -bytes->count % sizeof(uint64_t);
    uint8_t *out = (uint8_t *)memset(byte_buffer_room(bytes, padding + size + 1), 0, padding + size) + padding;
    answer->bytes_at = (uint32_t)(bytes->count + padding);
    answer->length = (uint32_t)size;
    bytes->count += padding + size;
    if (!hex && size)
        memcpy(out, json_string_value(text), size);
    for (size_t i = 0; i < json_string_length(hex); i += 2) {
        int high = hex_digit(digits[i]), low = hex_digit(digits[i + 1]);
        if (high < 0 || low < 0)
            return fail_as_damaged(reader, "has an answer that is not in hex");
        *out++ = (uint8_t)(high << 4 | low);
    }
    return true;
}

/* Returns the request's position, or MAP_MISSING. `*key` is where it is, or would go, in the map. */
static uint32_t find_request(const struct capture *capture, const char *name, uint64_t *key)
{
    uint32_t at;

    for (*key = text_hash(name); (at = map_get(&capture->by_name, *key)) != MAP_MISSING; *key = hash_mix(*key))
        if (strcmp((const char *)capture->bytes.items + capture->requests.items[at].name_at, name) == 0)
            break;
    return at;
}

static bool take_answer(struct reader *reader, const json_t *object)
{
    struct capture *capture = reader->capture;
    const char *name = json_string_value(json_object_get(object, "ask"));
    struct stored_answer answer = { .next = NONE, .poll = (uint16_t)(capture->polls.count - 1) };
    uint32_t position = (uint32_t)capture->answers.count;
    uint64_t error = 0, key;

    if (!name || !last_poll(capture) || !take_time(capture, object, &answer.at_ns) ||
        (json_object_get(object, "errno") && !take_number(object, "errno", MAX_ERRNO, &error)) ||
        (json_object_get(object, "waited_ns") && !take_number(object, "waited_ns", answer.at_ns, &answer.waited_ns)))
        return fail_as_damaged(reader, "has an answer that is out of order, or malformed");
    /* A poll may leave a MAD in flight. The answer then belongs to the poll that asked. */
    while (answer.poll && capture->polls.items[answer.poll].start_ns > answer.at_ns - answer.waited_ns)
        answer.poll--;
    if (!take_bytes(reader, object, &answer))
        return false;
    answer.error = (uint16_t)error;
    last_poll(capture)->end_ns = answer.at_ns;
    *LIST_PUSH(capture->answers) = answer;

    uint32_t known = find_request(capture, name, &key);
    if (known != MAP_MISSING) {
        struct request *request = &capture->requests.items[known];
        capture->answers.items[request->last].next = position;
        request->last = position;
        return true;
    }
    map_put(&capture->by_name, key, capture->requests.count);
    *LIST_PUSH(capture->requests) = (struct request){
        .name_at = (uint32_t)capture->bytes.count, .first = position, .last = position, .given = NONE
    };
    byte_buffer_add(&capture->bytes, name, strlen(name) + 1);
    return true;
}

/* Lines of a kind that this version does not know are ignored. */
static bool take_line(struct reader *reader)
{
    json_t *object = json_loadb((const char *)reader->line.items, reader->line.count, 0, NULL);
    bool is_good = true;

    if (!json_is_object(object))
        is_good = fail_as_damaged(reader, "is not a JSON object");
    else if (!reader->has_header)
        is_good = take_header(reader, object);
    else if (reader->has_end)
        is_good = fail_as_damaged(reader, "comes after its end");
    else if (json_object_get(object, "ask"))
        is_good = take_answer(reader, object);
    else if (json_object_get(object, "poll"))
        is_good = take_poll(reader, object);
    else
        reader->has_end = json_object_get(object, "end");
    json_decref(object);
    return is_good;
}

/* Whether the line, as far as it has been read, agrees with that start. */
static bool line_agrees(const struct byte_buffer *line, const char *start)
{
    return memcmp(line->items, start, MIN(line->count, strlen(start))) == 0;
}

/* A parsed line takes up to 40 times its length, unless it is mostly a string, as every long one that we write is. */
static bool has_too_many_values(const struct byte_buffer *line)
{
    enum { MAX_VALUES = 100000 };
    bool in_string = false;
    size_t values = 0;

    for (size_t i = 0; line->count > MAX_VALUES && i < line->count; i++) {
        values += !in_string;
        in_string ^= line->items[i] == '"';
        i += in_string && line->items[i] == '\\';
    }
    return values > MAX_VALUES;
}

static bool is_blank(const struct byte_buffer *line)
{
    return line->count <= strlen("\r\n") && (line->items[0] == '\r' || line->items[0] == '\n');
}

static bool take_text(struct reader *reader, const uint8_t *text, size_t length)
{
    struct byte_buffer *line = &reader->line;

    if ((reader->text_bytes += length) > CAPTURE_MAX_TEXT_BYTES)
        return fail_as_large(reader);
    for (size_t piece; length; text += piece, length -= piece) {
        const uint8_t *newline = memchr(text, '\n', length);
        piece = newline ? (size_t)(newline - text) + 1 : length;
        if (!reader->skips_line)
            byte_buffer_add(line, text, piece);
        if (!reader->has_header && (!line_agrees(line, CAPTURE_FIRST_BYTES) || line->count > LONGEST_HEADER))
            return fail_as_foreign(reader);
        reader->skips_line = line->count >= strlen(CAPTURE_SNAPSHOT_START) && line_agrees(line, CAPTURE_SNAPSHOT_START);
        if (line->count > CAPTURE_MAX_LINE_BYTES)
            return fail_as_large(reader);
        if (!newline)
            continue;
        if (!reader->skips_line && (reader->answer_bytes += line->count) > CAPTURE_MAX_ANSWER_BYTES)
            return fail_as_large(reader);
        if (!reader->skips_line && !is_blank(line) &&
            (has_too_many_values(line) ? !fail_as_damaged(reader, "is too long") : !take_line(reader)))
            return false;
        reader->line_number++;
        reader->skips_line = false;
        line->count = 0;
    }
    return true;
}

/* A user may have unpacked the file to read or edit it, so plain text is taken too. */
static bool read_file(struct reader *reader, int fd, ZSTD_DCtx *zstd, uint8_t *packed, uint8_t *text, size_t size)
{
    bool is_first = true, is_plain = false;
    size_t wanted = 0;

    for (ssize_t length; (length = read(fd, packed, size)); is_first = false) {
        if (length < 0)
            return fail(reader, "%s", strerror(errno));
        size_t mark = is_first && length >= 3 && memcmp(packed, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0;
        is_plain |= is_first && (mark || *packed == '{');
        if (is_plain && !take_text(reader, packed + mark, (size_t)length - mark))
            return false;
        ZSTD_inBuffer in = { .src = packed, .size = is_plain ? 0 : (size_t)length };
        for (bool is_full = false; in.pos < in.size || (is_full && wanted);) {
            ZSTD_outBuffer out = { .dst = text, .size = size };
            wanted = ZSTD_decompressStream(zstd, &out, &in);
            if (ZSTD_isError(wanted))
                return reader->text_bytes ? fail(reader, "the capture is damaged: %s", ZSTD_getErrorName(wanted))
                       : is_first && memcmp(packed, "\x28\xb5\x2f\xfd", MIN(in.size, 4)) == 0
                           ? fail(reader, "the file is damaged: %s", ZSTD_getErrorName(wanted))
                           : fail_as_foreign(reader);
            if (!take_text(reader, text, out.pos))
                return false;
            is_full = out.pos == out.size;
        }
    }
    if (is_first)
        return fail(reader, "the file is empty");
    /* An editor may drop the last newline. */
    if (reader->line.count == strlen(CAPTURE_LAST_LINE) && line_agrees(&reader->line, CAPTURE_LAST_LINE) &&
        !take_text(reader, (const uint8_t *)"\n", 1))
        return false;
    if (wanted || !reader->has_end || reader->line.count)
        return fail(reader, "the capture is cut short; copy it again");
    const struct poll *last = last_poll(reader->capture);
    if (!last || last->round != reader->capture->header.samples)
        return fail(reader, "the capture is damaged: it has fewer samples than its first line says");
    return true;
}

struct capture *capture_read(int fd, char error[ERROR_SIZE])
{
    enum { CHUNK_BYTES = 128 << 10 };
    struct reader reader = { .capture = NEW(struct capture) };
    uint8_t *chunks = allocate(2, CHUNK_BYTES);
    ZSTD_DCtx *zstd = ZSTD_createDCtx();

    if (!zstd)
        fatal_out_of_memory();
    reader.error = error;
    bool is_good = read_file(&reader, fd, zstd, chunks, chunks + CHUNK_BYTES, CHUNK_BYTES);
    ZSTD_freeDCtx(zstd);
    free(chunks);
    free(reader.line.items);
    if (is_good)
        return reader.capture;
    capture_free(reader.capture);
    return NULL;
}

void capture_free(struct capture *capture)
{
    free(capture->header.settings.include.items);
    free(capture->header.settings.exclude.items);
    free(capture->polls.items);
    free(capture->answers.items);
    free(capture->requests.items);
    free(capture->bytes.items);
    map_clear(&capture->by_name);
    free(capture);
}

const struct capture_header *capture_header(const struct capture *capture)
{
    return &capture->header;
}

uint64_t capture_choose_poll(struct capture *capture, unsigned round, const char *source)
{
    uint64_t round_ns = NEVER;

    capture->round = round;
    capture->poll = NONE;
    LIST_EACH (poll, capture->polls) {
        if (poll->round != round)
            continue;
        round_ns = MIN(round_ns, poll->start_ns);
        if (strcmp(poll->source, source) == 0) {
            capture->poll = (uint32_t)(poll - capture->polls.items);
            return poll->start_ns;
        }
    }
    return round_ns;
}

uint64_t capture_round_end(const struct capture *capture, unsigned round)
{
    uint64_t end_ns = 0;

    LIST_EACH (poll, capture->polls)
        end_ns = poll->round == round ? poll->end_ns : end_ns;
    return end_ns;
}

static unsigned round_of(const struct capture *capture, uint32_t answer)
{
    return capture->polls.items[capture->answers.items[answer].poll].round;
}

static uint32_t choose_answer(const struct capture *capture, const struct request *request)
{
    const struct stored_answer *answers = capture->answers.items;
    uint32_t given = request->given, nearest = NONE;

    if (given != NONE && answers[given].poll == capture->poll)
        return answers[given].next != NONE && answers[answers[given].next].poll == capture->poll ? answers[given].next
                                                                                                 : given;
    for (uint32_t at = request->first; at != NONE && round_of(capture, at) <= capture->round; at = answers[at].next) {
        if (answers[at].poll == capture->poll)
            return at;
        if (round_of(capture, at) == capture->round && (nearest == NONE || answers[at].poll < capture->poll))
            nearest = at;
    }
    return nearest == NONE && round_of(capture, request->first) == round_of(capture, request->last) ? request->last
                                                                                                    : nearest;
}

struct io_answer capture_find(struct capture *capture, const char *name, bool *in_poll)
{
    uint32_t known = find_request(capture, name, &(uint64_t){ 0 });
    struct request *request = known == MAP_MISSING ? NULL : &capture->requests.items[known];
    uint32_t chosen = request ? choose_answer(capture, request) : NONE;

    *in_poll = false;
    if (chosen == NONE)
        return (struct io_answer){ .error = -ENODATA };
    const struct stored_answer *answer = &capture->answers.items[chosen];
    request->given = chosen;
    *in_poll = answer->poll == capture->poll;
    return (struct io_answer){ .at_ns = answer->at_ns,
                               .waited_ns = answer->waited_ns,
                               .previous_ns = chosen ? answer[-1].at_ns : 0,
                               .error = -(int)answer->error,
                               .bytes = capture->bytes.items + answer->bytes_at,
                               .length = answer->length };
}
