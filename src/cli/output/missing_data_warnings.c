/* Warns when something that was asked for cannot be read, since an empty table would look like an idle one. */
#include "base/glob.h"
#include "base/text.h"
#include "cli/output/output.h"
#include "model/host_rows.h"
#include "recording/snapshot_file.h"

/* The reason's text is not part of the key, since it may hold a count that changes with every sample. */
static bool is_first_warning(struct missing_data *missing, const struct snapshot *snapshot, const char *subject,
                             enum source_status status)
{
    uint64_t key = hash_mix(hash_mix(text_hash(snapshot->host)) ^ text_hash(subject)) + status;
    bool warned = map_get(&missing->warned, key) != MAP_MISSING;

    map_put(&missing->warned, key, 0);
    return !warned;
}

static void warn_once(struct missing_data *missing, const struct snapshot *snapshot, const char *subject,
                      enum source_status status, const char *reason)
{
    bool of_many = missing->input.cluster;

    if (is_first_warning(missing, snapshot, subject, status))
        cli_warn("%s%s%s: %s", of_many ? snapshot->host : "", of_many ? ": " : "", subject, reason);
}

/* Warns of a source that leaves the `asked` tables empty, or the `awaited` ones late. False if it does neither. */
static bool warn_of_source(struct missing_data *missing, const struct snapshot *snapshot,
                           const struct source_row *source, table_set asked, table_set awaited)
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
    warn_once(missing, snapshot, source->name, status, why.text);
    return true;
}

static void warn_of_patterns(struct missing_data *missing, const struct snapshot *snapshot)
{
    const struct section *devices = snapshot->sections[TABLE_DEVICES];
    char subject[ERROR_SIZE];

    LIST_EACH (glob, missing->options->settings.include) {
        bool matched = !devices;
        SECTION_EACH (const struct device_row, device, devices)
            matched |= device->name && glob_matches(*glob, device->name, 0);
        if (!matched)
            warn_once(missing, snapshot, FORMAT(subject, "--device '%s'", *glob), SOURCE_UNAVAILABLE,
                      "it matches no device");
    }
}

void warn_of_missing_data(struct missing_data *missing, const struct snapshot *snapshot)
{
    const struct export_input *input = &missing->input;
    const struct source_row *devices = source_named(snapshot, "devices");
    bool is_first = is_first_warning(missing, snapshot, "", SOURCE_OK), shows_sources = missing->named & TABLE(SOURCES);
    table_set asked = missing->named;

    for (enum table_id table = 0; is_first && input->file && table < TABLE_COUNT; table++)
        if (missing->named & TABLE_BIT(table) && !snapshot->sections[table])
            cli_warn("%s has no table %s", input->stream->title, tables[table]->name);
    if (shows_sources || (input->file && snapshot_file_is_silent(input->file)))
        return;
    if (!input->file) {
        /* With no device, every other source would only say the same. */
        if (devices && warn_of_source(missing, snapshot, devices, TABLE(DEVICES), 0))
            return;
        /* For this host, that is said when the options are read. */
        if (input->cluster)
            warn_of_patterns(missing, snapshot);
        asked |= TABLE(PORTS) | (missing->options->fabric ? TABLE(FABRIC_PORTS) : 0);
    }
    SECTION_EACH (const struct source_row, source, snapshot->sections[TABLE_SOURCES])
        warn_of_source(missing, snapshot, source, asked, is_first ? asked : 0);
}
