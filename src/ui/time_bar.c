#include "ui/time_bar.h"

#include "recording/episode_scan.h"
#include "recording/live_rewind.h"
#include "ui/snapshot_status.h"
#include "ui/ui.h"

#include <stdlib.h>

enum { NARROWEST_BAR = 10 };

bool time_bar_is_shown(const struct ui *ui)
{
    return ui->paused || ui->input.replay || (ui->input.timeline && !ui->timeline.live && ui->timeline.current_ns);
}

bool time_bar_go(struct ui *ui, uint64_t wall_ns)
{
    if (!ui->input.timeline || wall_ns < ui->timeline.first_ns)
        return false;
    timeline_pause(ui->input.timeline, true);
    timeline_seek(ui->input.timeline, wall_ns);
    ui->time_bar.aimed_ns = wall_ns;
    ui->time_bar.aimed_jumps = ui->timeline.jumps;
    return true;
}

/* Of those that begin in one sample, the worst. */
static const struct episode_row *nearest_episode(const struct section *episodes, uint64_t from_ns, bool forwards)
{
    const struct episode_row *nearest = NULL;

    SECTION_EACH (const struct episode_row, row, episodes) {
        uint64_t best_ns = nearest ? nearest->first_sample_ns : 0;
        if (!row->silenced && (time_is_nearer(row->first_sample_ns, best_ns, from_ns, forwards) ||
                               (nearest && row->first_sample_ns == best_ns && row->severity > nearest->severity)))
            nearest = row;
    }
    return nearest;
}

void time_bar_leap(struct ui *ui, bool forwards)
{
    struct time_bar *bar = &ui->time_bar;
    bool is_under_way = bar->aimed_ns && bar->aimed_jumps == ui->timeline.jumps;
    uint64_t from_ns = is_under_way ? bar->aimed_ns : ui->timeline.current_ns;

    if (!bar->scan) {
        timeline_seek_event(ui->input.timeline, forwards);
        return;
    }
    bool is_complete = episode_scan_is_complete(bar->scan);
    const struct section *episodes = episode_scan_section(bar->scan, ui->snapshot.host);
    const struct episode_row *episode = nearest_episode(episodes, from_ns, forwards);
    uint64_t to_ns = episode_scan_event(bar->scan, from_ns, forwards);
    if (episode &&
        (episode->first_sample_ns == to_ns || time_is_nearer(episode->first_sample_ns, to_ns, from_ns, forwards)))
        to_ns = episode->first_sample_ns;
    else
        episode = NULL;
    /* The scan goes forwards, so what it has found before here may not be the nearest yet. */
    bar->waiting_leap = is_complete || (forwards && to_ns) ? 0 : forwards ? 1 : -1;
    bar->waiting_jumps = ui->timeline.jumps;
    if (bar->waiting_leap)
        timeline_pause(ui->input.timeline, true);
    else if (!to_ns || !time_bar_go(ui, to_ns))
        ui_say(ui, ROLE_WARNING, "No %s episode or event", forwards ? "later" : "earlier");
    else if (episode)
        ui_say(ui, severity_role(episode->severity), "Begins here; at its worst: %s", episode->message);
    section_release(episodes);
}

void time_bar_update(struct ui *ui)
{
    struct time_bar *bar = &ui->time_bar;
    const struct timeline_state *state = &ui->timeline;

    if (ui->input.timeline && !bar->scan)
        bar->scan = ui->rewind ? live_rewind_episodes(ui->rewind) : episode_scan_start(ui->input.timeline);
    if (!bar->scan) {
        host_episodes_attach(&bar->shown, &ui->snapshot);
        return;
    }
    /* A move that the user has made since then overrides the leap. */
    if (bar->waiting_leap && ui->paused && bar->waiting_jumps == state->jumps)
        time_bar_leap(ui, bar->waiting_leap > 0);
    else
        bar->waiting_leap = 0;
    if (!time_bar_is_shown(ui) && !ui_page(ui)->view->shows_episodes) {
        section_replace(&bar->episodes, NULL);
        return;
    }
    /* Nothing moves while paused, so that a paused screen sends nothing. */
    bool holds_still = ui->paused && bar->episodes && bar->is_complete && bar->position_ns == state->current_ns &&
                       bar->host == ui->snapshot.host;
    if (!holds_still) {
        bar->is_complete = episode_scan_is_complete(bar->scan);
        bar->host = ui->snapshot.host;
        bar->position_ns = state->current_ns;
        bar->end_ns = MAX(state->last_ns, state->current_ns);
        section_replace(&bar->episodes, episode_scan_section(bar->scan, ui->snapshot.host));
    }
    if (UI_ROWS(ui, FINDINGS))
        section_replace(&ui->snapshot.sections[TABLE_EPISODES], section_hold(bar->episodes));
}

