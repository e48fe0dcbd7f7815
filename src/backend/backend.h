/* What all sources share, and the snapshot of what they have published. */
#pragma once

#include "backend/io/io.h"
#include "backend/settings.h"
#include "backend/store.h"
#include "model/host_rows.h"

#include <pthread.h>

struct backend {
    struct io *io;
    const struct settings *settings;
    const char *sysfs, *procfs;
    struct store *store;
    struct inventory *inventory;
    struct pci_bus *pci_bus;
    struct netlink_pool *netlinks;
    struct in_flight_limits *in_flight;
    struct access_cache *access_cache;
    struct process_traffic *traffic;
    _Atomic uint64_t ethtool_cost_ns; /* of reading every port's statistics once */
    _Atomic uint64_t qps_met_by_check;

    pthread_mutex_t lock; /* orders updates to the sources table, and guards `vls` */
    struct {
        const struct section *host, *fabric, *joined;
    } vls; /* the last join, and what it was made from */
};

void backend_open(struct backend *backend, struct io *io, const struct settings *settings);
/* Only after every source has been released. */
void backend_close(struct backend *backend);

/* Adds or replaces one row of the sources table. */
void backend_report(struct backend *backend, const struct source_row *report);
/* Drops tables that nobody wants any more, and the reports that explain only those. */
void backend_withdraw(struct backend *backend, table_set unwanted, table_set wanted);
/* Replaces the snapshot with the latest of every table. Its `vls` has the rows of both the host and the fabric. */
void backend_snapshot(struct backend *backend, struct snapshot *snapshot);

enum source_status source_status_of(int error);
/* Sets status and reason together. */
PRINTF_LIKE(3) void source_say(struct source_row *report, enum source_status status, const char *reason, ...);
