/* Copies a file's mode, owner and ACL to the file that replaces it. */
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

/* Leaves `permissions` unchanged if there is no such file. */
void permissions_read(struct file_permissions *permissions, const char *path);
/* Sets as much as this user may. If the group cannot be kept, the new group gets no more rights than others have. */
void permissions_apply(const struct file_permissions *permissions, int fd);
