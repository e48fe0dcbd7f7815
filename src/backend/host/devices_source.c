/* The devices table. It asks no firmware, so even a stuck device is listed. */
#include "backend/host/inventory.h"

#include <string.h>

#define PCIE_PERIOD (60 * SECOND)

struct devices {
    struct device_list known;
    const struct section *rows; /* in the same order */
    uint64_t pcie_read_ns;
};

static void explain(struct poll *poll, const struct device_list *list)
{
    if (list->error)
        source_say(&poll->report, source_status_of(list->error), "cannot list RDMA devices: %s",
                   strerror(-list->error));
    else if (!list->devices.count && list->unchosen)
        source_say(&poll->report, SOURCE_UNAVAILABLE, "--device and --exclude leave none of the %zu RDMA devices",
                   list->unchosen);
    else if (!list->devices.count)
        source_say(&poll->report, SOURCE_UNAVAILABLE, "no RDMA device found; try --demo for a simulated cluster");
}

static void poll_devices(void *state, struct poll *poll)
{
    struct devices *devices = state;
    struct device_list list;
    bool pcie_due = poll->thorough || pace_due(devices->pcie_read_ns, PCIE_PERIOD, poll->started_ns);

    inventory_for_poll(poll, &list);
    unsigned shortages = file_shortages();
    struct section *rows = section_create(TABLE_DEVICES, list.devices.count);
    for (size_t i = 0; i < list.devices.count; i++) {
        const struct device *device = list.devices.items[i];
        struct device_row *row = section_add(rows);
        if (!pcie_due && i < devices->known.devices.count && devices->known.devices.items[i] == device) {
            *row = *(const struct device_row *)section_row(devices->rows, i);
        } else {
            *row = device->row;
            row->parent = device_list_parent(&list, device);
            device_read_pcie(device, row);
        }
        row_stamp(&row->head, poll->started_ns, poll_period(poll));
    }
    if (shortages != file_shortages())
        devices->pcie_read_ns = 0;
    else if (pcie_due)
        devices->pcie_read_ns = poll->started_ns;
    explain(poll, &list);
    device_list_free(&devices->known);
    devices->known = list;
    section_replace(&devices->rows, rows);
    store_publish(poll->backend->store, TABLE_DEVICES, section_hold(rows));
}

static void release_devices(void *state)
{
    struct devices *devices = state;
    device_list_free(&devices->known);
    section_release(devices->rows);
}

const struct source devices_source = {
    .name = "devices",
    .tables = TABLE(DEVICES),
    .state_size = sizeof(struct devices),
    .poll = poll_devices,
    .release = release_devices,
};
