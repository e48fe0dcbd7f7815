#include "analysis/rules/rules.h"

#include <stdlib.h>

static struct analysis fresh_analysis(const struct thresholds *thresholds, uint64_t interval_ns)
{
    return (struct analysis){ .thresholds = thresholds,
                              .interval_ns = interval_ns,
                              .jobs = job_analysis_create(thresholds) };
}

struct analysis *analysis_create(const struct thresholds *thresholds, uint64_t interval_ns)
{
    struct analysis *analysis = NEW(struct analysis);

    *analysis = fresh_analysis(thresholds, interval_ns);
    return analysis;
}

static void free_members(struct analysis *analysis)
{
    snapshot_release(&analysis->before);
    graph_free(&analysis->host);
    graph_free(&analysis->fabric);
    active_findings_free(&analysis->active);
    event_log_free(&analysis->event_log);
    job_analysis_destroy(analysis->jobs);
    free(analysis->topology_findings.items);
    free(analysis->suspect_ports.items);
    free(analysis->waiting.items);
    free(analysis->forget_requests.items);
    free(analysis->masters.items);
    free(analysis->trends.items);
    map_clear(&analysis->trends_by_key);
    ber_history_free(&analysis->ber_history);
}

void analysis_destroy(struct analysis *analysis)
{
    free_members(analysis);
    free(analysis);
}

void analysis_start_over(struct analysis *analysis)
{
    free_members(analysis);
    *analysis = fresh_analysis(analysis->thresholds, analysis->interval_ns);
}

struct graph *analysis_graph(struct analysis *analysis, bool fabric)
{
    return fabric ? &analysis->fabric : &analysis->host;
}

struct ber_history *analysis_ber_history(struct analysis *analysis)
{
    return &analysis->ber_history;
}

bool analysis_suspects_a_job(const struct analysis *analysis)
{
    return job_analysis_is_undecided(analysis->jobs);
}

bool analysis_needs_rates(const struct analysis *analysis)
{
    return analysis->needs_rates;
}

void analysis_forget(struct analysis *analysis, const char *pattern, bool *matched)
{
    struct forget_request *request = LIST_PUSH(analysis->forget_requests);

    request->pattern = pattern;
    request->matched = matched;
}

static void keep_for_next_run(struct analysis *analysis, const struct snapshot *snapshot)
{
    static const enum table_id compared[] = { TABLE_DEVICES, TABLE_PROCESSES, TABLE_SMS };

    for (size_t i = 0; i < ARRAY_LEN(compared); i++)
        if (snapshot->sections[compared[i]])
            section_replace(&analysis->before.sections[compared[i]], section_hold(snapshot->sections[compared[i]]));
}

/* Link histories use the wall clock, so that they can be saved. If that clock is set, their times move with it. */
static void follow_clock(struct analysis *analysis, const struct snapshot *snapshot)
{
    struct snapshot *before = &analysis->before;
    struct graph *graphs[] = { &analysis->host, &analysis->fabric };
    uint64_t jump_ns = snapshot->wall_ns - before->wall_ns - (snapshot->at.now_ns - before->at.now_ns);
    bool was_set = before->wall_ns && snapshot->at.now_ns >= before->at.now_ns && MIN(jump_ns, -jump_ns) > SECOND;

    for (size_t i = 0; was_set && i < ARRAY_LEN(graphs); i++)
        for (EACH_PORT(port, graphs[i]))
            link_history_shift(&port->history, jump_ns);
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
    section_replace(&snapshot->sections[TABLE_CONGESTION], NULL);
    rules_run(analysis);
    job_analysis_observe(analysis->jobs, 0, snapshot, &analysis->active.raised);
    job_analysis_run(analysis->jobs, snapshot->at.now_ns);
    keep_for_next_run(analysis, snapshot);
    analysis->snapshot = NULL;

    section_replace(&snapshot->sections[TABLE_EVENTS], event_log_close(&analysis->event_log, &snapshot->at));
    section_replace(&snapshot->sections[TABLE_FINDINGS], active_findings_close(&analysis->active, analysis->thresholds,
                                                                               snapshot->at.now_ns, snapshot->wall_ns));
    findings_set_host(snapshot);
}
