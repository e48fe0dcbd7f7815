/* Themes: what each role looks like. They are read from files; nothing here touches the terminal. */
#pragma once

#include "base/user_file.h"
#include "ui/color.h"

enum { HEAT_LEVELS = 6, TRAFFIC_SHADES = 6 };

enum role {
    ROLE_BACKGROUND,
    ROLE_TEXT,
    ROLE_DIM,
    ROLE_BORDER,
    ROLE_TITLE,
    ROLE_ACCENT,
    ROLE_SELECTION, /* its colour is a background */
    ROLE_GOOD,
    ROLE_WARNING,
    ROLE_CRITICAL,
    ROLE_TX,
    ROLE_RX,
    ROLE_BAR,
    ROLE_TRACK,                          /* the empty part of a meter, and a quiet cell of a heatmap */
    ROLE_ALARM,                          /* the background of the mark on a root of congestion or a link that is down */
    ROLE_FAULT,                          /* the same for a bad link, in a colour that the ramps do not have */
    ROLE_HEAT,                           /* a ramp for trouble, from a trace to the worst */
    ROLE_LOAD = ROLE_HEAT + HEAT_LEVELS, /* a calm ramp for healthy load */
    NAMED_ROLE_COUNT = ROLE_LOAD + HEAT_LEVELS,

    /* A theme does not name the rest, which follow from the roles above. */
    ROLE_TX_SHADE = NAMED_ROLE_COUNT, /* a ramp from dark up to ROLE_TX */
    ROLE_RX_SHADE = ROLE_TX_SHADE + TRAFFIC_SHADES,
    ROLE_TRACK_SHADE = ROLE_RX_SHADE + TRAFFIC_SHADES, /* a little fainter than the track */
    ROLE_CONTRAST,                                     /* black or white, whichever shows on the cell's background */
    ROLE_COUNT
};

/* The shade of ROLE_TX or ROLE_RX at a share of a graph's height or a meter's length, from 0 to 1. */
static inline enum role traffic_shade(enum role direction, double share)
{
    return (direction == ROLE_TX ? ROLE_TX_SHADE : ROLE_RX_SHADE) +
           (share > 0 ? (int)MIN(share * TRAFFIC_SHADES, TRAFFIC_SHADES - 1) : 0);
}

enum color_depth { DEPTH_BASIC, DEPTH_256, DEPTH_TRUE, DEPTH_COUNT };

struct ink {
    int color;
    bool bold, reverse, underline;
};

struct theme {
    const char *name;
    struct ink inks[DEPTH_COUNT][NAMED_ROLE_COUNT];
};

/* Works out every role's ink, in the colours of a terminal of that depth. */
void theme_resolve(const struct theme *theme, enum color_depth depth, struct ink inks[ROLE_COUNT]);

struct themes {
    LIST(struct theme) all;
    size_t current;
};

/* The built-in themes, then the system's and the user's, which replace any of the same name. */
bool themes_load(struct themes *themes, char error[ERROR_SIZE]);
/* By name, or the path of a file. */
bool themes_choose(struct themes *themes, const char *name, char error[ERROR_SIZE]);
