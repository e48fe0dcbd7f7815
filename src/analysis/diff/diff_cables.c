/* Compares the cables of two snapshots of a fabric, by GUID. */
#include "analysis/diff/diff.h"
#include "analysis/graph/graph.h"

#include <stdlib.h>

/* The same port in the other snapshot, if it has a working cable there. */
static const struct graph_port *same_port_in(const struct graph *other, const struct graph_port *port)
{
    const struct graph_port *twin = graph_find_port(other, port->node->guid, port->port);
    return port_is_cabled(twin) ? twin : NULL;
}

static void add_change(struct section *differences, enum difference_kind kind, const struct graph_port *port,
                       const char *field, struct words before, struct words after)
{
    struct difference_row *row = difference_add(
        differences, kind, TABLE_FABRIC_PORTS, port_subject(port), "%s: %s %s -> %s",
        (kind == DIFFERENCE_MOVED ? port_words(port) : cable_words(port)).text, field, before.text, after.text);

    row->field = field;
    FORMAT(row->before, "%s", before.text);
    FORMAT(row->after, "%s", after.text);
}

static void compare_modes(struct section *differences, const struct graph_port *old, const struct graph_port *new)
{
    const struct link *before = old->link, *after = new->link;

    if (before->rate_bps && after->rate_bps && before->rate_bps != after->rate_bps)
        add_change(differences, after->rate_bps < before->rate_bps ? DIFFERENCE_SLOWER : DIFFERENCE_FASTER, new,
                   "rate_bps", words_link_mode(before->lanes, before->speed, before->rate_bps),
                   words_link_mode(after->lanes, after->speed, after->rate_bps));
    if (before->mtu && after->mtu && before->mtu != after->mtu)
        add_change(differences, DIFFERENCE_CHANGED, new, "mtu", words_of("%u", before->mtu),
                   words_of("%u", after->mtu));
    if (before->state && after->state && before->state != after->state)
        add_change(differences, after->state == PORT_ACTIVE ? DIFFERENCE_NEW : DIFFERENCE_CHANGED, new, "state",
                   words_of("%s", port_state_names[before->state]), words_of("%s", port_state_names[after->state]));
}

/* The port that stayed when its cable's other end was moved. A switch port with a new host is not a move. */
static const struct graph_port *port_that_stayed(const struct graph *before, const struct graph *after,
                                                 const struct graph_port *old)
{
    const struct graph_port *near = same_port_in(after, old);

    if (same_port_in(after, old->peer))
        return old->peer;
    bool joins_switches = node_is_switch(old->peer->node);
    return near && joins_switches && node_is_switch(near->peer->node) && graph_find_node(before, near->peer->node->guid)
               ? old
               : NULL;
}

void diff_cables(struct section *differences, const struct section *before_rows, const struct section *after_rows)
{
    struct graph before = { 0 }, after = { 0 };
    bool *explained = allocate(after_rows->count, sizeof(*explained));

    graph_of_rows(&before, before_rows);
    graph_of_rows(&after, after_rows);
    for (EACH_PORT(old, &before)) {
        if (!port_is_cabled(old) || !is_primary_end(old))
            continue;
        const struct graph_port *stayed = port_that_stayed(&before, &after, old);
        const struct graph_port *new = stayed ? same_port_in(&after, stayed) : NULL;
        if (!new) {
            difference_add(differences, DIFFERENCE_LOST, TABLE_FABRIC_PORTS, port_subject(old),
                           "%s: this link is missing", cable_words(old).text);
            continue;
        }
        explained[new - after.ports] = explained[new->peer - after.ports] = true;
        if (new->peer != same_port_in(&after, stayed->peer))
            add_change(differences, DIFFERENCE_MOVED, new, "peer", port_words(stayed->peer), port_words(new->peer));
        compare_modes(differences, old, is_primary_end(new) ? new : new->peer);
    }
    for (EACH_PORT(new, &after))
        if (port_is_cabled(new) && is_primary_end(new) && !explained[new - after.ports])
            difference_add(differences, DIFFERENCE_NEW, TABLE_FABRIC_PORTS, port_subject(new), "%s: this link is new",
                           cable_words(new).text);
    free(explained);
    graph_free(&before);
    graph_free(&after);
}
