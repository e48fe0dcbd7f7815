#include "ui/widgets/episode_lines.h"

#include "model/finding_titles.h"
#include "ui/snapshot_status.h"
#include "ui/widgets/traffic_graphs.h"

/* Columns of the axis. It is empty if `last` is before `first`. */
struct extent {
    int first, last;
};

static int age_of(const struct ui *ui, uint64_t wall_ns)
{
    uint64_t slot_ns = MAX(ui->history.slot_ns, 1), ago_ns = ui->snapshot.wall_ns - MIN(wall_ns, ui->snapshot.wall_ns);

    return (int)MIN((ago_ns + slot_ns / 2) / slot_ns, 2 * HOST_SLOTS);
}

static struct extent extent_of(const struct ui *ui, const struct episode_row *episode, struct time_axis axis)
{
    struct extent none = { .last = -1 };

    if (episode->silenced || episode->severity < SEVERITY_WARNING || episode->start_ns > ui->snapshot.wall_ns)
        return none;
    int start_age = age_of(ui, episode->start_ns), end_age = episode->end_ns ? age_of(ui, episode->end_ns) : 0;
    if (!axis.width || end_age > time_axis_ages(axis, 0).oldest)
        return none;
    struct extent extent = { .last = axis.width - 1 };
    while (extent.first < extent.last && time_axis_ages(axis, extent.first).newest > start_age)
        extent.first++;
    while (extent.last > extent.first && time_axis_ages(axis, extent.last).oldest < end_age)
        extent.last--;
    return extent;
}

int episode_lines_needed(const struct ui *ui, int width)
{
    struct time_axis axis = time_axis_fit(&ui->history, width);
    int count = 0;

    SECTION_EACH (const struct episode_row, episode, UI_ROWS(ui, EPISODES))
        count += extent_of(ui, episode, axis).last >= 0;
    return count;
}

static void draw_extent(struct pen pen, const struct episode_row *episode, struct extent extent, bool titled)
{
    enum role role = severity_role(episode->severity);
    char title[FINDING_TITLE_SIZE];
    struct pen before = pen_split(&pen, extent.first), line = pen_split(&pen, extent.last - extent.first + 1);
    struct pen over = line;

    pen_glyph(&line, role, glyphs->slim[SLIM_FULL], pen_room(&line));
    if (!titled)
        return;
    const char *name = finding_title(title, episode->kind);
    over.end--;
    pen_space(&over, 1);
    if (!pen_whole(&over, ROLE_TEXT, " %s ", name) && !pen_at_end(&before, ROLE_TEXT, " %s ", name))
        pen_whole(&pen, ROLE_TEXT, " %s ", name);
}

static const char *subject_label(char out[64], const struct subject *subject)
{
    if (subject->pid)
        return format_into(out, 64, "pid %u", subject->pid);
    if (subject->device)
        return subject->device;
    if (subject->node && subject->port)
        return format_into(out, 64, "%s/%u", subject->node, subject->port);
    return subject->node ? subject->node : subject->subnet ? "subnet" : "host";
}

/* Labels a line and draws its track. Returns a pen for the track. */
static struct pen begin_line(const struct ui *ui, struct rect line, const char *label)
{
    struct pen pen = pen_at(line, 0);

    pen_left(&pen, ROLE_DIM, label, time_label_width(ui) - 1);
    pen_space(&pen, 1);
    struct pen track = pen;
    pen_glyph(&track, ROLE_TRACK, glyphs->slim[SLIM_TRACK], pen_room(&track));
    return pen;
}

void episode_lines_draw(const struct ui *ui, struct rect area)
{
    struct time_axis axis = time_axis_fit(&ui->history, area.width - time_label_width(ui));
    int count = episode_lines_needed(ui, axis.width), drawn = 0;
    int own_lines = count > area.height ? area.height - 1 : count;
    struct pen shared = { 0 };
    char label[64];

    if (!count) {
        shared = begin_line(ui, area, "episodes");
        pen_at_end(&shared, ROLE_DIM, " none");
    } else if (count > own_lines && area.height > 0) {
        shared = begin_line(ui, (struct rect){ area.x, area.y + own_lines, area.width, 1 },
                            own_lines ? FORMAT(label, "%d more", count - own_lines) : "episodes");
    }
    for (unsigned severity = SEVERITY_CRITICAL; severity >= SEVERITY_WARNING; severity--) {
        SECTION_EACH (const struct episode_row, episode, UI_ROWS(ui, EPISODES)) {
            struct extent extent =
                episode->severity == severity ? extent_of(ui, episode, axis) : (struct extent){ .last = -1 };
            if (extent.last < 0)
                continue;
            if (drawn++ < own_lines)
                draw_extent(begin_line(ui, rect_take_top(&area, 1), subject_label(label, &episode->subject)), episode,
                            extent, true);
            else
                draw_extent(shared, episode, extent, false);
        }
    }
}
