#include "analysis/history/active_findings.h"

#include "analysis/finding_kinds.h"

#include <stdlib.h>
#include <string.h>

/* Nobody would read more, and a fabric-wide failure must not exhaust memory. */
enum { MAX_OF_A_KIND = 200 };
#define REST_KEY UINT64_MAX

uint64_t finding_id(enum finding_kind kind, uint64_t key)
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
    ROW_SET(row, id, finding_id(kind, key));
    FORMAT(row->advice, "%s", finding_kinds[kind].advice);
    va_start(values, message);
    vformat_into(row->message, sizeof(row->message), message, values);
    va_end(values);
    return row;
}

double active_findings_duration(struct active_findings *active, enum finding_kind kind, uint64_t key, uint64_t now_ns)
{
    uint64_t id = finding_id(kind, key);
    uint32_t at = map_get(&active->timers_by_key, id);

    if (at == MAP_MISSING) {
        map_put(&active->timers_by_key, id, active->timers.count);
        *LIST_PUSH(active->timers) = (struct finding_timer){ .key = id, .first_ns = now_ns, .running = true };
        return 0;
    }
    struct finding_timer *timer = &active->timers.items[at];
    timer->running = true;
    return to_seconds(now_ns - MIN(timer->first_ns, now_ns));
}

static void drop_stopped_timers(struct active_findings *active)
{
    size_t kept = 0;

    map_clear(&active->timers_by_key);
    LIST_EACH (timer, active->timers) {
        if (!timer->running)
            continue;
        map_put(&active->timers_by_key, timer->key, kept);
        active->timers.items[kept++] = (struct finding_timer){ .key = timer->key, .first_ns = timer->first_ns };
    }
    active->timers.count = kept;
}

static void drop_duplicates(finding_list *raised)
{
    struct map by_id = { 0 };
    size_t kept = 0;

    LIST_EACH (row, *raised) {
        uint32_t same = map_get(&by_id, row->id);
        if (same == MAP_MISSING) {
            map_put(&by_id, row->id, kept);
            raised->items[kept++] = *row;
        } else if (row->severity > raised->items[same].severity) {
            raised->items[same] = *row;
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

static void update_entry(struct active_finding *entry, const struct finding_row *row, uint64_t now_ns, uint64_t hold_ns)
{
    uint64_t since_ns = entry->row.since_ns;
    uint8_t severity = entry->row.severity;

    entry->row = *row;
    entry->last_ns = now_ns;
    ROW_SET(&entry->row, since_ns, since_ns);
    if (row->severity >= severity)
        entry->worst_ns = now_ns;
    else if (finding_kinds[row->kind].debounce == HOLD && now_ns < entry->worst_ns + hold_ns)
        entry->row.severity = severity;
}

static void update_entries(struct active_findings *active, uint64_t now_ns, uint64_t wall_ns, uint64_t hold_ns)
{
    struct map by_id = { 0 };

    LIST_EACH (entry, active->entries) {
        map_put(&by_id, entry->row.id, (size_t)(entry - active->entries.items));
        entry->row.clearing = true;
    }
    LIST_EACH (row, active->raised) {
        uint32_t at = map_get(&by_id, row->id);
        struct active_finding *entry = at == MAP_MISSING ? LIST_PUSH(active->entries) : &active->entries.items[at];
        if (at == MAP_MISSING) {
            entry->first_ns = now_ns;
            entry->row.since_ns = row->since_ns ? row->since_ns : wall_ns;
        }
        update_entry(entry, row, now_ns, hold_ns);
    }
    active->raised.count = 0;
    map_clear(&by_id);
}

static int compare_findings(const void *left, const void *right)
{
    const struct finding_row *a = left, *b = right;
    const int orders[] = { COMPARE(b->severity, a->severity), COMPARE(a->clearing, b->clearing),
                           COMPARE(a->kind, b->kind), COMPARE(b->own_fault, a->own_fault),
                           /* Only a twofold difference changes the order, so that rows do not jump about. */
                           COMPARE(__builtin_clz(a->affected | 1), __builtin_clz(b->affected | 1)) };

    for (size_t i = 0; i < ARRAY_LEN(orders); i++)
        if (orders[i])
            return orders[i];
    return strverscmp(a->message, b->message);
}

void findings_append(struct section *findings, finding_list *more, const struct snapshot *snapshot)
{
    LIST_EACH (finding, *more) {
        finding->head = (struct row){ .read_ns = snapshot->at.now_ns, .stale_ns = NEVER, .known = finding->head.known };
        ROW_SET(finding, since_ns, snapshot->wall_ns);
        *(struct finding_row *)section_add(findings) = *finding;
    }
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
    findings_merge(findings);
}

struct section *active_findings_close(struct active_findings *active, const struct thresholds *thresholds,
                                      uint64_t now_ns, uint64_t wall_ns)
{
    uint64_t hold_ns = (uint64_t)(thresholds_get(thresholds, THRESHOLD_HOLD) * (double)SECOND);
    /* The 0.9 allows for a sample that comes a little early. */
    uint64_t settle_ns = (uint64_t)(thresholds_get(thresholds, THRESHOLD_SETTLE) * 0.9 * (double)SECOND);
    size_t kept = 0;

    drop_duplicates(&active->raised);
    findings_cap(&active->raised, thresholds);
    update_entries(active, now_ns, wall_ns, hold_ns);
    struct section *findings = section_create(TABLE_FINDINGS, active->entries.count);
    LIST_EACH (entry, active->entries) {
        enum debounce debounce = finding_kinds[entry->row.kind].debounce;
        if (entry->row.clearing && (debounce != HOLD || now_ns >= entry->last_ns + hold_ns))
            continue;
        /* Do not wait in the first sample, which may be the only one, or for local ports, which are read at once. */
        entry->shown |=
            debounce != SETTLE || !active->has_closed || entry->row.own_fault || now_ns >= entry->first_ns + settle_ns;
        entry->row.head.read_ns = now_ns;
        entry->row.head.stale_ns = NEVER;
        if (entry->shown)
            *(struct finding_row *)section_add(findings) = entry->row;
        active->entries.items[kept++] = *entry;
    }
    active->entries.count = kept;
    active->has_closed = true;
    drop_stopped_timers(active);
    findings_finish(findings, thresholds);
    return findings;
}

void active_findings_free(struct active_findings *active)
{
    free(active->raised.items);
    free(active->entries.items);
    free(active->timers.items);
    map_clear(&active->timers_by_key);
}
