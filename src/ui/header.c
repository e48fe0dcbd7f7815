#include "ui/header.h"

#include "recording/live_rewind.h"
#include "ui/port_totals.h"
#include "ui/snapshot_status.h"

static unsigned masters_of(const struct section *sms, const char *subnet)
{
    unsigned masters = 0;

    SECTION_EACH (const struct sm_row, sm, sms)
        masters += sm->subnet == subnet && sm->state == SM_MASTER;
    return masters;
}

/* Each subnet needs exactly one master, and one subnet's spare is no use to another. */
static void draw_sm_state(const struct ui *ui, struct pen *pen)
{
    bool missing = false, rivals = false;

    SECTION_EACH (const struct sm_row, sm, UI_ROWS(ui, SMS)) {
        unsigned masters = masters_of(UI_ROWS(ui, SMS), sm->subnet);
        missing |= !masters;
        rivals |= masters > 1;
    }
    /* With no manager at all, that table is empty. */
    SECTION_EACH (const struct finding_row, finding, UI_ROWS(ui, FINDINGS))
        missing |= finding->kind == FINDING_SM_MISSING;
    if (missing || rivals)
        pen_at_end(pen, ROLE_CRITICAL, "  %s", missing ? "NO SM" : "2 SMs");
    else if (section_count(UI_ROWS(ui, SMS)))
        pen_at_end(pen, ROLE_GOOD, "  SM ok");
}

/* A source that is only starting has no period yet, and discovery shows its own progress. Neither is held up. */
static bool is_held_up(const struct source_row *source, const struct moment *at)
{
    return row_is_stale(source, at) || (source->status == SOURCE_STALE && ROW_HAS(source, period_seconds) &&
                                        !(source->tables & TABLE(FABRIC_PORTS)));
}

static void draw_alarms(const struct ui *ui, struct pen *pen, const struct section *findings, bool stale)
{
    const struct finding_row *top = top_finding_among(findings);
    unsigned alarms = 0;
    bool roomy = pen_room(pen) >= 76;

    SECTION_EACH (const struct finding_row, finding, findings)
        alarms += !finding->silenced && finding->severity >= SEVERITY_WARNING;
    SECTION_EACH (const struct source_row, source, UI_ROWS(ui, SOURCES))
        stale |= is_held_up(source, &ui->snapshot.at);
    if (stale)
        pen_at_end(pen, ROLE_WARNING, "  STALE");
    if (alarms && top)
        pen_at_end(pen, severity_role(top->severity), "  %s %u%s", severity_mark(top->severity), alarms,
                   !roomy       ? ""
                   : alarms > 1 ? " problems"
                                : " problem");
}

static void draw_headline(const struct ui *ui, struct pen pen, const struct headline *headline)
{
    char text[VALUE_TEXT_SIZE];

    pen_format(&pen, ROLE_TITLE, " %s", headline->title);
    pen_whole(&pen, ROLE_DIM, "  %s", headline->detail);
    for (enum series series = 0; series < SERIES_COUNT && headline->rates[series].type; series++)
        pen_whole(&pen, ROLE_TX + series, "  %s %s", series ? "rx" : "tx",
                  ui_format(ui, text, headline->rates[series], UNIT_BIT_RATE));
}

void header_draw(const struct ui *ui, struct pen pen, const struct headline *headline)
{
    struct summary total = summary_of(ui, NULL);
    struct rewind_recording recording = { 0 };
    char text[VALUE_TEXT_SIZE];
    size_t devices = section_count(UI_ROWS(ui, DEVICES));

    if (ui->rewind)
        live_rewind_record_state(ui->rewind, &recording);
    pen_at_end(&pen, ROLE_TEXT, "  %s ", ui->snapshot.wall_ns ? ui_clock(text, ui->snapshot.wall_ns, false) : "");
    if (recording.active || *recording.error)
        pen_at_end(&pen, ROLE_CRITICAL, "  %s", recording.active ? "REC" : "REC FAILED");
    pen_at_end(&pen, ROLE_WARNING, "%s", SNAPSHOT_MARK(&ui->snapshot, "  ", ""));
    draw_alarms(ui, &pen, headline ? headline->findings : UI_ROWS(ui, FINDINGS), total.stale);
    draw_sm_state(ui, &pen);
    pen_whole(&pen, ROLE_ACCENT, " rdmatop");
    if (headline) {
        draw_headline(ui, pen, headline);
        return;
    }
    pen_format(&pen, ROLE_TITLE, " %s", ui->snapshot.host ? ui->snapshot.host : "");
    if (pen_room(&pen) >= 40)
        pen_whole(&pen, ROLE_DIM, "  %zu device%s", devices, devices == 1 ? "" : "s");
    for (enum series series = 0; series < SERIES_COUNT && total.rates[series].type; series++)
        pen_whole(&pen, ROLE_TX + series, "  %s %s", series ? "rx" : "tx", summary_rate_text(ui, text, &total, series));
}
