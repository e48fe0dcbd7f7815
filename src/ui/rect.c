#include "ui/rect.h"

struct rect rect_take_top(struct rect *area, int height)
{
    struct rect strip = { area->x, area->y, area->width, CLAMP(height, 0, area->height) };
    area->y += strip.height;
    area->height -= strip.height;
    return strip;
}

struct rect rect_take_bottom(struct rect *area, int height)
{
    struct rect rest = rect_take_top(area, area->height - height), strip = *area;
    *area = rest;
    return strip;
}

struct rect rect_take_left(struct rect *area, int width)
{
    struct rect strip = { area->x, area->y, CLAMP(width, 0, area->width), area->height };
    area->x += strip.width;
    area->width -= strip.width;
    return strip;
}

struct rect rect_take_right(struct rect *area, int width)
{
    struct rect rest = rect_take_left(area, area->width - width), strip = *area;
    *area = rest;
    return strip;
}

bool rect_contains(struct rect area, int x, int y)
{
    return x >= area.x && x < area.x + area.width && y >= area.y && y < area.y + area.height;
}
