#include "ui/widgets/jobs_pane.h"

#include "base/text.h"
#include "ui/widgets/meters.h"

#include <math.h>

enum { AMOUNT_WIDTH = 11, QPS_WIDTH = 7, MEMORY_WIDTH = 10, CONDITION_WIDTH = 10, LEAST_BAR = 5 };

static const struct {
    const char *title;
    enum unit unit;
} measures[MEASURE_COUNT] = {
    [MEASURE_BITS] = { .title = "TX + RX", .unit = UNIT_BIT_RATE },
    [MEASURE_PACKETS] = { .title = "PACKETS/s", .unit = UNIT_PER_SECOND },
    [MEASURE_ACTIVE_QPS] = { .title = "ACTIVE QPS", .unit = UNIT_COUNT },
    [MEASURE_QPS] = { .title = "QPS HELD", .unit = UNIT_COUNT },
};

/* The width of each column; 0 leaves it out. */
struct job_columns {
    int job, user, name, bar, qps, memory, condition;
};

static const char *job_label(const struct job_activity *job)
{
    if (job->is_unaccounted || job->pod)
        return job->pod ? job->pod : "unaccounted";
    return job->job ? job->job : job->comm ? job->comm : "hidden";
}

static int widen(int width, const char *text, int most)
{
    return MAX(width, MIN((int)text_width(text ? text : "") + 1, most));
}

/* Gives a column its width if there is that much to spare. */
static int afford(int *spare, int width)
{
    width = width <= *spare ? width : 0;
    *spare -= width;
    return width;
}

static struct job_columns fit_columns(const struct job_ranking *ranking, int width)
{
    int job = 12, user = 5, name = 5;

    LIST_EACH (each, ranking->jobs) {
        job = widen(job, job_label(each), width < 70 ? 13 : 20);
        user = widen(user, each->user, 10);
        name = widen(name, each->job ? each->comm : NULL, 14);
    }
    int spare = width - job - LEAST_BAR - AMOUNT_WIDTH;
    struct job_columns columns = { .job = job };
    columns.condition = afford(&spare, CONDITION_WIDTH + 1);
    columns.name = afford(&spare, name);
    columns.bar = LEAST_BAR + afford(&spare, MIN(MAX(spare, 0), 4));
    columns.user = afford(&spare, user);
    columns.qps = ranking->measure == MEASURE_QPS ? 0 : afford(&spare, QPS_WIDTH);
    columns.memory = spare >= 2 * MEMORY_WIDTH ? afford(&spare, MEMORY_WIDTH) : 0;
    columns.bar += MAX(spare, 0);
    return columns;
}

static void draw_titles(struct pen pen, struct job_columns columns, enum job_measure measure)
{
    pen_left(&pen, ROLE_DIM, "JOB", columns.job);
    pen_left(&pen, ROLE_DIM, "NAME", columns.name);
    pen_left(&pen, ROLE_DIM, "USER", columns.user);
    pen_left(&pen, ROLE_DIM, measures[measure].title, columns.bar + AMOUNT_WIDTH);
    pen_right(&pen, ROLE_DIM, "QPS", columns.qps);
    pen_right(&pen, ROLE_DIM, "MEMORY", columns.memory);
    pen_left(&pen, ROLE_DIM, "  STATE", columns.condition);
}

static void draw_condition(struct pen *pen, uint32_t failed_qps, double active_qps, bool stale)
{
    char count[VALUE_TEXT_SIZE];

    pen_space(pen, 2);
    if (stale)
        pen_text(pen, ROLE_WARNING, "stale");
    else if (failed_qps &&
             !pen_whole(pen, ROLE_WARNING, "%s in ERR", value_format(count, WHOLE(failed_qps), UNIT_COUNT)))
        pen_whole(pen, ROLE_WARNING, "ERR");
    else if (!failed_qps)
        pen_text(pen, active_qps > 0 ? ROLE_GOOD : ROLE_DIM,
                 active_qps > 0      ? "active"
                 : isnan(active_qps) ? "-"
                                     : "idle");
}

