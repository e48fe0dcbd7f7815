/* Slurm-style host lists, such as `gpu[001-064,100],login1`. */
#pragma once

#include "base/base.h"

enum { HOSTLIST_MAX_HOSTS = 65536, HOSTLIST_MAX_NAME = 255 };

struct hostlist {
    LIST(char *) names;
    char error[120];
};

/* Commas or white space separate names. Returns 0, or -EINVAL with `error` set. Free the list either way. */
int hostlist_parse(struct hostlist *list, const char *text);
/* Appends a copy of one name. Returns 0, or -EINVAL with `error` set. */
int hostlist_add(struct hostlist *list, const char *name, size_t length);
void hostlist_free(struct hostlist *list);
