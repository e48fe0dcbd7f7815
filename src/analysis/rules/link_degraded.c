/* Links that are narrower or slower than they should be. */
#include "analysis/rules/rules.h"

/* A port that is more than this many times slower than its neighbours is faulty, not just an older model. */
enum { WIDEST_GAP = 8 };

/* A count of one node's similar links by width and speed, to tell one odd link from a whole slower class. */
struct mode_counts {
    uint8_t counts[16][SPEED_END];
    unsigned total, usual_count;
    uint8_t usual_lanes, usual_speed;
};

/* The link that is being checked, seen from one end. */
struct candidate {
    struct graph_port *port;
    uint8_t peer_enabled_lanes, peer_enabled_speed, peer_supported_speed;
    bool joins_switches;
    const struct mode_counts *modes;
};

static bool has_mode(const struct graph_port *port)
{
    return link_is_up(port) && port->mode.lanes && port->mode.lanes < 16 && port->mode.speed &&
           port->mode.speed < SPEED_END;
}

static void count_mode(struct mode_counts *modes, const struct link_mode *mode)
{
    uint8_t *count = &modes->counts[mode->lanes][mode->speed];
    bool is_faster = speed_rate_bps(mode->lanes, mode->speed) > speed_rate_bps(modes->usual_lanes, modes->usual_speed);

    *count = (uint8_t)MIN(*count + 1, UINT8_MAX);
    modes->total++;
    if (*count > modes->usual_count || (*count == modes->usual_count && is_faster)) {
        modes->usual_count = *count;
        modes->usual_lanes = mode->lanes;
        modes->usual_speed = mode->speed;
    }
}

static bool is_below_enabled(const struct candidate *candidate, char *evidence, size_t size)
{
    const struct link_mode *mode = &candidate->port->mode;
    uint8_t lanes = MIN(mode->enabled_lanes, candidate->peer_enabled_lanes);
    uint8_t speed = MIN(mode->enabled_speed, candidate->peer_enabled_speed);
    unsigned alike = candidate->modes->counts[mode->lanes][mode->speed];

    /* If most similar links run the same way, they were cabled so on purpose. Nobody does that with a 1X link. */
    if (alike >= 2 && 2 * alike > candidate->modes->total && (mode->lanes > 1 || mode->speed == SPEED_XDR))
        return false;
    /* No cable has more than 4 lanes, whatever old chips enable. */
    if (mode->lanes >= MIN(lanes, 4) && mode->speed >= speed)
        return false;
    words_append(evidence, size, "; ", "both ends enable %uX %s", MAX(mode->lanes, MIN(lanes, 4)),
                 speed_names[MAX(mode->speed, MIN(speed, SPEED_XDR))]);
    return true;
}

/* Whether it is slower by design. Between switches, over a quarter of the links must be; one host alone may be. */
static bool is_slower_class(const struct candidate *candidate)
{
    const struct link_mode *mode = &candidate->port->mode;
    const struct mode_counts *modes = candidate->modes;
    unsigned alike = modes->counts[mode->lanes][mode->speed];

    /* A few links that are held to a lower speed, though both ends could run the usual one, were set wrongly. */
    if (alike < modes->usual_count && MIN(mode->supported_speed, candidate->peer_supported_speed) >= modes->usual_speed)
        return false;
    if (candidate->joins_switches)
        return alike > 1 && 4 * alike > modes->total;
    return alike > 1 || ((mode->enabled_speed == mode->speed || candidate->peer_enabled_speed == mode->speed) &&
                         WIDEST_GAP * speed_rate_bps(1, mode->speed) >= speed_rate_bps(1, modes->usual_speed));
}

static bool is_below_similar_links(const struct candidate *candidate, char *evidence, size_t size)
{
    const struct link_mode *mode = &candidate->port->mode;
    const struct mode_counts *modes = candidate->modes;
    unsigned alike = modes->counts[mode->lanes][mode->speed];

    if (modes->usual_count < 2 || modes->usual_count < alike ||
        speed_rate_bps(mode->lanes, mode->speed) >= speed_rate_bps(modes->usual_lanes, modes->usual_speed))
        return false;
    bool is_split = mode->lanes == 2 && (mode->enabled_lanes == 2 || candidate->peer_enabled_lanes == 2 || alike > 1);
    if ((mode->lanes >= modes->usual_lanes || is_split) &&
        (mode->speed >= modes->usual_speed || is_slower_class(candidate)))
        return false;
    words_append(evidence, size, "; ", "%s run at %uX %s", words_count(modes->usual_count, "similar link").text,
                 modes->usual_lanes, speed_names[modes->usual_speed]);
    return true;
}

