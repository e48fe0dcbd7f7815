#include "ui/snapshot_status.h"

#include "base/text.h"

#include <string.h>

const struct finding_row *top_finding(const struct snapshot *snapshot)
{
    SECTION_EACH (const struct finding_row, finding, snapshot->sections[TABLE_FINDINGS])
        if (!finding->silenced)
            return finding;
    return NULL;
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
