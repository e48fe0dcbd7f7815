/* Saying when what was asked for cannot be seen, since an empty table would pass for a quiet one. */
#include "base/glob.h"
#include "base/text.h"
#include "cli/options/share.h"
#include "model/host_rows.h"
#include "recording/snapshot_file.h"

/* Not by the words of the reason, which may hold a count that changes with every sample. */
static bool is_news(struct gaps *gaps, const struct snapshot *snapshot, const char *subject, enum source_status status)
{
    uint64_t key = hash_mix(hash_mix(text_hash(snapshot->host)) ^ text_hash(subject)) + status;
    bool told = map_get(&gaps->told, key) != MAP_MISSING;

    map_put(&gaps->told, key, 0);
    return !told;
}

static void tell(struct gaps *gaps, const struct snapshot *snapshot, const char *subject, enum source_status status,
                 const char *reason)
{
    bool of_many = gaps->input.cluster;

    if (is_news(gaps, snapshot, subject, status))
        cli_warn("%s%s%s: %s", of_many ? snapshot->host : "", of_many ? ": " : "", subject, reason);
}

/* Tells of a source that leaves the `asked` tables empty, or the `awaited` ones late. False if it does neither. */
static bool tell_of_source(struct gaps *gaps, const struct snapshot *snapshot, const struct source_row *source,
                           table_set asked, table_set awaited)
{
    enum source_status status = source_status_at(source, &snapshot->at);
    bool empty = true;

    if (!source->name || status == SOURCE_OK || !((status == SOURCE_STALE ? awaited : asked) & source->tables))
        return false;
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        empty &= !(asked & source->tables & TABLE_BIT(table)) || !section_count(snapshot->sections[table]);
    struct value why = field_value(table_field(&sources_table, "reason"), source, &snapshot->at);
    if (!why.type || (!empty && status != SOURCE_STALE))
        return false;
    tell(gaps, snapshot, source->name, status, why.text);
    return true;
}

static void tell_of_patterns(struct gaps *gaps, const struct snapshot *snapshot)
{
    const struct section *devices = snapshot->sections[TABLE_DEVICES];
    char subject[ERROR_SIZE];

    LIST_EACH (glob, gaps->options->settings.include) {
        bool matched = !devices;
        SECTION_EACH (const struct device_row, device, devices)
            matched |= device->name && glob_matches(*glob, device->name, 0);
        if (!matched)
            tell(gaps, snapshot, FORMAT(subject, "--device '%s'", *glob), SOURCE_UNAVAILABLE, "it matches no device");
    }
}

void gaps_explain(struct gaps *gaps, const struct snapshot *snapshot)
{
    const struct export_input *input = &gaps->input;
    const struct source_row *devices = source_named(snapshot, "devices");
    bool is_first = is_news(gaps, snapshot, "", SOURCE_OK), shows_sources = gaps->named & TABLE(SOURCES);
    table_set asked = gaps->named;

    for (enum table_id table = 0; is_first && input->file && table < TABLE_COUNT; table++)
        if (gaps->named & TABLE_BIT(table) && !snapshot->sections[table])
            cli_warn("%s has no table %s", input->stream->title, tables[table]->name);
    if (shows_sources || (input->file && snapshot_file_is_silent(input->file)))
        return;
    if (!input->file) {
        /* With no device, every other source would only say the same. */
        if (devices && tell_of_source(gaps, snapshot, devices, TABLE(DEVICES), 0))
            return;
        /* For this host, that is said when the options are read. */
        if (input->cluster)
            tell_of_patterns(gaps, snapshot);
        asked |= TABLE(PORTS) | (gaps->options->fabric ? TABLE(FABRIC_PORTS) : 0);
    }
    SECTION_EACH (const struct source_row, source, snapshot->sections[TABLE_SOURCES])
        tell_of_source(gaps, snapshot, source, asked, is_first ? asked : 0);
}
