/* The Job view's lists: the ranks of the chosen host, and all hosts with the outliers first. */
#include "ui/views/job_state.h"
#include "ui/widgets/meters.h"

#include <math.h>

enum { WORD_WIDTH = 9, PID_WIDTH = 8, CPU_WIDTH = 5, QPS_WIDTH = 6 };

enum role job_trouble_role(enum host_trouble trouble)
{
    return trouble >= TROUBLE_UNREACHABLE ? ROLE_CRITICAL : trouble ? ROLE_WARNING : ROLE_TEXT;
}

bool job_lists_process(const struct job_host *host, const struct process_row *process)
{
    return process->held.objects[RESOURCE_QP] || !host->part->qps;
}

const struct process_row *job_chosen_process(const struct job_state *state)
{
    const struct job_host *host = job_chosen_host(state);

    if (!state->overview.rail_count)
        return NULL;
    SECTION_EACH (const struct process_row, process, host->suspicion ? host->snapshot->sections[TABLE_PROCESSES] : NULL)
        if (process->pid == host->suspicion->subject.pid &&
            process->device == state->overview.rails[state->rail].device)
            return process;
    return host->processes[state->rail];
}

/* The row is on its host's clock, which is not that of the ui's snapshot. */
static const char *field_text(const struct ui *ui, char out[VALUE_TEXT_SIZE], const struct job_host *host,
                              const struct table *table, const void *row, const char *key)
{
    const struct field *field = table_field(table, key);
    return ui_format(ui, out, field_value(field, row, &host->snapshot->at), field->unit);
}

static double share_of(const struct job_host *host, const void *row, bool is_known, float bps, double capacity_bps)
{
    return is_known && capacity_bps > 0 && !row_is_stale(row, &host->snapshot->at) ? bps / capacity_bps : NAN;
}

static void draw_rank(const struct ui *ui, struct pen pen, const struct job_state *state,
                      const struct process_row *process, int device_width, int bar)
{
    const struct job_host *host = job_chosen_host(state);
    const struct port_row *port = NULL;
    bool is_suspect = host->suspicion && host->suspicion->subject.pid == process->pid;
    char text[VALUE_TEXT_SIZE];

    for (int rail = 0; rail < state->overview.rail_count && !port; rail++)
        port = state->overview.rails[rail].device == process->device ? host->ports[rail] : NULL;
    pen.selected = process == job_chosen_process(state);
    pen_left(&pen, pen.selected ? ROLE_ACCENT : ROLE_TEXT, process->device ? process->device : "-", device_width);
    pen.selected = false;
    pen_right(&pen, is_suspect ? ROLE_CRITICAL : ROLE_TEXT,
              field_text(ui, text, host, &processes_table, process, "pid"), PID_WIDTH);
    pen_space(&pen, 2);
    pen_left(&pen, is_suspect || process->state == PROCESS_STOPPED ? ROLE_CRITICAL : ROLE_DIM,
             field_text(ui, text, host, &processes_table, process, "state"), WORD_WIDTH);
    pen_right(&pen, ROLE_TEXT, field_text(ui, text, host, &processes_table, process, "cpu_ratio"), CPU_WIDTH);
    pen_right(&pen, process->held.qps_in[QP_ERR] ? ROLE_WARNING : ROLE_TEXT,
              field_text(ui, text, host, &processes_table, process, "qps"), QPS_WIDTH);
    pen_space(&pen, 2);
    bar_draw(&pen, ROLE_TX,
             share_of(host, process, ROW_HAS(process, traffic.tx_bps), process->traffic.tx_bps,
                      port ? (double)port->link.rate_bps : 0),
             bar);
    pen_right(&pen, ROLE_TX, field_text(ui, text, host, &processes_table, process, "tx_bps"), RATE_WIDTH + 1);
    if (port)
        heat_draw_number(&pen, heat_of(METRIC_WAIT, port, &port->link, &host->snapshot->at, false), HEAT_NUMBER_WIDTH);
}

