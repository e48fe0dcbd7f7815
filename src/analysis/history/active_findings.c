#include "analysis/history/active_findings.h"

#include "analysis/history/merge_findings.h"
#include "analysis/message_parts.h"

#include <stdlib.h>
#include <string.h>

/* Nobody reads more, and a fabric in ruins must not exhaust our memory. */
enum { MAX_OF_A_KIND = 200 };
#define REST_KEY UINT64_MAX

enum temper {
    PROMPT,  /* follows a state that is steady in itself */
    HOLDS,   /* follows a rate, so it outlasts a lull */
    SETTLES, /* the fabric is read piece by piece, so a change looks odd until all of it has been seen */
};

static const struct {
    enum temper temper;
    const char *advice;
} kinds[FINDING_KIND_END] = {
    [FINDING_DEVICE_MISSING] = { PROMPT, "Look for its address in dmesg to see why the driver failed. A power cycle "
                                         "may revive it." },
    [FINDING_BOND_DEGRADED] = { PROMPT, "Check that member's cable and switch port; see /proc/net/bonding." },
    [FINDING_PEERS_UNRESPONSIVE] = { HOLDS,
                                     "Look for a rank or an instance that has died, and check the security group." },
    [FINDING_ERROR_TOTALS] = { PROMPT, "Run check with --state FILE, which counts what happens between runs." },
    [FINDING_LINK_DOWN] = { SETTLES, "Check the cable, both transceivers, and that the far end has power." },
    [FINDING_NODE_UNREACHABLE] = { SETTLES, "Check that the node has power and that its cables are seated." },
    [FINDING_SM_MISSING] = { PROMPT, "Start a subnet manager. Until then no port comes up and no route is repaired." },
    [FINDING_SM_CONFLICT] = { PROMPT, "Stop one, or give both the same SM_Key and different priorities." },
    [FINDING_PORT_INIT] = { PROMPT, "Check that a subnet manager runs (sminfo), and look for this port in its log." },
    [FINDING_EXPECTATION_UNMET] = { PROMPT, "Fix the link or the device, or update what is expected." },
    [FINDING_CONGESTION_ROOT] = { HOLDS, "Look at the ports of the switch at which the wait ends." },
    [FINDING_LINK_FLAPPING] = { PROMPT, "Unless its host was restarted, reseat or replace the cable." },
    [FINDING_LINK_DEGRADED] = { SETTLES, "Reseat the cable and reset the port. If it trains low again, replace the "
                                         "cable; check what both ends enable with ibportstate." },
    [FINDING_LINK_ERRORS] = { PROMPT, "Clean and reseat the cable. If errors go on, replace it or its transceivers." },
    [FINDING_PCIE_SLOW] = { PROMPT, "Reseat the card, and check the slot's lanes and generation with lspci -vv." },
    [FINDING_RESOURCE_NEAR_LIMIT] = { HOLDS, "Find the owners: rdmatop --tables processes" },
    [FINDING_RESOURCE_GROWING] = { HOLDS, "Look for a leak: rdmatop --tables processes" },
    [FINDING_PORT_STALLED] = { HOLDS, "The cause is downstream. Find it with rdmatop check --fabric." },
    [FINDING_PAUSE_STORM] = { HOLDS, "Look on the switch for the port whose receiver sends the pauses, and check ECN "
                                     "and the PFC watchdog." },
    [FINDING_RETRANSMITS] = { HOLDS, "Packets are being lost: check that PFC, ECN and DSCP agree between hosts and "
                                     "switches." },
    [FINDING_QP_ERROR] = { PROMPT, "Look in the program's log for the first failed completion; often its peer died." },
    [FINDING_LINK_DISCARDS] = { PROMPT, "Look for congestion at the far end, and check that both ends' MTUs agree." },
    [FINDING_RAIL_SLOW] = { HOLDS, "Check this rail's GPU and NUMA affinity, and its route: rdmatop route" },
    [FINDING_HOST_SLOW] = { HOLDS, "If it runs the same job as the others, check its ranks, GPUs and rails. "
                                   "Otherwise leave it out of --hosts, or name it in --silence." },
    [FINDING_SM_NO_STANDBY] = { PROMPT, "Run a second subnet manager, with a lower priority, on another node." },
    [FINDING_FEWER_UPLINKS] = { SETTLES, "Unless that is by design, look for a cable that is unplugged or dead." },
    [FINDING_FEWER_RAILS] = { SETTLES, "Unless that is by design, run rdmatop check on that host." },
    [FINDING_MIXED_MTU] = { SETTLES, "Set one MTU throughout: a path uses the smallest on its way." },
    [FINDING_MIXED_FIRMWARE] = { PROMPT, "Bring cards of one kind to one firmware version." },
    [FINDING_COUNTERS_SATURATED] = { PROMPT, "" },
};

