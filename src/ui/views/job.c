/* One job on all its hosts: the suspect, hosts against rails, outliers, and who talks to whom. */
#include "feed/cluster.h"
#include "ui/keys.h"
#include "ui/views/job_state.h"

#define READ_PERIOD (400 * MILLISECOND)

enum {
    FACTS_WIDTH = 40,
    LEAST_RIGHT_WIDTH = 44,
    LEAST_SPLIT_WIDTH = 110,
    LEAST_PANES_HEIGHT = 10,
    LEAST_PANE_HEIGHT = 5
};
/* On a small screen these take turns. */
enum pane { PANE_MAP, PANE_OUTLIERS, PANE_RANKS, PANE_TALKS, PANE_ROUTES, PANE_COUNT };

static struct job_state *state_of(const struct ui *ui)
{
    return ui->roots[TAB_JOB]->state;
}

static void choose_host(struct job_state *state, int position)
{
    const struct job_host *host = &state->overview.hosts.items[position];

    state->host = position;
    if (host->suspect_rail != NO_RAIL)
        state->rail = host->suspect_rail;
    else if (host->slow_rails)
        state->rail = __builtin_ctz(host->slow_rails);
}

static void read_hosts(struct ui *ui, struct job_state *state)
{
    struct job_overview *overview = &state->overview;

    job_overview_free(overview);
    round_clear(&state->round);
    while (state->round.count < cluster_count(ui->input.cluster)) {
        struct snapshot *snapshot = LIST_PUSH(state->round);
        struct cluster_host about;
        cluster_host(ui->input.cluster, state->round.count - 1, &about, snapshot);
        snapshot->host = about.name;
    }
    job_overview_read(overview, state->round.items, state->round.count);
    state->read_ns = time_monotonic_ns();
    state->host = MIN(state->host, (int)overview->hosts.count - 1);
    state->rail = MAX(MIN(state->rail, overview->rail_count - 1), 0);
    /* A slow rail comes and goes with the sample, and the cursor should not chase it. */
    if (!state->has_moved && overview->hosts.items[overview->by_trouble.items[0]].trouble > TROUBLE_SLOW_RAIL)
        choose_host(state, overview->by_trouble.items[0]);
    state->headline =
        (struct headline){ .findings = overview->findings, .rates = { overview->tx_bps, overview->rx_bps } };
    FORMAT(state->headline.title, "job %s", overview->about->job ? overview->about->job : "");
    FORMAT(state->headline.detail, "%s", job_overview_hosts(overview).text);
}

static const struct headline *headline(struct ui *ui, struct page *page)
{
    struct job_state *state = page->state;
    bool is_due = ui->input.replay || (!ui->paused && time_monotonic_ns() >= state->read_ns + READ_PERIOD);

    if (is_due || !state->round.count)
        read_hosts(ui, state);
    return &state->headline;
}

static void draw_pane(struct ui *ui, struct job_state *state, enum pane pane, struct rect area)
{
    if (pane == PANE_MAP)
        job_map_draw(ui, state, area);
    else if (pane == PANE_OUTLIERS)
        job_outliers_draw(ui, state, area);
    else if (pane == PANE_RANKS)
        job_ranks_draw(ui, state, area);
    else if (pane == PANE_TALKS)
        job_talks_draw(state, area);
    else
        job_routes_draw(ui, state, area);
}

static int ranks_height(const struct job_state *state)
{
    int height = 3;

    SECTION_EACH (const struct process_row, process, job_chosen_host(state)->snapshot->sections[TABLE_PROCESSES])
        height += job_lists_process(job_chosen_host(state), process);
    return MAX(height, state->overview.rail_count + 3);
}

/* Where the map has no use for the whole width, the right column starts beside it. */
static void draw_all_panes(struct ui *ui, struct job_state *state, struct rect area, int map_height)
{
    int map_width = MAX(job_map_width(state, area.width - LEAST_RIGHT_WIDTH), area.width * 3 / 5);
    bool is_beside = map_width <= area.width - LEAST_RIGHT_WIDTH;
    struct rect map = is_beside ? (struct rect){ 0 } : rect_take_top(&area, map_height);
    struct rect right =
        rect_take_right(&area, is_beside ? area.width - map_width : MAX(area.width * 2 / 5, LEAST_RIGHT_WIDTH));

    job_map_draw(ui, state, is_beside ? rect_take_top(&area, map_height) : map);
    if (state->overview.routes)
        job_routes_draw(ui, state,
                        rect_take_bottom(
                            &right, CLAMP(job_routes_height(state, right.width), LEAST_PANE_HEIGHT, right.height / 2)));
    job_talks_draw(state, right);
    job_ranks_draw(ui, state, rect_take_top(&area, MIN(ranks_height(state), area.height - LEAST_PANE_HEIGHT)));
    job_outliers_draw(ui, state, area);
}

