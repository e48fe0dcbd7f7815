/* Globs and comma-separated lists, as options, settings and filters write them. */
#pragma once

#include "base/base.h"

bool is_glob(const char *text);
/*
 * As a shell's glob, except that brackets with a number of several digits in a range or a list, as in `gpu[001-064]`
 * or `mlx5_[2,10]`, match those numbers. `flags` are fnmatch's.
 */
bool glob_matches(const char *glob, const char *name, int flags);

/* The length of a list's first item. A separator inside brackets or after a backslash does not end it. */
size_t item_length(const char *list, const char *separators);
/* Copies the next non-blank item, trimmed, and advances `*list` past it. Returns false at the end. */
bool item_next(const char **list, const char *separators, char *item, size_t size);
