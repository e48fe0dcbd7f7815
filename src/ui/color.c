#include "ui/color.h"

#include <limits.h>

enum { FIRST_OF_CUBE = 16, FIRST_GREY = 232, PALETTE_SIZE = 256 };
enum channel { BLUE, GREEN, RED, CHANNELS };

/* From 0 to 255. The first 16 colours are taken to be the pure ones. */
static int intensity(int color, enum channel channel)
{
    static const int cube_steps[] = { 0, 95, 135, 175, 215, 255 }, cube_strides[CHANNELS] = { 1, 6, 36 };

    if (color >= COLOR_RGB)
        return color >> 8 * channel & 0xff;
    if (color >= FIRST_GREY)
        return 8 + 10 * (color - FIRST_GREY);
    if (color >= FIRST_OF_CUBE)
        return cube_steps[(color - FIRST_OF_CUBE) / cube_strides[channel] % 6];
    return (color >> (RED - channel) & 1 ? 205 : 0) + (color >= 8 ? 50 : 0);
}

int color_nearest_index(int color)
{
    int best = 0, best_distance = INT_MAX;

    for (int index = FIRST_OF_CUBE; index < PALETTE_SIZE; index++) {
        int distance = 0;
        for (enum channel channel = 0; channel < CHANNELS; channel++) {
            int difference = intensity(index, channel) - intensity(color, channel);
            distance += difference * difference;
        }
        if (distance < best_distance) {
            best = index;
            best_distance = distance;
        }
    }
    return best;
}

int color_mix(int from, int to, float share)
{
    int mixed = COLOR_RGB;

    for (enum channel channel = 0; channel < CHANNELS; channel++)
        mixed |= (int)((float)intensity(from, channel) * (1 - share) + (float)intensity(to, channel) * share)
                 << 8 * channel;
    return mixed;
}

bool color_is_light(int color)
{
    /* These are the weights of luma in ITU-R BT.601. */
    return 299 * intensity(color, RED) + 587 * intensity(color, GREEN) + 114 * intensity(color, BLUE) > 135 * 1000;
}