static uint64_t id_of(enum finding_kind kind, uint64_t key)
{
    return hash_mix(hash_mix(key) + kind);
}

struct finding_row *finding_add(finding_list *list, enum finding_kind kind, enum severity severity,
                                struct subject subject, uint64_t key, const char *message, ...)
{
    struct finding_row *row = LIST_PUSH(*list);
    va_list values;

    row->kind = (uint8_t)kind;
    row->severity = (uint8_t)severity;
    SUBJECT_SET(row, &subject);
    ROW_SET(row, id, id_of(kind, key));
    FORMAT(row->advice, "%s", kinds[kind].advice);
    va_start(values, message);
    vformat_into(row->message, sizeof(row->message), message, values);
    va_end(values);
    return row;
}

double active_findings_time(struct active_findings *active, enum finding_kind kind, uint64_t key, uint64_t now_ns)
{
    uint64_t id = id_of(kind, key);
    uint32_t at = map_get(&active->clocks_by_key, id);

    if (at == MAP_MISSING) {
        map_put(&active->clocks_by_key, id, active->clocks.count);
        *LIST_PUSH(active->clocks) = (struct active_findings_clock){ id, now_ns, true };
        return 0;
    }
    struct active_findings_clock *clock = &active->clocks.items[at];
    clock->running = true;
    return to_seconds(now_ns - MIN(clock->first_ns, now_ns));
}

static void drop_stopped_clocks(struct active_findings *active)
{
    size_t kept = 0;

    map_clear(&active->clocks_by_key);
    LIST_EACH (clock, active->clocks) {
        if (!clock->running)
            continue;
        map_put(&active->clocks_by_key, clock->key, kept);
        active->clocks.items[kept++] = (struct active_findings_clock){ clock->key, clock->first_ns, false };
    }
    active->clocks.count = kept;
}

static void merge_twins(finding_list *raised)
{
    struct map by_id = { 0 };
    size_t kept = 0;

    LIST_EACH (row, *raised) {
        uint32_t twin = map_get(&by_id, row->id);
        if (twin == MAP_MISSING) {
            map_put(&by_id, row->id, kept);
            raised->items[kept++] = *row;
        } else if (row->severity > raised->items[twin].severity) {
            raised->items[twin] = *row;
        }
    }
    raised->count = kept;
    map_clear(&by_id);
}

static void apply_silence(struct finding_row *row, const struct thresholds *thresholds)
{
    /* A host's name silences only what other hosts show about it, never the host's own faults. */
    row->silenced =
        thresholds_ignores(thresholds, row->kind) || thresholds_silences(thresholds, &row->subject) ||
        (finding_is_cross_host(row) && thresholds_silences(thresholds, &(struct subject){ .node = row->subject.host }));
    if (row->silenced) {
        row->severity = SEVERITY_INFO;
        row->provisional = false;
    }
}

void findings_cap(finding_list *list, const struct thresholds *thresholds)
{
    enum { SILENCED_RANK = SEVERITY_INFO - 1 };
    uint32_t counts[FINDING_KIND_END] = { 0 };
    uint8_t worst_left_out[FINDING_KIND_END] = { 0 };
    finding_list kept = { 0 };

    if (list->count <= MAX_OF_A_KIND)
        return;
    /* Silenced findings must neither crowd out the others nor raise an alarm by their number. */
    LIST_EACH (row, *list)
        apply_silence(row, thresholds);
    for (int rank = SEVERITY_CRITICAL; rank >= SILENCED_RANK; rank--) {
        LIST_EACH (row, *list) {
            if ((row->silenced ? SILENCED_RANK : row->severity) != rank)
                continue;
            if (++counts[row->kind] <= MAX_OF_A_KIND)
                *LIST_PUSH(kept) = *row;
            else
                worst_left_out[row->kind] = MAX(worst_left_out[row->kind], row->severity);
        }
    }
    for (enum finding_kind kind = 0; kind < FINDING_KIND_END; kind++) {
        if (!worst_left_out[kind])
            continue;
        struct finding_row *rest = finding_add(&kept, kind, worst_left_out[kind], (struct subject){ 0 }, REST_KEY,
                                               "%u more of this kind are not listed", counts[kind] - MAX_OF_A_KIND);
        FORMAT(rest->evidence, "%u in all", counts[kind]);
    }
    free(list->items);
    *list = kept;
}

