/* The recording format and the JSON reader, on bytes in memory: whole, cut, damaged and hostile. */
#include "analysis/analysis.h"
#include "base/text.h"
#include "export/json_read.h"
#include "export/plain_text.h"
#include "export/prometheus.h"
#include "model/object_rows.h"
#include "recording/codec/decode.h"
#include "recording/codec/encode.h"
#include "recording/codec/table_delta.h"
#include "samples.h"

#include <string.h>

#define SMALL_HOST "is3,qps=12"
#define SMALL_TABLES (TABLE(DEVICES) | TABLE(PORTS) | TABLE(RESOURCES))

static void assert_same_json(const struct snapshot *a, const struct snapshot *b)
{
    char *first = text_of(json_write, a), *second = text_of(json_write, b);
    size_t at = 0;

    while (first[at] && first[at] == second[at])
        at++;
    if (first[at] != second[at])
        fail_msg("%.200s\n%.200s", first + at - MIN(at, 100), second + at - MIN(at, 100));
    free(first);
    free(second);
}

static void pass_through(struct encoder *encoder, struct decoder *decoder, const struct snapshot *snapshot)
{
    assert_true(encoder_add(encoder, snapshot));
    decoder_add(decoder, encoder->out.items, encoder->out.count);
    encoder->out.count = 0;
    assert_int_equal(decoder_next(decoder), DECODER_SAMPLE);
    assert_same_json(snapshot, &decoder->snapshot);
}

/* Ages and staleness are derived when a row is read, so the rows must agree at a later moment too. */
static void every_scenario_comes_back_exactly(void **state)
{
    static const char *const specs[] = { "ndr,hosts=16,qps=300,odd=1,churn=1,dead=2",
                                         "huge,hosts=60",
                                         "is3",
                                         "opa",
                                         "xdr,hosts=16,qps=50",
                                         "qps,qps=500,hosts=4",
                                         "roce",
                                         "efa",
                                         "vfs" };

    for (size_t i = 0; i < ARRAY_LEN(specs); i++) {
        struct rig *rig = rig_open(specs[i]);
        struct analysis *analysis = analysis_create(NULL, SECOND);
        struct encoder encoder = { 0 };
        struct decoder decoder = { 0 };
        encoder_begin(&encoder, 1);
        for (int second = 0; second < 4; second++) {
            if (second == 2 && i == 0) {
                assert_int_equal(sim_cut_cable(rig->sim, "gpu-017 mlx5_2", 1), 0);
                sim_advance(rig->sim, 20 * SECOND);
            }
            struct snapshot *snapshot = next_sample(rig, EVERY_TABLE & ~ANALYSIS_TABLES);
            analysis_run(analysis, snapshot);
            pass_through(&encoder, &decoder, snapshot);
        }
        assert_true(section_count(decoder.snapshot.sections[TABLE_PORTS]) > 0);
        decoder.snapshot.at = rig->snapshot.at = (struct moment){ .now_ns = rig->snapshot.at.now_ns + 4 * SECOND };
        assert_same_json(&rig->snapshot, &decoder.snapshot);
        decoder_free(&decoder);
        encoder_free(&encoder);
        analysis_destroy(analysis);
        rig_close(rig);
    }
}

/* Rows are added, removed and reordered, and counters take any value. */
static void shuffled_rows_and_extreme_counters_come_back(void **state)
{
    struct snapshot snapshot = { .host = "test", .wall_ns = START_NS };
    struct encoder encoder = { 0 };
    struct decoder decoder = { 0 };
    uint64_t noise = 1;

    encoder_begin(&encoder, 1);
    for (int round = 0; round < 200; round++) {
        struct section *counters = section_create(TABLE_COUNTERS, 0);
        snapshot.at.now_ns += SECOND;
        for (uint64_t left = (noise = hash_mix(noise)) % 20; left; left--) {
            struct counter_row *row = section_add(counters);
            noise = hash_mix(noise);
            row_stamp(&row->head, snapshot.at.now_ns - noise % SECOND, SECOND);
            row->device = row->name = "any";
            ROW_SET(row, port, (uint32_t)(noise % 12));
            row->counter.shift = noise >> 20 & 2;
            counter_advance(&row->counter, hash_mix(noise + 1) >> noise % 64, 64, 0);
            counter_advance(&row->counter, noise % 7 ? hash_mix(noise + 2) >> noise % 61 : UINT64_MAX, 64,
                            noise % SECOND);
        }
        section_replace(&snapshot.sections[TABLE_COUNTERS], counters);
        pass_through(&encoder, &decoder, &snapshot);
    }
    snapshot_release(&snapshot);
    decoder_free(&decoder);
    encoder_free(&encoder);
}

