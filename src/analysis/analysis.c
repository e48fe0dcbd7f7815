#include "analysis/rules/rules.h"

#include <stdlib.h>

struct analysis *analysis_create(const struct thresholds *thresholds, uint64_t interval_ns)
{
    struct analysis *analysis = NEW(struct analysis);

    analysis->thresholds = thresholds;
    analysis->interval_ns = interval_ns;
    return analysis;
}

void analysis_destroy(struct analysis *analysis)
{
    snapshot_release(&analysis->before);
    graph_free(&analysis->host);
    graph_free(&analysis->fabric);
    active_findings_free(&analysis->active);
    event_log_free(&analysis->event_log);
    free(analysis->shape_findings.items);
    free(analysis->notable.items);
    free(analysis->waiting.items);
    free(analysis->forgettings.items);
    free(analysis->masters.items);
    free(analysis->trends.items);
    map_clear(&analysis->trends_by_key);
    free(analysis);
}

struct graph *analysis_graph(struct analysis *analysis, bool fabric)
{
    return fabric ? &analysis->fabric : &analysis->host;
}

void analysis_forget(struct analysis *analysis, const char *pattern, bool *matched)
{
    struct forgetting *forgetting = LIST_PUSH(analysis->forgettings);

    forgetting->pattern = pattern;
    forgetting->matched = matched;
}

void blame_port(struct finding_row *finding, const struct end *end, const char *plural)
{
    if (!end_is_ours(end))
        return;
    finding->plural = plural;
    finding->own_fault = end_is_physical(end);
    if (!finding->own_fault) {
        finding->severity = SEVERITY_INFO;
        finding->provisional = false;
        ADD_CLAUSE(finding->evidence, "it is a virtual function, so only --expect-ports and --expect-rate can fail it");
    }
}

bool host_has_active_port(const struct analysis *analysis)
{
    for (EACH_END(end, &analysis->host))
        if (end->is_judged && end->form.state >= PORT_ACTIVE)
            return true;
    return false;
}

void grant_grace(struct analysis *analysis, struct finding_row *finding, enum threshold grace, uint64_t read_ns)
{
    double seconds = active_findings_time(&analysis->active, finding->kind, finding->id, read_ns);

    finding->provisional = seconds < threshold(analysis, grace);
    if (finding->provisional) {
        finding->severity = SEVERITY_INFO;
        ADD_CLAUSE(finding->evidence, "this may pass, so it counts only after %s",
                   words_amount(threshold(analysis, grace), UNIT_SECONDS).text);
    }
}

static void judge_shape(struct analysis *analysis)
{
    if (analysis->fabric.reshaped) {
        analysis->shape_findings.count = 0;
        judge_fabric_forms(analysis, &analysis->shape_findings);
        judge_symmetry(analysis, &analysis->shape_findings);
    }
    LIST_EACH (finding, analysis->shape_findings)
        *LIST_PUSH(analysis->active.raised) = *finding;
}

static void keep_for_next_run(struct analysis *analysis, const struct snapshot *snapshot)
{
    static const enum table_id compared[] = { TABLE_DEVICES, TABLE_PROCESSES, TABLE_SMS };

    for (size_t i = 0; i < ARRAY_LEN(compared); i++)
        if (snapshot->sections[compared[i]])
            section_replace(&analysis->before.sections[compared[i]], section_hold(snapshot->sections[compared[i]]));
}

/* The past is kept by the wall clock, so that it outlives the program. Setting that clock must not age or renew it. */
static void follow_clock(struct analysis *analysis, const struct snapshot *snapshot)
{
    struct snapshot *before = &analysis->before;
    struct graph *wirings[] = { &analysis->host, &analysis->fabric };
    uint64_t jump_ns = snapshot->wall_ns - before->wall_ns - (snapshot->at.now_ns - before->at.now_ns);
    bool was_set = before->wall_ns && snapshot->at.now_ns >= before->at.now_ns && MIN(jump_ns, -jump_ns) > SECOND;

    for (size_t i = 0; was_set && i < ARRAY_LEN(wirings); i++)
        for (EACH_END(end, wirings[i]))
            link_history_shift(&end->history, jump_ns);
    before->wall_ns = snapshot->wall_ns;
    before->at = snapshot->at;
}

void analysis_run(struct analysis *analysis, struct snapshot *snapshot)
{
    analysis->snapshot = snapshot;
    analysis->first_run_ns = analysis->active.has_closed ? analysis->first_run_ns : snapshot->at.now_ns;
    analysis->event_log.wall_ns = snapshot->wall_ns;
    analysis->event_log.host = snapshot->host;
    follow_clock(analysis, snapshot);
    graph_update(analysis);
    note_device_changes(analysis);
    if (analysis->has_host) {
        judge_host_forms(analysis);
        judge_adapters(analysis);
    }
    if (analysis->has_fabric)
        judge_shape(analysis);
    struct section *congestion = analysis->has_fabric ? judge_congestion(analysis) : NULL;
    judge_link_faults(analysis);
    if (analysis->has_host)
        judge_own_ports(analysis);
    judge_missing_devices(analysis);
    if (analysis->has_fabric)
        judge_reach(analysis);
    judge_managers(analysis);
    judge_firmware(analysis);
    judge_limits(analysis);
    judge_qps(analysis);
    keep_for_next_run(analysis, snapshot);
    analysis->snapshot = NULL;

    section_replace(&snapshot->sections[TABLE_CONGESTION], congestion);
    section_replace(&snapshot->sections[TABLE_EVENTS], event_log_close(&analysis->event_log, &snapshot->at));
    section_replace(&snapshot->sections[TABLE_FINDINGS], active_findings_close(&analysis->active, analysis->thresholds,
                                                                               snapshot->at.now_ns, snapshot->wall_ns));
    findings_set_host(snapshot);
}
