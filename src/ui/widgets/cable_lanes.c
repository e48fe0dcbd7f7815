#include "ui/widgets/cable_lanes.h"

#include "ui/ui.h"
#include "ui/widgets/meters.h"

#include <math.h>

enum { COLUMN_GAP = 3, LANE_WIDTH = 5, BER_WIDTH = 8, LIGHT_WIDTH = 8, BIAS_WIDTH = 9, LEAST_BAR_WIDTH = 6 };
/* A lane's bar runs over these powers of ten. */
#define LOWEST_BER_DECADE (-12.0)
#define HIGHEST_BER_DECADE (-3.0)

static enum role level_role(struct heat heat)
{
    return heat_text_role(heat) == ROLE_WARNING ? ROLE_WARNING : ROLE_TEXT;
}

static void draw_light(struct pen *pen, bool is_known, float dbm)
{
    char text[VALUE_TEXT_SIZE];
    pen_right(pen, is_known ? level_role(heat_of_light(dbm)) : ROLE_DIM, is_known ? FORMAT(text, "%.1f", dbm) : "-",
              LIGHT_WIDTH);
}

/* `lane` is NULL for the heading. */
static void draw_lane(struct pen pen, const struct phy_lane_row *lane)
{
    int spare = pen_room(&pen) - LANE_WIDTH - BER_WIDTH - 2 * LIGHT_WIDTH;
    bool has_bias = spare >= BIAS_WIDTH + 2 * LEAST_BAR_WIDTH;
    int bar_width = spare - (has_bias ? BIAS_WIDTH : 0) - 1;
    char text[VALUE_TEXT_SIZE];

    bar_width = bar_width >= LEAST_BAR_WIDTH ? bar_width : 0;
    if (!lane) {
        pen_left(&pen, ROLE_DIM, "LANE", LANE_WIDTH);
        pen_right(&pen, ROLE_DIM, "RAW BER", BER_WIDTH);
        pen_space(&pen, bar_width + (bar_width > 0));
        pen_right(&pen, ROLE_DIM, "RX dBm", LIGHT_WIDTH);
        pen_right(&pen, ROLE_DIM, "TX dBm", LIGHT_WIDTH);
        pen_right(&pen, ROLE_DIM, "BIAS mA", has_bias ? BIAS_WIDTH : 0);
        return;
    }
    struct heat ber = heat_of_ber(lane->raw_ber);
    pen_left(&pen, ROLE_TEXT, FORMAT(text, "%u", lane->lane), LANE_WIDTH);
    pen_right(&pen, level_role(ber), heat_text(text, ber), BER_WIDTH);
    if (bar_width) {
        double decade = ber.value > 0 ? log10f(ber.value) : LOWEST_BER_DECADE;
        pen_space(&pen, 1);
        bar_draw(&pen, heat_level(ber) > 2 ? heat_role(ber) : ROLE_BAR,
                 ber.kind == HEAT_BER
                     ? CLAMP((decade - LOWEST_BER_DECADE) / (HIGHEST_BER_DECADE - LOWEST_BER_DECADE), 0, 1)
                     : NAN,
                 bar_width);
    }
    draw_light(&pen, ROW_HAS(lane, rx_power_dbm), lane->rx_power_dbm);
    draw_light(&pen, ROW_HAS(lane, tx_power_dbm), lane->tx_power_dbm);
    pen_right(&pen, ROLE_TEXT, ROW_HAS(lane, bias_ma) ? FORMAT(text, "%.1f", lane->bias_ma) : "-",
              has_bias ? BIAS_WIDTH : 0);
}

/* "trend 1.1e-5 over 6h → 1.5e-4 now ↑ 13x" */
static void draw_trend(const struct ui *ui, struct rect *area, const struct phy_row *end)
{
    struct ber recent = end->recent_raw_ber, before = end->since_clear_raw_ber;
    bool is_rising = ROW_HAS(end, raw_ber_trend) && end->raw_ber_trend >= 2;
    bool is_falling = ROW_HAS(end, raw_ber_trend) && end->raw_ber_trend <= 0.5F;
    const char *span_key = before.value > 0 ? "since_clear_seconds" : "ber_seconds";
    char text[VALUE_TEXT_SIZE];

    before = before.value > 0 ? before : end->raw_ber;
    if (!(before.value > 0))
        return;
    struct pen pen = pen_at(rect_take_top(area, 1), 0);
    pen_text(&pen, ROLE_DIM, "trend ");
    pen_text(&pen, ROLE_TEXT, ber_words(before).text);
    pen_format(&pen, ROLE_DIM, " in %s", ui_field(ui, text, TABLE_FABRIC_PHY, end, span_key));
    if (!(recent.value > 0))
        return;
    pen_format(&pen, ROLE_DIM, " %s ", glyphs->arrow);
    pen_text(&pen, level_role(heat_of_ber(recent)), ber_words(recent).text);
    if (is_rising || is_falling)
        pen_whole(&pen, is_rising ? ROLE_WARNING : ROLE_DIM, " %lc%s",
                  (wint_t)(is_rising ? glyphs->rising : glyphs->falling),
                  is_rising ? ui_field(ui, text, TABLE_FABRIC_PHY, end, "raw_ber_trend") : "");
    else
        pen_whole(&pen, ROLE_DIM, ROW_HAS(end, raw_ber_trend) ? " now, steady" : " now");
}

