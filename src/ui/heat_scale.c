#include "ui/heat_scale.h"

#include <math.h>
#include <string.h>

const char *const metric_names[] = { "wait", "load", "discards", "errors" };

/* Where each level above the first begins. The first is anything above zero. */
static const struct scale {
    enum unit unit;
    float from[HEAT_LEVELS - 1];
    const char *labels[HEAT_LEVELS];
} stall = { UNIT_RATIO, { 0.01F, 0.05F, 0.1F, 0.25F, 0.5F }, { "<1", "1", "5", "10", "25", "50%" } },
  ticks = { UNIT_PER_SECOND, { 1e6F, 1e7F, 3e7F, 1e8F, 1e9F }, { "<1M", "1M", "10M", "30M", "100M", "1G/s" } },
  load = { UNIT_RATIO, { 0.05F, 0.25F, 0.5F, 0.75F, 0.9F }, { "<5", "5", "25", "50", "75", "90%" } },
  events = { UNIT_COUNT, { 1, 10, 100, 1e3F, 1e4F }, { NULL, "1", "10", "100", "1k", "10k" } },
  event_rate = { UNIT_PER_SECOND, { 0.5F, 10, 100, 1e3F, 1e4F }, { "<1", "1", "10", "100", "1k", "10k/s" } };

static const struct scale *const scales[HEAT_KIND_COUNT] = {
    [HEAT_STALL] = &stall, [HEAT_ESTIMATED_STALL] = &stall, [HEAT_TICKS] = &ticks,
    [HEAT_LOAD] = &load,   [HEAT_EVENTS] = &events,         [HEAT_EVENT_RATE] = &event_rate,
};

static struct heat from_value(enum heat_kind kind, struct value value)
{
    if (value.saturated && (kind != HEAT_EVENT_RATE || !value.type))
        return (struct heat){ .kind = HEAT_SATURATED };
    return value.type ? (struct heat){ kind, (float)value_number(value) } : (struct heat){ .kind = HEAT_UNKNOWN };
}

struct heat heat_of(enum metric metric, const void *row, const struct link *link, const struct moment *at, bool as_rate)
{
    if (link->state == PORT_DOWN)
        return (struct heat){ .kind = HEAT_DOWN };
    if (row_is_stale(row, at))
        return (struct heat){ .kind = HEAT_STALE };
    if (metric == METRIC_LOAD)
        return from_value(HEAT_LOAD, link_tx_load_value(link, at));
    /* A ratio that cannot be right is worse than the count that it came from. */
    if (metric == METRIC_WAIT && (!link->stall_basis || link->stall_basis == STALL_IMPLAUSIBLE))
        return from_value(HEAT_TICKS, counter_rate_value(&link->counters[XMIT_WAIT]));
    if (metric == METRIC_WAIT)
        return (struct heat){ link->stall_basis == STALL_ESTIMATE ? HEAT_ESTIMATED_STALL : HEAT_STALL,
                              link->stall_ratio };
    struct counter counter = metric == METRIC_ERRORS ? link_errors(link) : link->counters[XMIT_DISCARDS];
    return as_rate ? from_value(HEAT_EVENT_RATE, counter_rate_value(&counter))
                   : from_value(HEAT_EVENTS, counter_total_value(&counter));
}

int heat_level(struct heat heat)
{
    const struct scale *scale = scales[heat.kind];
    int level = scale && heat.value > 0;

    while (level && level < HEAT_LEVELS && heat.value >= scale->from[level - 1])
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
    float step = level ? heat.value / scales[heat.kind]->from[MAX(level, 2) - 2] : 0;
    return (float)level + 0.8F * step / (1 + step);
}

enum role heat_role(struct heat heat)
{
    if (heat.kind == HEAT_DOWN)
        return ROLE_CRITICAL;
    if (heat.kind == HEAT_SATURATED || heat.kind == HEAT_STALE)
        return ROLE_WARNING;
    return heat_level(heat) ? ROLE_HEAT + heat_level(heat) - 1 : ROLE_DIM;
}

const char *heat_text(char out[VALUE_TEXT_SIZE], struct heat heat)
{
    static const char *const words[HEAT_STALL] = { "-", "-", "stale", "down", "sat" };
    struct value value = REAL(heat.value);
    char number[VALUE_TEXT_SIZE];

    if (!scales[heat.kind])
        return words[heat.kind];
    value.estimate = heat.kind == HEAT_ESTIMATED_STALL;
    enum unit unit = scales[heat.kind]->unit;
    return format_into(out, VALUE_TEXT_SIZE, "%s%s", value_format(number, value, unit),
                       unit == UNIT_PER_SECOND ? "/s" : "");
}

void heat_draw(struct pen *pen, struct heat heat, int width)
{
    const wchar_t symbols[HEAT_STALL] = { L' ', L'?', L'~', glyphs->down, L'!' };
    int level = heat_level(heat), solid = level ? MAX(width - (width > 2), 1) : 1;

    pen_glyph(pen, heat_role(heat),
              level               ? glyphs->heat[level - 1]
              : scales[heat.kind] ? glyphs->idle
                                  : symbols[heat.kind],
              solid);
    pen_space(pen, width - solid);
}

void heat_draw_number(struct pen *pen, struct heat heat, int width)
{
    char text[VALUE_TEXT_SIZE];
    int level = heat_level(heat);

    /* The darkest heats are too dark to read as text. */
    pen_right(pen, level == 1 ? ROLE_DIM : level == 2 ? ROLE_TEXT : heat_role(heat), heat_text(text, heat), width);
}

struct key {
    struct heat heat;
    const char *label;
};

static void draw_keys(struct pen *pen, const struct key *keys, size_t count)
{
    int width = 1;

    for (size_t i = 0; i < count; i++)
        width += keys[i].label ? 3 + (int)strlen(keys[i].label) : 0;
    if (width > pen_room(pen))
        return;
    struct pen legend = { .x = pen->end - width, .y = pen->y, .end = pen->end };
    pen->end -= width;
    for (const struct key *key = keys; key < keys + count; key++) {
        if (!key->label)
            continue;
        pen_text(&legend, ROLE_DIM, " ");
        heat_draw(&legend, key->heat, 1);
        pen_format(&legend, ROLE_DIM, " %s", key->label);
    }
    pen_text(&legend, ROLE_DIM, " ");
}

void heat_draw_scale(struct pen *pen, enum heat_kind kind)
{
    const struct scale *scale = scales[kind];
    struct key keys[HEAT_LEVELS + 1] = { { { kind, 0 }, "0" } };

    for (int level = 1; scale && level <= HEAT_LEVELS; level++)
        keys[level] = (struct key){ { kind, level > 1 ? scale->from[level - 2] : 1e-9F }, scale->labels[level - 1] };
    draw_keys(pen, keys, scale ? ARRAY_LEN(keys) : 0);
}

void heat_draw_symbols(struct pen *pen)
{
    static const struct key keys[] = { { { .kind = HEAT_UNKNOWN }, "unknown" },
                                       { { .kind = HEAT_SATURATED }, "saturated" },
                                       { { .kind = HEAT_STALE }, "stale" },
                                       { { .kind = HEAT_DOWN }, "down" } };
    draw_keys(pen, keys, ARRAY_LEN(keys));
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
