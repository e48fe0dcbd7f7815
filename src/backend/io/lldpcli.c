/*
 * lldpd's socket carries structs that change between versions, and its library is packaged with the daemon, which
 * rdmatop must not depend on. So this runs the daemon's own client.
 */
#include "backend/io/lldpcli.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LONGEST_REPLY = 4 << 20 };

/* Returns the child's pid, or a negative errno. */
static pid_t start_client(int output_fd)
{
    char program[] = "/usr/sbin/lldpcli", format[] = "-fjson0", show[] = "show", neighbors[] = "neighbors";
    char *const arguments[] = { program, format, show, neighbors, NULL }, *const environment[] = { NULL };
    posix_spawn_file_actions_t files;
    pid_t pid;

    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, output_fd, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    int error = posix_spawn(&pid, program, &files, NULL, arguments, environment);
    posix_spawn_file_actions_destroy(&files);
    return error ? -error : pid;
}

static int read_to_end(struct io *io, int fd, unsigned wait_ms, struct byte_buffer *reply)
{
    uint64_t until_ns = io_now(io) + wait_ms * MILLISECOND;
    char bytes[4096];

    for (uint64_t now_ns; (now_ns = io_now(io)) < until_ns;) {
        if (poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, 1 + (int)((until_ns - now_ns) / MILLISECOND)) <= 0)
            continue;
        ssize_t length = read(fd, bytes, sizeof(bytes));
        if (length <= 0)
            return length ? -errno : 0;
        if (reply->count > LONGEST_REPLY)
            return -EFBIG;
        byte_buffer_add(reply, bytes, (size_t)length);
    }
    return -ETIMEDOUT;
}

static bool is_missing(const char *path)
{
    return access(path, F_OK) != 0 && errno == ENOENT;
}

int lldpcli_neighbors(struct io *io, unsigned wait_ms, struct byte_buffer *reply)
{
    int pipe_fds[2];

    /* These are the paths of Debian and of Red Hat. */
    if (is_missing("/run/lldpd.socket") && is_missing("/run/lldpd/lldpd.socket"))
        return -ENOENT;
    if (pipe2(pipe_fds, O_CLOEXEC))
        return -errno;
    pid_t pid = start_client(pipe_fds[1]);
    close(pipe_fds[1]);
    int error = pid < 0 ? pid : read_to_end(io, pipe_fds[0], wait_ms, reply);
    close(pipe_fds[0]);
    if (pid > 0 && error)
        kill(pid, SIGKILL);
    if (pid > 0)
        waitpid(pid, NULL, 0);
    return error;
}
