#include "ui/widgets/notice.h"

#include "base/text.h"
#include "feed/cluster.h"
#include "ui/ui.h"

void notice_draw(struct rect area, const char *headline, const char *text)
{
    int width = MIN(area.width, MIN((int)MAX(text_width(headline), text_width(text)), 66));

    rect_take_left(&area, (area.width - width) / 2);
    area.width = width;
    rect_take_top(&area, (area.height - 4) / 2);
    pen_paragraph(&area, ROLE_TITLE, headline);
    pen_paragraph(&area, ROLE_DIM, text);
}

/* NULL if no source of the table has anything to say. */
static const char *source_complaint(const struct ui *ui, enum table_id table)
{
    const struct field *reason = table_field(&sources_table, "reason");
    const char *complaint = NULL;

    /* A source's own row has a pace; side notes, and the row of one that is only starting, do not. */
    SECTION_EACH (const struct source_row, source, UI_ROWS(ui, SOURCES))
        if (source->tables & TABLE_BIT(table) &&
            (ROW_HAS(source, period_seconds) || row_is_stale(source, &ui->snapshot.at)) &&
            (*source->reason || row_is_stale(source, &ui->snapshot.at)))
            complaint = field_value(reason, source, &ui->snapshot.at).text;
    return complaint;
}

void notice_draw_unread(const struct ui *ui, struct rect area)
{
    if (ui->input.replay || ui->paused || ui->input.cluster || ui->snapshot.captured)
        notice_draw(area, "Not collected", "This was not being read at that time.");
    else
        notice_draw(area, "Reading...", "");
}

void notice_draw_empty(const struct ui *ui, struct rect area, enum table_id table, const char *otherwise)
{
    const char *complaint = source_complaint(ui, table);

    if (ui->input.cluster && cluster_failure(&ui->snapshot))
        notice_draw(area, "This host cannot be reached", cluster_failure(&ui->snapshot));
    else if (UI_ROWS(ui, DEVICES) && !UI_ROWS(ui, DEVICES)->count && (complaint = source_complaint(ui, TABLE_DEVICES)))
        notice_draw(area, "No RDMA device", complaint);
    else if (ui->snapshot.sections[table])
        notice_draw(area, otherwise, complaint ? complaint : "");
    else if (complaint)
        notice_draw(area, "Not available", complaint);
    else
        notice_draw_unread(ui, area);
}

void notice_draw_late_baseline(const struct ui *ui, struct pen *pen, enum table_id table)
{
    uint64_t wall_ns = baseline_late_start(&ui->baseline, &ui->snapshot, table);
    char text[VALUE_TEXT_SIZE];

    if (wall_ns)
        pen_whole(pen, ROLE_WARNING, " some totals only since %s ", ui_clock(text, wall_ns, false));
}

void notice_draw_age(const struct ui *ui, struct pen *pen, const char *source, const char *verb, const void *row)
{
    const struct source_row *report = source_named(&ui->snapshot, source);
    char text[VALUE_TEXT_SIZE];

    if (row && report && report->period_seconds > 1.5 * to_seconds(ui->preferences->interval_ns))
        pen_at_end(pen, ROLE_DIM, " %s %s ago ", verb,
                   value_format(text, REAL((int)value_number(row_age_value(row, &ui->snapshot.at))), UNIT_SECONDS));
}
