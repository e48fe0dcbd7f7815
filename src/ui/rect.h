/* Areas of the screen, and dividing them up. */
#pragma once

#include "base/base.h"

struct rect {
    int x, y, width, height;
};

/* Each takes a strip off `*area`, as much as there is, and returns it. */
struct rect rect_take_top(struct rect *area, int height);
struct rect rect_take_bottom(struct rect *area, int height);
struct rect rect_take_left(struct rect *area, int width);
struct rect rect_take_right(struct rect *area, int width);
bool rect_contains(struct rect area, int x, int y);
