/* The job's hosts against its rails. A job that is too large for that gets one cell for each host. */
#include "ui/views/job_state.h"

#include <string.h>

enum { WIDEST_CELL = 6, FRAME = 2, MARGINS = 4 };

struct map_layout {
    int label, cell, across, bands, band_height;
    bool shows_rails;
};

static const char *rail_label(const struct job_overview *overview, int rail, char out[96])
{
    const struct job_rail *about = &overview->rails[rail];
    return about->port > 1 ? format_into(out, 96, "%s/%u", about->device, about->port) : about->device;
}

static struct map_layout lay_out(const struct job_overview *overview, int width, bool shows_rails)
{
    struct map_layout layout = { .shows_rails = shows_rails };
    int count = MAX((int)overview->hosts.count, 1);
    char text[96];

    for (int rail = 0; shows_rails && rail < overview->rail_count; rail++)
        layout.label = MAX(layout.label, (int)text_width(rail_label(overview, rail, text)));
    for (size_t i = 0; !shows_rails && i < overview->hosts.count; i++)
        layout.label = MAX(layout.label, (int)text_width(overview->hosts.items[i].snapshot->host));
    layout.label = MIN(layout.label, width / 4) + 1;
    int room = MAX(width - MARGINS - layout.label, 1);
    layout.cell = CLAMP(room / count, 1, WIDEST_CELL);
    /* Hosts are counted in eights, so a band ends on one. */
    layout.across = count <= room ? count : MAX(room / 8 * 8, 1);
    layout.bands = 1 + (count - 1) / MAX(layout.across, 1);
    layout.band_height = shows_rails ? overview->rail_count + 1 : 1;
    return layout;
}

static struct map_layout fit(const struct job_overview *overview, int width, int height)
{
    struct map_layout layout = lay_out(overview, width, overview->rail_count > 0);
    return FRAME + layout.bands * layout.band_height <= height ? layout : lay_out(overview, width, false);
}

int job_map_height(const struct job_state *state, int width, int most)
{
    struct map_layout layout = fit(&state->overview, width, most);
    return FRAME + layout.bands * layout.band_height;
}

int job_map_width(const struct job_state *state, int most)
{
    struct map_layout layout = lay_out(&state->overview, most, state->overview.rail_count > 0);
    return MARGINS + layout.label + layout.cell * (int)state->overview.hosts.count;
}

static struct heat heat_of_rail(const struct job_state *state, const struct job_host *host, int rail)
{
    const struct port_row *port = host->ports[rail];
    const struct process_row *process = host->processes[rail];

    if (!port)
        return (struct heat){ .kind = host->trouble == TROUBLE_UNREACHABLE ? HEAT_UNKNOWN : HEAT_NONE };
    if (job_metric(state) != JOB_METRIC_CPU)
        return heat_of((enum metric)job_metric(state), port, &port->link, &host->snapshot->at, false);
    if (!process || !ROW_HAS(process, cpu_ratio) || row_is_stale(process, &host->snapshot->at))
        return (struct heat){ .kind = HEAT_UNKNOWN };
    return (struct heat){ .kind = HEAT_LOAD, .value = process->cpu_ratio };
}

/* A host's cell shows its worst rail. For load that is the one that does least. */
static struct heat heat_of_host(const struct job_state *state, const struct job_host *host)
{
    struct heat worst = { .kind = HEAT_UNKNOWN };

    for (int rail = 0; rail < state->overview.rail_count; rail++) {
        struct heat heat = heat_of_rail(state, host, rail);
        bool are_loads = heat.kind == HEAT_LOAD && worst.kind == HEAT_LOAD;
        if (are_loads ? heat.value < worst.value : heat_rank(heat) > heat_rank(worst))
            worst = heat;
    }
    return worst;
}

struct marks_in_view {
    heat_marks marks;
    enum heat_kind scale;
    bool has_suspect, has_slow_rail;
};

static void draw_cell(struct pen *pen, const struct job_state *state, int position, int rail, int width,
                      struct marks_in_view *seen)
{
    const struct job_host *host = &state->overview.hosts.items[position];
    struct heat heat = rail == NO_RAIL ? heat_of_host(state, host) : heat_of_rail(state, host, rail);
    bool is_suspect =
        host->suspicion && (rail == NO_RAIL || host->suspect_rail == NO_RAIL || host->suspect_rail == rail);
    bool is_slow = rail == NO_RAIL ? host->slow_rails : host->slow_rails >> rail & 1;
    struct pen cell = pen_split(pen, width), solid = cell;

    solid.end = MIN(solid.end, solid.x + MAX(width - 1, 1));
    cell.selected = position == state->host && (rail == NO_RAIL || rail == state->rail);
    seen->scale = heat_scale_of(heat) ? heat_scale_of(heat) : seen->scale;
    seen->marks |= heat_draw_tile(&cell, heat, width);
    if (is_suspect)
        heat_draw_mark(&solid, MARK_ROOT, pen_room(&solid));
    else if (cell.selected)
        pen_badge(&solid, ROLE_ACCENT, FORMAT((char[8]){ "" }, "%-*s", pen_room(&solid), pen_has_ramps() ? "" : "+"));
    else if (is_slow && heat_scale_of(heat))
        pen_text(&solid, ROLE_WARNING, "<");
    seen->has_suspect |= is_suspect;
    seen->has_slow_rail |= is_slow;
}

