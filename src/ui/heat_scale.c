#include "ui/heat_scale.h"

#include "analysis/cables/cable_diagnosis.h"

#include <math.h>
#include <string.h>

/* No module sends more light than this. */
#define BRIGHTEST_DBM 20.0F

/* Where each level begins. A value below the first is quiet: every busy port waits a little. */
static const struct scale {
    enum unit unit;
    float from[HEAT_LEVELS];
    const char *labels[HEAT_LEVELS]; /* NULL for a level that no value has */
    const char *quiet_label;
} stall = { UNIT_RATIO, { 0.001F, 0.01F, 0.1F, 0.25F, 0.5F, 0.75F }, { "0.1", "1", "10", "25", "50", "75%" }, "0" },
  ticks = { UNIT_PER_SECOND,
            { 3e6F, 1e7F, 3e7F, 1e8F, 3e8F, 1e9F },
            { "3M", "10M", "30M", "100M", "300M", "1G/s" },
            "0" },
  load = { UNIT_RATIO, { 0.01F, 0.1F, 0.25F, 0.5F, 0.75F, 0.9F }, { "1", "10", "25", "50", "75", "90%" }, "0" },
  events = { UNIT_COUNT, { 1, 1, 1, 10, 1e3F, 1e5F }, { NULL, NULL, "1", "10", "1k", "100k" }, "0" },
  event_rate = { UNIT_PER_SECOND,
                 { 1e-9F, 1e-9F, 1e-9F, 1, 100, 1e4F },
                 { NULL, NULL, "<1", "1", "100", "10k/s" },
                 "0" },
  bit_errors = { UNIT_BER,
                 { 1e-8F, 1e-7F, 1e-6F, 5e-6F, 1e-5F, 1e-4F },
                 { "1e-8", "1e-7", "1e-6", "5e-6", "1e-5", "1e-4" },
                 "0" },
  light = { UNIT_DBM, { 22, 24, 25, 26, 28, 30 }, { "-2", "-4", "-5", "-6", "-8", "-10 dBm" }, "bright" },
  celsius = { UNIT_CELSIUS, { 60, 65, 68, 70, 75, 80 }, { "60", "65", "68", "70", "75", "80 C" }, "cool" };

static const struct scale *const scales[HEAT_KIND_COUNT] = {
    [HEAT_STALL] = &stall,    [HEAT_ESTIMATED_STALL] = &stall, [HEAT_TICKS] = &ticks,
    [HEAT_LOAD] = &load,      [HEAT_EVENTS] = &events,         [HEAT_EVENT_RATE] = &event_rate,
    [HEAT_BER] = &bit_errors, [HEAT_LIGHT] = &light,           [HEAT_CELSIUS] = &celsius,
};

static struct heat from_value(enum heat_kind kind, struct value value)
{
    if (value.saturated && (kind != HEAT_EVENT_RATE || !value.type))
        return (struct heat){ .kind = HEAT_SATURATED };
    return value.type ? (struct heat){ kind, (float)value_number(value) } : (struct heat){ .kind = HEAT_UNKNOWN };
}

static struct heat measure_wait(const struct link *link, const struct moment *at, bool as_rate)
{
    /* A ratio that cannot be right is worse than the count that it came from. */
    if (!link->stall_basis || link->stall_basis == STALL_IMPLAUSIBLE)
        return from_value(HEAT_TICKS, counter_rate_value(&link->counters[XMIT_WAIT]));
    return (struct heat){ link->stall_basis == STALL_ESTIMATE ? HEAT_ESTIMATED_STALL : HEAT_STALL, link->stall_ratio };
}

static struct heat measure_load(const struct link *link, const struct moment *at, bool as_rate)
{
    return from_value(HEAT_LOAD, link_tx_load_value(link, at));
}

static struct heat from_counter(struct counter counter, bool as_rate)
{
    return as_rate ? from_value(HEAT_EVENT_RATE, counter_rate_value(&counter))
                   : from_value(HEAT_EVENTS, counter_total_value(&counter));
}

static struct heat measure_discards(const struct link *link, const struct moment *at, bool as_rate)
{
    return from_counter(link->counters[XMIT_DISCARDS], as_rate);
}

static struct heat measure_errors(const struct link *link, const struct moment *at, bool as_rate)
{
    return from_counter(link_errors(link), as_rate);
}

