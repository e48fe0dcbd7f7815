/* Who may use a file, carried over to the file that takes its place. */
#pragma once

#include "base/base.h"

#include <sys/types.h>

/* Zeroed means unknown. */
struct file_permissions {
    bool known;
    mode_t mode;
    uid_t owner;
    gid_t group;
    ssize_t acl_bytes; /* negative if it has no access control list */
    char acl[1024];
};

/* Leaves them as they were if there is no such file. */
void permissions_read(struct file_permissions *permissions, const char *path);
/* Gives as much as this user may. A group that cannot be kept does not pass its rights on to another. */
void permissions_apply(const struct file_permissions *permissions, int fd);
