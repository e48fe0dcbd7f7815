#include "recording/codec/encode.h"

#include "base/fatal.h"
#include "model/finding_rows.h"
#include "recording/codec/table_delta.h"

#include <stdlib.h>
#include <zstd.h>

/* These limit the distance between key samples, and so the cost of a seek and the loss from damage. */
enum { SAMPLES_PER_KEY = 60, DELTA_BYTES_PER_KEY = 16 << 20, ZSTD_LEVEL = 1, SIZE_BYTES = 4 };

void encoder_force_key(struct encoder *encoder)
{
    round_clear(&encoder->last);
    encoder->since_key = encoder->change_bytes = 0;
}

void encoder_begin(struct encoder *encoder, size_t host_count)
{
    uint8_t version[PREAMBLE_BYTES - SIGNATURE_BYTES];

    little_endian_put(version, host_count > 1 ? VERSION_MANY_HOSTS : VERSION_ONE_HOST, sizeof(version));
    byte_buffer_add(&encoder->out, RECORDING_SIGNATURE, SIGNATURE_BYTES);
    byte_buffer_add(&encoder->out, version, sizeof(version));
    encoder_force_key(encoder);
}

/* A host's tables are stored as changes from the snapshot at the same position of the last sample, if that is its own.
 */
static void pack_snapshot(struct encoder *encoder, struct packer *out, const struct snapshot *snapshot, size_t position)
{
    const struct snapshot *last = position < encoder->last.count ? &encoder->last.items[position] : NULL;
    bool has_last = last && last->host == snapshot->host;

    pack_number(out, snapshot->wall_ns);
    pack_number(out, snapshot->at.now_ns);
    pack_number(out, snapshot->at.since_ns);
    pack_text(out, snapshot->host);
    pack_number(out, snapshot->simulated);
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        const struct section *section = snapshot->sections[table], *old = has_last ? last->sections[table] : NULL;
        if (!section || tables[table]->flags & TABLE_INTERNAL)
            continue;
        pack_text(out, tables[table]->name);
        pack_number(out, section == old ? FORM_UNCHANGED : old ? FORM_CHANGES : FORM_WHOLE);
        if (section != old)
            table_delta_encode(&encoder->table, section, old);
        pack_nested(out, &encoder->table);
    }
}

/* Returns false if a reader would refuse that many hosts or rows. */
static bool pack_round(struct encoder *encoder, const struct round *round)
{
    struct packer *out = &encoder->sample;
    size_t row_bytes = 0;

    out->symbols.count = out->bits.count = 0;
    pack_snapshot(encoder, out, &round->items[0], 0);
    for (size_t i = 1; i < round->count; i++) {
        pack_text(out, NULL);
        pack_number(out, FORM_HOST);
        pack_snapshot(encoder, &encoder->host, &round->items[i], i);
        pack_nested(out, &encoder->host);
        row_bytes += snapshot_bytes(&round->items[i]);
    }
    pack_align(out);
    return round->count <= ROUND_MAX_HOSTS && row_bytes <= ROUND_MAX_BYTES;
}

/*
 * Leaves room for the header, and returns the compressed size. Symbols and bits get separate zstd blocks, because their
 * statistics differ.
 */
static size_t compress(struct encoder *encoder, size_t plain_bytes)
{
    const struct packer *sample = &encoder->sample;
    uint8_t symbol_count[SIZE_BYTES];
    size_t room = ZSTD_compressBound(plain_bytes) + 64;
    ZSTD_outBuffer out = { byte_buffer_room(&encoder->out, FRAME_HEADER_BYTES + room) + FRAME_HEADER_BYTES, room, 0 };

    if (!encoder->zstd && !(encoder->zstd = ZSTD_createCCtx()))
        fatal_out_of_memory();
    ZSTD_CCtx_setParameter(encoder->zstd, ZSTD_c_compressionLevel, ZSTD_LEVEL);
    ZSTD_CCtx_setParameter(encoder->zstd, ZSTD_c_checksumFlag, true);
    ZSTD_CCtx_setPledgedSrcSize(encoder->zstd, plain_bytes);
    little_endian_put(symbol_count, sample->symbols.count, SIZE_BYTES);
    ZSTD_compressStream2(encoder->zstd, &out, &(ZSTD_inBuffer){ symbol_count, SIZE_BYTES, 0 }, ZSTD_e_continue);
    ZSTD_compressStream2(encoder->zstd, &out, &(ZSTD_inBuffer){ sample->symbols.items, sample->symbols.count, 0 },
                         ZSTD_e_flush);
    /* The output buffer is large enough, so this can fail only for lack of memory. */
    if (ZSTD_compressStream2(encoder->zstd, &out, &(ZSTD_inBuffer){ sample->bits.items, sample->bits.count, 0 },
                             ZSTD_e_end))
        fatal_out_of_memory();
    return out.pos;
}

static bool has_new_event(struct encoder *encoder, const struct round *round)
{
    bool found = false;

    while (encoder->newest_event_ns.count < round->count)
        (void)LIST_PUSH(encoder->newest_event_ns);
    for (size_t i = 0; i < round->count; i++) {
        const struct section *events = round->items[i].sections[TABLE_EVENTS];
        if (!section_count(events))
            continue;
        const struct event_row *newest = events->rows;
        found |= newest->time_ns != encoder->newest_event_ns.items[i];
        encoder->newest_event_ns.items[i] = newest->time_ns;
    }
    return found;
}

/* A key sample is many times as large as the others, so its buffers are not kept. */
static void shrink_after_key(const struct encoder *encoder, struct packer *packer)
{
    if (encoder->since_key == 1) {
        packer_free(packer);
        *packer = (struct packer){ 0 };
    }
}

bool encoder_add_round(struct encoder *encoder, const struct round *round)
{
    struct frame *frame = &encoder->frame;
    uint64_t key_distance = frame->key_distance + frame_bytes(frame);

    if (encoder->since_key == SAMPLES_PER_KEY || encoder->change_bytes > DELTA_BYTES_PER_KEY)
        encoder_force_key(encoder);
    bool fits = pack_round(encoder, round);
    size_t plain_bytes = SIZE_BYTES + encoder->sample.symbols.count + encoder->sample.bits.count;
    if (!fits || ZSTD_compressBound(plain_bytes) > FRAME_MAX_BYTES)
        return false;
    frame->key_distance = encoder->since_key++ ? (uint32_t)key_distance : 0;
    shrink_after_key(encoder, &encoder->table);
    frame->body_bytes = (uint32_t)compress(encoder, plain_bytes);
    shrink_after_key(encoder, &encoder->sample);
    encoder->change_bytes += frame->key_distance ? frame->body_bytes : 0;
    frame->time_ns = round->items[0].wall_ns;
    if (has_new_event(encoder, round))
        frame->event_ns = frame->time_ns;
    frame_put(encoder->out.items + encoder->out.count, frame);
    encoder->out.count += frame_bytes(frame);
    round_copy(&encoder->last, round);
    return true;
}

void encoder_end(struct encoder *encoder)
{
    frame_put(byte_buffer_room(&encoder->out, FRAME_HEADER_BYTES), &(struct frame){ 0 });
    encoder->out.count += FRAME_HEADER_BYTES;
}

void encoder_free(struct encoder *encoder)
{
    round_free(&encoder->last);
    free(encoder->newest_event_ns.items);
    packer_free(&encoder->host);
    packer_free(&encoder->sample);
    packer_free(&encoder->table);
    free(encoder->out.items);
    ZSTD_freeCCtx(encoder->zstd);
    *encoder = (struct encoder){ 0 };
}
