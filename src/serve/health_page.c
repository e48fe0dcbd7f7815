#include "serve/health_page.h"

#include "model/host_rows.h"

#include <string.h>

static void add_line(struct byte_buffer *text, const char *subject, const char *reason)
{
    char line[400];

    FORMAT(line, "%.100s: %.250s\n", subject, reason ? reason : "no reason given");
    byte_buffer_add(text, line, strlen(line));
}

bool health_page_write(const struct snapshot *snapshot, table_set served, table_set required, struct byte_buffer *text)
{
    const struct field *reason = table_field(&sources_table, "reason");
    table_set working = 0, explained = 0;
    size_t before = text->count;

    SECTION_EACH (const struct source_row, source, snapshot->sections[TABLE_SOURCES])
        working |= source_status_at(source, &snapshot->at) == SOURCE_OK ? source->tables : 0;
    SECTION_EACH (const struct source_row, source, snapshot->sections[TABLE_SOURCES]) {
        bool is_late = source_status_at(source, &snapshot->at) == SOURCE_STALE;
        if (source->tables & (is_late ? served | required : required & ~working))
            add_line(text, source->name, field_value(reason, source, &snapshot->at).text);
        explained |= source->tables;
    }
    /* Just after the start, a source may not even have a row. */
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        if (required & ~explained & TABLE_BIT(table) && !snapshot->sections[table])
            add_line(text, tables[table]->name, "waiting for its first sample");
    bool healthy = text->count == before;
    if (healthy)
        byte_buffer_add(text, "ok\n", strlen("ok\n"));
    return healthy;
}