static void draw_holdings(struct pen *pen, struct job_columns columns, enum role role, double qps, uint64_t mr_bytes)
{
    char text[VALUE_TEXT_SIZE];

    pen_right(pen, role, value_format(text, REAL(qps), UNIT_COUNT), columns.qps);
    pen_right(pen, role, mr_bytes ? value_format(text, WHOLE(mr_bytes), UNIT_BYTES) : "-", columns.memory);
}

static const char *amount_text(const struct ui *ui, char text[VALUE_TEXT_SIZE], double amount, enum job_measure measure)
{
    struct value value = isnan(amount) ? ABSENT : REAL(amount);

    value.estimate = measure == MEASURE_BITS;
    return ui_format(ui, text, value, measures[measure].unit);
}

static void draw_job(const struct ui *ui, struct pen pen, struct job_columns columns, const struct job_ranking *ranking,
                     const struct job_activity *job)
{
    double amount = job->amounts[ranking->measure], most = ranking->jobs.items[0].amounts[ranking->measure];
    bool is_traffic = ranking->measure != MEASURE_QPS, leads = is_traffic && amount > 0 && job == ranking->jobs.items;
    char text[VALUE_TEXT_SIZE];

    pen_left(&pen, leads ? ROLE_TITLE : ROLE_TEXT, job_label(job), columns.job - 1);
    pen_space(&pen, 1);
    if (job->is_unaccounted) {
        struct pen note = pen_split(&pen, columns.name + columns.user);
        pen_whole(&note, ROLE_DIM, "no visible QP ");
    } else {
        pen_left(&pen, ROLE_TEXT, job->job && job->comm ? job->comm : "", columns.name);
        pen_left(&pen, ROLE_DIM, job->owner == OWNER_KERNEL ? "kernel" : job->user ? job->user : "-", columns.user);
    }
    bar_draw(&pen, is_traffic ? ROLE_TX : ROLE_BAR, most > 0 ? amount / most : amount, columns.bar);
    pen_right(&pen,
              leads        ? ROLE_TITLE
              : amount > 0 ? ROLE_TEXT
                           : ROLE_DIM,
              amount_text(ui, text, amount, ranking->measure), AMOUNT_WIDTH);
    if (job->is_unaccounted)
        return;
    draw_holdings(&pen, columns, ROLE_TEXT, job->amounts[MEASURE_QPS], job->mr_bytes);
    pen = pen_split(&pen, columns.condition);
    draw_condition(&pen, job->failed_qps, job->amounts[MEASURE_ACTIVE_QPS], ranking->stale);
}

static bool is_listed_under(const struct job_activity *job, const struct process_row *process, const char *device)
{
    return process->pid && process->held.objects[RESOURCE_QP] && job_includes(job, process) &&
           (!device || process->device == device);
}

static int count_processes(const struct ui *ui, const struct job_activity *job, const char *device)
{
    int count = 0;

    SECTION_EACH (const struct process_row, process, UI_ROWS(ui, PROCESSES))
        count += is_listed_under(job, process, device);
    /* A single line would only repeat the job's own. */
    return count > 1 ? count : 0;
}

