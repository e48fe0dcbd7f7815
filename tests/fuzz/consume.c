/* Rows from a file, another host or odd hardware can hold any value, and every reader must cope. */
#include "analysis/check/verdict.h"
#include "analysis/diff/diff.h"
#include "export/csv.h"
#include "export/json_write.h"
#include "export/perfetto.h"
#include "export/plain_text.h"
#include "export/prometheus.h"
#include "fuzz.h"
#include "model/columns.h"
#include "model/snapshot.h"
#include "recording/codec/decode.h"
#include "recording/codec/encode.h"
#include "report/report_data.h"

#include <jansson.h>
#include <stdlib.h>

void consumer_take(struct consumer *consumer, const struct snapshot *snapshot)
{
    if (!consumer->analysis)
        consumer->analysis = analysis_create(NULL, SECOND);
    snapshot_copy(&consumer->before, &consumer->judged);
    snapshot_copy(&consumer->judged, snapshot);
    struct snapshot as_stored = { 0 };
    snapshot_copy(&as_stored, snapshot);
    verdict_compute(&(struct verdict_options){ .whole_fabric = true, .offers_state = true }, &as_stored);
    snapshot_release(&as_stored);
    analysis_run(consumer->analysis, &consumer->judged);
    verdict_compute(&(struct verdict_options){ 0 }, &consumer->judged);
    /* Findings that came with the snapshot are the less trustworthy, so they are the ones to export. */
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        if (snapshot->sections[table])
            section_replace(&consumer->judged.sections[table], section_hold(snapshot->sections[table]));
}

static void show_section(const struct section *section, const struct moment *at)
{
    const struct table *table = tables[section->table];
    char text[VALUE_TEXT_SIZE];
    row_order order = { 0 };
    struct value value;

    for (const struct field *field = table->fields; field < table->fields + table->field_count; field++) {
        query_run(&(struct query){ .sort = field }, section, at, &order);
        LIST_EACH (position, order)
            fuzz_require_clean(field->key, cell_text(text, table, field, section_row(section, *position), at, &value));
    }
    free(order.items);
}

static void write_trace(FILE *out, const struct snapshot *snapshot, const struct selection *selection)
{
    struct perfetto_trace trace = { 0 };

    perfetto_write(out, snapshot, selection, &trace);
    fputs(PERFETTO_ENDING, out);
    perfetto_free(&trace);
}

static void write_csv(FILE *out, const struct snapshot *snapshot, const struct selection *selection)
{
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        if (selection->tables & TABLE_BIT(table) && snapshot->sections[table])
            csv_write(out, snapshot, &(struct selection){ .tables = TABLE_BIT(table) });
}

static const struct format {
    void (*write)(FILE *, const struct snapshot *, const struct selection *);
    bool is_json;
} formats[] = {
    { json_write, true },        { write_trace, true },       { write_csv, false },
    { prometheus_write, false }, { plain_text_write, false },
};

static void export_as(const struct format *format, const struct snapshot *snapshot)
{
    char *text;
    size_t size;
    json_error_t error = { 0 };
    FILE *out = open_memstream(&text, &size);

    /* The first rows of each table say enough, and the JSON is slow to parse. */
    format->write(out, snapshot, &(struct selection){ .tables = EVERY_TABLE, .limit = 12 });
    fclose(out);
    json_t *parsed = format->is_json ? json_loadb(text, size, JSON_DECODE_INT_AS_REAL, &error) : json_null();
    if (!parsed)
        fuzz_fail("not JSON: %s: %.200s", error.text, text + error.position - MIN(error.position, 100));
    json_decref(parsed);
    free(text);
}

static void record_and_replay(const struct snapshot *before, const struct snapshot *after)
{
    struct encoder encoder = { 0 };
    struct decoder decoder = { 0 };

    encoder_begin(&encoder, 1);
    encoder_add(&encoder, before);
    encoder_add(&encoder, after);
    decoder_add(&decoder, encoder.out.items, encoder.out.count);
    for (int sample = 0; sample < 2; sample++)
        if (decoder_next(&decoder) != DECODER_SAMPLE)
            fuzz_fail("our own recording is unreadable: %s", decoder.problem);
    decoder_free(&decoder);
    encoder_free(&encoder);
}

static void write_reports(const struct snapshot *before, const struct snapshot *after)
{
    struct report report = { .file_name = "fuzz" };
    FILE *out = fopen("/dev/null", "we");

    report_add_sample(&report, before);
    report_add_sample(&report, after);
    report_finish(&report);
    report_write_text(out, &report);
    report_write_html(out, &report);
    report_free(&report);
    fclose(out);
}

void consumer_finish(struct consumer *consumer, uint64_t choice)
{
    enum { USE_RECORD = ARRAY_LEN(formats), USE_SHOW, USE_REPORT, USE_COUNT };
    struct snapshot *last = &consumer->judged;
    const struct snapshot *before = consumer->before.host ? &consumer->before : last;
    uint64_t use = choice % USE_COUNT;

    if (!consumer->analysis)
        return;
    if (use == USE_RECORD)
        record_and_replay(before, last);
    if (use == USE_REPORT)
        write_reports(before, last);
    section_replace(&last->sections[TABLE_DIFFERENCES], diff_snapshots(before, last));
    verdict_compute(
        &(struct verdict_options){ .expected = { .active_ports = 2, .rate_bps = 1e11, .snapshot = before } }, last);
    for (enum table_id table = 0; use == USE_SHOW && table < TABLE_COUNT; table++)
        if (last->sections[table])
            show_section(last->sections[table], &last->at);
    if (use < ARRAY_LEN(formats))
        export_as(&formats[use], last);
    snapshot_release(last);
    snapshot_release(&consumer->before);
    analysis_destroy(consumer->analysis);
}
