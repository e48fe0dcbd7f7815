#include "analysis/graph/device_identity.h"

#include "base/text.h"
#include "model/fabric_rows.h"

#include <stdlib.h>

/* From the surest clue to the weakest. */
enum clue { SAME_IN_ALL, SAME_SLOT_AND_GUID, SAME_GUID, SAME_SLOT, SAME_NAME, CLUE_COUNT };

static bool agrees(const struct device_row *known, const struct device_row *device, enum clue clue)
{
    bool same_slot = known->pci_address && known->pci_address == device->pci_address;
    /* A sub-function has its parent's address, and some virtual functions have its GUID. */
    bool same_role = !known->role || !device->role || known->role == device->role;

    switch (clue) {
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
    for (enum clue clue = 0; clue < CLUE_COUNT; clue++) {
        for (size_t i = 0; i < count; i++) {
            for (size_t row = 0; !matches[i] && row < devices->count; row++) {
                if (!taken[row] && agrees(&known[i], section_row(devices, row), clue)) {
                    matches[i] = section_row(devices, row);
                    taken[row] = true;
                }
            }
        }
    }
    free(taken);
}

static void follow_card(struct end_record *record, const struct device_row *device)
{
    const struct card_identity *known = &record->identity;

    /* The counters and the best rate were another card's, or another protocol's. */
    if ((known->guid && device->guid && known->guid != device->guid) ||
        (known->protocol && device->protocol && known->protocol != device->protocol))
        link_history_start_anew(&record->history);
    record->name = device->name;
    record->identity.former_name = NULL;
    record->identity.is_left_out = false;
}

/* Returns whether the record is worth keeping. A port that was never judged, as a host's own VFs are not, has no state.
 */
static bool keep_vanished(struct end_record *record, const struct section *devices)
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
    struct device_row *known = allocate(host->vertex_count, sizeof(*known));
    const struct device_row **matches = allocate(host->vertex_count, sizeof(*matches));
    end_records records = { 0 };

    for (size_t i = 0; i < host->vertex_count; i++) {
        const struct vertex *vertex = &host->vertices[i];
        known[i] = (struct device_row){ .name = vertex->name,
                                        .pci_address = vertex->identity.pci_address,
                                        .guid = vertex->identity.guid };
        known[i].role = vertex->ends->role == PORT_REPRESENTOR ? PORT_PHYSICAL : vertex->ends->role;
    }
    devices_match(known, host->vertex_count, devices, matches);
    for (EACH_END(end, host)) {
        const struct device_row *device = matches[end->vertex - host->vertices];
        struct end_record record = graph_record(end);
        if (device)
            follow_card(&record, device);
        if (device || keep_vanished(&record, devices))
            *LIST_PUSH(records) = record;
        else
            free(record.history.troubles);
    }
    graph_restore(host, &records);
    free(matches);
    free(known);
}
