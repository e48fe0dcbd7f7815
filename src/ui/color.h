/* Arithmetic on colours: the 256-colour palette, mixing and lightness. */
#pragma once

#include "base/base.h"

/* An index of the palette from 0 to 255, COLOR_RGB plus 0xrrggbb, or one of the two negative values. */
enum { COLOR_AUTO = -2, COLOR_DEFAULT = -1, COLOR_RGB = 1 << 24 };

/* The nearest colour of the palette, other than the first 16, which differ between terminals. */
int color_nearest_index(int color);
/* `share` of the way from one colour to the other, as RGB. */
int color_mix(int from, int to, float share);
/* Whether black text is easier to read on it than white. */
bool color_is_light(int color);