static void command_lines_are_not_recorded(void **state)
{
    struct snapshot snapshot = { .host = "test", .sections[TABLE_PROCESSES] = section_create(TABLE_PROCESSES, 1) };
    struct process_row *process = section_add((struct section *)snapshot.sections[TABLE_PROCESSES]);
    struct packer packer = { 0 };

    process->comm = name_of("trainer");
    FORMAT(process->command, "trainer --token=hunter2");
    table_delta_encode(&packer, snapshot.sections[TABLE_PROCESSES], NULL);
    assert_non_null(memmem(packer.symbols.items, packer.symbols.count, "trainer", 7));
    assert_null(memmem(packer.symbols.items, packer.symbols.count, "hunter2", 7));
    packer_free(&packer);
    snapshot_release(&snapshot);
}

/* Fills `ends` with the offset after each sample. */
static void record_small(struct encoder *encoder, size_t count, size_t *ends)
{
    struct rig *rig = rig_open(SMALL_HOST);

    encoder_begin(encoder, 1);
    for (size_t i = 0; i < count; i++) {
        assert_true(encoder_add(encoder, next_sample(rig, SMALL_TABLES)));
        ends[i] = encoder->out.count;
    }
    encoder_end(encoder);
    rig_close(rig);
}

struct outcome {
    size_t samples, problems;
    bool closed;
};

static struct outcome play(const uint8_t *bytes, size_t size, size_t piece)
{
    struct decoder decoder = { 0 };
    struct outcome outcome = { 0 };
    enum decoder_step step = DECODER_NEEDS_INPUT;

    for (size_t at = 0; at < size && step != DECODER_REFUSED; at += piece) {
        decoder_add(&decoder, bytes + at, MIN(piece, size - at));
        do {
            step = decoder_next(&decoder);
            outcome.samples += step == DECODER_SAMPLE;
            outcome.problems += step > DECODER_SAMPLE;
        } while (step == DECODER_SAMPLE || step == DECODER_DAMAGED);
    }
    outcome.closed = decoder.closed;
    decoder_free(&decoder);
    return outcome;
}

static void a_cut_at_any_byte_keeps_the_whole_samples(void **state)
{
    struct encoder encoder = { 0 };
    size_t ends[4];

    record_small(&encoder, ARRAY_LEN(ends), ends);
    for (size_t size = 0, whole = 0; size <= encoder.out.count; size++) {
        whole += whole < ARRAY_LEN(ends) && size == ends[whole];
        struct outcome outcome = play(encoder.out.items, size, size % 2 ? 7 : 4096);
        assert_int_equal(outcome.samples, whole);
        assert_int_equal(outcome.problems, 0);
        assert_int_equal(outcome.closed, size == encoder.out.count);
    }
    encoder_free(&encoder);
}

static void damage_is_told_once_and_costs_one_run_of_samples(void **state)
{
    struct encoder encoder = { 0 };
    size_t ends[63], unnoticed = 0;

    record_small(&encoder, ARRAY_LEN(ends), ends);
    for (size_t at = ends[1]; at < ends[2]; at++) {
        encoder.out.items[at] ^= 0xff;
        struct outcome outcome = play(encoder.out.items, encoder.out.count, 1000);
        /* A few bytes of a zstd frame do not affect its content or its checksum. */
        assert_in_range(outcome.problems, 0, 1);
        assert_int_equal(outcome.samples, outcome.problems ? 2 + 3 : ARRAY_LEN(ends));
        unnoticed += !outcome.problems;
        encoder.out.items[at] ^= 0xff;
    }
    assert_true(unnoticed < 4);
    encoder_free(&encoder);
}

