#include "backend/io/sysfs_read.h"

#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FORMAT_PATH(full, format) \
    char full[PATH_SIZE]; \
    va_list values; \
    va_start(values, format); \
    vsnprintf(full, sizeof(full), format, values); \
    va_end(values)

static _Thread_local unsigned exhaustion_count;

bool error_is_exhaustion(int error)
{
    return error == -EMFILE || error == -ENFILE || error == -ENOMEM || error == -ENOBUFS;
}

unsigned file_exhaustion_count(void)
{
    return exhaustion_count;
}

static int read_text(struct io *io, char *text, size_t size, const char *path)
{
    ssize_t length = io->file_read(io, path, 0, text, size - 1);

    exhaustion_count += error_is_exhaustion((int)length);
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;
    text[MAX(length, 0)] = '\0';
    return (int)length;
}

int file_text(struct io *io, char *text, size_t size, const char *path, ...)
{
    FORMAT_PATH(full, path);
    return read_text(io, text, size, full);
}

int file_number(struct io *io, uint64_t *number, const char *path, ...)
{
    char text[64];
    FORMAT_PATH(full, path);
    int length = read_text(io, text, sizeof(text), full);
    return length < 0 ? length : text_to_number(text, number) ? 0 : -EINVAL;
}

double file_leading_number(struct io *io, const char *path, ...)
{
    char text[64];
    FORMAT_PATH(full, path);
    double number = read_text(io, text, sizeof(text), full) > 0 ? strtod(text, NULL) : 0;
    return number > 0 && number <= UINT32_MAX ? number : 0;
}

const char *file_name(struct io *io, const char *path, ...)
{
    char text[256];
    FORMAT_PATH(full, path);
    read_text(io, text, sizeof(text), full);
    return name_of(text);
}

const char *file_link_name(struct io *io, const char *path, ...)
{
    char target[PATH_SIZE];
    FORMAT_PATH(full, path);
    return io->file_link(io, full, target, sizeof(target)) ? NULL : name_of(basename(target));
}

static void keep_name(void *context, const char *name)
{
    *LIST_PUSH(*(name_list *)context) = memcpy(allocate(strlen(name) + 1, 1), name, strlen(name));
}

static int compare_names(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

int file_names(struct io *io, name_list *names, const char *path, ...)
{
    FORMAT_PATH(full, path);
    *names = (name_list){ 0 };
    int error = io->file_list(io, full, keep_name, names);
    exhaustion_count += error_is_exhaustion(error);
    if (names->count)
        qsort(names->items, names->count, sizeof(*names->items), compare_names);
    return error;
}

void name_list_free(name_list *names)
{
    LIST_EACH (name, *names)
        free(*name);
    free(names->items);
    *names = (name_list){ 0 };
}

uint64_t guid_from_text(const char *text)
{
    uint64_t guid = 0;

    for (char *end; *text; text = end + (*end == ':')) {
        guid = guid << 16 | strtoul(text, &end, 16);
        if (end - text != 4)
            return 0;
    }
    return guid;
}
