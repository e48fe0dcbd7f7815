/* Links that are narrower or slower than they should be. */
#include "analysis/rules/rules.h"

/* No class of port is more than this many times slower than its neighbours. */
enum { WIDEST_GAP = 8 };

/* The forms of the like links at one node, to tell the odd one from a class of them. */
struct census {
    uint8_t counts[16][SPEED_END];
    unsigned total, usual_count;
    uint8_t usual_lanes, usual_speed;
};

/* What is known of one link, seen from one end. */
struct suspect {
    struct end *end;
    uint8_t peer_enabled_lanes, peer_enabled_speed, peer_supported_speed;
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
    const struct form *form = &suspect->end->form;
    const struct census *census = suspect->census;
    unsigned alike = census->counts[form->lanes][form->speed];

    /* A few links that are held to a lower speed, though both ends could run the usual one, were set wrongly. */
    if (alike < census->usual_count && MIN(form->supported_speed, suspect->peer_supported_speed) >= census->usual_speed)
        return false;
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

/* "4X HDR"; for a port of this host, in the terms of its own protocol. */
static struct words form_words(const struct end *end, unsigned lanes, enum speed speed, uint64_t rate_bps)
{
    const struct port_row *local = end_local_row(end);
    const char *name =
        local && local->protocol != PROTOCOL_IB ? link_name(local->protocol, lanes, speed, rate_bps) : NULL;

