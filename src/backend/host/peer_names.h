/* Names the host at a QP's peer address, from what is at hand. It never asks DNS, which can take seconds. */
#pragma once

#include "backend/source.h"
#include "model/object_rows.h"

/* A RoCE v2 GID in the IPv4-mapped form gives that IP address. */
struct name_id address_of_gid(const uint8_t gid[16]);
/* The IP address or GID in a cm_id's address, in the same form, and without the port. `text` may be NULL. */
struct name_id address_of_endpoint(const char *text);
/* Sets the peer's host and device from a node description such as "gpu-017 mlx5_0", if it names a host. */
void peer_name_from_description(struct qp_row *qp, const char *description);

/* The first name that /etc/hosts has for an address, interned; or NULL. */
const char *hosts_file_name_of(struct io *io, const char *address);
/* Names the peers that have an address and no host yet, from this host's ports, the fabric's tables and /etc/hosts. */
void peers_name(const struct source_poll *poll, struct section *qps);
