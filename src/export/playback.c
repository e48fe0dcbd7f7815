#include "export/playback.h"

#include "export/changes.h"
#include "export/decompress.h"
#include "export/snapshots.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>

enum { READ_BYTES_AT_ONCE = 32 << 10, SIZE_BYTES = 4, TABLE_NAME_SIZE = 64 };

#define SAY(step, ...) (FORMAT(playback->problem, __VA_ARGS__), step)

static void drop_used_input(struct playback *playback)
{
    struct bytes *input = &playback->input;

    if (playback->input_at)
        memmove(input->items, input->items + playback->input_at, input->count -= playback->input_at);
    playback->input_at = 0;
}

void playback_add(struct playback *playback, const void *bytes, size_t size)
{
    drop_used_input(playback);
    bytes_add(&playback->input, bytes, size);
}

ssize_t playback_read(struct playback *playback, int fd)
{
    drop_used_input(playback);
    ssize_t got = read(fd, bytes_room(&playback->input, READ_BYTES_AT_ONCE), READ_BYTES_AT_ONCE);
    playback->input.count += (size_t)MAX(got, 0);
    return got;
}

ssize_t playback_read_at(struct playback *playback, int fd, uint64_t offset, uint64_t most)
{
    drop_used_input(playback);
    ssize_t got =
        pread(fd, bytes_room(&playback->input, READ_BYTES_AT_ONCE), MIN(most, READ_BYTES_AT_ONCE), (off_t)offset);
    playback->input.count += (size_t)MAX(got, 0);
    return got;
}

void playback_jump(struct playback *playback)
{
    playback->input.count = playback->input_at = 0;
    playback->begun = true;
    playback->lost = false;
}

void playback_free(struct playback *playback)
{
    snapshot_release(&playback->snapshot);
    free(playback->input.items);
    *playback = (struct playback){ 0 };
}