    return name ? words_of("%s", name) : words_form(lanes, speed, rate_bps);
}

static struct finding_row *tell_of_slow_link(struct end *end, enum severity severity, const char *evidence,
                                             finding_list *findings)
{
    const struct end *named = end_leads(end) ? end : end->peer;
    const struct port_row *local = end_local_row(end);
    struct finding_row *finding = finding_add(
        findings, FINDING_LINK_DEGRADED, severity, end_subject(named), end_cable_key(end), "%s runs at only %s",
        cable_words(named).text, form_words(end, end->form.lanes, end->form.speed, end->link->rate_bps).text);

    FORMAT(finding->evidence, "%s", evidence);
    if (severity == SEVERITY_INFO)
        FORMAT(finding->advice,
               "It may be a slower class of port. If not, use --expect-ports with --expect-rate to make this a fault.");
    else if (local && protocol_is_ethernet(local->protocol))
        FORMAT(finding->advice,
               "Reseat the cable, and check the speed that both ends are set to with ethtool and on the switch.");
    blame_port(finding, end, "ports run slower than they should");
    end->degraded = severity > SEVERITY_INFO;
    if (end->peer)
        end->peer->degraded = end->degraded;
    return finding;
}

static void judge(const struct suspect *suspect, finding_list *findings)
{
    struct end *end = suspect->end;
    const struct link_history *history = &end->history;
    uint64_t rate_bps = end->link->rate_bps;
    char evidence[200] = "";

    if (has_form(end) && suspect->census) {
        bool is_low = is_below_enabled(suspect, evidence, sizeof(evidence));
        if (!is_below_its_kind(suspect, evidence, sizeof(evidence)) && !is_low)
            is_lone_lane(suspect, evidence, sizeof(evidence));
    }
    if (end_is_up(end) && rate_bps && rate_bps < history->best_bps)
        ADD_CLAUSE(evidence, "it ran at %s before",
                   form_words(end, history->best_lanes, history->best_speed, history->best_bps).text);
    if (*evidence)
        tell_of_slow_link(end, SEVERITY_WARNING, evidence, findings);
}

bool ports_are_alike(const struct end *a, const struct end *b)
{
    const struct port_row *one = end_local_row(a), *other = end_local_row(b);
    const struct device_row *card = a->vertex->card, *other_card = b->vertex->card;

    return one && other && card && other_card && a->is_judged && b->is_judged && a->role == b->role &&
           one->protocol == other->protocol && one->bond_members == other->bond_members &&
           card->driver == other_card->driver && card->model == other_card->model &&
           card->board_id == other_card->board_id;
}

/* A bond that has lost a member has its own finding. */
static bool has_comparable_rate(const struct end *end)
{
    return end_is_up(end) && end->link->rate_bps && !end_local_row(end)->bond_members_down;
}

static unsigned count_like_ports(const struct analysis *analysis, const struct end *end, uint64_t least_bps,
                                 uint64_t most_bps)
{
    unsigned count = 0;

    for (EACH_END(other, &analysis->host))
        count += ports_are_alike(end, other) && has_comparable_rate(other) && other->link->rate_bps >= least_bps &&
                 other->link->rate_bps <= most_bps;
    return count;
}

static bool has_one_lane(const struct end *end)
{
    return end_local_row(end)->protocol == PROTOCOL_IB && end->form.lanes == 1 && end->form.speed != SPEED_XDR;
}

/*
 * Without the far end's settings, a slow port may be a storage port of the same make. But nobody cables InfiniBand
 * for one lane, and rails come in powers of two: if the fast ports fall short of such a set, a slow one is a rail.
 */
static bool is_surely_a_slow_rail(const struct analysis *analysis, const struct end *end, const struct end *usual,
                                  unsigned fast)
{
    unsigned all = count_like_ports(analysis, end, 0, UINT64_MAX), with_those_down = fast;

    for (EACH_END(other, &analysis->host))
        with_those_down += ports_are_alike(end, other) && !end_is_up(other) && other->history.troubles;
    double gap = (double)usual->link->rate_bps / (double)end->link->rate_bps;
    bool falls_short = 2 * fast > all && (fast & (fast - 1)) && (with_those_down & (with_those_down - 1));

    /* Ethernet cards often have a port of a much slower class beside each fast one. */
    if (end_local_row(end)->protocol != PROTOCOL_IB)
        return falls_short && (all - fast == 1 || gap < 4);
    if (has_one_lane(end) || gap > WIDEST_GAP)
        return true;
    /* A cable that is split in two is as built. */
    return falls_short && (end->form.lanes != 2 || end->form.speed != usual->form.speed);
}

static void judge_beside_like_ports(struct analysis *analysis, struct end *end, bool knows_far_end)
{
    const struct end *usual = end;
    unsigned usual_count = 0;

    for (EACH_END(other, &analysis->host)) {
        unsigned count = ports_are_alike(end, other) && has_comparable_rate(other)
                             ? count_like_ports(analysis, end, other->link->rate_bps, other->link->rate_bps)
                             : 0;
        usual = count > usual_count || (count && count == usual_count && other->link->rate_bps > usual->link->rate_bps)
                    ? other
                    : usual;
        usual_count = MAX(count, usual_count);
    }
    uint64_t rate_bps = end->link->rate_bps;
    if (rate_bps >= usual->link->rate_bps ||
        (count_like_ports(analysis, end, rate_bps, rate_bps) >= usual_count && !has_one_lane(end)))
        return;
    bool is_fault = !knows_far_end && is_surely_a_slow_rail(analysis, end, usual, usual_count);
    struct words evidence =
        words_of("%s beside it run at %s", words_count(usual_count, "like port").text,
                 form_words(usual, usual->form.lanes, usual->form.speed, usual->link->rate_bps).text);
    struct finding_row *finding =
        tell_of_slow_link(end, is_fault ? SEVERITY_WARNING : SEVERITY_INFO, evidence.text, &analysis->active.raised);
    finding->plural = "ports run slower than like ports";
}

void judge_host_forms(struct analysis *analysis)
{
    for (EACH_END(end, &analysis->host)) {
        const struct port_row *row = end_local_row(end);
        struct census census = { 0 };
        end->degraded = false;
        if (!row || !end->is_judged || row->bond_members_down)
            continue;
        bool knows_far_end = row->peer_enabled_lanes && row->peer_enabled_speed;
        for (EACH_END(other, &analysis->host))
            if (has_form(other) && (other == end || ports_are_alike(end, other)))
                census_add(&census, &other->form);
        judge(&(struct suspect){ .end = end,
                                 .peer_enabled_lanes = row->peer_enabled_lanes,
                                 .peer_enabled_speed = row->peer_enabled_speed,
                                 .peer_supported_speed = row->peer_supported_speed,
                                 .census = knows_far_end ? &census : NULL },
              &analysis->active.raised);
        if (!end->degraded && has_comparable_rate(end))
            judge_beside_like_ports(analysis, end, knows_far_end);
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
            judge(&(struct suspect){ .end = end,
                                     .peer_enabled_lanes = peer->form.enabled_lanes,
                                     .peer_enabled_speed = peer->form.enabled_speed,
                                     .peer_supported_speed = peer->form.supported_speed,
                                     .joins_switches = vertex_is_switch(peer->vertex),
                                     .census = peer->vertex->is_service ? NULL : &census },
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
