#include "backend/device/pci_bus.h"

#include "backend/io/sysfs_read.h"

#include <stdlib.h>
#include <string.h>

struct pci_bus {
    pthread_mutex_t lock; /* held while listing, which reads only what the kernel has cached */
    pci_entry_list entries;
    uint64_t listed_ns;
};

struct pci_bus *pci_bus_create(void)
{
    struct pci_bus *bus = NEW(struct pci_bus);

    pthread_mutex_init(&bus->lock, NULL);
    return bus;
}

void pci_bus_destroy(struct pci_bus *bus)
{
    pthread_mutex_destroy(&bus->lock);
    free(bus->entries.items);
    free(bus);
}

int pci_address_compare(const char *a, const char *b)
{
    return strlen(a) != strlen(b) ? COMPARE(strlen(a), strlen(b)) : strcmp(a, b);
}

static int compare_entries(const void *a, const void *b)
{
    return pci_address_compare(((const struct pci_entry *)a)->address, ((const struct pci_entry *)b)->address);
}

static void list_again(struct pci_bus *bus, const struct backend *backend)
{
    unsigned exhausted = file_exhaustion_count();
    name_list addresses;

    bus->entries.count = 0;
    file_names(backend->io, &addresses, "%s/bus/pci/devices", backend->sysfs);
    LIST_EACH (address, addresses) {
        struct pci_entry *entry = LIST_PUSH(bus->entries);
        FORMAT(entry->address, "%s", *address);
        entry->class =
            (unsigned)file_leading_number(backend->io, "%s/bus/pci/devices/%s/class", backend->sysfs, *address) >> 8;
    }
    name_list_free(&addresses);
    if (bus->entries.count)
        qsort(bus->entries.items, bus->entries.count, sizeof(*bus->entries.items), compare_entries);
    bus->listed_ns = exhausted == file_exhaustion_count() ? io_now(backend->io) : 0;
}

pci_entry_list pci_bus_list(const struct backend *backend, uint64_t max_age_ns)
{
    struct pci_bus *bus = backend->pci_bus;
    pci_entry_list copy = { 0 };

    pthread_mutex_lock(&bus->lock);
    if (!bus->listed_ns || io_now(backend->io) - bus->listed_ns >= max_age_ns)
        list_again(bus, backend);
    LIST_EACH (entry, bus->entries)
        *LIST_PUSH(copy) = *entry;
    pthread_mutex_unlock(&bus->lock);
    return copy;
}