static void renew(struct active_findings_entry *entry, const struct finding_row *row, uint64_t now_ns, uint64_t hold_ns)
{
    uint64_t since_ns = entry->row.since_ns;
    uint8_t severity = entry->row.severity;

    entry->row = *row;
    entry->last_ns = now_ns;
    ROW_SET(&entry->row, since_ns, since_ns);
    if (row->severity >= severity)
        entry->worst_ns = now_ns;
    else if (kinds[row->kind].temper == HOLDS && now_ns < entry->worst_ns + hold_ns)
        entry->row.severity = severity;
}

static void enter(struct active_findings *active, uint64_t now_ns, uint64_t wall_ns, uint64_t hold_ns)
{
    struct map by_id = { 0 };

    LIST_EACH (entry, active->entries) {
        map_put(&by_id, entry->row.id, (size_t)(entry - active->entries.items));
        entry->row.clearing = true;
    }
    LIST_EACH (row, active->raised) {
        uint32_t at = map_get(&by_id, row->id);
        struct active_findings_entry *entry =
            at == MAP_MISSING ? LIST_PUSH(active->entries) : &active->entries.items[at];
        if (at == MAP_MISSING) {
            entry->first_ns = now_ns;
            entry->row.since_ns = row->since_ns ? row->since_ns : wall_ns;
        }
        renew(entry, row, now_ns, hold_ns);
    }
    active->raised.count = 0;
    map_clear(&by_id);
}

static int compare_findings(const void *left, const void *right)
{
    const struct finding_row *a = left, *b = right;
    const int orders[] = { COMPARE(b->severity, a->severity), COMPARE(a->clearing, b->clearing),
                           COMPARE(a->kind, b->kind), COMPARE(b->own_fault, a->own_fault),
                           /* Only a twofold difference reorders, so that rows stay put. */
                           COMPARE(__builtin_clz(a->affected | 1), __builtin_clz(b->affected | 1)) };

    for (size_t i = 0; i < ARRAY_LEN(orders); i++)
        if (orders[i])
            return orders[i];
    return strverscmp(a->message, b->message);
}

void findings_sort(struct section *findings)
{
    qsort(findings->rows, findings->count, sizeof(struct finding_row), compare_findings);
}

void findings_finish(struct section *findings, const struct thresholds *thresholds)
{
    SECTION_EACH (struct finding_row, row, findings)
        apply_silence(row, thresholds);
    findings_sort(findings);
    findings_gather(findings);
}

struct section *active_findings_close(struct active_findings *active, const struct thresholds *thresholds,
                                      uint64_t now_ns, uint64_t wall_ns)
{
    uint64_t hold_ns = (uint64_t)(thresholds_get(thresholds, THRESHOLD_HOLD) * (double)SECOND);
    /* With slack for a sample that comes a little early. */
    uint64_t settle_ns = (uint64_t)(thresholds_get(thresholds, THRESHOLD_SETTLE) * 0.9 * (double)SECOND);
    size_t kept = 0;

    merge_twins(&active->raised);
    findings_cap(&active->raised, thresholds);
    enter(active, now_ns, wall_ns, hold_ns);
    struct section *findings = section_create(TABLE_FINDINGS, active->entries.count);
    LIST_EACH (entry, active->entries) {
        enum temper temper = kinds[entry->row.kind].temper;
        if (entry->row.clearing && (temper != HOLDS || now_ns >= entry->last_ns + hold_ns))
            continue;
        /* The first sample may be the only one. This host's own ports are read all at once. */
        entry->shown |=
            temper != SETTLES || !active->has_closed || entry->row.own_fault || now_ns >= entry->first_ns + settle_ns;
        entry->row.head.read_ns = now_ns;
        entry->row.head.stale_ns = NEVER;
        if (entry->shown)
            *(struct finding_row *)section_add(findings) = entry->row;
        active->entries.items[kept++] = *entry;
    }
    active->entries.count = kept;
    active->has_closed = true;
    drop_stopped_clocks(active);
    findings_finish(findings, thresholds);
    return findings;
}

void active_findings_free(struct active_findings *active)
{
    free(active->raised.items);
    free(active->entries.items);
    free(active->clocks.items);
    map_clear(&active->clocks_by_key);
}
