/* The Job view's state, and the panes that it is made of. */
#pragma once

#include "analysis/job/job_overview.h"
#include "recording/codec/round_of_hosts.h"
#include "ui/ui.h"

/* The metrics of a port, and then one of a process. */
enum { JOB_METRIC_CPU = METRIC_COUNT, JOB_METRIC_COUNT };

struct job_state {
    struct round round; /* every host's snapshot, which the overview points into */
    struct job_overview overview;
    struct headline headline;
    uint64_t read_ns;
    int host, rail; /* the cursor */
    bool has_moved; /* until the user moves it, the cursor stays on the worst host */
    int metric_turns;
    bool shows_one_pane;
    /* As the map was last drawn. */
    int hosts_across, first_band;
    bool shows_rails;
};

/* The job's map starts with load, since that shows which ports it uses. */
static inline int job_metric(const struct job_state *state)
{
    return (METRIC_LOAD + state->metric_turns) % JOB_METRIC_COUNT;
}

static inline const struct job_host *job_chosen_host(const struct job_state *state)
{
    return &state->overview.hosts.items[state->host];
}

enum role job_trouble_role(enum host_trouble trouble);
/* For a hotspot. `number` is the host times JOB_MAX_RAILS, plus the rail. */
void job_click(struct ui *ui, int number);

/* The height at which the map shows every rail of every host, or if that is more than `most`, a cell for each host. */
int job_map_height(const struct job_state *state, int width, int most);
/* The width that shows all hosts in one band, with the widest cells that fit in `most`. It may exceed that. */
int job_map_width(const struct job_state *state, int most);
void job_map_draw(struct ui *ui, struct job_state *state, struct rect area);
void job_map_move(struct job_state *state, int right, int down);

int job_verdict_height(const struct job_state *state, int width);
void job_verdict_draw(const struct job_state *state, struct rect area);
void job_facts_draw(const struct ui *ui, const struct job_state *state, struct rect area);
int job_routes_height(const struct job_state *state, int width);
void job_routes_draw(struct ui *ui, const struct job_state *state, struct rect area);

/* The chosen host's processes that have QPs, or all if none has. */
bool job_lists_process(const struct job_host *host, const struct process_row *process);
const struct process_row *job_chosen_process(const struct job_state *state);
void job_ranks_draw(const struct ui *ui, const struct job_state *state, struct rect area);
void job_outliers_draw(struct ui *ui, const struct job_state *state, struct rect area);
void job_talks_draw(const struct job_state *state, struct rect area);
