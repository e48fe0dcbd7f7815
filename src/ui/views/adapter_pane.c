#include "ui/views/adapter_pane.h"

#include "ui/cable_findings.h"
#include "ui/widgets/cable_lanes.h"
#include "ui/widgets/meters.h"

enum { LABEL_WIDTH = 7 };

struct adapter {
    const struct ui *ui;
    const struct device_row *device;
    const struct port_row *port; /* NULL if it has none */
    struct summary summary;
    struct usage usage;
    bool has_bad_cable;
};

static void draw_count(struct pen *pen, const char *label, struct value value, enum unit unit, bool alarming)
{
    char text[VALUE_TEXT_SIZE];
    struct pen whole = *pen;
    const char *number = value_format(text, value, unit);

    if (!value.type || !pen_whole(&whole, ROLE_DIM, "%s %s", label, number))
        return;
    pen_format(pen, ROLE_DIM, "%s ", label);
    pen_text(pen, alarming && value_number(value) > 0 ? ROLE_WARNING : ROLE_TEXT, number);
    pen_space(pen, 2);
}

/* Each of these draws one line, or returns false if it has nothing to say about the adapter. */

static bool draw_link(struct pen pen, const struct adapter *adapter)
{
    const struct port_row *port = adapter->port;

    if (!port)
        return false;
    pen_left(&pen, ROLE_DIM, "link", LABEL_WIDTH);
    summary_draw_state(&pen, &adapter->summary, STATE_WIDTH);
    pen_whole(&pen, ROLE_TEXT, "%s", port_link_text(port));
    const char *comma = *port_link_text(port) ? ", " : "";
    if (port->lid && pen_whole(&pen, ROLE_TEXT, "%sLID %u", comma, port->lid))
        comma = ", ";
    if (port->link.mtu)
        pen_whole(&pen, ROLE_TEXT, "%sMTU %u", comma, port->link.mtu);
    return true;
}

static bool draw_errors(struct pen pen, const struct adapter *adapter)
{
    const struct summary *summary = &adapter->summary;
    struct counter drops = adapter->port ? adapter->port->PORT_MORE(DROPS) : (struct counter){ 0 };

    draw_count(&pen, "errors", counter_total_value(&summary->errors), UNIT_COUNT, true);
    draw_count(&pen, "discards", counter_total_value(&summary->discards), UNIT_COUNT, true);
    draw_count(&pen, "drops", counter_total_value(&drops), UNIT_COUNT, true);
    return summary->errors.known || summary->discards.known || drops.known;
}

static bool draw_congestion_control(struct pen pen, const struct adapter *adapter)
{
    const struct port_row *port = adapter->summary.stale ? NULL : adapter->port;

    if (!port || port->protocol == PROTOCOL_IB)
        return false;
    draw_count(&pen, "retransmits/s", counter_rate_value(&port->PORT_MORE(RETRANSMITS)), UNIT_PER_SECOND, true);
    draw_count(&pen, "CNP/s", counter_rate_value(&port->PORT_MORE(CNP_RECEIVED)), UNIT_PER_SECOND, false);
    draw_count(&pen, "ECN/s", counter_rate_value(&port->PORT_MORE(ECN_MARKED)), UNIT_PER_SECOND, false);
    return port->PORT_MORE(RETRANSMITS).known || port->PORT_MORE(CNP_RECEIVED).known ||
           port->PORT_MORE(ECN_MARKED).known;
}

static bool draw_cable_health(struct pen pen, const struct adapter *adapter)
{
    const struct snapshot *snapshot = &adapter->ui->snapshot;
    struct pen label = pen_split(&pen, LABEL_WIDTH);

    if (!adapter->port ||
        !cable_line_draw(adapter->ui, &pen, cable_at_local_port(snapshot, adapter->port, NULL).ends[0].phy))
        return false;
    pen_text(&label, ROLE_DIM, "cable");
    return true;
}

/* A low pane shows only the first lines, so a bad cable comes before the counters. */
static bool draw_bad_cable(struct pen pen, const struct adapter *adapter)
{
    return adapter->has_bad_cable && draw_cable_health(pen, adapter);
}

