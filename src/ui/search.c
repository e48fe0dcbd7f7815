/* One search for everything that has a name or a number. */
#include "base/text.h"
#include "ui/keys.h"
#include "ui/widgets/box.h"

#include <string.h>

enum { MAX_MATCHES = 10 };

struct match {
    enum table_id table;
    struct scope scope;
    uint64_t identity;
    const char *name;
    char detail[120];
};

/* Exact matches come before partial ones. */
struct search {
    const char *text;
    uint64_t number;
    bool is_number, exact;
    struct match matches[MAX_MATCHES];
    int count;
};

static bool names(const struct search *search, const char *name)
{
    return name && strcasestr(name, search->text) && (strlen(name) == strlen(search->text)) == search->exact;
}

static bool numbers(const struct search *search, uint64_t number)
{
    return search->exact && search->is_number && number && number == search->number;
}

PRINTF_LIKE(3) static void offer(struct search *search, struct match match, const char *detail, ...)
{
    va_list values;

    if (search->count == MAX_MATCHES)
        return;
    va_start(values, detail);
    vformat_into(match.detail, sizeof(match.detail), detail, values);
    va_end(values);
    for (const struct match *known = search->matches; known < search->matches + search->count; known++)
        if (known->table == match.table && strcmp(known->detail, match.detail) == 0)
            return;
    search->matches[search->count++] = match;
}

static void search_host(const struct ui *ui, struct search *search)
{
    SECTION_EACH (const struct device_row, device, UI_ROWS(ui, DEVICES))
        if (names(search, device->name) || numbers(search, device->guid))
            offer(search, (struct match){ TABLE_DEVICES, .scope.device = device->name }, "device   %s", device->name);
    SECTION_EACH (const struct port_row, port, UI_ROWS(ui, PORTS))
        if (numbers(search, port->lid) || numbers(search, port->guid) || names(search, port->netdev))
            offer(search, (struct match){ TABLE_PORTS, .scope = { port->device, .port = port->port } },
                  "port     %s/%u", port->device, port->port);
    SECTION_EACH (const struct process_row, process, UI_ROWS(ui, PROCESSES)) {
        if (process->job && (names(search, process->job) ||
                             names(search, process->job + strcspn(process->job, ":") + !!strchr(process->job, ':'))))
            offer(search, (struct match){ TABLE_JOBS, .scope = { .job = process->job, .owner = ONE_JOB } },
                  "job      %s", process->job);
        if (process->pid && (numbers(search, process->pid) || names(search, process->comm)))
            offer(search,
                  (struct match){ TABLE_PROCESSES,
                                  .scope = { .comm = process->comm, .pid = process->pid, .owner = ONE_OWNER } },
                  "process  %u %s", process->pid, process->comm ? process->comm : "");
    }
}

static void search_fabric(const struct ui *ui, struct search *search)
{
    SECTION_EACH (const struct node_row, node, UI_ROWS(ui, FABRIC_NODES)) {
        if (!names(search, node->name) && !numbers(search, node->lid) && !numbers(search, node->guid))
            continue;
        const char *label = search->count < MAX_MATCHES ? node_label(node->name, node->guid, node->name_shared) : "";
        offer(search, (struct match){ TABLE_FABRIC_NODES, .scope.guid = node->guid, .name = label },
              "node     %s, lid %u", label, node->lid);
    }
}

static void search_qps(const struct ui *ui, struct search *search)
{
    SECTION_EACH (const struct qp_row, qp, search->exact && search->is_number ? UI_ROWS(ui, QPS) : NULL)
        if (qp->id == search->number)
            offer(search,
                  (struct match){ TABLE_QPS, .scope.device = qp->device, .identity = table_identity(&qps_table, qp) },
                  "QP       %u on %s, %s", qp->id, qp->device, qp->comm ? qp->comm : "owner hidden");
}

static void run_search(const struct ui *ui, struct search *search)
{
    *search = (struct search){ .text = ui->prompt.text };
    search->is_number = text_to_number(search->text, &search->number);
    for (int pass = 0; *search->text && pass < 2; pass++) {
        search->exact = !pass;
        search_host(ui, search);
        search_fabric(ui, search);
        search_qps(ui, search);
    }
}

static void jump(struct ui *ui, const struct match *match)
{
    ui_switch_tab(ui, match->table == TABLE_FABRIC_NODES ? TAB_FABRIC
                      : match->scope.owner               ? TAB_PROCESSES
                                                         : TAB_OVERVIEW);
    if (match->table == TABLE_DEVICES) {
        open_device(ui, match->scope.device);
    } else if (match->table == TABLE_PORTS) {
        open_port(ui, match->scope.device, match->scope.port);
    } else if (match->table == TABLE_FABRIC_NODES) {
        open_node(ui, match->scope.guid, match->name, 0);
    } else if (match->table == TABLE_QPS) {
        open_device(ui, match->scope.device);
        open_objects(ui, match->scope, RESOURCE_QP);
        list_follow(&ui_place(ui)->list, match->identity);
    } else {
        open_process(ui, match->scope);
    }
}

static void take_text(struct ui *ui, bool done)
{
    struct search search = { 0 };

    *ui->prompt.problem = '\0';
    if (done)
        run_search(ui, &search);
    if (search.count)
        jump(ui, &search.matches[MIN(ui->prompt.choice, search.count - 1)]);
    else if (done && *ui->prompt.text)
        FORMAT(ui->prompt.problem, "%s",
               ui->sweeping ? "not found" : "not on this host; for nodes, start the sweep in the Fabric view");
}

static void draw_matches(struct ui *ui, struct rect area)
{
    struct search search;

    run_search(ui, &search);
    if (!search.count)
        return;
    ui->prompt.choice = MIN(ui->prompt.choice, search.count - 1);
    area = rect_take_bottom(&area, search.count + 2);
    struct box box = box_draw_over(rect_take_left(&area, 64), "Matches");
    for (int i = 0; i < search.count; i++) {
        struct pen pen = pen_at(box.inside, i);
        pen.selected = i == ui->prompt.choice;
        pen_left(&pen, ROLE_TEXT, search.matches[i].detail, box.inside.width);
    }
}

void search_start(struct ui *ui, int key)
{
    ui_ask(ui, "Find", "", take_text);
    ui->prompt.draw = draw_matches;
}