static void unpack_tables(const struct playback *playback, struct unpacker *in, struct snapshot *fresh,
                          size_t *room_bytes)
{
    char name[TABLE_NAME_SIZE];

    while (in->symbols_left && !*in->failed) {
        enum table_id table = unpack_text(in, name, sizeof(name)) ? table_named(name) : TABLE_COUNT;
        uint64_t form = unpack_number(in);
        struct unpacker part = unpack_part(in);
        if (table == TABLE_COUNT || playback->unwanted & TABLE_BIT(table))
            continue;
        const struct section *old = form == FORM_WHOLE ? NULL : playback->snapshot.sections[table];
        bool sound = !fresh->sections[table] && form <= FORM_CHANGES && (old || form == FORM_WHOLE);
        if (sound)
            fresh->sections[table] =
                form == FORM_UNCHANGED ? section_hold(old) : changes_unpack(&part, table, old, room_bytes);
        *in->failed |= !sound || !fresh->sections[table];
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
    *in = (struct unpacker){
        plain + SIZE_BYTES, plain + SIZE_BYTES + symbol_count, symbol_count, 0, (size - SIZE_BYTES - symbol_count) * 8,
        in->failed
    };
    return plain;
}

void playback_peek_time(const uint8_t *body, size_t size, uint64_t *wall_ns)
{
    struct unpacker in = { .failed = &(bool){ false } };
    uint8_t *plain = open_body(body, size, &in);
    uint64_t time_ns = plain ? unpack_number(&in) : 0;

    if (plain && !*in.failed)
        *wall_ns = time_ns;
    free(plain);
}

static enum playback_step unpack_sample(struct playback *playback, struct unpacker in)
{
    size_t room_bytes = SNAPSHOT_MAX_BYTES;
    struct snapshot fresh = { 0 };

    fresh.wall_ns = unpack_number(&in);
    fresh.at.now_ns = unpack_number(&in);
    fresh.at.since_ns = unpack_number(&in);
    fresh.host = unpack_name(&in);
    fresh.simulated = unpack_number(&in);
    unpack_tables(playback, &in, &fresh, &room_bytes);
    if (*in.failed || !fresh.host) {
        snapshot_release(&fresh);
        return room_bytes
                   ? PLAYBACK_DAMAGED
                   : SAY(PLAYBACK_REFUSED, "a sample's rows are beyond the limit of %zu MiB", SNAPSHOT_MAX_BYTES >> 20);
    }
    snapshot_release(&playback->snapshot);
    playback->snapshot = fresh;
    return PLAYBACK_SAMPLE;
}

static enum playback_step refuse_size(struct playback *playback)
{
    return SAY(PLAYBACK_REFUSED, "a sample is beyond the limit of %zu MiB", FRAME_MAX_BYTES >> 20);
}

static enum playback_step decode(struct playback *playback, const struct frame *frame, const uint8_t *body)
{
    unsigned long long size = ZSTD_getFrameContentSize(body, frame->body_bytes);

    if (size >= ZSTD_CONTENTSIZE_ERROR || (frame->key_distance && frame->key_distance != playback->next_key_distance))
        return PLAYBACK_DAMAGED;
    if (size > FRAME_MAX_BYTES)
        return refuse_size(playback);
    struct unpacker in = { .failed = &(bool){ false } };
    uint8_t *plain = open_body(body, frame->body_bytes, &in);
    enum playback_step step = plain ? unpack_sample(playback, in) : PLAYBACK_DAMAGED;
    free(plain);
    return step;
}

/* Sets `begun` once the signature and a known version have been read. */
static enum playback_step begin(struct playback *playback, const uint8_t *bytes, size_t size)
{
    size_t reach = playback->noise_bytes + SIGNATURE_BYTES;
    const uint8_t *start = memmem(bytes, MIN(size, reach), RECORDING_SIGNATURE, SIGNATURE_BYTES);

    if (!start && size >= reach)
        return SAY(PLAYBACK_REFUSED, "not an rdmatop recording");
    if (!start || start + PREAMBLE_BYTES > bytes + size)
        return PLAYBACK_HUNGRY;
    uint64_t version = little_endian_get(start + SIGNATURE_BYTES, PREAMBLE_BYTES - SIGNATURE_BYTES);
    if (version != RECORDING_VERSION)
        return SAY(PLAYBACK_REFUSED, "a version %ju recording, %s than this rdmatop reads (%d)", (uintmax_t)version,
                   version ? "newer" : "older", RECORDING_VERSION);
    playback->input_at += (size_t)(start - bytes) + PREAMBLE_BYTES;
    playback->begun = true;
    playback->closed = false;
    return PLAYBACK_HUNGRY;
}

/* Takes one thing from the input, if it is all there. */
static enum playback_step take(struct playback *playback)
{
    size_t size = playback_unused(playback);
    struct frame frame;

    if (!size)
        return PLAYBACK_HUNGRY;
    const uint8_t *bytes = playback->input.items + playback->input_at;
    /* Recordings may be joined end to end. */
    if (!playback->begun || (size >= SIGNATURE_BYTES && memcmp(bytes, RECORDING_SIGNATURE, SIGNATURE_BYTES) == 0))
        return begin(playback, bytes, size);
    playback->closed = false;
    if (size < FRAME_HEADER_BYTES)
        return PLAYBACK_HUNGRY;
    size_t at = frame_find(bytes, size, &frame);
    if (at) {
        playback->input_at += MIN(at, size - FRAME_HEADER_BYTES + 1);
        return PLAYBACK_DAMAGED;
    }
    if (frame.body_bytes > FRAME_MAX_BYTES)
        return refuse_size(playback);
    if (size < frame_bytes(&frame))
        return PLAYBACK_HUNGRY;
    playback->input_at += frame_bytes(&frame);
    if ((playback->closed = !frame.body_bytes))
        return PLAYBACK_HUNGRY;
    enum playback_step step = decode(playback, &frame, bytes + FRAME_HEADER_BYTES);
    if (step == PLAYBACK_SAMPLE) {
        playback->frame = frame;
        playback->next_key_distance = frame.key_distance + frame_bytes(&frame);
    }
    return step;
}

enum playback_step playback_next(struct playback *playback)
{
    for (;;) {
        size_t before = playback->input_at;
        enum playback_step step = take(playback);
        if (step == PLAYBACK_DAMAGED) {
            playback->next_key_distance = 0;
            /* One stretch of damage is told once. */
            if (playback->lost)
                continue;
            playback->lost = true;
            return SAY(step, "damaged");
        }
        playback->lost &= step != PLAYBACK_SAMPLE;
        if (step != PLAYBACK_HUNGRY || playback->input_at == before)
            return step;
    }
}
