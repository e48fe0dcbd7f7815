#include "backend/device/inventory.h"

#include "backend/netlink/rdma_nldev.h"
#include "base/glob.h"
#include "base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { DEVICE_TYPE_SMI = 1, CAPABILITY_SM_DISABLED = 0x400 };
#define SYSFS_PERIOD (10 * SECOND)

struct candidate {
    struct device_listing listing;
    char parent[DEVICE_NAME_SIZE]; /* set for an SMI device, which only sends SMPs for this parent */
    const char *function;          /* its PCI address */
    bool in_sysfs, chosen;
};
typedef LIST(struct candidate) candidate_list;

struct inventory {
    pthread_mutex_t lock;
    uint64_t scanned_ns;
    uint64_t netlink_hash, sysfs_hash; /* of the device names behind `current`; 0 before the first scan */
    uint64_t agreed_ns;                /* when netlink last named every device in sysfs; 0 if it does not */
    struct device_list current;
    LIST(const char *) leaving; /* devices that have left netlink, but not yet sysfs */
};

struct inventory *inventory_create(void)
{
    struct inventory *inventory = NEW(struct inventory);
    pthread_mutex_init(&inventory->lock, NULL);
    return inventory;
}

void inventory_destroy(struct inventory *inventory)
{
    device_list_free(&inventory->current);
    free(inventory->leaving.items);
    pthread_mutex_destroy(&inventory->lock);
    free(inventory);
}

void device_list_free(struct device_list *list)
{
    LIST_EACH (device, list->devices)
        device_release(*device);
    free(list->devices.items);
    *list = (struct device_list){ 0 };
}

static enum protocol protocol_named(const char *name)
{
    static const char *const names[] = { NULL, "ib", "opa", "roce", "iw" };
    for (enum protocol protocol = PROTOCOL_IB; protocol < ARRAY_LEN(names); protocol++)
        if (words_have(names[protocol], name))
            return protocol;
    return PROTOCOL_OTHER;
}

static bool take_device(void *context, const struct attributes *reply)
{
    const char *name = attribute_text(reply, NLDEV(DEV_NAME)), *parent = attribute_text(reply, NLDEV_ATTR_PARENT_NAME);

    if (!name || !*name)
        return false;
    struct candidate *candidate = LIST_PUSH(*(candidate_list *)context);
    candidate->listing = (struct device_listing){
        .in_netlink = true,
        .index = (uint32_t)attribute_or_zero(reply, NLDEV(DEV_INDEX)),
        .last_port = (uint32_t)attribute_or_zero(reply, NLDEV(PORT_INDEX)),
        .guid = attribute_or_zero(reply, NLDEV(NODE_GUID)),
        .firmware = name_of(attribute_text(reply, NLDEV(FW_VERSION))),
        .protocol = (uint8_t)protocol_named(attribute_text(reply, NLDEV(DEV_PROTOCOL))),
    };
    FORMAT(candidate->listing.name, "%s", name);
    if (parent && attribute_or_zero(reply, NLDEV_ATTR_DEV_TYPE) == DEVICE_TYPE_SMI)
        FORMAT(candidate->parent, "%s", parent);
    return true;
}

static struct candidate *candidate_named(const candidate_list *candidates, const char *name)
{
    LIST_EACH (candidate, *candidates)
        if (strcmp(candidate->listing.name, name) == 0)
            return candidate;
    return NULL;
}

static void take_folder(void *context, const char *name)
{
    candidate_list *candidates = context;
    struct candidate *candidate = candidate_named(candidates, name);

    if (!candidate) {
        candidate = LIST_PUSH(*candidates);
        FORMAT(candidate->listing.name, "%s", name);
    }
    candidate->in_sysfs = true;
}

static bool is_excluded(const struct settings *settings, const char *name)
{
    LIST_EACH (glob, settings->exclude)
        if (glob_matches(*glob, name, 0))
            return true;
    return false;
}

static bool is_included(const struct settings *settings, const char *name)
{
    LIST_EACH (glob, settings->include)
        if (glob_matches(*glob, name, 0))
            return true;
    return !settings->include.count;
}

bool card_is_chosen(const struct settings *settings, const char *name, const char *pci_address)
{
    return (is_included(settings, name) || (pci_address && is_included(settings, pci_address))) &&
           !is_excluded(settings, name) && !(pci_address && is_excluded(settings, pci_address));
}

bool device_is_chosen(const struct settings *settings, const char *name)
{
    return card_is_chosen(settings, name, NULL);
}

