/* This host's adapters: coming and going, and what holds their traffic back. */
#include "analysis/rules/rules.h"

/* A rail is compared only with siblings that are at work, and is idle by choice if it carries next to nothing. */
#define BUSY_LOAD 0.2
#define IDLE_LOAD 0.01
#define EFA_RESEND_SHARE 0.01
#define NO_INDEX (MAP_MISSING - 1)

static void note_missing(struct analysis *analysis, const struct section *from, const struct section *in,
                         enum event_kind kind, const char *verb)
{
    struct map indexes = { 0 };

    SECTION_EACH (const struct device_row, device, in)
        map_put(&indexes, (uintptr_t)device->name, ROW_HAS(device, index) ? device->index : NO_INDEX);
    SECTION_EACH (const struct device_row, device, from) {
        uint32_t index = map_get(&indexes, (uintptr_t)device->name);
        /* sysfs shows a new device before netlink gives it an index. */
        if (index == MAP_MISSING || (index != NO_INDEX && ROW_HAS(device, index) && index != device->index))
            event_log_add(&analysis->event_log, &(struct happening){ kind, .subject = { .device = device->name } },
                          "The device %s %s", device->name, verb);
    }
    map_clear(&indexes);
}

void note_device_changes(struct analysis *analysis)
{
    const struct section *before = analysis->before.sections[TABLE_DEVICES], *now = INPUT(analysis, DEVICES);

    if (before && now && before != now) {
        note_missing(analysis, before, now, EVENT_DEVICE_REMOVED, "went away");
        note_missing(analysis, now, before, EVENT_DEVICE_ADDED, "appeared");
    }
}

static bool judge_pauses(struct analysis *analysis, const struct end *end, const struct port_row *port)
{
    if (port->link.stall_basis != STALL_PAUSE || end->stall < threshold(analysis, THRESHOLD_PAUSE))
        return false;
    struct finding_row *finding = RAISE(analysis, PAUSE_STORM, SEVERITY_WARNING, end_subject(end), end_cable_key(end),
                                        "Its switch pauses %s for %s of the time", end_words(end).text,
                                        words_amount(end->stall, UNIT_RATIO).text);
    SECTION_EACH (const struct priority_row, row, INPUT(analysis, PRIORITIES))
        if (row->device == port->device && row->port == port->port && ROW_HAS(row, priority) && row->pause_ratio > 0)
            ADD_ITEM(finding->evidence, "priority %u is held %s", row->priority,
                     words_amount(row->pause_ratio, UNIT_RATIO).text);
    if (port->PORT_MORE(PAUSE_FRAMES).has_rate)
        ADD_CLAUSE(finding->evidence, "%s pause frames a second",
                   words_amount(counter_rate(&port->PORT_MORE(PAUSE_FRAMES)), UNIT_PER_SECOND).text);
    finding->plural = "ports are paused by their switches much of the time";
    return true;
}

static void judge_retransmits(struct analysis *analysis, const struct end *end, const struct port_row *port)
{
    double per_s = counter_rate(&port->PORT_MORE(RETRANSMITS));
    double sent_per_s = counter_rate(&port->link.counters[TX_PACKETS]);
    bool is_efa = port->protocol == PROTOCOL_OTHER;

    /* EFA sprays packets over many paths, and resends a few as a matter of course. */
    if ((port->protocol != PROTOCOL_ROCE && !is_efa) || per_s < threshold(analysis, THRESHOLD_RETRANSMITS) ||
        (is_efa && per_s < EFA_RESEND_SHARE * sent_per_s))
        return;
    struct finding_row *finding =
        RAISE(analysis, RETRANSMITS, SEVERITY_WARNING, end_subject(end), end_cable_key(end),
              "%s resends %s times a second", end_words(end).text, words_amount(per_s, UNIT_PER_SECOND).text);
    finding->plural = "ports resend packets";
    if (is_efa) {
        FORMAT(finding->evidence, "it sends %s packets a second", words_amount(sent_per_s, UNIT_PER_SECOND).text);
        FORMAT(finding->advice,
               "Packets are being lost: look for a peer that is down or overloaded, and check the placement group.");
        return;
    }
    FORMAT(finding->evidence, "%s time-outs and sequence errors in all",
           words_amount((double)port->PORT_MORE(RETRANSMITS).raw, UNIT_COUNT).text);
    if (port->PORT_MORE(CNP_RECEIVED).has_rate)
        ADD_CLAUSE(finding->evidence, "%s congestion notices a second",
                   words_amount(counter_rate(&port->PORT_MORE(CNP_RECEIVED)), UNIT_PER_SECOND).text);
}

