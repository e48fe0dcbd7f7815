/* The main loop: it sleeps until a key, a signal, new rows or its once-a-second clock. */
#include "recording/live_rewind.h"
#include "ui/canvas.h"
#include "ui/keys.h"
#include "ui/moving_average.h"
#include "ui/our_switches.h"
#include "ui/save_keys.h"
#include "ui/screen_frame.h"
#include "ui/snapshot_status.h"
#include "ui/terminal.h"

#include <locale.h>
#include <string.h>
#include <sys/eventfd.h>

#define SHORTEST_FRAME (30 * MILLISECOND) /* for new rows; a key is answered at once */
#define RECALL_SLICE (50 * MILLISECOND)
#define HISTORY_TABLES (TABLE(PORTS) | TABLE(FABRIC_PORTS) | TABLE(SWITCH_PORTS))

static uint64_t slot_length(const struct ui *ui)
{
    const struct source_row *ports = source_named(&ui->snapshot, "ports");

    /* A recording or another host keeps a pace of its own. */
    if (ui->input.live || !ports || !(ports->period_seconds > 0))
        return ui->preferences->interval_ns;
    return (uint64_t)(ports->period_seconds * 1000 + 0.5F) * MILLISECOND;
}

/* After a jump in time, the graphs get their past from the timeline, a slice at a time so that keys still work. */
static void recall_history(struct ui *ui, unsigned jumps_before)
{
    struct timeline *timeline = ui->input.timeline;
    /* A large fabric's past takes seconds to decode, so it waits for a view that shows it. */
    bool of_fabric = ui_page(ui)->view->shows_fabric_past;
    table_set wanted = of_fabric ? TABLE(FABRIC_PORTS) | TABLE(SWITCH_PORTS) : TABLE(PORTS);
    uint64_t gap_ns = 0, reach_ns = ui->timeline.current_ns - MIN(ui->timeline.first_ns, ui->timeline.current_ns);
    struct snapshot past = { 0 };

    if (ui->timeline.jumps != jumps_before)
        ui->unrecalled = HISTORY_TABLES;
    if (ui->unrecalled & wanted)
        gap_ns = history_gap_ns(&ui->history, &ui->snapshot, slot_length(ui), reach_ns, of_fabric);
    /* One recall ends another. */
    ui->unrecalled = (gap_ns && ui->timeline.loading_history ? HISTORY_TABLES : ui->unrecalled) & ~wanted;
    if (gap_ns)
        timeline_request_history(timeline, gap_ns, wanted | TABLE(PORTS) | TABLE(SMS));
    if (!gap_ns && !ui->timeline.loading_history)
        return;
    for (uint64_t until_ns = time_monotonic_ns() + RECALL_SLICE;
         time_monotonic_ns() < until_ns && timeline_next_history(timeline, &past);)
        history_take(&ui->history, &past, slot_length(ui));
    snapshot_release(&past);
    /* A jump that ended this recall must still be news at the next refresh, which then starts another. */
    unsigned jumps = ui->timeline.jumps;
    timeline_state(timeline, &ui->timeline);
    ui->timeline.jumps = jumps;
}

static void take_snapshot(struct ui *ui)
{
    unsigned jumps = ui->timeline.jumps;
    const char *host = ui->snapshot.host;

    if (ui->input.timeline) {
        timeline_state(ui->input.timeline, &ui->timeline);
        ui->paused = ui->timeline.paused;
    } else if (ui->paused) {
        return;
    }
    ui->input.feed->latest(ui->input.feed, &ui->snapshot);
    time_bar_update(ui);
    if (ui->snapshot.host != host)
        baseline_clear(&ui->baseline);
    if (ui->input.timeline)
        recall_history(ui, jumps);
    if (UI_ROWS(ui, PORTS) || UI_ROWS(ui, FABRIC_PORTS))
        history_take(&ui->history, &ui->snapshot, slot_length(ui));
    baseline_apply(&ui->baseline, &ui->snapshot);
    average_apply(&ui->history, ui->average_seconds, &ui->snapshot);
    if (ui_page(ui)->view->tables & TABLE(SWITCH_PORTS))
        our_switches_derive(&ui->snapshot);
}

