#include "backend/source.h"

uint64_t source_period(const struct source *source, bool live, uint64_t interval_ns, uint64_t cost_ns)
{
    double share = live ? source->live_share : source->background_share;
    uint64_t period_ns = live ? interval_ns : MAX(interval_ns, source->background_period_ns);
    uint64_t stretched_ns = share > 0 ? (uint64_t)((double)cost_ns / share) : 0;
    return MAX(period_ns, source->longest_period_ns ? MIN(stretched_ns, source->longest_period_ns) : stretched_ns);
}

struct source_poll poll_create(struct backend *backend, const struct source *source, const struct demand *demand,
                               uint64_t interval_ns)
{
    static const atomic_bool never;
    bool live = demand->live & source->tables;

    return (struct source_poll){ .backend = backend,
                                 .source = source,
                                 .demand = *demand,
                                 .wanted = demand_tables(demand),
                                 .live = live,
                                 .interval_ns = interval_ns,
                                 .interrupted = &never,
                                 .cancelled = &never,
                                 .started_ns = io_now(backend->io),
                                 .period_ns = source_period(source, live, interval_ns, 0),
                                 .report.status = SOURCE_OK };
}

void poll_set_cost(struct source_poll *poll, uint64_t cost_ns)
{
    poll->cost_ns = cost_ns;
    poll->period_ns = MAX(source_period(poll->source, poll->live, poll->interval_ns, cost_ns), poll->least_period_ns);
}

void poll_report(struct source_poll *poll)
{
    struct source_row *report = &poll->report;

    report->name = poll->source->name;
    report->tables = poll->source->tables;
    row_stamp(&report->head, poll_now(poll), poll->period_ns);
    ROW_SET(report, poll_seconds, (float)to_seconds(poll->cost_ns));
    ROW_SET(report, period_seconds, (float)to_seconds(poll->period_ns));
    backend_report(poll->backend, report);
}

void poll_note(const struct source_poll *poll, const char *name, table_set explains, enum source_status status,
               const char *reason, ...)
{
    struct source_row note = { .name = name, .tables = explains, .status = (uint8_t)status };
    va_list values;

    va_start(values, reason);
    vformat_into(note.reason, sizeof(note.reason), reason, values);
    va_end(values);
    note.head = (struct row){ .read_ns = poll_now(poll), .stale_ns = NEVER };
    backend_report(poll->backend, &note);
}