static void draw(struct ui *ui, struct page *page, struct rect area)
{
    struct job_state *state = page->state;
    bool is_wide = area.width >= LEAST_SPLIT_WIDTH;
    int facts_width = is_wide ? MAX(FACTS_WIDTH, area.width / 4) : 0;
    int top_height = MAX(job_verdict_height(state, area.width - facts_width), is_wide ? 7 : 0);
    struct rect top = rect_take_top(&area, MIN(top_height, MAX(area.height / 3, area.height - 11)));

    job_facts_draw(ui, state, rect_take_right(&top, facts_width));
    job_verdict_draw(state, top);
    int map_height = job_map_height(state, area.width, area.height - LEAST_PANES_HEIGHT);
    state->shows_one_pane = !is_wide || area.height - map_height < LEAST_PANES_HEIGHT;
    if (!state->shows_one_pane) {
        draw_all_panes(ui, state, area, map_height);
        return;
    }
    enum pane pane = page->subtab % (state->overview.routes ? PANE_COUNT : PANE_ROUTES);
    int spare = area.height - job_map_height(state, area.width, area.height);
    if (pane == PANE_MAP && spare >= 3)
        job_outliers_draw(ui, state, rect_take_bottom(&area, spare));
    draw_pane(ui, state, pane, area);
}

static bool move_cursor(struct ui *ui, struct page *page, int right, int down)
{
    struct job_state *state = page->state;

    state->has_moved = true;
    job_map_move(state, right, down);
    return true;
}

static void open_host_processes(struct ui *ui, int key)
{
    const struct job_state *state = state_of(ui);
    const struct process_row *process = job_chosen_process(state);

    cluster_choose(ui->input.cluster, (size_t)state->host);
    ui->paused = false;
    struct page *page = ui_open(ui, &processes_view, (struct scope){ 0 }, "%s", job_chosen_host(state)->snapshot->host);
    page->wanted_row = process ? table_identity(&processes_table, process) : 0;
}

void job_click(struct ui *ui, int number)
{
    struct job_state *state = state_of(ui);
    bool is_again = state->host == number / JOB_MAX_RAILS && state->rail == number % JOB_MAX_RAILS;

    state->host = number / JOB_MAX_RAILS;
    state->rail = number % JOB_MAX_RAILS;
    state->has_moved = true;
    if (is_again)
        open_host_processes(ui, KEY_RETURN);
}

static void open_overview(struct ui *ui, int key)
{
    open_host(ui, (size_t)state_of(ui)->host);
}

static void next_outlier(struct ui *ui, int key)
{
    struct job_state *state = state_of(ui);
    const struct job_overview *overview = &state->overview;
    size_t next = 0;

    for (size_t i = 0; i < overview->troubled; i++)
        next = overview->by_trouble.items[i] == state->host ? (i + 1) % overview->troubled : next;
    choose_host(state, overview->by_trouble.items[next]);
    state->has_moved = true;
}

static bool has_outliers(const struct ui *ui)
{
    return state_of(ui)->overview.troubled;
}

static void next_metric(struct ui *ui, int key)
{
    state_of(ui)->metric_turns = (state_of(ui)->metric_turns + 1) % JOB_METRIC_COUNT;
}

static void next_pane(struct ui *ui, int key)
{
    ui->roots[TAB_JOB]->subtab++;
}

static bool shows_one_pane(const struct ui *ui)
{
    return state_of(ui)->shows_one_pane;
}

static void free_state(void *argument)
{
    struct job_state *state = argument;

    job_overview_free(&state->overview);
    round_free(&state->round);
}

static const struct binding bindings[] = {
    { OPEN_KEY, "Open", "List the job's processes on the host; Enter there lists a process's QPs", open_host_processes,
      NULL },
    { { 't' },
      "t",
      "Pane",
      "Show the map, the outliers, the host's ranks, who talks to whom, or the routes",
      next_pane,
      shows_one_pane },
    { { 'n' }, "n", "Next outlier", "Move to the next host that stands out", next_outlier, has_outliers },
    { { 'm' }, "m", "Metric", "Colour the map by load, discards, errors, CPU time or wait", next_metric, NULL },
    { { 'o' }, "o", "Host", "Show the host in the other views", open_overview, NULL },
    { .name = NULL },
};

const struct view job_view = { .name = "Job",
                               .draw = draw,
                               .headline = headline,
                               .steer = move_cursor,
                               .bindings = bindings,
                               .state_size = sizeof(struct job_state),
                               .free_state = free_state };
