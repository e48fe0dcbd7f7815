#include "base/user_file.h"

#include "base/text.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

char *user_file_read(const char *path, char error[ERROR_SIZE])
{
    FILE *file = fopen(path, "re");
    if (!file) {
        format_into(error, ERROR_SIZE, "%s: %s", path, strerror(errno));
        return NULL;
    }
    char *text = allocate(USER_FILE_MAX_BYTES + 2, 1);
    size_t length = fread(text, 1, USER_FILE_MAX_BYTES + 1, file), kept = 0;
    const char *problem = ferror(file)                   ? strerror(errno)
                          : length > USER_FILE_MAX_BYTES ? "larger than 16 MiB"
                          : memchr(text, '\0', length)   ? "not UTF-8 text (UTF-16, perhaps); save it as UTF-8"
                                                         : NULL;
    fclose(file);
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