static void export_all(const struct snapshot *snapshot)
{
    free(text_of(json_write, snapshot));
    free(text_of(plain_text_write, snapshot));
    free(text_of(prometheus_write, snapshot));
}

static void mutate(uint8_t *bytes, size_t size, uint64_t *noise)
{
    for (int i = 0; size && i < 2; i++) {
        *noise = hash_mix(*noise);
        bytes[*noise % size] = (uint8_t)(*noise >> 32);
    }
}

/* Checksums catch accidental damage before this point, but not a crafted file. */
static void forged_rows_are_refused_or_harmless(void **state)
{
    struct rig *rig = rig_open("roce,qps=20");
    struct snapshot old = *next_sample(rig, EVERY_TABLE);
    size_t accepted = 0, refused = 0;
    uint64_t noise = 1;

    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        section_hold(old.sections[table]);
    const struct snapshot *fresh = next_sample(rig, EVERY_TABLE);
    for (unsigned round = 0; round < 6000; round++) {
        enum table_id table = round % TABLE_COUNT;
        const struct section *before = round / TABLE_COUNT % 2 ? old.sections[table] : NULL;
        struct packer packer = { 0 };
        struct snapshot forged = { .host = "test" };
        size_t room_bytes = 1 << 20;
        bool failed = false;
        if (!section_count(fresh->sections[table]))
            continue;
        table_delta_encode(&packer, fresh->sections[table], before);
        pack_align(&packer);
        mutate(packer.symbols.items, packer.symbols.count, &noise);
        mutate(packer.bits.items, packer.bits.count, &noise);
        struct unpacker in = { packer.symbols.items,  byte_buffer_room(&packer.bits, 1) - packer.bits.count,
                               packer.symbols.count,  0,
                               packer.bits.count * 8, &failed };
        forged.sections[table] = table_delta_decode(&in, table, before, false, &room_bytes);
        ++*(forged.sections[table] ? &accepted : &refused);
        export_all(&forged);
        snapshot_release(&forged);
        packer_free(&packer);
    }
    assert_true(accepted > 100 && refused > 100);
    snapshot_release(&old);
    rig_close(rig);
}

static void mangled_json_is_refused_or_harmless(void **state)
{
    struct rig *rig = rig_open(SMALL_HOST);
    char *sound = text_of(json_write, next_sample(rig, SMALL_TABLES | TABLE(SMS) | TABLE(QPS)));
    size_t size = strlen(sound), accepted = 0, refused = 0;
    char *text = allocate(size + 1, 1);
    uint64_t noise = 1;

    for (int round = 0; round < 1500; round++) {
        struct snapshot snapshot = { 0 };
        mutate(memcpy(text, sound, size + 1), size, &noise);
        struct json_reader reader;
        json_reader_start(&reader, -1, text, round % 10 ? size : noise % size + 1);
        bool read = json_read(&reader, &snapshot);
        assert_true(read || *reader.input.error);
        ++*(read ? &accepted : &refused);
        if (read)
            export_all(&snapshot);
        snapshot_release(&snapshot);
        json_reader_free(&reader);
    }
    assert_true(accepted > 20 && refused > 100);
    free(text);
    free(sound);
    rig_close(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_scenario_comes_back_exactly),
        cmocka_unit_test(shuffled_rows_and_extreme_counters_come_back),
        cmocka_unit_test(command_lines_are_not_recorded),
        cmocka_unit_test(a_cut_at_any_byte_keeps_the_whole_samples),
        cmocka_unit_test(damage_is_told_once_and_costs_one_run_of_samples),
        cmocka_unit_test(forged_rows_are_refused_or_harmless),
        cmocka_unit_test(mangled_json_is_refused_or_harmless),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