static bool lacks_qp0(struct backend *backend, const struct candidate *candidate)
{
    return (uint32_t)file_leading_number(backend->io, "%s/class/infiniband/%s/ports/1/cap_mask", backend->sysfs,
                                         candidate->listing.name) &
           CAPABILITY_SM_DISABLED;
}

static const char *guid_text(struct backend *backend, const struct candidate *candidate)
{
    return file_name(backend->io, "%s/class/infiniband/%s/node_guid", backend->sysfs, candidate->listing.name);
}

/* Without netlink: of two devices with one PCI function and one GUID, the one without QP0 is the parent. */
static void find_smi_parent(struct backend *backend, const candidate_list *candidates, struct candidate *smi)
{
    LIST_EACH (other, *candidates)
        if (other != smi && other->chosen && other->function == smi->function && !*smi->parent &&
            guid_text(backend, smi) && guid_text(backend, other) == guid_text(backend, smi) &&
            lacks_qp0(backend, other) && !lacks_qp0(backend, smi))
            FORMAT(smi->parent, "%s", other->listing.name);
}

static void choose_devices(struct backend *backend, candidate_list *candidates)
{
    const struct settings *settings = backend->settings;

    LIST_EACH (candidate, *candidates) {
        const char *name = candidate->listing.name;
        candidate->chosen = (candidate->in_sysfs || !settings->sysfs) && !is_excluded(settings, name) &&
                            (is_included(settings, name) || *candidate->parent);
        if (candidate->chosen)
            candidate->function = file_link_name(backend->io, "%s/class/infiniband/%s/device", backend->sysfs, name);
    }
    LIST_EACH (smi, *candidates) {
        if (smi->chosen && !smi->listing.in_netlink)
            find_smi_parent(backend, candidates, smi);
        struct candidate *parent = smi->chosen && *smi->parent ? candidate_named(candidates, smi->parent) : NULL;
        if (parent) {
            FORMAT(parent->listing.smi_name, "%s", smi->listing.name);
            parent->listing.planes = (uint8_t)smi->listing.last_port;
        }
    }
}

static struct device *device_for(struct backend *backend, const struct device_list *old,
                                 const struct device_listing *listing)
{
    LIST_EACH (device, old->devices) {
        const struct device_listing *known = &(*device)->found;
        if (!(*device)->needs_reprobe && known->index == listing->index && known->in_netlink == listing->in_netlink &&
            strcmp(known->name, listing->name) == 0 && strcmp(known->smi_name, listing->smi_name) == 0)
            return device_hold(*device);
    }
    return device_create(backend, listing);
}

struct sort_entry {
    struct device *device;
    const char *family;
};

static int compare_entries(const void *first, const void *second)
{
    const struct sort_entry *a = first, *b = second;
    int order = strverscmp(a->family, b->family);

    if (!order)
        order = COMPARE(a->family != a->device->name, b->family != b->device->name);
    return order ? order : strverscmp(a->device->name, b->device->name);
}

static void sort_by_parent(struct device_list *list)
{
    struct sort_entry *entries = allocate(list->devices.count, sizeof(*entries));

    for (size_t i = 0; i < list->devices.count; i++) {
        struct device *device = list->devices.items[i];
        const char *parent = device_list_parent(list, device);
        entries[i] = (struct sort_entry){ .device = device, .family = parent ? parent : device->name };
    }
    qsort(entries, list->devices.count, sizeof(*entries), compare_entries);
    for (size_t i = 0; i < list->devices.count; i++)
        list->devices.items[i] = entries[i].device;
    free(entries);
}

const char *device_list_parent(const struct device_list *list, const struct device *function)
{
    if (function->parent_address)
        LIST_EACH (device, list->devices)
            if ((*device)->bus_name == function->parent_address)
                return (*device)->name;
    return function->parent_address;
}

static void rebuild(struct backend *backend, candidate_list *candidates, struct device_list *current)
{
    struct device_list fresh = { 0 };
    bool has_parent = false;

    choose_devices(backend, candidates);
    LIST_EACH (candidate, *candidates) {
        if (candidate->chosen && !*candidate->parent)
            *LIST_PUSH(fresh.devices) = device_for(backend, current, &candidate->listing);
        fresh.unchosen += !candidate->chosen && (candidate->in_sysfs || !backend->settings->sysfs);
    }
    LIST_EACH (device, fresh.devices)
        has_parent |= !(*device)->parent_address;
    LIST_EACH (device, fresh.devices)
        (*device)->parent_is_visible = has_parent;
    sort_by_parent(&fresh);
    device_list_free(current);
    *current = fresh;
}

