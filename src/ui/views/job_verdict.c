/* The Job view's panes of text: the suspect, the job's totals, and what is wrong on its routes. */
#include "analysis/job/job_routes.h"
#include "ui/snapshot_status.h"
#include "ui/views/job_state.h"
#include "ui/widgets/meters.h"

#include <math.h>

enum { LABEL_WIDTH = 10, FRAME = 2, MARGINS = 4 };

/* With no finding about the job, the worst about its hosts or routes is the best lead. */
static const struct finding_row *leading_finding(const struct job_overview *overview)
{
    const struct finding_row *suspect = job_overview_suspect(overview), *first = overview->findings->rows;
    return overview->findings->count && first->severity >= SEVERITY_WARNING ? first : suspect;
}

static int lines_of(const char *text, int width)
{
    /* Wrapping at words wastes a few columns of each line. */
    return *text ? 1 + MAX((int)text_width(text) - 1, 0) / MAX((int)text_width(text) <= width ? width : width - 6, 1)
                 : 0;
}

int job_verdict_height(const struct job_state *state, int width)
{
    const struct finding_row *finding = leading_finding(&state->overview);

    width -= MARGINS;
    if (!finding)
        return FRAME + 1 + lines_of(job_overview_states(&state->overview).text, width);
    return FRAME + lines_of(finding->message, width) + lines_of(finding->evidence, width - LABEL_WIDTH) +
           lines_of(finding->advice, width - LABEL_WIDTH);
}

static void draw_labelled(struct rect *area, const char *label, const char *text)
{
    struct rect rest = *area;
    struct pen pen = pen_at(rect_take_left(&rest, LABEL_WIDTH), 0);

    if (*text)
        pen_text(&pen, ROLE_DIM, label);
    pen_paragraph(&rest, ROLE_TEXT, text);
    rect_take_top(area, area->height - rest.height);
}

void job_verdict_draw(const struct job_state *state, struct rect area)
{
    const struct job_overview *overview = &state->overview;
    const struct finding_row *finding = leading_finding(overview);
    bool is_suspicion = finding && finding_is_about_a_job(finding) && finding->severity >= SEVERITY_WARNING;
    struct box box = box_draw(area, is_suspicion ? "Suspect" : "No suspect among the ranks");

    if (overview->about->hosts_from == HOSTS_THIS_HOST_ONLY)
        pen_whole(&box.bottom, ROLE_WARNING, " Only this host's part is shown; --hosts names the others ");
    if (!finding) {
        bool is_moving = overview->in_state[PART_MOVING] == overview->hosts.count;
        pen_paragraph(&box.inside, is_moving ? ROLE_GOOD : ROLE_TEXT, job_overview_states(overview).text);
        pen_paragraph(&box.inside, ROLE_DIM,
                      overview->processes ? "No rank hangs, resends without progress, or holds the others up."
                                          : "It may not have started. rdmatop --tables jobs lists a host's jobs.");
        return;
    }
    if (finding->confidence && finding->confidence < CONFIDENCE_END)
        pen_at_end(&box.top, ROLE_DIM, " confidence: %s ", confidence_names[finding->confidence]);
    if (!is_suspicion && finding->subject.host)
        pen_at_end(&box.top, ROLE_DIM, " on %s ", finding->subject.host);
    pen_paragraph(&box.inside, finding->severity >= SEVERITY_WARNING ? severity_role(finding->severity) : ROLE_TEXT,
                  finding->message);
    draw_labelled(&box.inside, "evidence", finding->evidence);
    draw_labelled(&box.inside, "next", finding->advice);
}

static struct pen labelled_line(struct rect *area, const char *label)
{
    struct pen pen = pen_at(rect_take_top(area, 1), 0);

    pen_left(&pen, ROLE_DIM, label, LABEL_WIDTH);
    return pen;
}

static double capacity_bps(const struct job_overview *overview)
{
    double sum = 0;

    LIST_EACH (host, overview->hosts)
        for (int rail = 0; rail < overview->rail_count; rail++)
            sum += host->ports[rail] ? (double)host->ports[rail]->link.rate_bps : 0;
    return sum;
}

