#include "ui/views/device_card.h"

#include "base/text.h"

static void draw_title(struct pen *pen, const struct device_row *device, const struct summary *summary)
{
    const struct port_row *port = summary->first;

    pen_glyph(&(struct pen){ .x = pen->x, .y = pen->y, .end = pen->end }, ROLE_TEXT, L' ', 1 + STATE_WIDTH);
    pen_space(pen, 1);
    summary_draw_state(pen, summary, STATE_WIDTH);
    pen_whole(pen, ROLE_TEXT, "%s ", port_link_text(port));
    if (port && port->peer_node)
        pen_at_end(pen, ROLE_DIM, " lid %u %s %.24s/%u ", port->lid, glyphs->arrow, port->peer_node, port->peer_port);
    else if (port && port->netdev)
        pen_at_end(pen, ROLE_DIM, " %s ", port->netdev);
    else if (port && port->lid)
        pen_at_end(pen, ROLE_DIM, " lid %u ", port->lid);
    if (device->model || device->driver)
        pen_whole(pen, ROLE_DIM, " %s ", device->model ? device->model : device->driver);
}

static void draw_count(struct pen *pen, const char *label, struct value value, enum unit unit, bool alarming)
{
    char text[VALUE_TEXT_SIZE];
    struct pen trial = *pen;

    if (!value.type || pen_room(pen) < (int)(text_width(label) + text_width(value_format(text, value, unit))) + 1)
        return;
    pen_format(&trial, ROLE_DIM, "%s ", label);
    pen_text(&trial, alarming && value_number(value) > 0 ? ROLE_WARNING : ROLE_TEXT, value_format(text, value, unit));
    pen->x = trial.x + 2;
}

static void draw_troubles(struct pen pen, const struct summary *summary)
{
    const struct port_row *port = summary->stale ? NULL : summary->first;

    if (port && port->protocol != PROTOCOL_IB) {
        draw_count(&pen, "cnp/s", counter_rate_value(&port->PORT_MORE(CNP_RECEIVED)), UNIT_PER_SECOND, false);
        draw_count(&pen, "retx/s", counter_rate_value(&port->PORT_MORE(RETRANSMITS)), UNIT_PER_SECOND, true);
        draw_count(&pen, "ecn/s", counter_rate_value(&port->PORT_MORE(ECN_MARKED)), UNIT_PER_SECOND, false);
        draw_count(&pen, "drops", counter_total_value(&port->PORT_MORE(DROPS)), UNIT_COUNT, true);
    }
    draw_count(&pen, "errors", counter_total_value(&summary->errors), UNIT_COUNT, true);
    draw_count(&pen, "discards", counter_total_value(&summary->discards), UNIT_COUNT, true);
}

void card_draw(struct ui *ui, struct rect area, const struct device_row *device, bool active, int chosen)
{
    struct usage usage = usage_of(ui, device->name);
    struct summary summary = summary_of(ui, device->name);
    struct box box = box_draw_active(area, device->name, active);
    struct rect left = box.inside, right = rect_take_right(&left, CLAMP(left.width / 2, 28, 50));

    draw_title(&box.top, device, &summary);
    rect_take_right(&left, 2);
    for (enum series series = 0; series < SERIES_COUNT; series++) {
        struct pen pen = pen_at(left, (int)series);
        traffic_draw(ui, &pen, &summary, series, false);
    }
    struct pen pen = pen_at(left, 2);
    wait_draw(ui, &pen, &summary, false);
    draw_troubles(pen_at(left, 3), &summary);
    pen = pen_at(left, 4);
    for (enum resource_kind kind = 0; kind < RESOURCE_KIND_COUNT; kind++) {
        struct pen bar = pen_at(right, (int)kind);
        bar.selected = pen.selected = (int)kind == chosen;
        if (kind < RESOURCE_CM_ID)
            usage_draw(ui, &bar, &usage, kind);
        else if (usage.of[kind])
            draw_count(&pen, resource_kind_names[kind], WHOLE(usage.of[kind]->curr), UNIT_COUNT, false);
    }
    if (summary.netdev_bytes)
        pen_whole(&box.bottom, ROLE_DIM, " tx and rx are the netdev's, not only RDMA ");
    else if (device->parent)
        pen_whole(&box.bottom, ROLE_DIM, " function of %s ", device->parent);
    else if (device->role == PORT_NVLINK_MANAGEMENT)
        pen_whole(&box.bottom, ROLE_DIM, " manages NVLink; not a rail ");
    if (device->pcie_width)
        pen_at_end(&box.bottom, ROLE_DIM, " PCIe %g GT/s x%u ", (double)device->pcie_gts, device->pcie_width);
    if (ROW_HAS(device, numa_node))
        pen_at_end(&box.bottom, ROLE_DIM, " NUMA %u ", device->numa_node);
}

bool only_pauses(const struct ui *ui)
{
    SECTION_EACH (const struct port_row, port, UI_ROWS(ui, PORTS))
        if (port->protocol != PROTOCOL_ROCE)
            return false;
    return true;
}

const char *wait_title(const struct ui *ui)
{
    return only_pauses(ui) ? "Pause time" : "Xmit-wait";
}

bool any_port_waits(const struct ui *ui)
{
    SECTION_EACH (const struct port_row, port, UI_ROWS(ui, PORTS))
        if (port->link.counters[XMIT_WAIT].known || port->PORT_MORE(PAUSE_FRAMES).known || port->link.stall_basis)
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