void job_ranks_draw(const struct ui *ui, const struct job_state *state, struct rect area)
{
    const struct job_host *host = job_chosen_host(state);
    const struct section *processes = host->snapshot->sections[TABLE_PROCESSES];
    struct box box = box_draw(area, host->snapshot->host);
    int device_width = 6, count = 0, chosen = 0;

    SECTION_EACH (const struct process_row, process, processes) {
        device_width = MAX(device_width, process->device ? MIN((int)text_width(process->device), 16) : 0);
        chosen = process == job_chosen_process(state) ? count : chosen;
        count += job_lists_process(host, process);
    }
    if (!count) {
        notice_draw(box.inside, "No process of the job", host->note);
        return;
    }
    int bar = MAX(box.inside.width - device_width - PID_WIDTH - WORD_WIDTH - CPU_WIDTH - QPS_WIDTH - RATE_WIDTH -
                      HEAT_NUMBER_WIDTH - 5,
                  0);
    struct pen titles = pen_at(rect_take_top(&box.inside, 1), 0);
    pen_left(&titles, ROLE_TITLE, "DEVICE", device_width);
    pen_right(&titles, ROLE_TITLE, "PID", PID_WIDTH);
    pen_left(&titles, ROLE_TITLE, "  STATE", WORD_WIDTH + 2);
    pen_right(&titles, ROLE_TITLE, "CPU", CPU_WIDTH);
    pen_right(&titles, ROLE_TITLE, "QPS", QPS_WIDTH);
    pen_right(&titles, ROLE_TITLE, "SENT", bar + RATE_WIDTH + 3);
    pen_right(&titles, ROLE_TITLE, "WAIT", HEAT_NUMBER_WIDTH);
    int row = MIN(box.inside.height - 1 - chosen, 0);
    SECTION_EACH (const struct process_row, process, processes)
        if (job_lists_process(host, process))
            draw_rank(ui, pen_at(box.inside, row++), state, process, device_width, bar);
    if (count > box.inside.height)
        pen_at_end(&box.bottom, ROLE_DIM, " %d of %d ", MAX(box.inside.height, 0), count);
}

static void draw_host(const struct ui *ui, struct pen pen, const struct job_state *state, const struct job_host *host,
                      int name_width)
{
    const struct job_part_row *part = host->part;
    double capacity_bps = 0;
    char text[VALUE_TEXT_SIZE];

    for (int rail = 0; rail < state->overview.rail_count; rail++)
        capacity_bps += host->ports[rail] ? (double)host->ports[rail]->link.rate_bps : 0;
    pen.selected = host == job_chosen_host(state);
    pen_left(&pen, pen.selected ? ROLE_ACCENT : job_trouble_role(host->trouble), host->snapshot->host, name_width);
    pen.selected = false;
    pen_space(&pen, 2);
    pen_left(&pen, part->state == PART_MOVING ? ROLE_GOOD : ROLE_DIM,
             field_text(ui, text, host, &job_parts_table, part, "state"), WORD_WIDTH - 1);
    bar_draw(&pen, ROLE_TX, share_of(host, part, ROW_HAS(part, traffic.tx_bps), part->traffic.tx_bps, capacity_bps),
             pen_room(&pen) / 5);
    pen_right(&pen, ROLE_TX, field_text(ui, text, host, &job_parts_table, part, "tx_bps"), RATE_WIDTH + 1);
    pen_space(&pen, 2);
    pen_text(&pen, job_trouble_role(host->trouble), host->trouble == TROUBLE_SUSPECT ? "suspect" : host->note);
}

void job_outliers_draw(struct ui *ui, const struct job_state *state, struct rect area)
{
    const struct job_overview *overview = &state->overview;
    struct box box = box_draw(area, "Hosts, outliers first");
    int name_width = 4, shown = MIN((int)overview->hosts.count, MAX(box.inside.height, 0));

    LIST_EACH (host, overview->hosts)
        name_width = MAX(name_width, MIN((int)text_width(host->snapshot->host), 24));
    for (int row = 0; row < shown; row++) {
        int position = overview->by_trouble.items[row];
        struct rect line = rect_take_top(&box.inside, 1);
        draw_host(ui, pen_at(line, 0), state, &overview->hosts.items[position], name_width);
        ui_add_hotspot(
            ui, (struct hotspot){ .area = line, .click = job_click, .number = position * JOB_MAX_RAILS + state->rail });
    }
    pen_at_end(&box.top, overview->troubled ? ROLE_WARNING : ROLE_DIM, " %zu of %zu stand%s out ", overview->troubled,
               overview->hosts.count, overview->troubled == 1 ? "s" : "");
}