const struct metric_definition metrics[METRIC_COUNT] = {
    [METRIC_WAIT] = { .name = "wait", .worst = "most wait", .ranking_key = "stall_ratio", .measure = measure_wait },
    [METRIC_LOAD] = { .name = "load", .worst = "most load", .ranking_key = "tx_ratio", .measure = measure_load },
    [METRIC_DISCARDS] = { .name = "discards",
                          .worst = "most discards",
                          .ranking_key = "xmit_discards",
                          .measure = measure_discards },
    [METRIC_ERRORS] = { .name = "errors",
                        .worst = "most errors",
                        .ranking_key = "errors",
                        .counts_arrivals = true,
                        .measure = measure_errors },
    [METRIC_BER] = { .name = "raw BER", .worst = "highest raw BER", .ranking_key = "raw_ber", .counts_arrivals = true },
    [METRIC_LIGHT] = { .name = "rx light",
                       .worst = "weakest light",
                       .ranking_key = "rx_power_dbm",
                       .counts_arrivals = true },
    [METRIC_TEMPERATURE] = { .name = "temperature", .worst = "hottest modules", .ranking_key = "temperature_celsius" },
};

struct heat heat_of(enum metric metric, const void *row, const struct link *link, const struct moment *at, bool as_rate)
{
    if (link->state == PORT_DOWN)
        return (struct heat){ .kind = HEAT_DOWN };
    return row_is_stale(row, at) ? (struct heat){ .kind = HEAT_STALE } : metrics[metric].measure(link, at, as_rate);
}

struct heat heat_of_ber(struct ber ber)
{
    return ber.value > 0 ? (struct heat){ HEAT_BER, ber.is_bound ? -ber.value : ber.value }
                         : (struct heat){ .kind = HEAT_UNKNOWN };
}

struct heat heat_of_light(float dbm)
{
    return (struct heat){ HEAT_LIGHT, BRIGHTEST_DBM - dbm };
}

struct heat heat_of_phy(enum metric metric, const struct phy_row *end, const struct moment *at)
{
    if (!end || end->state == PORT_DOWN || row_is_stale(end, at))
        return (struct heat){ .kind = !end ? HEAT_UNKNOWN : end->state == PORT_DOWN ? HEAT_DOWN : HEAT_STALE };
    if (metric == METRIC_BER)
        return heat_of_ber(end->raw_ber);
    if (metric == METRIC_LIGHT && has_rx_light(end))
        return heat_of_light(end->rx_power_dbm);
    if (metric == METRIC_TEMPERATURE && ROW_HAS(end, temperature_celsius))
        return (struct heat){ HEAT_CELSIUS, end->temperature_celsius };
    bool is_copper = end->cable_type == CABLE_PASSIVE_COPPER || end->cable_type == CABLE_ACTIVE_COPPER;
    return (struct heat){ .kind = !is_copper ? HEAT_UNKNOWN : metric == METRIC_LIGHT ? HEAT_LIGHT : HEAT_CELSIUS };
}

enum heat_kind heat_scale_of(struct heat heat)
{
    return !scales[heat.kind] ? HEAT_NONE : heat.kind == HEAT_ESTIMATED_STALL ? HEAT_STALL : heat.kind;
}

bool heat_is_quiet(struct heat heat)
{
    return scales[heat.kind] && !heat_level(heat);
}

bool heat_is_share(struct heat heat)
{
    return scales[heat.kind] && scales[heat.kind]->unit == UNIT_RATIO;
}

int heat_level(struct heat heat)
{
    const struct scale *scale = scales[heat.kind];
    int level = 0;

    while (scale && level < HEAT_LEVELS && heat.value >= scale->from[level])
        level++;
    return level;
}

const char *heat_level_label(enum heat_kind kind, int level)
{
    return scales[kind]->labels[level - 1];
}

float heat_rank(struct heat heat)
{
    /* A lost link outranks any number. A stuck counter might hide anything, but is usually only old. */
    static const float without_value[HEAT_STALL] = { -1, -0.5F, 2.95F, HEAT_LEVELS + 2, 2.9F };
    int level = heat_level(heat);

    if (!scales[heat.kind])
        return without_value[heat.kind];
    float step = fmaxf(heat.value, 0) / scales[heat.kind]->from[MAX(level, 1) - 1];
    return (float)level + 0.8F * step / (1 + step);
}

enum role heat_role(struct heat heat)
{
    if (heat.kind == HEAT_DOWN)
        return ROLE_CRITICAL;
    if (heat.kind == HEAT_SATURATED || heat.kind == HEAT_STALE)
        return ROLE_WARNING;
    if (!scales[heat.kind])
        return ROLE_DIM;
    int level = heat_level(heat);
    return level ? (heat.kind == HEAT_LOAD ? ROLE_LOAD : ROLE_HEAT) + level - 1 : ROLE_TRACK;
}

enum role heat_text_role(struct heat heat)
{
    int level = heat_level(heat);

