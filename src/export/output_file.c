#include "export/output_file.h"

#include "base/text.h"
#include "export/file_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/*
 * The first few temporary names are fixed, so that leftovers of a killed writer are found without listing the folder.
 */
enum { FIXED_TEMPORARY_NAMES = 8, MAX_ATTEMPTS = 100 };

static const char *name_temporary(struct output *output, unsigned attempt)
{
    const char *name = basename(output->path);
    unsigned tag = attempt < FIXED_TEMPORARY_NAMES ? attempt : (unsigned)hash_mix((uint64_t)getpid() << 8 | attempt);

    /* Hidden, so that `cat FILE*` and FILE*.prom do not match it. */
    return FORMAT(output->temporary, "%.*s.%s.tmp%x~", (int)(name - output->path), output->path, name, tag);
}

/* mkstemp would ignore the umask. O_EXCL refuses to follow a symbolic link that someone has put there. */
static int open_temporary(struct output *output)
{
    for (unsigned attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        int fd = open(name_temporary(output, attempt), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC,
                      output->permissions.known ? 0600 : 0666);
        if (fd < 0 && errno != EEXIST)
            return -errno;
        /* Until it is locked, another writer may remove it as abandoned. */
        if (fd >= 0 && file_claim(fd, FILE_TEMPORARY) && file_is_at_path(fd, output->temporary))
            return fd;
        if (fd >= 0)
            close(fd);
    }
    return -EEXIST;
}

static int create_temporary(struct output *output)
{
    permissions_read(&output->permissions, output->path);
    int fd = open_temporary(output);

    output->stream = fd < 0 ? NULL : fdopen(fd, "w");
    output->whole_bytes = 0;
    if (output->stream) {
        permissions_apply(&output->permissions, fd);
        return 0;
    }
    *output->temporary = '\0';
    return fd < 0 ? fd : -errno;
}

/* In a shared folder, another user's symbolic link or FIFO could redirect root's output anywhere. */
static bool has_foreign_link(const char *path)
{
    char walked[PATH_MAX];
    struct stat found;

    for (const char *end = path; *end;) {
        end += 1 + strcspn(end + 1, "/");
        FORMAT(walked, "%.*s", (int)(end - path), path);
        if (lstat(walked, &found) == 0 && (S_ISLNK(found.st_mode) || S_ISFIFO(found.st_mode)) && found.st_uid &&
            found.st_uid != geteuid())
            return true;
    }
    return false;
}

int output_prepare(struct output *output, const char *path, bool keep_existing)
{
    struct stat found;

    *output = (struct output){ .keep_existing = keep_existing };
    if (!path || words_have("- /dev/stdout", path)) {
        output->stream = stdout;
        return 0;
    }
    if (!*path || strlen(path) >= sizeof(output->path))
        return *path ? -ENAMETOOLONG : -ENOENT;
    if (has_foreign_link(path))
        return -ELOOP;
    if (stat(path, &found) == 0 && !S_ISREG(found.st_mode))
        return (output->stream = fopen(path, "we")) ? 0 : -errno;
    if (file_is_claimed(path, FILE_RECORDED))
        return -EBUSY;
    if (keep_existing && lstat(path, &found) == 0)
        return -EEXIST;
    if (!realpath(path, output->path))
        FORMAT(output->path, "%s", path);
    else if (access(output->path, W_OK) != 0)
        return -errno;
    output->is_file = true;
    for (unsigned attempt = 0; attempt < FIXED_TEMPORARY_NAMES; attempt++)
        file_remove_abandoned(name_temporary(output, attempt));
    int error = create_temporary(output);
    output_close(output);
    return error;
}

int output_begin(struct output *output)
{
    sigset_t stopping;

    sigemptyset(&stopping);
    for (const int *signal = (const int[]){ SIGINT, SIGTERM, SIGHUP, 0 }; output->is_file && *signal; signal++)
        sigaddset(&stopping, *signal);
    pthread_sigmask(SIG_BLOCK, &stopping, &output->signals);
    int error = output->stream ? 0 : create_temporary(output);
    if (error)
        pthread_sigmask(SIG_SETMASK, &output->signals, NULL);
    errno = 0;
    return error;
}

static int rename_temporary(struct output *output)
{
    if (file_is_claimed(output->path, FILE_RECORDED))
        return -EBUSY;
    int failed = output->keep_existing
                     ? renameat2(AT_FDCWD, output->temporary, AT_FDCWD, output->path, RENAME_NOREPLACE)
                     : rename(output->temporary, output->path);

    /* NFS lacks RENAME_NOREPLACE, but link(2) also refuses to replace a file. */
    if (failed && errno == EINVAL && !(failed = link(output->temporary, output->path)))
        unlink(output->temporary);
    if (failed)
        return -errno;
    *output->temporary = '\0';
    return 0;
}

int output_sync(struct output *output)
{
    if (fflush(output->stream) || ferror(output->stream))
        return -(errno ? errno : EIO);
    return *output->temporary && fsync(fileno(output->stream)) && errno != EINVAL ? -errno : 0;
}

int output_abandon(struct output *output, int error)
{
    if (output->is_file) {
        __fpurge(output->stream);
        if (ftruncate(fileno(output->stream), output->whole_bytes) != 0)
            error = -errno;
        output_close(output);
    }
    pthread_sigmask(SIG_SETMASK, &output->signals, NULL);
    return error;
}

int output_end(struct output *output)
{
    int error = output_sync(output);

    if (!error && *output->temporary)
        error = rename_temporary(output);
    if (error)
        return output_abandon(output, error);
    if (output->is_file)
        output->whole_bytes = ftello(output->stream);
    pthread_sigmask(SIG_SETMASK, &output->signals, NULL);
    return 0;
}

void output_close(struct output *output)
{
    if (!output->is_file || !output->stream)
        return;
    /* Unlink before closing: once the lock is gone, another writer may reuse the name. */
    if (*output->temporary)
        unlink(output->temporary);
    *output->temporary = '\0';
    fclose(output->stream);
    output->stream = NULL;
}

const char *output_error_text(int error)
{
    if (error == -EBUSY)
        return "a recorder is already writing it";
    return error == -ELOOP ? "the path leads through a link or pipe that another user owns" : strerror(-error);
}
