#include "backend/source.h"

uint64_t source_period(const struct source *source, bool live, uint64_t interval_ns, uint64_t cost_ns)
{
    double share = live ? source->live_share : source->background_share;
    uint64_t period_ns = live ? interval_ns : MAX(interval_ns, source->background_period_ns);
    uint64_t stretched_ns = share > 0 ? (uint64_t)((double)cost_ns / share) : 0;
    return MAX(period_ns, source->longest_period_ns ? MIN(stretched_ns, source->longest_period_ns) : stretched_ns);
}

uint64_t poll_period(const struct source_poll *poll)
{
    if (poll->period_ns)
        return poll->period_ns;
    return source_period(poll->source, poll->live, poll->interval_ns,
                         poll->cost_ns ? poll->cost_ns : poll_now(poll) - poll->started_ns);
}

void poll_report(struct source_poll *poll)
{
    struct source_row *report = &poll->report;
    uint64_t now_ns = poll_now(poll), period_ns = poll_period(poll);

    report->name = poll->source->name;
    report->tables = poll->source->tables;
    row_stamp(&report->head, now_ns, period_ns);
    ROW_SET(report, poll_seconds, (float)to_seconds(poll->cost_ns ? poll->cost_ns : now_ns - poll->started_ns));
    ROW_SET(report, period_seconds, (float)to_seconds(period_ns));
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
