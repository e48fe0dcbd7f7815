/* The cables of a fabric, before and after, by GUID. */
#include "analysis/diff/diff.h"
#include "analysis/graph/graph.h"

#include <stdlib.h>

static void wire(struct graph *graph, const struct section *ports)
{
    graph_align(graph, ports);
    for (size_t i = 0; i < ports->count; i++) {
        const struct fabric_port_row *row = section_row(ports, i);
        graph->ends[i].link = &row->link;
        graph->ends[i].vertex->name_shared = row->name_shared;
    }
}

static bool is_cabled(const struct end *end)
{
    return end && end->peer && end->link->state != PORT_DOWN;
}

/* The same port in the other snapshot, if it has a working cable there. */
static const struct end *twin_of(const struct graph *other, const struct end *end)
{
    const struct end *twin = graph_end(other, end->vertex->guid, end->port);
    return is_cabled(twin) ? twin : NULL;
}

static void tell_of_change(struct section *differences, enum difference_kind kind, const struct end *end,
                           const char *field, struct words before, struct words after)
{
    struct difference_row *row = difference_add(
        differences, kind, TABLE_FABRIC_PORTS, end_subject(end), "%s: %s %s -> %s",
        (kind == DIFFERENCE_MOVED ? end_words(end) : cable_words(end)).text, field, before.text, after.text);

    row->field = field;
    FORMAT(row->before, "%s", before.text);
    FORMAT(row->after, "%s", after.text);
}

static void compare_forms(struct section *differences, const struct end *old, const struct end *new)
{
    const struct link *before = old->link, *after = new->link;

    if (before->rate_bps && after->rate_bps && before->rate_bps != after->rate_bps)
        tell_of_change(differences, after->rate_bps < before->rate_bps ? DIFFERENCE_SLOWER : DIFFERENCE_FASTER, new,
                       "rate_bps", words_form(before->lanes, before->speed, before->rate_bps),
                       words_form(after->lanes, after->speed, after->rate_bps));
    if (before->mtu && after->mtu && before->mtu != after->mtu)
        tell_of_change(differences, DIFFERENCE_CHANGED, new, "mtu", words_of("%u", before->mtu),
                       words_of("%u", after->mtu));
    if (before->state && after->state && before->state != after->state)
        tell_of_change(differences, after->state == PORT_ACTIVE ? DIFFERENCE_NEW : DIFFERENCE_CHANGED, new, "state",
                       words_of("%s", port_state_names[before->state]), words_of("%s", port_state_names[after->state]));
}

/* The end that stayed while its cable was plugged in elsewhere. A switch port with a new host has not moved. */
static const struct end *end_that_stayed(const struct graph *before, const struct graph *after, const struct end *old)
{
    const struct end *near = twin_of(after, old);

    if (twin_of(after, old->peer))
        return old->peer;
    bool joins_switches = vertex_is_switch(old->peer->vertex);
    return near && joins_switches && vertex_is_switch(near->peer->vertex) &&
                   graph_vertex(before, near->peer->vertex->guid)
               ? old
               : NULL;
}

void diff_cables(struct section *differences, const struct section *before_rows, const struct section *after_rows)
{
    struct graph before = { 0 }, after = { 0 };
    bool *explained = allocate(after_rows->count, sizeof(*explained));

    wire(&before, before_rows);
    wire(&after, after_rows);
    for (EACH_END(old, &before)) {
        if (!is_cabled(old) || !end_leads(old))
            continue;
        const struct end *stayed = end_that_stayed(&before, &after, old);
        const struct end *new = stayed ? twin_of(&after, stayed) : NULL;
        if (!new) {
            difference_add(differences, DIFFERENCE_LOST, TABLE_FABRIC_PORTS, end_subject(old),
                           "%s: this link is missing", cable_words(old).text);
            continue;
        }
        explained[new - after.ends] = explained[new->peer - after.ends] = true;
        if (new->peer != twin_of(&after, stayed->peer))
            tell_of_change(differences, DIFFERENCE_MOVED, new, "peer", end_words(stayed->peer), end_words(new->peer));
        compare_forms(differences, old, end_leads(new) ? new : new->peer);
    }
    for (EACH_END(new, &after))
        if (is_cabled(new) && end_leads(new) && !explained[new - after.ends])
            difference_add(differences, DIFFERENCE_NEW, TABLE_FABRIC_PORTS, end_subject(new), "%s: this link is new",
                           cable_words(new).text);
    free(explained);
    graph_free(&before);
    graph_free(&after);
}