static void draw_processes(const struct ui *ui, struct rect *area, struct job_columns columns,
                           const struct job_activity *job, const char *device, enum job_measure measure)
{
    char text[VALUE_TEXT_SIZE];
    int left = count_processes(ui, job, device);

    SECTION_EACH (const struct process_row, process, UI_ROWS(ui, PROCESSES)) {
        if (!left || !is_listed_under(job, process, device))
            continue;
        struct pen pen = pen_at(rect_take_top(area, 1), 0);
        struct pen name = pen_split(&pen, columns.job + columns.name + columns.user + columns.bar);
        bool stale = row_is_stale(process, &ui->snapshot.at);
        pen_text(&name, ROLE_BORDER, --left ? glyphs->branch : glyphs->last_branch);
        pen_format(&name, ROLE_DIM, "pid %u on %s", process->pid, process->device);
        pen_right(&pen, ROLE_DIM,
                  measure > MEASURE_PACKETS
                      ? ""
                      : amount_text(ui, text, stale ? NAN : process_amount(process, measure), measure),
                  AMOUNT_WIDTH);
        draw_holdings(&pen, columns, ROLE_DIM, process->held.objects[RESOURCE_QP], process->held.mr_bytes);
        pen = pen_split(&pen, columns.condition);
        draw_condition(&pen, process->held.qps_in[QP_ERR] + process->held.qps_in[QP_SQE],
                       ROW_HAS(process, held.qps_active) ? (double)process->held.qps_active : NAN, stale);
    }
}

int jobs_pane_height(const struct ui *ui, const struct job_ranking *ranking, const char *device, int most)
{
    int height = 3 + (int)ranking->jobs.count;

    for (size_t i = 0; i < ranking->jobs.count && height <= most; i++)
        height += count_processes(ui, &ranking->jobs.items[i], device);
    return MAX(height, JOBS_PANE_LEAST_HEIGHT);
}

static void click_job(struct ui *ui, int row)
{
    const struct process_row *process = section_row(UI_ROWS(ui, PROCESSES), (size_t)row);

    if (process->job)
        open_process(ui, (struct scope){ .job = process->job, .owner = ONE_JOB });
    else
        open_process(ui, (struct scope){ .comm = process->comm, .pid = process->pid, .owner = ONE_OWNER });
}

static void add_hotspot(struct ui *ui, struct rect line, const struct job_activity *job)
{
    const struct section *processes = UI_ROWS(ui, PROCESSES);

    for (size_t row = 0; row < section_count(processes); row++) {
        if (job_includes(job, section_row(processes, row))) {
            ui_add_hotspot(ui, (struct hotspot){ .area = line, .click = click_job, .number = (int)row });
            return;
        }
    }
}

void jobs_pane_draw(struct ui *ui, struct rect area, const struct job_ranking *ranking, const char *device)
{
    enum { AGE_WORTH_TELLING_SECONDS = 3 };
    struct box box = box_draw(area, "Jobs");
    struct job_columns columns = fit_columns(ranking, box.inside.width);
    int age_seconds = (int)to_seconds(ui->snapshot.at.now_ns - MIN(ranking->read_ns, ui->snapshot.at.now_ns));
    int spare = box.inside.height - 1 - (int)ranking->jobs.count;
    bool lists_processes = jobs_pane_height(ui, ranking, device, area.height) <= area.height;
    char text[VALUE_TEXT_SIZE];

    if (!ranking->jobs.count) {
        notice_draw_empty(ui, box.inside, TABLE_PROCESSES, "No process uses RDMA");
        return;
    }
    pen_whole(&box.top, ROLE_DIM, ranking->measure == MEASURE_QPS ? "activity not known " : "busiest first ");
    if (age_seconds >= AGE_WORTH_TELLING_SECONDS)
        pen_at_end(&box.top, ROLE_DIM, " %s ago ", value_format(text, REAL(age_seconds), UNIT_SECONDS));
    if (spare < 0)
        pen_at_end(&box.bottom, ROLE_DIM, " %d more ", -spare);
    draw_titles(pen_at(rect_take_top(&box.inside, 1), 0), columns, ranking->measure);
    for (size_t i = 0; i < ranking->jobs.count && box.inside.height > 0; i++) {
        const struct job_activity *job = &ranking->jobs.items[i];
        struct rect line = rect_take_top(&box.inside, 1);
        draw_job(ui, pen_at(line, 0), columns, ranking, job);
        add_hotspot(ui, line, job);
        if (lists_processes)
            draw_processes(ui, &box.inside, columns, job, device, ranking->measure);
    }
}
