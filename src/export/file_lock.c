#include "export/file_lock.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* One byte far beyond the data, since on SMB a lock would keep readers out of the bytes that it covers. */
static struct flock lock_of(enum file_role role, short type)
{
    return (struct flock){ .l_type = type, .l_whence = SEEK_SET, .l_start = ((off_t)1 << 62) + role, .l_len = 1 };
}

static bool take_lock(int fd, enum file_role role)
{
    struct flock lock = lock_of(role, F_WRLCK);
    return fcntl(fd, F_OFD_SETLK, &lock) == 0;
}

/* Only write locks count. Anyone who may read a file can take a read lock, and must not stop a recorder with it. */
static bool has_writer(int fd, enum file_role role)
{
    struct flock lock = lock_of(role, F_RDLCK);
    return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type == F_WRLCK;
}

bool file_claim(int fd, enum file_role role)
{
    return take_lock(fd, role) || !has_writer(fd, role);
}

bool file_is_claimed(const char *path, enum file_role role)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

    if (fd < 0)
        return false;
    bool claimed = has_writer(fd, role);
    close(fd);
    return claimed;
}

bool file_has_name(int fd, const char *path)
{
    struct stat held, named;

    return fstat(fd, &held) == 0 && lstat(path, &named) == 0 && held.st_ino == named.st_ino &&
           held.st_dev == named.st_dev;
}

void file_remove_abandoned(const char *path)
{
    int fd = open(path, O_WRONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);

    if (fd < 0)
        return;
    if (take_lock(fd, FILE_TEMPORARY) && file_has_name(fd, path))
        unlink(path);
    close(fd);
}
