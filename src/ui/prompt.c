/* Editing the one line of a prompt. */
#include "base/text.h"
#include "ui/keys.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define CONTROL(letter) ((letter)&0x1f)

/* Whether the text holds nothing that a terminal would obey or hide. */
static bool is_clean(const char *text)
{
    char clean[PROMPT_SIZE];
    return strcmp(text_clean(clean, sizeof(clean), text, PROMPT_SIZE), text) == 0;
}

static void edit(char text[PROMPT_SIZE], int key)
{
    size_t length = strlen(text);
    char typed[MB_LEN_MAX];
    wchar_t character = key >= KEY_CHARACTER ? key - KEY_CHARACTER : key <= '~' ? key : 0;
    int size = character && wcwidth(character) >= 0 ? wctomb(typed, character) : 0;

    if (key == KEY_BACKSPACE) {
        while (length && (text[--length] & 0xc0) == 0x80)
            continue;
    } else if (key == CONTROL('U')) {
        length = 0;
    } else if (key == CONTROL('W')) {
        for (length -= length > 0; length && text[length - 1] != ' '; length--)
            continue;
    } else if (size > 0 && length + (size_t)size < PROMPT_SIZE) {
        memcpy(text + length, typed, (size_t)size);
        text[length + (size_t)size] = '\0';
        length += wcwidth(character) || is_clean(text) ? (size_t)size : 0;
    }
    text[length] = '\0';
}

void prompt_take_key(struct ui *ui, int key)
{
    struct prompt *prompt = &ui->prompt;

    if (key == KEY_UP || key == KEY_DOWN) {
        prompt->choice = MAX(prompt->choice + (key == KEY_DOWN ? 1 : -1), 0);
        return;
    }
    if (key == KEY_ESCAPE) {
        FORMAT(prompt->text, "%s", prompt->before);
    } else if (key != KEY_RETURN) {
        edit(prompt->text, key);
        prompt->choice = 0;
    }
    if (strlen(prompt->text) < FILTER_MAX_BYTES)
        prompt->take(ui, key == KEY_RETURN);
    else
        FORMAT(prompt->problem, "longer than %d characters", FILTER_MAX_BYTES - 1);
    if (key == KEY_ESCAPE || (key == KEY_RETURN && !*prompt->problem))
        prompt->label = NULL;
}