/* With no similar link to compare, 1X is still a fault if either end enables more lanes. */
static bool is_lone_1x_link(const struct candidate *candidate, char *evidence, size_t size)
{
    const struct link_mode *mode = &candidate->port->mode;

    if (mode->lanes > 1 || mode->speed == SPEED_XDR || candidate->modes->total > 2 ||
        MAX(mode->enabled_lanes, candidate->peer_enabled_lanes) <= 1)
        return false;
    words_append(evidence, size, "; ", "one end enables more lanes");
    return true;
}

/* "4X HDR"; for a port of this host, in the terms of its own protocol. */
static struct words mode_words(const struct graph_port *port, unsigned lanes, enum speed speed, uint64_t rate_bps)
{
    const struct port_row *local = local_row(port);
    const char *name =
        local && local->protocol != PROTOCOL_IB ? link_name(local->protocol, lanes, speed, rate_bps) : NULL;

    return name ? words_of("%s", name) : words_link_mode(lanes, speed, rate_bps);
}

static struct finding_row *raise_degraded(struct graph_port *port, enum severity severity, const char *evidence,
                                          finding_list *findings)
{
    const struct graph_port *named = is_primary_end(port) ? port : port->peer;
    const struct port_row *local = local_row(port);
    struct finding_row *finding = finding_add(
        findings, FINDING_LINK_DEGRADED, severity, port_subject(named), cable_key(port), "%s runs at only %s",
        cable_words(named).text, mode_words(port, port->mode.lanes, port->mode.speed, port->link->rate_bps).text);

    FORMAT(finding->evidence, "%s", evidence);
    if (severity == SEVERITY_INFO)
        FORMAT(finding->advice,
               "It may be a slower class of port. If not, use --expect-ports with --expect-rate to make this a fault.");
    else if (local && protocol_is_ethernet(local->protocol))
        FORMAT(finding->advice,
               "Reseat the cable, and check the speed that both ends are set to with ethtool and on the switch.");
    blame_port(finding, port, "ports run slower than they should");
    port->degraded = severity > SEVERITY_INFO;
    if (port->peer)
        port->peer->degraded = port->degraded;
    return finding;
}

static void check_link(const struct candidate *candidate, finding_list *findings)
{
    struct graph_port *port = candidate->port;
    const struct link_history *history = &port->history;
    uint64_t rate_bps = port->link->rate_bps;
    char evidence[200] = "";

    if (has_mode(port) && candidate->modes) {
        bool is_low = is_below_enabled(candidate, evidence, sizeof(evidence));
        if (!is_below_similar_links(candidate, evidence, sizeof(evidence)) && !is_low)
            is_lone_1x_link(candidate, evidence, sizeof(evidence));
    }
    if (link_is_up(port) && rate_bps && rate_bps < history->best_bps)
        ADD_CLAUSE(evidence, "it ran at %s before",
                   mode_words(port, history->best_lanes, history->best_speed, history->best_bps).text);
    if (*evidence)
        raise_degraded(port, SEVERITY_WARNING, evidence, findings);
}

bool ports_are_alike(const struct graph_port *a, const struct graph_port *b)
{
    const struct port_row *one = local_row(a), *other = local_row(b);
    const struct device_row *card = a->node->card, *other_card = b->node->card;

    return one && other && card && other_card && a->is_checked && b->is_checked && a->role == b->role &&
           one->protocol == other->protocol && one->bond_members == other->bond_members &&
           card->driver == other_card->driver && card->model == other_card->model &&
           card->board_id == other_card->board_id;
}

/* A bond that has lost a member has its own finding. */
static bool has_comparable_rate(const struct graph_port *port)
{
    return link_is_up(port) && port->link->rate_bps && !local_row(port)->bond_members_down;
}

static unsigned count_similar_ports(const struct analysis *analysis, const struct graph_port *port, uint64_t least_bps,
                                    uint64_t most_bps)
{
    unsigned count = 0;

    for (EACH_PORT(other, &analysis->host))
        count += ports_are_alike(port, other) && has_comparable_rate(other) && other->link->rate_bps >= least_bps &&
                 other->link->rate_bps <= most_bps;
    return count;
}

static bool has_one_lane(const struct graph_port *port)
{
    return local_row(port)->protocol == PROTOCOL_IB && port->mode.lanes == 1 && port->mode.speed != SPEED_XDR;
}

/*
 * Without the far end's settings, a slow port may be a storage port of the same model. But nobody cables InfiniBand as
 * 1X, and rails come in powers of two: if the fast ports fall short of such a number, a slow port is a rail.
 */