/* Each bin is a column, on a logarithmic scale. Those near the most that FEC can correct are the ones to fear. */
static void draw_histogram(struct rect area, const struct phy_row *end, const struct fec_bin_row *bins, size_t count)
{
    enum { TALLEST = 8, WIDEST_BIN = 4 };
    int pitch = CLAMP(area.width / (int)count, 1, WIDEST_BIN), labelled_every = pitch > 2 ? 1 : pitch == 2 ? 3 : 5;
    unsigned correctable = fec_correctable_symbols(end->fec);
    double top = 1;

    rect_take_top(&area, area.height > 5);
    struct pen caption = pen_at(rect_take_top(&area, 1), 0);
    struct rect chart = rect_take_top(&area, MIN(area.height - 1, TALLEST));
    pen_text(&caption, ROLE_DIM, "FEC codewords by bad symbols");
    if (correctable)
        pen_whole(&caption, ROLE_DIM, "; %u can be corrected", correctable);
    pen_whole(&caption, ROLE_DIM, "; log scale");
    for (size_t i = 0; i < count; i++)
        top = fmax(top, log10((double)bins[i].codewords + 1));
    for (int i = 0; i < (int)count; i++) {
        const struct fec_bin_row *bin = &bins[i];
        int eighths = (int)ceil(log10((double)bin->codewords + 1) / top * chart.height * EIGHTHS);
        enum role role = correctable && 4 * bin->low > 3 * correctable ? ROLE_WARNING : ROLE_BAR;
        struct pen label = pen_at(area, 0);
        for (int line = chart.height - 1; line >= 0 && eighths > 0; line--, eighths -= EIGHTHS) {
            struct pen pen = pen_at(chart, line);
            pen.x += i * pitch;
            pen_glyph(&pen, role, glyphs->column[MIN(eighths, EIGHTHS)], MAX(pitch - 1, 1));
        }
        label.x += i * pitch;
        if (i % labelled_every == 0)
            pen_whole(&label, ROLE_DIM, "%u", bin->low);
    }
}

static void draw_end(const struct ui *ui, struct rect area, const struct end_readings *end)
{
    enum { LEAST_HISTOGRAM_HEIGHT = 3 };
    struct pen heading = pen_at(rect_take_top(&area, 1), 0);
    const struct phy_lane_row *lanes = NULL;
    const struct fec_bin_row *bins = NULL;

    pen_text(&heading, ROLE_TITLE, end_readings_name(end).text);
    if (!end->phy) {
        pen_paragraph(&area, ROLE_DIM, "This end's bit errors and module have not been read.");
        return;
    }
    if (row_is_stale(end->phy, &ui->snapshot.at))
        pen_whole(&heading, ROLE_WARNING, "  stale");
    if (end->phy->cage)
        pen_whole(&heading, ROLE_DIM, "  cage %s", end->phy->cage);
    if (end->phy->part)
        pen_whole(&heading, ROLE_DIM, "  %s", end->phy->part);
    if (*end->phy->serial)
        pen_whole(&heading, ROLE_DIM, "  %s", end->phy->serial);
    size_t lane_count = phy_lanes_of(&ui->snapshot, end->phy, &lanes),
           bin_count = phy_bins_of(&ui->snapshot, end->phy, &bins);
    if (lane_count) {
        draw_lane(pen_at(rect_take_top(&area, 1), 0), NULL);
    } else {
        struct pen pen = pen_at(rect_take_top(&area, 1), 0);
        cable_line_draw(ui, &pen, end->phy);
    }
    for (size_t i = 0; i < lane_count; i++)
        draw_lane(pen_at(rect_take_top(&area, 1), 0), &lanes[i]);
    draw_trend(ui, &area, end->phy);
    if (bin_count && area.height >= LEAST_HISTOGRAM_HEIGHT)
        draw_histogram(area, end->phy, bins, bin_count);
}

void cable_lanes_draw(const struct ui *ui, struct rect area, const struct cable_readings *cable)
{
    enum { WIDEST_COLUMN = 90 };
    int count = cable->ends[1].port ? 2 : 1, width = MIN((area.width + COLUMN_GAP) / count - COLUMN_GAP, WIDEST_COLUMN);

    for (int i = 0; i < count; i++) {
        draw_end(ui, rect_take_left(&area, width), &cable->ends[i]);
        rect_take_left(&area, COLUMN_GAP);
    }
}

bool cable_line_draw(const struct ui *ui, struct pen *pen, const struct phy_row *end)
{
    static const char *const labels[] = {
        [METRIC_BER] = "raw BER ", [METRIC_LIGHT] = "rx ", [METRIC_TEMPERATURE] = ""
    };
    char text[VALUE_TEXT_SIZE];
    bool has_any = false;

    /* A value that is out of range comes first, so that a short line does not lose it. */
    for (int is_calm = 0; end && is_calm < 2; is_calm++) {
        for (enum metric metric = METRIC_BER; metric < METRIC_COUNT; metric++) {
            struct heat heat = heat_of_phy(metric, end, &ui->snapshot.at);
            if (!heat_scale_of(heat) || heat.value == 0 || (level_role(heat) == ROLE_TEXT) != is_calm)
                continue;
            pen_whole(pen, level_role(heat), "%s%s%s", has_any ? ", " : "", labels[metric], heat_text(text, heat));
            has_any = true;
        }
    }
    return has_any;
}