static void judge_peers(struct analysis *analysis, const struct end *end, const struct port_row *port)
{
    const struct counter *events = &port->PORT_MORE(UNRESPONSIVE_PEERS);

    if (!counter_moving(events))
        return;
    struct finding_row *finding = RAISE(analysis, PEERS_UNRESPONSIVE, SEVERITY_WARNING, end_subject(end),
                                        end_cable_key(end), "%s has peers that do not respond", end_words(end).text);
    FORMAT(finding->evidence, "unresponsive peers and impaired connections are reported %s times a second",
           words_amount(counter_rate(events), UNIT_PER_SECOND).text);
    finding->plural = "ports have peers that do not respond";
}

static bool judge_stall(struct analysis *analysis, const struct end *end, const struct port_row *port)
{
    if (port->link.stall_basis == STALL_PAUSE || end->stall < threshold(analysis, THRESHOLD_STALL))
        return false;
    /* With our end in the fabric's view, the root has the finding. A guessed tick is too little to go on. */
    bool is_traced =
        analysis->has_fabric && port->protocol == PROTOCOL_IB && port->access.membership <= MEMBERSHIP_FULL;
    if (end->wait_basis != WAIT_SCALED || is_traced)
        return true;
    struct finding_row *finding =
        RAISE(analysis, PORT_STALLED, SEVERITY_WARNING, end_subject(end), end_cable_key(end),
              "%s is held up by the fabric %s of the time", end_words(end).text, wait_words(end).text);
    FORMAT(finding->evidence, "it had data but no credit to send, and sends at %s of its rate",
           words_amount(end->load, UNIT_RATIO).text);
    if (port->protocol != PROTOCOL_IB)
        FORMAT(finding->advice, "The cause is downstream. Find it with the fabric manager's tools.");
    return true;
}

/* Whichever way is busier, since a rail may only send or only receive. */
static double work_of(const struct end *end)
{
    return MAX(end->load, link_raw_load(end->link, RX_BYTES));
}

static void judge_rail(struct analysis *analysis, const struct end *end)
{
    double slowest_sibling = 1, own = work_of(end);
    unsigned siblings = 0;

    for (EACH_END(other, &analysis->host)) {
        if (other != end && ports_are_alike(end, other) && other->link->rate_bps == end->link->rate_bps &&
            work_of(other) >= IDLE_LOAD) {
            slowest_sibling = MIN(slowest_sibling, work_of(other));
            siblings++;
        }
    }
    if (siblings < 2 || slowest_sibling < BUSY_LOAD || own < IDLE_LOAD ||
        own >= slowest_sibling * threshold(analysis, THRESHOLD_RAIL_SHARE))
        return;
    double seconds =
        active_findings_time(&analysis->active, FINDING_RAIL_SLOW, end_cable_key(end), analysis->snapshot->at.now_ns);
    if (seconds < threshold(analysis, THRESHOLD_RAIL_TIME))
        return;
    struct finding_row *finding = RAISE(analysis, RAIL_SLOW, SEVERITY_WARNING, end_subject(end), end_cable_key(end),
                                        "%s carries far less than its %u sibling rails", end_words(end).text, siblings);
    FORMAT(finding->evidence, "it uses %s of its rate and they at least %s; this has lasted %s",
           words_amount(own, UNIT_RATIO).text, words_amount(slowest_sibling, UNIT_RATIO).text,
           words_amount(seconds, UNIT_SECONDS).text);
}

static void judge_mtu(struct analysis *analysis, const struct end *end, const struct port_row *port)
{
    for (EACH_END(other, &analysis->host)) {
        if (!end->form.mtu || other->form.mtu <= end->form.mtu || !other->is_judged || !end_is_up(other) ||
            !end_local_row(other) || end_local_row(other)->protocol != port->protocol)
            continue;
        struct finding_row *finding = RAISE(analysis, MIXED_MTU, SEVERITY_INFO, end_subject(end), end_cable_key(end),
                                            "%s has an MTU of %u, but %s has %u", end_words(end).text, end->form.mtu,
                                            end_words(other).text, other->form.mtu);
        FORMAT(finding->evidence, "%s",
               port->protocol == PROTOCOL_ROCE ? "on RoCE it follows the network interface's MTU"
                                               : "both ports have the same link layer");
        finding->own_fault = true;
        finding->plural = "ports have a smaller MTU than others";
        return;
    }
}

void judge_adapters(struct analysis *analysis)
{
    for (EACH_END(end, &analysis->host)) {
        const struct port_row *port = end_local_row(end);
        if (!port || !end->is_judged || !end_is_up(end) || !is_fresh(analysis, port))
            continue;
        judge_retransmits(analysis, end, port);
        judge_peers(analysis, end, port);
        judge_mtu(analysis, end, port);
        bool is_limited = judge_pcie(analysis, end);
        bool is_held = judge_pauses(analysis, end, port) || judge_stall(analysis, end, port);
        /* A slow rail whose cause is known needs no second finding. */
        if (!is_limited && !is_held && !end->degraded)
            judge_rail(analysis, end);
    }
}
