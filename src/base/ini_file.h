/* INI files, for configuration and themes. */
#pragma once

#include "base/user_file.h"

struct ini_entry {
    const char *section, *key, *value;
    const char *location; /* "FILE:LINE" */
};

/* Returns false to refuse the entry, with the reason in `problem`. */
typedef bool ini_entry_fn(void *context, const struct ini_entry *entry, char problem[ERROR_SIZE]);
/* Stops at the first mistake, and says where and what it is. */
bool ini_file_parse(const char *file, const char *text, ini_entry_fn *each, void *context, char error[ERROR_SIZE]);
