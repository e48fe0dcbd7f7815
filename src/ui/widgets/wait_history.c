#include "ui/widgets/wait_history.h"

#include "base/text.h"
#include "ui/widgets/episode_lines.h"

bool only_pauses(const struct ui *ui)
{
    SECTION_EACH (const struct port_row, port, UI_ROWS(ui, PORTS))
        if (port->protocol != PROTOCOL_ROCE)
            return false;
    return true;
}

const char *wait_title(const struct ui *ui)
{
    return only_pauses(ui) ? "Wait (PFC pause)" : "Wait (xmit-wait)";
}

static bool has_wait(const struct port_row *port)
{
    return port->link.counters[XMIT_WAIT].known || port->PORT_MORE(PAUSE_FRAMES).known || port->link.stall_basis;
}

bool any_port_waits(const struct ui *ui)
{
    SECTION_EACH (const struct port_row, port, UI_ROWS(ui, PORTS))
        if (has_wait(port))
            return true;
    return false;
}

int port_label_width(const struct ui *ui)
{
    char label[96];
    size_t width = 0;

    SECTION_EACH (const struct port_row, port, UI_ROWS(ui, PORTS))
        width = MAX(width, text_width(port_label(label, port)));
    return (int)MIN(width, 18);
}

enum heat_kind wait_scale(const struct ui *ui)
{
    enum heat_kind kind = HEAT_STALL;

    SECTION_EACH (const struct port_row, port, UI_ROWS(ui, PORTS)) {
        if (port->link.stall_basis)
            return HEAT_STALL;
        kind = port->link.counters[XMIT_WAIT].has_rate ? HEAT_TICKS : kind;
    }
    return kind;
}

heat_marks wait_history_draw(const struct ui *ui, struct pen *pen, const struct port_row *port)
{
    const struct port_history *past = port ? history_of_port(&ui->history, port) : NULL;
    struct time_axis axis = time_axis_fit(&ui->history, pen_room(pen));
    heat_marks marks = 0;

    for (int column = 0; column < axis.width; column += time_axis_step_width(axis, column)) {
        struct age_range ages = time_axis_ages(axis, column);
        struct heat worst = { 0 };
        for (int age = ages.newest; age <= ages.oldest; age++) {
            struct heat heat = history_sample(&ui->history, past, age).wait;
            worst = age == ages.newest || heat_rank(heat) > heat_rank(worst) ? heat : worst;
        }
        marks |= time_axis_draw_cell(pen, axis, column, worst);
    }
    return marks;
}

static bool is_in_pane(const struct ui *ui, const struct port_row *port, const char *device)
{
    return device ? port->device == device : port_is_counted(&ui->snapshot, port);
}

int wait_pane_ports(const struct ui *ui, const char *device)
{
    int ports = 0;

    SECTION_EACH (const struct port_row, port, UI_ROWS(ui, PORTS))
        ports += is_in_pane(ui, port, device);
    return any_port_waits(ui) ? ports : 0;
}

void wait_pane_draw(const struct ui *ui, struct rect area, const char *device)
{
    struct box box = box_draw(area, wait_title(ui));
    heat_marks marks = 0;
    char label[96];
    int end = box.top.end, label_width = time_label_width(ui);

    heat_draw_scale(&box.top, wait_scale(ui));
    SECTION_EACH (const struct port_row, port, UI_ROWS(ui, PORTS)) {
        if (!is_in_pane(ui, port, device))
            continue;
        struct pen pen = pen_at(rect_take_top(&box.inside, 1), 0);
        pen_left(&pen, ROLE_TEXT, time_label(ui, label, port), label_width - 1);
        pen_space(&pen, 1);
        if (has_wait(port) || port->link.state == PORT_DOWN)
            marks |= wait_history_draw(ui, &pen, port);
        else
            pen_text(&pen, ROLE_DIM, "no wait counter");
    }
    struct pen times = box.bottom;
    pen_space(&times, 1 + label_width);
    if (box.inside.height > 1 && !device) {
        times = pen_at(rect_take_top(&box.inside, 1), 0);
        pen_space(&times, label_width);
        if (box.top.end == end)
            heat_draw_scale(&box.bottom, wait_scale(ui));
        heat_draw_marks(&box.bottom, marks);
    } else {
        heat_draw_marks(&box.top, marks);
    }
    time_axis_draw(&ui->history, times, time_axis_fit(&ui->history, box.inside.width - label_width));
    if (!device)
        episode_lines_draw(ui, box.inside);
}
