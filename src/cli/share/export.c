/* Writing snapshots to a file or a pipe. */
#include "base/text.h"
#include "cli/cli.h"
#include "export/json.h"
#include "export/output.h"
#include "export/plain.h"
#include "model/host_rows.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct format {
    void (*write)(FILE *out, const struct snapshot *snapshot, const struct selection *selection);
    table_set left_out; /* of the usual tables */
};

static const struct format json_format = { .write = json_write };
static const struct format plain_format = { plain_write, TABLE(COUNTERS) | TABLE(GIDS) | TABLE(PKEYS) };

static void take_json(struct options *options, const char *value)
{
    options->format = &json_format;
}

static void take_count(struct options *options, const char *value)
{
    options->count = option_number("--count", value, 0, UINT32_MAX);
    options->count_given = true;
}

static void take_output(struct options *options, const char *value)
{
    options->output = value;
}

static void take_tables(struct options *options, const char *value)
{
    char name[64];

    do {
        size_t length = strcspn(value, ",");
        enum table_id table = table_named(text_trim(FORMAT(name, "%.*s", (int)length, value)));
        if (table == TABLE_COUNT)
            cli_refuse("--tables: there is no table '%s'; rdmatop --help lists them", name);
        options->selection.tables |= TABLE_BIT(table);
        value += length;
    } while (*value++);
}

static void take_filter(struct options *options, const char *value)
{
    options->selection.filter = value;
}

static void take_sort(struct options *options, const char *value)
{
    options->selection.sort = value;
}

static void take_limit(struct options *options, const char *value)
{
    options->selection.limit = option_number("--limit", value, 1, UINT32_MAX);
}

static const struct option_spec specs[] = {
    { "json", 0, NULL, "Write JSON, one document a line", take_json },
    { "count", 'n', "N", "Snapshots to write (1); 0 for no end", take_count },
    { "output", 'o', "FILE", "Write to this file", take_output },
    { "tables", 0, "A,B", "Collect and write only these tables", take_tables },
    { "filter", 0, "EXPR", "Keep matching rows: a word, or 'state=ERR and comm~nccl'", take_filter },
    { "sort", 0, "FIELD", "Order rows, amounts largest first; +FIELD or -FIELD sets the direction", take_sort },
    { "limit", 0, "N", "Write at most N rows of each table", take_limit },
};
const struct option_group export_options = OPTION_GROUP("Exports", specs);

bool export_is_wanted(const struct options *options)
{
    const struct selection *selection = &options->selection;
    return options->format || options->output || options->count_given || selection->tables || selection->filter ||
           selection->sort || selection->limit || !isatty(STDOUT_FILENO);
}

/* What was asked for by name and is missing or late deserves a word, since `sources` may not be in the export. */
static void explain_gaps(const struct snapshot *snapshot, table_set named)
{
    const struct field *reason = table_field(&sources_table, "reason");

    SECTION_EACH (const struct source_row, source, named & TABLE(SOURCES) ? NULL : snapshot->sections[TABLE_SOURCES]) {
        bool empty = true;
        for (enum table_id table = 0; table < TABLE_COUNT; table++)
            empty &= !(named & source->tables & TABLE_BIT(table)) || !section_count(snapshot->sections[table]);
        enum source_status status = source_status_at(source, &snapshot->at);
        if (named & source->tables && status != SOURCE_OK && (empty || status == SOURCE_STALE))
            cli_warn("%s: %s", source->name, field_value(reason, source, &snapshot->at).text);
    }
}

static struct demand demand_of(const struct options *options, table_set named)
{
    struct demand demand = { .live = options->selection.tables };

    /* Alone, the sources table would have nothing to tell of. */
    if (demand.live == TABLE(SOURCES))
        demand.live = tables_flagged(TABLE_USUAL) & ~(options->fabric ? 0 : tables_flagged(TABLE_FABRIC));
    if (options->fabric && named & TABLE(VLS)) {
        demand.fabric_vls = true;
        demand.live |= TABLE(FABRIC_NODES);
    }
    return demand;
}

int export_run(struct options *options, struct feed *feed)
{
    const struct format *format = options->format ? options->format : &plain_format;
    struct selection *selection = &options->selection;
    table_set named = selection->tables, beyond = options->fabric ? 0 : tables_flagged(TABLE_FABRIC);
    struct snapshot snapshot = { 0 };
    struct output output;
    char mistake[ERROR_SIZE];

    if (named & beyond)
        cli_refuse("the table %s needs --fabric", tables[__builtin_ctzll(named & beyond)]->name);
    if (!named)
        selection->tables = tables_flagged(TABLE_USUAL) & ~format->left_out & ~beyond;
    if (!selection_check(selection, mistake))
        cli_refuse("%s", mistake);
    struct demand demand = demand_of(options, named);
    int error = output_prepare(&output, options->output, false);
    for (uint64_t written = 0; !error && (!options->count || written < options->count); written++) {
        if (!feed->next(feed, &demand, written + 1 != options->count, &snapshot) || (error = output_begin(&output)))
            break;
        format->write(output.stream, &snapshot, selection);
        error = output_end(&output);
        if (!written)
            explain_gaps(&snapshot, named);
    }
    if (error)
        cli_fail(EXIT_FAILURE, "cannot write %s: %s", options->output ? options->output : "the output",
                 output_error_text(error));
    if (feed->error)
        cli_fail(EXIT_FAILURE, "%s", feed->error);
    return EXIT_SUCCESS;
}
