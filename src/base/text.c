#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <locale.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

static locale_t utf8;

static void load_utf8(void)
{
    utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

/* Whether it is a visible combining mark. Joiners and variation selectors are invisible, so do not count. */
static bool is_mark(wchar_t character)
{
    bool is_hangul = character > 0x1160 && character <= 0x11ff;
    bool shows_nothing = character == 0x34f || (character >= 0x180b && character <= 0x180f) ||
                         (character >= 0xfe00 && character <= 0xfe0f) || character >= 0xe0000;
    return is_hangul || (iswctype((wint_t)character, wctype("combining")) && !shows_nothing);
}

/* Returns the bytes in the character at `raw`, or 0 if it is not printable. A combining mark has width 0. */
static size_t visible_size(const char *raw, size_t length, int *width)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    *width = 1;
    if (isascii(*raw))
        return *raw >= ' ' && *raw <= '~';
    pthread_once(&once, load_utf8);
    locale_t before = uselocale(utf8);
    wchar_t character;
    size_t size = mbrtowc(&character, raw, length, &(mbstate_t){ 0 });
    bool visible = size <= length && ((*width = wcwidth(character)) > 0 || (!*width && is_mark(character)));
    uselocale(before);
    return visible ? size : 0;
}

char *text_clean(char *out, size_t size, const char *raw, size_t length)
{
    size_t used = 0;
    int width, room_for_marks = 0;

    length = strnlen(raw, length);
    for (size_t at = 0; at < length;) {
        size_t visible = visible_size(raw + at, length - at, &width);
        /* A mark needs a base character within this text, and too many marks would cover other lines. */
        visible = width || room_for_marks ? visible : 0;
        room_for_marks = !visible ? 0 : width ? TEXT_MAX_MARKS : room_for_marks - 1;
        size_t written = visible ? visible : strlen("\\xNN");
        if (used + written >= size)
            break;
        if (visible)
            memcpy(out + used, raw + at, visible);
        else
            format_into(out + used, size - used, "\\x%02x", (unsigned char)raw[at]);
        used += written;
        at += MAX(visible, 1);
    }
    out[used] = '\0';
    return out;
}

size_t text_width(const char *text)
{
    size_t columns = 0;
    int width;

    for (size_t size; *text; text += MAX(size, 1))
        columns += (size = visible_size(text, MB_LEN_MAX, &width)) ? (size_t)width : 1;
    return columns;
}

/* FNV-1a. */
uint64_t text_hash(const char *text)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * UINT64_C(0x100000001b3);
    return hash;
}

bool text_starts(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool words_have(const char *words, const char *word)
{
    if (!words || !word || !*word)
        return false;
    size_t length = strlen(word);
    for (const char *at = words; (at = strstr(at, word)); at++)
        if ((at == words || at[-1] == ' ') && (!at[length] || at[length] == ' '))
            return true;
    return false;
}

bool words_have_prefix(const char *words, const char *text)
{
    for (size_t length; words && text && (length = strcspn(words, " ")); words += length + (words[length] == ' '))
        if (strncmp(text, words, length) == 0)
            return true;
    return false;
}

char *text_trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    for (char *end = text + strlen(text); end > text && isspace((unsigned char)end[-1]);)
        *--end = '\0';
    return text;
}

bool text_to_number(const char *text, uint64_t *number)
{
    char *end;

    if (!isdigit((unsigned char)*text))
        return false;
    errno = 0;
    *number = strtoull(text, &end, tolower((unsigned char)text[1]) == 'x' ? 16 : 10);
    return !errno && !*end;
}

size_t text_put_decimal(char *out, uint64_t number)
{
    size_t length = 1;
    for (uint64_t rest = number; rest >= 10; rest /= 10)
        length++;
    for (size_t at = length; at--; number /= 10)
        out[at] = (char)('0' + number % 10);
    return length;
}
