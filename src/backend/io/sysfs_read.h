/* Reading the small text files of sysfs, debugfs and procfs through the I/O backend. Paths are printf formats. */
#pragma once

#include "backend/io/io.h"

enum { PATH_SIZE = 1024 };

typedef LIST(char *) name_list;

/* One read, without trailing white space. Returns the length, or a negative errno and empty text. */
PRINTF_LIKE(4) int file_text(struct io *io, char *text, size_t size, const char *path, ...);
/* -EINVAL unless the file holds just one number. */
PRINTF_LIKE(3) int file_number(struct io *io, uint64_t *number, const char *path, ...);
/* The number that the file starts with, as in "4: ACTIVE" or "16.0 GT/s"; 0 if there is none. */
PRINTF_LIKE(2) double file_leading_number(struct io *io, const char *path, ...);
/* The file's text as an interned name, or NULL. */
PRINTF_LIKE(2) const char *file_name(struct io *io, const char *path, ...);
/* The last part of a link's target, or NULL. */
PRINTF_LIKE(2) const char *file_link_name(struct io *io, const char *path, ...);
/* A folder's entries in natural order. Free the list even after an error. */
PRINTF_LIKE(3) int file_names(struct io *io, name_list *names, const char *path, ...);
void name_list_free(name_list *names);

/* Whether the process ran out of descriptors or memory, so that the error says nothing about the file. */
bool error_is_exhaustion(int error);
/* How many of this thread's reads have failed in that way. Do not cache what was read while this rose. */
unsigned file_exhaustion_count(void);

/* The last 64 bits of text such as "fe80:0000:0000:0000:0002:c903:00a1:b2c3"; 0 if it is not like that. */
uint64_t guid_from_text(const char *text);
