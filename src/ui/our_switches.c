#include "ui/our_switches.h"

#include "base/text.h"
#include "ui/port_totals.h"

#include <string.h>

static bool is_first_on_its_switch(const struct section *ports, const struct port_row *port)
{
    const struct port_row *first = ports->rows;

    while (first->peer_guid != port->peer_guid)
        first++;
    return first == port;
}

void our_switches_derive(struct snapshot *snapshot)
{
    const struct section *ports = snapshot->sections[TABLE_PORTS], *fabric = snapshot->sections[TABLE_FABRIC_PORTS];
    char label[96];

    if (snapshot->sections[TABLE_SWITCH_PORTS] || !fabric)
        return;
    struct section *ours = section_create(TABLE_SWITCH_PORTS, 0);
    SECTION_EACH (const struct port_row, port, ports) {
        if (!is_first_on_its_switch(ports, port))
            continue;
        SECTION_EACH (const struct fabric_port_row, end, fabric)
            if (end->guid == port->peer_guid && end->type == NODE_SWITCH) {
                struct fabric_port_row *copy = memcpy(section_add(ours), end, sizeof(*end));
                copy->subnet = name_of(port_label(label, port));
            }
    }
    snapshot->sections[TABLE_SWITCH_PORTS] = ours;
}
