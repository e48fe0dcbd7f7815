/* Headings for the kinds of finding. */
#pragma once

#include "model/finding_rows.h"

enum { FINDING_TITLE_SIZE = 40 };

/* "Link down" for link_down. */
const char *finding_title(char out[FINDING_TITLE_SIZE], enum finding_kind kind);
