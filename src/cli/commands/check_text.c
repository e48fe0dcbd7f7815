#include "cli/commands/check_text.h"

#include "analysis/message_parts.h"
#include "model/host_rows.h"
#include "model/units.h"

static const char *const healths[HEALTH_COUNT] = { "OK", "WARNING", "CRITICAL", "UNKNOWN" };

static void write_finding(FILE *out, const struct finding_row *finding, bool whole_fabric)
{
    bool is_excused = finding->severity > SEVERITY_INFO && !verdict_counts(finding, whole_fabric);

    fprintf(out, "\n%-8s  %s: %s%s\n          Evidence: %s\n", severity_names[finding->severity],
            finding_kind_names[finding->kind], finding->message,
            finding->silenced                                     ? " (silenced)"
            : is_excused && finding_is_about_a_job(finding)       ? " (about a job, so not counted)"
            : is_excused && finding_is_cross_host(finding)        ? " (a comparison with other hosts, so not counted)"
            : is_excused && finding->kind == FINDING_PAUSE_SOURCE ? " (a job can cause this, so not counted)"
            : is_excused                                          ? " (not this host's fault, so not counted)"
                                                                  : "",
            finding->evidence);
    fprintf(out, "          Next: %s\n", finding->advice);
}

static bool has_infiniband(const struct snapshot *snapshot)
{
    SECTION_EACH (const struct port_row, port, snapshot->sections[TABLE_PORTS])
        if (port->protocol == PROTOCOL_IB)
            return true;
    return false;
}

/* Sources that could have given a finding, and were not read. */
static void write_unread(FILE *out, const struct snapshot *snapshot)
{
    const struct field *reason = table_field(&sources_table, "reason");
    const char *gap = "\n";

    SECTION_EACH (const struct source_row, source, snapshot->sections[TABLE_SOURCES]) {
        bool matters = words_have("counters cables resources limits objects standbys fabric_counters", source->name) ||
                       words_have("modules registers", source->name) ||
                       (words_have("sms", source->name) && has_infiniband(snapshot));
        const char *why = field_value(reason, source, &snapshot->at).text;
        if (!matters || source_status_at(source, &snapshot->at) == SOURCE_OK || !why)
            continue;
        fprintf(out, "%sNot read: %s: %s\n", gap, source->name, why);
        gap = "";
    }
}

void check_write_text(FILE *out, const struct snapshot *snapshot, const void *answer)
{
    const struct check_answer *check = answer;
    char time[VALUE_TEXT_SIZE];

    if (check->names_host)
        fprintf(out, "%s: ", snapshot->host);
    fprintf(out, "%s: %s%s\n", healths[check->verdict.health], check->verdict.summary,
            SNAPSHOT_MARK(snapshot, " [", "]"));
    /* Among many hosts, a healthy one gets one line, and only the warnings that come from comparing it with others. */
    bool is_brief = check->names_host && check->verdict.health == HEALTH_OK;
    SECTION_EACH (const struct finding_row, finding, snapshot->sections[TABLE_FINDINGS])
        if (!is_brief || (finding_is_cross_host(finding) && finding->severity > SEVERITY_INFO))
            write_finding(out, finding, check->whole_fabric);
    if (is_brief)
        return;
    SECTION_EACH (const struct event_row, event, snapshot->sections[TABLE_EVENTS])
        fprintf(out, "%s%s  %s\n", event == snapshot->sections[TABLE_EVENTS]->rows ? "\n" : "",
                time_format(time, event->time_ns), event->message);
    if (section_count(snapshot->sections[TABLE_PORTS]))
        write_unread(out, snapshot);
}

void check_write_host_counts(FILE *out, const size_t hosts[HEALTH_COUNT])
{
    struct words counts = { "" };
    size_t total = 0;

    for (size_t health = 0; health < HEALTH_COUNT; health++) {
        total += hosts[health];
        if (hosts[health])
            ADD_ITEM(counts.text, "%zu %s", hosts[health], healths[health]);
    }
    if (total > 1)
        fprintf(out, "\n%zu hosts: %s\n", total, counts.text);
}
