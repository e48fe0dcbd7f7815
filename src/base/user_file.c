#include "base/user_file.h"

#include "base/text.h"

#include <errno.h>
#include <iconv.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Replaces UTF-16 that starts with a byte order mark, as Windows saves it, by UTF-8. Other text is left alone. */
static void convert_utf16(char **text, size_t *length)
{
    if (!text_starts(*text, "\xff\xfe") && !text_starts(*text, "\xfe\xff"))
        return;
    size_t in_left = *length, room = 2 * *length, out_left = room;
    char *converted = allocate(room + 2, 1), *in = *text, *out = converted;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");

    if ((intptr_t)converter != -1) {
        iconv(converter, &in, &in_left, &out, &out_left);
        iconv_close(converter);
    }
    free(in_left ? converted : *text);
    if (!in_left) {
        *text = converted;
        *length = room - out_left;
    }
}

char *user_file_read(const char *path, char error[ERROR_SIZE])
{
    FILE *file = fopen(path, "re");
    if (!file) {
        format_into(error, ERROR_SIZE, "%s: %s", path, strerror(errno));
        return NULL;
    }
    char *text = allocate(USER_FILE_MAX_BYTES + 2, 1);
    size_t length = fread(text, 1, USER_FILE_MAX_BYTES + 1, file), kept = 0;
    const char *problem = ferror(file) ? strerror(errno) : length > USER_FILE_MAX_BYTES ? "larger than 16 MiB" : NULL;
    fclose(file);
    if (!problem)
        convert_utf16(&text, &length);
    if (!problem && memchr(text, '\0', length))
        problem = "not text in UTF-8, or in UTF-16 with a byte order mark; save it as plain text in UTF-8";
    if (problem) {
        format_into(error, ERROR_SIZE, "%s: %s", path, problem);
        free(text);
        return NULL;
    }
    for (size_t at = text_starts(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0; at < length; at++)
        if (text[at] != '\r' || text[at + 1] != '\n')
            text[kept++] = (char)(text[at] == '\r' ? '\n' : text[at]);
    text[kept] = '\0';
    return reallocate(text, kept + 1, 1);
}

const char *user_config_folder(void)
{
    static char folder[PATH_MAX];
    const char *base = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");

    if (base && *base)
        return FORMAT(folder, "%s/rdmatop", base);
    return home && *home ? FORMAT(folder, "%s/.config/rdmatop", home) : NULL;
}
