#include "ui/screen_output.h"

#include "base/text.h"
#include "ui/terminal.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include <term.h>

enum { UNKNOWN_POSITION = -1, BASIC_COLORS = 8 };

static const struct style plain = { .foreground = COLOR_DEFAULT, .background = COLOR_DEFAULT };

/* What the terminal will have once it has read the pending bytes. */
static struct {
    char pending[1 << 15];
    size_t length;
    int x, y;
    struct style style;
} output = { .y = UNKNOWN_POSITION, .style = { .foreground = COLOR_DEFAULT, .background = COLOR_DEFAULT } };

enum color_depth output_color_depth(void)
{
    const char *announced = getenv("COLORTERM");

    if (COLORS < 256)
        return DEPTH_BASIC;
    /* GNU screen passes COLORTERM on from the terminal around it, but drops true colour. */
    bool is_announced = announced && words_have("truecolor 24bit", announced) && !getenv("STY");
    return COLORS > 256 || is_announced ? DEPTH_TRUE : DEPTH_256;
}

static int put_byte(int byte)
{
    if (output.length == sizeof(output.pending)) {
        terminal_write(output.pending, output.length);
        output.length = 0;
    }
    output.pending[output.length++] = (char)byte;
    return byte;
}

static void put_text(const char *text)
{
    while (*text)
        put_byte(*text++);
}

static void put_number(int number)
{
    char digits[24];

    digits[text_put_decimal(digits, (uint64_t)number)] = '\0';
    put_text(digits);
}

/* `sequence` is NULL if the terminal lacks the capability. */
static void put_capability(const char *sequence)
{
    if (sequence)
        tputs(sequence, 1, put_byte);
}

/* terminfo has no name for true colour, and every terminal with more than 16 colours takes these ISO 8613-6 forms. */
static void put_color(int color, bool is_background)
{
    const char *basic = is_background ? set_a_background : set_a_foreground;

    if (color < BASIC_COLORS) {
        put_capability(basic ? tiparm(basic, color) : NULL);
        return;
    }
    put_text(is_background ? "\033[48;" : "\033[38;");
    put_text(color >= COLOR_RGB ? "2" : "5");
    for (int shift = color >= COLOR_RGB ? 16 : 0; shift >= 0; shift -= 8) {
        put_byte(';');
        put_number(color >> shift & 0xff);
    }
    put_byte('m');
}

static void set_style(struct style wanted)
{
    struct style *now = &output.style;

    if (now->bold > wanted.bold || now->reverse > wanted.reverse || now->underline > wanted.underline ||
        (wanted.foreground == COLOR_DEFAULT && now->foreground != COLOR_DEFAULT) ||
        (wanted.background == COLOR_DEFAULT && now->background != COLOR_DEFAULT)) {
        put_capability(exit_attribute_mode);
        *now = plain;
    }
    put_capability(wanted.bold > now->bold ? enter_bold_mode : NULL);
    put_capability(wanted.reverse > now->reverse ? enter_reverse_mode : NULL);
    put_capability(wanted.underline > now->underline ? enter_underline_mode : NULL);
    if (wanted.foreground != now->foreground)
        put_color(wanted.foreground, false);
    if (wanted.background != now->background)
        put_color(wanted.background, true);
    *now = wanted;
}

static void move_to(int x, int y)
{
    if (y == output.y && x > output.x && parm_right_cursor)
        put_capability(x == output.x + 1 && cursor_right ? cursor_right : tiparm(parm_right_cursor, x - output.x));
    else if (y != output.y || x != output.x)
        put_capability(tiparm(cursor_address, y, x));
    output.x = x;
    output.y = y;
}

void output_clear(void)
{
    put_capability(exit_attribute_mode);
    put_capability(clear_screen);
    output.style = plain;
    output.y = UNKNOWN_POSITION;
}

void output_character(int x, int y, struct style style, const wchar_t *code_points, size_t count, int width)
{
    /* Such a terminal scrolls when its last cell is written. */
    if (y == LINES - 1 && x + width == COLS && auto_right_margin && !eat_newline_glitch)
        return;
    /* A blank looks the same in any foreground, so the present one can stay. */
    if (*code_points == L' ' && !style.reverse && !style.underline) {
        style.foreground = output.style.foreground;
        style.bold = output.style.bold;
    }
    move_to(x, y);
    set_style(style);
    for (size_t i = 0; i < count; i++) {
        char bytes[MB_LEN_MAX] = { (char)code_points[i] };
        int length = code_points[i] < 0x80 ? 1 : wctomb(bytes, code_points[i]);
        for (int at = 0; at < length; at++)
            put_byte(bytes[at]);
    }
    output.x += width;
}

void output_flush(void)
{
    set_style(plain);
    terminal_write(output.pending, output.length);
    output.length = 0;
    output.y = UNKNOWN_POSITION;
}
