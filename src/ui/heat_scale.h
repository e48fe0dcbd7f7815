/* Turning a port's numbers into the cells of a heatmap. */
#pragma once

#include "model/link_end.h"
#include "model/units.h"
#include "ui/pen.h"

enum metric { METRIC_WAIT, METRIC_LOAD, METRIC_DISCARDS, METRIC_ERRORS, METRIC_COUNT };
extern const char *const metric_names[METRIC_COUNT];

enum { HEAT_NUMBER_WIDTH = 8 };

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
        HEAT_KIND_COUNT
    } kind;
    float value;
};

/* Discards and errors are totals, or with `as_rate` their rates. `row` is the row that holds the link. */
struct heat heat_of(enum metric metric, const void *row, const struct link *link, const struct moment *at,
                    bool as_rate);
/* 0 for idle, up to HEAT_LEVELS. */
int heat_level(struct heat heat);
/* For a legend: where a level from 1 on begins. */
const char *heat_level_label(enum heat_kind kind, int level);
/* Higher is worse, across kinds. */
float heat_rank(struct heat heat);
enum role heat_role(struct heat heat);
/* The number, or why there is none. */
const char *heat_text(char out[VALUE_TEXT_SIZE], struct heat heat);

void heat_draw(struct pen *pen, struct heat heat, int width);
/* Its text, aligned right; a mere trace is dimmed. */
void heat_draw_number(struct pen *pen, struct heat heat, int width);
/* Each is drawn at the far end of the line, as much as fits. */
void heat_draw_scale(struct pen *pen, enum heat_kind kind);
void heat_draw_symbols(struct pen *pen);

/* To about 12%, for histories of tens of thousands of ports. */
uint8_t heat_pack(struct heat heat);
struct heat heat_unpack(uint8_t packed, enum metric metric);
