/* Parses what `lldpcli -f json0 show neighbors` prints. */
#pragma once

#include "model/roce_rows.h"

/* Rows of lldp_neighbors, one for each interface, that have no device yet. NULL if the text is not such a reply. */
struct section *lldp_reply_parse(const char *text, size_t length);
