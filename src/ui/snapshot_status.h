/* What a snapshot says about its own sources, findings and blind spots. */
#pragma once

#include "model/finding_rows.h"
#include "ui/ui.h"

/* The first finding that is in force, which is the worst; NULL if there is none. */
const struct finding_row *top_finding(const struct snapshot *snapshot);
const struct finding_row *top_finding_among(const struct section *findings);
enum role severity_role(unsigned severity);
/* A mark that tells severities apart without colour. */
const char *severity_mark(unsigned severity);
/* Whether that device, or for NULL any, can hold objects that the kernel does not track. */
bool devx_is_possible(const struct snapshot *snapshot, const char *device);
/* The row of a table that has that GUID, and that port if the table has ports; NULL if there is none. */
const void *row_of_port(const struct snapshot *snapshot, enum table_id table, uint64_t guid, uint32_t port);