/* The chosen host is always named. Of the others, every eighth is if there is room, or all if cells are wide. */
static void draw_names(struct pen line, const struct job_state *state, int first, int end, int cell)
{
    const char *chosen = job_chosen_host(state)->snapshot->host;
    bool has_chosen = state->host >= first && state->host < end;
    int chosen_width = (int)text_width(chosen) + 1, free_x = line.x;
    int chosen_x = line.x + (state->host - first) * cell;
    bool is_flipped = chosen_x + chosen_width > line.end;

    chosen_x -= is_flipped ? chosen_width - 1 : 0;
    for (int position = first; position<end; position += end - first> 16 ? 8 : 1) {
        const char *name = state->overview.hosts.items[position].snapshot->host;
        struct pen pen = line;
        pen.x += (position - first) * cell;
        int after = pen.x + (int)text_width(name);
        if (pen.x < free_x || (has_chosen && after >= chosen_x && pen.x <= chosen_x + chosen_width))
            continue;
        pen_whole(&pen, ROLE_DIM, "%s", name);
        free_x = after + 1;
    }
    line.x = MAX(chosen_x, line.x);
    if (has_chosen)
        pen_format(&line, ROLE_ACCENT, "%s%s%s", is_flipped ? chosen : "", glyphs->has_eighths ? "▾" : "v",
                   is_flipped ? "" : chosen);
}

static void draw_band(struct ui *ui, const struct job_state *state, struct rect area, struct map_layout layout,
                      int band, struct marks_in_view *seen)
{
    const struct job_overview *overview = &state->overview;
    int first = band * layout.across, end = MIN(first + layout.across, (int)overview->hosts.count);
    char text[96];

    if (layout.shows_rails) {
        struct pen names = pen_at(rect_take_top(&area, 1), 0);
        pen_space(&names, layout.label);
        draw_names(names, state, first, end, layout.cell);
    }
    for (int row = 0; row < area.height; row++) {
        int rail = layout.shows_rails ? row : NO_RAIL;
        struct pen pen = pen_at(area, row);
        bool has_cursor = state->host >= first && state->host < end && (rail == NO_RAIL || rail == state->rail);
        pen_left(&pen, has_cursor ? ROLE_ACCENT : ROLE_DIM,
                 layout.shows_rails ? rail_label(overview, rail, text) : overview->hosts.items[first].snapshot->host,
                 layout.label - 1);
        pen_space(&pen, 1);
        for (int position = first; position < end; position++) {
            ui_add_hotspot(
                ui, (struct hotspot){ .area = { pen.x, pen.y, layout.cell, 1 },
                                      .click = job_click,
                                      .number = position * JOB_MAX_RAILS + (layout.shows_rails ? rail : state->rail) });
            draw_cell(&pen, state, position, rail, layout.cell, seen);
        }
    }
}

static void describe_cursor(const struct job_state *state, struct pen *pen)
{
    const struct job_host *host = job_chosen_host(state);
    char label[96], text[VALUE_TEXT_SIZE];

    if (!state->overview.rail_count)
        return;
    struct heat heat = state->shows_rails ? heat_of_rail(state, host, state->rail) : heat_of_host(state, host);
    pen_whole(pen, ROLE_ACCENT, " %s%s%s: %s ", host->snapshot->host, state->shows_rails ? " " : "",
              state->shows_rails ? rail_label(&state->overview, state->rail, label) : "", heat_text(text, heat));
}

void job_map_draw(struct ui *ui, struct job_state *state, struct rect area)
{
    struct map_layout layout = fit(&state->overview, area.width, area.height);
    struct box box = box_draw(area, layout.shows_rails ? "Hosts against rails" : "Hosts, by their worst rail");
    int visible = MAX(box.inside.height / layout.band_height, 1), band = state->host / layout.across;
    struct marks_in_view seen = { 0 };

    state->hosts_across = layout.across;
    state->shows_rails = layout.shows_rails;
    state->first_band = CLAMP(state->first_band, MAX(band - visible + 1, 0), MIN(band, MAX(layout.bands - visible, 0)));
    for (band = state->first_band; band < MIN(layout.bands, state->first_band + visible); band++)
        draw_band(ui, state, rect_take_top(&box.inside, layout.band_height), layout, band, &seen);
    pen_format(&box.top, ROLE_DIM, "%s ",
               job_metric(state) == JOB_METRIC_CPU ? "CPU time" : metrics[job_metric(state)].name);
    heat_draw_scale(&box.top, seen.scale);
    describe_cursor(state, &box.bottom);
    if (seen.has_suspect && pen_room(&box.bottom) >= (int)strlen(" x suspect ")) {
        pen_at_end(&box.bottom, ROLE_DIM, " suspect ");
        struct pen key = box.bottom;
        key.x = box.bottom.end -= 2;
        pen_text(&key, ROLE_DIM, " ");
        heat_draw_mark(&key, MARK_ROOT, 1);
    }
    if (seen.has_slow_rail)
        pen_at_end(&box.bottom, ROLE_WARNING, " < sends under half the rail's median ");
    heat_draw_marks(&box.bottom, seen.marks);
}

void job_map_move(struct job_state *state, int right, int down)
{
    int last = (int)state->overview.hosts.count - 1, rails = state->shows_rails ? state->overview.rail_count : 1;
    int across = MAX(state->hosts_across, 1);
    int64_t line = (int64_t)state->host / across * rails + (state->shows_rails ? state->rail : 0) + down;

    /* Rails may have gone since the map was drawn. */
    rails = MAX(rails, 1);
    line = CLAMP(line, 0, (int64_t)(last / across + 1) * rails - 1);
    if (state->shows_rails)
        state->rail = (int)(line % rails);
    state->host = CLAMP((int)(line / rails) * across + state->host % across + right, 0, last);
}
