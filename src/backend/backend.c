#include "backend/backend.h"

#include "backend/device/inventory.h"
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
        .netlinks = netlink_pool_create(io),
        .in_flight = in_flight_limits_create(),
        .access_cache = settings->access_cache ? settings->access_cache : access_cache_create(),
    };
    pthread_mutex_init(&backend->lock, NULL);
}

void backend_close(struct backend *backend)
{
    for (size_t part = 0; part < VLS_PART_COUNT; part++)
        section_release(backend->vls[part]);
    inventory_destroy(backend->inventory);
    netlink_pool_destroy(backend->netlinks);
    in_flight_limits_destroy(backend->in_flight);
    if (backend->access_cache != backend->settings->access_cache)
        access_cache_destroy(backend->access_cache);
    store_destroy(backend->store);
    pthread_mutex_destroy(&backend->lock);
}

/* Republishes the reports that explain a wanted table, with `report` in its place by name. */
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
    if (unwanted & TABLE(VLS)) {
        pthread_mutex_lock(&backend->lock);
        for (size_t part = 0; part < VLS_PART_COUNT; part++)
            section_replace(&backend->vls[part], NULL);
        pthread_mutex_unlock(&backend->lock);
    }
    update_reports(backend, NULL, wanted);
}

void backend_publish_vls(struct backend *backend, unsigned part, const struct section *vls)
{
    struct section *joined = section_create(TABLE_VLS, 0);

    pthread_mutex_lock(&backend->lock);
    section_replace(&backend->vls[part], vls);
    for (size_t each = 0; each < VLS_PART_COUNT; each++)
        section_append(joined, backend->vls[each]);
    store_publish(backend->store, TABLE_VLS, joined);
    pthread_mutex_unlock(&backend->lock);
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
