/* Makes one finding of like faults on several of this host's ports. */
#pragma once

#include "model/finding_rows.h"

/* For a findings table that is in order and not shared yet. Each group takes the place and subject of its first row. */
void findings_gather(struct section *findings);