static uint64_t hash_netlink_names(const candidate_list *candidates)
{
    uint64_t hash = 1;

    LIST_EACH (candidate, *candidates)
        if (candidate->listing.in_netlink)
            hash += hash_mix(text_hash(candidate->listing.name) ^ hash_mix(candidate->listing.index));
    return hash;
}

static bool was_in_netlink(const struct inventory *inventory, const char *name)
{
    LIST_EACH (leaving, inventory->leaving)
        if (*leaving == name)
            return true;
    LIST_EACH (device, inventory->current.devices)
        if ((*device)->name == name)
            return (*device)->found.in_netlink;
    return false;
}

/* A removed card leaves netlink before sysfs. Until then, its folder must not be taken for a new device. */
static void drop_leaving_devices(struct inventory *inventory, candidate_list *candidates)
{
    __typeof__(inventory->leaving) leaving = { 0 };
    size_t kept = 0;

    LIST_EACH (candidate, *candidates) {
        const char *name = name_of(candidate->listing.name);
        if (!candidate->listing.in_netlink && was_in_netlink(inventory, name))
            *LIST_PUSH(leaving) = name;
        else
            candidates->items[kept++] = *candidate;
    }
    candidates->count = kept;
    free(inventory->leaving.items);
    inventory->leaving = leaving;
}

/* Adds the devices in sysfs to those from netlink, and rebuilds the list if either set has changed. */
static void scan_sysfs(struct backend *backend, candidate_list *candidates, int netlink_error, bool changed)
{
    struct inventory *inventory = backend->inventory;
    size_t in_netlink = candidates->count;
    uint64_t sysfs_hash = 1;
    char path[PATH_SIZE];

    int error = backend->io->file_list(backend->io, FORMAT(path, "%s/class/infiniband", backend->sysfs), take_folder,
                                       candidates);
    if (!netlink_error && !backend->settings->sysfs)
        drop_leaving_devices(inventory, candidates);
    LIST_EACH (candidate, *candidates)
        sysfs_hash += candidate->in_sysfs ? hash_mix(text_hash(candidate->listing.name)) : 0;
    /* A lack of descriptors must not look like devices leaving. */
    bool is_exhausted = error_is_exhaustion(netlink_error) || error_is_exhaustion(error);
    if ((changed || sysfs_hash != inventory->sysfs_hash) && !(is_exhausted && inventory->sysfs_hash)) {
        inventory->netlink_hash = hash_netlink_names(candidates);
        inventory->sysfs_hash = sysfs_hash;
        rebuild(backend, candidates, &inventory->current);
    }
    inventory->current.error = error != -ENOENT && !candidates->count ? error : 0;
    bool agree = !error && !backend->settings->sysfs && in_netlink && in_netlink == candidates->count &&
                 !inventory->leaving.count;
    inventory->agreed_ns = agree ? inventory->scanned_ns : 0;
}

static void scan(struct backend *backend, struct inventory *inventory)
{
    static const struct nldev_request request = { .command = RDMA_NLDEV_CMD_GET, .dump = true, .every_device = true };
    candidate_list candidates = { 0 };
    int error = nldev_ask(backend->netlinks, &request, take_device, &candidates);
    /* A dump that fails must not look like devices leaving. */
    bool changed = !error && hash_netlink_names(&candidates) != inventory->netlink_hash;

    LIST_EACH (device, inventory->current.devices)
        changed |= (*device)->needs_reprobe;
    /* While netlink and sysfs agree, scan sysfs rarely: it adds only devices in other network namespaces. */
    if (error || changed || period_due(inventory->agreed_ns, SYSFS_PERIOD, inventory->scanned_ns))
        scan_sysfs(backend, &candidates, error, changed);
    free(candidates.items);
}

void inventory_for_poll(const struct source_poll *poll, struct device_list *list)
{
    struct backend *backend = poll->backend;
    struct inventory *inventory = backend->inventory;

    pthread_mutex_lock(&inventory->lock);
    /* Sources that wake together share one scan. */
    if (!inventory->scanned_ns || inventory->scanned_ns + poll->interval_ns / 4 < poll->started_ns) {
        inventory->scanned_ns = io_now(backend->io);
        scan(backend, inventory);
    }
    *list = (struct device_list){ .unchosen = inventory->current.unchosen, .error = inventory->current.error };
    LIST_EACH (device, inventory->current.devices)
        *LIST_PUSH(list->devices) = device_hold(*device);
    pthread_mutex_unlock(&inventory->lock);
}
