#include "backend/backend.h"

#include "backend/device/inventory.h"
#include "backend/device/pci_bus.h"
#include "backend/host/traffic.h"
#include "backend/mad/access_cache.h"
#include "backend/mad/in_flight_limits.h"
#include "backend/netlink/netlink.h"

#include <errno.h>
#include <string.h>

void backend_open(struct backend *backend, struct io *io, const struct settings *settings)
{
    *backend = (struct backend){
        .io = io,
        .settings = settings,
        .sysfs = settings->sysfs ? settings->sysfs : "/sys",
        .procfs = settings->procfs ? settings->procfs : "/proc",
        .store = store_create(),
        .inventory = inventory_create(),
        .pci_bus = pci_bus_create(),
        .netlinks = netlink_pool_create(io),
        .traffic = traffic_create(),
        .in_flight = in_flight_limits_create(),
        .access_cache = settings->access_cache ? settings->access_cache : access_cache_create(),
    };
    pthread_mutex_init(&backend->lock, NULL);
}

void backend_close(struct backend *backend)
{
    section_release(backend->vls.host);
    section_release(backend->vls.fabric);
    section_release(backend->vls.joined);
    traffic_destroy(backend->traffic);
    inventory_destroy(backend->inventory);
    pci_bus_destroy(backend->pci_bus);
    netlink_pool_destroy(backend->netlinks);
    in_flight_limits_destroy(backend->in_flight);
    if (backend->access_cache != backend->settings->access_cache)
        access_cache_destroy(backend->access_cache);
    store_destroy(backend->store);
    pthread_mutex_destroy(&backend->lock);
}

/* Republishes the reports that explain a wanted table, and adds `report`, if any, in the order of names. */
static void update_reports(struct backend *backend, const struct source_row *report, table_set wanted)
{
    pthread_mutex_lock(&backend->lock);
    const struct section *old = store_acquire(backend->store, TABLE_SOURCES);
    struct section *fresh = section_create(TABLE_SOURCES, section_count(old) + 1);
    SECTION_EACH (const struct source_row, row, old) {
        int order = report ? strcmp(report->name, row->name) : 1;
        if (order <= 0) {
            *(struct source_row *)section_add(fresh) = *report;
            report = NULL;
        }
        if (order && row->tables & wanted)
            *(struct source_row *)section_add(fresh) = *row;
    }
    if (report)
        *(struct source_row *)section_add(fresh) = *report;
    store_publish(backend->store, TABLE_SOURCES, fresh);
    pthread_mutex_unlock(&backend->lock);
    section_release(old);
}

void backend_report(struct backend *backend, const struct source_row *report)
{
    update_reports(backend, report, ~(table_set)0);
}

void backend_withdraw(struct backend *backend, table_set unwanted, table_set wanted)
{
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        if (unwanted & TABLE_BIT(table))
            store_publish(backend->store, table, NULL);
    update_reports(backend, NULL, wanted);
}

/* The join is kept, since readers tell that a table has changed by the address of its section. */
static void join_vls(struct backend *backend, struct snapshot *snapshot)
{
    const struct section *host = snapshot->sections[TABLE_VLS], *fabric = snapshot->sections[TABLE_FABRIC_VLS];

    pthread_mutex_lock(&backend->lock);
    if (host != backend->vls.host || fabric != backend->vls.fabric) {
        struct section *joined = section_create(TABLE_VLS, section_count(host) + section_count(fabric));
        section_append(joined, host);
        section_append(joined, fabric);
        section_replace(&backend->vls.host, section_hold(host));
        section_replace(&backend->vls.fabric, section_hold(fabric));
        section_replace(&backend->vls.joined, joined);
    }
    section_replace(&snapshot->sections[TABLE_VLS], section_hold(backend->vls.joined));
    pthread_mutex_unlock(&backend->lock);
    section_replace(&snapshot->sections[TABLE_FABRIC_VLS], NULL);
}

void backend_snapshot(struct backend *backend, struct snapshot *snapshot)
{
    store_snapshot(backend->store, snapshot);
    snapshot->at = (struct moment){ .now_ns = io_now(backend->io) };
    snapshot->wall_ns = io_wall(backend->io);
    snapshot->host = backend->settings->host;
    snapshot->simulated = backend->io->simulated;
    if (snapshot->sections[TABLE_FABRIC_VLS])
        join_vls(backend, snapshot);
}

enum source_status source_status_of(int error)
{
    return error == -EACCES || error == -EPERM ? SOURCE_DENIED : SOURCE_UNAVAILABLE;
}

void source_say(struct source_row *report, enum source_status status, const char *reason, ...)
{
    va_list values;

    report->status = (uint8_t)status;
    va_start(values, reason);
    vformat_into(report->reason, sizeof(report->reason), reason, values);
    va_end(values);
}
