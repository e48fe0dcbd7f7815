#include "analysis/graph/device_identity.h"

#include "base/text.h"
#include "model/fabric_rows.h"

#include <stdlib.h>

/* Ways to match a device, from the most reliable to the least. */
enum match_method { SAME_IN_ALL, SAME_SLOT_AND_GUID, SAME_GUID, SAME_SLOT, SAME_NAME, METHOD_COUNT };

static bool is_match(const struct device_row *known, const struct device_row *device, enum match_method method)
{
    bool same_slot = known->pci_address && known->pci_address == device->pci_address;
    /* A sub-function has its parent's address, and some virtual functions have its GUID. */
    bool same_role = !known->role || !device->role || known->role == device->role;

    switch (method) {
    case SAME_IN_ALL:
        return known->name == device->name && known->pci_address == device->pci_address && known->guid == device->guid;
    case SAME_SLOT_AND_GUID:
        return same_role && same_slot && known->guid == device->guid;
    case SAME_GUID:
        return same_role && known->guid && known->guid == device->guid;
    case SAME_SLOT:
        return same_role && same_slot;
    default:
        return known->name == device->name && !(known->pci_address && device->pci_address);
    }
}

void devices_match(const struct device_row *known, size_t count, const struct section *devices,
                   const struct device_row **matches)
{
    bool *taken = allocate(devices->count, sizeof(*taken));

    for (size_t i = 0; i < count; i++)
        matches[i] = NULL;
    for (enum match_method method = 0; method < METHOD_COUNT; method++) {
        for (size_t i = 0; i < count; i++) {
            for (size_t row = 0; !matches[i] && row < devices->count; row++) {
                if (!taken[row] && is_match(&known[i], section_row(devices, row), method)) {
                    matches[i] = section_row(devices, row);
                    taken[row] = true;
                }
            }
        }
    }
    free(taken);
}

static void follow_card(struct port_record *record, const struct device_row *device)
{
    const struct card_identity *known = &record->identity;

    /* The card was replaced or its protocol changed, so its old counters and best rate no longer apply. */
    if ((known->guid && device->guid && known->guid != device->guid) ||
        (known->protocol && device->protocol && known->protocol != device->protocol))
        link_history_reset(&record->history);
    record->name = device->name;
    record->identity.former_name = NULL;
    record->identity.is_left_out = false;
}

/* Returns whether to keep the record. A port that was never checked, such as a host's own VF, has no state. */
static bool keep_vanished(struct port_record *record, const struct section *devices)
{
    struct card_identity *known = &record->identity;
    bool is_card = record->history.state && (known->pci_address || known->guid);

    if (is_card && device_find(devices, record->name)) {
        known->former_name = record->name;
        record->name = known->pci_address ? known->pci_address : node_label(NULL, known->guid, false);
    }
    return is_card || (known->is_left_out && !device_find(devices, record->name));
}

void graph_follow_devices(struct graph *host, const struct section *devices)
{
    struct device_row *known = allocate(host->node_count, sizeof(*known));
    const struct device_row **matches = allocate(host->node_count, sizeof(*matches));
    port_records records = { 0 };

    for (size_t i = 0; i < host->node_count; i++) {
        const struct graph_node *node = &host->nodes[i];
        known[i] = (struct device_row){ .name = node->name,
                                        .pci_address = node->identity.pci_address,
                                        .guid = node->identity.guid };
        known[i].role = node->ports->role == PORT_REPRESENTOR ? PORT_PHYSICAL : node->ports->role;
    }
    devices_match(known, host->node_count, devices, matches);
    for (EACH_PORT(port, host)) {
        const struct device_row *device = matches[port->node - host->nodes];
        struct port_record record = graph_record(port);
        if (device)
            follow_card(&record, device);
        if (device || keep_vanished(&record, devices))
            *LIST_PUSH(records) = record;
        else
            free(record.history.faults);
    }
    graph_build(host, &records, 0);
    free(matches);
    free(known);
}
