/* What all sources share. */
#pragma once

#include "backend/io/io.h"
#include "backend/settings.h"
#include "backend/store.h"
#include "model/host_rows.h"

#include <pthread.h>

enum { VLS_OF_HOST, VLS_OF_FABRIC, VLS_PART_COUNT };

struct backend {
    struct io *io;
    const struct settings *settings;
    const char *sysfs, *procfs;
    struct store *store;
    struct inventory *inventory;
    struct netlink_pool *netlinks;
    struct in_flight_limits *in_flight;
    struct access_cache *access_cache;
    _Atomic uint64_t ethtool_cost_ns; /* of reading every port's statistics once */
    _Atomic uint64_t qps_met_by_check;

    pthread_mutex_t lock; /* orders updates to the tables that several sources fill */
    const struct section *vls[VLS_PART_COUNT];
};

void backend_open(struct backend *backend, struct io *io, const struct settings *settings);
/* Only after every source has been released, which a collector never does. */
void backend_close(struct backend *backend);

/* Adds or replaces one row of the sources table. */
void backend_report(struct backend *backend, const struct source_row *report);
/* Drops tables that nobody wants any more, and the reports that explain only those. */
void backend_withdraw(struct backend *backend, table_set unwanted, table_set wanted);
/* Takes the caller's reference. */
void backend_publish_vls(struct backend *backend, unsigned part, const struct section *vls);

enum source_status source_status_of(int error);
/* Sets status and reason together. */
PRINTF_LIKE(3) void source_say(struct source_row *report, enum source_status status, const char *reason, ...);
