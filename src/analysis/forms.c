/* Links that are narrower or slower than they should be. What a port merely supports is never held against it. */
#include "analysis/rules.h"

/* The forms of the like links at one node, to tell the odd one from a class of them. */
struct census {
    uint8_t counts[16][SPEED_END];
    unsigned total, usual_count;
    uint8_t usual_lanes, usual_speed;
};

/* What is known of one link, seen from one end. */
struct suspect {
    struct end *end;
    uint8_t peer_enabled_lanes, peer_enabled_speed;
    bool joins_switches;
    const struct census *census;
};

static bool has_form(const struct end *end)
{
    return end_is_up(end) && end->form.lanes && end->form.lanes < 16 && end->form.speed && end->form.speed < SPEED_END;
}

static void census_add(struct census *census, const struct form *form)
{
    uint8_t *count = &census->counts[form->lanes][form->speed];
    bool is_faster =
        speed_rate_bps(form->lanes, form->speed) > speed_rate_bps(census->usual_lanes, census->usual_speed);

    *count = (uint8_t)MIN(*count + 1, UINT8_MAX);
    census->total++;
    if (*count > census->usual_count || (*count == census->usual_count && is_faster)) {
        census->usual_count = *count;
        census->usual_lanes = form->lanes;
        census->usual_speed = form->speed;
    }
}

static bool is_below_enabled(const struct suspect *suspect, char *evidence, size_t size)
{
    const struct form *form = &suspect->end->form;
    uint8_t lanes = MIN(form->enabled_lanes, suspect->peer_enabled_lanes);
    uint8_t speed = MIN(form->enabled_speed, suspect->peer_enabled_speed);
    unsigned alike = suspect->census->counts[form->lanes][form->speed];

    /* When most of its kind are like it, that is how they were cabled. Nobody cables for one lane. */
    if (alike >= 2 && 2 * alike > suspect->census->total && (form->lanes > 1 || form->speed == SPEED_XDR))
        return false;
    /* No cable has more than 4 lanes, whatever old chips enable. */
    if (form->lanes >= MIN(lanes, 4) && form->speed >= speed)
        return false;
    words_append(evidence, size, "; ", "both ends enable %uX %s", MAX(form->lanes, MIN(lanes, 4)),
                 speed_names[MAX(form->speed, MIN(speed, SPEED_XDR))]);
    return true;
}

/* Between switches it takes a good share of the links. A host may be alone in its class, within reason. */
static bool is_slower_class(const struct suspect *suspect)
{
    enum { WIDEST_GAP = 8 };
    const struct form *form = &suspect->end->form;
    const struct census *census = suspect->census;
    unsigned alike = census->counts[form->lanes][form->speed];

    if (suspect->joins_switches)
        return alike > 1 && 4 * alike > census->total;
    return alike > 1 || ((form->enabled_speed == form->speed || suspect->peer_enabled_speed == form->speed) &&
                         WIDEST_GAP * speed_rate_bps(1, form->speed) >= speed_rate_bps(1, census->usual_speed));
}

static bool is_below_its_kind(const struct suspect *suspect, char *evidence, size_t size)
{
    const struct form *form = &suspect->end->form;
    const struct census *census = suspect->census;
    unsigned alike = census->counts[form->lanes][form->speed];

    if (census->usual_count < 2 || census->usual_count < alike ||
        speed_rate_bps(form->lanes, form->speed) >= speed_rate_bps(census->usual_lanes, census->usual_speed))
        return false;
    bool is_split = form->lanes == 2 && (form->enabled_lanes == 2 || suspect->peer_enabled_lanes == 2 || alike > 1);
    if ((form->lanes >= census->usual_lanes || is_split) &&
        (form->speed >= census->usual_speed || is_slower_class(suspect)))
        return false;
    words_append(evidence, size, "; ", "%s beside it run at %uX %s", words_count(census->usual_count, "like link").text,
                 census->usual_lanes, speed_names[census->usual_speed]);
    return true;
}

