#include "recording/codec/decode.h"

#include "recording/codec/decompress.h"
#include "recording/codec/table_delta.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>

enum { READ_BYTES_AT_ONCE = 32 << 10, SIZE_BYTES = 4, TABLE_NAME_SIZE = 64 };

#define PROBLEM(step, ...) (FORMAT(decoder->problem, __VA_ARGS__), step)

static void drop_used_input(struct decoder *decoder)
{
    struct byte_buffer *input = &decoder->input;

    if (decoder->input_at)
        memmove(input->items, input->items + decoder->input_at, input->count -= decoder->input_at);
    decoder->input_at = 0;
}

void decoder_add(struct decoder *decoder, const void *bytes, size_t size)
{
    drop_used_input(decoder);
    byte_buffer_add(&decoder->input, bytes, size);
}

ssize_t decoder_read(struct decoder *decoder, int fd)
{
    drop_used_input(decoder);
    ssize_t got = read(fd, byte_buffer_room(&decoder->input, READ_BYTES_AT_ONCE), READ_BYTES_AT_ONCE);
    decoder->input.count += (size_t)MAX(got, 0);
    return got;
}

ssize_t decoder_read_at(struct decoder *decoder, int fd, uint64_t offset, uint64_t most)
{
    drop_used_input(decoder);
    ssize_t got =
        pread(fd, byte_buffer_room(&decoder->input, READ_BYTES_AT_ONCE), MIN(most, READ_BYTES_AT_ONCE), (off_t)offset);
    decoder->input.count += (size_t)MAX(got, 0);
    return got;
}

void decoder_jump(struct decoder *decoder)
{
    decoder->input.count = decoder->input_at = 0;
    decoder->begun = true;
    decoder->in_damage = false;
}

static void note_frame(struct decoder *decoder, const struct frame *frame)
{
    decoder->snapshot = decoder->round.items[0];
    decoder->frame = *frame;
    decoder->next_key_distance = frame->key_distance + frame_bytes(frame);
}

void decoder_resume(struct decoder *decoder, const struct round *round, const struct frame *frame)
{
    round_copy(&decoder->round, round);
    note_frame(decoder, frame);
}

void decoder_free(struct decoder *decoder)
{
    round_free(&decoder->round);
    free(decoder->input.items);
    *decoder = (struct decoder){ 0 };
}

/* The state of decoding one sample. */
struct sample_decoding {
    const struct decoder *decoder;
    struct round fresh;
    size_t room_bytes; /* that rows may still take */
    LIST(struct unpacker) other_hosts;
};

static void unpack_table(struct sample_decoding *sample, struct unpacker *in, enum table_id table, uint64_t form)
{
    const struct round *last = &sample->decoder->round;
    size_t position = sample->fresh.count - 1;
    const struct section **section = &sample->fresh.items[position].sections[table];
    const struct section *old =
        form != FORM_WHOLE && position < last->count ? last->items[position].sections[table] : NULL;
    bool valid = !*section && form <= FORM_CHANGES && (old || form == FORM_WHOLE);

    if (valid)
        *section = form == FORM_UNCHANGED
                       ? section_hold(old)
                       : table_delta_decode(in, table, old, sample->decoder->reuses_rows, &sample->room_bytes);
    *in->failed |= !valid || !*section;
}

/* Adds a snapshot to the round. The other hosts are nested in the first, and are only listed here. */
static void unpack_snapshot(struct sample_decoding *sample, struct unpacker in)
{
    struct snapshot *snapshot = LIST_PUSH(sample->fresh);
    char name[TABLE_NAME_SIZE];

    snapshot->wall_ns = unpack_number(&in);
    snapshot->at.now_ns = unpack_number(&in);
    snapshot->at.since_ns = unpack_number(&in);
    snapshot->host = unpack_name(&in);
    snapshot->simulated = unpack_number(&in);
    *in.failed |= !snapshot->host;
    while (in.symbols_left && !*in.failed) {
        enum table_id table = unpack_text(&in, name, sizeof(name)) ? table_named(name) : TABLE_COUNT;
        uint64_t form = unpack_number(&in);
        struct unpacker nested = unpack_nested(&in);
        if (form == FORM_HOST) {
            *in.failed |= sample->fresh.count > 1 || sample->other_hosts.count + 1 == ROUND_MAX_HOSTS;
            *LIST_PUSH(sample->other_hosts) = nested;
        } else if (table != TABLE_COUNT && !(sample->decoder->unwanted & TABLE_BIT(table))) {
            unpack_table(sample, &nested, table, form);
        }
    }
}

/* Decompresses a body, and points `in` at its content. The caller frees the result, which is NULL for damage. */
static uint8_t *open_body(const uint8_t *body, size_t body_bytes, struct unpacker *in)
{
    unsigned long long size = ZSTD_getFrameContentSize(body, body_bytes);

    if (size > FRAME_MAX_BYTES || size < SIZE_BYTES)
        return NULL;
    uint8_t *plain = reallocate(NULL, size, 1);
    size_t symbol_count =
        decompress(plain, size, body, body_bytes) == size ? little_endian_get(plain, SIZE_BYTES) : SIZE_MAX;
    if (symbol_count > size - SIZE_BYTES) {
        free(plain);
        return NULL;
    }
    in->symbols = plain + SIZE_BYTES;
    in->symbols_left = symbol_count;
    in->bits = in->symbols + symbol_count;
    in->bit_count = (size - SIZE_BYTES - symbol_count) * 8;
    return plain;
}