    if (!scales[heat.kind])
        return heat_role(heat);
    int first_alarming = heat.kind == HEAT_TICKS ? 4 : 3;
    /* The ends of a ramp are too close to some background to read as text. */
    return level <= 1 ? ROLE_DIM : heat.kind == HEAT_LOAD || level < first_alarming ? ROLE_TEXT : ROLE_WARNING;
}

const char *heat_text(char out[VALUE_TEXT_SIZE], struct heat heat)
{
    static const char *const words[HEAT_STALL] = { "-", "-", "stale", "down", "overflow" };
    struct value value = REAL(heat.value);
    char number[VALUE_TEXT_SIZE];

    if (!scales[heat.kind])
        return words[heat.kind];
    if (heat.kind >= HEAT_LIGHT && heat.value == 0)
        return "copper";
    value.estimate = heat.kind == HEAT_ESTIMATED_STALL || (heat.kind == HEAT_BER && heat.value < 0);
    value.real = heat.kind == HEAT_LIGHT ? BRIGHTEST_DBM - heat.value
                 : heat.kind == HEAT_BER ? fabsf(heat.value)
                                         : heat.value;
    enum unit unit = scales[heat.kind]->unit;
    return format_into(out, VALUE_TEXT_SIZE, "%s%s", value_format(number, value, unit),
                       unit == UNIT_PER_SECOND ? "/s" : "");
}

static const struct {
    const char *meaning;
    enum role role;
    bool is_filled;
} mark_styles[MARK_COUNT] = {
    [MARK_ROOT] = { "congestion starts here", ROLE_ALARM, true },
    [MARK_FAULT] = { "bad link", ROLE_FAULT, true },
    [MARK_DOWN] = { "down", ROLE_ALARM, true },
    [MARK_OVERFLOW] = { "counter overflowed", ROLE_HEAT + 3, true },
    [MARK_STALE] = { "stale", ROLE_WARNING, false },
    [MARK_UNKNOWN] = { "unknown", ROLE_DIM, false },
};

enum role heat_mark_role(enum heat_mark mark)
{
    return mark_styles[mark].role;
}

heat_marks heat_draw_mark(struct pen *pen, enum heat_mark mark, int width)
{
    const wchar_t shapes[MARK_COUNT] = {
        [MARK_ROOT] = glyphs->root, [MARK_FAULT] = L'B',          [MARK_DOWN] = glyphs->down,
        [MARK_OVERFLOW] = L'+',     [MARK_STALE] = glyphs->stale, [MARK_UNKNOWN] = L'?',
    };
    struct pen cell = pen_split(pen, width);
    enum role role = mark_styles[mark].is_filled ? ROLE_CONTRAST : mark_styles[mark].role;

    if (mark_styles[mark].is_filled)
        cell.background = mark_styles[mark].role;
    pen_glyph(&cell, role, L' ', (width - 1) / 2);
    pen_glyph(&cell, role, shapes[mark], 1);
    pen_glyph(&cell, role, L' ', width);
    return 1U << mark;
}

static heat_marks draw_cell(struct pen *pen, struct heat heat, int width, wchar_t filled)
{
    static const enum heat_mark marks[HEAT_STALL] = { [HEAT_UNKNOWN] = MARK_UNKNOWN,
                                                      [HEAT_STALE] = MARK_STALE,
                                                      [HEAT_DOWN] = MARK_DOWN,
                                                      [HEAT_SATURATED] = MARK_OVERFLOW };
    struct pen cell = pen_split(pen, width);
    int level = heat_level(heat), solid = MAX(width - 1, 1);
    heat_marks drawn = 0;

    if (scales[heat.kind] && pen_has_ramps())
        pen_glyph(&cell, heat_role(heat), filled, solid);
    else if (scales[heat.kind])
        pen_glyph(&cell, level ? heat_role(heat) : ROLE_BORDER, level ? glyphs->heat[level - 1] : glyphs->idle,
                  level ? solid : 1);
    else if (heat.kind != HEAT_NONE)
        drawn = heat_draw_mark(&cell, marks[heat.kind], solid);
    pen_space(&cell, width);
    return drawn;
}

heat_marks heat_draw(struct pen *pen, struct heat heat, int width)
{
    return draw_cell(pen, heat, width, glyphs->column[EIGHTHS - 1]);
}

heat_marks heat_draw_tile(struct pen *pen, struct heat heat, int width)
{
    bool is_trouble = heat.kind != HEAT_LOAD && heat_level(heat) > 2;

    /* Unlike a square, this rectangle is narrower than its column in every common font. */
    return draw_cell(pen, heat, width, width == 1 && !is_trouble ? L'▮' : glyphs->column[EIGHTHS - 1]);
}

