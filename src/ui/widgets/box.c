#include "ui/widgets/box.h"

#include "base/text.h"
#include "ui/ui.h"

#include <string.h>

enum { TOP_LEFT, TOP_RIGHT, BOTTOM_RIGHT, BOTTOM_LEFT, HORIZONTAL, VERTICAL };

static void draw_edge(struct pen pen, enum role role, int left, int right)
{
    pen_glyph(&pen, role, glyphs->box[left], 1);
    if (left == VERTICAL)
        pen_space(&pen, pen_room(&pen) - 1);
    else
        pen_glyph(&pen, role, glyphs->box[HORIZONTAL], pen_room(&pen) - 1);
    pen_glyph(&pen, role, glyphs->box[right], 1);
}

struct box box_draw_active(struct rect area, const char *title, bool active)
{
    enum role border = active ? ROLE_ACCENT : ROLE_BORDER;

    if (area.height < 2 || area.width < 6)
        return (struct box){ 0 };
    draw_edge(pen_at(area, 0), border, TOP_LEFT, TOP_RIGHT);
    for (int row = 1; row < area.height - 1; row++)
        draw_edge(pen_at(area, row), border, VERTICAL, VERTICAL);
    draw_edge(pen_at(area, area.height - 1), border, BOTTOM_LEFT, BOTTOM_RIGHT);
    struct rect edges = { area.x + 1, area.y, area.width - 2, area.height };
    struct box box = { { area.x + 2, area.y + 1, area.width - 4, area.height - 2 },
                       pen_at(edges, 0),
                       pen_at(edges, area.height - 1) };
    if (*title)
        pen_format(&box.top, ROLE_TITLE, " %s ", title);
    return box;
}

struct box box_draw(struct rect area, const char *title)
{
    return box_draw_active(area, title, false);
}

struct box box_draw_over(struct rect area, const char *title)
{
    for (int row = 0; row < area.height; row++) {
        struct pen pen = pen_at(area, row);
        pen_glyph(&pen, ROLE_TEXT, L' ', area.width);
    }
    return box_draw_active(area, title, true);
}

void notice_draw(struct rect area, const char *headline, const char *text)
{
    int width = MIN(area.width, MIN((int)MAX(text_width(headline), text_width(text)), 66));

    rect_take_left(&area, (area.width - width) / 2);
    area.width = width;
    rect_take_top(&area, (area.height - 4) / 2);
    pen_paragraph(&area, ROLE_TITLE, headline);
    pen_paragraph(&area, ROLE_DIM, text);
}

const char *source_complaint(const struct ui *ui, enum table_id table)
{
    const struct field *reason = table_field(&sources_table, "reason");
    const char *complaint = NULL;

    /* A source's own row has a pace; side notes, about some detail, do not. */
    SECTION_EACH (const struct source_row, source, UI_ROWS(ui, SOURCES))
        if (source->tables & TABLE_BIT(table) && (ROW_HAS(source, period_seconds) || source->status == SOURCE_STALE) &&
            (*source->reason || row_is_stale(source, &ui->snapshot.at)))
            complaint = field_value(reason, source, &ui->snapshot.at).text;
    return complaint;
}

void notice_draw_empty(const struct ui *ui, struct rect area, enum table_id table, const char *otherwise)
{
    const char *complaint = source_complaint(ui, table);
    bool in_the_past = ui->feed->is_replay || ui->paused || ui->feed->cluster;

    if (UI_ROWS(ui, DEVICES) && !UI_ROWS(ui, DEVICES)->count && (complaint = source_complaint(ui, TABLE_DEVICES)))
        notice_draw(area, "No RDMA device", complaint);
    else if (ui->snapshot.sections[table])
        notice_draw(area, otherwise, complaint ? complaint : "");
    else if (complaint && !text_starts(complaint, "waiting"))
        notice_draw(area, "Not available", complaint);
    else
        notice_draw(area, in_the_past ? "Not collected" : "Reading...",
                    in_the_past ? "This table was not being read at that time." : "");
}

enum role value_role(const struct field *field, struct value value)
{
    if (value.saturated || value.reset)
        return ROLE_WARNING;
    if (value.type == VALUE_TEXT && field->names) {
        if (text_lists("ERR SQE DOWN silent cut-off unrouted denied critical", value.text))
            return ROLE_CRITICAL;
        if (text_lists("ARMED stale unavailable implausible warning discovering", value.text))
            return ROLE_WARNING;
        return text_lists("ACTIVE RTS master active ok on", value.text) ? ROLE_GOOD
               : text_lists("idle RESET off info", value.text)          ? ROLE_DIM
                                                                        : ROLE_TEXT;
    }
    if (!value.type || (field->unit >= UNIT_COUNT && value_number(value) == 0))
        return ROLE_DIM;
    if (field->flags & FIELD_ALARM)
        return ROLE_WARNING;
    if (field->unit == UNIT_RATIO && text_lists("stall_ratio pause_ratio", field->key) && value.real >= 0.05)
        return heat_role((struct heat){ HEAT_STALL, (float)value.real });
    return field->unit == UNIT_BIT_RATE && text_lists("tx_bps rx_bps", field->key) ? ROLE_TX + (*field->key == 'r')
                                                                                   : ROLE_TEXT;
}

/* "rx_packets_per_s" reads as "rx packets/s"; a unit that the value shows is left off. */
static const char *label_of(char out[64], const char *key)
{
    static const char *const endings[][2] = {
        { "_per_s", "/s" }, { "_bps", "" }, { "_seconds", "" }, { "_ratio", "" }, { "_limit_bytes", " limit" }
    };
    size_t length = strlen(format_into(out, 64, "%s", key));

    for (size_t i = 0; i < ARRAY_LEN(endings); i++) {
        size_t stem = length - MIN(strlen(endings[i][0]), length);
        if (strcmp(key + stem, endings[i][0]) == 0)
            format_into(out + stem, 64 - stem, "%s", endings[i][1]);
    }
    for (char *underscore = out; (underscore = strchr(underscore, '_'));)
        *underscore = ' ';
    return out;
}

int facts_draw(const struct ui *ui, struct rect area, enum table_id table, const void *row, const char *keys)
{
    char key[64], label[64], buffer[VALUE_TEXT_SIZE];
    int line = 0, used = 0;

    for (size_t length; row && (length = strcspn(keys, " ")); keys += length + (keys[length] == ' ')) {
        const struct field *field = table_field(tables[table], FORMAT(key, "%.*s", (int)length, keys));
        struct value value = field_value(field, row, &ui->snapshot.at);
        if (!value.type && !value.saturated)
            continue;
        const char *text = ui_format(ui, buffer, value, field->unit);
        int width = (int)(strlen(label_of(label, key)) + 1 + text_width(text));
        if (used && used + width > area.width) {
            line++;
            used = 0;
        }
        struct pen pen = pen_at(area, line);
        pen_space(&pen, used);
        pen_format(&pen, ROLE_DIM, "%s ", label);
        pen_text(&pen, value_role(field, value) == ROLE_DIM ? ROLE_TEXT : value_role(field, value), text);
        used += width + 3;
    }
    return line + (used > 0);
}

void facts_take(const struct ui *ui, struct rect *area, enum table_id table, const void *row, const char *keys)
{
    rect_take_top(area, facts_draw(ui, *area, table, row, keys));
}
