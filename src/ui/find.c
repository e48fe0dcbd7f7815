/* One search for everything that has a name or a number. */
#include "base/text.h"
#include "remote/cluster.h"
#include "ui/keys.h"
#include "ui/widgets/box.h"

#include <string.h>

enum { MAX_MATCHES = 10 };

struct match {
    enum { MATCH_HOST, MATCH_DEVICE, MATCH_PORT, MATCH_OWNER, MATCH_NODE, MATCH_QP } kind;
    struct scope scope;
    uint64_t identity; /* of a QP; or a host's position */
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
        if (strcmp(known->detail, match.detail) == 0)
            return;
    search->matches[search->count++] = match;
}

static void search_cluster(struct cluster *cluster, struct search *search)
{
    struct cluster_host host;

    for (size_t index = 0; cluster && index < cluster_count(cluster); index++) {
        cluster_host(cluster, index, &host, NULL);
        if (names(search, host.name))
            offer(search, (struct match){ MATCH_HOST, .identity = index }, "host     %s", host.name);
    }
}

/* "slurm:48213" also answers to its number alone. */
static bool names_job(const struct search *search, const char *job)
{
    return job && (names(search, job) || (strchr(job, ':') && names(search, strchr(job, ':') + 1)));
}

static void search_host(const struct ui *ui, struct search *search)
{
    SECTION_EACH (const struct device_row, device, UI_ROWS(ui, DEVICES))
        if (names(search, device->name) || numbers(search, device->guid))
            offer(search, (struct match){ MATCH_DEVICE, .scope.device = device->name }, "device   %s", device->name);
    SECTION_EACH (const struct port_row, port, UI_ROWS(ui, PORTS))
        if (numbers(search, port->lid) || numbers(search, port->guid) || names(search, port->netdev))
            offer(search, (struct match){ MATCH_PORT, .scope = { port->device, .port = port->port } }, "port     %s/%u",
                  port->device, port->port);
    SECTION_EACH (const struct process_row, process, UI_ROWS(ui, PROCESSES)) {
        if (names_job(search, process->job))
            offer(search, (struct match){ MATCH_OWNER, .scope = { .job = process->job, .owner = ONE_JOB } },
                  "job      %s", process->job);
        if (process->pid && (numbers(search, process->pid) || names(search, process->comm)))
            offer(search,
                  (struct match){ MATCH_OWNER,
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
        offer(search, (struct match){ MATCH_NODE, .scope.guid = node->guid, .name = label }, "node     %s, lid %u",
              label, node->lid);
    }
}

static void search_qps(const struct ui *ui, struct search *search)
{
    SECTION_EACH (const struct qp_row, qp, search->exact && search->is_number ? UI_ROWS(ui, QPS) : NULL)
        if (qp->id == search->number)
            offer(search,
                  (struct match){ MATCH_QP, .scope.device = qp->device, .identity = table_identity(&qps_table, qp) },
                  "QP       %u on %s, %s", qp->id, qp->device, qp->comm ? qp->comm : "owner hidden");
}

static void run_search(const struct ui *ui, struct search *search)
{
    *search = (struct search){ .text = ui->prompt.text };
    search->is_number = text_to_number(search->text, &search->number);
    for (int pass = 0; *search->text && pass < 2; pass++) {
        search->exact = !pass;
        search_cluster(ui->feed->cluster, search);
        search_host(ui, search);
        search_fabric(ui, search);
        search_qps(ui, search);
    }
}

static void jump(struct ui *ui, const struct match *match)
{
    ui_switch_tab(ui, match->kind == MATCH_NODE    ? TAB_FABRIC
                      : match->kind == MATCH_OWNER ? TAB_PROCESSES
                                                   : TAB_OVERVIEW);
    switch (match->kind) {
    case MATCH_HOST:
        open_host(ui, match->identity);
        break;
    case MATCH_DEVICE:
        open_device(ui, match->scope.device);
        break;
    case MATCH_PORT:
        open_port(ui, match->scope.device, match->scope.port);
        break;
    case MATCH_OWNER:
        open_process(ui, match->scope);
        break;
    case MATCH_NODE:
        open_node(ui, match->scope.guid, match->name, 0);
        break;
    case MATCH_QP:
        open_device(ui, match->scope.device);
        open_objects(ui, match->scope, RESOURCE_QP);
        list_follow(&ui_page(ui)->list, match->identity);
        break;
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