void heat_draw_number(struct pen *pen, struct heat heat, int width)
{
    char text[VALUE_TEXT_SIZE];
    pen_right(pen, heat_text_role(heat), heat_text(text, heat), width);
}

/* Takes `width` columns off the far end of the line. The pen that it returns writes nothing if they are not there. */
static struct pen take_end(struct pen *pen, int width)
{
    struct pen end = *pen;

    end.x = pen->end -= width <= pen_room(pen) ? width : 0;
    return end;
}

void heat_draw_scale(struct pen *pen, enum heat_kind kind)
{
    const struct scale *scale = scales[kind];
    const char *labels[HEAT_LEVELS + 1];
    int width = 2;

    if (!scale)
        return;
    labels[0] = scale->quiet_label;
    memcpy(labels + 1, scale->labels, sizeof(scale->labels));
    for (int level = 0; level <= HEAT_LEVELS; level++)
        width += labels[level] ? 2 + (int)strlen(labels[level]) : 0;
    struct pen legend = take_end(pen, width);
    pen_text(&legend, ROLE_DIM, " ");
    for (int level = 0; level <= HEAT_LEVELS; level++) {
        struct heat heat = { .kind = kind, .value = level ? scale->from[level - 1] : 0 };
        char text[VALUE_TEXT_SIZE];
        if (labels[level] && pen_has_ramps()) {
            pen_badge(&legend, heat_role(heat), FORMAT(text, " %s ", labels[level]));
        } else if (labels[level]) {
            heat_draw(&legend, heat, 1);
            pen_format(&legend, ROLE_DIM, "%s ", labels[level]);
        }
    }
    pen_text(&legend, ROLE_DIM, " ");
}

bool heat_draw_named_scale(struct pen *pen, enum heat_kind kind, const char *name)
{
    char label[VALUE_TEXT_SIZE];
    struct pen scale = *pen;

    scale.x += (int)strlen(FORMAT(label, " %s%s", name, kind == HEAT_TICKS ? " ticks" : ""));
    heat_draw_scale(&scale, kind);
    if (scale.end == pen->end)
        return false;
    pen->end = scale.end;
    return pen_at_end(pen, ROLE_DIM, "%s", label);
}

void heat_draw_marks(struct pen *pen, heat_marks in_view)
{
    for (enum heat_mark mark = 0; mark < MARK_COUNT; mark++) {
        if (!(in_view & 1U << mark))
            continue;
        struct pen key = take_end(pen, 4 + (int)strlen(mark_styles[mark].meaning));
        pen_text(&key, ROLE_DIM, " ");
        heat_draw_mark(&key, mark, 1);
        pen_format(&key, ROLE_DIM, " %s ", mark_styles[mark].meaning);
    }
}

/* Ratios get 6 steps an octave from 2^-16, and counts 3.5 from 2^-4; the first code of each is zero. */
enum { RATIO_CODES = HEAT_STALL, COUNT_CODES = 112, RATIO_FLOOR = -16, COUNT_FLOOR = -4 };
#define RATIO_STEPS 6.0F
#define COUNT_STEPS 3.5F

uint8_t heat_pack(struct heat heat)
{
    if (!scales[heat.kind])
        return (uint8_t)heat.kind;
    bool ratio = scales[heat.kind]->unit == UNIT_RATIO;
    int first = ratio ? RATIO_CODES : COUNT_CODES, last = ratio ? COUNT_CODES - 1 : UINT8_MAX;
    if (!(heat.value > 0))
        return (uint8_t)first;
    float steps =
        ratio ? (log2f(heat.value) - RATIO_FLOOR) * RATIO_STEPS : (log2f(heat.value) - COUNT_FLOOR) * COUNT_STEPS;
    return (uint8_t)(first + 1 + (int)CLAMP(steps + 0.5F, 0, (float)(last - first - 1)));
}

struct heat heat_unpack(uint8_t packed, enum metric metric)
{
    if (packed < RATIO_CODES)
        return (struct heat){ .kind = packed };
    bool ratio = packed < COUNT_CODES;
    float steps = (float)(packed - (ratio ? RATIO_CODES : COUNT_CODES) - 1);
    float value = steps < 0 ? 0 : exp2f(ratio ? steps / RATIO_STEPS + RATIO_FLOOR : steps / COUNT_STEPS + COUNT_FLOOR);
    if (metric == METRIC_WAIT)
        return (struct heat){ ratio ? HEAT_ESTIMATED_STALL : HEAT_TICKS, value };
    return (struct heat){ ratio ? HEAT_LOAD : HEAT_EVENT_RATE, value };
}
