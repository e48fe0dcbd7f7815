#include "export/output.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int create_temporary(struct output *output)
{
    struct stat existing;
    bool replaces = stat(output->path, &existing) == 0;
    int fd = -1;

    /* Not mkstemp, whose mode 0600 would ignore the umask. O_EXCL follows no planted link. */
    for (unsigned attempt = 0; fd < 0 && attempt < 100; attempt++) {
        FORMAT(output->temporary, "%s.%08x~", output->path, (unsigned)hash_mix((uint64_t)getpid() << 8 | attempt));
        fd =
            open(output->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, replaces ? existing.st_mode & 0777 : 0666);
        if (fd < 0 && errno != EEXIST)
            break;
    }
    output->stream = fd < 0 ? NULL : fdopen(fd, "w");
    output->whole_bytes = 0;
    if (output->stream)
        return 0;
    *output->temporary = '\0';
    return -errno;
}

/* In a shared folder, another user's link or pipe could steer root's output anywhere. */
static bool is_planted(const char *path)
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
    if (!path || text_lists("- /dev/stdout", path)) {
        output->stream = stdout;
        return 0;
    }
    if (!*path || strlen(path) >= sizeof(output->path))
        return *path ? -ENAMETOOLONG : -ENOENT;
    if (is_planted(path))
        return -ELOOP;
    if (stat(path, &found) == 0 && !S_ISREG(found.st_mode))
        return (output->stream = fopen(path, "we")) ? 0 : -errno;
    if (keep_existing && lstat(path, &found) == 0)
        return -EEXIST;
    if (!realpath(path, output->path))
        FORMAT(output->path, "%s", path);
    else if (access(output->path, W_OK) != 0)
        return -errno;
    output->is_file = true;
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

static int give_name(struct output *output)
{
    int failed = output->keep_existing
                     ? renameat2(AT_FDCWD, output->temporary, AT_FDCWD, output->path, RENAME_NOREPLACE)
                     : rename(output->temporary, output->path);

    /* NFS has no rename that refuses to replace, but a new link does refuse. */
    if (failed && errno == EINVAL && !(failed = link(output->temporary, output->path)))
        unlink(output->temporary);
    if (failed)
        return -errno;
    *output->temporary = '\0';
    return 0;
}

int output_end(struct output *output)
{
    int error = fflush(output->stream) || ferror(output->stream) ? -(errno ? errno : EIO) : 0;

    if (!error && *output->temporary)
        error = fsync(fileno(output->stream)) && errno != EINVAL ? -errno : give_name(output);
    if (!error && output->is_file) {
        output->whole_bytes = ftello(output->stream);
    } else if (output->is_file) {
        __fpurge(output->stream);
        if (ftruncate(fileno(output->stream), output->whole_bytes) != 0)
            error = -errno;
        output_close(output);
    }
    pthread_sigmask(SIG_SETMASK, &output->signals, NULL);
    return error;
}

void output_close(struct output *output)
{
    if (!output->is_file || !output->stream)
        return;
    fclose(output->stream);
    output->stream = NULL;
    if (*output->temporary)
        unlink(output->temporary);
    *output->temporary = '\0';
}

const char *output_error_text(int error)
{
    return error == -ELOOP ? "the path leads through a link or pipe that another user owns" : strerror(-error);
}
