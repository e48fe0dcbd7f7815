/* The source of the devices table, which lists even a stuck device, and of adapters that have no device. */
#include "backend/device/device_thread_pool.h"
#include "backend/device/pci.h"
#include "backend/host/pci_scan.h"

#define PCI_PERIOD (60 * SECOND)

struct devices {
    struct device_pool pool;
    const struct section *functions;
    uint64_t scanned_ns, scanned_names;
};

struct described {
    struct device_row row;
    uint64_t links_read_ns;
};

static void describe_device(struct device_task *task)
{
    struct described *described = task->state;
    const struct device *device = task->device;

    if (task->poll.finish_ns || period_due(described->links_read_ns, PCI_PERIOD, task->poll.started_ns)) {
        unsigned exhausted = file_exhaustion_count();
        described->row = device->row;
        /* A virtual function has no link of its own, and reports nonsense. */
        if (device->row.role == PORT_PHYSICAL || device->row.role == PORT_NVLINK_MANAGEMENT)
            pci_read_links(device->backend->io, device->path, &described->row);
        described->links_read_ns = exhausted == file_exhaustion_count() ? task->poll.started_ns : 0;
    }
    row_stamp(&described->row.head, task->poll.started_ns, task->poll.period_ns);
    *(struct device_row *)task_row(task, TABLE_DEVICES) = described->row;
}

static struct section *list_every_device(const struct device_list *list, const struct section *described)
{
    struct section *rows = section_create(TABLE_DEVICES, list->devices.count);
    size_t next = 0;

    LIST_EACH (device, list->devices) {
        const struct device_row *ready = next < section_count(described) ? section_row(described, next) : NULL;
        struct device_row *row = section_add(rows);
        bool is_ready = ready && ready->name == (*device)->name;
        *row = is_ready ? *ready : device_bare_row(*device);
        row->parent = device_list_parent(list, *device);
        next += is_ready;
    }
    return rows;
}

static struct section *list_functions(struct devices *devices, const struct source_poll *poll)
{
    struct section *rows = section_create(TABLE_PCI_FUNCTIONS, 0);
    uint64_t names = 0;

    LIST_EACH (device, devices->pool.devices->devices)
        names = hash_mix(names + (uintptr_t)(*device)->name);
    if (names != devices->scanned_names || period_due(devices->scanned_ns, PCI_PERIOD, poll->started_ns)) {
        unsigned exhausted = file_exhaustion_count();
        /* At the start, the source of the GPUs may have just listed the bus. */
        section_replace(&devices->functions,
                        pci_scan(poll->backend, devices->pool.devices, devices->functions ? 0 : SECOND));
        devices->scanned_ns = exhausted == file_exhaustion_count() ? poll->started_ns : 0;
        devices->scanned_names = names;
    }
    section_append(rows, devices->functions);
    SECTION_EACH (struct pci_function_row, row, rows)
        row_stamp(&row->head, poll->started_ns, poll->period_ns);
    return rows;
}

static void finish(void *state, struct source_poll *poll, struct section *joined[TABLE_COUNT])
{
    struct devices *devices = state;
    struct section *rows = list_every_device(devices->pool.devices, joined[TABLE_DEVICES]);

    section_release(joined[TABLE_DEVICES]);
    section_release(joined[TABLE_PCI_FUNCTIONS]);
    joined[TABLE_DEVICES] = rows;
    joined[TABLE_PCI_FUNCTIONS] = poll->wanted & TABLE(PCI_FUNCTIONS) ? list_functions(devices, poll) : NULL;
}

static void poll_devices(void *state, struct source_poll *poll)
{
    static const struct device_pool_plan plan = {
        .state_size = sizeof(struct described), .lists_stuck_devices = true, .run = describe_device, .finish = finish
    };
    struct devices *devices = state;

    device_pool_poll(&devices->pool, &plan, poll, devices);
}

static void release_devices(void *state)
{
    struct devices *devices = state;

    device_pool_release(&devices->pool);
    section_release(devices->functions);
}

const struct source devices_source = {
    .name = "devices",
    .tables = TABLE(DEVICES) | TABLE(PCI_FUNCTIONS),
    .state_size = sizeof(struct devices),
    .poll = poll_devices,
    .release = release_devices,
};