void job_facts_draw(const struct ui *ui, const struct job_state *state, struct rect area)
{
    static const enum role roles[] = { [PART_MOVING] = ROLE_GOOD,
                                       [PART_QUIET] = ROLE_TEXT,
                                       [PART_ABSENT] = ROLE_WARNING,
                                       [PART_STOPPED] = ROLE_CRITICAL,
                                       [PART_UNKNOWN] = ROLE_WARNING };
    const struct job_overview *overview = &state->overview;
    const struct job_part_row *about = overview->about;
    struct box box = box_draw(area, about->comm ? about->comm : "Job");
    double capacity = capacity_bps(overview);
    char text[VALUE_TEXT_SIZE];

    if (about->user)
        pen_at_end(&box.top, ROLE_DIM, " %s ", about->user);
    struct pen pen = labelled_line(&box.inside, "hosts");
    for (enum part_state each = PART_MOVING; each <= PART_UNKNOWN; each++)
        if (overview->in_state[each])
            pen_format(&pen, roles[each], "%s %s  ", value_format(text, WHOLE(overview->in_state[each]), UNIT_COUNT),
                       part_state_names[each]);
    pen = labelled_line(&box.inside, "processes");
    pen_text(&pen, ROLE_TEXT, value_format(text, WHOLE(overview->processes), UNIT_COUNT));
    pen = labelled_line(&box.inside, "QPs");
    pen_text(&pen, ROLE_TEXT, value_format(text, WHOLE(overview->qps), UNIT_COUNT));
    for (enum series series = 0; series < SERIES_COUNT; series++) {
        struct value rate = series ? overview->rx_bps : overview->tx_bps;
        pen = labelled_line(&box.inside, series ? "received" : "sent");
        bar_draw(&pen, ROLE_TX + series, rate.type && capacity > 0 ? value_number(rate) / capacity : NAN,
                 pen_room(&pen) - RATE_WIDTH - 1);
        pen_right(&pen, ROLE_TX + series, ui_format(ui, text, rate, UNIT_BIT_RATE), RATE_WIDTH + 1);
    }
}

int job_routes_height(const struct job_state *state, int width)
{
    int height = FRAME + 1 + lines_of(source_named(state->overview.routes, JOB_ROUTES_SOURCE)->reason, width - MARGINS);

    SECTION_EACH (const struct finding_row, finding, state->overview.findings)
        height += finding_is_about_the_fabric(finding) ? lines_of(finding->message, width - MARGINS - 3) : 0;
    return height;
}

void job_routes_draw(struct ui *ui, const struct job_state *state, struct rect area)
{
    const struct source_row *report = source_named(state->overview.routes, JOB_ROUTES_SOURCE);
    struct box box = box_draw(area, "On the job's routes");
    int shown = 0, left_out = 0;

    ui_add_hotspot(ui, (struct hotspot){ .area = area, .key = '1' + TAB_FABRIC });
    SECTION_EACH (const struct finding_row, finding, state->overview.findings) {
        if (!finding_is_about_the_fabric(finding))
            continue;
        left_out += box.inside.height <= 0;
        shown++;
        struct rect text = box.inside;
        struct pen mark = pen_at(rect_take_left(&text, 3), 0);
        pen_text(&mark, severity_role(finding->severity), severity_mark(finding->severity));
        pen_paragraph(&text, finding->severity > SEVERITY_INFO ? ROLE_TEXT : ROLE_DIM, finding->message);
        rect_take_top(&box.inside, box.inside.height - text.height);
    }
    if (!shown && report->status == SOURCE_OK)
        pen_paragraph(&box.inside, ROLE_GOOD, "No congestion and no bad cable");
    pen_paragraph(&box.inside, report->status == SOURCE_OK ? ROLE_DIM : ROLE_WARNING, report->reason);
    if (left_out)
        pen_at_end(&box.bottom, ROLE_DIM, " %d more ", left_out);
}
