/* Themes: what each role looks like. They are read from files; nothing here touches the terminal. */
#pragma once

#include "base/user_file.h"

enum { HEAT_LEVELS = 6 };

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
    ROLE_HEAT,
    ROLE_COUNT = ROLE_HEAT + HEAT_LEVELS
};

enum { COLOR_DEFAULT = -1 };

struct ink {
    short color; /* of the 256 */
    bool bold, reverse, underline;
};

struct theme {
    const char *name;
    struct ink inks[2][ROLE_COUNT]; /* by whether the terminal has only the basic colours */
};

struct themes {
    LIST(struct theme) all;
    size_t current;
};

/* The built-in themes, then the system's and the user's, which replace any of the same name. */
bool themes_load(struct themes *themes, char error[ERROR_SIZE]);
/* By name, or the path of a file. */
bool themes_choose(struct themes *themes, const char *name, char error[ERROR_SIZE]);
