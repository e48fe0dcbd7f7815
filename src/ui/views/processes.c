/* Who holds what: processes on each device, or whole jobs. */
#include "analysis/message_parts.h"
#include "ui/keys.h"
#include "ui/widgets/jobs_pane.h"
#include "ui/widgets/meters.h"
#include "ui/widgets/subtabs.h"

#include <math.h>

#define PROCESS_FACTS "pid user job pod state cpu_ratio pinned_bytes memlock_limit_bytes command"

struct processes {
    struct job_ranking jobs;
    struct map main_rows; /* from a pid to a position in the section */
};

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

/* Libraries open every device to look at it, which leaves a context, and at most a PD, on those that they do not use.
 */
static bool merely_has_it_open(const struct process_row *process)
{
    for (enum resource_kind kind = 0; kind < RESOURCE_KIND_COUNT; kind++)
        if (kind != RESOURCE_CTX && process->held.objects[kind] > (kind == RESOURCE_PD))
            return false;
    return process->pid;
}

/* For each process, a row on which it uses the device, or else its first. */
static void find_main_rows(struct map *main_rows, const struct section *processes)
{
    map_clear(main_rows);
    for (size_t position = 0; position < section_count(processes); position++) {
        const struct process_row *process = section_row(processes, position);
        if (!merely_has_it_open(process) || map_get(main_rows, process->pid) == MAP_MISSING)
            map_put(main_rows, process->pid, position);
    }
}

static bool is_in_scope(const void *row, const void *context)
{
    const struct page *page = context;
    const struct processes *state = page->state;
    const struct process_row *process = row;

    if (!scope_includes(&page->scope, process->device, process->pid, process->comm, process->job))
        return false;
    if (page->scope.device)
        return process->held.objects[page->kind];
    /* A filter may be about the device, and a process's own page lists all of them. */
    if (page->list.table == TABLE_JOBS || page->list.filter.count || page->scope.owner == ONE_OWNER)
        return true;
    return !merely_has_it_open(process) ||
           row == section_row(page->list.section, map_get(&state->main_rows, process->pid));
}

static unsigned process_rank(const void *row)
{
    enum { KERNEL, USER, HAS_FAILED_QPS };
    const struct process_row *process = row;

    return process->held.qps_in[QP_ERR] || process->held.qps_in[QP_SQE] ? HAS_FAILED_QPS
           : process->owner == OWNER_KERNEL                             ? KERNEL
                                                                        : USER;
}

static void draw_devices(const struct ui *ui, struct rect *area, const struct process_row *process)
{
    char used[240] = "", opened[240] = "";

    SECTION_EACH (const struct process_row, row, UI_ROWS(ui, PROCESSES))
        if (row->pid == process->pid)
            words_append(merely_has_it_open(row) ? opened : used, sizeof(used), ", ", "%s", row->device);
    struct pen pen = pen_at(rect_take_top(area, 1), 0);
    if (*used) {
        pen_text(&pen, ROLE_DIM, "uses ");
        pen_format(&pen, ROLE_TEXT, "%s   ", used);
    }
    if (*opened) {
        pen_text(&pen, ROLE_DIM, "only has open ");
        pen_text(&pen, ROLE_TEXT, opened);
    }
}

static void draw_limit(struct rect *area, const char *label, uint64_t used, uint64_t limit, enum unit unit)
{
    char first[VALUE_TEXT_SIZE], second[VALUE_TEXT_SIZE];

    if (!limit)
        return;
    struct pen pen = pen_at(rect_take_top(area, 1), 0);
    double share = (double)used / (double)limit;
    pen_left(&pen, ROLE_DIM, label, 16);
    bar_draw(&pen, usage_role(share, ROLE_BAR), share, MIN(pen_room(&pen) - 22, 40));
    pen_whole(&pen, ROLE_TEXT, " %s of %s", value_format(first, WHOLE(used), unit),
              value_format(second, WHOLE(limit), unit));
}

static void draw_details(const struct ui *ui, struct rect area, const struct process_row *process)
{
    struct box box = box_draw(area, process->comm ? process->comm : "Hidden owners");

    if (process->owner != OWNER_PROCESS) {
        pen_paragraph(
            &box.inside, ROLE_DIM,
            process->owner == OWNER_KERNEL
                ? "This is a kernel module, not a process."
                : "These belong to processes in another pid namespace, or were made by a thread that has ended.");
        return;
    }
    facts_take(ui, &box.inside, TABLE_PROCESSES, process, PROCESS_FACTS);
    draw_devices(ui, &box.inside, process);
    if (ROW_HAS(process, pinned_bytes) && !process->memlock_exempt)
        draw_limit(&box.inside, "pinned memory", process->pinned_bytes, process->memlock_limit_bytes, UNIT_BYTES);
    if (ROW_HAS(process, cgroup_objects))
        draw_limit(&box.inside, "cgroup objects", process->cgroup_objects, process->cgroup_max_objects, UNIT_COUNT);
    if (ROW_HAS(process, cgroup_handles))
        draw_limit(&box.inside, "cgroup contexts", process->cgroup_handles, process->cgroup_max_handles, UNIT_COUNT);
}