/* Returns the eventfd to sleep on. */
static int send_demand(struct ui *ui)
{
    const struct page *page = ui_page(ui);
    struct demand demand;

    for (size_t depth = ui->depth; page->view->is_overlay;)
        page = ui->path[--depth - 1];
    /* Padding takes part in the comparison below. */
    memset(&demand, 0, sizeof(demand));
    demand.live =
        TABLE(DEVICES) | TABLE(PORTS) | TABLE(FINDINGS) | TABLE(EVENTS) | TABLE(SAMPLED_QPS) | page->view->tables;
    /* For the header, the search, and stepping back in a view that was not open at the time. */
    demand.background = TABLE(SMS) | TABLE(QPS) | TABLE(PROCESSES) | TABLE(JOBS) | TABLE(UNACCOUNTED);
    demand.live |= ui->prompt.label ? ui->prompt.tables : 0;
    if (ui->sweeping)
        demand.live |= TABLE(FABRIC_NODES) | TABLE(FABRIC_PORTS) | TABLE(DEAD_ENDS) | TABLE(CONGESTION);
    if (page->view->demand)
        page->view->demand(ui, page, &demand);
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): a needless difference only repeats the demand. */
    if (memcmp(&demand, &ui->demand, sizeof(demand)) != 0) {
        memcpy(&ui->demand, &demand, sizeof(demand));
        ui->input.feed->demand(ui->input.feed, &demand);
    }
    return ui->input.feed->watch(ui->input.feed, demand.live | TABLE(PROCESSES) | TABLE(FABRIC_PHY));
}

static enum terminal_event sleep_until_needed(struct ui *ui, int feed_fd)
{
    int wake_fds[2] = { feed_fd, ui->wake_fd };
    bool moving = !ui->paused || ui->message_until_ns;
    uint64_t drawn_ns = time_monotonic_ns();
    /* A little over a second, so that new rows, when they come each second, are what moves the clock. */
    enum terminal_event event = terminal_wait(wake_fds, ui->timeline.loading_history ? SHORTEST_FRAME
                                                        : moving                     ? SECOND + 4 * SHORTEST_FRAME
                                                                                     : NEVER);
    uint64_t slept_ns = time_monotonic_ns() - drawn_ns;

    if (event != TERMINAL_WOKEN || slept_ns >= SHORTEST_FRAME || !UI_ROWS(ui, PORTS))
        return event;
    event = terminal_wait((const int[]){ -1, -1 }, SHORTEST_FRAME - slept_ns);
    return event == TERMINAL_TIMED_OUT ? terminal_wait(wake_fds, 0) : event;
}

bool dashboard_show(const struct dashboard_input *input, struct preferences *preferences, char error[ERROR_SIZE])
{
    struct ui *ui = NEW(struct ui);

    setlocale(LC_CTYPE, "");
    ui->input = *input;
    ui->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (input->live && preferences->rewind_bytes)
        ui->rewind = live_rewind_open(input->feed, live_host_watched_stream(input->live), preferences->rewind_bytes);
    if (ui->rewind) {
        ui->input.feed = live_rewind_feed(ui->rewind);
        ui->input.timeline = live_rewind_timeline(ui->rewind);
    }
    ui->preferences = preferences;
    ui->sweeping = preferences->sweep || input->replay;
    ui_switch_tab(ui, input->is_job        ? TAB_JOB
                      : input->cluster     ? TAB_CLUSTER
                      : preferences->sweep ? TAB_FABRIC
                                           : TAB_OVERVIEW);
    /* The first samples are taken while the terminal is being set up. */
    send_demand(ui);
    if (!terminal_open(preferences->mouse, error))
        return false;
    pen_set_glyphs(preferences->ascii);
    canvas_set_theme(&preferences->themes.all.items[preferences->themes.current]);
    while (!ui->quitting) {
        take_snapshot(ui);
        saving_report(ui);
        frame_draw(ui);
        enum terminal_event event = sleep_until_needed(ui, send_demand(ui));
        ui->quitting = event == TERMINAL_STOP;
        if (event == TERMINAL_INPUT)
            keys_take_all(ui);
    }
    saving_finish(ui);
    terminal_close();
    return true;
}
