/*
 * Fuzzes the decoder of recordings. Checksums would reject nearly every mutation, so an input that lacks the signature
 * is read as uncompressed samples, each after its length, and is compressed and framed here.
 */
#include "fuzz.h"
#include "model/stored_field.h"
#include "recording/codec/decode.h"
#include "recording/codec/encode.h"

#include <stdlib.h>
#include <string.h>
#include <zstd.h>

enum { LENGTH_BYTES = 2, SIZE_BYTES = 4, MAX_ROWS = 200, MAX_SAMPLES = 4 };

/* A few valid bytes can stand for a million equal rows, which would only slow the search. */
/* NOLINTNEXTLINE(misc-no-recursion): hosts nest only one level deep. */
static bool snapshot_has_long_table(struct unpacker in, bool is_first_host)
{
    char text[8];

    for (int times = 0; times < 3; times++)
        unpack_number(&in);
    unpack_text(&in, text, sizeof(text));
    unpack_number(&in);
    while (in.symbols_left && !*in.failed) {
        unpack_text(&in, text, sizeof(text));
        bool is_host = unpack_number(&in) == FORM_HOST;
        struct unpacker nested = unpack_nested(&in);
        if (is_host && is_first_host && snapshot_has_long_table(nested, false))
            return true;
        uint64_t rows = !is_host && nested.symbols_left ? unpack_number(&nested) : 0;
        if (rows > MAX_ROWS && rows <= UINT32_MAX)
            return true;
    }
    return false;
}

static bool has_long_table(const uint8_t *plain, size_t size)
{
    size_t symbols = size < SIZE_BYTES ? SIZE_MAX : little_endian_get(plain, SIZE_BYTES);

    if (symbols > size || symbols + SIZE_BYTES > size)
        return false;
    struct unpacker in = { .symbols = plain + SIZE_BYTES,
                           .symbols_left = symbols,
                           .bits = plain + SIZE_BYTES + symbols,
                           .bit_count = (size - SIZE_BYTES - symbols) * 8,
                           .failed = &(bool){ false } };
    return snapshot_has_long_table(in, true);
}

