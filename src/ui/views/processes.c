/* Who holds what: processes on each device, or whole jobs. */
#include "ui/keys.h"
#include "ui/widgets/subtabs.h"

#define PROCESS_FACTS \
    "pid user job pinned_bytes memlock_limit_bytes memlock_ratio cgroup_objects cgroup_max_objects cgroup_handles " \
    "cgroup_max_handles command"

enum { SUBTAB_PROCESSES, SUBTAB_JOBS };
static const struct subtab subtabs[] = {
    { "Processes", TABLE_PROCESSES, "Nothing holds an RDMA object" },
    { "Jobs", TABLE_JOBS, "Nothing holds an RDMA object" },
};
static const char *const count_keys[RESOURCE_KIND_COUNT] = { "qps", "cqs", "mrs", "pds", "srqs", "cm_ids", "ctxs" };

void open_holders(struct ui *ui, const char *device, enum resource_kind kind)
{
    bool under_device = ui_page(ui)->view == &device_view;
    ui_open(ui, &processes_view, (struct scope){ .device = device }, "%s%s%s holders", under_device ? "" : device,
            under_device ? "" : " ", resource_kind_names[kind])
        ->kind = kind;
}

void open_process(struct ui *ui, struct scope scope)
{
    if (scope.owner == ONE_JOB)
        ui_open(ui, &processes_view, scope, "%s", scope.job ? scope.job : "no job");
    else if (scope.pid)
        ui_open(ui, &processes_view, scope, "%s %u", scope.comm ? scope.comm : "pid", scope.pid);
    else
        ui_open(ui, &processes_view, scope, "%s", scope.comm ? scope.comm : "hidden owners");
}

bool scope_includes(const struct scope *scope, const char *device, uint32_t pid, const char *comm, const char *job)
{
    return (!scope->device || device == scope->device) && (scope->owner != ONE_JOB || job == scope->job) &&
           (scope->owner != ONE_OWNER || (pid == scope->pid && (pid || comm == scope->comm)));
}

static bool is_in_scope(const void *row, const void *context)
{
    const struct page *page = context;
    const struct process_row *process = row;

    return scope_includes(&page->scope, process->device, process->pid, process->comm, process->job) &&
           (!page->scope.device || process->held.objects[page->kind]);
}

static void draw_details(const struct ui *ui, struct rect area, const struct process_row *process)
{
    struct box box = box_draw(area, process->comm ? process->comm : "Hidden owners");

    if (process->owner == OWNER_PROCESS)
        facts_draw(ui, box.inside, TABLE_PROCESSES, process, PROCESS_FACTS);
    else if (process->owner == OWNER_KERNEL)
        pen_paragraph(&box.inside, ROLE_DIM, "A kernel module, not a process.");
    else
        pen_paragraph(&box.inside, ROLE_DIM,
                      "These belong to processes in another pid namespace, or were made by a thread that has ended.");
}

static void draw(struct ui *ui, struct page *page, struct rect area)
{
    struct list *list = &page->list;
    const struct scope *scope = &page->scope;
    bool whole_host = !scope->device && !scope->owner;
    struct rect details =
        rect_take_bottom(&area, area.height >= 14 && !(whole_host && page->subtab == SUBTAB_JOBS) ? 4 : 0);
    struct box box = subtabs_draw(ui, page, area, subtabs, whole_host ? ARRAY_LEN(subtabs) : 1, ~0U);

    if (list_use(list, subtabs[page->subtab].table, scope->device ? "device" : NULL, count_keys[page->kind]))
        list->essential = list->sort;
    baseline_offer_growth(&ui->baseline, &ui->snapshot, &list->columns);
    list_update(list, &ui->snapshot, is_in_scope, page);
    list_draw(ui, list, &box,
              scope->owner    ? "It no longer holds any RDMA object"
              : scope->device ? "No holder of these was found"
                              : subtabs[page->subtab].when_empty);
    if (list_selected(list))
        draw_details(ui, details, list_selected(list));
}

static void demand(struct ui *ui, const struct page *page, struct demand *demand)
{
    demand->command_lines = true;
}

static void open_selected(struct ui *ui, int key)
{
    const struct page *page = ui_page(ui);
    const struct process_row *row = list_selected(&page->list);

    if (row && page->list.table == TABLE_JOBS)
        open_process(ui, (struct scope){ .job = row->job, .owner = ONE_JOB });
    else if (row)
        open_objects(ui, (struct scope){ row->device, .comm = row->comm, .pid = row->pid, .owner = ONE_OWNER },
                     page->kind);
}

static bool can_group(const struct ui *ui)
{
    return ui->depth == 1;
}

static const struct binding bindings[] = {
    { OPEN_KEY, "Open", "List a process's objects, or a job's processes", open_selected, NULL },
    { { 'g', 't' }, "g", "Jobs", "Group by job, or not", subtabs_turn, can_group },
    { .name = NULL },
};

const struct view processes_view = { "Processes", TABLE(PROCESSES) | TABLE(JOBS), draw, demand, .bindings = bindings };
