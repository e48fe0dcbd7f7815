/* Drops false differences: the SA lists only nodes in the asker's partitions, and may hide standby SMs. */
#include "analysis/diff/diff.h"
#include "analysis/graph/graph.h"
#include "model/fabric_rows.h"

#include <string.h>

struct visibility {
    bool hides_nodes, hides_managers;
    struct map switches, unsure_ports;
};

static struct visibility visibility_of(const struct snapshot *snapshot)
{
    struct visibility visibility = { 0 };

    SECTION_EACH (const struct sm_row, sm, snapshot->sections[TABLE_SMS])
        visibility.hides_managers |= sm->others_unknown;
    SECTION_EACH (const struct fabric_port_row, port, snapshot->sections[TABLE_FABRIC_PORTS]) {
        if (port->type == NODE_SWITCH)
            map_put(&visibility.switches, port->guid, 0);
        if (!port->peer_guid && port->link.state != PORT_DOWN)
            map_put(&visibility.unsure_ports, port_key(port->guid, port->port), 0);
        visibility.hides_nodes |= !port->peer_guid;
    }
    return visibility;
}

/* A cable is surely absent only if its switch is in view, and lists the port as down. */
static bool may_be_hidden(const struct visibility *visibility, const struct difference_row *row)
{
    const struct subject *subject = &row->subject;

    if (row->table == sms_table.name)
        return visibility->hides_managers;
    if (row->table != fabric_ports_table.name)
        return visibility->hides_nodes && row->table == fabric_nodes_table.name;
    return visibility->hides_nodes &&
           (map_get(&visibility->switches, subject->guid) == MAP_MISSING ||
            map_get(&visibility->unsure_ports, port_key(subject->guid, subject->port)) != MAP_MISSING);
}

void diff_drop_hidden(struct section *differences, const struct snapshot *before, const struct snapshot *after)
{
    struct visibility visibilities[] = { visibility_of(before), visibility_of(after) };
    size_t kept = 0;

    for (size_t i = 0; i < differences->count; i++) {
        const struct difference_row *row = section_row(differences, i);
        bool is_of_presence = !row->field && (row->kind == DIFFERENCE_LOST || row->kind == DIFFERENCE_NEW);
        if (!is_of_presence || !may_be_hidden(&visibilities[row->kind == DIFFERENCE_LOST], row))
            memmove(section_row(differences, kept++), row, sizeof(*row));
    }
    differences->count = kept;
    for (size_t i = 0; i < ARRAY_LEN(visibilities); i++) {
        map_clear(&visibilities[i].switches);
        map_clear(&visibilities[i].unsure_ports);
    }
}