static void add_wrapped(struct decoder *decoder, const uint8_t *data, size_t size)
{
    struct frame frame = { 0 };

    decoder_jump(decoder);
    for (unsigned samples = 0; size > LENGTH_BYTES && samples < MAX_SAMPLES; samples++) {
        size_t length = MIN(little_endian_get(data, LENGTH_BYTES), size - LENGTH_BYTES);
        if (has_long_table(data + LENGTH_BYTES, length))
            return;
        size_t room = ZSTD_compressBound(length);
        uint8_t *wrapped = allocate(FRAME_HEADER_BYTES + room, 1);
        frame.body_bytes = (uint32_t)ZSTD_compress(wrapped + FRAME_HEADER_BYTES, room, data + LENGTH_BYTES, length, 1);
        frame_put(wrapped, &frame);
        decoder_add(decoder, wrapped, frame_bytes(&frame));
        frame.key_distance += (uint32_t)frame_bytes(&frame);
        free(wrapped);
        data += LENGTH_BYTES + length;
        size -= LENGTH_BYTES + length;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct decoder decoder = { 0 };
    struct consumer consumer = { 0 };

    if (size >= SIGNATURE_BYTES && memcmp(data, RECORDING_SIGNATURE, SIGNATURE_BYTES) == 0)
        decoder_add(&decoder, data, size);
    else
        add_wrapped(&decoder, data, size);
    for (enum decoder_step step; (step = decoder_next(&decoder)) != DECODER_NEEDS_INPUT && step != DECODER_REFUSED;)
        for (size_t i = 0; step == DECODER_SAMPLE && i < MIN(decoder.round.count, MAX_SAMPLES); i++)
            consumer_take(&consumer, &decoder.round.items[i]);
    consumer_finish(&consumer, size);
    decoder_free(&decoder);
    return 0;
}

static void add_number(struct byte_buffer *bytes, size_t number, size_t size)
{
    little_endian_put(byte_buffer_room(bytes, size), number, size);
    bytes->count += size;
}

static void add_sample(struct encoder *encoder, const struct snapshot *snapshot, struct byte_buffer *plain)
{
    const struct packer *sample = &encoder->sample;

    encoder_add(encoder, snapshot);
    add_number(plain, SIZE_BYTES + sample->symbols.count + sample->bits.count, LENGTH_BYTES);
    add_number(plain, sample->symbols.count, SIZE_BYTES);
    byte_buffer_add(plain, sample->symbols.items, sample->symbols.count);
    byte_buffer_add(plain, sample->bits.items, sample->bits.count);
}

/* Gives one field an extreme value, none, or that of another row. */
static void scramble(struct section *section, uint64_t noise)
{
    const struct table *table = tables[section->table];
    struct stored_field stored = stored_field_of(&table->fields[noise % table->field_count]);
    void *row = section_row(section, (noise >> 8) % section->count);
    const void *other = section_row(section, (noise >> 16) % section->count);
    const uint64_t numbers[] = { noise >> 40 & 7, UINT8_MAX, UINT16_MAX, UINT32_MAX, UINT64_MAX, noise >> noise % 64 };
    uint64_t number = numbers[(noise >> 24) % ARRAY_LEN(numbers)];

    if (!stored.kind || stored.storage == STORE_DERIVED || (stored.storage == STORE_CHARS && row == other))
        return;
    if (stored.kind == STORED_COUNTER)
        counter_advance(stored_counter(&stored, row), number, 64, UINT64_C(1) << (noise >> 32) % 40);
    else if (noise >> 62 == 0)
        stored_put(&stored, section, row, ABSENT);
    else if (stored.field->names)
        stored_put(&stored, section, row, value_of_text(stored.field->names[number % stored.field->name_count]));
    else if (noise >> 62 == 1 || stored.kind == STORED_TEXT)
        stored_put(&stored, section, row, stored_get(&stored, other));
    else
        stored_put(&stored, section, row,
                   stored.kind == STORED_REAL ? REAL((double)(int64_t)number / 4) : WHOLE(number));
}

/* Values are stored as differences, so random byte changes seldom give odd rows that still refer to each other. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    struct decoder decoder = { 0 };
    struct encoder encoder = { 0 };
    struct byte_buffer plain = { 0 };
    uint64_t noise = seed;

    if (seed % 2)
        add_wrapped(&decoder, data, size);
    while (decoder_next(&decoder) == DECODER_SAMPLE) {
        struct snapshot changed = { .at = decoder.snapshot.at, .wall_ns = decoder.snapshot.wall_ns, .host = "fuzz" };
        for (enum table_id table = 0; table < TABLE_COUNT; table++) {
            struct section *section = fuzz_copy_section(decoder.snapshot.sections[table]);
            for (uint64_t left = section_count(section) ? (noise = hash_mix(noise)) % 8 : 0; left; left--)
                scramble(section, noise = hash_mix(noise));
            changed.sections[table] = section;
        }
        add_sample(&encoder, &changed, &plain);
        snapshot_release(&changed);
    }
    bool fits = plain.count && plain.count <= max_size;
    if (fits)
        memcpy(data, plain.items, plain.count);
    free(plain.items);
    encoder_free(&encoder);
    decoder_free(&decoder);
    return fits ? plain.count : LLVMFuzzerMutate(data, size, max_size);
}

static void keep_run(const struct snapshot run[2])
{
    struct encoder encoder = { 0 };
    struct byte_buffer plain = { 0 };

    encoder_begin(&encoder, 1);
    add_sample(&encoder, &run[0], &plain);
    add_sample(&encoder, &run[1], &plain);
    encoder_end(&encoder);
    fuzz_keep_seed(plain.items, plain.count);
    fuzz_keep_seed(encoder.out.items, encoder.out.count);
    encoder.out.count = 0;
    encoder_begin(&encoder, 2);
    struct snapshot hosts[2] = { run[0], run[1] };
    hosts[1].host = "other";
    for (int sample = 0; sample < 2; sample++)
        encoder_add_round(&encoder, &(struct round){ .items = hosts, .count = 2 });
    fuzz_keep_seed(encoder.out.items, encoder.out.count);
    free(plain.items);
    encoder_free(&encoder);
}

void fuzz_make_seeds(void)
{
    fuzz_each_run(keep_run);
}
