#include "export/file_permissions.h"

#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define ACL_ATTRIBUTE "system.posix_acl_access"

void permissions_read(struct file_permissions *permissions, const char *path)
{
    struct stat found;

    if (stat(path, &found) != 0)
        return;
    *permissions = (struct file_permissions){
        .known = true, .mode = found.st_mode & ACCESSPERMS, .owner = found.st_uid, .group = found.st_gid
    };
    permissions->acl_bytes = getxattr(path, ACL_ATTRIBUTE, permissions->acl, sizeof(permissions->acl));
}

void permissions_apply(const struct file_permissions *permissions, int fd)
{
    mode_t mode = permissions->mode;
    struct stat made;

    if (!permissions->known || fstat(fd, &made) != 0)
        return;
    if (made.st_gid != permissions->group && fchown(fd, (uid_t)-1, permissions->group) != 0)
        mode &= ~S_IRWXG | (mode & S_IRWXO) << 3;
    if (permissions->acl_bytes > 0)
        fsetxattr(fd, ACL_ATTRIBUTE, permissions->acl, (size_t)permissions->acl_bytes, 0);
    else
        fremovexattr(fd, ACL_ATTRIBUTE);
    fchmod(fd, mode);
    /* Only root may change the owner, so a failure is ignored. */
    if (made.st_uid != permissions->owner)
        (void)!fchown(fd, permissions->owner, (gid_t)-1);
}