static bool draw_good_cable(struct pen pen, const struct adapter *adapter)
{
    return !adapter->has_bad_cable && draw_cable_health(pen, adapter);
}

static bool draw_peer(struct pen pen, const struct adapter *adapter)
{
    const struct port_row *port = adapter->port;

    if (!port || (!port->peer_node && !port->netdev))
        return false;
    pen_left(&pen, ROLE_DIM, port->peer_node ? "to" : "netdev", LABEL_WIDTH);
    if (port->peer_node)
        pen_format(&pen, ROLE_TEXT, "%s/%u", port->peer_node, port->peer_port);
    else
        pen_text(&pen, ROLE_TEXT, port->netdev);
    return true;
}

static bool draw_pcie(struct pen pen, const struct adapter *adapter)
{
    const struct device_row *device = adapter->device;

    if (!device->pcie_width)
        return false;
    pen_left(&pen, ROLE_DIM, "PCIe", LABEL_WIDTH);
    pen_whole(&pen, ROLE_TEXT, "%g GT/s x%u", (double)device->pcie_gts, device->pcie_width);
    if (ROW_HAS(device, numa_node))
        pen_whole(&pen, ROLE_TEXT, ", NUMA %u", device->numa_node);
    return true;
}

static bool draw_other_objects(struct pen pen, const struct adapter *adapter)
{
    for (enum resource_kind kind = RESOURCE_CM_ID; kind < RESOURCE_KIND_COUNT; kind++)
        if (adapter->usage.of[kind])
            draw_count(&pen, kind == RESOURCE_CTX ? "contexts" : "cm_ids", WHOLE(adapter->usage.of[kind]->curr),
                       UNIT_COUNT, false);
    return adapter->usage.of[RESOURCE_CM_ID] || adapter->usage.of[RESOURCE_CTX];
}

static struct adapter adapter_of(const struct ui *ui, const struct device_row *device)
{
    struct summary summary = summary_of(ui, device->name);

    return (struct adapter){ .ui = ui,
                             .has_bad_cable = has_physical_finding(UI_ROWS(ui, FINDINGS), device->name, 0),
                             .device = device,
                             .port = summary.first,
                             .summary = summary,
                             .usage = usage_of(ui, device->name) };
}

/* Returns how many lines there are, whether or not they fit. The last ones are the first to go. */
static int draw_lines(struct rect area, const struct adapter *adapter)
{
    static bool (*const lines[])(struct pen, const struct adapter *) = {
        draw_link,       draw_bad_cable, draw_errors, draw_congestion_control,
        draw_good_cable, draw_peer,      draw_pcie,   draw_other_objects,
    };
    int count = 0;

    for (size_t i = 0; i < ARRAY_LEN(lines); i++)
        count += lines[i](pen_at(area, count), adapter);
    return count;
}

int adapter_pane_height(const struct ui *ui, const struct device_row *device)
{
    struct adapter adapter = adapter_of(ui, device);

    return MAX(2 + USAGE_BARS + draw_lines((struct rect){ 0 }, &adapter), ADAPTER_PANE_LEAST_HEIGHT);
}

void adapter_pane_draw(const struct ui *ui, struct rect area, const struct device_row *device, int chosen)
{
    struct adapter adapter = adapter_of(ui, device);
    struct box box = box_draw_active(area, device->name, chosen != NO_BAR);

    if (device->model || device->driver)
        pen_at_end(&box.top, ROLE_DIM, " %s ", device->model ? device->model : device->driver);
    for (int kind = 0; kind < USAGE_BARS; kind++) {
        struct pen pen = pen_at(rect_take_top(&box.inside, 1), 0);
        pen.selected = kind == chosen;
        usage_draw(ui, &pen, &adapter.usage, (enum resource_kind)kind);
    }
    draw_lines(box.inside, &adapter);
    if (adapter.summary.netdev_bytes)
        pen_format(&box.bottom, ROLE_DIM, " traffic is not only RDMA ");
    else if (device->parent)
        pen_whole(&box.bottom, ROLE_DIM, " function of %s ", device->parent);
    else if (device->role == PORT_NVLINK_MANAGEMENT)
        pen_whole(&box.bottom, ROLE_DIM, " manages NVLink; not a rail ");
}