/* With no like link to compare, one lane is still a fault if either end would take more. */
static bool is_lone_lane(const struct suspect *suspect, char *evidence, size_t size)
{
    const struct form *form = &suspect->end->form;

    if (form->lanes > 1 || form->speed == SPEED_XDR || suspect->census->total > 2 ||
        MAX(form->enabled_lanes, suspect->peer_enabled_lanes) <= 1)
        return false;
    words_append(evidence, size, "; ", "one end enables more lanes");
    return true;
}

static void judge(const struct suspect *suspect, finding_list *findings)
{
    struct end *end = suspect->end;
    const struct past *past = &end->past;
    uint64_t rate_bps = end->link->rate_bps;
    char evidence[200] = "";

    if (has_form(end) && suspect->census) {
        bool is_low = is_below_enabled(suspect, evidence, sizeof(evidence));
        if (!is_below_its_kind(suspect, evidence, sizeof(evidence)) && !is_low)
            is_lone_lane(suspect, evidence, sizeof(evidence));
    }
    if (end_is_up(end) && rate_bps && rate_bps < past->best_bps)
        ADD_CLAUSE(evidence, "it ran at %s before",
                   words_form(past->best_lanes, past->best_speed, past->best_bps).text);
    if (!*evidence)
        return;
    end->degraded = true;
    if (end->peer)
        end->peer->degraded = true;
    const struct end *named = end_leads(end) ? end : end->peer;
    struct finding_row *finding = finding_add(findings, FINDING_LINK_DEGRADED, SEVERITY_WARNING, end_subject(named),
                                              end_cable_key(end), "%s runs at only %s", cable_words(named).text,
                                              words_form(end->form.lanes, end->form.speed, rate_bps).text);
    FORMAT(finding->evidence, "%s", evidence);
    finding->own_fault = end_is_ours(end);
}

bool ports_are_alike(const struct end *a, const struct end *b)
{
    const struct port_row *one = end_local_row(a), *other = end_local_row(b);
    const struct device_row *card = a->vertex->card, *other_card = b->vertex->card;

    return one && other && card && other_card && !card->parent && !other_card->parent &&
           one->protocol == other->protocol && one->bond_members == other->bond_members &&
           card->driver == other_card->driver && card->model == other_card->model &&
           card->board_id == other_card->board_id;
}

void judge_host_forms(struct analysis *analysis)
{
    for (EACH_END(end, &analysis->host)) {
        const struct port_row *row = end_local_row(end);
        struct census census = { 0 };
        end->degraded = false;
        if (!row || end_is_virtual(end))
            continue;
        for (EACH_END(other, &analysis->host))
            if (has_form(other) && (other == end || ports_are_alike(end, other)))
                census_add(&census, &other->form);
        judge(&(struct suspect){ end, row->peer_enabled_lanes, row->peer_enabled_speed, false, &census },
              &analysis->ledger.raised);
    }
}

/* Links of one node are alike if they lead to the same kind of chip in the same tier. */
static uint32_t kind_of(const struct end *end)
{
    const struct vertex *far = end->peer->vertex;
    return (uint32_t)far->device_id << 16 | (uint32_t)far->tier << 8 | (uint32_t)far->type << 1 | far->is_service;
}

static void judge_vertex(const struct vertex *vertex, finding_list *findings)
{
    bool judged[UINT8_MAX + 1] = { 0 };

    for (EACH_END_OF(first, vertex)) {
        if (!first->peer || judged[first->port] || (!vertex_is_switch(vertex) && !end_leads(first)))
            continue;
        struct census census = { 0 };
        uint32_t kind = kind_of(first);
        for (const struct end *end = first; end; end = end->next)
            if (end->peer && kind_of(end) == kind && has_form(end))
                census_add(&census, &end->form);
        for (struct end *end = first; end; end = end->next) {
            if (!end->peer || kind_of(end) != kind)
                continue;
            const struct end *peer = end->peer;
            judged[end->port] = true;
            judge(&(struct suspect){ end, peer->form.enabled_lanes, peer->form.enabled_speed,
                                     vertex_is_switch(peer->vertex), peer->vertex->is_service ? NULL : &census },
                  findings);
        }
    }
}

void judge_fabric_forms(struct analysis *analysis, finding_list *findings)
{
    for (EACH_END(end, &analysis->fabric))
        end->degraded = false;
    for (EACH_VERTEX(vertex, &analysis->fabric))
        judge_vertex(vertex, findings);
}