static int column_of(const struct ui *ui, uint64_t wall_ns, int width)
{
    uint64_t first_ns = ui->timeline.first_ns, end_ns = MAX(ui->time_bar.end_ns, first_ns + 1);

    return (int)((double)(CLAMP(wall_ns, first_ns, end_ns) - first_ns) / (double)(end_ns - first_ns) * (width - 1));
}

/* The marks are those of the Health view, so a critical episode takes two columns. */
static void draw_start(struct pen *pen, unsigned severity)
{
    pen_glyph(pen, severity_role(severity), (wchar_t)*severity_mark(severity), 1);
}

/* Only starts are marked: one finding that lasts all day would otherwise hide the rest. */
static void draw_bar(const struct ui *ui, struct pen pen)
{
    int width = pen_room(&pen), here = column_of(ui, ui->timeline.current_ns, width);
    uint8_t *severities = allocate((size_t)width, 1);

    SECTION_EACH (const struct episode_row, row, ui->time_bar.episodes) {
        uint8_t *worst = &severities[column_of(ui, row->first_sample_ns, width)];
        if (!row->silenced && row->first_sample_ns >= ui->timeline.first_ns)
            *worst = MAX(*worst, row->severity);
    }
    for (int x = 0; x < width; x++) {
        if (x == here)
            pen_glyph(&pen, ROLE_ACCENT, glyphs->bar[EIGHTHS], 1);
        else if (severities[x] || (x > 0 && x - 1 != here && severities[x - 1] == SEVERITY_CRITICAL))
            draw_start(&pen, x > 0 && severities[x - 1] == SEVERITY_CRITICAL ? SEVERITY_CRITICAL : severities[x]);
        else
            pen_glyph(&pen, x < here ? ROLE_ACCENT : ROLE_BORDER, glyphs->box[BOX_HORIZONTAL], 1);
    }
    free(severities);
}

void time_bar_draw(const struct ui *ui, struct pen pen)
{
    const struct timeline_state *state = &ui->timeline;
    const char *note = ui->time_bar.waiting_leap ? "looking for episodes" : state->note;
    char text[VALUE_TEXT_SIZE];

    pen_format(&pen, ROLE_WARNING, " %s", ui->paused ? "PAUSED" : state->live ? "FOLLOWING" : "PLAYING");
    if (!ui->input.timeline || !state->current_ns)
        return;
    pen_format(&pen, ROLE_TEXT, " %s", ui_clock(text, state->current_ns, ui->input.replay));
    if (state->speed != 1)
        pen_whole(&pen, ROLE_ACCENT, " x%g", state->speed);
    pen_whole(&pen, *note ? ROLE_WARNING : ROLE_DIM, "  %.50s", *note ? note : ui->input.title ? ui->input.title : "");
    if (state->has_live_edge) {
        pen_whole(&pen, ROLE_DIM, " history reaches back to %s ", ui_clock(text, state->first_ns, false));
        pen.end--;
    } else if (pen_room(&pen) > 30) {
        pen_at_end(&pen, ROLE_DIM, " %s ", ui_clock(text, state->last_ns, false));
        pen_format(&pen, ROLE_DIM, "  %s ", ui_clock(text, state->first_ns, false));
    } else {
        return;
    }
    if (pen_room(&pen) >= NARROWEST_BAR)
        draw_bar(ui, pen);
}
