/* The GID and P_Key tables of a port. Each entry is a file, and on mlx5 each P_Key is a firmware command. */
#pragma once

#include "backend/device/device_thread_pool.h"

struct cached_table {
    const struct section *rows;
    uint64_t read_ns;
    struct port_status port; /* when they were read */
};

/* Zeroed means not read yet. */
struct gid_pkey_tables {
    struct cached_table gids, pkeys;
};

/* Adds rows to the tables in `wanted`. The files are read once a minute, and when the port changes. */
void gid_pkey_tables_add(struct gid_pkey_tables *gids_pkeys, struct device_task *task, const struct port_status *port,
                         table_set wanted);
void gid_pkey_tables_free(struct gid_pkey_tables *gids_pkeys);
