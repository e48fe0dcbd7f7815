#include "ui/widgets/roce_line.h"

#include "base/text.h"
#include "ui/widgets/box.h"

#include <string.h>

struct line {
    char steps[sizeof(((struct roce_row *)0)->summary)], switch_port[200];
    const char *verdict;
};

static struct line line_of(const struct ui *ui, const struct roce_row *row)
{
    const struct lldp_neighbor_row *neighbor = lldp_neighbor_of(UI_ROWS(ui, LLDP_NEIGHBORS), row->netdev);
    const char *separator = strstr(row->summary, ROCE_VERDICT_SEPARATOR);
    struct line line = { .verdict = separator ? separator + strlen(ROCE_VERDICT_SEPARATOR) : row->summary };

    FORMAT(line.steps, "%.*s", (int)(line.verdict - row->summary), row->summary);
    if (neighbor && neighbor->switch_name && neighbor->switch_port)
        FORMAT(line.switch_port, "%s %s", neighbor->switch_name, neighbor->switch_port);
    return line;
}

/* Removes the notes on where each value comes from, but keeps any that admits an assumption. */
static void shorten(char *steps)
{
    for (char *note = steps, *end; (note = strstr(note, " (")) && (end = strchr(note, ')'));) {
        if (text_starts(note, " (assumed)"))
            note = end;
        else
            memmove(note, end + 1, strlen(end + 1) + 1);
    }
}

/* A network may be lossy by design, so only a finding makes the verdict a warning. */
static enum role verdict_role(const struct ui *ui, const struct roce_row *row)
{
    if (row->verdict == ROCE_LOSSLESS)
        return ROLE_GOOD;
    SECTION_EACH (const struct finding_row, finding, UI_ROWS(ui, FINDINGS))
        if (finding->kind == FINDING_ROCE_LOSSY && finding->severity > SEVERITY_INFO && roce_is_lossy(row) &&
            (finding->subject.device == row->device || finding->affected > 1))
            return ROLE_WARNING;
    return row->verdict ? ROLE_ACCENT : ROLE_DIM;
}

/* The verdict always shows. If room is short, the notes go first, then the switch port, then the first steps. */
static void draw_line(const struct ui *ui, struct pen pen, const struct roce_row *row, bool with_switch)
{
    struct line line = line_of(ui, row);
    int room = pen_room(&pen) - (int)text_width(line.verdict);
    int switch_width = with_switch && *line.switch_port ? (int)text_width(line.switch_port) + 2 : 0;
    const char *steps = line.steps;

    if ((int)text_width(steps) + switch_width > room)
        shorten(line.steps);
    if (switch_width && (int)text_width(steps) + switch_width <= room)
        pen_at_end(&pen, ROLE_DIM, "%s", line.switch_port);
    if ((int)text_width(steps) > room) {
        while (steps && (int)text_width(steps) >= room)
            steps = strstr(steps + 1, " > ");
        if (steps)
            pen_glyph(&pen, ROLE_DIM, glyphs->ellipsis, 1);
    }
    if (steps)
        pen_text(&pen, ROLE_TEXT, steps);
    pen_text(&pen, verdict_role(ui, row), line.verdict);
}

int roce_pane_height(const struct ui *ui)
{
    SECTION_EACH (const struct roce_row, row, UI_ROWS(ui, ROCE))
        if (row->verdict)
            return (int)section_count(UI_ROWS(ui, ROCE)) + 2;
    return 0;
}

static const char *label_of(char *out, size_t size, const struct roce_row *row)
{
    return format_into(out, size, "%s/%u %s", row->device, row->port, row->netdev ? row->netdev : "");
}

void roce_pane_draw(const struct ui *ui, struct rect area)
{
    struct box box = box_draw(area, "Is RoCE lossless?");
    int label_width = 0;
    char label[160];

    SECTION_EACH (const struct roce_row, row, UI_ROWS(ui, ROCE))
        label_width = MAX(label_width, (int)text_width(label_of(label, sizeof(label), row)) + 2);
    int hidden = (int)section_count(UI_ROWS(ui, ROCE)) - box.inside.height;
    if (hidden > 0)
        pen_at_end(&box.bottom, ROLE_DIM, " %d more ", hidden);
    /* If some lines do not fit, those that are not lossless come first. */
    for (int pass = 0; pass < 2; pass++) {
        SECTION_EACH (const struct roce_row, row, UI_ROWS(ui, ROCE)) {
            if (pass != (hidden > 0 && row->verdict == ROCE_LOSSLESS))
                continue;
            struct pen pen = pen_at(rect_take_top(&box.inside, 1), 0);
            pen_left(&pen, ROLE_TEXT, label_of(label, sizeof(label), row), label_width);
            draw_line(ui, pen, row, true);
        }
    }
}

static bool is_of_port(const struct roce_row *row, const struct port_row *port)
{
    return row->device == port->device && row->port == port->port && row->netdev;
}

/* On a narrow screen, the switch port gets a line of its own. */
static bool needs_second_line(const struct ui *ui, const struct roce_row *row, int width)
{
    struct line line = line_of(ui, row);
    size_t needed = text_width(row->netdev) + 2 + text_width(row->summary) + 2 + text_width(line.switch_port);

    return *line.switch_port && (int)needed > width;
}

int roce_port_height(const struct ui *ui, const struct port_row *port, int width)
{
    int height = 0;

    SECTION_EACH (const struct roce_row, row, UI_ROWS(ui, ROCE))
        height += is_of_port(row, port) ? 1 + needs_second_line(ui, row, width) : 0;
    return height;
}

void roce_port_draw(const struct ui *ui, struct rect *area, const struct port_row *port)
{
    SECTION_EACH (const struct roce_row, row, UI_ROWS(ui, ROCE)) {
        if (!is_of_port(row, port))
            continue;
        struct pen pen = pen_at(rect_take_top(area, 1), 0);
        pen_format(&pen, ROLE_DIM, "%s  ", row->netdev);
        draw_line(ui, pen, row, !needs_second_line(ui, row, area->width));
        if (!needs_second_line(ui, row, area->width))
            continue;
        pen = pen_at(rect_take_top(area, 1), 0);
        pen_space(&pen, (int)text_width(row->netdev) + 2);
        pen_format(&pen, ROLE_DIM, "cabled to %s", line_of(ui, row).switch_port);
    }
}
