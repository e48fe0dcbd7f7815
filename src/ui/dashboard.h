/* The dashboard, as the command line sees it. */
#pragma once

#include "feed/feed.h"
#include "model/columns.h"
#include "ui/theme.h"

struct preferences {
    struct themes themes;
    uint64_t interval_ns, rewind_bytes;
    bool ascii, bytes, mouse;
    bool sweep;                                /* the whole fabric, from the start */
    uint8_t columns[TABLE_COUNT][MAX_COLUMNS]; /* the user's choice for each field */
};

/* Runs until the user quits; a live feed gains a rewind. False, and why, if the terminal is of no use. */
bool dashboard_show(struct feed *feed, struct preferences *preferences, char error[ERROR_SIZE]);
