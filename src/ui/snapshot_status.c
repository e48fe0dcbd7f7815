#include "ui/snapshot_status.h"

#include "base/text.h"

#include <string.h>

const struct finding_row *top_finding_among(const struct section *findings)
{
    SECTION_EACH (const struct finding_row, finding, findings)
        if (!finding->silenced)
            return finding;
    return NULL;
}

const struct finding_row *top_finding(const struct snapshot *snapshot)
{
    return top_finding_among(snapshot->sections[TABLE_FINDINGS]);
}

enum role severity_role(unsigned severity)
{
    return severity == SEVERITY_CRITICAL ? ROLE_CRITICAL : severity == SEVERITY_WARNING ? ROLE_WARNING : ROLE_DIM;
}

const char *severity_mark(unsigned severity)
{
    return severity == SEVERITY_CRITICAL ? "!!" : severity == SEVERITY_WARNING ? "!" : "i";
}

bool devx_is_possible(const struct snapshot *snapshot, const char *device)
{
    SECTION_EACH (const struct device_row, row, snapshot->sections[TABLE_DEVICES])
        if ((!device || row->name == device) && words_have("mlx5", row->driver))
            return true;
    return false;
}

const void *row_of_port(const struct snapshot *snapshot, enum table_id table, uint64_t guid, uint32_t port)
{
    const struct section *section = snapshot->sections[table];
    const struct field *guid_field = table_field(tables[table], "guid"),
                       *port_field = table_field(tables[table], "port");

    for (size_t i = 0; i < section_count(section); i++) {
        const void *row = section_row(section, i);
        if (field_value(guid_field, row, &snapshot->at).whole == guid &&
            (!port_field || field_value(port_field, row, &snapshot->at).whole == port))
            return row;
    }
    return NULL;
}