static bool is_surely_a_slow_rail(const struct analysis *analysis, const struct graph_port *port,
                                  const struct graph_port *usual, unsigned fast)
{
    unsigned all = count_similar_ports(analysis, port, 0, UINT64_MAX), with_those_down = fast;

    for (EACH_PORT(other, &analysis->host))
        with_those_down += ports_are_alike(port, other) && !link_is_up(other) && other->history.faults;
    double gap = (double)usual->link->rate_bps / (double)port->link->rate_bps;
    bool falls_short = 2 * fast > all && (fast & (fast - 1)) && (with_those_down & (with_those_down - 1));

    /* Ethernet cards often have a port of a much slower class beside each fast one. */
    if (local_row(port)->protocol != PROTOCOL_IB)
        return falls_short && (all - fast == 1 || gap < 4);
    if (has_one_lane(port) || gap > WIDEST_GAP)
        return true;
    /* A splitter cable gives 2X by design. */
    return falls_short && (port->mode.lanes != 2 || port->mode.speed != usual->mode.speed);
}

static void compare_with_similar_ports(struct analysis *analysis, struct graph_port *port, bool knows_far_end)
{
    const struct graph_port *usual = port;
    unsigned usual_count = 0;

    for (EACH_PORT(other, &analysis->host)) {
        unsigned count = ports_are_alike(port, other) && has_comparable_rate(other)
                             ? count_similar_ports(analysis, port, other->link->rate_bps, other->link->rate_bps)
                             : 0;
        usual = count > usual_count || (count && count == usual_count && other->link->rate_bps > usual->link->rate_bps)
                    ? other
                    : usual;
        usual_count = MAX(count, usual_count);
    }
    uint64_t rate_bps = port->link->rate_bps;
    if (rate_bps >= usual->link->rate_bps ||
        (count_similar_ports(analysis, port, rate_bps, rate_bps) >= usual_count && !has_one_lane(port)))
        return;
    bool is_fault = !knows_far_end && is_surely_a_slow_rail(analysis, port, usual, usual_count);
    struct words evidence =
        words_of("%s run at %s", words_count(usual_count, "similar port").text,
                 mode_words(usual, usual->mode.lanes, usual->mode.speed, usual->link->rate_bps).text);
    struct finding_row *finding =
        raise_degraded(port, is_fault ? SEVERITY_WARNING : SEVERITY_INFO, evidence.text, &analysis->active.raised);
    finding->plural = "ports run slower than similar ports";
}

void rule_degraded_local_links(struct analysis *analysis)
{
    for (EACH_PORT(port, &analysis->host)) {
        const struct port_row *row = local_row(port);
        struct mode_counts modes = { 0 };
        port->degraded = false;
        if (!row || !port->is_checked || row->bond_members_down)
            continue;
        bool knows_far_end = row->peer_enabled_lanes && row->peer_enabled_speed;
        for (EACH_PORT(other, &analysis->host))
            if (has_mode(other) && (other == port || ports_are_alike(port, other)))
                count_mode(&modes, &other->mode);
        check_link(&(struct candidate){ .port = port,
                                        .peer_enabled_lanes = row->peer_enabled_lanes,
                                        .peer_enabled_speed = row->peer_enabled_speed,
                                        .peer_supported_speed = row->peer_supported_speed,
                                        .modes = knows_far_end ? &modes : NULL },
                   &analysis->active.raised);
        if (!port->degraded && has_comparable_rate(port))
            compare_with_similar_ports(analysis, port, knows_far_end);
    }
}

/* Two links of one node are similar if they lead to the same kind of chip in the same tier. */
static uint32_t kind_of(const struct graph_port *port)
{
    const struct graph_node *far = port->peer->node;
    return (uint32_t)far->device_id << 16 | (uint32_t)far->tier << 8 | (uint32_t)far->type << 1 |
           far->is_aggregation_node;
}

static void check_node_links(const struct graph_node *node, finding_list *findings)
{
    bool checked[UINT8_MAX + 1] = { 0 };

    for (EACH_PORT_OF(first, node)) {
        if (!first->peer || checked[first->port] || (!node_is_switch(node) && !is_primary_end(first)))
            continue;
        struct mode_counts modes = { 0 };
        uint32_t kind = kind_of(first);
        for (const struct graph_port *port = first; port; port = port->next)
            if (port->peer && kind_of(port) == kind && has_mode(port))
                count_mode(&modes, &port->mode);
        for (struct graph_port *port = first; port; port = port->next) {
            if (!port->peer || kind_of(port) != kind)
                continue;
            const struct graph_port *peer = port->peer;
            checked[port->port] = true;
            check_link(&(struct candidate){ .port = port,
                                            .peer_enabled_lanes = peer->mode.enabled_lanes,
                                            .peer_enabled_speed = peer->mode.enabled_speed,
                                            .peer_supported_speed = peer->mode.supported_speed,
                                            .joins_switches = node_is_switch(peer->node),
                                            .modes = peer->node->is_aggregation_node ? NULL : &modes },
                       findings);
        }
    }
}

void rule_degraded_fabric_links(struct analysis *analysis)
{
    for (EACH_PORT(port, &analysis->fabric))
        port->degraded = false;
    for (EACH_NODE(node, &analysis->fabric))
        check_node_links(node, &analysis->active.raised);
}
