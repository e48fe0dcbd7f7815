#include "export/recorder.h"

#include "base/fatal.h"
#include "export/changes.h"
#include "export/snapshots.h"
#include "model/finding_rows.h"

#include <stdlib.h>
#include <zstd.h>

/* A seek decodes up to this many samples, or bytes of changes, and damage loses as much. */
enum { SAMPLES_A_KEY = 60, CHANGE_BYTES_A_KEY = 16 << 20, ZSTD_LEVEL = 1, SIZE_BYTES = 4 };

void recorder_forget(struct recorder *recorder)
{
    snapshot_release(&recorder->last);
    recorder->since_key = recorder->change_bytes = 0;
}

void recorder_begin(struct recorder *recorder)
{
    uint8_t version[PREAMBLE_BYTES - SIGNATURE_BYTES];

    little_endian_put(version, RECORDING_VERSION, sizeof(version));
    bytes_add(&recorder->out, RECORDING_SIGNATURE, SIGNATURE_BYTES);
    bytes_add(&recorder->out, version, sizeof(version));
    recorder_forget(recorder);
}

static void pack_snapshot(struct recorder *recorder, const struct snapshot *snapshot)
{
    struct packer *out = &recorder->sample;

    out->symbols.count = out->bits.count = 0;
    pack_number(out, snapshot->wall_ns);
    pack_number(out, snapshot->at.now_ns);
    pack_number(out, snapshot->at.since_ns);
    pack_text(out, snapshot->host);
    pack_number(out, snapshot->simulated);
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        const struct section *section = snapshot->sections[table], *old = recorder->last.sections[table];
        if (!section || tables[table]->flags & TABLE_INTERNAL)
            continue;
        pack_text(out, tables[table]->name);
        pack_number(out, section == old ? FORM_UNCHANGED : old ? FORM_CHANGES : FORM_WHOLE);
        if (section != old)
            changes_pack(&recorder->table, section, old);
        pack_part(out, &recorder->table);
    }
    pack_align(out);
}

/* Writes after the header's place, and returns the size. Symbols and bits get blocks of their own, being so unlike. */
static size_t compress(struct recorder *recorder, size_t plain_bytes)
{
    const struct packer *sample = &recorder->sample;
    uint8_t symbol_count[SIZE_BYTES];
    size_t room = ZSTD_compressBound(plain_bytes) + 64;
    ZSTD_outBuffer out = { bytes_room(&recorder->out, FRAME_HEADER_BYTES + room) + FRAME_HEADER_BYTES, room, 0 };

    if (!recorder->zstd && !(recorder->zstd = ZSTD_createCCtx()))
        fatal_out_of_memory();
    ZSTD_CCtx_setParameter(recorder->zstd, ZSTD_c_compressionLevel, ZSTD_LEVEL);
    ZSTD_CCtx_setParameter(recorder->zstd, ZSTD_c_checksumFlag, true);
    ZSTD_CCtx_setPledgedSrcSize(recorder->zstd, plain_bytes);
    little_endian_put(symbol_count, sample->symbols.count, SIZE_BYTES);
    ZSTD_compressStream2(recorder->zstd, &out, &(ZSTD_inBuffer){ symbol_count, SIZE_BYTES, 0 }, ZSTD_e_continue);
    ZSTD_compressStream2(recorder->zstd, &out, &(ZSTD_inBuffer){ sample->symbols.items, sample->symbols.count, 0 },
                         ZSTD_e_flush);
    /* With that much room, only a lack of memory can leave it unfinished. */
    if (ZSTD_compressStream2(recorder->zstd, &out, &(ZSTD_inBuffer){ sample->bits.items, sample->bits.count, 0 },
                             ZSTD_e_end))
        fatal_out_of_memory();
    return out.pos;
}

static bool brings_event(struct recorder *recorder, const struct section *events)
{
    uint64_t before_ns = recorder->newest_event_ns;

    if (section_count(events))
        recorder->newest_event_ns = ((const struct event_row *)events->rows)->time_ns;
    return recorder->newest_event_ns != before_ns;
}

bool recorder_add(struct recorder *recorder, const struct snapshot *snapshot)
{
    struct frame *frame = &recorder->frame;
    uint64_t key_distance = frame->key_distance + frame_bytes(frame);

    if (recorder->since_key == SAMPLES_A_KEY || recorder->change_bytes > CHANGE_BYTES_A_KEY)
        recorder_forget(recorder);
    pack_snapshot(recorder, snapshot);
    size_t plain_bytes = SIZE_BYTES + recorder->sample.symbols.count + recorder->sample.bits.count;
    if (ZSTD_compressBound(plain_bytes) > FRAME_MAX_BYTES)
        return false;
    frame->body_bytes = (uint32_t)compress(recorder, plain_bytes);
    frame->key_distance = recorder->since_key++ ? (uint32_t)key_distance : 0;
    recorder->change_bytes += frame->key_distance ? frame->body_bytes : 0;
    frame->time_ns = snapshot->wall_ns;
    if (brings_event(recorder, snapshot->sections[TABLE_EVENTS]))
        frame->event_ns = frame->time_ns;
    frame_put(recorder->out.items + recorder->out.count, frame);
    recorder->out.count += frame_bytes(frame);
    snapshot_copy(&recorder->last, snapshot);
    return true;
}

void recorder_end(struct recorder *recorder)
{
    frame_put(bytes_room(&recorder->out, FRAME_HEADER_BYTES), &(struct frame){ 0 });
    recorder->out.count += FRAME_HEADER_BYTES;
}

void recorder_free(struct recorder *recorder)
{
    snapshot_release(&recorder->last);
    packer_free(&recorder->sample);
    packer_free(&recorder->table);
    free(recorder->out.items);
    ZSTD_freeCCtx(recorder->zstd);
    *recorder = (struct recorder){ 0 };
}
