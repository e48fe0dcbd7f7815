#include "export/file_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

/* Locks one byte far beyond the data, because on SMB a lock keeps readers out of the bytes that it covers. */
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

/* NFS and SMB also refuse a lease whenever the server has not delegated the file. */
static bool is_on_file_server(int fd)
{
    /* Headers before Linux 5.17 lack the last two. */
    const uint32_t nfs = NFS_SUPER_MAGIC, cifs = 0xFF534D42, smb2 = 0xFE534D42;
    struct statfs system;
    uint32_t type = fstatfs(fd, &system) == 0 ? (uint32_t)system.f_type : 0;

    return type == nfs || type == cifs || type == smb2;
}

/* The kernel refuses a read lease on a file that is open for writing. */
bool file_is_open_for_writing(const char *path)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

    if (fd < 0)
        return false;
    /* A writer that opens the file during the lease would trigger SIGIO, which kills us. SIGURG is ignored. */
    bool is_open = !is_on_file_server(fd) && fcntl(fd, F_SETSIG, SIGURG) == 0 && fcntl(fd, F_SETLEASE, F_RDLCK) != 0 &&
                   errno == EAGAIN;
    close(fd);
    return is_open;
}

bool file_is_at_path(int fd, const char *path)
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
    if (take_lock(fd, FILE_TEMPORARY) && file_is_at_path(fd, path))
        unlink(path);
    close(fd);
}
