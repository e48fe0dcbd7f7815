/* Lines are written by hand, because a large fabric gives millions of them. */
#include "capture/capture_writer.h"

#include "base/fatal.h"
#include "base/text.h"
#include "export/json_write.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

struct capture_writer {
    ZSTD_CCtx *zstd;
    struct byte_buffer line, file;
    uint64_t start_ns, text_bytes, answer_bytes;
    bool has_long_line;
};

static void compress(struct capture_writer *writer, const void *text, size_t length, ZSTD_EndDirective directive)
{
    ZSTD_inBuffer in = { .src = text, .size = length };
    size_t left;

    writer->text_bytes += length;
    do {
        ZSTD_outBuffer out = { .dst = byte_buffer_room(&writer->file, ZSTD_CStreamOutSize()),
                               .size = ZSTD_CStreamOutSize() };
        left = ZSTD_compressStream2(writer->zstd, &out, &in, directive);
        if (ZSTD_isError(left))
            fatal_out_of_memory();
        writer->file.count += out.pos;
    } while (directive == ZSTD_e_end ? left : in.pos < in.size);
}

static void put_text(struct capture_writer *writer, const char *text)
{
    byte_buffer_add(&writer->line, text, strlen(text));
}

static void put_number(struct capture_writer *writer, const char *label, uint64_t number)
{
    put_text(writer, label);
    writer->line.count += text_put_decimal((char *)byte_buffer_room(&writer->line, 24), number);
}

static void end_line(struct capture_writer *writer)
{
    put_text(writer, "}\n");
    writer->has_long_line |= writer->line.count > CAPTURE_MAX_LINE_BYTES;
    writer->answer_bytes += writer->line.count;
    compress(writer, writer->line.items, writer->line.count, ZSTD_e_continue);
    writer->line.count = 0;
}

static json_t *array_of_names(const char *const *names, size_t count)
{
    json_t *array = json_array();

    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, json_string(names[i]));
    return array;
}

static void write_header(struct capture_writer *writer, const struct capture_header *header)
{
    const struct settings *settings = &header->settings;
    json_t *object = json_pack(
        "{s:i, s:s, s:s, s:b, s:s, s:I, s:I, s:i, s:I, s:I, s:b, s:b, s:i, s:s*, s:i, s:s*, s:s*, s:o, s:o}", "capture",
        CAPTURE_VERSION, "version", header->version, "host", settings->host, "simulated", header->simulated,
        "byte_order", CAPTURE_BYTE_ORDER, "wall_ns", (json_int_t)header->wall_ns, "start_ns",
        (json_int_t)header->start_ns, "samples", (int)header->samples, "interval_ns", (json_int_t)settings->interval_ns,
        "timeout_ns", (json_int_t)settings->timeout_ns, "fabric", settings->fabric, "gpu_activity",
        settings->gpu_activity, "mads", (int)settings->mads, "adapter", name_of(settings->fabric_device), "port",
        (int)settings->fabric_port, "sysfs", name_of(settings->sysfs), "procfs", name_of(settings->procfs), "devices",
        array_of_names(settings->include.items, settings->include.count), "excluded",
        array_of_names(settings->exclude.items, settings->exclude.count));
    char *text = json_dumps(object, JSON_COMPACT);

    byte_buffer_add(&writer->line, text, strlen(text) - strlen("}"));
    end_line(writer);
    free(text);
    json_decref(object);
}

struct capture_writer *capture_writer_create(const struct capture_header *header)
{
    struct capture_writer *writer = NEW(struct capture_writer);

    if (!(writer->zstd = ZSTD_createCCtx()))
        fatal_out_of_memory();
    ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_checksumFlag, 1);
    writer->start_ns = header->start_ns;
    write_header(writer, header);
    return writer;
}

void capture_write_poll(struct capture_writer *writer, unsigned round, const char *source, uint64_t at_ns)
{
    put_text(writer, "{\"poll\":\"");
    put_text(writer, source);
    put_number(writer, "\",\"round\":", round);
    put_number(writer, ",\"ns\":", at_ns - writer->start_ns);
    end_line(writer);
}

static bool is_text(const uint8_t *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (bytes[i] > '~' || (bytes[i] < ' ' && bytes[i] != '\n' && bytes[i] != '\t'))
            return false;
    return true;
}

static void put_escaped(struct capture_writer *writer, const uint8_t *text, size_t length)
{
    uint8_t *start = byte_buffer_room(&writer->line, 2 * length + 1), *out = start;

    for (size_t i = 0; i < length; i++) {
        if (text[i] < ' ' || text[i] == '"' || text[i] == '\\')
            *out++ = '\\';
        *out++ = text[i] == '\n' ? 'n' : text[i] == '\t' ? 't' : text[i];
    }
    writer->line.count += (size_t)(out - start);
}

/* Zeros at the end are left out. */
static void put_hex(struct capture_writer *writer, const uint8_t *bytes, size_t length)
{
    while (length && !bytes[length - 1])
        length--;
    uint8_t *out = byte_buffer_room(&writer->line, 2 * length + 1);
    for (size_t i = 0; i < length; i++) {
        *out++ = (uint8_t) "0123456789abcdef"[bytes[i] >> 4];
        *out++ = (uint8_t) "0123456789abcdef"[bytes[i] & 15];
    }
    writer->line.count += 2 * length;
}

void capture_write_answer(struct capture_writer *writer, const char *request, const struct io_answer *answer)
{
    put_text(writer, "{\"ask\":\"");
    put_text(writer, request);
    put_number(writer, "\",\"ns\":", answer->at_ns - writer->start_ns);
    if (answer->waited_ns)
        put_number(writer, ",\"waited_ns\":", answer->waited_ns);
    if (answer->error)
        put_number(writer, ",\"errno\":", (uint64_t)-answer->error);
    if (answer->length && is_text(answer->bytes, answer->length)) {
        put_text(writer, ",\"text\":\"");
        put_escaped(writer, answer->bytes, answer->length);
        put_text(writer, "\"");
    } else if (answer->length) {
        put_number(writer, ",\"size\":", answer->length);
        put_text(writer, ",\"hex\":\"");
        put_hex(writer, answer->bytes, answer->length);
        put_text(writer, "\"");
        writer->has_long_line |= answer->length > CAPTURE_MAX_LINE_BYTES;
        writer->answer_bytes += answer->length;
    }
    end_line(writer);
}

static ssize_t compress_written(void *writer, const char *text, size_t length)
{
    compress(writer, text, length, ZSTD_e_continue);
    return (ssize_t)length;
}

void capture_write_snapshot(struct capture_writer *writer, const struct snapshot *snapshot)
{
    struct selection selection = { .tables = (TABLE_BIT(TABLE_COUNT) - 1) & ~tables_flagged(TABLE_INTERNAL) };
    FILE *stream = fopencookie(writer, "w", (cookie_io_functions_t){ .write = compress_written });

    if (!stream)
        fatal_out_of_memory();
    json_write(stream, snapshot, &selection);
    fclose(stream);
}

bool capture_writer_is_full(const struct capture_writer *writer)
{
    return writer->has_long_line || writer->answer_bytes > CAPTURE_MAX_ANSWER_BYTES ||
           writer->text_bytes > CAPTURE_MAX_TEXT_BYTES;
}

struct byte_buffer capture_writer_finish(struct capture_writer *writer)
{
    put_text(writer, "{\"end\":true");
    end_line(writer);
    compress(writer, NULL, 0, ZSTD_e_end);
    struct byte_buffer file = writer->file;
    ZSTD_freeCCtx(writer->zstd);
    free(writer->line.items);
    free(writer);
    return file;
}
