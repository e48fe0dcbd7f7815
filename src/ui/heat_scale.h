/* Turning a port's numbers into the cells of a heatmap. */
#pragma once

#include "model/link_end.h"
#include "model/phy_rows.h"
#include "model/units.h"
#include "ui/pen.h"

/* The first LINK_METRIC_COUNT come from a link's counters, and have a history. The rest are of the physical layer. */
enum metric {
    METRIC_WAIT,
    METRIC_LOAD,
    METRIC_DISCARDS,
    METRIC_ERRORS,
    METRIC_BER,
    METRIC_LIGHT,
    METRIC_TEMPERATURE,
    METRIC_COUNT
};
#define LINK_METRIC_COUNT METRIC_BER

enum { HEAT_NUMBER_WIDTH = 9 };

struct heat {
    enum heat_kind {
        HEAT_NONE, /* not sampled */
        HEAT_UNKNOWN,
        HEAT_STALE,
        HEAT_DOWN,
        HEAT_SATURATED,
        HEAT_STALL, /* from here on there is a value, each kind on its own scale */
        HEAT_ESTIMATED_STALL,
        HEAT_TICKS,
        HEAT_LOAD,
        HEAT_EVENTS,
        HEAT_EVENT_RATE,
        HEAT_BER,     /* a negative value is an upper bound */
        HEAT_LIGHT,   /* in dB below the brightest, so that more is worse; 0 for a cable without light */
        HEAT_CELSIUS, /* 0 for a cable without a sensor */
        HEAT_KIND_COUNT
    } kind;
    float value;
};

/* What a heatmap can show. A new metric needs a constant above and a row of this table. */
struct metric_definition {
    const char *name;
    const char *ranking_key; /* the field by which the list of links, or else that of cables, is sorted */
    const char *worst;       /* follows "Ports with the" */
    bool counts_arrivals;    /* it is about what a port receives, and not what it sends */
    struct heat (*measure)(const struct link *link, const struct moment *at, bool as_rate);
};
extern const struct metric_definition metrics[METRIC_COUNT];

/* Discards and errors are totals, or with `as_rate` their rates. `row` is the row that holds the link. */
struct heat heat_of(enum metric metric, const void *row, const struct link *link, const struct moment *at,
                    bool as_rate);
/* For a metric of the physical layer. `end` may be NULL. */
struct heat heat_of_phy(enum metric metric, const struct phy_row *end, const struct moment *at);
struct heat heat_of_ber(struct ber ber);
struct heat heat_of_light(float dbm);
/* 0 for idle, up to HEAT_LEVELS. */
int heat_level(struct heat heat);
/* The scale that it is on, which is the same for an estimate as for an exact value; HEAT_NONE if it has no value. */
enum heat_kind heat_scale_of(struct heat heat);
/* Whether it has a value, and that is below the first level. */
bool heat_is_quiet(struct heat heat);
/* Whether its value is a share from 0 to 1. */
bool heat_is_share(struct heat heat);
/* For a legend: where a level from 1 on begins. */
const char *heat_level_label(enum heat_kind kind, int level);
/* Higher is worse, across kinds. */
float heat_rank(struct heat heat);
/* The colour of its cell. For its text, see heat_text_role. */
enum role heat_role(struct heat heat);
enum role heat_text_role(struct heat heat);
/* The number, or why there is none. */
const char *heat_text(char out[VALUE_TEXT_SIZE], struct heat heat);

/* The marks that stand in a cell in place of a level, boldest first. A set of them has the bit `1 << mark` for each. */
enum heat_mark { MARK_ROOT, MARK_FAULT, MARK_DOWN, MARK_OVERFLOW, MARK_STALE, MARK_UNKNOWN, MARK_COUNT };
#define NO_MARK MARK_COUNT
typedef unsigned heat_marks;
enum role heat_mark_role(enum heat_mark mark);

/*
 * One cell of a heatmap, `width` columns wide. Cells of one column join into a strip, as in a history; wider ones
 * end in a gap, so that they can be counted. Returns the mark that it drew, if any: collect them for heat_draw_marks.
 */
heat_marks heat_draw(struct pen *pen, struct heat heat, int width);
/* The same, but cells of one column can be counted too: only those that show trouble fill their column. */
heat_marks heat_draw_tile(struct pen *pen, struct heat heat, int width);
/* A mark in the middle of `width` columns, all of which it fills. */
heat_marks heat_draw_mark(struct pen *pen, enum heat_mark mark, int width);
/* Its text, aligned right; a mere trace is dimmed. */
void heat_draw_number(struct pen *pen, struct heat heat, int width);
/* The two legends. Each is drawn at the far end of the line, if it fits. */
void heat_draw_scale(struct pen *pen, enum heat_kind kind);
void heat_draw_marks(struct pen *pen, heat_marks in_view);
/* A scale after the name of what it measures, if both fit. Says whether they did. */
bool heat_draw_named_scale(struct pen *pen, enum heat_kind kind, const char *name);

/* To about 12%, for histories of tens of thousands of ports. */
uint8_t heat_pack(struct heat heat);
struct heat heat_unpack(uint8_t packed, enum metric metric);
