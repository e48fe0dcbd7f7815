/* The LLDP call of the Linux I/O backend. */
#pragma once

#include "backend/io/io.h"

int lldpcli_neighbors(struct io *io, unsigned wait_ms, struct byte_buffer *reply);