/* The chosen process, and the jobs where there is room. They get what the list does not need. */
static void draw_panes(struct ui *ui, struct page *page, struct rect *area)
{
    enum { LEAST_WIDTH_FOR_BOTH = 120, LIST_FRAME = 4 };
    struct processes *state = page->state;
    const struct process_row *process = page->list.table == TABLE_PROCESSES ? list_selected(&page->list) : NULL;
    int least = area->height >= 30 ? 9 : area->height >= 14 ? 4 : 0;

    if (!least || !page->list.order.count)
        return;
    struct rect below = rect_take_bottom(area, MAX(area->height - (int)page->list.order.count - LIST_FRAME, least));
    if (!process || (!page->scope.owner && !*page->list.filter_text && below.width >= LEAST_WIDTH_FOR_BOTH &&
                     below.height >= JOBS_PANE_LEAST_HEIGHT)) {
        job_ranking_update(&state->jobs, &ui->snapshot, page->scope.device);
        jobs_pane_draw(ui, rect_take_right(&below, process ? below.width / 2 : below.width), &state->jobs,
                       page->scope.device);
    }
    if (process)
        draw_details(ui, below, process);
}

static bool any_has_traffic(const struct section *processes)
{
    SECTION_EACH (const struct process_row, process, processes)
        if (ROW_HAS(process, traffic.tx_bps))
            return true;
    return false;
}

/* Until the user chooses, the busiest come first. Where no traffic is known, those with most QPs do. */
static void sort_by_traffic(const struct ui *ui, struct list *list)
{
    const char *key = any_has_traffic(ui->snapshot.sections[list->table]) ? "bps" : count_keys[RESOURCE_QP];
    const struct field *field = table_field(tables[list->table], key);

    list->outdated |= list->sort != field;
    list->sort = list->essential = field;
}

static void draw_unaccounted(const struct ui *ui, struct rect *area)
{
    struct value rate = REAL(unaccounted_amount(&ui->snapshot, NULL, MEASURE_BITS));
    char text[VALUE_TEXT_SIZE];

    if (isnan(rate.real) || area->height < 5)
        return;
    struct pen pen = pen_at(rect_take_bottom(area, 1), 0);
    rate.estimate = true;
    pen_text(&pen, ROLE_DIM, "unaccounted ");
    pen_text(&pen, rate.real > 0 ? ROLE_TEXT : ROLE_DIM, ui_format(ui, text, rate, UNIT_BIT_RATE));
    pen_whole(&pen, ROLE_DIM, "   on no visible QP, as with DEVX, DC and datagrams");
}

static void draw(struct ui *ui, struct page *page, struct rect area)
{
    struct processes *state = page->state;
    struct list *list = &page->list;
    const struct scope *scope = &page->scope;
    size_t offered = scope->device || scope->owner ? 1 : ARRAY_LEN(subtabs);

    page->subtab %= (int)offered;
    if (list_use(list, subtabs[page->subtab].table, scope->device ? "device" : NULL, count_keys[page->kind]))
        list->essential = list->sort;
    if (!scope->device && !list->sorted_by_user)
        sort_by_traffic(ui, list);
    if (page->wanted_row)
        list_follow(list, page->wanted_row);
    page->wanted_row = 0;
    /* A list of holders answers who holds most, so nothing goes before that. */
    list->rank = scope->device ? NULL : process_rank;
    baseline_offer_growth(&ui->baseline, &ui->snapshot, &list->columns);
    if (list->section != ui->snapshot.sections[list->table])
        find_main_rows(&state->main_rows, UI_ROWS(ui, PROCESSES));
    list_update(list, &ui->snapshot, is_in_scope, page);
    draw_panes(ui, page, &area);
    struct box box = subtabs_draw(ui, page, area, subtabs, offered, ~0U);
    if (list->rank && !list->sorted_by_user && list->order.count > 1)
        pen_at_end(&box.top, ROLE_DIM,
                   list->table == TABLE_JOBS ? " QPs in ERR first " : " QPs in ERR first, the kernel last ");
    if (!scope->device && !scope->owner && list->order.count)
        draw_unaccounted(ui, &box.inside);
    list_draw(ui, list, &box,
              scope->owner    ? "It no longer holds any RDMA object"
              : scope->device ? "No holder of these was found"
                              : subtabs[page->subtab].when_empty);
}

static void free_state(void *state)
{
    struct processes *processes = state;

    job_ranking_free(&processes->jobs);
    map_clear(&processes->main_rows);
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
    { { 'g', 't' }, "g", "Jobs", "Switch between processes and jobs", subtabs_turn, can_group },
    { .name = NULL },
};

const struct view processes_view = { .name = "Processes",
                                     .tables = TABLE(PROCESSES) | TABLE(JOBS) | TABLE(UNACCOUNTED),
                                     .draw = draw,
                                     .demand = demand,
                                     .bindings = bindings,
                                     .state_size = sizeof(struct processes),
                                     .free_state = free_state };
