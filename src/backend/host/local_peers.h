/* The peers that the objects of one host reveal: by their cm_ids, and by pairs of QPs that are both on this host. */
#pragma once

#include "model/object_rows.h"

/* Gives each QP the addresses of its cm_id. Both must have their owners. Either section may be NULL. */
void peers_from_cm_ids(struct section *qps, const struct section *cm_ids);
/* Finds the QPs whose peer is another QP of this host. `ports` may be NULL. */
void peers_within_host(struct section *qps, const char *host, const struct section *ports);