void decoder_peek_time(const uint8_t *body, size_t size, uint64_t *wall_ns)
{
    struct unpacker in = { .failed = &(bool){ false } };
    uint8_t *plain = open_body(body, size, &in);
    uint64_t time_ns = plain ? unpack_number(&in) : 0;

    if (plain && !*in.failed)
        *wall_ns = time_ns;
    free(plain);
}

static enum decoder_step unpack_sample(struct decoder *decoder, struct unpacker in)
{
    struct sample_decoding sample = { .decoder = decoder, .room_bytes = SNAPSHOT_MAX_BYTES };
    size_t limit = SNAPSHOT_MAX_BYTES;

    unpack_snapshot(&sample, in);
    if (!*in.failed)
        sample.room_bytes = limit = ROUND_MAX_BYTES;
    for (size_t i = 0; i < sample.other_hosts.count && !*in.failed; i++)
        unpack_snapshot(&sample, sample.other_hosts.items[i]);
    free(sample.other_hosts.items);
    if (*in.failed) {
        round_free(&sample.fresh);
        return sample.room_bytes
                   ? DECODER_DAMAGED
                   : PROBLEM(DECODER_REFUSED, "a sample's rows are beyond the limit of %zu MiB", limit >> 20);
    }
    round_free(&decoder->round);
    decoder->round = sample.fresh;
    return DECODER_SAMPLE;
}

static enum decoder_step refuse_size(struct decoder *decoder)
{
    return PROBLEM(DECODER_REFUSED, "a sample is beyond the limit of %zu MiB", FRAME_MAX_BYTES >> 20);
}

static enum decoder_step decode(struct decoder *decoder, const struct frame *frame, const uint8_t *body)
{
    unsigned long long size = ZSTD_getFrameContentSize(body, frame->body_bytes);

    if (size >= ZSTD_CONTENTSIZE_ERROR || (frame->key_distance && frame->key_distance != decoder->next_key_distance))
        return DECODER_DAMAGED;
    if (size > FRAME_MAX_BYTES)
        return refuse_size(decoder);
    struct unpacker in = { .failed = &(bool){ false } };
    uint8_t *plain = open_body(body, frame->body_bytes, &in);
    enum decoder_step step = plain ? unpack_sample(decoder, in) : DECODER_DAMAGED;
    free(plain);
    return step;
}

/* Sets `begun` once the signature and a known version have been read. */
static enum decoder_step read_preamble(struct decoder *decoder, const uint8_t *bytes, size_t size)
{
    size_t reach = decoder->noise_bytes + SIGNATURE_BYTES;
    const uint8_t *start = memmem(bytes, MIN(size, reach), RECORDING_SIGNATURE, SIGNATURE_BYTES);

    if (!start && size >= reach)
        return PROBLEM(DECODER_REFUSED, "not an rdmatop recording");
    if (!start || start + PREAMBLE_BYTES > bytes + size)
        return DECODER_NEEDS_INPUT;
    uint64_t version = little_endian_get(start + SIGNATURE_BYTES, PREAMBLE_BYTES - SIGNATURE_BYTES);
    if (version < VERSION_ONE_HOST || version > VERSION_MANY_HOSTS)
        return PROBLEM(DECODER_REFUSED, "a version %ju recording, %s than this rdmatop reads (%d)", (uintmax_t)version,
                       version ? "newer" : "older", VERSION_MANY_HOSTS);
    decoder->input_at += (size_t)(start - bytes) + PREAMBLE_BYTES;
    decoder->begun = true;
    decoder->closed = false;
    return DECODER_NEEDS_INPUT;
}

/* Consumes one preamble, sample or closing mark, if all of it has arrived. */
static enum decoder_step decode_item(struct decoder *decoder)
{
    size_t size = decoder_unused(decoder);
    struct frame frame;

    if (!size)
        return DECODER_NEEDS_INPUT;
    const uint8_t *bytes = decoder->input.items + decoder->input_at;
    /* Recordings may be joined end to end. */
    if (!decoder->begun || (size >= SIGNATURE_BYTES && memcmp(bytes, RECORDING_SIGNATURE, SIGNATURE_BYTES) == 0))
        return read_preamble(decoder, bytes, size);
    decoder->closed = false;
    if (size < FRAME_HEADER_BYTES)
        return DECODER_NEEDS_INPUT;
    size_t at = frame_find(bytes, size, &frame);
    if (at) {
        decoder->input_at += MIN(at, size - FRAME_HEADER_BYTES + 1);
        return DECODER_DAMAGED;
    }
    if (frame.body_bytes > FRAME_MAX_BYTES)
        return refuse_size(decoder);
    if (size < frame_bytes(&frame))
        return DECODER_NEEDS_INPUT;
    decoder->input_at += frame_bytes(&frame);
    if ((decoder->closed = !frame.body_bytes))
        return DECODER_NEEDS_INPUT;
    enum decoder_step step = decode(decoder, &frame, bytes + FRAME_HEADER_BYTES);
    if (step == DECODER_SAMPLE)
        note_frame(decoder, &frame);
    return step;
}

enum decoder_step decoder_next(struct decoder *decoder)
{
    for (;;) {
        size_t before = decoder->input_at;
        enum decoder_step step = decode_item(decoder);
        if (step == DECODER_DAMAGED) {
            decoder->next_key_distance = 0;
            /* Report each run of damage only once. */
            if (decoder->in_damage)
                continue;
            decoder->in_damage = true;
            return PROBLEM(step, "damaged");
        }
        decoder->in_damage &= step != DECODER_SAMPLE;
        if (step != DECODER_NEEDS_INPUT || decoder->input_at == before)
            return step;
    }
}
