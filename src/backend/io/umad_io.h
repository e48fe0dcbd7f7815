/* The MAD calls of the Linux I/O backend, on libibumad. */
#pragma once

#include "backend/io/io.h"

int umad_io_open(struct io *io, const char *device, unsigned port, void **opened);
int umad_io_send(struct io *io, void *opened, const struct mad_address *to, const uint8_t *mad, size_t length,
                 unsigned timeout_ms, unsigned retries);
int umad_io_receive(struct io *io, void *opened, unsigned wait_ms, struct mad_packet *packet);
void umad_io_close(struct io *io, void *opened);
